"""Digesting the rows of a CSV piece without parsing them, and copying out chosen ones.

This is per-row work in Python's C code: it takes a fifth of the time of DuckDB's CSV reader and its MD5.
"""

import mmap
import re
from array import array
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

from xxhash import xxh3_128_digest

from hull_tui.spool import Piece
from hull_tui.spool.digest_file import write_digest_file

_ROW = re.compile(rb'[^"\n]*+(?:"[^"]*+"[^"\n]*+)*+\n')


def digest_rows(piece: Piece, target: Path) -> "array[int]":
    """Write each row's number and digest to a Parquet file. Returns where each row starts, and where the last ends."""
    with piece.path.open("rb", buffering=1 << 18) as file:
        rows = file.readlines()
    if len(rows) != piece.rows:  # some values have line breaks
        rows = _ROW.findall(b"".join(rows))
    assert len(rows) == piece.rows
    write_digest_file(target, piece.rows_before + 1, b"".join(map(xxh3_128_digest, rows)))
    return array("Q", accumulate(map(len, rows), initial=0))


def numbered_rows(piece: Piece, starts: "array[int]", numbers: Iterable[int]) -> bytes:
    """These rows of the piece, each with its number as a first cell."""
    first = piece.rows_before + 1
    with piece.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        return b"".join([b"%d,%b" % (each, text[starts[each - first] : starts[each - first + 1]]) for each in numbers])
