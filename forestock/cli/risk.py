"""`forestock risk`: the backorder classifier, on files of ERP snapshots."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from forestock.cli.inputs import takes_reading
from forestock.cli.options import WorkspaceOption
from forestock.core.errors import InputError
from forestock.training.backorder.preset import Preset

if TYPE_CHECKING:
    from forestock.core.settings.risk import AlertRule
    from forestock.training.backorder.deviations import ChainRisk

app = typer.Typer()
risk = typer.Typer(help="Predict backorders from ERP snapshots.", no_args_is_help=True)
app.add_typer(risk, name="risk")

Files = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="FILE", help="Snapshots with their outcome. Default: those in the workspace."
    ),
]
BaseRate = Annotated[
    float | None,
    typer.Option(metavar="P", help="The true share of backorders, if a file was sampled."),
]
PresetOption = Annotated[Preset, typer.Option(help="Our procedure, or the paper's.")]
Trials = Annotated[
    int | None,
    typer.Option(min=1, max=1000, help="Settings to try. Default: 12, or the paper's 150."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Of sampling and tuning.")]
Model = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The model's file. Default: risk-model.json.")
]
Output = Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")]
MissCost = Annotated[float | None, typer.Option(help="The cost of a backorder with no alert.")]
FalseAlarmCost = Annotated[float | None, typer.Option(help="The cost of a needless alert.")]
AlertsPerDay = Annotated[int | None, typer.Option(min=1, help="The most that can be worked.")]


@risk.command()
@takes_reading
def train(
    reading: dict[str, Any],
    files: Files = None,
    base_rate: BaseRate = None,
    preset: PresetOption = Preset.DEFAULT,
    trials: Trials = None,
    seed: Seed = 0,
    miss_cost: MissCost = None,
    false_alarm_cost: FalseAlarmCost = None,
    alerts_per_day: AlertsPerDay = None,
    model: Model = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Tune, calibrate and save a classifier."""
    from forestock.pipeline.risk import Options, RiskFiles

    rule = _rule(miss_cost, false_alarm_cost, alerts_per_day)
    options = Options(preset, base_rate, trials, seed)
    classifier = RiskFiles(workspace, reading, model).train(files or [], options, rule)
    figures = classifier.figures
    typer.echo(
        f"Held out: {classifier.held_out}.\n"
        f"ROC-AUC {figures['roc_auc']:.3f}, PR-AUC {figures['pr_auc']:.3f}.\n"
        f"Alerts from a probability of {classifier.threshold:.1%} catch {figures['recall']:.0%} "
        f"of backorders, and {figures['precision']:.0%} of them are right."
    )


@risk.command()
@takes_reading
def score(
    reading: dict[str, Any],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The snapshots to score.")],
    output: Output,
    miss_cost: MissCost = None,
    false_alarm_cost: FalseAlarmCost = None,
    alerts_per_day: AlertsPerDay = None,
    model: Model = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Give each row a probability, and each alert a reason and an action."""
    from forestock.pipeline.risk import RiskFiles

    rule = _rule(miss_cost, false_alarm_cost, alerts_per_day)
    risks, chain = RiskFiles(workspace, reading, model).score(file, output, rule)
    typer.echo(
        f"Rows: {len(risks):,}. Alerts: {risks['alert'].sum():,}. "
        f"Backorders expected: {risks['probability'].sum():,.1f}.\n{_chain(chain)}"
    )


@risk.command()
@takes_reading
def compare(
    reading: dict[str, Any],
    output: Output,
    files: Files = None,
    base_rate: BaseRate = None,
    preset: PresetOption = Preset.DEFAULT,
    random_split: Annotated[
        bool, typer.Option("--random-split", help="Test on a random 30%, as the paper does.")
    ] = False,
    trials: Trials = None,
    seed: Seed = 0,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Compare the paper's seven classifiers with ours, in an HTML report."""
    from forestock.pipeline.risk import Options, RiskFiles

    options = Options(preset, base_rate, trials, seed)
    table = RiskFiles(workspace, reading).compare(files or [], output, options, random_split)
    typer.echo(table.round(4).round({"seconds": 1}).to_string(index=False))


def _rule(miss: float | None, false_alarm: float | None, per_day: int | None) -> "AlertRule":
    from forestock.core.settings.risk import AlertRule

    try:
        return AlertRule.from_options(
            miss_cost=miss, false_alarm_cost=false_alarm, alerts_per_day=per_day
        )
    except InputError:
        raise InputError(
            "Give both --miss-cost and --false-alarm-cost, each a number above zero."
        ) from None


def _chain(chain: "ChainRisk") -> str:
    return (
        f"Risk score: {chain.total:,.1f} in all ({chain.supplier_total:,.1f} from suppliers, "
        f"{chain.demand_total:,.1f} from demand), from {chain.lowest:,.2f} to "
        f"{chain.highest:,.2f} a row.\n"
        f"The whole chain is {'at risk' if chain.at_risk else 'within its limits'}. "
        f"Rows over the supplier limit: {chain.items_over_supplier_limit:,}; "
        f"over the demand limit: {chain.items_over_demand_limit:,}. The average, "
        f"{chain.average:,.2f}, is {'over' if chain.average_over_limit else 'within'} its limit."
    )
