"""Data: upload a file, see what was understood, and see the rows that were set aside."""

from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import pandas as pd
from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.responses import FileResponse

from forestock.data.contracts import CONTRACTS
from forestock.data.inbox import Inbox
from forestock.pipeline.feeds import Feed, feeds
from forestock.pipeline.ingest import quarantine_folder
from forestock.pipeline.workspace import Workspace
from forestock.records import batches
from forestock.records.batches import Batch
from forestock.serving.web.changes import ReceivedFile
from forestock.serving.web.dependencies import ChangesDep, DeskDep
from forestock.serving.web.errors import NotFoundError
from forestock.serving.web.pages.rendering import PageNumber, Paging, render
from forestock.serving.web.pages.waiting import Answer, in_background

ROWS_SHOWN = 100

router = APIRouter(prefix="/data")


@router.get("")
def data_page(request: Request, desk: DeskDep, page: PageNumber = 1) -> Response:
    ledger = _ledger(desk.workspace)[::-1]
    paging = Paging.within(page, len(ledger))
    return render(
        request,
        "data",
        feeds=current_feeds(desk.workspace),
        batches=ledger[paging.start : paging.stop],
        paging=paging,
        inbox=Inbox(desk.workspace.root, 0).arrivals(),
        contracts=CONTRACTS.values(),
    )


@router.post("")
def upload(
    request: Request,
    desk: DeskDep,
    changes: ChangesDep,
    table: Annotated[str, Form()],
    file: UploadFile,
    force: Annotated[bool, Form()] = False,
) -> Response:
    received = ReceivedFile(file.filename or "", file.file)

    def load() -> Answer:
        result = changes.upload(table, received, force)
        return lambda request: _batch_page(request, desk.workspace, result.batch, result.notes)

    return in_background(request, f"Checking and loading {received.path.name}", load)


@router.get("/{number}")
def batch_page(request: Request, desk: DeskDep, number: int) -> Response:
    return _batch_page(request, desk.workspace, _batch(desk.workspace, number))


@router.get("/{number}/set-aside.csv")
def set_aside_file(desk: DeskDep, number: int) -> Response:
    if not (path := _set_aside(desk.workspace, _batch(desk.workspace, number))).exists():
        raise NotFoundError("No rows of this file were set aside.")
    return FileResponse(path, filename=f"set-aside-{number}.csv")


def current_feeds(workspace: Workspace) -> list[Feed]:
    return _feeds(workspace, workspace.today(), _ledger(workspace))


@lru_cache(maxsize=1)
def _feeds(workspace: Workspace, today: date, _ledger: tuple[Batch, ...]) -> list[Feed]:
    """Judging the sales reads the warehouse, so it is done once for each day and ledger."""
    return feeds(workspace, today)


def _ledger(workspace: Workspace) -> tuple[Batch, ...]:
    with workspace.records.connect() as connection:
        return tuple(batches.ledger(connection))


def _batch(workspace: Workspace, number: int) -> Batch:
    for batch in _ledger(workspace):
        if batch.id == number:
            return batch
    raise NotFoundError(f"There is no file number {number}.")


def _set_aside(workspace: Workspace, batch: Batch) -> Path:
    return quarantine_folder(workspace, batch) / "set-aside.csv"


def _batch_page(
    request: Request, workspace: Workspace, batch: Batch, notes: Sequence[str] = ()
) -> Response:
    rows = None
    if (path := _set_aside(workspace, batch)).exists():
        rows = pd.read_csv(path, dtype=str, keep_default_na=False, nrows=ROWS_SHOWN)
    # The page shows the rows themselves, in place of where the server keeps them.
    notes = [note for note in notes if str(workspace.root) not in note]
    return render(request, "batch", batch=batch, notes=notes, set_aside=rows)
