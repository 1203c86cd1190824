"""The runs under way that the header shows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from rich.text import Text
from textual.dom import DOMNode

from hull_tui.api import Cancel, CancelledError, HullError, Message, UnreachableError, printable
from hull_tui.api.backend import Backend
from hull_tui.api.calls import OnProgress
from hull_tui.api.scheduler import ScheduleEvent
from hull_tui.api.values import SCHEDULER, Limits, Member, Progress, Replay, Run, RunMode, in_words
from hull_tui.api.workspace import OVERRIDING
from hull_tui.tui.rights import member_at
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import advice, block
from hull_tui.tui.widgets.dialog import Interruption


@dataclass
class ActiveRun:
    job: Job
    progress: Progress
    noun: str  # such as "Import" or "Delivery"
    rate: float = 0  # rows a second
    is_followed: bool = False  # so its job only stands for it
    colleague: str = ""  # who started it, if somebody else did

    def report(self, progress: Progress) -> None:
        # Called from the run's thread. The header reads it at its own pace, so no flood of messages.
        if progress.rows > self.progress.rows:
            self.rate = progress.rows / max(self.job.seconds, 0.001)
        self.progress = progress


class Running:
    def __init__(self, owner: DOMNode, backend: Backend, on_change: Callable[[], None]) -> None:
        self.runs: dict[str, ActiveRun] = {}
        self.cancelling: set[str] = set()
        self._heard_of: set[int] = set()  # the runs whose end was told
        self._owner = owner
        self._workspace, self._outlives_front = backend.workspace, backend.outlives_front
        self._on_change = on_change

    def start(self, name: str, mode: RunMode, force: bool = False, remove_missing: bool = False) -> None:
        def work(cancel: Cancel, report: OnProgress) -> Run:
            return self._workspace.sync(name, cancel, mode, force, report, remove_missing=remove_missing)

        self._start(name, "Import", work, lambda: self.start(name, mode, True, remove_missing))

    def repair(self, noun: str, work: Callable[[Cancel, OnProgress], Run]) -> None:
        self._start(Limits.kind, noun, work)

    def deliver(self, name: str, mode: RunMode) -> None:
        self._start(name, "Delivery", lambda cancel, report: self._workspace.sync(name, cancel, mode, False, report))

    def replay(self, name: str, whom: Replay) -> None:
        self._start(name, "Delivery", lambda cancel, report: self._workspace.replay(name, whom, cancel, report))

    def undo(self, run: Run) -> None:
        self._start(run.connector, "Undo", lambda cancel, report: self._workspace.undo(run.id, cancel, False, report))

    def cancel(self, name: str) -> None:
        def failed(error: HullError) -> None:
            self.cancelling.discard(name)
            self.report_failure("Cancelling", name, error.as_message())

        if active := self.runs.get(name):
            self.cancelling.add(name)
            active.job.interrupt()
            if active.is_followed:
                Job(self._owner).start(lambda _: self._workspace.activity.cancel(name), lambda _: None, failed)

    def follow(self, event: ScheduleEvent, me: Member) -> None:
        """List a run that no job of ours waits for: the scheduler's, a colleague's, or one's own from earlier."""
        name, progress, run = event.connector, event.progress, event.run
        active = self.runs.get(name)
        if (active and not active.is_followed) or (run and run.id in self._heard_of):
            return
        if progress:
            if not active:
                author = run.author if run else SCHEDULER.name
                noun = "Scheduled run" if author == SCHEDULER.name else "Run"
                active = self.runs[name] = ActiveRun(Job(self._owner), progress, noun, is_followed=True)
                active.colleague = "" if author in (me.name, SCHEDULER.name) else author
                active.job.stand_for(max(run.seconds, 0) if run else 0)
            active.report(progress)
        elif run and run.author == me.name and self._outlives_front:
            self._ended(active or ActiveRun(Job(self._owner), Progress(""), "Run"), run, None)
        elif active:
            self._forget(name, active)

    def _start(
        self, name: str, noun: str, work: Callable[[Cancel, OnProgress], Run], force: Callable[[], None] | None = None
    ) -> None:
        """Start a run in the background. `force` starts it again if it is held, and the user insists."""
        if name in self.runs and not self.runs[name].is_followed:  # which may have ended since the last look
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
        self._heard_of.add(run.id)
        self._forget(name, active)
        if not run.failure:
            self._tell(name, f"{counts(run)}.", f"{active.noun} finished")
        elif run.status == "cancelled":
            outcome = "the rest was not sent." if active.noun == "Delivery" else "nothing was changed."
            self._tell(name, outcome, f"{active.noun} cancelled")
        elif run.status == "held" and force and member_at(self._owner).may(OVERRIDING):
            question = Text.assemble(block(f"{name} changed nothing.\n\n"), advice(run.failure))
            dialog = Interruption("This run looks like a mistake", question, "Import anyway", danger=True)
            dialog.ask(self._owner.app, force)
        else:
            self.report_failure(active.noun, name, run.failure)

    def _refused(self, active: ActiveRun, name: str, error: HullError) -> None:
        self._forget(name, active)
        if isinstance(error, UnreachableError):
            self._tell(name, "if the run had begun, it goes on, and shows here again.", "No answer from the server")
        elif not isinstance(error, CancelledError):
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
