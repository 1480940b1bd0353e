"""Train, score and compare backorder classifiers on files of ERP snapshots."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from forestock.core.errors import InputError
from forestock.core.settings.risk import AlertRule
from forestock.core.settings.root import SETTINGS_FILE, load_settings
from forestock.data.export import check_output, write_table
from forestock.data.reading import read_table
from forestock.training.backorder import scoring, storage
from forestock.training.backorder.classifier import Classifier
from forestock.training.backorder.deviations import ChainRisk, chain_risk
from forestock.training.backorder.preset import Preset
from forestock.training.backorder.snapshots import LABEL, clean, labelled

log = logging.getLogger(__name__)

TABLE = "risk_snapshots"
MODEL_FILE = "risk-model.json"
SAMPLED_FROM = 5
"""When one file's rate of backorders is this many times another's, it was probably sampled."""


@dataclass(frozen=True)
class Options:
    """How to train."""

    preset: Preset = Preset.DEFAULT
    base_rate: float | None = None
    """The true share of snapshots that go on backorder, if the files were sampled."""
    trials: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.base_rate is not None and not 0 < self.base_rate < 1:
            raise InputError(
                f"--base-rate is a share between 0 and 1, not {self.base_rate:g}. "
                "Write 0.8% as 0.008."
            )

    def fit(self, rows: pd.DataFrame) -> Classifier:
        from forestock.training.backorder import learning, paper

        method = paper if self.preset is Preset.PAPER else learning
        return method.train(
            rows, self.base_rate, self.trials or method.TRIALS, self.seed
        ).classifier


class RiskFiles:
    """The commands of one folder, which may be a workspace."""

    def __init__(self, folder: Path, reading: Mapping[str, Any], model: Path | None = None) -> None:
        if not folder.is_dir():
            raise InputError(f"There is no folder {folder}. Check --workspace.")
        self.folder, self.settings = folder, load_settings(folder)
        self.reading = self.settings.reading.updated(**reading)
        self.model = model or folder / MODEL_FILE
        self.is_workspace = (folder / SETTINGS_FILE).is_file()

    def train(self, files: Sequence[Path], options: Options, rule: AlertRule) -> Classifier:
        """Write the model's file. A workspace also keeps it in MLflow, with its trials."""
        # Before the long work, and so that a slip of the hand cannot overwrite the snapshots.
        if self.model.suffix.lower() != ".json" or self.model.is_dir():
            raise InputError(f"Cannot write {self.model}: name a file that ends with .json.")
        rows = self._examples(files, options)
        if options.preset is Preset.PAPER and options.trials is None:
            log.info("The paper's search fits 750 models. That can take half an hour.")
        classifier = options.fit(rows).model_copy(update={"rule": rule})
        storage.save(classifier, self.model)
        log.info("Wrote %s.", self.model)
        if self.is_workspace:
            from forestock.pipeline.pinned import open_registry
            from forestock.pipeline.workspace import Workspace

            inputs = {"files": ", ".join(file.name for file in files) or TABLE, "rows": len(rows)}
            registry = open_registry(Workspace.open(self.folder))
            run = storage.log_run(registry, classifier, self.model, **inputs, **vars(options))
            log.info("Logged it as MLflow run %s.", run)
        return classifier

    def score(self, file: Path, output: Path, rule: AlertRule) -> tuple[pd.DataFrame, ChainRisk]:
        """The rule given goes before the one that came with training, and that before settings."""
        check_output(output)
        if output.exists() and file.exists() and output.samefile(file):
            raise InputError(f"{output} is the file to be scored. Name another for --output.")
        classifier = storage.load(self.model)
        rows = clean(self._read(file))
        if rows.empty:
            raise InputError(f"{file} has no rows to score.")
        if absent := [name for name in classifier.typical if name not in rows]:
            raise InputError(
                f"{file} lacks {', '.join(absent)}, which the model learned from. Add the "
                "columns, name their headers with --column NAME=HEADER, or train without them."
            )
        risks = scoring.score(classifier, rows, rule.over(classifier.rule).over(self.settings.risk))
        write_table(risks, output)
        log.info("Wrote %s.", output)
        return risks, chain_risk(risks, self.settings.risk)

    def compare(
        self, files: Sequence[Path], output: Path, options: Options, at_random: bool
    ) -> pd.DataFrame:
        """Write the report, and give its table. The paper's preset takes part if it is chosen."""
        from forestock.training.backorder import comparison, report, validation
        from forestock.training.evaluation.page import check_page, write_page

        check_page(output)
        rows = self._examples(files, options)
        split = (
            validation.random_split(rows, options.seed)
            if at_random
            else validation.honest_split(rows)
        )
        ours = {
            f"Forestock, {preset}": replace(options, preset=preset).fit
            for preset in dict.fromkeys([Preset.DEFAULT, options.preset])
        }
        entries = comparison.compare(rows, split.folds[0], ours, options.base_rate, options.seed)
        write_page(output, report.comparison_page(entries, rows, split.method))
        log.info("Wrote %s.", output)
        return comparison.leaderboard(entries)

    def _examples(self, files: Sequence[Path], options: Options) -> pd.DataFrame:
        rows = labelled({str(file): self._read(file) for file in files} or self._ingested())
        rates = rows.groupby("file")[LABEL].mean()
        if options.base_rate is None and rates.max() > SAMPLED_FROM * rates.min():
            log.warning(
                "The files' rates of backorders run from %.2f%% to %.2f%%. If one was sampled, "
                "the probabilities will be wrong: give the true rate with --base-rate.",
                100 * rates.min(),
                100 * rates.max(),
            )
        return rows

    def _read(self, file: Path) -> pd.DataFrame:
        reading = read_table(TABLE, file, self.reading)
        reading.report()
        return reading.frame

    def _ingested(self) -> dict[str, pd.DataFrame]:
        from forestock.pipeline.workspace import Workspace

        workspace = Workspace.open(self.folder) if self.is_workspace else None
        if workspace is None or not (batches := workspace.loaded(TABLE)):
            raise InputError(
                f"Name a file of snapshots, or load one with `forestock ingest {TABLE} FILE`."
            )
        return {f"Batch {batch.id}": workspace.warehouse.rows(batch) for batch in batches}
