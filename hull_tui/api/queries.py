"""Operations that run users' SQL on the hub."""

import codecs
import marshal
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hull_tui.api.calls import OnWait, ignore
from hull_tui.api.current_hub import CurrentHub
from hull_tui.api.operations import operation
from hull_tui.cancel import Cancel
from hull_tui.errors import TimedOutError, UsageError
from hull_tui.hub import Hub
from hull_tui.hub.derived.outdated_values import outdated_values
from hull_tui.hub.queries.profiles import ProfileList, select_profiles
from hull_tui.hub.queries.statistics import view_columns
from hull_tui.hub.queries.user_query import columns_of, query
from hull_tui.hub.store import user_sql
from hull_tui.hub.store.session import Session
from hull_tui.roles import is_remote
from hull_tui.settings.model import Settings
from hull_tui.spool import Kind

QueryUse = Literal["segment", "computed", "file_exporter"]

Ending = Literal[".csv", ".jsonl", ".ndjson", ".parquet"]
_PIECE_BYTES = 1 << 20
_MOST_CELLS = 1_000_000  # of the first rows, which a front holds in memory
_MOST_SERVED_BYTES = 2 << 30  # so that one member's endless result does not fill the server's disk


@dataclass(frozen=True)
class ResultPage:
    names: list[str]
    kinds: list[Kind]
    rows: list[tuple[str | None, ...]]
    problem: str  # why the rows may be wrong, and cannot be saved
    warnings: list[str]


@dataclass(frozen=True)
class FirstRows(ResultPage):
    truncated: bool
    seconds: float


@dataclass(frozen=True)
class SavedFile:
    path: str
    rows: int
    warnings: list[str]


@dataclass(frozen=True)
class FilePiece:
    data: bytes
    size: int  # of the whole file, as are the next two
    rows: int
    warnings: list[str]


class Queries:
    def __init__(self, folder: Path, hub: Hub, current: CurrentHub) -> None:
        self._folder = folder
        self._hub = hub
        self._current = current

    @operation("viewer")
    def views(self, cancel: Cancel) -> dict[str, list[tuple[str, str, str]]]:
        """Each column by view: its name, that name in SQL, and its type."""
        with self._hub.session(cancel) as session:
            return view_columns(session)

    @operation("viewer", "query")
    def run(self, sql: str, cancel: Cancel, json: bool = False, on_wait: OnWait = ignore) -> Iterator[ResultPage]:
        """The result in pages, of which there is at least one. Cells are text, or with `json` JSON text."""
        # Through a file, so that a slow reader never keeps others from the hub.
        with self._hub.spool_folder() as folder, tempfile.SpooledTemporaryFile(1 << 20, dir=str(folder)) as file:
            with self._current.session(cancel, on_wait, needs_edits=False) as session:
                doubts = _doubts(session, sql)
                with query(session, sql, json) as result:
                    sizes = []
                    for batch in result.batches:
                        sizes.append(file.write(marshal.dumps(batch, 2)))
                        _check_size(file.tell())
            file.seek(0)
            for size in sizes or [0]:
                cancel.check()
                yield ResultPage(result.names, result.kinds, marshal.loads(file.read(size)) if size else [], *doubts)

    @operation("viewer", "query")
    def first_rows(self, sql: str, cancel: Cancel, limit: int, timeout: float, on_wait: OnWait = ignore) -> FirstRows:
        """Up to `limit` rows as text, and fewer of a very wide result."""
        with self._current.session(cancel, on_wait, needs_edits=False) as session:
            started, doubts = time.monotonic(), _doubts(session, sql)
            limit = min(limit, _MOST_CELLS // len(columns_of(session, sql).names))
            try:
                with user_sql.time_limit(session, timeout), query(session, sql, False, limit + 1) as result:
                    rows = [row for batch in result.batches for row in batch]
            except user_sql.TooSlowError as error:
                raise TimedOutError(error.message, error.hint) from None
        seconds = time.monotonic() - started
        return FirstRows(result.names, result.kinds, rows[:limit], *doubts, len(rows) > limit, seconds)

    def save(
        self,
        what: str | ProfileList,
        path: str,
        cancel: Cancel,
        replace: bool = False,
        bom: bool = False,
        on_wait: OnWait = ignore,
    ) -> SavedFile:
        """Write all rows of a query or a list to a file on this machine, in the format of its ending.

        Without `replace`, a file that is there raises FileTakenError. `bom` starts a CSV with a byte-order mark.
        """
        from hull_tui.connectors.destinations.file.target import Target

        target = Target(self._folder, path, replace=replace)
        target.check()
        with self._result_file(what, target.ending, bom, cancel, on_wait) as (file, rows, warnings):
            target.take(file, cancel)
        return SavedFile(str(target.path), rows, warnings)

    @operation("viewer", "query")
    def download(
        self, what: str | ProfileList, ending: Ending, cancel: Cancel, bom: bool = False, on_wait: OnWait = ignore
    ) -> Iterator[FilePiece]:
        """All rows of a query or a list as a file, in pieces, of which there is at least one."""
        with self._result_file(what, ending, bom, cancel, on_wait) as (file, rows, warnings), file.open("rb") as opened:
            size = file.stat().st_size
            for _ in range(0, size or 1, _PIECE_BYTES):
                cancel.check()
                yield FilePiece(opened.read(_PIECE_BYTES), size, rows, warnings)

    @operation("viewer")
    def settings_from(self, sql: str, use: QueryUse, cancel: Cancel, on_wait: OnWait = ignore) -> Settings:
        """The unsaved settings of a segment, a computation or a file exporter that does what the query does."""
        from hull_tui.api.query_settings import as_computation, as_segment
        from hull_tui.connectors.destinations.file import FileExporter
        from hull_tui.hub.queries.segment_use import check_query

        with self._current.session(cancel, on_wait) as session:
            check_query(session, sql)
            if use == "file_exporter":
                return FileExporter(query=sql.strip())
            return as_segment(session, sql) if use == "segment" else as_computation(session, sql)

    @contextmanager
    def _result_file(
        self, what: str | ProfileList, ending: str, bom: bool, cancel: Cancel, on_wait: OnWait
    ) -> Iterator[tuple[Path, int, list[str]]]:
        """A temporary file with all rows, their number, and any warnings."""
        from hull_tui.hub.queries.result_file import write_result
        from hull_tui.hub.queries.segment_use import check_query, check_segments, outdated_segments

        with self._hub.spool_folder() as spool:
            file = spool / "result"
            with self._current.session(cancel, on_wait) as session:
                if isinstance(what, str):
                    sql, warnings = what, check_query(session, what)
                else:
                    sql = select_profiles(session, what)
                    warnings = check_segments(session, {what.segment} if what.segment else set())
                    warnings += outdated_segments(session)
                    warnings += [each.text for each in outdated_values(session, sql)]
                with _size_limit(session, file):
                    rows = write_result(session, sql, file, ending)
            yield _with_bom(file) if bom and ending == ".csv" else file, rows, warnings


def _doubts(session: Session, sql: str) -> tuple[str, list[str]]:
    """The query's problem, or else its warnings."""
    from hull_tui.hub.queries.segment_use import UnusableSegmentError, check_query

    try:
        return "", check_query(session, sql)
    except UnusableSegmentError as error:
        return str(error), []


def _check_size(size: int) -> None:
    if is_remote() and size > _MOST_SERVED_BYTES:
        message = f"The result is larger than the server's limit of {_MOST_SERVED_BYTES >> 30} GB."
        raise UsageError(message, "Ask for fewer rows or columns, or use a file exporter.")


@contextmanager
def _size_limit(session: Session, file: Path) -> Iterator[None]:
    """Stop the block's statement once a member's file is too large. DuckDB has no such limit of its own."""
    left, size, is_limited = threading.Event(), 0, is_remote()

    def watch() -> None:
        nonlocal size
        while is_limited and not left.wait(0.1):
            with suppress(FileNotFoundError):
                size = file.stat().st_size
            if size > _MOST_SERVED_BYTES:
                session.cursor.interrupt()

    watcher = threading.Thread(target=watch, name="hull-size-limit", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        left.set()
        watcher.join()
        _check_size(size)


def _with_bom(file: Path) -> Path:
    marked = file.with_name("marked")
    with file.open("rb") as source, marked.open("wb") as copy:
        copy.write(codecs.BOM_UTF8)
        shutil.copyfileobj(source, copy)
    return marked
