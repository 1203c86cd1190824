"""JSON as it is sent, with every digit of its numbers."""

import json
import re
from collections.abc import Callable
from itertools import accumulate
from typing import Any, NoReturn

import msgspec

from hull_tui.hub.stream_merge.numbers import LONGEST

MOST_DEPTH = 32

_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[{]}"'))
_AS_ZEROS = bytes.maketrans(b"-123456789", b"0" * 10)
_TOO_MANY_ZEROS = b"0" * (LONGEST + 1)
_ESCAPE = re.compile(r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(\\u[dD][89a-fA-F][0-9a-fA-F]{2})")


class Number:
    """A number as it was spelled. A whole number of up to `LONGEST` characters may be a plain int instead."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


def is_number(value: object) -> bool:
    return type(value) in (int, Number)  # a bool is an instance of int


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


_decode_usual = msgspec.json.Decoder(float_hook=Number).decode
_decode_any = json.JSONDecoder(parse_float=Number, parse_int=Number, parse_constant=_refuse_constant).decode


def decoded(data: bytes) -> Any:
    """Raises ValueError for what is not JSON in UTF-8, or is nested too deeply.

    Half a surrogate pair, as a text cut at a fixed length ends in, becomes U+FFFD.
    """
    if data.count(b"[") + data.count(b"{") > MOST_DEPTH and _depth(data) > MOST_DEPTH:
        raise ValueError(f"it is nested more than {MOST_DEPTH} deep")
    # msgspec is several times faster, but refuses half a pair and a byte order mark, and has no hook for long integers.
    if len(data) <= LONGEST or _TOO_MANY_ZEROS not in data.translate(_AS_ZEROS):
        try:
            return _decode_usual(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            pass
    try:
        text = data.decode().removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8") from None
    return _decode_any(_ESCAPE.sub(lambda found: r"\ufffd" if found[1] else found[0], text))


def encoder(check: Callable[[Number], object]) -> Callable[[Any], bytes]:
    """The reverse of `decoded`, which passes each `Number` to `check`."""

    def spelled(number: Number) -> msgspec.Raw:
        check(number)
        return msgspec.Raw(number.text)

    return msgspec.json.Encoder(enc_hook=spelled).encode


def _depth(data: bytes) -> int:
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    # Most strings hold no bracket, and dropping those first leaves little to split.
    structure = data.translate(_STEPS, _NOT_STRUCTURE).replace(b'""', b"")
    return max(accumulate(memoryview(b"".join(structure.split(b'"')[::2])).cast("b")), default=0)
