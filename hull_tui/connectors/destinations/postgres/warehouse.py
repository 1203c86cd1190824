"""The connection to the warehouse: transactions, locks that wait only so long, and COPY."""

import select
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg

from hull_tui.cancel import Cancel
from hull_tui.connectors.destinations.postgres.tables import Table
from hull_tui.databases.engines.postgres import driver as postgres
from hull_tui.databases.engines.postgres import libpq
from hull_tui.databases.failures import ConnectionLostError
from hull_tui.databases.settings import Database
from hull_tui.errors import HullError, QueryError, TimedOutError
from hull_tui.messages import Remedy

# Readers queue behind a waiting lock, so each wait is short. It outlasts the second after which autovacuum yields.
LOCK_SECONDS = 1.2
PAUSE_SECONDS = 1.0
_LOCK_ATTEMPTS = 3
_BLOCK_BYTES = 1 << 18
OLDEST_VERSION = 11  # of PostgreSQL

# LOCAL, because PgBouncer would hand a session's settings on. The keepalives free the locks of a client that vanished.
_BEGIN = """
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL lock_timeout = {milliseconds};
    SET LOCAL TimeZone = 'UTC';
    SET LOCAL DateStyle = 'ISO, YMD';
    SET LOCAL jit = off;
    SET LOCAL tcp_keepalives_idle = 30;
    SET LOCAL tcp_keepalives_interval = 10;
    SET LOCAL tcp_keepalives_count = 3
"""
_NOTHING_LOST = "Nothing is lost: the next delivery sends whatever the warehouse lacks."
_WAIT_HINT = f"Let that query or transaction finish, or end it. {_NOTHING_LOST}"


class Warehouse:
    def __init__(self, connection: psycopg.Connection[Any], cancel: Cancel) -> None:
        self.run_key = 0  # of the advisory lock by which a later run knows this one's transactions
        self._connection = connection
        self._cancel = cancel

    def run(self, sql: str, *parameters: object) -> list[Any]:
        """Run a statement and return its rows. Without parameters, a % in the text is plain."""
        self._cancel.check()
        cursor = self._connection.execute(sql, parameters or None)
        return cursor.fetchall() if cursor.description else []

    def run_if_permitted(self, sql: str, *parameters: object) -> list[Any]:
        """Like `run`, outside a transaction, with no rows if the login lacks the right."""
        try:
            return self.run(sql, *parameters)
        except psycopg.errors.InsufficientPrivilege:
            return []

    def change(self, sql: str) -> int:
        """Returns the count of rows."""
        self._cancel.check()
        return self._connection.execute(sql).rowcount

    @contextmanager
    def transaction(self, keep: bool) -> Iterator[None]:
        """A transaction for the block. After an error, closing the connection rolls back."""
        self.run(_BEGIN.format(milliseconds=round(LOCK_SECONDS * 1000)))
        self.run("SELECT pg_advisory_xact_lock_shared(%s::bigint)", self.run_key)
        yield
        self._cancel.check()
        with self._cancel.deferred():
            self._connection.execute("COMMIT" if keep else "ROLLBACK")

    def lock(self, tables: list[Table], mode: str) -> None:
        """Between attempts, those who queued behind this one get their turn."""
        if not tables:
            return
        for attempt in range(_LOCK_ATTEMPTS):
            self._cancel.sleep(PAUSE_SECONDS if attempt else 0)
            try:
                self.run(f"SAVEPOINT locking; LOCK {', '.join(t.sql for t in tables)} IN {mode} MODE; RELEASE locking")
                return
            except psycopg.errors.LockNotAvailable:
                self.run("ROLLBACK TO locking; RELEASE locking")
        holders = self.run(
            """SELECT DISTINCT relation::regclass::text, pid FROM pg_catalog.pg_locks
               WHERE granted AND pid != pg_backend_pid() AND relation = ANY(%s::regclass[])
                 AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
               ORDER BY 1, 2 LIMIT 5""",
            [table.sql for table in tables],
        )
        who = "; ".join(f"{name} by server process {pid}" for name, pid in holders) or ", ".join(map(str, tables))
        raise TimedOutError(f"Another session has the warehouse locked: {who}.", _WAIT_HINT)

    def copy(
        self,
        target: str,
        files: Iterable[Path],
        on_rows: Callable[[int], None] = lambda rows: None,
        freeze: bool = False,
    ) -> None:
        """Send the files in one statement. `on_rows` hears of each further lot of rows that has gone."""
        with self._connection.cursor().copy(f"COPY {target} FROM STDIN (FREEZE {freeze})") as copy:
            for file in files:
                with file.open("rb") as rows:
                    while block := rows.read(_BLOCK_BYTES):
                        self._cancel.check()
                        copy.write(block.replace(b"\0", "\ufffd".encode()))  # PostgreSQL's text cannot hold a NUL
                        _drain(self._connection.pgconn)
                        on_rows(block.count(b"\n"))


def _drain(pgconn: psycopg.pq.abc.PGconn) -> None:
    """Or libpq would take the whole file into memory when the server is the slower."""
    while pgconn.flush():
        readable, _, _ = select.select([pgconn.socket], [pgconn.socket], [], 0.1)
        if readable:
            pgconn.consume_input()


@contextmanager
def warehouse_at(database: Database, password: str | None, cancel: Cancel) -> Iterator[Warehouse]:
    with postgres.connect(database, password, cancel) as connection:
        if connection.info.server_version < OLDEST_VERSION * 10_000:
            version = connection.info.parameter_status("server_version")
            message = f"The exporter needs PostgreSQL {OLDEST_VERSION} or later, and this server is {version}."
            raise HullError(message, "Upgrade it, or name another server.")
        try:
            with libpq.query_errors(connection):
                yield Warehouse(connection, cancel)
        except ConnectionLostError as error:
            raise HullError(error.message, f"{error.hint} {_NOTHING_LOST}") from error
        except QueryError as error:
            raise _explained(error) from error


def _explained(error: QueryError) -> HullError:
    cause = error.__cause__
    if isinstance(cause, psycopg.errors.LockNotAvailable | psycopg.errors.DeadlockDetected):
        return TimedOutError("Another session has rows or tables of the warehouse locked.", _WAIT_HINT)
    remedy: Remedy | None = None
    hint = error.hint or "Check the server's log, and any constraint or trigger that was added to the tables."
    if isinstance(cause, psycopg.errors.InsufficientPrivilege):
        hint = "A dry run, or the connector's Delivery tab, names the GRANT that is missing."
    if isinstance(cause, psycopg.errors.ForeignKeyViolation):
        hint, remedy = "A key from a table of yours needs ON DELETE CASCADE or SET NULL.", "send_everything"
    return HullError(f"The warehouse refused the delivery: {error.message}", f"{hint} {_NOTHING_LOST}", remedy=remedy)
