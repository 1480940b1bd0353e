"""A backup: one ZIP file that holds an embedded workspace, less all that can be rebuilt."""

import logging
import os
import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from pydantic import AwareDatetime, BaseModel
from sqlalchemy import URL

from forestock.core.errors import InputError
from forestock.core.files import copy_database, replacing
from forestock.core.progress import progress
from forestock.core.settings.root import SETTINGS_FILE
from forestock.pipeline.workspace import Workspace
from forestock.records.copying import copy_records
from forestock.records.database import open_records, revisions
from forestock.records.schema import now

log = logging.getLogger(__name__)

FORMAT = 1
MANIFEST = "backup.json"
RECORDS = "records.sqlite"
REGISTRY = "mlflow/mlflow.sqlite"
KEPT = (
    SETTINGS_FILE,
    *("inbox", "archive", "quarantine", "warehouse", "data-docs"),
    *("runs", "evidently", "replay.json", "risk-model.json"),
    # Unlike those of demand, these snapshots record what a run saw on its day.
    "features/offline/backorder_risk",
)


class Manifest(BaseModel):
    forestock_backup: int
    """The version of the format."""
    release: str
    records_revision: str
    made_at: AwareDatetime
    variables: list[str]
    """The names of the settings that came from the environment, and so are not in the backup."""


def back_up(workspace: Workspace, target: Path) -> None:
    """No file changes while the lock is held, and each database is read in one transaction."""
    if target.exists():
        raise InputError(f"{target} exists already. Name a new file for the backup.")
    if not target.parent.is_dir():
        raise InputError(f"There is no folder {target.parent}.")
    with (
        workspace.lock(),
        progress("Backing up"),
        tempfile.TemporaryDirectory(".part", f".{target.name}.", target.parent) as name,
        replacing(target) as draft,
    ):
        scratch = Path(name).resolve()
        (scratch / MANIFEST).write_text(_manifest().model_dump_json(indent=2))
        _take_records(workspace, scratch)
        in_place = [*KEPT, *_take_registry(workspace, scratch)]
        draft.touch(mode=0o600)  # The settings may hold passwords.
        with ZipFile(draft, "w", compresslevel=1, strict_timestamps=False) as archive:
            _add(archive, scratch, [MANIFEST, RECORDS, "mlflow"])
            _add(archive, workspace.root, in_place)
    log.info("Wrote %s (%s MB).", target, f"{target.stat().st_size / 1e6:,.1f}")


def sqlite_url(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()


def _manifest() -> Manifest:
    settings = (name for name in map(str.upper, os.environ) if name.startswith("FORESTOCK_"))
    return Manifest(
        forestock_backup=FORMAT,
        release=metadata.version("forestock"),
        records_revision=revisions()[-1],
        made_at=now(),
        variables=sorted(name for name in settings if "__" in name and "_SERVICES_" not in name),
    )


def _take_records(workspace: Workspace, scratch: Path) -> None:
    copy = open_records(sqlite_url(scratch / RECORDS))
    copy_records(workspace.records, copy)
    copy.dispose()  # Which leaves everything in the one file.


def _take_registry(workspace: Workspace, scratch: Path) -> list[str]:
    """Returns those of its folders that can be read where they are."""
    copy = scratch / REGISTRY
    if workspace.settings.services.mlflow_url:
        from forestock.pipeline.pinned import open_registry
        from forestock.training.registry.copying import copy_registry
        from forestock.training.registry.registry import Registry

        copy_registry(open_registry(workspace), Registry(sqlite_url(copy), copy.parent))
        return []
    if (workspace.root / REGISTRY).exists():
        copy.parent.mkdir()
        copy_database(workspace.root / REGISTRY, copy)
    return ["mlflow/artifacts"]


def _add(archive: ZipFile, root: Path, names: list[str]) -> None:
    for path in (path for name in names for path in _tree(root / name)):
        compression = ZIP_STORED if path.suffix == ".parquet" else ZIP_DEFLATED
        archive.write(path, path.relative_to(root), compression)


def _tree(path: Path) -> Iterator[Path]:
    """A path and all beneath it, through links, but for locks and unfinished files."""
    if path.exists() and not path.name.endswith((".lock", ".part", ".tmp")):
        yield path
        for child in sorted(path.iterdir()) if path.is_dir() else ():
            yield from _tree(child)
