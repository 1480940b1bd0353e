"""The demo's closing summary: what will sell, what will run out, and what to buy."""

import shlex
from collections.abc import Iterable
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console, Group
from rich.table import Column, Table
from rich.text import Text

from forestock.data.descriptions import with_descriptions
from forestock.pipeline.runs import Run

SHOWN = 5


def print_briefing(run: Run, folder: Path) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.print()
    console.print(f"A SIMULATED business on {_day(run.as_of)} {run.as_of.year}", style="bold")
    console.print("Its stores, items, suppliers and sales are all made up.", style="dim")
    console.print(_will_sell(run))
    for name, section in (("risks", _will_run_out), ("orders", _to_buy)):
        if (table := run.read(name)) is not None:
            console.print(section(table))
    option = f"--workspace {shlex.quote(str(folder))}"
    console.print("\nNext", style="bold cyan")
    for command in ("export orders --output orders.xlsx", "alerts", "models"):
        console.print(f"  forestock {command} {option}", soft_wrap=True)
    console.print()


def _will_sell(run: Run) -> Group:
    forecast = run.forecast.head(run.horizon)
    total = forecast.total(0, forecast.days)
    lines = with_descriptions(forecast.series.copy(), run.tables).assign(
        mean=total.mean, low=total.quantile(0.1), high=total.quantile(0.9)
    )
    return _section(
        "What will sell",
        f"about {total.mean.sum():,.0f} units in {forecast.days} days, "
        f"over {len(lines)} pairs of item and store",
        [Column("Item"), Column("Store"), _figure("Units"), _figure("80% range")],
        (
            (
                row.description,
                row.location,
                f"{row.mean:,.0f}",
                f"{row.low:,.0f} to {row.high:,.0f}",
            )
            for row in lines.nlargest(SHOWN, "mean").itertuples()
        ),
    )


def _will_run_out(risks: pd.DataFrame) -> Group:
    risks = risks[risks["at_risk"]]
    return _section(
        "What will run out",
        f"{len(risks)} of them are at risk, with {risks['money_short'].sum():,.0f} at stake",
        [
            Column("Item"),
            Column("Store"),
            *map(_figure, ("Stock", "Chance", "Runs out", "At stake")),
        ],
        (
            (
                row.description,
                row.location,
                f"{row.on_hand:,.0f}",
                f"{np.minimum(row.probability, 0.99):.0%}",
                _day(row.run_out_date),
                f"{row.money_short:,.0f}",
            )
            for row in risks.head(SHOWN).itertuples()
        ),
    )


def _to_buy(orders: pd.DataFrame) -> Group:
    orders = orders[orders["quantity"] > 0]
    return _section(
        "What to buy",
        f"{len(orders)} lines from {orders['supplier'].nunique()} suppliers, "
        f"costing {orders['cost'].sum():,.0f}",
        [*map(Column, ("Item", "Store", "Supplier")), _figure("Units"), _figure("Cost")],
        (
            (
                row.description,
                row.location,
                row.supplier,
                f"{row.quantity:,.0f}",
                f"{row.cost:,.0f}",
            )
            for row in orders.nlargest(SHOWN, "cost").itertuples()
        ),
    )


def _section(
    title: str, headline: str, columns: list[Column], rows: Iterable[tuple[object, ...]]
) -> Group:
    table = Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True, header_style="dim"
    )
    for row in rows:
        table.add_row(*map(str, row))
    return Group(Text.assemble("\n", (title, "bold cyan"), f": {headline}"), table)


def _figure(heading: str) -> Column:
    return Column(heading, justify="right", no_wrap=True)


def _day(day: date) -> str:
    return "" if pd.isna(day) else f"{day.day} {day:%b}"
