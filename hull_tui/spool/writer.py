"""Writing a result's rows to the spool."""

import re
import tempfile
import time
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Protocol, TypeVar

from hull_tui.cancel import Cancel
from hull_tui.spool import PIECE_ROWS, Column, Kind, Piece, Spool

_REPORT_SECONDS = 0.2
_BATCH_BYTES = 1 << 19
_BATCH_ROWS = 2000
# Each piece costs its reader some time for every column, so pieces of wide rows are larger.
PIECE_BYTES, _MOST_PIECE_BYTES = 6_000_000, 64_000_000

Row = TypeVar("Row")


class Typed(Protocol):
    @property
    def kind(self) -> Kind:
        """One that holds the column's values so far."""


class SpoolWriter:
    """Counts the rows on their way to the files, and keeps to the limit."""

    def __init__(
        self,
        folder: Path,
        limit: int | None,
        cancel: Cancel,
        on_rows: Callable[[int], None],
        on_piece: Callable[[Piece, list[Column]], None],
    ) -> None:
        self.limit = limit
        self.rows = 0
        self.truncated = False
        self._folder = folder
        self._cancel = cancel
        self._on_rows = on_rows
        self._on_piece = on_piece
        self._columns: list[tuple[str, Typed]] = []
        self._pieces: list[Piece] = []
        self._next_report = 0.0
        self._batch = 16
        self._file = self._new_file()
        self._piece_bytes = self._piece_rows = self._longest_block = 0

    def begin(self, names: Sequence[str], columns: Sequence[Typed]) -> None:
        self._columns = list(zip(names, columns, strict=True))

    @property
    def batch(self) -> int:
        """How many rows to fetch next: few when they are large, and one past the limit to learn of more."""
        return self._batch if self.limit is None else min(self._batch, self.limit + 1 - self.rows)

    def write_cells(self, columns: Sequence[Sequence[str]]) -> None:
        """Rows as columns of cells that are spelled and quoted already."""
        self.write(list(map(",".join, zip(*columns, strict=True))), lambda lines: "\n".join([*lines, ""]).encode())

    def write(self, rows: list[Row], as_csv: Callable[[list[Row]], bytes | bytearray]) -> None:
        self._cancel.check()
        if self.limit is not None and self.rows + len(rows) > self.limit:
            self.truncated = True
            rows = rows[: self.limit - self.rows]
        while rows:
            enough = PIECE_BYTES * (2 if len(self._pieces) > 1 else 1)  # the first are small, so that work starts soon
            if self._piece_bytes >= (_MOST_PIECE_BYTES if self._piece_rows % PIECE_ROWS else enough):
                self._on_piece(self._end_piece(), self._columns_so_far())
                self._file = self._new_file()
                self._piece_bytes = self._piece_rows = self._longest_block = 0
            count = min(len(rows), PIECE_ROWS - self._piece_rows % PIECE_ROWS)
            self._write_block(as_csv(rows[:count]), count)
            rows = rows[count:]

    def _write_block(self, block: bytes | bytearray, rows: int) -> None:
        if not self._piece_bytes and block.startswith(BOM_UTF8):  # it belongs to the value, and a reader would skip it
            block = re.sub(rb"[^,\n]+", rb'"\g<0>"', block, count=1)
        self._piece_bytes += self._file.write(block)
        self._piece_rows += rows
        self._longest_block = max(self._longest_block, len(block))
        self.rows += rows
        self._batch = max(1, min(_BATCH_ROWS, 2 * self._batch, _BATCH_BYTES * rows // len(block)))
        if (now := time.monotonic()) >= self._next_report:
            self._next_report = now + _REPORT_SECONDS
            self._on_rows(self.rows)

    def finish(self) -> Spool:
        self._end_piece()
        self._on_rows(self.rows)
        return Spool(self._pieces, self._columns_so_far(), self.truncated)

    def discard(self) -> None:
        with suppress(OSError):  # on a full disk, closing fails as the write did
            self._file.close()
        for path in (*(piece.path for piece in self._pieces), Path(self._file.name)):
            path.unlink(missing_ok=True)

    def _columns_so_far(self) -> list[Column]:
        return [Column(name, column.kind) for name, column in self._columns]

    def _new_file(self) -> IO[bytes]:
        return tempfile.NamedTemporaryFile(buffering=1 << 20, suffix=".csv", dir=self._folder, delete=False)

    def _end_piece(self) -> Piece:
        self._file.close()
        rows_before = self.rows - self._piece_rows
        self._pieces.append(Piece(Path(self._file.name), rows_before, self._piece_rows, self._longest_block))
        return self._pieces[-1]
