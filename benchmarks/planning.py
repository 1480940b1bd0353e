"""What `forestock plan` costs under the VN2 challenge's rules, against its baseline."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import FORESTOCK, measure, parser_for


def cost(shared):
    referee, case = shared / "referee", shared / "cases" / "vn2"
    savings = []
    with tempfile.TemporaryDirectory() as scratch:
        for back in range(4):
            window = Path(scratch, str(back)) if back else case
            if back:
                measure(sys.executable, referee / "earlier.py", case, str(back), window)
            ours, baseline = (
                json.loads(measure(sys.executable, referee / "replay.py", window, *command).output)
                for command in (FORESTOCK, ["baseline"])
            )
            savings.append(1 - ours["cost"] / baseline["cost"])
            print(f"{back} windows back: {ours}, baseline {baseline}, saving {savings[-1]:.1%}")
    print(f"Mean saving: {np.mean(savings):.1%}")


if __name__ == "__main__":
    cost(parser_for(__doc__).parse_args().shared)
