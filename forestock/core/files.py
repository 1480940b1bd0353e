"""Writing a file so that a reader sees all of it or none."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFTS = ".*.part"
"""The pattern of what a killed writer leaves behind."""


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a draft's path. If the block succeeds, the draft takes the target's place.

    It is on the disk by then, so the records may name it even if the power fails next.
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
