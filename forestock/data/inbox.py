"""The folder that exports are dropped into."""

import hashlib
import json
import re
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from forestock.core.files import replacing
from forestock.data.contracts import TABLE_NAMES

UNFINISHED = re.compile(r"^[.~]|^thumbs\.db$|\.(tmp|part|partial|filepart|crdownload|ini)$", re.I)
"""Names that copying tools, spreadsheets and desktops give their own working files."""
MOVING = ".moving.json"


@dataclass(frozen=True)
class Arrival:
    """A file as it was when we looked. A later look at a file that has changed is not equal."""

    modified: float
    path: Path
    size: int
    moved: float
    table: str | None


@dataclass(frozen=True)
class Inbox:
    workspace: Path
    settle_seconds: float

    @property
    def folder(self) -> Path:
        return self.workspace / "inbox"

    def arrivals(self) -> list[Arrival]:
        """Every file, oldest first."""
        found = []
        for path in self.folder.rglob("*"):
            parts = path.relative_to(self.folder).parts
            if any(map(UNFINISHED.search, parts)) or not path.is_file():
                continue
            try:
                stat = path.stat()
            except FileNotFoundError:  # Taken, or renamed, since the folder was listed.
                continue
            table = table_named_in(parts[0])
            found.append(Arrival(stat.st_mtime, path, stat.st_size, stat.st_ctime, table))
        return sorted(found, key=lambda arrival: (arrival.modified, arrival.path))

    def seconds_to_settle(self, arrival: Arrival) -> float:
        # The sender's clock may be ahead of ours, so a file can look modified in the future.
        return max(0, self.settle_seconds - (time.time() - min(arrival.modified, arrival.moved)))

    def ready(self) -> dict[str, list[Arrival]]:
        """Files by table. While one is still being written, its table's other files wait too."""
        arrivals = self.arrivals()
        groups = {name: [file for file in arrivals if file.table == name] for name in TABLE_NAMES}
        return {
            name: files
            for name, files in groups.items()
            if files and not any(map(self.seconds_to_settle, files))
        }

    def fingerprint(self) -> str | None:
        """Changes whenever the files that are ready do. None if there are none."""
        ready = self.ready()
        return hashlib.sha256(repr(ready).encode()).hexdigest()[:16] if ready else None

    def move(self, files: Sequence[Arrival], target: Path) -> None:
        """Take a batch's files out. They are listed first, so that none is left to load alone."""
        listed = {
            "to": str(target.relative_to(self.workspace)),
            "files": [self._mark(file) for file in files],
        }
        with replacing(self.folder / MOVING) as draft:
            draft.write_text(json.dumps(listed))
        self.finish_moving()

    def finish_moving(self) -> None:
        """A file that has been overwritten since it was read is a new arrival, and stays."""
        if not (note := self.folder / MOVING).exists():
            return
        listed = json.loads(note.read_text())
        for file in self.arrivals():
            if self._mark(file) in listed["files"]:
                target = self.workspace / listed["to"] / file.path.relative_to(self.folder)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(file.path, target)
        note.unlink()

    def _mark(self, file: Arrival) -> str:
        return f"{file.path.relative_to(self.folder)} {file.size} {file.modified} {file.moved}"


def table_named_in(name: str) -> str | None:
    """The one table that a file or folder name mentions: `Customer Orders 2024.xlsx`."""
    words = re.sub(r"[^a-z]+", "_", name.lower())
    longest_first = "|".join(sorted(TABLE_NAMES, key=len, reverse=True))
    mentioned = set(re.findall(rf"(?<![a-z])({longest_first})(?![a-z])", words))
    return mentioned.pop() if len(mentioned) == 1 else None
