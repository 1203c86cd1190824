"""Running a query into a spool, on any engine, with its time-out and retries."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from hull_tui.cancel import Cancel
from hull_tui.databases.failures import ConnectionLostError, UnreachableError
from hull_tui.databases.job import Job
from hull_tui.databases.spooling import SpoolWriter
from hull_tui.databases.statement import Statement
from hull_tui.errors import CancelledError, HullError, TimedOutError
from hull_tui.settings.model import Database
from hull_tui.spool import Column, Piece, Spool

RETRY_PAUSES = (0.5, 2.0, 5.0)


class _Engine(Protocol):
    """What the module named after a database type provides."""

    def read(self, job: Job) -> None: ...

    def greet(self, database: Database, password: str | None, cancel: Cancel) -> str: ...


def _engine(database: Database) -> _Engine:
    return cast(_Engine, import_module(f"hull_tui.databases.{database.type}"))


def check_connection(database: Database, password: str | None, cancel: Cancel) -> str:
    """Log in, and say in one line to what."""
    return _engine(database).greet(database, password, cancel)


def extract(
    database: Database,
    password: str | None,
    query: str,
    *,
    placeholders: Mapping[str, datetime],
    folder: Path,
    cancel: Cancel,
    limit: int | None = None,
    timeout: float | None = None,
    on_columns: Callable[[list[str]], None] = lambda names: None,
    on_rows: Callable[[int], None] = lambda count: None,
    on_piece: Callable[[Piece, list[Column]], None] = lambda piece, columns: None,
    on_warning: Callable[[str], None] = lambda message: None,
) -> Spool:
    """Write the query's rows to files in `folder`. A failure leaves none.

    `on_piece` gets each full file while more rows come, with kinds that later values may still change.
    After a dropped connection the query starts over, and so do the calls.
    """
    statement = Statement(query, database.type, placeholders)
    engine = _engine(database)

    def attempt(cancel: Cancel) -> Spool:
        writer = SpoolWriter(folder, limit, cancel, on_rows, on_piece)
        try:
            engine.read(Job(database, password, statement, cancel, writer, on_columns, on_warning))
            return writer.finish()
        except BaseException:
            writer.discard()
            raise

    with _write_errors(folder), _time_limit(cancel, timeout) as limited:
        return _retrying(attempt, limited, on_warning)


def _retrying(attempt: Callable[[Cancel], Spool], cancel: Cancel, on_warning: Callable[[str], None]) -> Spool:
    # A server that was there a moment ago may be restarting. One that never was is reported at once.
    passing: tuple[type[HullError], ...] = (ConnectionLostError,)
    for number, pause in enumerate(RETRY_PAUSES, 1):
        try:
            return attempt(cancel)
        except passing as error:
            on_warning(f"{error.message} Starting over (retry {number} of {len(RETRY_PAUSES)}).")
        passing = (ConnectionLostError, UnreachableError)
        cancel.sleep(pause)
    return attempt(cancel)


class _Deadline(Cancel):
    """Another's cancel, which time running out also requests."""

    def __init__(self, parent: Cancel, seconds: float) -> None:
        super().__init__()
        self._parent = parent
        self._end = time.monotonic() + seconds

    @property
    def requested(self) -> bool:
        return self._parent.requested or time.monotonic() >= self._end

    def sleep(self, seconds: float) -> None:
        self._parent.sleep(min(seconds, self._end - time.monotonic()))
        self.check()


@contextmanager
def _time_limit(cancel: Cancel, seconds: float | None) -> Iterator[Cancel]:
    try:
        yield cancel if seconds is None else _Deadline(cancel, seconds)
    except CancelledError:
        if cancel.requested or seconds is None:
            raise
        raise TimedOutError(f"The database gave no result within {seconds:g} s.") from None


@contextmanager
def _write_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HullError(f"Could not write in {folder}: {error.strerror}.", "Check the free space there.") from error
