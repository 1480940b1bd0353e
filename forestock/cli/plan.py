"""`forestock plan`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from forestock.cli.inputs import SalesFiles, takes_inputs
from forestock.cli.options import day_option

app = typer.Typer()

ReviewDays = Annotated[
    int | None, typer.Option(metavar="N", help="Days until you can order again. Default: 7.")
]
UnmetDemand = Annotated[
    Literal["lost", "backordered"] | None,
    typer.Option(help="Default: lost, unless there are backorders or customer orders."),
]
LeadTimeDays = Annotated[
    int | None, typer.Option(metavar="N", help="For items with none. Default: 14.")
]
ServiceLevel = Annotated[
    float | None,
    typer.Option(metavar="P", help="For items with none, and no costs. Default: 0.95."),
]
ModelName = Annotated[
    str | None, typer.Option(metavar="NAME", help="The demand model. Default: auto.")
]


@app.command()
@takes_inputs()
def plan(
    sales: SalesFiles,
    output: Annotated[Path, typer.Option(metavar="FILE", help="A .csv, .parquet or .xlsx file.")],
    inputs: dict[str, Any],
    review_days: ReviewDays = None,
    unmet: UnmetDemand = None,
    lead_time_days: LeadTimeDays = None,
    service_level: ServiceLevel = None,
    as_of: Annotated[
        datetime | None,
        day_option("--as-of", "Default: the day after the sales and the stock count."),
    ] = None,
    model: ModelName = None,
) -> None:
    """Say what to order today, and why."""
    from forestock.data.export import check_output, write_table
    from forestock.pipeline import buying

    check_output(output)
    lines = buying.plan(
        sales,
        review_days=review_days,
        unmet=unmet,
        lead_time_days=lead_time_days,
        service_level=service_level,
        as_of=as_of,
        model=model,
        **inputs,
    )
    write_table(lines, output)
    typer.echo(f"Wrote {len(lines):,} rows to {output}.", err=True)
