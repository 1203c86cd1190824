"""The lake as the hub's storage. Any number of processes have it open, and only writers take turns."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from hull_tui.cancel import Cancel
from hull_tui.errors import HullError, NewerFormatError, UsageError
from hull_tui.hub.storage import MovedError, OnWait
from hull_tui.hub.storage.folder import FILE, LAKE, HubFolder
from hull_tui.hub.storage.lake import upkeep
from hull_tui.hub.storage.lake.address import Credentials, LakeAddress
from hull_tui.hub.storage.lake.connection import attached, lake_session
from hull_tui.hub.storage.lake.copies import copy_to_file
from hull_tui.hub.storage.lake.readers import Readers
from hull_tui.hub.storage.lake.session import LakeSession
from hull_tui.hub.storage.locks import take_turn, try_lock
from hull_tui.hub.store import schema
from hull_tui.hub.store.session import Session

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

UPKEEP_SNAPSHOTS = 25  # so many commits lie between two compactions
PURGE_PATIENCE_SECONDS = 10.0  # for readers, who keep erased rows' files in use
_UPKEEP_PATIENCE_SECONDS = 0.5
_REWRITTEN = "rewritten"  # in the mark, once only the old files are left to delete


class LakeStorage:
    def __init__(self, folder: HubFolder, address: LakeAddress) -> None:
        self.address = address
        self.readers = Readers(folder.locks)
        self._folder = folder
        self._unpublished = folder.locks / "writer-began"  # if it is there and nobody writes, a writer was killed
        self._upkept = folder.locks / f"upkept-{address.name}"
        self._unused = folder.locks / f"unused-files-{address.name}"  # if it is there, they wait for a reader to end
        self._guard = threading.Lock()
        self._open: ExitStack | None = None  # opening takes long, so the instance stays between sessions
        self._connection: DuckDBPyConnection
        self._credentials = Credentials()
        self._sessions = 0
        self._should_close = False

    @contextmanager
    def session(self, cancel: Cancel, on_wait: OnWait) -> Iterator[Session]:
        self._join(cancel)
        try:
            with self._new_session(cancel) as session:
                self.readers.add(session)
                try:
                    self._check_in_use()
                    if self._unpublished.exists():
                        with self._turn_if_free() as is_free:
                            if is_free:
                                self._publish_head()
                    yield session
                finally:
                    self.readers.remove(session)
            if self._folder.rewrite_mark.exists():
                with self._turn_if_free() as is_free:  # or else that writer does it
                    if is_free:
                        self._purge(patience=0)
        except HullError as error:
            self._should_close |= type(error) is HullError  # the next session then connects anew
            raise
        finally:
            self._leave()

    @contextmanager
    def writing(self, session: Session, on_wait: OnWait) -> Iterator[None]:
        assert not session.in_transaction
        self.readers.remove(session)  # or the writer before it would wait for it in vain
        try:
            with self.turn(session.cancel, on_wait):
                self._unpublished.touch()
                mark_before = self._mark()
                try:
                    yield
                finally:
                    self._publish_head()
                if self._mark() is None:
                    self._keep_up(session.cancel, session.has_rebuilt)
                elif self._mark() != mark_before:
                    self._purge(PURGE_PATIENCE_SECONDS)
        finally:
            self.readers.add(session)

    @property
    def has_writer(self) -> bool:
        with self._turn_if_free() as is_free:
            return not is_free

    @contextmanager
    def copied_to(self, target: Path, cancel: Cancel, on_wait: OnWait) -> Iterator[None]:
        with self.turn(cancel, on_wait):
            head = copy_to_file(self._folder, self.address, target / FILE, cancel)
            (target / self._folder.head_file.name).write_text(str(head))
            yield

    def close(self) -> None:
        with self._guard:
            self._should_close = True
            self._close_if_due()

    @contextmanager
    def turn(self, cancel: Cancel, on_wait: OnWait) -> Iterator[None]:
        """Be the only writer among the workspace's processes. The catalog's fence stops any other."""
        lock = self._writer_lock()
        take_turn(self._folder.locks / "writer-gate.lock", lambda: try_lock(lock), cancel, on_wait)
        try:
            self._check_in_use()
            yield
        finally:
            lock.release()

    @contextmanager
    def _turn_if_free(self) -> Iterator[bool]:
        lock = self._writer_lock()
        try:
            yield try_lock(lock) and self._is_in_use()
        finally:
            lock.release()

    def _writer_lock(self) -> FileLock:
        return FileLock(self._folder.locks / "writer.lock")

    def _is_in_use(self) -> bool:
        current = LakeAddress.read(self._folder.lake_file)
        return current is not None and current.name == self.address.name

    def _check_in_use(self) -> None:
        if not self._is_in_use():
            raise MovedError

    @contextmanager
    def _new_session(self, cancel: Cancel) -> Iterator[LakeSession]:
        with lake_session(self._connection, self.address, self._credentials, cancel) as session:
            yield session

    def _publish_head(self) -> None:
        with suppress(HullError, OSError), self._new_session(Cancel()) as session:
            if self._folder.publish_head(session):
                self._unpublished.unlink()

    def _mark(self) -> str | None:
        """What the mark that asks for a purge says, if it is there. Only with the turn does that stay true."""
        return self._folder.rewrite_mark.read_text() if self._folder.rewrite_mark.exists() else None

    def _keep_up(self, cancel: Cancel, has_rebuilt: bool) -> None:
        # The run has committed, so it must not fail. The next writer tries again.
        with suppress(HullError, OSError), self._new_session(cancel) as session:
            last = self._upkept.read_text() if self._upkept.exists() else ""
            if is_due := upkeep.newest_snapshot(session) >= int(last or 0) + UPKEEP_SNAPSHOTS:
                upkeep.compact(session)
                self._upkept.write_text(str(upkeep.newest_snapshot(session)))
            if is_new := is_due or has_rebuilt:
                self._unused.touch()
            if self._unused.exists() and self.readers.outwait(_UPKEEP_PATIENCE_SECONDS * is_new, cancel):
                upkeep.delete_unused_files(session, orphans_too=True)
                self._unused.unlink()

    def _purge(self, patience: float) -> None:
        """Take deleted rows out of every file. If that fails, the mark stays, for the next session that ends."""
        mark = self._folder.rewrite_mark
        with suppress(HullError, OSError), self._new_session(Cancel()) as session:
            if mark.read_text() != _REWRITTEN:  # it raises if another has just finished
                upkeep.rewrite_files_with_deleted_rows(session)
                mark.write_text(_REWRITTEN)
            if self.readers.outwait(patience, session.cancel):
                upkeep.delete_unused_files(session, orphans_too=True)
                self._folder.remove_file()  # a move that was killed at its very end leaves one
                self._folder.remove_abandoned_folders()
                mark.unlink()

    def _join(self, cancel: Cancel) -> None:
        with self._guard:
            if not self._open:
                self._open, self._should_close = self._connect(cancel), False
            self._sessions += 1

    def _connect(self, cancel: Cancel) -> ExitStack:
        self._claim()
        self._credentials = self.address.credentials(cancel)
        with ExitStack() as stack:
            spill = stack.enter_context(self._folder.spill_folder())
            self._connection = stack.enter_context(
                attached(self.address, self._credentials, spill, [self._folder.spools])
            )
            with self._new_session(cancel) as session:
                self.readers.add(session)
                try:
                    if (found := session.one("SELECT format FROM store.hub")) > schema.FORMAT:
                        raise NewerFormatError("The lake", found, schema.FORMAT)
                    self._folder.check_head(session, "The lake")
                finally:
                    self.readers.remove(session)
            return stack.pop_all()

    def _claim(self) -> None:
        """Follow a workspace that was moved, and refuse one that was copied: two journals cannot share a hub."""
        here, before = self._folder.path.resolve(), Path(self.address.workspace)
        if here == before.resolve():
            return
        if (theirs := LakeAddress.read(before / LAKE)) and theirs.name == self.address.name:
            message = f"This is a copy of the workspace {before}, and would write to the same lake."
            raise UsageError(message, "For a copy with a hub of its own, make a backup of that workspace.")
        self.address = replace(self.address, workspace=str(here))
        self.address.write(self._folder.lake_file)

    def _leave(self) -> None:
        import duckdb

        with self._guard:
            self._sessions -= 1
            if not self._sessions and not self._should_close:
                with suppress(duckdb.Error):
                    Session(self._connection, Cancel()).reset_memory_limit()
            self._close_if_due()

    def _close_if_due(self) -> None:
        if self._open and self._should_close and not self._sessions:
            stack = self._open
            self._open = None
            stack.close()
