"""Makes a new workspace from a backup. It writes only to an empty folder and to empty servers."""

import json
import logging
import os
import re
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from sqlalchemy import Engine

from forestock.core.errors import InputError, WorkspaceError
from forestock.core.files import replacing
from forestock.core.progress import progress
from forestock.core.settings.alerts import AlertsSettings
from forestock.core.settings.root import SETTINGS_FILE, load_settings
from forestock.core.settings.services import ServicesSettings
from forestock.monitoring.delivery import queue_digests
from forestock.pipeline.backup import FORMAT, MANIFEST, RECORDS, REGISTRY, Manifest, sqlite_url
from forestock.pipeline.workspace import Workspace
from forestock.records import copying, outbox, runs
from forestock.records.database import open_records, revisions

log = logging.getLogger(__name__)

SERVERS = [name for name in ServicesSettings.model_fields if name.endswith("_url")]
NAMES_A_SERVER = re.compile(rf"^(?=[^#\n]*\b({'|'.join(SERVERS)})\b\W*=)".encode(), re.MULTILINE)
ONLINE_STEP = "materialize"


def restore(backup: Path, folder: Path) -> Workspace:
    """The copy is embedded, but for the servers that the environment names."""
    if not backup.is_file():
        raise InputError(f"There is no file {backup}.")
    root = folder.resolve()
    with _filling(root) as scratch, progress("Restoring"):
        manifest = _unpack(backup, scratch)
        if unset := [name for name in manifest.variables if name not in os.environ]:
            log.warning("The original also had settings in %s. Set them again.", ", ".join(unset))
        _forget_servers(scratch / SETTINGS_FILE)
        settings = load_settings(scratch)
        _require_empty(settings.services, scratch)
        records = open_records(sqlite_url(scratch / RECORDS))
        _start_afresh(records, settings.alerts)
        _place_registry(settings.services, scratch, root)
        _place_records(settings.services, records, scratch)
        # A folder is a workspace once it has its settings, so they go last.
        for path in sorted(scratch.iterdir(), key=lambda path: path.name == SETTINGS_FILE):
            path.rename(root / path.name)
    workspace = Workspace.open(root)
    made_at = manifest.made_at.astimezone(workspace.timezone)
    log.info("Restored the workspace of %s in %s.", f"{made_at:%Y-%m-%d %H:%M %Z}", root)
    _rebuild_online_store(workspace)
    return workspace


@contextmanager
def _filling(root: Path) -> Iterator[Path]:
    """Yields a private folder inside an empty one, and leaves that empty if the block fails.

    The folder itself is never replaced, because it may be a mounted volume.
    """
    existed, scratch = root.exists(), root / ".restoring"
    if existed and (root.is_file() or any(path.name != "lost+found" for path in root.iterdir())):
        raise WorkspaceError(f"{root} is not empty. Name a new or empty folder to restore into.")
    scratch.mkdir(mode=0o700, parents=True)
    try:
        yield scratch
    except BaseException:
        for path in (scratch, root / "mlflow") if existed else (root,):
            shutil.rmtree(path, ignore_errors=True)
        raise
    scratch.rmdir()


def _unpack(backup: Path, scratch: Path) -> Manifest:
    try:
        with ZipFile(backup) as archive:
            manifest = _readable(backup, archive)
            for entry in archive.infolist():
                # Of two files in the inbox, the newer prevails.
                modified = time.mktime((*entry.date_time, 0, 0, -1))
                os.utime(archive.extract(entry, scratch), (modified, modified))
    except (BadZipFile, EOFError, NotImplementedError, zlib.error) as error:
        raise InputError(
            f"{backup} is cut short, damaged or not a backup ({error}). Try another copy."
        ) from None
    (scratch / MANIFEST).unlink()
    return manifest


def _readable(backup: Path, archive: ZipFile) -> Manifest:
    try:
        stated = json.loads(archive.read(MANIFEST))
        if stated["forestock_backup"] <= FORMAT and stated["records_revision"] in revisions():
            for name in (SETTINGS_FILE, RECORDS):
                archive.getinfo(name)
            return Manifest(**stated)
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{backup} is not a backup that `forestock backup` made.") from None
    raise InputError(f"A newer release of Forestock made {backup}. Upgrade to restore it.")


def _forget_servers(settings_file: Path) -> None:
    """The servers in the settings are the original's, which may still be at work."""
    text, count = NAMES_A_SERVER.subn(b"# ", settings_file.read_bytes())
    with replacing(settings_file) as draft:
        draft.touch(mode=0o600)
        draft.write_bytes(text)
    if count:
        log.info("The original's servers are commented out in the copy's %s.", SETTINGS_FILE)


def _require_empty(services: ServicesSettings, scratch: Path) -> None:
    checks = {
        "records_url": lambda url: copying.is_empty(open_records(url)),
        "mlflow_url": _mlflow_is_empty,
        "feast_registry_url": lambda url: _feast_is_empty(url, scratch),
        "online_store_url": _redis_is_empty,
    }
    for setting, is_empty in checks.items():
        if url := getattr(services, setting):
            variable = f"FORESTOCK_SERVICES__{setting.upper()}"
            if not is_empty(url.get_secret_value()):
                raise WorkspaceError(
                    f"{variable} names a store that a workspace has written to. "
                    "Name an empty one, or unset it to restore into the folder."
                )
            log.info("The copy uses %s. Keep it set, or put it in %s.", variable, SETTINGS_FILE)


def _mlflow_is_empty(url: str) -> bool:
    from forestock.training.registry.copying import is_empty

    return is_empty(url)


def _feast_is_empty(url: str, scratch: Path) -> bool:
    from forestock.feature_repo.store import Store

    return not Store(scratch, registry_url=url).feast.list_feature_views()


def _redis_is_empty(url: str) -> bool:
    import redis

    with redis.from_url(url) as client:  # Feast ends each key with its project's name.
        return not any(client.scan_iter("*forestock", count=10_000))


def _start_afresh(records: Engine, settings: AlertsSettings) -> None:
    """The original may have sent its waiting messages since, and the online store is not kept."""
    with records.begin() as connection:
        queue_digests(connection, settings)
        for message in (waiting := outbox.waiting(connection)):
            outbox.record_sent(connection, message)
        if run := runs.published_record(connection):
            runs.update(connection, run, steps=[name for name in run.steps if name != ONLINE_STEP])
    if waiting:
        log.warning(
            "Messages that had yet to be sent are dropped (%d). `forestock alerts` lists all that "
            "is open.",
            len(waiting),
        )


def _place_registry(services: ServicesSettings, scratch: Path, root: Path) -> None:
    if not (scratch / REGISTRY).exists():
        return
    from forestock.training.registry.copying import copy_registry
    from forestock.training.registry.registry import Registry

    if services.mlflow_url:
        target = Registry(services.mlflow_url.get_secret_value(), root / "mlflow")
        copy_registry(Registry(sqlite_url(scratch / REGISTRY), scratch / "mlflow"), target)
        shutil.rmtree(scratch / "mlflow")
    else:
        # Opening it points its paths at this folder.
        Registry(sqlite_url(root / REGISTRY), (scratch / "mlflow").rename(root / "mlflow"))


def _place_records(services: ServicesSettings, records: Engine, scratch: Path) -> None:
    if services.records_url:
        copying.copy_records(records, open_records(services.records_url.get_secret_value()))
    records.dispose()
    if services.records_url:
        (scratch / RECORDS).unlink()


def _rebuild_online_store(workspace: Workspace) -> None:
    """If this fails, the next run has the step still to do."""
    from forestock.pipeline.runs import Run, published_run

    with workspace.lock():
        if published := published_run(workspace):
            run = Run(workspace, published.record)
            run.features.materialize()
            run.update(steps=[*run.record.steps, ONLINE_STEP])
            log.info("Run %d, as of %s, is published.", run.id, run.as_of)
