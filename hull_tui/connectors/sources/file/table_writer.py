"""Writing the rows below a header to parts that are regular CSV, without the rows that are no data."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from pathlib import Path

from hull_tui.connectors.sources.file.headers import column_names
from hull_tui.connectors.sources.file.parts import Findings, Part, new_path
from hull_tui.hub.sql.literals import literal
from hull_tui.spellings import BLANKS
from hull_tui.spool import PIECE_ROWS
from hull_tui.spool.writer import PIECE_BYTES

TOTAL = re.compile(r"(?i)((grand )?totals?|totale|totaal|sum|summe|gesamt(summe|ergebnis)?|total général):?")

_FIGURE = re.compile(r"[-+\d.,'%$€£\s]*")
_QUOTED_GAP = re.compile(rb'""(?<![^,\n]"")(?![^,\n])')  # NULL here, but empty text in the spool
_BATCH_ROWS = 1024
_MOST_PART_BYTES = 24_000_000


class TableWriter:
    def __init__(self, file: Path, header: Sequence[str], separator: str, folder: Path, findings: Findings) -> None:
        self._file = file
        self._header = [cell.strip(BLANKS) for cell in header]
        self._names = column_names(file, header, findings)
        self._separator = separator
        self._folder = folder
        self._findings = findings
        self._total: list[str] = []  # a row that is a total, unless data follows it
        self._path = new_path(folder)
        self._rows = self._bytes = self._longest = 0
        self._is_like_spool = separator == ","

    @property
    def batch(self) -> int:
        """How many rows to add next, so that a part can end at the size that the hub prefers."""
        return min(_BATCH_ROWS, PIECE_ROWS - self._rows % PIECE_ROWS)

    def add_regular(self, text: bytes, rows: int) -> None:
        """Rows that are regular CSV already."""
        if self._total:
            self._write([self._total])
            self._total = []
        self._append(text, rows)

    def add(self, rows: list[list[str]]) -> None:
        """Rows of trimmed cells, as many as the header has."""
        kept = [self._total] if self._total else []
        kept += [row for row in rows if any(row) and row != self._header]
        self._total = kept.pop() if kept and _is_total(kept[-1]) else []
        self._write(kept)

    def full_part(self) -> Iterator[Part]:
        if self._bytes >= (_MOST_PART_BYTES if self._rows % PIECE_ROWS else PIECE_BYTES):
            yield self._end_part()

    def last_part(self) -> Iterator[Part]:
        if self._total:
            shown = ", ".join(filter(None, self._total))
            self._findings.warnings.append(f"The last row of {self._file.name} is left out as a total: {shown}.")
        if self._rows:
            yield self._end_part()

    def _write(self, rows: list[list[str]]) -> None:
        if rows:
            text = io.StringIO()
            csv.writer(text, delimiter=self._separator, lineterminator="\n").writerows(rows)
            self._append(text.getvalue().encode(), len(rows))

    def _append(self, text: bytes, rows: int) -> None:
        with self._path.open("ab") as part:
            self._bytes += part.write(text)
        self._rows += rows
        if text.startswith(BOM_UTF8) or (self._is_like_spool and b'"' in text and _QUOTED_GAP.search(text)):
            self._is_like_spool = False
        self._longest = max(self._longest, len(text))

    def _end_part(self) -> Part:
        columns = {f"r{number}": "VARCHAR" for number in range(len(self._names))}
        line = max(1_000_000, self._longest + 1024)
        # The parallel reader guesses where a row starts, and takes a line within a value for one.
        table = f"""read_csv({literal(str(self._path))}, columns = {columns}, auto_detect = false, header = false,
            delim = {literal(self._separator)}, quote = '"', escape = '"', new_line = '\\n', compression = 'none',
            hive_partitioning = false, max_line_size = {line}, buffer_size = {4 * line}, parallel = false)"""
        part = Part(self._path, table, self._names, self._rows, self._longest, self._separator, self._is_like_spool)
        self._path = new_path(self._folder)
        self._rows = self._bytes = self._longest = 0
        return part


def _is_total(row: list[str]) -> bool:
    label, *figures = filter(None, row)
    return bool(TOTAL.fullmatch(label)) and len(row) > 1 and all(map(_FIGURE.fullmatch, figures))
