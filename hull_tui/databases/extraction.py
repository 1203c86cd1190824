"""Runs a query into a spool, on any engine, with its time-out and retries."""

from collections.abc import Callable, Mapping
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import cast

from hull_tui.cancel import Cancel, time_limit
from hull_tui.databases import failures
from hull_tui.databases.driver import Driver, QueryRequest
from hull_tui.databases.settings import Database
from hull_tui.databases.statement import Statement
from hull_tui.errors import HullError, TimedOutError
from hull_tui.spool import Column, Piece, Spool
from hull_tui.spool.writer import SpoolWriter

RETRY_PAUSES = (0.5, 2.0, 5.0)
_THROTTLED_FACTOR = 10
_LIMIT_HINT = "Allow more with the importer's timeout_minutes (Time limit), or make the query faster."


def _driver(database: Database) -> Driver:
    return cast(Driver, import_module(".driver", database.engine.__module__))


def check_connection(database: Database, password: str | None, cancel: Cancel) -> str:
    """Log in, and say in one line to what."""
    return _driver(database).greet(database, password, cancel)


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
    time_limit_minutes: int | None = None,
    on_columns: Callable[[list[str]], None] = lambda names: None,
    on_rows: Callable[[int], None] = lambda count: None,
    on_piece: Callable[[Piece, list[Column]], None] = lambda piece, columns: None,
    on_warning: Callable[[str], None] = lambda message: None,
) -> Spool:
    """Write the query's rows to files in `folder`. A failure leaves none.

    `on_piece` gets each full file while more rows come, with kinds that later values may still change.
    After a passing error, such as a dropped connection, the query starts over, and so do the calls.
    `timeout` is for all attempts together. `time_limit_minutes` is for each, and replaces the server's own limit.
    """
    statement = Statement(query, database.type, placeholders)
    driver = _driver(database)
    seconds = None if time_limit_minutes is None else time_limit_minutes * 60
    ms = None if seconds is None else round(seconds * 1000)

    def attempt(cancel: Cancel) -> Spool:
        message = f"The query did not finish within its time limit of {time_limit_minutes} min."
        with time_limit(cancel, seconds, message, _LIMIT_HINT) as limited:
            writer = SpoolWriter(folder, limit, limited, on_rows, on_piece)
            try:
                driver.read(QueryRequest(database, password, statement, limited, writer, on_columns, on_warning, ms))
                return writer.finish()
            except BaseException:
                writer.discard()
                raise

    message = f"The database gave no result within {timeout or 0:g} s."
    try:
        with time_limit(cancel, timeout, message) as limited:
            return _with_retries(attempt, limited, on_warning, can_wait=timeout is None)
    except OSError as error:
        raise HullError(f"Could not write in {folder}: {error.strerror}.", "Check the free space there.") from error
    except failures.TimeLimitError as error:
        hint = _LIMIT_HINT if seconds is None else "timeout_minutes does not lift this one. Ask the administrator."
        raise TimedOutError(f"The server's own time limit stopped the query: {error.message}", hint) from error


def _with_retries(
    attempt: Callable[[Cancel], Spool], cancel: Cancel, on_warning: Callable[[str], None], can_wait: bool
) -> Spool:
    # A server that was there a moment ago may be restarting. One that never was is reported at once.
    unavailable: type[HullError] = failures.BusyError
    for number, pause in enumerate(RETRY_PAUSES, 1):
        try:
            return attempt(cancel)
        except (failures.ConnectionLostError, failures.ContentionError, unavailable) as error:
            on_warning(f"{error.message} Starting over (retry {number} of {len(RETRY_PAUSES)}).")
            factor = _THROTTLED_FACTOR if can_wait and isinstance(error, failures.ThrottledError) else 1
        unavailable = failures.UnavailableError
        cancel.sleep(pause * factor)
    return attempt(cancel)
