"""What the hub keeps in the workspace on any storage: spools, locks, and notes that are read without opening it."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from hull_tui.errors import HullError
from hull_tui.hub.storage.locks import try_lock
from hull_tui.hub.store.commits import head
from hull_tui.hub.store.session import Session

FILE = "hub.duckdb"


class HubFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.file = path / FILE
        self.locks = path / "locks"
        self.spools = path / "spool"
        self.spools.mkdir(exist_ok=True)
        self.rewrite_mark = path / "rewrite-due"
        self.head_file = path / "head"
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

    def publish_head(self, session: Session) -> None:
        import duckdb

        # It is only a hint, so failing to write it, as on a full disk, must not fail a run that has committed.
        with suppress(OSError, duckdb.Error), self._publishing:
            if (newest := head(session)) != self.head():
                draft = self.head_file.with_suffix(".new")
                draft.write_text(str(newest))
                draft.replace(self.head_file)

    def check_head(self, session: Session, hub: object) -> None:
        """Refuse a hub that is older than the workspace knows it to be."""
        if (known := self.head()) > (newest := head(session)):
            raise HullError(
                f"{hub} has lost its latest changes: it ends at commit {newest}, not {known}.",
                f"Either restore a whole backup, or go on without them: delete {self.head_file}.",
                remedy="import_everything",
            )

    @contextmanager
    def spool_folder(self) -> Iterator[Path]:
        with ExitStack() as stack:
            with FileLock(self.locks / "spool.lock"):
                self._remove_abandoned_spools()
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="run-", dir=self.spools)))
                stack.enter_context(FileLock(folder / "in-use"))
            yield folder

    def _remove_abandoned_spools(self) -> None:
        """Delete the spools of killed processes, since they hold customers' rows."""
        for folder in self.spools.glob("run-*"):
            with suppress(OSError):  # its owner is removing it just now
                if try_lock(lock := FileLock(folder / "in-use")):
                    lock.release()
                    for file in folder.iterdir():
                        file.unlink()
                    folder.rmdir()
