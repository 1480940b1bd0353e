"""The options that name tables and say how to read them, declared once for every command."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from forestock.core.errors import InputError
from forestock.core.frequency import Frequency

Command = Callable[..., None]
SalesFiles = Annotated[
    list[Path], typer.Argument(metavar="SALES", help="Sales: CSV, Parquet or Excel files.")
]


def _option(kind: Any, metavar: str, description: str, *names: str) -> Any:
    return Annotated[kind | None, typer.Option(*names, metavar=metavar, help=description)]


_TABLES = {
    name: _option(list[Path], "FILE", description)
    for name, description in {
        "items": "Each item's supplier, lead time, costs and attributes.",
        "locations": "Each location's attributes, and who supplies it.",
        "prices": "Prices and promotions, past and planned.",
        "events": "Holidays, campaigns and closures.",
        "inventory": "Stock on hand.",
        "orders": "Purchase orders, open and received.",
        "customer_orders": "Firm orders from customers.",
        "price_tiers": "Suppliers' quantity discounts.",
        "components": "The bill of materials.",
    }.items()
}
_BUSINESS = {
    "frequency": _option(
        Frequency, "daily|weekly|monthly", "The period to forecast in. Default: that of the sales."
    ),
    "week_start": _option(str, "DAY", "The first day of a week of daily sales. Default: monday."),
    "timezone": _option(str, "ZONE", "Turns time stamps into dates, such as Europe/London."),
    "country": _option(str, "CODE", "Count its public holidays as events, such as GB or US-CA."),
}
_READING = {
    "columns": _option(
        list[str],
        "NAME=HEADER",
        "Name a column, such as quantity=Menge or orders.due=ETA.",
        "--column",
    ),
    "date_order": _option(str, "day-first|month-first|year-first", "How to read 01/02/03."),
    "decimal": _option(str, ".|,", "The decimal mark, where 1.234 could be either."),
    "encoding": _option(str, "NAME", "The encoding of text files, such as cp1250."),
    "sheets": _option(
        list[str], "[TABLE=]NAME", "A workbook's sheet of sales, or of another table.", "--sheet"
    ),
    "calendar": _option(Path, "FILE", "M5's calendar.csv, if it is not beside the other files."),
}
_DASK_URL = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        envvar="FORESTOCK_SERVICES__DASK_URL",
        help="Share the work among a Dask scheduler's workers, such as tcp://HOST:8786.",
    ),
]


def takes_inputs(*tables: str) -> Callable[[Command], Command]:
    """Give a command options for these tables, or for all, and pass them in as `inputs`."""
    offered = {name: _TABLES[name] for name in tables or _TABLES}
    options = offered | _BUSINESS | _READING | {"dask_url": _DASK_URL}
    return lambda command: _gather(_on_cluster(command), "inputs", options)


def takes_reading(command: Command) -> Command:
    """Give a command the options on how to read a file, and pass them in as `reading`."""
    return _gather(command, "reading", _READING)


def _on_cluster(command: Command) -> Command:
    @functools.wraps(command)
    def run(inputs: dict[str, Any], **arguments: Any) -> None:
        from forestock.core.cluster import cluster

        with cluster(inputs.pop("dask_url", None)):
            command(inputs=inputs, **arguments)

    return run


def _gather(command: Command, into: str, options: dict[str, Any]) -> Command:
    """Show Typer the options in place of the parameter `into`, which gets those that are given."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: value for name in options if (value := arguments.pop(name)) is not None}
        if "columns" in given:
            given["columns"] = dict(map(_name_and_header, given["columns"]))
        command(**arguments, **{into: given})

    own = inspect.signature(command, eval_str=True).parameters
    parameters = [parameter for name, parameter in own.items() if name != into] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in options.items()
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _name_and_header(option: str) -> tuple[str, str]:
    name, equals, header = option.partition("=")
    if not equals:
        raise InputError(f'--column takes NAME=HEADER, such as quantity=Menge, not "{option}".')
    return name.strip(), header
