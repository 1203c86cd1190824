"""Which sessions are reading the lake, in any process, so that no file is deleted under one."""

import time
import uuid
from pathlib import Path

from filelock import FileLock

from hull_tui.cancel import Cancel
from hull_tui.hub.storage.locks import try_lock

_POLL_SECONDS = 0.02


class Readers:
    """Each holds a lock of its own, which a kill frees."""

    def __init__(self, locks: Path) -> None:
        self._locks = locks
        self._held: dict[object, FileLock] = {}

    def add(self, reader: object) -> None:
        with self._listing():
            self._held[reader] = FileLock(self._locks / f"reader-{uuid.uuid4().hex}", thread_local=False)
            self._held[reader].acquire()

    def remove(self, reader: object) -> None:
        if lock := self._held.pop(reader, None):
            lock.release()
            Path(lock.lock_file).unlink(missing_ok=True)

    def outwait(self, seconds: float, cancel: Cancel) -> bool:
        """Wait for those that are reading now to end. Later ones do not count. Returns whether they did in time."""
        with self._listing():
            waiting = list(self._locks.glob("reader-*"))
        deadline = time.monotonic() + seconds
        while waiting := [file for file in waiting if not _has_ended(file)]:
            if time.monotonic() > deadline:
                return False
            cancel.sleep(_POLL_SECONDS)
        return True

    def _listing(self) -> FileLock:
        """Held while a lock's file is there but not yet locked, when it would pass for a dead reader's."""
        return FileLock(self._locks / "readers.lock", poll_interval=0.001)


def _has_ended(file: Path) -> bool:
    if not try_lock(lock := FileLock(file)):
        return False
    lock.release()
    file.unlink(missing_ok=True)
    return True
