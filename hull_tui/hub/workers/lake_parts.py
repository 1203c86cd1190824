"""Filling a temporary table from queries that workers run on the lake."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from hull_tui.errors import HullError
from hull_tui.hub.sql.literals import literal, text_list
from hull_tui.hub.storage.folder import HubFolder
from hull_tui.hub.store.session import Session
from hull_tui.hub.workers.part import Part
from hull_tui.hub.workers.pool import Workers

if TYPE_CHECKING:
    from hull_tui.hub.storage.lake.address import LakeAddress

PART_ROWS = 4_000_000  # at most
_SNAPSHOT = "FROM ducklake_current_snapshot('hub')"

Save = Callable[[str], None]  # runs a SELECT, whose rows are the result

_by_session: WeakKeyDictionary[Session, "LakeWorkers"] = WeakKeyDictionary()


@dataclass(frozen=True)
class Query:
    """A function that has `save` run a SELECT, and the files that it finds in its folder."""

    run: Callable[[Session, Path, Save], None]
    inputs: Sequence[Path] = ()


@dataclass(frozen=True)
class LakeWorkers:
    workers: Workers
    lake: "LakeAddress"
    folder: HubFolder

    @contextmanager
    def serving(self, session: Session) -> Iterator[None]:
        _by_session[session] = self
        try:
            yield
        finally:
            self.workers.close()

    def count_parts(self, rows: int) -> int:
        """Into how many to split work on that many rows: none if it is to be done here."""
        threads = self.workers.would_take(rows) and self.workers.count_threads()
        return threads and max(threads, ceil(rows / PART_ROWS))

    def fill(self, session: Session, table: str, queries: Sequence[Query], phase: str, rows: int) -> bool:
        """Add the queries' rows to the table, as the lake's writer. Returns False, and adds none, if any fails."""

        def on_done(count: int) -> None:
            self.workers.report(f"{phase} on workers", rows * count // len(queries), rows)

        on_done(0)
        snapshot, names = session.one(_SNAPSHOT), [f"{number}.result" for number in range(len(queries))]
        with self.folder.spool_folder() as folder:
            parts = [
                Part(partial(_save_result, each.run, snapshot, name), folder, each.inputs, self.lake)
                for each, name in zip(queries, names, strict=True)
            ]
            if not self.workers.run(parts, on_done):
                return False
            files = text_list([str(folder / name) for name in names])
            session.run(f"INSERT INTO {table} FROM read_parquet({files}, hive_partitioning = false)")
        return True


def workers_of(session: Session) -> LakeWorkers | None:
    """Those that can see what the session does: it is on a lake, and has no transaction that they would miss."""
    found = _by_session.get(session)
    return found if found and not session.in_transaction and found.workers.address else None


def _save_result(
    run: Callable[[Session, Path, Save], None], snapshot: int, name: str, session: Session, folder: Path
) -> None:
    def copy(select: str) -> None:
        with session.transaction(keep=False, read_only=True):
            if session.one(_SNAPSHOT) != snapshot:
                raise HullError("It finds the lake at another snapshot than the writer does.")
            # A dictionary would take -0.0 for 0.0.
            session.run(f"COPY ({select}) TO {literal(str(folder / name))} (format parquet, dictionary_size_limit 0)")

    run(session, folder, lambda select: session.with_enough_memory(partial(copy, select)))
