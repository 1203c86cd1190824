"""One job's use of the workers."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cached_property
from typing import TYPE_CHECKING

from hull_tui.cancel import Cancel
from hull_tui.hub.workers.part import Part, WorkersError

if TYPE_CHECKING:
    from hull_tui.hub.workers.cluster import Cluster

FEWEST_ROWS = 250_000  # a smaller job is done before Dask has loaded

OnParts = Callable[[str, int, int], None]  # what is being done, and how many of how many rows


class Workers:
    """It connects when first needed. After one fault it warns, and leaves the rest of the job to its caller."""

    def __init__(
        self,
        scheduler: Callable[[], str],
        log: Callable[[str, str], None],
        cancel: Cancel,
        report: OnParts = lambda phase, rows, total: None,
    ) -> None:
        self.report = report
        self._scheduler = scheduler
        self._log = log
        self._cancel = cancel
        self._guard = threading.Lock()
        self._cluster: Cluster | None = None
        self._has_failed = False
        self._parts_done = 0

    @cached_property
    def address(self) -> str:
        """The scheduler's. It is empty if the workspace has none."""
        return self._scheduler()

    def would_take(self, rows: int) -> bool:
        return rows > FEWEST_ROWS and bool(self.address) and not self._has_failed

    def count_threads(self) -> int:
        """How many parts the workers can do at once: none if they cannot be used."""
        return cluster.threads if (cluster := self._connected()) else 0

    def run(self, parts: Sequence[Part], on_done: Callable[[int], None] = lambda count: None) -> bool:
        """Have them do the parts. Returns whether all are done; if not, the caller does that work itself."""
        if not (cluster := self._connected()):
            return False
        with ThreadPoolExecutor(cluster.most_at_once, "hull-part") as threads:
            others = _Either(self._cancel)
            try:
                begun = [threads.submit(cluster.run, part, others) for part in parts]
                for count, each in enumerate(as_completed(begun), 1):
                    if not each.result():
                        return False
                    on_done(count)
            except WorkersError as error:
                with self._guard:
                    self._give_up(str(error))
                return False
            finally:
                others.request()
        with self._guard:
            self._parts_done += len(parts)
        return True

    def close(self) -> None:
        """Disconnect, which has the scheduler forget the job's rows. A later part connects again."""
        if self._cluster:
            self._cluster.close()
        if self._parts_done:
            self._log("info", f"Parts that workers did: {self._parts_done:,}.")
        self._cluster, self._parts_done = None, 0

    def _connected(self) -> "Cluster | None":
        with self._guard:
            if not (self._cluster or self._has_failed):
                try:
                    from hull_tui.hub.workers.cluster import Cluster

                    self._cluster = Cluster(self.address, self._cancel)
                except ImportError:
                    self._give_up("Dask is not installed, which comes with hull's extra lake")
                except WorkersError as error:
                    self._give_up(str(error))
            return None if self._has_failed else self._cluster

    def _give_up(self, reason: str) -> None:
        if not self._has_failed:
            self._log("warning", f"This machine does the workers' share too, as {reason}.")
        self._has_failed = True


class _Either(Cancel):
    """A cancel that is requested by itself or with its parent."""

    def __init__(self, parent: Cancel) -> None:
        super().__init__()
        self._parent = parent

    @property
    def requested(self) -> bool:
        return super().requested or self._parent.requested
