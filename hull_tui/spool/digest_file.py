"""Handing digests to DuckDB as a Parquet file, which is their bytes as they are and a footer.

Reading them from text would take DuckDB longer than it takes to make them.
"""

import struct
from pathlib import Path

_MAGIC, DIGEST_BYTES = b"PAR1", 16
_I32, _I64, _BINARY, _LIST, _STRUCT = 5, 6, 8, 9, 12  # the types of Thrift's compact protocol
_INT64, _FIXED_LENGTH = 2, 7  # Parquet's types
_PLAIN = _REQUIRED = _UNCOMPRESSED = _DATA_PAGE = 0

_Value = tuple[int, bytes]  # its Thrift type and its bytes


def write_digest_file(target: Path, first_row: int, digests: bytes) -> None:
    """Write the columns `row`, which counts from `first_row`, and `digest`, a UUID."""
    rows = len(digests) // DIGEST_BYTES
    numbers = struct.pack(f"<{rows}q", *range(first_row, first_row + rows))
    count, chunks = _integer(rows, _I64), []
    with target.open("wb") as file:
        file.write(_MAGIC)
        for name, kind, values in ((b"row", _INT64, numbers), (b"digest", _FIXED_LENGTH, digests)):
            page = _struct({1: _integer(rows), 2: _integer(_PLAIN), 3: _integer(_PLAIN), 4: _integer(_PLAIN)})
            _, header = _struct({1: _integer(_DATA_PAGE), 2: _integer(len(values)), 3: _integer(len(values)), 5: page})
            start, size = _integer(file.tell(), _I64), _integer(file.write(header) + file.write(values), _I64)
            column = {1: _integer(kind), 2: _list(_integer(_PLAIN)), 3: _list(_text(name)), 4: _integer(_UNCOMPRESSED)}
            chunks.append(_struct({2: start, 3: _struct(column | {5: count, 6: size, 7: size, 9: start})}))
        required, uuid = _integer(_REQUIRED), _struct({14: _struct({})})
        schema = _list(
            _struct({4: _text(b"digests"), 5: _integer(len(chunks))}),
            _struct({1: _integer(_INT64), 3: required, 4: _text(b"row")}),
            _struct(
                {1: _integer(_FIXED_LENGTH), 2: _integer(DIGEST_BYTES), 3: required, 4: _text(b"digest"), 10: uuid}
            ),
        )
        group = _struct({1: _list(*chunks), 2: _integer(file.tell(), _I64), 3: count})
        _, footer = _struct({1: _integer(1), 2: schema, 3: count, 4: _list(group)})
        file.write(footer + struct.pack("<I", len(footer)) + _MAGIC)


def _integer(number: int, kind: int = _I32) -> _Value:
    rest, spelled = 2 * number, bytearray()
    while rest > 127:
        spelled.append(rest & 127 | 128)
        rest >>= 7
    return kind, bytes([*spelled, rest])


def _text(short: bytes) -> _Value:
    return _BINARY, bytes([len(short)]) + short


def _list(*items: _Value) -> _Value:
    return _LIST, bytes([len(items) << 4 | items[0][0]]) + b"".join(spelled for _, spelled in items)


def _struct(fields: dict[int, _Value]) -> _Value:
    """The fields are by their numbers in parquet.thrift, in order."""
    spelled, before = b"", 0
    for number, (kind, value) in fields.items():
        spelled += bytes([number - before << 4 | kind]) + value
        before = number
    return _STRUCT, spelled + b"\0"
