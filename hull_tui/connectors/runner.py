"""What every run has in common: a lock, a record, a log, and a way back after a crash."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from hull_tui.cancel import Cancel
from hull_tui.errors import AlreadyRunningError, CancelledError, CommitError, HeldError, HullError, explained
from hull_tui.hub import Hub
from hull_tui.hub.feed import Replay
from hull_tui.hub.store.commits import Outcome, outcome_of
from hull_tui.hub.store.session import Session
from hull_tui.hub.workers.pool import Workers
from hull_tui.journal import Journal
from hull_tui.journal.runs import Run, RunMode, RunStatus
from hull_tui.messages import Message


class HeldBackError(HullError):
    """A delivery could send only its deletions, which it did up to the commit `head`."""

    def __init__(self, cause: HullError, note: str, head: int) -> None:
        super().__init__(str(cause), note, remedy=cause.remedy, **cause.facts)
        self.head = head


@dataclass(frozen=True)
class Progress:
    phase: str  # such as "Reading" or "Waiting for the hub"
    rows: int = 0
    expected: int | None = None  # a guess from an earlier run
    is_waiting: bool = False  # for the hub


@dataclass(frozen=True)
class Job:
    """What a connector works with during one run."""

    journal: Journal
    hub: Hub
    run: Run
    cancel: Cancel
    report: Callable[[Progress], None]
    force: bool = False  # lets a held import through
    scheduled: bool = False  # so an import may skip what has not changed
    replay: Replay | None = None  # whom a delivery sends, in place of its backlog

    def log(self, level: str, message: Message | str) -> None:
        # On a full disk, a line that cannot be written must not fail a run that has committed.
        with suppress(HullError):
            self.journal.logs.add(self.run.connector, self.run.id, level, message)

    @cached_property
    def workers(self) -> Workers:
        return Workers(
            lambda: self.journal.revisions.limits().dask_scheduler,
            self.log,
            self.cancel,
            lambda phase, rows, total: self.report(Progress(phase, rows, total)),
        )

    def hub_turn(self) -> AbstractContextManager[Session]:
        """The hub, for writing."""
        waiting = Progress("Waiting for the hub, which another run is using", is_waiting=True)
        return self.hub.session(self.cancel, writing=True, on_wait=lambda: self.report(waiting), workers=self.workers)


@dataclass(frozen=True)
class RunUnderWay:
    run: Run
    progress: Progress


class Runner:
    def __init__(self, folder: Path, journal: Journal, hub: Hub) -> None:
        self._locks = folder / "locks"
        self._journal = journal
        self._hub = hub
        self.under_way: dict[str, tuple[RunUnderWay, Cancel]] = {}  # in this process, by connector

    def run(
        self,
        name: str,
        revision: int,
        mode: RunMode,
        dry: bool,
        cancel: Cancel,
        on_progress: Callable[[Progress], None],
        work: Callable[[Job], Outcome],
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> Run:
        """Do `work` as a run. `is_wanted` is asked under the lock, as another scheduler may have just done it."""
        lock = self._lock(name)
        try:
            lock.acquire(timeout=0.5)  # long enough to outlast another process's `mend`
        except Timeout:
            raise AlreadyRunningError(f"{name} is already running.", "Wait for that run to end.") from None
        try:
            self._settle(name, cancel)
            if not is_wanted():
                raise AlreadyRunningError(f"{name} has just run.")
            self._journal.retention.prune(self._journal.revisions.limits())
            run = self._journal.runs.start(name, revision, mode, dry)
            self.under_way[name] = RunUnderWay(run, Progress("Starting")), cancel

            def report(progress: Progress) -> None:
                self.under_way[name] = RunUnderWay(run, progress), cancel
                on_progress(progress)

            return self._perform(Job(self._journal, self._hub, run, cancel, report), work)
        finally:
            self.under_way.pop(name, None)
            lock.release()

    def mend(self) -> None:
        """Settle the runs whose process died, unless that means waiting."""
        for name in {run.connector for run in self._journal.runs.unfinished()}:
            try:
                with self._lock(name).acquire(timeout=0):
                    self._settle(name, Cancel(), wait=False)
            except (Timeout, CancelledError):
                continue

    def _perform(self, job: Job, work: Callable[[Job], Outcome]) -> Run:
        try:
            outcome = work(job)
        except CommitError as error:
            # A disk can fill up between the commit and the checkpoint that follows it.
            # If the hub cannot say either, the run stays open for `mend`.
            with self._hub.session(Cancel()) as session:
                committed = outcome_of(session, job.run.id)
            return self._succeed(job, committed) if committed else self._fail(job, error)
        except Exception as error:  # even a bug of ours ends the run with a record, and a hub that has rolled back
            return self._fail(job, error)
        return self._succeed(job, outcome)

    def _succeed(self, job: Job, outcome: Outcome) -> Run:
        try:
            run = self._journal.runs.finish(job.run.id, "ok", outcome.counts, outcome.bookmark, report=outcome.report)
        except HullError as error:
            raise error.prefixed("The run did its work, but could not record that. ") from None
        if not run.dry:
            moved = (outcome.counts.get(name, 0) for name in ("read", "rows", "users", "accounts", "events"))
            with suppress(HullError):
                self._journal.traffic.add(run.connector, sum(moved))
        job.log("info", f"{'A real run would give' if run.dry else 'Done'}: {run.summary}.")
        return run

    def _fail(self, job: Job, error: Exception) -> Run:
        statuses: dict[type, RunStatus] = {CancelledError: "cancelled", HeldError: "held"}
        status, reason = statuses.get(type(error), "failed"), explained(error).as_message()
        job.log("warning" if status == "cancelled" else "error", reason)
        bookmark = {"deleted": error.head} if isinstance(error, HeldBackError) else None
        return self._journal.runs.finish(job.run.id, status, bookmark=bookmark, failure=reason)

    def _settle(self, name: str, cancel: Cancel, wait: bool = True) -> None:
        """End a locked connector's unfinished runs, which are dead. The hub knows if they committed."""
        for run in self._journal.runs.unfinished():
            if run.connector != name:
                continue
            with self._hub.session(cancel, on_wait=(lambda: None) if wait else cancel.request) as session:
                outcome = outcome_of(session, run.id)
            if outcome:
                self._journal.runs.finish(run.id, "ok", outcome.counts, outcome.bookmark)
            else:
                error = Message("interrupted", "The run was cut short. Nothing is lost or half written; run it again.")
                self._journal.logs.add(name, run.id, "error", error)
                self._journal.runs.finish(run.id, "interrupted", failure=error)

    def _lock(self, name: str) -> FileLock:
        return FileLock(self._locks / f"{self._journal.revisions.connector_id(name)}.lock")
