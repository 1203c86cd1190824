"""Waiting for locks, fairly and cancellably."""

import time
from collections.abc import Callable
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from hull_tui.cancel import Cancel
from hull_tui.hub.storage import OnWait

_POLL_SECONDS = 0.005
_QUIET_SECONDS = 0.25  # shorter waits are not worth a word


def try_lock(lock: BaseFileLock) -> bool:
    try:
        lock.acquire(timeout=0)
    except Timeout:
        return False
    return True


def wait_for(attempt: Callable[[], bool], cancel: Cancel, on_wait: OnWait) -> None:
    speak_at: float | None = time.monotonic() + _QUIET_SECONDS
    while not attempt():
        if speak_at and time.monotonic() > speak_at:
            speak_at = None
            on_wait()
        cancel.sleep(_POLL_SECONDS)


def take_turn(gate_file: Path, attempt: Callable[[], bool], cancel: Cancel, on_wait: OnWait) -> None:
    """Wait until `attempt` succeeds. The gate's owner is next, so a busy process cannot keep the hub to itself."""
    gate = FileLock(gate_file)
    wait_for(lambda: try_lock(gate), cancel, on_wait)
    try:
        wait_for(attempt, cancel, on_wait)
    finally:
        gate.release()
