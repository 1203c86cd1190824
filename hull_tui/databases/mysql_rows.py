"""Turning MySQL's rows into the spool's CSV.

In the text protocol a row is its values, each after its length. Overwriting those lengths with separators
makes CSV without creating an object for each value. That protocol rounds a FLOAT to six digits, so a result
that has one takes the slower binary protocol, and is first rewritten as text rows.
"""

import struct
from collections.abc import Callable
from itertools import pairwise

from pymysql.constants import FIELD_TYPE as TYPE
from pymysql.constants import FLAG

from hull_tui.databases.mysql_wire import Field, Wire
from hull_tui.databases.spooling import SpoolWriter
from hull_tui.databases.values import shortest_single
from hull_tui.spool import Kind

_BINARY_CHARSET = 63
_ANY_SCALE = 31
_INTEGER_BYTES = {TYPE.TINY: 1, TYPE.SHORT: 2, TYPE.YEAR: 2, TYPE.INT24: 4, TYPE.LONG: 4, TYPE.LONGLONG: 8}
_FIXED_BYTES = {**_INTEGER_BYTES, TYPE.FLOAT: 4, TYPE.DOUBLE: 8}
_KINDS = {
    **dict.fromkeys([*_INTEGER_BYTES, TYPE.BIT], Kind.INTEGER),
    **dict.fromkeys([TYPE.DECIMAL, TYPE.NEWDECIMAL], Kind.DECIMAL),
    **dict.fromkeys([TYPE.FLOAT, TYPE.DOUBLE], Kind.FLOAT),
    **dict.fromkeys([TYPE.DATE, TYPE.NEWDATE], Kind.DATE),
    **dict.fromkeys([TYPE.DATETIME, TYPE.TIMESTAMP], Kind.TIMESTAMP),
    TYPE.JSON: Kind.JSON,
}

_NULL = 0xFB  # in place of a length; above it, the length follows in this many bytes:
_LENGTH_BYTES = {0xFC: 2, 0xFD: 3, 0xFE: 8}
# UTF-8 never uses these bytes, nor _NULL, so they can stand for separators until quotes have been doubled.
_MARKS = b"\xc0\xc1\xf5\xf6\xf7\xf8\xf9\xfa"

Respell = Callable[[bytearray], bytes]


def copy(wire: Wire, sql: str, expected: list[Field], offset: str, writer: SpoolWriter) -> None:
    """Run the query. `offset` is the session's, in which the server shows a TIMESTAMP."""
    is_binary = any(map(_is_rounded_as_text, expected))
    fields = wire.start_binary(sql) if is_binary else wire.start_text(sql)
    columns = [_Column(field, offset) for field in fields]
    writer.begin([field.name for field in expected], columns)
    to_csv, decode = _csv_maker(columns), _binary_decoder(fields)
    for rows in wire.rows():
        rows = writer.within_limit(rows)
        writer.write_block(to_csv(list(map(decode, rows)) if is_binary else rows), len(rows))
        if writer.truncated:
            break


def _is_rounded_as_text(field: Field) -> bool:
    return field.type_code == TYPE.FLOAT or (field.type_code == TYPE.DOUBLE and field.scale < _ANY_SCALE)


class _Column:
    """What goes before and after a column's values, and how to respell those that the spool spells otherwise."""

    def __init__(self, field: Field, offset: str) -> None:
        self.kind = _KINDS.get(field.type_code, Kind.TEXT)
        self.before = self.after = b'"' if self.kind in (Kind.TEXT, Kind.JSON) else b""
        self.respell: Respell | None = None
        if field.type_code == TYPE.TIMESTAMP:
            self.after = offset.encode()
        elif field.type_code == TYPE.BIT:
            self.kind = Kind.BOOLEAN if field.length == 1 else Kind.INTEGER
            # Bits that an expression computes, such as COALESCE(flag, flag), come as digits and with this flag.
            computed = field.flags & FLAG.BINARY
            self.respell = lambda bits: self._integer(
                int(bits) if computed and bits.isdigit() else int.from_bytes(bits)
            )
        elif self.kind == Kind.INTEGER and (field.flags & FLAG.ZEROFILL or _is_unsigned_64(field)):
            self.respell = lambda digits: self._integer(int(digits))
        elif self.kind == Kind.TEXT and field.charsetnr == _BINARY_CHARSET and field.type_code != TYPE.TIME:
            self.respell = lambda data: data.hex().encode()

    def _integer(self, value: int) -> bytes:
        if value >> 63 > 0:
            self.kind = Kind.DECIMAL
        return b"%d" % value


def _is_unsigned_64(field: Field) -> bool:
    return field.type_code == TYPE.LONGLONG and bool(field.flags & FLAG.UNSIGNED)


def _csv_maker(columns: list[_Column]) -> Callable[[list[bytearray]], bytearray]:
    # Each column's length gives way to all that lies between the value before and its own.
    line_end = columns[-1].after + b"\n"
    gaps = [line_end + columns[0].before]
    gaps += [left.after + b"," + right.before for left, right in pairwise(columns)]
    marks = dict(zip({gap for gap in gaps if len(gap) > 1}, _MARKS, strict=False))
    plan = [(marks.get(gap, gap[0]), column.respell) for gap, column in zip(gaps, columns, strict=True)]
    nulls = sorted({column.before + bytes([_NULL]) + column.after for column in columns}, key=len, reverse=True)

    def to_csv(rows: list[bytearray]) -> bytearray:
        for row in rows:
            at = 0
            for mark, respell in plan:  # the hot loop
                size = row[at]
                row[at] = mark
                if size < _NULL and respell is None:
                    at += size + 1
                    continue
                at += 1
                if size == _NULL:
                    row.insert(at, _NULL)
                    at += 1
                    continue
                if size > _NULL:
                    length = slice(at, at + _LENGTH_BYTES[size])
                    size = int.from_bytes(row[length], "little")
                    del row[length]
                if respell:
                    value = respell(row[at : at + size])
                    row[at : at + size] = value
                    size = len(value)
                at += size
        block = bytearray().join(rows).replace(b'"', b'""')
        for gap, mark in marks.items():
            block = block.replace(bytes([mark]), gap)
        block += line_end
        del block[: len(line_end)]
        for null in nulls:
            block = block.replace(null, b"")
        return block

    return to_csv


def _binary_decoder(fields: list[Field]) -> Callable[[bytearray], bytearray]:
    """Rewrites a row of the binary protocol as one of the text protocol, with every digit of its floats."""
    first_value = 1 + (len(fields) + 9) // 8
    plan = [(4 << index, _FIXED_BYTES.get(field.type_code), _as_text(field)) for index, field in enumerate(fields)]

    def decode(row: bytearray) -> bytearray:
        nulls, at, text = int.from_bytes(row[1:first_value], "little"), first_value, bytearray()
        for null_bit, size, as_text in plan:
            if nulls & null_bit:
                text.append(_NULL)
                continue
            start = at
            if size is None:
                size = row[at]
                at += 1
                if size > _NULL:
                    at += _LENGTH_BYTES[size]
                    size = int.from_bytes(row[start + 1 : at], "little")
            at += size
            if as_text:
                value = as_text(row[at - size : at])
                text.append(len(value))
                text += value
            else:
                text += row[start:at]
        return text

    return decode


def _as_text(field: Field) -> Respell | None:
    """None where both protocols send the same."""
    cut = None if field.scale >= 6 else field.scale - 6 if field.scale else -7  # of a fraction's six digits

    def moment(data: bytearray) -> bytes:
        return (b"%04d-%02d-%02d %02d:%02d:%02d.%06d" % struct.unpack("<H5BI", data.ljust(11, b"\0")))[:cut]

    def duration(data: bytearray) -> bytes:
        is_negative, days, hours, *rest = struct.unpack("<BI3BI", data.ljust(12, b"\0"))
        return (b"%s%02d:%02d:%02d.%06d" % (b"-" * is_negative, days * 24 + hours, *rest))[:cut]

    if size := _INTEGER_BYTES.get(field.type_code):
        code = {1: "<b", 2: "<h", 4: "<i", 8: "<q"}[size]
        integer = struct.Struct(code.upper() if field.flags & FLAG.UNSIGNED else code).unpack
        return lambda data: b"%d" % integer(data)[0]
    by_type: dict[int, Respell] = {
        TYPE.FLOAT: lambda data: b"%a" % shortest_single(*struct.unpack("<f", data)),
        TYPE.DOUBLE: lambda data: b"%a" % struct.unpack("<d", data),
        TYPE.DATE: lambda data: b"%04d-%02d-%02d" % struct.unpack("<H2B", data or bytes(4)),
        TYPE.DATETIME: moment,
        TYPE.TIMESTAMP: moment,
        TYPE.TIME: duration,
    }
    return by_type.get(field.type_code)
