"""The benchmark's results, as Markdown on the screen and in a file."""

import os
import platform
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TextIO

import psutil
from measure import Measurement

COLUMNS = {"Feature": 46, "Interface": 9, "Input": 20, "Time": 8, "Memory": 7, "Peer": 0, "Note": 0}
RATIO_COLUMNS = {"Ratio": 72, "Measured": 10, "Target": 12, "Verdict": 0}
WORST = 5


@dataclass(frozen=True)
class Row:
    feature: str
    interface: str
    data: str
    seconds: float | None = None
    """None if it failed or was skipped, which the note then says."""
    gigabytes: float | None = None
    note: str = ""
    peer_name: str = ""
    peer: Measurement | None = None

    def __str__(self) -> str:
        return f"{self.feature} ({self.interface}, {self.data})"


@dataclass(frozen=True)
class Ratio:
    name: str
    value: float | None
    target: float
    at_least: bool = False
    lower_bound: bool = False
    """Whether the peer was stopped, so that the true value is higher."""

    @property
    def gap(self) -> float:
        """Above 1 where the target is missed."""
        if self.value is None:
            return 0
        return self.target / self.value if self.at_least else self.value / self.target


class Report:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.rows: list[Row] = []
        self.aims: list[Ratio] = []
        """Ratios other than the targets. They rank among the gaps, and fail no run."""
        self._write(
            f"{os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GB, "
            f"{platform.system()}, Python {platform.python_version()}. "
            f"Load at the start: {os.getloadavg()[0]:.1f}.\n"
        )
        self._heading(COLUMNS)

    def add(self, row: Row) -> None:
        self.rows.append(row)
        memory = "" if row.gigabytes is None else f"{row.gigabytes:.2f} GB"
        time = "" if row.seconds is None else duration(row.seconds)
        peer = ""
        if row.peer:
            used = f"{duration(row.peer.seconds)}, {row.peer.gigabytes:.2f} GB"
            peer = f"{row.peer_name}: {'stopped at ' if row.peer.stopped else ''}{used}"
        self._line(COLUMNS, row.feature, row.interface, row.data, time, memory, peer, row.note)

    def find(self, feature: str, interface: str, data: str) -> Row | None:
        """The latest such row that has a time."""
        wanted = feature, interface, data
        found = (row for row in self.rows[::-1] if (row.feature, row.interface, row.data) == wanted)
        return next((row for row in found if row.seconds is not None), None)

    def close(self, targets: list[Ratio], seconds: float) -> bool:
        """Sum up, and say whether every row ran and every measured target was met."""
        measured = [ratio for ratio in targets + self.aims if ratio.value is not None]
        self._ratios("Targets", targets)
        self._ratios("The worst gaps", sorted(measured, key=lambda ratio: -ratio.gap)[:WORST])
        alone = (row for row in self.rows if row.seconds and not row.peer)
        slowest = sorted(alone, key=lambda row: -row.seconds)[:WORST]
        self._list("The slowest with no peer", [f"{r}: {duration(r.seconds)}" for r in slowest])
        lost = [f"{row}: {row.note}" for row in self.rows if row.seconds is None]
        self._list("Without a time", lost)
        self._write(f"\n{len(self.rows)} rows in {seconds / 60:.1f} minutes.")
        return not lost and all(ratio.gap <= 1 for ratio in targets)

    def _ratios(self, title: str, ratios: Iterable[Ratio]) -> None:
        self._write(f"\n## {title}\n")
        self._heading(RATIO_COLUMNS)
        for ratio in ratios:
            target = f"at {'least' if ratio.at_least else 'most'} {ratio.target:g}"
            if ratio.value is None:
                self._line(RATIO_COLUMNS, ratio.name, "", target, "not measured")
            else:
                value = f"{'over ' if ratio.lower_bound else ''}{ratio.value:.3g}"
                verdict = "met" if ratio.gap <= 1 else "MISSED"
                self._line(RATIO_COLUMNS, ratio.name, value, target, verdict)

    def _list(self, title: str, lines: list[str]) -> None:
        if lines:
            self._write("\n- ".join([f"\n## {title}\n", *lines]))

    def _heading(self, columns: dict[str, int]) -> None:
        self._line(columns, *columns)
        self._line(columns, *("-" * max(width, 4) for width in columns.values()))

    def _line(self, columns: dict[str, int], *cells: str) -> None:
        padded = map(str.ljust, (cell.replace("|", "/") for cell in cells), columns.values())
        self._write(f"| {' | '.join(padded)} |")

    def _write(self, text: str) -> None:
        print(text, flush=True)
        print(text, file=self._file, flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"
