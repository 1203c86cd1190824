"""Running connectors when they are due. `hull serve` and the open TUI each do so; they never collide."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from hull_tui.api.alerts import Alerts
from hull_tui.api.backlog_counts import BacklogCounts
from hull_tui.api.calls import OnProgress
from hull_tui.api.current_hub import CurrentHub
from hull_tui.api.operations import operation
from hull_tui.api.uploads import delete_unused
from hull_tui.cancel import Cancel
from hull_tui.connectors.credentials import secret_of
from hull_tui.connectors.health import Connector
from hull_tui.connectors.runner import Progress
from hull_tui.errors import AlreadyRunningError, CancelledError, HullError, explained
from hull_tui.hub import Hub
from hull_tui.hub.derived.refresh import too_slow_among
from hull_tui.hub.store import history
from hull_tui.hub.store.commits import head
from hull_tui.hub.store.states import states
from hull_tui.journal import Journal
from hull_tui.journal.runs import Run
from hull_tui.messages import Message
from hull_tui.settings.model import Outgoing

_TICK_SECONDS = 0.5
_RECHECK_SECONDS = 30  # a process that dies leaves no trace in the journal
_UPKEEP_SECONDS = 120
_RETRY_SEGMENTS_SECONDS = 3600
_IMPORTS_AT_ONCE = 4  # so that a burst of short imports does not flood their source
_QUEUE_SECONDS = 5  # after which one starts all the same, as those ahead may be waiting for a lock
_RETRY_ALERTS_SECONDS = 60
_STUCK_SECONDS = 120
_UPKEEP, _ALERTS = "", " "  # these stand among the connectors' names


@dataclass(frozen=True)
class ScheduleEvent:
    """News of a connector's turn. One without progress ends the turn, with its run or its problem if it had one."""

    connector: str
    progress: Progress | None = None
    run: Run | None = None
    problem: Message | None = None


OnEvent = Callable[[ScheduleEvent], None]


class Scheduler:
    def __init__(
        self,
        folder: Path,
        journal: Journal,
        hub: Hub,
        current: CurrentHub,
        alerts: Alerts,
        connectors: Callable[[], list[Connector]],
        sync_if_due: Callable[[str, Cancel, OnProgress], Run | None],
    ) -> None:
        self._folder, self._journal, self._hub, self._current = folder, journal, hub, current
        self._read_connectors, self._sync_if_due = connectors, sync_if_due
        self._jobs: dict[str, threading.Thread] = {}
        self._queued_at: dict[str, float] = {}
        self._segments_retried_at = time.monotonic()
        self._rest_until: dict[str, float] = {}
        self._broken: set[str] = set()  # those whose last turn could not even start a run
        self._connectors: list[Connector] = []
        self._seen: object = None
        self._kept_up: object = None
        self._alerts, self._alerts_wait = alerts, False
        self._alert_failure: Message | None = None
        self.backlogs: BacklogCounts | None = None  # a server sets it, for its metrics
        self._ticked_at = time.monotonic()

    def run(self, cancel: Cancel, on_event: OnEvent) -> None:
        """Start runs until `cancel`, which also stops them."""
        try:
            with suppress(CancelledError):
                while True:
                    self._start_due(cancel, on_event)
                    self._ticked_at = time.monotonic()
                    cancel.sleep(_TICK_SECONDS)
        finally:
            for job in self._jobs.values():
                job.join()

    @property
    def is_stuck(self) -> bool:
        return time.monotonic() - self._ticked_at >= _STUCK_SECONDS

    @operation("admin")
    def missing_secrets(self, cancel: Cancel) -> list[Message]:
        """A message for each active connector whose password or secret cannot be read."""
        found = []
        for connector in (each for each in self._read_connectors() if each.active):
            try:
                secret_of(self._journal, connector.name, connector.settings, cancel)
            except HullError as error:
                cancel.check()
                found.append(error.prefixed(f"{connector.name}: ").as_message())
        return found

    def _start_due(self, cancel: Cancel, on_event: OnEvent) -> None:
        """Start each due run in a thread of its own, so that none waits for another's server."""
        self._jobs = {name: job for name, job in self._jobs.items() if job.is_alive()}
        now = time.monotonic()
        ready = [name for name in self._due(on_event) if name not in self._jobs and self._rest_until.get(name, 0) < now]
        self._queued_at = {name: self._queued_at.get(name, now) for name in ready}
        importers = {each.name for each in self._connectors if "import" in each.settings.features}
        for name in ready:
            is_crowded = name in importers and len(importers & self._jobs.keys()) >= _IMPORTS_AT_ONCE
            if not is_crowded or now - self._queued_at[name] >= _QUEUE_SECONDS:
                job = threading.Thread(target=self._take_turn, args=(name, cancel, on_event), name="hull-scheduled")
                job.start()
                self._jobs[name] = job
                del self._queued_at[name]

    def _due(self, on_event: OnEvent) -> list[str]:
        try:
            state = (self._journal.version(), self._hub.head(), time.monotonic() // _RECHECK_SECONDS)
            if state != self._seen:
                self._seen = state  # first, so that a failure is not repeated at every tick
                self._connectors = self._read_connectors()
                # Whatever is due starts now, so after a night without a scheduler it is no news that it waited.
                ready = [each.name for each in self._connectors if each.name not in self._broken]
                self._alerts_wait = self._alerts.note_changes(ready)
        except (HullError, OSError) as error:
            on_event(ScheduleEvent(_UPKEEP, problem=explained(error).as_message()))
        now = datetime.now(UTC)
        return [*(each.name for each in self._connectors if each.is_due(now)), _UPKEEP, *[_ALERTS] * self._alerts_wait]

    def _take_turn(self, name: str, cancel: Cancel, on_event: OnEvent) -> None:
        end, own = ScheduleEvent(name), Cancel()
        try:
            if name == _UPKEEP:
                self._rest_until[name] = time.monotonic() + _UPKEEP_SECONDS
                self._keep_up(cancel)
            elif name == _ALERTS:
                end = ScheduleEvent(_UPKEEP, problem=self._post_alerts(cancel))
            else:
                on_event(ScheduleEvent(name, Progress("On schedule")))
                with cancel.stopping(own.request):
                    run = self._sync_if_due(name, own, lambda progress: on_event(ScheduleEvent(name, progress)))
                end = replace(end, run=run)
                self._broken.discard(name)
        except (AlreadyRunningError, CancelledError):
            pass
        except Exception as error:  # one connector's fault must not stop the others
            self._rest_until[name] = time.monotonic() + _UPKEEP_SECONDS
            self._broken.add(name)
            end = replace(end, problem=explained(error).prefixed(f"{name.strip() or 'Upkeep'}: ").as_message())
        on_event(end)

    def _post_alerts(self, cancel: Cancel) -> Message | None:
        """Returns why some have to wait, if that is news."""
        known, self._alert_failure = self._alert_failure, self._alerts.post_waiting(cancel)
        if self._alert_failure:
            self._rest_until[_ALERTS] = time.monotonic() + _RETRY_ALERTS_SECONDS
        return self._alert_failure if self._alert_failure != known else None

    def _keep_up(self, cancel: Cancel) -> None:
        """Do what time alone makes due: segments and computations on time or on Firehose events, and retention."""
        limits, today = self._journal.revisions.limits(), datetime.now(UTC).date()
        self._journal.retention.prune(limits)
        self._journal.recent_messages.prune()
        delete_unused(self._folder, self._journal)
        if self._kept_up != (self._hub.head(), today):
            with self._current.session(cancel) as session, self._hub.writing(session):
                history.forget(session, limits.history_days)
                on_time = any(state.clock for state in states(session).values())
                self._kept_up = None if on_time else (head(session), today)
        if self.backlogs:
            self.backlogs.refresh(cancel)
        if time.monotonic() - self._segments_retried_at > _RETRY_SEGMENTS_SECONDS:
            self._segments_retried_at = time.monotonic()
            self._retry_segments_in_use(cancel)

    def _retry_segments_in_use(self, cancel: Cancel) -> None:
        """Give the segments that hold back a delivery another try, in case the machine was only busy."""
        filters = self._journal.revisions.current(Outgoing).values()
        if used := [name for each in filters for names in each.segments.values() for name in names]:
            with self._hub.session(cancel) as session:
                slow = too_slow_among(session, used)
            if slow:
                self._current.retry(used, cancel)
