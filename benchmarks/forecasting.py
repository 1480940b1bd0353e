"""Have the referee score `forestock forecast` on the demand cases, and any peers beside it."""

import json
import sys
import tempfile
from pathlib import Path

from measure import FORESTOCK, measure, parser_for

CASES = ["m5", "m5-long", "online-retail", "vn2", "manufacturer", "carparts", "raf"]


def forecast_command(case: Path, output: Path, sales: Path | None = None) -> list[str | Path]:
    horizon = json.loads((case / "case.json").read_text())["horizon"]
    command = [*FORESTOCK, "forecast", sales or case / "sales.parquet", "--horizon", str(horizon)]
    for table in ("items", "locations", "prices", "events"):
        for path in case.glob(f"{table}.*"):
            command += [f"--{table}", path]
    return [*command, "--output", output]


def peer_command(shared: Path, case: Path, peer: str, output: Path) -> list[str | Path]:
    return [sys.executable, shared / "referee" / "peers.py", case, peer, output]


def scores(shared: Path, case: Path, output: Path) -> str:
    found = measure(sys.executable, shared / "referee" / "score.py", case, output).output
    return ", ".join(f"{figure} {value}" for figure, value in json.loads(found).items())


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--peer", action="append", default=[], help="such as mlforecast")
    parser.add_argument("--earlier", type=int, default=0, help="move back this many horizons")
    options = parser.parse_args()
    shared = options.shared
    for name in options.cases:
        with tempfile.TemporaryDirectory() as scratch:
            case, output = shared / "cases" / name, Path(scratch) / "forecast.parquet"
            if options.earlier:
                moved = Path(scratch) / f"{name}-{options.earlier}"
                earlier = shared / "referee" / "earlier.py"
                measure(sys.executable, earlier, case, str(options.earlier), moved)
                case = moved
            peers = {peer: peer_command(shared, case, peer, output) for peer in options.peer}
            for who, command in {"forestock": forecast_command(case, output), **peers}.items():
                measure(*command)
                print(f"{case.name:16} {who:21} {scores(shared, case, output)}", flush=True)


if __name__ == "__main__":
    main()
