"""Handing digests to DuckDB as a Parquet file, which is their bytes as they are and a footer.

Reading them from text would take DuckDB longer than it takes to make them.
"""

from pathlib import Path

_MAGIC, DIGEST_BYTES = b"PAR1", 16
_I32, _I64, _BINARY, _LIST, _STRUCT = 5, 6, 8, 9, 12  # the types of Thrift's compact protocol
_FIXED_LENGTH = 7
_PLAIN = _REQUIRED = _UNCOMPRESSED = _DATA_PAGE = 0

_Value = tuple[int, bytes]  # its Thrift type and its bytes


def write_digest_file(target: Path, digests: bytes) -> None:
    """Write one column of UUIDs, `digest`. The numbers below are those of the fields in parquet.thrift."""
    rows, size, plain = len(digests) // DIGEST_BYTES, _integer(len(digests)), _integer(_PLAIN)
    page = _struct({1: _integer(rows), 2: plain, 3: plain, 4: plain})
    _, header = _struct({1: _integer(_DATA_PAGE), 2: size, 3: size, 5: page})
    count, start, total = (_integer(each, _I64) for each in (rows, len(_MAGIC), len(header) + len(digests)))
    kind, name, uuid = _integer(_FIXED_LENGTH), _text(b"digest"), _struct({14: _struct({})})
    column = {1: kind, 2: _list(plain), 3: _list(name), 4: _integer(_UNCOMPRESSED), 5: count, 6: total, 7: total}
    group = _struct({1: _list(_struct({2: start, 3: _struct(column | {9: start})})), 2: total, 3: count})
    schema = _list(
        _struct({4: _text(b"digests"), 5: _integer(1)}),
        _struct({1: kind, 2: _integer(DIGEST_BYTES), 3: _integer(_REQUIRED), 4: name, 10: uuid}),
    )
    _, footer = _struct({1: _integer(1), 2: schema, 3: count, 4: _list(group)})
    target.write_bytes(b"".join([_MAGIC, header, digests, footer, len(footer).to_bytes(4, "little"), _MAGIC]))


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
    spelled, before = b"", 0
    for number, (kind, value) in fields.items():
        spelled += bytes([number - before << 4 | kind]) + value
        before = number
    return _STRUCT, spelled + b"\0"
