"""Spelling a driver's Python values for the spool, and telling a column's kind from them."""

import json
import math
import re
from array import array
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from itertools import chain, compress, count, groupby, repeat
from operator import ne
from types import NoneType
from typing import Any

from hull_tui.spool import Kind

_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_DATE = r"\d{4}-\d\d-\d\d"
_TIME = r"[ T]\d\d:\d\d(:\d\d(\.\d{1,6}0*)?(Z|[+-]\d\d(:?\d\d)?)?)?"


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def double_text(value: float) -> str:
    text = repr(value).removesuffix(".0")  # in a column of mixed types, 42.0 must be the id 42
    return _NOT_FINITE.get(text, text)


def shortest_singles(values: Sequence[float], digits: int = 6) -> list[str]:
    """The numbers that 4-byte floats stand for: 0.1, where widening one gives 0.10000000149011612."""
    texts = (f"%.{digits}g " * len(values) % tuple(values)).split()
    inexact = list(compress(count(), map(ne, array("f", map(float, texts)), array("f", values))))
    if inexact and digits < 9:
        for at, text in zip(inexact, shortest_singles([values[at] for at in inexact], digits + 1), strict=True):
            texts[at] = text
    return texts


def shortened(singles: Sequence[float | None]) -> list[float | None]:
    """The floats that 4-byte ones stand for, in a column that may have NULLs."""
    texts = iter(shortest_singles([value for value in singles if value]))
    return [value and float(next(texts)) for value in singles]


def _positional(value: float) -> str:
    return format(Decimal(repr(value)), "f")


_Spell = Callable[[Sequence[Any]], Iterable[str]]


def _texts(values: Sequence[str]) -> Iterable[str]:
    return map(quoted, values) if '"' in "".join(values) else [f'"{value}"' for value in values]


def _as_texts(values: Sequence[object]) -> Iterable[str]:
    return _texts(list(map(str, values)))


def _decimals(values: Sequence[Decimal]) -> Iterable[str]:
    texts = list(map(str, values))
    return map(format, values, repeat("f")) if "E" in "".join(texts).upper() else texts


# Each spells many values of its type, so that C does the loop where it can.
_SPELLINGS: dict[type, _Spell] = {
    str: _texts,
    int: partial(map, repr),
    bool: partial(map, "ft".__getitem__),
    float: partial(map, double_text),
    Decimal: _decimals,
    bytes: lambda values: [value.hex() or '""' for value in values],
    date: partial(map, date.isoformat),
    datetime: lambda values: map(datetime.isoformat, values, repeat(" ")),
}
_KINDS: dict[type, Kind] = {
    int: Kind.INTEGER,
    bool: Kind.BOOLEAN,
    float: Kind.FLOAT,
    Decimal: Kind.DECIMAL,
    date: Kind.DATE,
    datetime: Kind.TIMESTAMP,
}


def _is_json(value: object) -> bool:
    def refuse(constant: str) -> None:
        raise ValueError(constant)

    if not isinstance(value, str):
        return isinstance(value, int | float) and math.isfinite(value)
    try:
        json.loads(value, parse_constant=refuse, parse_int=str)
    except (ValueError, RecursionError):
        return False
    return True


def _text_like(pattern: str) -> Callable[[object], object]:
    matches = re.compile(pattern, re.ASCII).fullmatch
    return lambda value: isinstance(value, str) and matches(value)


_is_decimal_text = _text_like(r"-?(0|[1-9]\d*)(\.\d+)?")
_FITS: dict[Kind, Callable[[object], object]] = {
    Kind.BOOLEAN: lambda value: isinstance(value, int | str) and value in (0, 1, "t", "f"),
    Kind.DECIMAL: lambda value: isinstance(value, int | float) or _is_decimal_text(value),
    Kind.DATE: _text_like(_DATE),
    Kind.TIMESTAMP: _text_like(f"{_DATE}({_TIME})?"),
    Kind.JSON: _is_json,
}


class ValueColumn:
    """One column of a result. It has the first `declared` kind that all its values fit, else the kind of those."""

    def __init__(self, declared: Sequence[Kind] = (), if_empty: Kind = Kind.TEXT) -> None:
        self._if_empty = if_empty
        self._candidates = list(declared)
        self._types: set[type] = set()
        self._has_long_integers = False
        self._spellings = _SPELLINGS | ({float: partial(map, _positional)} if Kind.DECIMAL in declared else {})

    def spell(self, values: Sequence[Any]) -> list[str]:
        types = set(map(type, values))
        present = [value for value in values if value is not None] if NoneType in types else values
        types.discard(NoneType)
        self._types |= types
        self._candidates = [kind for kind in self._candidates if all(map(_FITS[kind], present))]
        if int in types and not self._has_long_integers:
            integers = present if len(types) == 1 else [value for value in present if type(value) is int]
            self._has_long_integers = max(max(integers), -min(integers)) > 2**53
        runs = [(types.pop(), present)] if len(types) == 1 else [(key, [*run]) for key, run in groupby(present, type)]
        texts = chain.from_iterable(self._spellings.get(key, _as_texts)(run) for key, run in runs)
        return list(texts) if present is values else ["" if value is None else next(texts) for value in values]

    @property
    def kind(self) -> Kind:
        if self._candidates:
            return self._candidates[0]
        if not self._types:
            return self._if_empty
        if self._types == {int, float} and not self._has_long_integers:
            return Kind.FLOAT
        return _KINDS.get(next(iter(self._types)), Kind.TEXT) if len(self._types) == 1 else Kind.TEXT
