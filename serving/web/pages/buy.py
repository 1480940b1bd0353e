"""Buy: the suggestions by supplier, to edit, approve and download."""

from collections.abc import Sequence
from typing import Annotated

import pandas as pd
from fastapi import APIRouter, Form, Request, Response

from forestock.core.errors import InputError
from forestock.records.decisions import Approval
from forestock.serving.web.dependencies import ChangesDep, ViewDep
from forestock.serving.web.downloads import Format, download
from forestock.serving.web.errors import ConflictError
from forestock.serving.web.pages.rendering import PageNumber, Paging, done, render, rows_of
from forestock.serving.web.pages.wording import counted, whole

SUPPLIERS_SHOWN = 200

router = APIRouter(prefix="/buy")
Text = Annotated[str, Form()]


@router.get("")
def buy_page(
    request: Request,
    view: ViewDep,
    supplier: str | None = None,
    show: str = "orders",
    q: str = "",
    page: PageNumber = 1,
) -> Response:
    """No `supplier` means all of them, and an empty one the items that have none."""
    lines = view.suggestions(view.search(q) if q else None)
    suppliers = by_supplier(lines)
    if supplier is not None:
        lines = lines[lines["supplier"] == supplier]
    tabs = {
        "orders": _to_approve(lines),
        "approved": lines["approved"] > 0,
        "expedite": (lines["expedite_order"] != "") | (lines["overdue"] > 0),
        "review": lines["action"].isin(["review", "expiring", "surplus"]),
    }
    lines = lines[tabs.get(show, tabs["orders"])]
    paging = Paging.within(page, len(lines))
    ranked = lines[["money_short", "units_short"]]
    ranked = ranked.sort_values(list(ranked), ascending=False)
    shown = lines.loc[ranked.index[paging.start : paging.stop]]
    shown = shown.assign(description=view.labels.loc[shown.index, "description"])
    return render(
        request,
        "buy",
        view=view,
        supplier=supplier,
        show=show if show in tabs else "orders",
        q=q,
        suppliers=rows_of(suppliers.head(SUPPLIERS_SHOWN)),
        counts={name: int(chosen.sum()) for name, chosen in tabs.items()},
        cost=lines["cost"].sum(min_count=1),
        order=view.order(supplier),
        lines=rows_of(shown.reset_index(names="position")),
        paging=paging,
    )


@router.post("/approve")
def approve(
    request: Request,
    changes: ChangesDep,
    version: Text,
    line: Annotated[list[int], Form()],
    quantity: Annotated[list[str], Form()],
    chosen: Annotated[list[int] | None, Form()] = None,
    reference: Text = "",
) -> Response:
    """The chosen lines at the quantities on the screen: all of them, or none."""
    typed = pd.to_numeric(pd.Series(dict(zip(line, quantity, strict=False))), errors="coerce")
    with changes.deciding(version) as view:
        ticked = view.orders[view.orders.index.isin(chosen or [])]
        if ticked.empty:
            raise InputError("Tick the lines to approve.")
        if len(taken := ticked[ticked["approval"].notna()]):
            sku, location = taken[["sku", "location"]].iloc[0]
            raise ConflictError(f"{sku} at {location} has been approved meanwhile.")
        quantities = typed.reindex(ticked.index).astype(float)
        approved = changes.approve_lines(view, quantities, reference)
    return _approved(request, approved)


@router.post("/approve-all")
def approve_all(
    request: Request, changes: ChangesDep, version: Text, supplier: Text = "", reference: Text = ""
) -> Response:
    approved = changes.approve(supplier=supplier, reference=reference, version=version)
    return _approved(request, approved)


@router.get("/order.{extension}")
def order_file(view: ViewDep, extension: Format, supplier: str | None = None) -> Response:
    if (order := view.order(supplier)).empty:
        raise InputError("There is no order to download yet. Approve some lines first.")
    return download(order, f"order {supplier or ''} {view.as_of}", extension)


def by_supplier(suggestions: pd.DataFrame) -> pd.DataFrame:
    """The `lines` to approve and their `cost`, the supplier with the most money at risk first."""
    waiting = _to_approve(suggestions)
    sums = pd.DataFrame(
        {
            "lines": waiting.astype(int),
            "cost": suggestions["cost"].where(waiting),
            "money_short": suggestions["money_short"],
        }
    )
    sums = sums.groupby(suggestions["supplier"]).sum(min_count=1)
    return sums.sort_values(["money_short", "lines"], ascending=False).reset_index()


def _to_approve(lines: pd.DataFrame) -> pd.Series:
    return (lines["quantity"] > 0) & lines["approval"].isna()


def _approved(request: Request, approved: Sequence[Approval]) -> Response:
    cost = sum(each.cost or 0 for each in approved)
    worth = f", worth {whole(cost)}" if cost else ""
    lines = counted(len(approved), "line")
    return done(request, f"Approved {lines}{worth}. The order is ready to download.")
