"""The files in which rows travel from a source to the hub. There are several, so that work can start on the first.

Each is UTF-8 CSV as PostgreSQL's COPY writes it: no header, `\\n` line ends, `"` doubled inside quotes,
nothing at all for NULL, and `""` for empty text. Each kind has its spelling:

    text       anything, NUL included
    integer    digits that fit 64 signed bits
    decimal    digits with an optional point, of any length; NaN, Infinity, -Infinity
    float      text that reads back as the same double; NaN, Infinity, -Infinity
    boolean    t, f, 1 or 0
    date       2026-01-31, with ` BC` after it if need be; infinity, -infinity
    timestamp  the same with a time, and an offset unless it is in the source's `timezone`
    json       JSON text

The hub turns an impossible date or timestamp, such as 0000-00-00, into NULL and counts it.

A piece with a `select` is a file of any form instead, and that query gives its values in these spellings.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

# A piece has a multiple of this, a quarter of DuckDB's row group, unless its rows are large. Other sizes leave tiny
# groups in the hub, and the next import pays for merging them.
PIECE_ROWS = 30_720


class Kind(StrEnum):
    TEXT = "text"
    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "float"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"
    JSON = "json"


@dataclass(frozen=True)
class Column:
    name: str  # as the source gives it
    kind: Kind


@dataclass(frozen=True)
class Piece:
    """One file of whole rows."""

    path: Path
    rows_before: int
    rows: int
    longest_row: int  # in bytes, or an upper bound; the reader sizes its buffers by it
    select: str = ""  # DuckDB's SQL for its rows, as the columns c0, c1 and so on; it spares writing them again
    is_numbered: bool = False  # its rows were picked from others, and have their numbers in a first column, `row`


@dataclass(frozen=True)
class Spool:
    pieces: list[Piece]  # in the query's order; at least one
    columns: list[Column]
    truncated: bool = False  # the source had more rows than the limit
    rejected: int = 0  # rows that the source could not read, and that are in no piece
    rejects: list[tuple[int, str, str]] = field(default_factory=list)  # the first of them: number, reason and JSON

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)
