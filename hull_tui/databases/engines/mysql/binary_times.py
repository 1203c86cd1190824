"""Spells the dates and times of MySQL's binary protocol as its text protocol would.

asyncmy can decode them too, but it makes an impossible date such as 0000-00-00 NULL, which the hub must count.
"""

import struct
from collections.abc import Sequence
from functools import cache
from itertools import repeat

_TENS = bytes(ord("0") + number // 10 for number in range(256))
_ONES = bytes(ord("0") + number % 10 for number in range(256))
_SIZE = 11  # of a whole value: year, month, day, hour, minute, second and microsecond


def dates(values: Sequence[bytes]) -> list[bytes]:
    return _spelled(values, b"0000-00-00")


def timestamps(values: Sequence[bytes], scale: int, offset: bytes) -> list[bytes]:
    return _spelled(values, b"0000-00-00 00:00:00" + _blank_fraction(scale), offset)


def durations(values: Sequence[bytes], scale: int) -> list[bytes]:
    cut = len(_blank_fraction(scale)) - len(".000000") or None
    return [
        (b"%s%02d:%02d:%02d.%06d" % (b"-" * is_negative, days * 24 + hours, *rest))[:cut]
        for is_negative, days, hours, *rest in struct.iter_unpack("<BI3BI", _padded(values, 12))
    ]


def _blank_fraction(scale: int) -> bytes:
    return b".000000"[: scale + 1] if scale else b""


def _padded(values: Sequence[bytes], size: int) -> bytes:
    """The server leaves off last parts that are zero."""
    return b"".join(map(bytes.ljust, values, repeat(size), repeat(b"\0")))


@cache
def _years() -> list[bytes]:
    return [b"%04d" % year for year in range(10_000)]


def _spelled(values: Sequence[bytes], blank: bytes, suffix: bytes = b"") -> list[bytes]:
    """Fill in a blank for each value. One assignment sets the same digit of them all."""
    data, line = _padded(values, _SIZE), blank + suffix + b"\n"
    text = bytearray(line * len(values))
    years = b"".join(map(_years().__getitem__, struct.unpack("<" + "H9x" * len(values), data)))
    digits = {position: years[position::4] for position in range(4)}
    for position, offset in ((5, 2), (8, 3), (11, 4), (14, 5), (17, 6)):
        parts = data[offset::_SIZE]
        digits |= {position: parts.translate(_TENS), position + 1: parts.translate(_ONES)}
    if b"." in blank:
        fractions = b"%06d" * len(values) % struct.unpack("<" + "7xI" * len(values), data)
        digits |= {20 + place: fractions[place::6] for place in range(6)}
    for position, column in digits.items():
        if position < len(blank):
            text[position :: len(line)] = column
    return bytes(text).splitlines()
