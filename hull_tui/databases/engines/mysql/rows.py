"""Turns MySQL's rows into the spool's CSV.

The text protocol spells nearly every value as the spool does. But it rounds a FLOAT to six digits, so a result that
has one takes the binary protocol, whose numbers and times have to be spelled here.
"""

from collections.abc import Sequence
from functools import partial

from pymysql.constants import FIELD_TYPE as TYPE
from pymysql.constants import FLAG

from hull_tui.databases.engines.mysql import binary_times
from hull_tui.databases.engines.mysql.wire import INTEGERS, Field, Wire
from hull_tui.errors import QueryError
from hull_tui.spool import Kind
from hull_tui.spool.cells import Spell, as_csv, formatted, quoted_where_needed
from hull_tui.spool.values import shortest_singles
from hull_tui.spool.writer import SpoolWriter

_BINARY_CHARSET = 63
_ANY_SCALE = 31
_KINDS = {
    **dict.fromkeys([*INTEGERS, TYPE.BIT], Kind.INTEGER),
    **dict.fromkeys([TYPE.DECIMAL, TYPE.NEWDECIMAL], Kind.DECIMAL),
    **dict.fromkeys([TYPE.FLOAT, TYPE.DOUBLE], Kind.FLOAT),
    **dict.fromkeys([TYPE.DATE, TYPE.NEWDATE], Kind.DATE),
    **dict.fromkeys([TYPE.DATETIME, TYPE.TIMESTAMP], Kind.TIMESTAMP),
    TYPE.JSON: Kind.JSON,
}


def copy(wire: Wire, sql: str, expected: list[Field], offset: str, writer: SpoolWriter) -> None:
    """Run the query into the writer. `offset` is the session's, in which the server shows a TIMESTAMP."""
    is_binary = any(map(_is_rounded_as_text, expected))
    fields = wire.start(sql, is_binary)
    for field, prepared in zip(fields, expected, strict=True):
        _check_bits(field, prepared, wire.is_mariadb)
    columns = [_Column(field) for field in fields]
    writer.begin([field.name for field in expected], columns)
    lines = partial(as_csv, [column.spelling(is_binary, offset.encode()) for column in columns])
    while wire.is_running and not writer.truncated:
        writer.write(wire.fetch(writer.batch), lines)


def _check_bits(field: Field, prepared: Field, is_mariadb: bool) -> None:
    """Refuse a computed BIT. It comes as bytes, as digits or as bytes encoded in UTF-8, and nothing tells which."""
    if field.type_code != TYPE.BIT or field.length == 1:
        return
    # MariaDB flags a computed one both before and while it runs. MySQL names no database for it.
    is_computed = field.flags & prepared.flags & FLAG.BINARY if is_mariadb else not (field.org_name and field.db)
    if is_computed:
        raise QueryError(
            f'"{field.name}" is a computed BIT({field.length}), which the server sends in an ambiguous form.',
            "Make it a number by adding + 0 to each BIT column in it, as in IFNULL(flags + 0, 0).",
        )


def _is_rounded_as_text(field: Field) -> bool:
    return field.type_code == TYPE.FLOAT or (field.type_code == TYPE.DOUBLE and field.scale < _ANY_SCALE)


class _Column:
    """A column's kind, which a large integer can widen, and how to spell its values."""

    def __init__(self, field: Field) -> None:
        self._field = field
        is_flag = field.type_code == TYPE.BIT and field.length == 1
        self.kind = Kind.BOOLEAN if is_flag else _KINDS.get(field.type_code, Kind.TEXT)

    def spelling(self, is_binary: bool, offset: bytes) -> Spell | None:
        field = self._field
        offset = offset if field.type_code == TYPE.TIMESTAMP else b""
        if self.kind is Kind.BOOLEAN:
            return lambda bits: [b"1" if bit[-1] & 1 else b"0" for bit in bits]  # as a byte or as a digit
        if field.type_code == TYPE.BIT:
            return lambda bits: self._unsigned(list(map(int.from_bytes, bits)))
        if self.kind is Kind.INTEGER and (field.flags & FLAG.ZEROFILL or _is_unsigned_64(field)):
            return lambda numbers: self._unsigned(list(map(int, numbers)))
        if field.type_code == TYPE.TIME:
            return partial(binary_times.durations, scale=field.scale) if is_binary else None
        if self.kind is Kind.TEXT and field.charsetnr == _BINARY_CHARSET:
            return lambda values: [value.hex().encode() or b'""' for value in values]
        if self.kind in (Kind.TEXT, Kind.JSON):
            return quoted_where_needed
        if is_binary:
            return self._binary_spelling(offset)
        return partial(formatted, b"%b" + offset) if offset else None

    def _binary_spelling(self, offset: bytes) -> Spell | None:
        if self._field.type_code == TYPE.FLOAT:
            return lambda singles: " ".join(shortest_singles(singles)).encode().split()
        spellings: dict[Kind, Spell] = {
            Kind.INTEGER: partial(formatted, b"%d"),
            Kind.FLOAT: partial(formatted, b"%a"),
            Kind.DATE: binary_times.dates,
            Kind.TIMESTAMP: partial(binary_times.timestamps, scale=self._field.scale, offset=offset),
        }
        return spellings.get(self.kind)

    def _unsigned(self, numbers: Sequence[int]) -> list[bytes]:
        if max(numbers, default=0) >= 2**63:
            self.kind = Kind.DECIMAL
        return formatted(b"%d", numbers)


def _is_unsigned_64(field: Field) -> bool:
    return field.type_code == TYPE.LONGLONG and bool(field.flags & FLAG.UNSIGNED)
