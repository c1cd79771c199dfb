"""A run's `progress.csv`: a row for each time that its curves are logged, and a column for each curve."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rally_env import RallyError
from rally_env.support.files import appending, read_text, write_atomically

_MOST_BYTES = 2**30


class ProgressFile:
    """Unlike SB3's file of this name, it goes on when a run is resumed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._columns: list[str] = []

    def append(self, row: Mapping[str, Any]) -> None:
        """Add a row, which has `steps`. A curve that is new gets a column, which is empty in earlier rows."""
        if self.path.exists() and row.keys() <= set(self._columns):
            csv.DictWriter(line := io.StringIO(), self._columns, lineterminator="\n").writerow(row)
            with appending(self.path) as append:
                append(line.getvalue())
        else:
            self._write([*self._read(), row])

    def rewind(self, steps: int) -> None:
        """Drop the rows that a killed run logged after its last checkpoint, which had so many steps."""
        if rows := self._read():
            self._write([row for row in rows if float(row["steps"]) <= steps])

    def _read(self) -> list[dict[str, str]]:
        """The rows, without a last one that a crash cut short."""
        text = read_text(self.path, _MOST_BYTES) if self.path.exists() else ""
        try:
            rows = list(csv.DictReader(text[: text.rfind("\n") + 1].splitlines()))
            if all(None not in row and float(row["steps"]) >= 0 for row in rows):
                return rows
        except (ValueError, KeyError, TypeError, csv.Error):
            pass
        raise RallyError(f"{self.path} has been changed: put it back, or move it away")

    def _write(self, rows: Sequence[Mapping[str, Any]]) -> None:
        self._columns = list(dict.fromkeys(["steps", *(name for row in rows for name in row)]))
        writer = csv.DictWriter(text := io.StringIO(), self._columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write_atomically(self.path, text.getvalue())
