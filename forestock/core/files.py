"""Writing a file so that a reader sees all of it or none."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

DRAFTS = ".*.part"
"""The pattern of what a killed writer leaves behind."""


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a draft's path. If the block succeeds, the draft takes the target's place.

    Its contents are on the disk by then, so a power failure cannot leave it cut short.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def copy_database(source: Path, target: Path) -> None:
    """Copy an SQLite file in one transaction on either side, so both may be in use."""
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)
