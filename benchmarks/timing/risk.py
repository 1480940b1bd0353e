"""The backorder classifier's commands. Scoring runs beside a bare read and predict."""

import sys
from pathlib import Path

import lightgbm
from backorders import BASE_RATE, read
from measure import FORESTOCK

from forestock.training.backorder import storage
from forestock.training.backorder.snapshots import LABEL
from timing.bench import COMMAND, Bench
from timing.report import Ratio, Row

BARE = """
import sys, lightgbm, pandas
rows = pandas.read_csv(sys.argv[1], true_values=["Yes"], false_values=["No"])
model = lightgbm.Booster(model_file="bare.txt")
model.predict(rows[model.feature_name()].astype("float32"))
"""


def classifier(bench: Bench) -> None:
    """Few trials, as each further one costs the same again."""
    case = bench.case("backorders")
    small, large = case / "undersampled.csv.gz", case / "natural.csv.gz"
    options = f"--base-rate={BASE_RATE}", "--trials=2"
    compare = "risk", "compare", small, *options, "--output=report.html"
    bench.command("risk compare --trials=2", small.name, *compare)
    bench.command("risk train --trials=2", large.name, "risk", "train", large, *options)
    _train_bare_model(small, bench.scratch)
    for file in (small, large):
        with bench.attempt("risk score", COMMAND, file.name):
            ours = bench.measure(*FORESTOCK, "risk", "score", file, "--output=risks.csv")
            bare = bench.measure(sys.executable, "-c", BARE, file)
            used = ours.seconds, ours.gigabytes
            bench.report.add(Row("risk score", COMMAND, file.name, *used, "", "bare", bare))
            name = f"risk score, {file.name}: our time over a bare predict"
            bench.report.aims.append(Ratio(name, ours.seconds / bare.seconds, 4))


def _train_bare_model(file: Path, folder: Path) -> None:
    """With as many trees and leaves as ours, on the raw columns."""
    ours, rows = storage.load(folder / "risk-model.json"), read([file])
    size = {name: ours.booster.params[name] for name in ("num_leaves", "learning_rate")}
    data = lightgbm.Dataset(rows[list(ours.typical)], rows[LABEL])
    settings = size | {"objective": "binary", "verbose": -1}
    lightgbm.train(settings, data, ours.booster.num_trees()).save_model(folder / "bare.txt")
