"""The hub as one DuckDB file. DuckDB admits one process, so the file is open only while in use."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from hull_tui.cancel import Cancel
from hull_tui.errors import IF_DAMAGED, HullError, storage_hint
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.storage import MovedError, OnWait
from hull_tui.hub.storage.folder import HubFolder
from hull_tui.hub.storage.locks import take_turn, try_lock, wait_for
from hull_tui.hub.store import schema
from hull_tui.hub.store.migration import Importers, migrate
from hull_tui.hub.store.session import Session, connect, session_on

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_IDLE_POLL_SECONDS = 0.05
_HEADER_BYTES = 3 * 4096  # DuckDB writes these first, and opens no file that has fewer


class FileStorage:
    def __init__(self, folder: HubFolder, was_used: Callable[[], bool], importers: Callable[[], Importers]) -> None:
        self._folder = folder
        self._file = folder.file
        self._was_used = was_used
        self._importers = importers
        self._gate = folder.locks / "gate.lock"
        self._file_lock = FileLock(folder.locks / "hub.lock", thread_local=False)
        self._guard = threading.Lock()
        self._writer = threading.Lock()
        self._connection: DuckDBPyConnection | None = None
        self._sessions = 0
        self._inside: list[Cancel] = []  # each open session's
        self._wanted_since: float | None = None  # by somebody who needs the file closed
        self._linger_seconds = self._left_at = 0.0
        self._must_close = False  # after a write or a failure, which closing settles

    @contextmanager
    def session(self, cancel: Cancel, on_wait: OnWait) -> Iterator[Session]:
        take_turn(self._gate, self._join, cancel, on_wait)
        self._inside.append(cancel)
        try:
            assert self._connection
            with session_on(self._connection, cancel) as session:
                yield session
        except BaseException:
            self._must_close = True
            raise
        finally:
            self._inside.remove(cancel)
            self._leave()

    def seconds_blocked_by(self, cancel: Cancel) -> float:
        """While it is `kept_open`: how long somebody has waited for the file, if this job has a session."""
        since = self._wanted_since
        return time.monotonic() - since if since and cancel in self._inside else 0

    @contextmanager
    def kept_open(self, seconds: float) -> Iterator[None]:
        """During the block, leave the file open that long after a read, unless somebody waits for it."""
        ended = threading.Event()

        def close_when_idle() -> None:
            while not ended.wait(_IDLE_POLL_SECONDS):
                with suppress(Exception), self._guard:  # the next to open it hears of a fault
                    now, is_wanted = time.monotonic(), self._connection and self._is_wanted()
                    self._wanted_since = (self._wanted_since or now) if is_wanted else None
                    if is_wanted or now - self._left_at > seconds:
                        self._close_if_unused()

        closer = threading.Thread(target=close_when_idle, name="hull-idle", daemon=True)
        closer.start()
        self._linger_seconds = seconds
        try:
            yield
        finally:
            ended.set()
            closer.join()
            with self._guard:
                self._linger_seconds = 0
                self._close_if_unused()

    @contextmanager
    def writing(self, session: Session, on_wait: OnWait) -> Iterator[None]:
        wait_for(lambda: self._writer.acquire(blocking=False), session.cancel, on_wait)
        self._must_close = True
        try:
            yield
        finally:
            self._writer.release()
            self._publish_head()

    @property
    def has_writer(self) -> bool:
        return False  # readers of a file wait for writers anyway

    @contextmanager
    def copied_to(self, target: Path, cancel: Cancel, on_wait: OnWait) -> Iterator[None]:
        with self.closed(cancel, on_wait):
            self._check_in_use()
            files = (self._file, Path(f"{self._file}.wal"), self._folder.rewrite_mark, self._folder.head_file)
            copies = [Path(shutil.copy(file, target)) for file in files if file.exists()]
            yield
        for copy in copies:
            with copy.open("r+b") as opened:
                os.fsync(opened)

    @contextmanager
    def closed(self, cancel: Cancel, on_wait: OnWait) -> Iterator[None]:
        """Keep the file closed, in every process, for the length of the block."""
        lock = FileLock(self._file_lock.lock_file)
        take_turn(self._gate, lambda: try_lock(lock), cancel, on_wait)
        try:
            yield
        finally:
            lock.release()

    def _check_in_use(self) -> None:
        if self._folder.lake_file.exists():
            raise MovedError

    def _publish_head(self) -> None:
        import duckdb

        assert self._connection
        with suppress(duckdb.Error), self._connection.cursor() as cursor:
            self._folder.publish_head(Session(cursor, Cancel()))

    def _join(self) -> bool:
        with self._guard:
            if not self._connection:
                if not try_lock(self._file_lock):
                    return False
                try:
                    self._connection = self._open()
                    self._publish_head()
                except BaseException:
                    self._connection = None
                    self._file_lock.release()
                    raise
            self._sessions += 1
            return True

    def _open(self) -> "DuckDBPyConnection":
        import duckdb

        self._check_in_use()
        # Importers would skip what a new or an older hub lacks, and exporters would delete it from warehouses.
        if not self._file.exists() or self._file.stat().st_size < _HEADER_BYTES:
            if self._folder.head() or self._was_used():
                raise HullError(f"{self._file} is missing or empty, though it has been in use.", IF_DAMAGED)
            self._file.unlink(missing_ok=True)  # its creation was cut short
        shutil.rmtree(f"{self._file}.tmp", ignore_errors=True)  # rows that a killed process had spilled
        with ExitStack() as on_failure:
            try:
                connection = on_failure.enter_context(connect(self._file, self._folder.spools))
                session = Session(connection, Cancel())
                if schema.ensure(session, self._file) < schema.FORMAT:
                    with session_on(connection, Cancel()) as own:
                        own.with_enough_memory(lambda: migrate(own, self._importers()))
                self._folder.check_head(session, self._file)
            except (duckdb.Error, UnicodeDecodeError) as error:
                raise self._cannot_open(str(error).splitlines()[0].rstrip(".!")) from error
            on_failure.pop_all()
            return connection

    def _cannot_open(self, reason: str) -> HullError:
        import duckdb

        if "Trying to read a database file with version number" in reason:
            message = f"{self._file} was written by a newer DuckDB than the {duckdb.__version__} that is installed."
            return HullError(message, "Nothing is damaged. Upgrade the package duckdb to open it.")
        otherwise = "Close the other program that has it open." if "set lock" in reason else IF_DAMAGED
        return HullError(f"Cannot open {self._file}: {reason}.", storage_hint(reason) or otherwise)

    def _leave(self) -> None:
        with self._guard:
            self._sessions -= 1
            self._left_at = time.monotonic()
            if self._must_close or not self._linger_seconds or self._folder.rewrite_mark.exists():
                self._close_if_unused()

    def _is_wanted(self) -> bool:
        gate = FileLock(self._gate)
        is_free = try_lock(gate)
        gate.release()
        return not is_free

    def _close_if_unused(self) -> None:
        if not self._sessions and self._connection:
            try:
                self._close(self._connection)
            finally:
                self._connection, self._must_close = None, False
                self._file_lock.release()

    def _close(self, connection: "DuckDBPyConnection") -> None:
        import duckdb

        # A rewrite that fails, as on a full disk, keeps its mark and is tried at the next close.
        with connection, suppress(duckdb.Error, OSError):
            if not self._folder.rewrite_mark.exists():
                return
            with self._folder.spool_folder() as folder:
                fresh = folder / "fresh"
                session = Session(connection, Cancel())
                session.make_room(session.one("SELECT count(*) FROM store.attributes"))
                session.run(
                    f"ATTACH {literal(str(fresh))} AS fresh; COPY FROM DATABASE hub TO fresh; DETACH fresh; CHECKPOINT"
                )
                connection.close()
                fresh.replace(self._file)
            self._folder.rewrite_mark.unlink()
