"""What an engine's `driver` module provides, and what it is given."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from hull_tui.cancel import Cancel
from hull_tui.databases.settings import Database
from hull_tui.databases.statement import Statement
from hull_tui.spool.writer import SpoolWriter


class QueryRequest(NamedTuple):
    """One attempt at a query: where it runs, and where its rows go."""

    database: Database
    password: str | None
    statement: Statement
    cancel: Cancel
    writer: SpoolWriter
    on_columns: Callable[[list[str]], None]
    on_warning: Callable[[str], None]
    time_limit_ms: int | None  # replaces the server's own limit


class Driver(Protocol):
    def greet(self, database: Database, password: str | None, cancel: Cancel) -> str:
        """Log in, and say in one line to what."""

    def read(self, request: QueryRequest) -> None:
        """Run the statement without changing the database, and give its rows to the writer."""
