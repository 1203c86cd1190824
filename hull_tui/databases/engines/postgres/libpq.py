"""Direct calls to libpq, for PostgreSQL and Redshift. No wait here holds up other threads."""

import select
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGconn, PGresult
from psycopg.sql import Identifier, quote

from hull_tui.databases.driver import QueryRequest
from hull_tui.databases.failures import PERMISSION_HINT, ConnectionLostError, ContentionError, TimeLimitError, sentence
from hull_tui.databases.tokens import READ_ONLY_HINT
from hull_tui.errors import QueryError
from hull_tui.spool import Kind

BYTEA, FLOAT4 = 17, 700
KINDS = {
    **dict.fromkeys([20, 21, 23, 26], Kind.INTEGER),
    **dict.fromkeys([FLOAT4, 701], Kind.FLOAT),
    **dict.fromkeys([1114, 1184], Kind.TIMESTAMP),
    **dict.fromkeys([114, 3802], Kind.JSON),
    16: Kind.BOOLEAN,
    1082: Kind.DATE,
    1700: Kind.DECIMAL,
}
_HINTS = {"25006": READ_ONLY_HINT, "42501": PERMISSION_HINT}
_CONTENTION = ("40001", "40P01", "55P03")  # a standby's conflict, a deadlock, and the server's lock_timeout
_CANCELLED = "57014"


def session_settings(request: QueryRequest) -> list[str]:
    """The SET statements that PostgreSQL and Redshift share. LOCAL, or a pooler would hand them on."""
    # A style alone sets the output, and keeps the server's order of day and month for input.
    settings = {"timezone": quote(request.database.timezone), "datestyle": "'ISO'"}
    if request.database.schemas:
        settings["search_path"] = ", ".join(Identifier(name).as_string() for name in request.database.schemas)
    if request.time_limit_ms:
        settings["statement_timeout"] = str(request.time_limit_ms)
    return [f"SET LOCAL {name} TO {value}" for name, value in settings.items()]


def receive(pgconn: PGconn) -> None:
    """Wait for more from the server."""
    select.select([pgconn.socket], [], [], 0.1)  # bounded, as TLS may hold bytes that select cannot see
    pgconn.consume_input()


def next_result(pgconn: PGconn) -> PGresult | None:
    while pgconn.flush():
        select.select([], [pgconn.socket], [], 0.1)
    while pgconn.is_busy():
        receive(pgconn)
    result = pgconn.get_result()
    if result and result.status == ExecStatus.FATAL_ERROR:
        raise psycopg.errors.error_from_result(result)
    return result


def last_result(pgconn: PGconn) -> PGresult:
    return list(iter(lambda: next_result(pgconn), None))[-1]


def describe(pgconn: PGconn, request: QueryRequest) -> tuple[str, list[str], PGresult]:
    """Have the server parse the query, which proves it one statement. Returns its text, column names and types."""
    # The server compares such a literal with a zoneless column in the session's time zone.
    sql = request.statement.render(lambda instant: f"CAST('{instant.isoformat(' ')}' AS timestamptz)")
    try:
        pgconn.send_prepare(b"", sql.text.encode())
        last_result(pgconn)
    except psycopg.Error as error:
        if position := error.diag.statement_position:
            raise _query_error(error, sql.typed_position(int(position) - 1)) from error
        raise
    pgconn.send_describe_prepared(b"")
    shape = last_result(pgconn)
    if not shape.nfields:
        raise QueryError("The query selects no columns.")
    names = [(shape.fname(index) or b"").decode() for index in range(shape.nfields)]
    names = ["" if name == "?column?" else name for name in names]
    request.on_columns(names)
    return sql.text, names, shape


@contextmanager
def query_errors(connection: psycopg.Connection[Any]) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        is_fatal = error.diag.severity_nonlocalized in ("FATAL", "PANIC")
        if connection.broken or is_fatal or (error.sqlstate or "").startswith("57P"):
            raise ConnectionLostError(error.diag.message_primary or str(error).partition("\n")[0]) from error
        raise _query_error(error) from error


def _query_error(error: psycopg.Error, position: int | None = None) -> QueryError:
    message = sentence(error.diag.message_primary or str(error))
    hint = error.diag.message_hint or _HINTS.get(error.sqlstate or "", "")
    if error.sqlstate == _CANCELLED and "due to user request" not in message:
        return TimeLimitError(message, hint)
    if error.sqlstate == "40001":
        return ContentionError(message, "On a standby, have hot_standby_feedback turned on, or read from the primary.")
    return (ContentionError if error.sqlstate in _CONTENTION else QueryError)(message, hint, position)
