"""The backorder classifier against the paper's procedure, on cases/backorders.

accuracy  cross-validates both with whole suppliers held out
random    follows the paper's random 70/30 protocol, with its seven classifiers
training  times both trainings, and stops the paper's search once it has taken ten times as long
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import FORESTOCK, measure, parser_for
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import GroupKFold

from forestock.data.reading import read_table
from forestock.training.backorder import learning, paper, storage
from forestock.training.backorder.metrics import Predictions
from forestock.training.backorder.snapshots import LABEL, labelled
from forestock.training.backorder.validation import random_split

BASE_RATE = 0.008
FOLDS = 5


def read(files: list[Path]) -> pd.DataFrame:
    return labelled({file.name: read_table("risk_snapshots", file).frame for file in files})


def accuracy(files: list[Path], paper_settings: dict[str, float]) -> None:
    """Tuning and calibration see only the training part of each fold."""
    rows = read(files)
    supplier = pd.factorize(rows["perf_12_month_avg"])[0]
    found = pd.DataFrame(index=rows.index, columns=["default", "paper"], dtype=float)
    for known, unseen in GroupKFold(FOLDS).split(rows, groups=supplier):
        part = rows.iloc[known].reset_index(drop=True)
        classifier = learning.train(part, BASE_RATE).classifier
        found.loc[unseen, "default"] = classifier.probability(rows.iloc[unseen])
        inputs, labels = paper.training_sample(part, random_split(part, seed=0), seed=0)
        theirs = paper.estimator(paper_settings, seed=0).fit(inputs, labels)
        found.loc[unseen, "paper"] = theirs.predict_proba(
            rows.loc[unseen, inputs.columns].astype("f4")
        )[:, 1]

    natural = rows["file"] == 0
    found, outcome = found[natural], rows.loc[natural, LABEL].to_numpy()
    roc = found.apply(lambda probability: roc_auc_score(outcome, probability))
    precision = found.apply(lambda probability: average_precision_score(outcome, probability))
    print(pd.DataFrame({"ROC-AUC": roc, "PR-AUC": precision}).round(4))
    print(f"PR-AUC ratio {precision['default'] / precision['paper']:.2f} (goal: at least 1.45)")
    print(f"ROC-AUC gain {roc['default'] - roc['paper']:.4f} (goal: at least 0.012)")
    predictions = Predictions(found["default"].to_numpy(), outcome, np.ones(len(outcome)))
    print(predictions.reliability().round(4).to_string(index=False))


def random(files: list[Path], folder: Path) -> None:
    options = ["--base-rate", str(BASE_RATE), "--random-split", "--output", "report.html"]
    print(measure(*FORESTOCK, "risk", "compare", *files, *options, cwd=folder).output)


def training(files: list[Path], folder: Path, to_the_end: bool) -> None:
    command = [*FORESTOCK, "risk", "train", *files, "--base-rate", str(BASE_RATE)]
    ours = measure(*command, cwd=folder)
    print(f"default: {ours}\n{ours.output}", flush=True)
    limit = None if to_the_end else 10.2 * ours.seconds
    theirs = measure(*command, "--preset", "paper", cwd=folder, limit_seconds=limit)
    ratio = theirs.seconds / ours.seconds
    if theirs.stopped:
        print(f"paper: unfinished after {theirs}\nratio over {ratio:.1f} (goal: at least 10)")
    else:
        chosen = storage.load(folder / "risk-model.json").search.best.parameters
        print(f"paper: {theirs}\n{theirs.output}{json.dumps(chosen)}")
        print(f"ratio {ratio:.1f} (goal: at least 10)")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("part", choices=["accuracy", "random", "training"])
    parser.add_argument(
        "--paper-settings",
        type=json.loads,
        default=paper.TABLE_4,
        metavar="JSON",
        help="for `accuracy`: what a full search found, as `training` prints it (default: Table 4)",
    )
    parser.add_argument("--to-the-end", action="store_true", help="let the paper's search finish")
    arguments = parser.parse_args()
    case = arguments.shared / "cases" / "backorders"
    files = [case / "natural.csv.gz", case / "undersampled.csv.gz"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        parts = {
            "accuracy": lambda: accuracy(files, arguments.paper_settings),
            "random": lambda: random(files, folder),
            "training": lambda: training(files, folder, arguments.to_the_end),
        }
        parts[arguments.part]()


if __name__ == "__main__":
    main()
