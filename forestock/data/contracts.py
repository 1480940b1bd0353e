"""The tables that Forestock takes: their columns, their keys, and how a later batch loads."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from forestock.core.errors import InputError


class Kind(Enum):
    TEXT = auto()
    NUMBER = auto()
    DATE = auto()
    FLAG = auto()


class Repeats(Enum):
    """What it means when rows of one file share a key."""

    ADD_UP = auto()
    """They are separate lines, even if they look alike."""
    ADD_UP_IF_DIFFERENT = auto()
    """They are lots or deliveries, but an exact copy of a row is a slip."""
    MUST_AGREE = auto()
    """They describe one thing, so they cannot differ."""


@dataclass(frozen=True)
class Column:
    kind: Kind
    required: bool = False
    minimum: float = -math.inf
    maximum: float = math.inf
    may_be_empty: bool = False
    """Whether a row still says something when this required value is empty."""
    default: bool | None = None
    """What an empty flag means. Without a default, a flag is held as 1, 0 or NaN."""


@dataclass(frozen=True)
class Contract:
    name: str
    columns: Mapping[str, Column]
    key: tuple[str, ...]
    repeats: Repeats = Repeats.MUST_AGREE
    others: Kind | None = None
    """The kind of further column that is kept: attributes are text, promotion inputs numbers."""
    long: bool = False
    """Whether the table can have millions of rows, and so holds its text as categories."""
    always_located: bool = False
    """Whether every row needs a location once any has one. Elsewhere, none means everywhere."""

    @property
    def required(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.required]


_ID, _TEXT = Column(Kind.TEXT, required=True), Column(Kind.TEXT)
_DAY, _DATE = Column(Kind.DATE, required=True), Column(Kind.DATE)
_UNITS, _NUMBER = Column(Kind.NUMBER, required=True), Column(Kind.NUMBER)
_AMOUNT = Column(Kind.NUMBER, minimum=0)
_REQUIRED_AMOUNT = Column(Kind.NUMBER, required=True, minimum=0)
_UNITS_IF_KNOWN = Column(Kind.NUMBER, required=True, may_be_empty=True)
_LIST_PRICE = Column(Kind.NUMBER, required=True, may_be_empty=True, minimum=0)
_DAYS = Column(Kind.NUMBER, minimum=0, maximum=3650)

_RISK_NUMBERS = (
    "national_inv lead_time in_transit_qty forecast_3_month forecast_6_month forecast_9_month "
    "sales_1_month sales_3_month sales_6_month sales_9_month min_bank pieces_past_due "
    "perf_6_month_avg perf_12_month_avg local_bo_qty"
)
_RISK_FLAGS = (
    "potential_issue deck_risk oe_constraint ppap_risk stop_auto_buy rev_stop went_on_backorder"
)

_CONTRACTS = (
    Contract(
        "sales",
        {
            "date": _DAY,
            "sku": _ID,
            "location": _TEXT,
            "quantity": _UNITS_IF_KNOWN,
            "price": _NUMBER,
            "in_stock": Column(Kind.FLAG, default=True),
            "customer": _TEXT,
            "status": _TEXT,
            "description": _TEXT,
        },
        key=("date", "sku", "location"),
        repeats=Repeats.ADD_UP,
        long=True,
        always_located=True,
    ),
    Contract(
        "items",
        {
            "sku": _ID,
            "location": _TEXT,
            "description": _TEXT,
            "supplier": _TEXT,
            "lead_time_days": _DAYS,
            "unit_cost": _AMOUNT,
            "order_cost": _AMOUNT,
            "holding_cost_per_year": _AMOUNT,
            "shortage_cost": _AMOUNT,
            "service_level": Column(Kind.NUMBER, minimum=0, maximum=1),
            "minimum_order": _AMOUNT,
            "pack_size": _AMOUNT,
            "shelf_life_days": _AMOUNT,
            "replaces": _TEXT,
            "launch": _DATE,
            "discontinued": _DATE,
        },
        key=("sku", "location"),
        others=Kind.TEXT,
    ),
    Contract(
        "locations", {"location": _ID, "supplied_by": _TEXT}, key=("location",), others=Kind.TEXT
    ),
    Contract(
        "prices",
        {"date": _DAY, "sku": _ID, "location": _TEXT, "price": _LIST_PRICE, "end": _DATE},
        key=("date", "sku", "location", "end"),
        others=Kind.NUMBER,
        long=True,
    ),
    Contract(
        "events",
        {
            "date": _DAY,
            "event": _ID,
            "end": _DATE,
            "location": _TEXT,
            "sku": _TEXT,
            "closed": Column(Kind.FLAG, default=False),
        },
        key=("date", "event", "location", "sku"),
    ),
    Contract(
        "inventory",
        {
            "sku": _ID,
            "location": _TEXT,
            "on_hand": _UNITS,
            "date": _DATE,
            "backordered": _AMOUNT,
            "expires": _DATE,
        },
        key=("sku", "location", "date"),
        repeats=Repeats.ADD_UP_IF_DIFFERENT,
        always_located=True,
    ),
    Contract(
        "orders",
        {
            "order_id": _ID,
            "sku": _ID,
            "location": _TEXT,
            "quantity": _UNITS,
            "due": _DAY,
            "supplier": _TEXT,
            "ordered": _DATE,
            "received": _DATE,
            "received_quantity": _AMOUNT,
            "status": _TEXT,
        },
        key=("order_id", "sku", "location"),
        repeats=Repeats.ADD_UP_IF_DIFFERENT,
    ),
    Contract(
        "customer_orders",
        {
            "sku": _ID,
            "location": _TEXT,
            "quantity": _REQUIRED_AMOUNT,
            "due": _DAY,
            "customer": _TEXT,
            "status": _TEXT,
        },
        key=("sku", "location", "due", "customer"),
        repeats=Repeats.ADD_UP,
    ),
    Contract(
        "price_tiers",
        {
            "sku": _TEXT,
            "supplier": _TEXT,
            "price_group": _TEXT,
            "minimum_quantity": _REQUIRED_AMOUNT,
            "unit_price": _REQUIRED_AMOUNT,
        },
        key=("sku", "supplier", "price_group", "minimum_quantity"),
    ),
    Contract(
        "components",
        {"sku": _ID, "component": _ID, "quantity": _REQUIRED_AMOUNT},
        key=("sku", "component"),
        repeats=Repeats.ADD_UP_IF_DIFFERENT,
    ),
    Contract(
        "risk_snapshots",
        {"sku": _ID, "location": _TEXT, "supplier": _TEXT, "date": _DATE}
        | dict.fromkeys(_RISK_NUMBERS.split(), _NUMBER)
        | dict.fromkeys(_RISK_FLAGS.split(), Column(Kind.FLAG))
        | {"national_inv": _UNITS_IF_KNOWN},
        key=(),
        repeats=Repeats.ADD_UP,
    ),
)

CONTRACTS = {contract.name: contract for contract in _CONTRACTS}
TABLE_NAMES = tuple(CONTRACTS)


def contract_for(table: str) -> Contract:
    if table not in CONTRACTS:
        raise InputError(f'There is no table "{table}". The tables are {", ".join(CONTRACTS)}.')
    return CONTRACTS[table]
