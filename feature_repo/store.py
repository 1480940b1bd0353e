"""A workspace's Feast store: snapshots in Parquet, the point-in-time join, and the online store."""

import glob
import io
import json
import re
import warnings
from collections.abc import Collection, Sequence
from contextlib import redirect_stdout
from copy import copy
from datetime import UTC, date, datetime, time
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from feast import FeatureService, FeatureStore, FeatureView, RepoConfig

from forestock.core.files import replacing
from forestock.core.panel import SERIES
from forestock.core.versions import digest
from forestock.feature_repo.entities import TIMESTAMP, location, sku, snapshot_source

CONFIGURATION = "feature_store.yaml"
REGISTRY_FILE = "forestock.feature_repo.registry_file.WholeFileRegistryStore"


def hide_deprecations() -> None:
    """Importing Feast turns these warnings on, for every library. Python hides them by default."""
    warnings.filterwarnings("ignore", category=DeprecationWarning)


hide_deprecations()


class Store:
    """Holds one snapshot for each view and day. Its writer holds the workspace's lock."""

    def __init__(
        self, folder: Path, registry_url: str | None = None, online_url: str | None = None
    ) -> None:
        hide_deprecations()
        self.folder = folder
        self.feast = FeatureStore(str(folder), _configuration(folder, registry_url, online_url))
        self._applied: set[str] = set()

    def apply(self, view: FeatureView, *services: FeatureService) -> None:
        """Register a view, with its source in this store's folder."""
        if view.name in self._applied and not services:
            return
        located = copy(view)
        pattern = f"{glob.escape(str(self._snapshots(view)))}/*.parquet"
        located.batch_source = located.data_source = snapshot_source(view.name, pattern)
        self.feast.apply([sku, location, located, *services])
        self._applied.add(view.name)

    def holds(self, view: FeatureView, day: date, version: str) -> bool:
        return self._file(view, day, version).exists()

    def write(
        self, view: FeatureView, day: date, rows: pd.DataFrame | pa.Table, version: str
    ) -> None:
        """Replace a day's snapshot. `version` names the inputs that it was computed from."""
        table = pa.table(rows).select([*SERIES, *(field.name for field in view.features)])
        table = table.append_column(TIMESTAMP, pa.repeat(_midnight(day), len(table)))
        for stale in self._snapshots(view).glob(f"{day}.*.parquet"):
            stale.unlink()
        with replacing(self._file(view, day, version)) as draft:
            pq.write_table(table.replace_schema_metadata(), draft, use_dictionary=SERIES)

    def read(self, view: FeatureView, entities: pd.DataFrame) -> pd.DataFrame:
        """The features of each row (`sku, location, event_timestamp`), in the order given."""
        self.apply(view)
        names = [field.name for field in view.features]
        wanted = entities[SERIES].assign(
            **{TIMESTAMP: pd.to_datetime(entities[TIMESTAMP], utc=True)},
            row=np.arange(len(entities)),
        )
        job = self.feast.get_historical_features(wanted, [f"{view.name}:{name}" for name in names])
        return job.to_arrow().select(["row", *names]).sort_by("row").select(names).to_pandas()

    def materialize(self, view: FeatureView, day: date) -> None:
        """Copy a day's snapshot to the online store, over whatever is there."""
        self.apply(view)
        with redirect_stdout(io.StringIO()):
            self.feast.materialize(_midnight(day), _midnight(day) + view.ttl, [view.name])

    def read_online(self, view: FeatureView, series: pd.DataFrame) -> dict[str, Sequence[Any]]:
        """The newest materialized features of some series; None for a series that has none."""
        names = [f"{view.name}:{field.name}" for field in view.features]
        return self.feast.get_online_features(names, series[SERIES].to_dict("list")).to_dict()

    def keep_only(self, view: FeatureView, days: Collection[date]) -> None:
        """Remove the other snapshots, which every join would have to scan."""
        kept = {day.isoformat() for day in days}
        current = self._snapshots(view)
        for path in current.parent.glob("*/*.parquet"):
            if path.parent != current or path.name.partition(".")[0] not in kept:
                path.unlink()

    def _snapshots(self, view: FeatureView) -> Path:
        """A changed set of features gets a new folder, so that a source has one schema."""
        schema = digest(sorted(field.name for field in view.features))
        return self.folder / "offline" / view.name / schema

    def _file(self, view: FeatureView, day: date, version: str) -> Path:
        return self._snapshots(view) / f"{day}.{version}.parquet"


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def _configuration(folder: Path, registry_url: str | None, online_url: str | None) -> RepoConfig:
    embedded = resources.files("forestock.feature_repo").joinpath(CONFIGURATION).read_text()
    settings = yaml.safe_load(embedded)
    if not (registry_url or online_url or (folder / CONFIGURATION).exists()):
        with replacing(folder / CONFIGURATION) as draft:
            draft.write_text(embedded)  # For Feast's own commands.
    if registry_url:
        # Feast warns in every command of a URL that leaves the driver unnamed.
        path = re.sub("^postgresql:", "postgresql+psycopg:", registry_url)
        settings["registry"] = {"registry_type": "sql", "path": path}
    else:
        settings["registry"] = {"registry_store_type": REGISTRY_FILE, "path": settings["registry"]}
    if online_url:
        # Otherwise Feast skips a row no newer than the stored one, such as a corrected day's.
        redis = {"type": "redis", "skip_dedup": True}
        settings["online_store"] = redis | {"connection_string": _redis(online_url)}
    return RepoConfig(**settings, repo_path=folder)


def _redis(url: str) -> str:
    """Feast's spelling of a `redis://` URL. It splits at commas, and reads values as JSON."""
    from redis.connection import parse_url

    # Without a limit, a server that has gone silent would hold a run for ever.
    options = {"socket_connect_timeout": 10, "socket_timeout": 60} | parse_url(url)
    address = f"{options.pop('host', 'localhost')}:{options.pop('port', 6379)}"
    if options.pop("connection_class", None):
        options["ssl"] = True
    pairs = (f"{name}={json.dumps(value)}" for name, value in options.items())
    return ",".join([address, *(pair.replace(",", r"\u002c") for pair in pairs)])
