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
from hull_tui.spool.digest_file import DIGEST_BYTES, write_digest_file

_BLOCK_BYTES = 1 << 17
_ROW = re.compile(rb'[^"\n]*+(?:"[^"]*+"[^"\n]*+)*+\n')


def digest_rows(piece: Piece, target: Path, starts: "array[int] | None" = None) -> None:
    """Write each row's digest to a Parquet file. `starts` is filled for `numbered_rows`."""
    with piece.path.open("rb", buffering=_BLOCK_BYTES) as file:
        # A few lines at a time stay in the processor's cache.
        digests = _digested(iter(lambda: file.readlines(_BLOCK_BYTES), []), starts)
    if len(digests) != piece.rows * DIGEST_BYTES:  # some values have line breaks
        digests = _digested([_ROW.findall(piece.path.read_bytes())], starts)
    assert len(digests) == piece.rows * DIGEST_BYTES
    write_digest_file(target, digests)


def _digested(blocks: Iterable[list[bytes]], starts: "array[int] | None") -> bytes:
    digests = []
    if starts is not None:
        starts[:] = array(starts.typecode, [0])
    for rows in blocks:
        digests.append(b"".join(map(xxh3_128_digest, rows)))
        if starts:
            starts.fromlist(list(accumulate(map(len, rows), initial=starts.pop())))
    return b"".join(digests)


def numbered_rows(piece: Piece, starts: "array[int]", numbers: Iterable[int]) -> bytes:
    """These rows of the piece, each with its number as a first cell."""
    first = piece.rows_before + 1
    with piece.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        return b"".join([b"%d,%b" % (each, text[starts[each - first] : starts[each - first + 1]]) for each in numbers])
