"""Reads from MySQL and MariaDB. The query is never wrapped, as MariaDB drops the ORDER BY of a subquery."""

import socket
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

import pymysql
from pymysql.constants import ER, FIELD_TYPE

from hull_tui.cancel import Cancel
from hull_tui.databases import failures, network, tls
from hull_tui.databases.driver import QueryRequest
from hull_tui.databases.engines.mysql import rows
from hull_tui.databases.engines.mysql.wire import Field, Wire
from hull_tui.databases.settings import Database
from hull_tui.databases.statement import Sql
from hull_tui.databases.tokens import READ_ONLY_HINT
from hull_tui.errors import QueryError

_KILL_SECONDS = 1.5
_NO_LIMIT = 2**64 - 1
_LOST = {1053, 1927, 2006, 2013, 4031}
_ERROR_CLASSES: dict[int, type[QueryError]] = {
    **dict.fromkeys([ER.LOCK_WAIT_TIMEOUT, ER.LOCK_DEADLOCK], failures.ContentionError),
    **dict.fromkeys([1969, 3024], failures.TimeLimitError),
}
_MUST_CHANGE_PASSWORD = 1820
_VALUE_LOST = {  # to the server, these are only warnings
    1260: "Select less in that GROUP_CONCAT, or have the server's max_allowed_packet raised.",
    1301: "Select a shorter value, or have the server's max_allowed_packet raised.",
}
_HINTS = {1792: READ_ONLY_HINT, **dict.fromkeys([1044, 1142, 1143, 1227, 1370], failures.PERMISSION_HINT)}

# The server's sql_mode is its dialect, and stays, but for two flags that change how text is read and padded.
_SETTINGS = """
    SET SESSION sql_select_limit = {limit}, net_write_timeout = 3600, group_concat_max_len = 1073741824,
    sql_mode = TRIM(BOTH ',' FROM REPLACE(REPLACE(CONCAT(',', @@sql_mode, ','),
        ',NO_BACKSLASH_ESCAPES,', ','), ',PAD_CHAR_TO_FULL_LENGTH,', ','))
"""
_WHICH_SERVER = "SELECT @@hostname, @@server_id"


@contextmanager
def _connect(database: Database, password: str | None, cancel: Cancel) -> Iterator[Wire]:
    with network.route_to(database, password, cancel) as route:
        try:
            wire = route.open(lambda: _log_in(route, password, network.CONNECT_SECONDS), cancel)
        except (pymysql.Error, OSError) as error:
            number, text = _number_and_text(error)
            raise route.failure(f"{text} [{number}]" if 0 < number < 2000 or number > 2999 else text) from error

        def kill() -> None:
            with suppress(pymysql.Error, OSError), closing(_log_in(route, password, _KILL_SECONDS)) as other:
                # Behind a load balancer, this number could be a stranger's connection to another server.
                if other.ask(_WHICH_SERVER) == server:
                    other.ask(f"KILL {wire.thread_id}")

        with closing(wire), _query_errors(database):
            server = wire.ask(_WHICH_SERVER)
            wire.wait_without_limit()
            with network.interruptible(wire.fileno(), kill, cancel):
                try:
                    yield wire
                finally:
                    if wire.is_running:
                        kill()


def _log_in(route: network.Route, password: str | None, seconds: float) -> Wire:
    database, is_socket = route.database, route.host.startswith("/")
    context = None if database.host.startswith("/") else tls.context(database)
    connection = pymysql.connect(
        host=database.host,  # the certificate is checked against it, also through a tunnel
        unix_socket=route.host if is_socket else None,
        database=database.name or None,
        user=database.user or None,
        password=(password or "").encode(),  # as text it would be sent in Latin-1
        charset="utf8mb4",
        ssl=context,
        ssl_disabled=context is None,
        connect_timeout=seconds,
        read_timeout=seconds,
        program_name="hull",
        defer_connect=True,
    )
    line = None
    if not is_socket:
        line = socket.create_connection((route.host, route.port), seconds)
        line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    try:
        connection.connect(line)
    except (ValueError, IndexError, AttributeError, struct.error) as error:
        raise pymysql.InterfaceError(0, "what answers there does not speak like MySQL") from error
    return Wire(connection)


def _number_and_text(error: Exception) -> tuple[int, str]:
    cause = getattr(error, "original_exception", error)
    if isinstance(cause, OSError):
        return 0, cause.strerror or str(cause)
    return (error.args[0], str(error.args[1])) if len(error.args) == 2 else (0, str(error))


@contextmanager
def _query_errors(database: Database, sql: Sql | None = None) -> Iterator[None]:
    try:
        yield
    except pymysql.Error as error:
        number, text = _number_and_text(error)
        if number in _LOST or number == 0:
            raise failures.ConnectionLostError(text or "the server hung up") from error
        if number == _MUST_CHANGE_PASSWORD:  # MariaDB lets an expired password in, and refuses its statements
            raise failures.connection_failure(database, f"{text} [{number}]") from error
        if number == ER.PARSE_ERROR and sql and " near '" in text:
            raise _syntax_error(text, sql) from error
        raise _ERROR_CLASSES.get(number, QueryError)(failures.sentence(text), _HINTS.get(number, "")) from error


def _syntax_error(text: str, sql: Sql) -> QueryError:
    """An error that points at the fault. The server names its line, and quotes some of the query from there on."""
    rest, _, line = text.partition(" near '")[2].rpartition("' at line ")
    query = sql.text.rstrip()
    if query.endswith(rest):
        found = len(query) - len(rest)
    else:
        found = query.find(rest.removesuffix("..."), sql.line_start(int(line)) if line.isdecimal() else 0)
    near = f'near "{rest.splitlines()[0][:40]}"' if rest else "at the end of the query"
    return QueryError(f"Syntax error {near}.", position=sql.typed_position(found) if found >= 0 else None)


def greet(database: Database, password: str | None, cancel: Cancel) -> str:
    with _connect(database, password, cancel) as wire:
        ((version, user),) = wire.ask("SELECT VERSION(), SUBSTRING_INDEX(USER(), '@', 1)")
    product = "MariaDB" if "MariaDB" in version else "MySQL"
    return network.greeting(database, f"{product} {version.partition('-')[0]}", user)


@dataclass(frozen=True)
class _Clock:
    """The session's time zone: the database's own, or one of its offsets from UTC."""

    zone: ZoneInfo
    fixed: timezone | None = None

    @property
    def offset(self) -> str:
        return datetime.now(self.fixed).isoformat()[-6:] if self.fixed else ""

    def literal(self, instant: datetime) -> str:
        # The two readings differ only across a change of clocks, where the earlier one loses no row.
        reading = min(instant.astimezone(zone).replace(tzinfo=None) for zone in (self.zone, self.fixed or self.zone))
        return f"TIMESTAMP '{reading}'"


def read(request: QueryRequest) -> None:
    with _connect(request.database, request.password, request.cancel) as wire:
        wire.ask(_SETTINGS.format(limit=_NO_LIMIT if request.writer.limit is None else request.writer.limit + 1))
        wire.ask("SET SESSION TRANSACTION READ ONLY")  # START TRANSACTION READ ONLY would let DDL through
        if request.time_limit_ms and wire.is_mariadb:
            wire.ask(f"SET SESSION max_statement_time = {request.time_limit_ms / 1000}")
        elif request.time_limit_ms:
            wire.ask(f"SET SESSION max_execution_time = {request.time_limit_ms}")
        sql = request.statement.render(_Clock(ZoneInfo(request.database.timezone)).literal)
        with _query_errors(request.database, sql):
            _, fields = wire.prepare(sql.text)
        if not fields:
            raise QueryError("The statement returns no rows.", READ_ONLY_HINT)
        request.on_columns([field.name for field in fields])
        clock = _set_clock(wire, request, fields)
        text = request.statement.render(clock.literal).text
        rows.copy(wire, text, fields, clock.offset, request.writer)
        if not wire.is_running:
            _report_warnings(wire.ask("SHOW WARNINGS"), request)


def _set_clock(wire: Wire, request: QueryRequest, fields: list[Field]) -> _Clock:
    """Set the session's zone: by name, unless the server lacks it or a change of clocks could blur a TIMESTAMP."""
    zone = ZoneInfo(request.database.timezone)
    if all(field.type_code != FIELD_TYPE.TIMESTAMP for field in fields):
        ((is_known,),) = wire.ask("SELECT CONVERT_TZ(NOW(), '+00:00', %s) IS NOT NULL", zone.key)
        if is_known:
            wire.ask("SET SESSION time_zone = %s", zone.key)
            return _Clock(zone)
    # At a placeholder's own offset, it compares exactly with TIMESTAMP and DATETIME alike.
    now = datetime.now(UTC)
    moment = max((instant for instant in request.statement.instants.values() if instant.year > 1980), default=now)
    clock = _Clock(zone, timezone(moment.astimezone(zone).utcoffset() or timedelta()))
    wire.ask("SET SESSION time_zone = %s", clock.offset)
    changes_clocks = len({zone.utcoffset(now.replace(month=month, day=1)) for month in (1, 7)}) > 1
    for field in fields:
        if changes_clocks and field.type_code == FIELD_TYPE.DATETIME and not field.org_name:
            request.on_warning(
                f'If "{field.name}" is computed from a TIMESTAMP or a Unix time, it can be an hour off,'
                f" as the session runs at UTC{clock.offset} all year. Select that value itself."
            )
    return clock


def _report_warnings(warnings: tuple[tuple[Any, ...], ...], request: QueryRequest) -> None:
    """Log the first few warnings. MySQL also only warns when it cuts or drops a long value, which fails the query."""
    for _, number, text in warnings:
        if number in _VALUE_LOST:
            raise QueryError(f"The server could not send a whole value: {failures.sentence(text)}", _VALUE_LOST[number])
    for text in list(dict.fromkeys(text for level, _, text in warnings if level == "Warning"))[:5]:
        request.on_warning(f"The server warns: {failures.sentence(text)}")
