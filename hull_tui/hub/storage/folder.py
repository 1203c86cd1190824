"""What the hub keeps in the workspace on any storage: spools, locks, and notes that are read without opening it."""

import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from hull_tui.errors import HullError
from hull_tui.hub.storage.locks import try_lock
from hull_tui.hub.store.commits import head
from hull_tui.hub.store.session import Session

FILE = "hub.duckdb"
LAKE = "lake.json"


class HubFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.file = path / FILE
        self.lake_file = path / LAKE  # while it is there, the hub is in that lake
        self.unused_lake_file = path / "unused-lake.json"
        self.locks = path / "locks"
        self.spools = path / "spool"
        self.spools.mkdir(exist_ok=True)
        self.rewrite_mark = path / "rewrite-due"
        self.head_file = path / "head"
        self._spills = path / "spill"
        self._publishing = threading.Lock()

    def head(self) -> int:
        try:
            return int(self.head_file.read_text())
        except (FileNotFoundError, ValueError):
            return 0

    def changed_at(self) -> datetime | None:
        try:
            return datetime.fromtimestamp(self.head_file.stat().st_mtime, UTC)
        except FileNotFoundError:
            return None

    def publish_head(self, session: Session) -> bool:
        """Note the newest commit's number. Returns whether that worked."""
        import duckdb

        # It is only a hint, so failing to write it, as on a full disk, must not fail a run that has committed.
        with suppress(OSError, duckdb.Error), self._publishing:
            if (newest := head(session)) != self.head():
                draft = self.head_file.with_suffix(".new")
                draft.write_text(str(newest))
                draft.replace(self.head_file)
            return True
        return False

    def check_head(self, session: Session, hub: object) -> None:
        """Refuse a hub that is older than the workspace knows it to be."""
        if (known := self.head()) > (newest := head(session)):
            raise HullError(
                f"{hub} has lost its latest changes: it ends at commit {newest}, not {known}.",
                f"Either restore a whole backup, or go on without them: delete {self.head_file}.",
                remedy="import_everything",
            )

    def switch(self, old: Path, new: Path) -> None:
        """Rename a file into the workspace, so that a power cut cannot take that back."""
        old.replace(new)
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def remove_file(self) -> None:
        """Delete the hub's file, once the hub is elsewhere."""
        Path(f"{self.file}.wal").unlink(missing_ok=True)
        self.file.unlink(missing_ok=True)
        shutil.rmtree(f"{self.file}.tmp", ignore_errors=True)

    def spool_folder(self) -> AbstractContextManager[Path]:
        return self._temporary_folder(self.spools)

    def spill_folder(self) -> AbstractContextManager[Path]:
        """Make a folder for what does not fit in the memory of an instance that has no file."""
        self._spills.mkdir(exist_ok=True)
        return self._temporary_folder(self._spills)

    def remove_abandoned_folders(self) -> None:
        with FileLock(self.locks / "spool.lock"):
            _remove_abandoned(self.spools)
            _remove_abandoned(self._spills)

    @contextmanager
    def _temporary_folder(self, parent: Path) -> Iterator[Path]:
        with ExitStack() as stack:
            with FileLock(self.locks / "spool.lock"):
                _remove_abandoned(parent)
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="run-", dir=parent)))
                stack.enter_context(FileLock(folder / "in-use", thread_local=False))
            yield folder


def _remove_abandoned(parent: Path) -> None:
    """Delete the temporary folders of killed processes, since they hold customers' rows."""
    for folder in parent.glob("run-*"):
        with suppress(OSError):  # its owner is removing it just now
            if try_lock(lock := FileLock(folder / "in-use")):
                lock.release()
                shutil.rmtree(folder)
