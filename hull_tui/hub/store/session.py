"""One thread's use of the open hub."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from hull_tui.cancel import Cancel
from hull_tui.errors import CommitError, HullError
from hull_tui.hub.sql.literals import literal, text_list
from hull_tui.roles import is_remote

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Result = TypeVar("Result")

THREADS = min(os.cpu_count() or 1, 4)
_MEGABYTES = 170 * max(THREADS, 2)
_MOST_MEGABYTES = 16_000
_WORTH_RAISING = 1.1
CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "threads": THREADS,
    "memory_limit": f"{_MEGABYTES}MB",
    "storage_compatibility_version": "v1.5.0",
}
_UNLOCKED = [
    "memory_limit",
    "enable_progress_bar",
    "preserve_insertion_order",
    "schema",  # for USE
    "search_path",
]


def connect(database: Path | None, spool_folder: Path) -> "DuckDBPyConnection":
    """Open a DuckDB instance that can reach nothing outside the spool folder. Without `database` it is in memory."""
    import duckdb

    if database and Path(f"{database}.wal").exists():
        _replay_log(database)
    config = dict(CONFIG)
    if not database:
        config |= {"temp_directory": "", "threads": 1}  # each caller does its own work
    connection = duckdb.connect(database or ":memory:", config=config)
    confine(connection, [str(spool_folder)])
    return connection


def confine(connection: "DuckDBPyConnection", folders: list[str]) -> None:
    """Keep an instance from reaching anything outside these folders, and from changing that."""
    connection.execute(f"""
        SET GLOBAL TimeZone = 'UTC';
        SET GLOBAL Calendar = 'gregorian';
        SET allowed_directories = {text_list(folders)};
        SET allowed_configs = {text_list(_UNLOCKED)};
        SET enable_external_access = false;
        SET lock_configuration = true""")


def _replay_log(database: Path) -> None:
    """Finish what a killed process had committed.

    An instance replays its own file's log before it has loaded most functions, and so fails on a change of type.
    """
    with connect(None, database.parent) as connection:
        connection.execute(f"SET memory_limit = '{_MOST_MEGABYTES}MB'")
        connection.execute(f"ATTACH {literal(str(database))} AS killed")  # closing writes it into the file


@contextmanager
def session_on(connection: "DuckDBPyConnection", cancel: Cancel) -> Iterator["Session"]:
    import duckdb

    try:
        with connection.cursor() as cursor, cancel.stopping(cursor.interrupt):
            cursor.execute("SET enable_progress_bar = false")
            yield Session(cursor, cancel)
    except duckdb.Error as error:
        raise HullError(_failure(error)) from error


@cache
def _machine_megabytes() -> int:
    """What DuckDB would take by default: most of the memory of the machine, or of its container."""
    import duckdb

    with duckdb.connect() as connection:
        return _limit_of(connection)


def _limit_of(cursor: "DuckDBPyConnection") -> int:
    [(size,)] = cursor.execute("SELECT parse_formatted_bytes(current_setting('memory_limit'))").fetchall()
    return int(size) // 1_000_000


def _failure(error: Exception) -> str:
    return f"The hub failed: {str(error).splitlines()[0]}"


def edited_rows(table: str, cells: list[str], edits: str) -> str:
    return f"SELECT old.* REPLACE ({', '.join(cells)}) FROM {table} old JOIN {edits} new USING (hull_id)"


class Session:
    """Runs SQL on one cursor, cancellably. Temporary tables belong to the session, and go with it."""

    def __init__(self, cursor: "DuckDBPyConnection", cancel: Cancel) -> None:
        self.cursor = cursor
        self.cancel = cancel
        self.in_transaction = False
        self.has_rebuilt = False  # a stored table, whose old copy still takes room
        self.views: dict[str, str] = {}  # the SELECT of each temporary one

    def run(self, sql: str) -> list[Any]:
        self.cancel.check()
        if self.in_transaction:
            return self.cursor.execute(sql).fetchall()
        return self.with_enough_memory(lambda: self.cursor.execute(sql).fetchall())

    def one(self, sql: str) -> Any:
        return self.run(sql)[0][0]

    def column(self, sql: str) -> list[Any]:
        return [value for (value,) in self.run(sql)]

    def any(self, source: str) -> bool:
        """Whether there is a row in `source`, which is SQL as it follows FROM."""
        return bool(self.run(f"SELECT 1 FROM {source} LIMIT 1"))

    def table(self, name: str, select: str) -> int:
        """Make a temporary table, and count its rows."""
        self.views.pop(name, None)
        return int(self.one(f"CREATE OR REPLACE TEMP TABLE {name} AS {select}"))

    def view(self, name: str, select: str) -> None:
        self.run(f"CREATE OR REPLACE TEMP VIEW {name} AS {select}")
        self.views[name] = select

    def id_ranges(self, table: str, count: int) -> list[tuple[int, int]]:
        """Split all hull_ids into ranges with about as many of the table's rows in each. A range lacks its end."""
        # There are gaps among the ids. Any bounds give the same result, so a sample's will do.
        shares = [number / count for number in range(count)]
        bounds = self.one(f"SELECT quantile_disc(hull_id, {shares}) FROM {table} USING SAMPLE 100000 ROWS")
        return list(pairwise([0, *sorted(set(bounds or []))[1:], 2**63 - 1]))

    def define(self, statements: str) -> None:
        """Create or alter stored tables. Only here may a column name its compression."""
        self.run(statements)

    def retype(self, table: str, column: str, sql_type: str, value: str) -> None:
        """Give a stored column another type, in which `value` spells what it holds."""
        if self._alters_in_place:
            self.run(f"ALTER TABLE {table} ALTER {column} TYPE {sql_type} USING {value}")
        else:
            self._rebuild(table, f"* REPLACE (CAST({value} AS {sql_type}) AS {column})")

    def drop_columns(self, table: str, columns: list[str]) -> None:
        if self._alters_in_place:
            self.run("; ".join(f"ALTER TABLE {table} DROP COLUMN {column}" for column in columns))
        else:
            self._rebuild(table, f"* EXCLUDE ({', '.join(columns)})")

    @property
    def _alters_in_place(self) -> bool:
        import duckdb

        return not duckdb.__version__.startswith("1.")  # which cannot commit a table that it altered after a write

    def _rebuild(self, table: str, columns: str) -> None:
        self.run(f"CREATE TABLE {table}_rebuilt AS SELECT {columns} FROM {table}")
        self._take_rebuilt(table)

    def _take_rebuilt(self, table: str) -> None:
        # On a lake, CREATE OR REPLACE would delete the files that this transaction has written before reading them.
        self.run(f"DROP TABLE {table}; ALTER TABLE {table}_rebuilt RENAME TO {table.rpartition('.')[2]}")
        self.has_rebuilt = True

    def check_storable(self, values: object) -> None:
        """Refuse plain data with a text that the storage cannot be trusted with. A file takes any."""

    def replace_rows(self, table: str, cells: list[str], edits: str) -> None:
        """Give the stored rows `old` the cells, each `value AS column`, which follow from their row `new` of `edits`.

        `edits` has their hull_id, and their rowid as old_row. That is not unique on a lake, so nothing else may use it.
        """
        # In DuckDB, inserting and deleting is several times faster than UPDATE, and needs no memory for the rows.
        self.run(f"""INSERT INTO {table} {edited_rows(table, cells, edits)};
                     DELETE FROM {table} WHERE rowid IN (SELECT old_row FROM {edits})""")

    def update_rows(self, table: str, values: dict[str, str], edits: str) -> None:
        """Like `replace_rows`, for a few columns and with no need of old_row."""
        cells = ", ".join(f"{column} = {value}" for column, value in values.items())
        self.run(f"UPDATE {table} AS old SET {cells} FROM {edits} new WHERE old.hull_id = new.hull_id")

    @contextmanager
    def in_any_order(self) -> Iterator[None]:
        """Let inserts in the block reorder rows. Keeping the order would leave the work to one thread."""
        self.run("SET SESSION preserve_insertion_order = false")
        yield
        self.run("SET SESSION preserve_insertion_order = true")

    def make_room(self, columns: int, longest_row: int = 0, rows: int = 0) -> None:
        """Raise the memory limit for such rows. DuckDB spills rows, but not column buffers nor one large value."""
        for_columns, for_values = max(0, columns - 16) * THREADS * 2, longest_row * THREADS * 16 // 1_000_000
        for_less_spilling = min(max(0, rows - 1_200_000) // 4000, _MEGABYTES)
        self._raise_limit(_MEGABYTES + for_columns + for_values + for_less_spilling)

    def with_enough_memory(self, work: Callable[[], Result]) -> Result:
        """Run `work`, again with twice the memory whenever it runs out. The limit keeps usual jobs small."""
        import duckdb

        while True:
            try:
                return work()
            except duckdb.OutOfMemoryException:
                if (limit := self._limit()) * _WORTH_RAISING >= _MOST_MEGABYTES:
                    raise
                self._raise_limit(2 * limit)

    def lift_memory_limit(self) -> None:
        """Make room for a user's query. On a server, half is left for the runs that `with_enough_memory` retries."""
        self._raise_limit(min(_MOST_MEGABYTES, _machine_megabytes()) // 2 if is_remote() else _MOST_MEGABYTES)

    def reset_memory_limit(self) -> None:
        self.cursor.execute(f"SET memory_limit = '{_MEGABYTES}MB'")

    def _limit(self) -> int:
        return _limit_of(self.cursor)

    def _raise_limit(self, megabytes: int) -> None:
        """Raise the memory limit, until the hub is closed."""
        megabytes = min(megabytes, _MOST_MEGABYTES)
        if megabytes > _MEGABYTES and megabytes > self._limit() * _WORTH_RAISING:
            self.cursor.execute(f"SET memory_limit = '{megabytes}MB'")

    @contextmanager
    def transaction(self, keep: bool = True, read_only: bool = False) -> Iterator[None]:
        import duckdb

        self.run("BEGIN TRANSACTION READ ONLY" if read_only else "BEGIN")
        self.in_transaction = True
        try:
            yield
            self.cancel.check()
        except BaseException:
            with suppress(duckdb.Error):  # closing the session rolls back too
                self.cursor.execute("ROLLBACK")
            raise
        finally:
            self.in_transaction = False
        # From here on a cancel comes too late: the run must not be called cancelled once it has committed.
        with self.cancel.deferred():
            try:
                self.cursor.execute("COMMIT" if keep else "ROLLBACK")
            except (duckdb.TransactionException, duckdb.FatalException, duckdb.IOException) as error:
                raise CommitError(_failure(error)) from error
