"""Runs a query, and reads its spool back."""

import re
import tempfile
import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from hull_tui.cancel import Cancel
from hull_tui.databases import check_connection, extract

SINCE = datetime(2024, 7, 1, 12, tzinfo=UTC)
_CELL = re.compile(r'(?:"((?:[^"]++|"")*+)"|([^",\r\n]*))([,\n])')


@dataclass
class Result:
    names: list
    kinds: list
    rows: list  # of tuples of text, with None for NULL
    truncated: bool
    warnings: list = field(default_factory=list)

    @property
    def values(self):
        return [row[0] for row in self.rows]


def read(database, query, password=None, *, since=SINCE, cancel=None, **options):
    warnings = []
    with tempfile.TemporaryDirectory() as folder:
        spool = extract(
            database,
            password,
            query,
            placeholders={"import_start_date": since, "last_updated_at": since},
            folder=Path(folder),
            cancel=cancel or Cancel(),
            on_warning=warnings.append,
            **options,
        )
        rows = [row for piece in spool.pieces for row in parse_csv(piece.path.read_bytes().decode(), piece.longest_row)]
    assert len(rows) == spool.rows
    assert all(len(row) == len(spool.columns) for row in rows)
    names, kinds = [column.name for column in spool.columns], [column.kind for column in spool.columns]
    return Result(names, kinds, rows, spool.truncated, warnings)


def greet(database, password=None, **changes):
    return check_connection(replace(database, **changes), password, Cancel())


def parse_csv(text, longest_row):
    """Strictly, and unlike the csv module, with NULL apart from empty text."""
    rows, row, row_start, offset = [], [], 0, 0
    while offset < len(text):
        cell = _CELL.match(text, offset)
        assert cell, f"not CSV: {text[offset : offset + 80]!r}"
        row.append(cell[2] or None if cell[1] is None else cell[1].replace('""', '"'))
        offset = cell.end()
        if cell[3] == "\n":
            assert offset - row_start <= longest_row
            rows.append(tuple(row))
            row, row_start = [], offset
    return rows


@dataclass
class Subject:
    """A database under test, of any engine."""

    database: object
    sql: object = None  # runs statements as its administrator, where a test may
    password: str | None = None

    @property
    def type(self):
        return self.database.type

    def read(self, query, timezone="UTC", **options):
        return read(replace(self.database, timezone=timezone), query, self.password, **options)


def eventually(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)


def check_first_row(result, table):
    assert list(zip(result.kinds, result.rows[0], strict=True))[1:] == [row[-2:] for row in table]
