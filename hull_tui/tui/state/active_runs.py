"""The runs that this process has under way."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from rich.text import Text
from textual.dom import DOMNode

from hull_tui.api import Cancel, CancelledError, HullError, Message, printable
from hull_tui.api.backend import Backend
from hull_tui.api.values import Limits, Progress, Replay, Run, RunMode, in_words
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import advice, block
from hull_tui.tui.widgets.dialog import Interruption

Report = Callable[[Progress], None]

_SCHEDULED = "Scheduled run"


@dataclass
class ActiveRun:
    job: Job
    progress: Progress
    noun: str  # such as "Import" or "Delivery"
    rate: float = 0  # rows a second

    def report(self, progress: Progress) -> None:
        # Called from the run's thread. The header reads it at its own pace, so no flood of messages.
        if progress.rows > self.progress.rows:
            self.rate = progress.rows / max(self.job.seconds, 0.001)
        self.progress = progress


class Running:
    def __init__(self, owner: DOMNode, backend: Backend, on_change: Callable[[], None]) -> None:
        self.runs: dict[str, ActiveRun] = {}
        self.cancelling: set[str] = set()
        self._owner = owner
        self._workspace, self._outlives_front = backend.workspace, backend.outlives_front
        self._on_change = on_change

    def start(self, name: str, mode: RunMode, force: bool = False, remove_missing: bool = False) -> None:
        def work(cancel: Cancel, report: Report) -> Run:
            return self._workspace.sync(name, cancel, mode, force, report, remove_missing=remove_missing)

        self._start(name, "Import", work, lambda: self.start(name, mode, True, remove_missing))

    def repair(self, noun: str, work: Callable[[Cancel, Report], Run]) -> None:
        self._start(Limits.kind, noun, work)

    def deliver(self, name: str, mode: RunMode) -> None:
        self._start(name, "Delivery", lambda cancel, report: self._workspace.sync(name, cancel, mode, False, report))

    def replay(self, name: str, whom: Replay) -> None:
        self._start(name, "Delivery", lambda cancel, report: self._workspace.replay(name, whom, cancel, report))

    def undo(self, run: Run) -> None:
        self._start(run.connector, "Undo", lambda cancel, report: self._workspace.undo(run.id, cancel, False, report))

    def cancel(self, name: str) -> None:
        if name in self.runs:
            self.cancelling.add(name)
            self.runs[name].job.interrupt()
            if self.runs[name].noun == _SCHEDULED:
                Job(self._owner).start(lambda _: self._workspace.scheduler.cancel_run(name), lambda _: None)

    def follow_scheduled(self, name: str, progress: Progress | None) -> None:
        """List a run that the scheduler has started, until its progress is None."""
        if progress and name not in self.runs:
            self.runs[name] = ActiveRun(Job(self._owner), progress, _SCHEDULED)
            self.runs[name].job.stand_for(Cancel())
        if (active := self.runs.get(name)) and active.noun == _SCHEDULED:
            if progress:
                active.report(progress)
            else:
                self._forget(name, active)

    def _start(
        self, name: str, noun: str, work: Callable[[Cancel, Report], Run], force: Callable[[], None] | None = None
    ) -> None:
        """Start a run in the background. `force` starts it again if it is held, and the user insists."""
        if name in self.runs:
            self._tell(name, "Wait for that run to end.", "It is running already")
            return
        active = self.runs[name] = ActiveRun(Job(self._owner, self._outlives_front), Progress("Starting"), noun)
        active.job.start(
            lambda cancel: work(cancel, active.report),
            lambda run: self._ended(active, run, force),
            lambda error: self._refused(active, name, error),
        )
        self._on_change()

    def _ended(self, active: ActiveRun, run: Run, force: Callable[[], None] | None) -> None:
        name = run.connector
        self._forget(name, active)
        if not run.failure:
            self._tell(name, f"{counts(run)}.", f"{active.noun} finished")
        elif run.status == "cancelled":
            outcome = "the rest was not sent." if active.noun == "Delivery" else "nothing was changed."
            self._tell(name, outcome, f"{active.noun} cancelled")
        elif run.status == "held" and force:
            question = Text.assemble(block(f"{name} changed nothing.\n\n"), advice(run.failure))
            dialog = Interruption("This run looks like a mistake", question, "Import anyway", danger=True)
            dialog.ask(self._owner.app, force)
        else:
            self.report_failure(active.noun, name, run.failure)

    def _refused(self, active: ActiveRun, name: str, error: HullError) -> None:
        self._forget(name, active)
        if not isinstance(error, CancelledError):
            self.report_failure(active.noun, name, error.as_message())

    def report_failure(self, noun: str, name: str, failure: Message) -> None:
        message = advice(replace(failure, text=failure.text[:400]), before=name and f"{name}: ").plain
        self._owner.app.notify(message, title=f"{noun} failed", severity="error", markup=False, timeout=10)

    def _tell(self, name: str, news: str, title: str) -> None:
        self._owner.app.notify(printable(f"{name}: {news}"), title=title, markup=False)

    def _forget(self, name: str, active: ActiveRun) -> None:
        if self.runs.get(name) is active:
            del self.runs[name]
            self.cancelling.discard(name)
            self._on_change()


def counts_of_note(run: Run) -> dict[str, int]:
    """The counts above zero, or all if there are none."""
    return {name: count for name, count in run.counts.items() if count or name == "read"} or run.counts


def counts(run: Run) -> str:
    return in_words(counts_of_note(run))
