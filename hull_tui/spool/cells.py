"""Making the spool's CSV of rows whose values are mostly bytes, a column at a time, so that C does the loops."""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from operator import iadd
from typing import Any

# Spells the values of one column, none of which is NULL.
Spell = Callable[[Sequence[Any]], Sequence[bytes]]

_SPECIAL = b',"\r\n'
_has_special = re.compile(b"[%b]" % _SPECIAL).search


def as_csv(spellings: Sequence[Spell | None], rows: Sequence[Sequence[Any]]) -> bytes:
    """The rows' lines. A column without a spelling arrives as the spool spells it."""
    values: list[Any] = reduce(iadd, rows, [])  # zip(*rows) would give the garbage collector an iterator for each row
    columns = [_cells(spell, values[index :: len(spellings)]) for index, spell in enumerate(spellings)]
    return b"\n".join([*map(b",".join, zip(*columns, strict=True)), b""])


def _cells(spell: Spell | None, values: Sequence[Any]) -> Sequence[bytes]:
    if all(values):  # quicker than looking for None
        return spell(values) if spell else values
    if not spell:
        return [value or b"" for value in values]
    present = [value for value in values if value is not None]
    if len(present) == len(values):
        return spell(values)
    texts = iter(spell(present))
    return [b"" if value is None else next(texts) for value in values]


def quoted_where_needed(texts: Sequence[bytes]) -> Sequence[bytes]:
    joined = b"".join(texts)
    if all(texts) and not any(byte in joined for byte in _SPECIAL):
        return texts
    return [b'"%b"' % text.replace(b'"', b'""') if not text or _has_special(text) else text for text in texts]


def formatted(template: bytes, values: Sequence[Any]) -> list[bytes]:
    """Each value in the template, by one call for all. Neither may hold a line break."""
    return ((template + b"\n") * len(values) % tuple(values)).splitlines()
