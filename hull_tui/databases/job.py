"""What an engine is given for one attempt at a query."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import BinaryIO, TypeVar

from hull_tui.cancel import Cancel
from hull_tui.databases.statement import Statement
from hull_tui.settings.model import Database

_REPORT_SECONDS = 0.2
_BATCH_BYTES = 1 << 19
_BATCH_ROWS = 2000

Row = TypeVar("Row")


class SpoolWriter:
    """Counts the rows on their way to the file, and keeps to the limit."""

    def __init__(self, file: BinaryIO, limit: int | None, cancel: Cancel, on_rows: Callable[[int], None]) -> None:
        self.limit = limit
        self.rows = 0
        self.longest_block = 0
        self.truncated = False
        self._file = file
        self._cancel = cancel
        self._on_rows = on_rows
        self._next_report = 0.0
        self._batch = 16

    @property
    def batch(self) -> int:
        """How many rows to fetch next: few when they are large, and one past the limit to learn of more."""
        return self._batch if self.limit is None else min(self._batch, self.limit + 1 - self.rows)

    def within_limit(self, rows: list[Row]) -> list[Row]:
        if self.limit is None or self.rows + len(rows) <= self.limit:
            return rows
        self.truncated = True
        return rows[: self.limit - self.rows]

    def write_cells(self, columns: Sequence[Sequence[str]]) -> None:
        """Rows as columns of cells that are spelled and quoted already."""
        lines = self.within_limit(list(map(",".join, zip(*columns, strict=True))))
        self.write_block("\n".join([*lines, ""]).encode(), len(lines))

    def write_block(self, block: bytes | bytearray, rows: int) -> None:
        """Whole lines of CSV, for rows that are `within_limit`."""
        self._cancel.check()
        if not rows:
            return
        self._file.write(block)
        self.rows += rows
        self.longest_block = max(self.longest_block, len(block))
        self._batch = max(1, min(_BATCH_ROWS, 2 * self._batch, _BATCH_BYTES * rows // len(block)))
        if (now := time.monotonic()) >= self._next_report:
            self._next_report = now + _REPORT_SECONDS
            self._on_rows(self.rows)


@dataclass(frozen=True)
class Job:
    database: Database
    password: str | None
    statement: Statement
    cancel: Cancel
    writer: SpoolWriter
    on_columns: Callable[[list[str]], None]
    on_warning: Callable[[str], None]
