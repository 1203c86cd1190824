"""Running connectors when they are due. `hull serve` and the open TUI each run one; they never collide."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

from hull_tui.cancel import Cancel
from hull_tui.connectors.health import Connector
from hull_tui.errors import AlreadyRunningError, CancelledError, HullError, in_plain_words
from hull_tui.journal.runs import Run
from hull_tui.workspace import Workspace

_TICK_SECONDS = 0.5
_RECHECK_SECONDS = 30  # a process that dies leaves no trace in the journal
_UPKEEP_SECONDS = 120
_AT_ONCE = 4


class Scheduler:
    def __init__(self, workspace: Workspace, on_run: Callable[[Run], None], on_error: Callable[[str], None]) -> None:
        self.workspace = workspace
        self._on_run = on_run
        self._on_error = on_error
        self._jobs: dict[str, Future[None]] = {}
        self._rest_until: dict[str, float] = {}
        self._connectors: list[Connector] = []
        self._seen: object = None

    def run(self, cancel: Cancel) -> None:
        """Until `cancel`, which also stops the runs that it started."""
        with ThreadPoolExecutor(_AT_ONCE, "hull-scheduled") as pool, suppress(CancelledError):
            while True:
                self._jobs = {name: job for name, job in self._jobs.items() if not job.done()}
                for name in self._due():
                    if name not in self._jobs and self._rest_until.get(name, 0) < time.monotonic():
                        self._jobs[name] = pool.submit(self._perform, name, cancel)
                cancel.sleep(_TICK_SECONDS)

    def sync(self, name: str, cancel: Cancel) -> Run | None:
        """A front that shows runs as they go overrides this."""
        return self.workspace.sync_if_due(name, cancel)

    def _due(self) -> list[str]:
        """Connectors by name, and the empty name for the workspace's upkeep."""
        try:
            state = (self.workspace.version(), time.monotonic() // _RECHECK_SECONDS)
            if state != self._seen:
                self._seen = state  # first, so that a failure is not repeated at every tick
                self._connectors = self.workspace.connectors()
        except (HullError, OSError) as error:
            self._on_error(in_plain_words(error))
        now = datetime.now(UTC)
        return [*(each.name for each in self._connectors if each.is_due(now)), ""]

    def _perform(self, name: str, cancel: Cancel) -> None:
        try:
            if not name:
                self._rest_until[name] = time.monotonic() + _UPKEEP_SECONDS
                self.workspace.keep_up(cancel)
            elif run := self.sync(name, cancel):
                self._on_run(run)
        except (AlreadyRunningError, CancelledError):
            pass
        except Exception as error:  # one connector's fault must not stop the others
            self._rest_until[name] = time.monotonic() + _UPKEEP_SECONDS
            self._on_error(f"{name or 'Upkeep'}: {in_plain_words(error)}")
