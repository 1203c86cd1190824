"""Reads from Redshift, which speaks PostgreSQL's protocol but has no COPY to a client, and caps a cursor's size."""

from collections.abc import Sequence
from functools import partial

from psycopg.adapt import Transformer
from psycopg.pq import Format

from hull_tui.databases.driver import QueryRequest
from hull_tui.databases.engines.postgres import libpq
from hull_tui.databases.engines.postgres.driver import connect, greet
from hull_tui.spool import Column, Kind
from hull_tui.spool.cells import Spell, as_csv, quoted_where_needed
from hull_tui.spool.values import double_text, shortest_singles

__all__ = ["greet", "read"]

_SUPER = 4000
_KINDS = {**libpq.KINDS, _SUPER: Kind.JSON}
_CHUNK_ROWS = 500


def read(request: QueryRequest) -> None:
    with connect(request.database, request.password, request.cancel) as connection, libpq.query_errors(connection):
        for statement in ("BEGIN READ ONLY", *libpq.session_settings(request), "SET LOCAL extra_float_digits TO 2"):
            connection.execute(statement)
        pgconn = connection.pgconn
        sql, names, shape = libpq.describe(pgconn, request)
        types = [shape.ftype(index) for index in range(shape.nfields)]
        request.writer.begin(names, list(map(Column, names, (_KINDS.get(oid, Kind.TEXT) for oid in types))))
        # Unwrapped, as Redshift need not keep a subquery's order. A preview cancels the rest.
        pgconn.send_query_params(sql.encode(), None)
        pgconn.set_chunked_rows_mode(_CHUNK_ROWS if request.writer.limit is None else 1)
        lines = partial(as_csv, list(map(_spelling, types)))
        # The loader of binary bytea passes on a value's bytes as they came, whatever its type.
        loader = Transformer()
        loader.set_loader_types([libpq.BYTEA] * len(types), Format.BINARY)
        while not request.writer.truncated and (chunk := libpq.next_result(pgconn)):
            loader.set_pgresult(chunk, set_loaders=False)
            request.writer.write(loader.load_rows(0, chunk.ntuples, tuple), lines)


def _spelling(oid: int) -> Spell | None:
    if oid == libpq.FLOAT4:
        return _singles
    if oid == libpq.BYTEA:
        return lambda values: quoted_where_needed([value.removeprefix(b"\\x") for value in values])
    return quoted_where_needed if _KINDS.get(oid, Kind.TEXT) in (Kind.TEXT, Kind.JSON) else None


def _singles(texts: Sequence[bytes]) -> list[bytes]:
    """Redshift prints a 4-byte float with nine digits, more than it stands for."""
    return [double_text(float(text)).encode() for text in shortest_singles(list(map(float, texts)))]
