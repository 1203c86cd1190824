"""Reads from SQL Server and Azure SQL. The query is never wrapped, as a subquery may not have WITH or ORDER BY."""

import re
import select
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from hull_tui.cancel import Cancel
from hull_tui.databases import failures, network
from hull_tui.databases.driver import QueryRequest
from hull_tui.databases.engines.mssql import freetds
from hull_tui.databases.settings import Database
from hull_tui.databases.statement import Sql
from hull_tui.errors import HullError, QueryError
from hull_tui.spool import Kind
from hull_tui.spool.values import ValueColumn, shortened

try:
    import pymssql
    from pymssql import _mssql
except ModuleNotFoundError as missing:
    raise HullError(
        "SQL Server's driver, pymssql, is not installed.",
        "Before macOS 15 it has to be built: run `brew install freetds`, then `pip install 'pymssql>=2.6'`.",
    ) from missing

_ERRORS = (pymssql.Error, _mssql.MSSQLException)
_DENIED = {229, 230, 262, 297, 300, 916}
_KILLED = 596
_THROTTLED = {10928, 10929, 40197, 40501, 40613}
_CONTENTION = {601, 1205, 1222, 3961}  # rows that moved under NOLOCK, a deadlock, a lock's time-out, a changed table
_COST_LIMIT = 8649
_FATAL_SEVERITY = 20
_KINDS = {
    **dict.fromkeys(["tinyint", "smallint", "int", "bigint"], Kind.INTEGER),
    **dict.fromkeys(["decimal", "numeric", "smallmoney", "money"], Kind.DECIMAL),
    **dict.fromkeys(["real", "float"], Kind.FLOAT),
    **dict.fromkeys(["smalldatetime", "datetime", "datetime2", "datetimeoffset"], Kind.TIMESTAMP),
    "bit": Kind.BOOLEAN,
    "date": Kind.DATE,
}

# There are no read-only transactions. This one is never committed, and ends with the connection.
_BEGIN = "BEGIN TRANSACTION"
_TYPES = "SELECT column_ordinal, system_type_name FROM sys.dm_exec_describe_first_result_set(N'{query}', NULL, 0)"

_waiting = threading.local()


def _wait_for_answer(descriptor: int) -> None:
    """Wait for the server or a cancel. pymssql calls this after each statement, and tells the socket nowhere else."""
    _waiting.descriptor = descriptor
    cancel = getattr(_waiting, "cancel", None)
    while cancel and not select.select([descriptor], [], [], 0.05)[0]:
        cancel.check()


pymssql.set_wait_callback(_wait_for_answer)


@contextmanager
def _connect(database: Database, password: str | None, cancel: Cancel) -> Iterator[Any]:
    """Log in, and yield a cursor. FreeTDS is not safe to cancel from another thread, so that one can only hang up."""
    with network.route_to(database, password, cancel) as route:
        descriptors = []

        def log_in() -> Any:
            connection = _log_in(route, password)
            descriptors.append(_waiting.descriptor)
            return connection

        try:
            connection = route.open(log_in, cancel)
        except _ERRORS as error:
            raise _connection_failure(error, route) from error
        with closing(connection), network.interruptible(descriptors[0], lambda: None, cancel):
            _waiting.cancel = cancel
            try:
                yield connection.cursor()
            finally:
                _waiting.cancel = None
                with suppress(*_ERRORS):
                    connection._conn.cancel()


def _log_in(route: network.Route, password: str | None) -> Any:
    database = route.database
    with freetds.configured(database, route.host.partition("\\")[0]):
        return pymssql.connect(
            server=route.host.partition("\\")[0] if database.port else route.host,  # a port beats an instance name
            port=str(route.port),
            database=database.name,
            user=database.user,
            password=password or "",
            encryption="request" if database.effective_tls == "off" else "require",  # "request" covers the login
            tds_version="7.4",
            login_timeout=network.CONNECT_SECONDS,
            appname="hull",
            autocommit=True,
        )


def _report(error: BaseException) -> _mssql.MSSQLDatabaseException | None:
    """The driver's full account, which its DB-API errors are raised from."""
    cause = error.__cause__ or error.__context__ or error
    return next((each for each in (error, cause) if isinstance(each, _mssql.MSSQLDatabaseException)), None)


def _driver_text(error: Exception) -> str:
    report = _report(error)
    lines = re.sub(r"DB-Lib error message \d+, severity \d+:", "", report.text if report else str(error)).splitlines()
    return "; ".join(dict.fromkeys(filter(None, lines)))


def _connection_failure(error: Exception, route: network.Route) -> HullError:
    report = _report(error)
    if report and report.messages:
        return route.failure(" ".join(f"{message.text} [{message.number}]" for message in report.messages))
    if report and report.number == 20009:
        return route.failure(_driver_text(error), "port")
    # FreeTDS gives no reason when a handshake fails.
    return route.failure(_driver_text(error), "" if route.database.effective_tls == "off" else "tls")


@contextmanager
def _query_errors(sql: Sql | None = None) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise QueryError("A value is not valid text.", "Cast it to varbinary to import its bytes.") from error
    except _ERRORS as error:
        report = _report(error)
        if not report or not report.messages:
            raise failures.ConnectionLostError(_driver_text(error)) from error
        first = report.messages[0]
        number, text = first.number, failures.sentence(first.text)
        if number in _THROTTLED:
            raise failures.ThrottledError(f"The server is busy: {text}", "Try again in a minute.") from error
        if number == _KILLED or report.severity >= _FATAL_SEVERITY:
            raise failures.ConnectionLostError(text) from error
        if number in _CONTENTION or number == _COST_LIMIT:
            raise (failures.ContentionError if number in _CONTENTION else failures.TimeLimitError)(text) from error
        offset = sql.typed_position(sql.line_start(first.line)) if sql and first.line and not first.procedure else None
        raise QueryError(text, failures.PERMISSION_HINT if number in _DENIED else "", offset) from error


def greet(database: Database, password: str | None, cancel: Cancel) -> str:
    with _connect(database, password, cancel) as cursor, _query_errors():
        cursor.execute("SELECT CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128)), SUSER_SNAME()")
        ((version, user),) = cursor.fetchall()
    return network.greeting(database, f"SQL Server {version}", user)


def read(request: QueryRequest) -> None:
    sql, writer = request.statement.render(lambda instant: _literal(instant, request.database)), request.writer
    with _connect(request.database, request.password, request.cancel) as cursor:
        with _query_errors():
            # pymssql's type codes do not tell a real from a float or an int. A bad query gives no types, not an error.
            cursor.execute(_TYPES.format(query=sql.text.replace("'", "''")))
            types = {ordinal - 1: name.partition("(")[0] for ordinal, name in cursor.fetchall() if name}
            reals = [index for index, name in types.items() if name == "real"]
            if request.time_limit_ms:
                cursor.execute("SET QUERY_GOVERNOR_COST_LIMIT 0")  # the nearest that the server has to a time limit
            cursor.execute(_BEGIN)
        with _query_errors(sql):
            # A preview cancels the rest. SET ROWCOUNT would also cut the rows inside table functions.
            cursor.execute(sql.text)
            names = [description[0] for description in cursor.description]
            request.on_columns(names)
            columns = [ValueColumn(if_empty=_KINDS.get(types.get(index, ""), Kind.TEXT)) for index in range(len(names))]
            writer.begin(names, columns)
            while not writer.truncated and (rows := cursor.fetchmany(writer.batch)):
                values: list[Any] = list(zip(*rows, strict=True))
                for index in reals:
                    values[index] = shortened(values[index])
                writer.write_cells(list(map(ValueColumn.spell, columns, values)))


def _literal(instant: datetime, database: Database) -> str:
    """The instant's earlier reading, in UTC (for datetimeoffset) or in the zone (for others), which loses no row."""
    reading = min(instant.astimezone(zone).replace(tzinfo=None) for zone in (UTC, ZoneInfo(database.timezone)))
    return f"CAST('{reading.isoformat()}' AS datetime2)"
