"""Reads from SQLite, whose columns may hold anything: a declared type counts only where the values bear it out."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from zoneinfo import ZoneInfo

from hull_tui.cancel import Cancel
from hull_tui.databases.driver import QueryRequest
from hull_tui.databases.failures import sentence
from hull_tui.databases.settings import Database
from hull_tui.databases.statement import Statement
from hull_tui.errors import HullError, QueryError, TimedOutError
from hull_tui.settings.readers import expanded
from hull_tui.spool import Kind
from hull_tui.spool.values import ValueColumn

_LOCK_WAITS, _LOCK_WAIT_SECONDS = 150, 0.2
_DECLARED = {
    **{name: [Kind.BOOLEAN] for name in ("BOOL", "BOOLEAN")},
    **{name: [Kind.TIMESTAMP] for name in ("DATETIME", "TIMESTAMP", "TIMESTAMPTZ")},
    **{name: [Kind.DECIMAL] for name in ("DECIMAL", "NUMERIC")},
    "DATE": [Kind.DATE, Kind.TIMESTAMP],
    "JSON": [Kind.JSON],
}


@contextmanager
def _connect(database: Database, cancel: Cancel) -> Iterator[sqlite3.Connection]:
    path = expanded(database.name).absolute()
    try:
        connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", _LOCK_WAIT_SECONDS, isolation_level=None, uri=True)
    except sqlite3.Error as error:
        raise _unopened(path, str(error) if path.exists() else "there is no such file") from error
    with closing(connection), cancel.stopping(connection.interrupt):
        _begin(connection, path, cancel)
        yield connection


def _begin(connection: sqlite3.Connection, path: Path, cancel: Cancel) -> None:
    """Take the read lock. SQLite's own wait for it cannot be interrupted, so that comes in short turns."""
    connection.execute("BEGIN")
    for _ in range(_LOCK_WAITS):
        try:
            connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
            return
        except sqlite3.Error as error:
            cancel.check()
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise _unopened(path, str(error)) from error
    raise TimedOutError(f"Another program keeps {path} locked.", "Try again when it has finished writing.")


def _unopened(path: Path, reason: str) -> HullError:
    return HullError(
        f"The database {path} could not be opened: {sentence(reason)}",
        "Check that the database name is the path of a SQLite file that you may read.",
    )


def greet(database: Database, password: str | None, cancel: Cancel) -> str:
    with _connect(database, cancel):
        return f"Opened {database.name} with SQLite {sqlite3.sqlite_version}, read-only."


def read(request: QueryRequest) -> None:
    zone = ZoneInfo(request.database.timezone)
    # SQLite compares times as text, so this is the form of its own datetime().
    sql = request.statement.render(lambda instant: f"'{instant.astimezone(zone):%Y-%m-%d %H:%M:%S}'")
    with _connect(request.database, request.cancel) as connection:
        try:
            connection.execute(f"EXPLAIN {sql.text}").close()  # so that errors speak of the query, not of the view
            columns = list(map(_column, _declared_types(connection, sql.text)))
            connection.execute("PRAGMA query_only = ON")
            cursor = connection.execute(sql.text)
            names = [description[0] for description in cursor.description]
            request.on_columns(names)
            request.writer.begin(names, columns)
            while not request.writer.truncated and (rows := cursor.fetchmany(request.writer.batch)):
                request.writer.write_cells(list(map(ValueColumn.spell, columns, zip(*rows, strict=True))))
            if request.statement.instants and not request.writer.rows:
                _refuse_numbers_as_times(connection, request.statement)
        except sqlite3.Error as error:
            raise _query_error(str(error)) from error


def _refuse_numbers_as_times(connection: sqlite3.Connection, statement: Statement) -> None:
    """Fail if the result is empty because a placeholder meets numbers, which SQLite ranks below any text."""

    def finds_rows(least: str) -> bool:
        with closing(connection.execute(statement.render(lambda instant: least).text)) as cursor:
            return cursor.fetchone() is not None

    try:
        meets_numbers = not finds_rows("''") and finds_rows("-9e999")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
            raise
        return  # the query fails on an older row, which is not this run's concern
    if meets_numbers:
        raise QueryError(
            "A placeholder is text in SQLite, and is compared with numbers here, so no row can ever match.",
            "For Unix times, write unixepoch(:import_start_date) or unixepoch(:last_updated_at).",
            next(iter(statement.instants)).start,
        )


def _declared_types(connection: sqlite3.Connection, query: str) -> list[str]:
    """The columns' declared types, which Python shows only through a view. A temporary one is not in the file."""
    connection.execute(f"CREATE TEMP VIEW hull_query AS {query}")
    declared = connection.execute("SELECT upper(type) FROM pragma_table_info('hull_query', 'temp')").fetchall()
    return [name for (name,) in declared]


def _column(declared: str) -> ValueColumn:
    affinity = Kind.INTEGER if "INT" in declared else Kind.FLOAT if re.search("REAL|FLOA|DOUB", declared) else Kind.TEXT
    return ValueColumn(_DECLARED.get(re.split(r"[ (]", declared)[0], []), if_empty=affinity)


def _query_error(text: str) -> QueryError:
    if undecodable := re.match(r"Could not decode to UTF-8 column '(.*?)' with text", text):
        return QueryError(
            f'The column "{undecodable[1]}" holds text that is not UTF-8.', "Cast it AS BLOB to import its bytes."
        )
    if text.startswith("Incorrect number of bindings"):
        return QueryError("The query has a parameter.", "Only :import_start_date and :last_updated_at are filled in.")
    return QueryError(sentence(text))
