"""Two days in the life of a tiny simulated business, told once without faults.

A test takes the workspace as it was before a scene, lets a fault strike that scene's command, and
compares what comes of it with what the story says.
"""

import json
import re
import shutil
from collections import Counter
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pandas as pd
from support.interruptions import apart, forestock, succeed

from forestock.monitoring.delivery import MAY_REPEAT
from forestock.pipeline.demo_business import simulate_business
from forestock.pipeline.workspace import Workspace

LAST_DAY = date(2026, 6, 30)
DONE_ALREADY = "approved already|No challenger is waiting"
SCENES = {
    "first ingest": "ingest",
    "first run": "run",
    "ingest": "ingest",
    "override": "override --location {store} --factor 4 --until 2026-07-20 --reason Fair",
    "approve": "approve --all",
    "run": "run",
    "train": "train --kind demand",
    "promote": "promote",
    "train a rival": "train --param window=56",
    "force the rival": "promote 3 --force",
    "run with the rival": "run",
    "rollback": "rollback",
}


@dataclass(frozen=True)
class Scene:
    command: list[str]
    folder: Path
    """The workspace before the command."""
    shown_before: dict
    shown: dict
    state: dict
    told: Counter
    writes: Counter

    def workspace(self, parent):
        return shutil.copytree(self.folder, parent / "workspace")


class Story:
    """Goes only as far as the scenes that are asked for."""

    def __init__(self, folder, buyers, operator):
        self.folder, self.buyers, self.operator = folder, buyers, operator
        self.tables = simulate_business(items=5, days=100, last_day=LAST_DAY)
        routes = {
            "buyers": {"url": buyers.url, "kinds": ["shortage", "approval", "data", "drift"]},
            "operator": {"url": operator.url, "kinds": ["run"]},
        }
        settings = {
            "forecast": {"model": "moving-average", "parameters": {"window": 1}, "horizon": 7},
            "promotion": {"approval": True},
            "alerts": {"routes": routes, "digest_lines": 1000},
            "schedule": {"live": False, "settle_seconds": 0},
            "retention": {"daily_runs": 1, "weekly_runs": 0, "model_versions": 1},
        }
        workspace = Workspace.create(folder / "live", settings)
        workspace.records.dispose()
        self.live, self._scenes, self._shown = workspace.root, {}, {}

    def __getitem__(self, name):
        while name not in self._scenes:
            self._play(list(SCENES)[len(self._scenes)])
        self.hear()
        self.operator.received.clear()
        return self._scenes[name]

    def hear(self):
        """The alerts that the buyers were told of since the last call. A message that says it may
        be a repeat, and is one, does not count."""
        messages, entries = [call["message"] for call in self.buyers.received], Counter()
        self.buyers.received.clear()
        for message in messages:
            original = message.removesuffix(MAY_REPEAT)
            if original == message or original not in messages:
                entries.update(entry.splitlines()[1] for entry in original.split("\n\n"))
        return entries

    def assert_whole(self, scene, folder):
        """Readers see the run from before the command or the one from after, never a mixture."""
        assert apart(shown, folder) in (scene.shown_before, scene.shown)

    def assert_recovers(self, scene, folder):
        """The command, run again, ends as if nothing had happened."""
        again = forestock(folder, *scene.command)
        assert again.code == 0 or re.search(DONE_ALREADY, again.error), again.output
        assert apart(everything, folder) == (scene.shown, scene.state)
        assert self.hear() == scene.told

    def _play(self, name):
        self.hear()
        if name.endswith("ingest"):
            self._deliver(first=not self._scenes)
        before = shutil.copytree(self.live, self.folder / name)
        store = self.tables["sales"]["location"].iloc[0]
        command = [word.format(store=store) for word in SCENES[name].split()]
        writes = succeed(self.live, *command).writes
        earlier, (self._shown, stored) = self._shown, apart(everything, self.live)
        self._scenes[name] = Scene(
            command, before, earlier, self._shown, stored, self.hear(), writes
        )

    def _deliver(self, first):
        """The second delivery's sales come in two files, which must be loaded as one batch."""
        sales, stock = self.tables["sales"], self.tables["inventory"]
        last = pd.Timestamp(LAST_DAY)
        if first:
            files = {"items": self.tables["items"], "sales": sales[sales["date"] < last]}
            files["inventory"] = stock[stock["date"] == stock["date"][stock["date"] < last].max()]
        else:
            day = sales[sales["date"] == last]
            files = {"sales 1": day.assign(quantity=day["quantity"] + 1), "sales 2": day}
            files["inventory"] = stock[stock["date"] == last].assign(on_hand=1)
        (self.live / "inbox").mkdir(exist_ok=True)
        for name, rows in files.items():
            rows.to_csv(self.live / "inbox" / f"{name}.csv", index=False)


def shown(folder):
    """What a reader gets. A version's number is left out, since a killed training uses one up."""
    from forestock.pipeline.exporting import result_table
    from forestock.pipeline.runs import published_run

    workspace = Workspace.open(folder)
    if published_run(workspace) is None:
        return {}
    tables = {name: result_table(workspace, name) for name in ("forecasts", "risks", "orders")}
    return {
        name: table.drop(columns="model_version", errors="ignore").to_csv()
        for name, table in tables.items()
    }


def everything(folder):
    workspace = Workspace.open(folder)
    return shown(folder), _records(workspace) | _stores(workspace)


def _records(workspace):
    from forestock.pipeline.buying_decisions import in_force
    from forestock.records import accuracy, alerts, outbox

    approvals, overrides = in_force(workspace)
    with workspace.records.connect() as connection:
        return {
            "batches": [(batch.table, batch.digest) for batch in workspace.loaded()],
            "approvals": [(each.sku, each.location, each.quantity) for each in approvals],
            "overrides": [(each.selection, each.factor) for each in overrides],
            "alerts": sorted(
                (a.kind, a.key, a.times_raised) for a in alerts.unresolved(connection)
            ),
            "unsent": outbox.waiting(connection),
            "scores": len(accuracy.scores(connection, date.min)),
        }


def _stores(workspace):
    from forestock.feature_repo.demand_view import demand_vector_view
    from forestock.pipeline.pinned import open_registry, open_store
    from forestock.pipeline.runs import published_run
    from forestock.training.registry.kind import Kind

    root = workspace.root
    documents = [*root.glob("evidently/**/*.json"), *root.glob("data-docs/**/*.json")]
    found = {
        "inbox": sorted(path.name for path in root.glob("inbox/[!.]*")),
        "archive": sorted(path.name for path in root.glob("archive/*/*")),
        "reports": len(list(root.glob("evidently/**/*.json"))),
        "damaged": [path.name for path in documents if not _is_json(path)],
    }
    if run := published_run(workspace):
        registry = open_registry(workspace)
        online = open_store(workspace).read_online(demand_vector_view, run.forecast.series)
        found |= {
            "online": (online["origin"], repr(online["vector"])),
            "champions": len(registry.succession(Kind.DEMAND)),
            "aliases": {
                alias: repr(registry.verify(registry.version(Kind.DEMAND, number)).recipe)
                for alias, number in registry.aliases(Kind.DEMAND).items()
            },
        }
    return found


def _is_json(path):
    try:
        json.loads(path.read_text())
    except ValueError:
        return False
    return True
