"""The runs that this process has under way."""

from collections.abc import Callable
from dataclasses import dataclass

from rich.text import Text
from textual.dom import DOMNode

from hull_tui.connectors.runner import Progress
from hull_tui.errors import CancelledError, HullError
from hull_tui.journal.runs import Run, RunMode
from hull_tui.printable import printable
from hull_tui.tui.jobs import Job
from hull_tui.tui.text import block
from hull_tui.tui.widgets.dialog import Interruption
from hull_tui.workspace import Workspace


@dataclass
class ActiveRun:
    job: Job
    progress: Progress
    rate: float = 0  # rows a second

    def report(self, progress: Progress) -> None:
        # Called from the run's thread. The header reads it at its own pace, so no flood of messages.
        if progress.rows > self.progress.rows:
            self.rate = progress.rows / max(self.job.seconds, 0.001)
        self.progress = progress


class Running:
    def __init__(self, owner: DOMNode, workspace: Workspace, on_change: Callable[[], None]) -> None:
        self.runs: dict[str, ActiveRun] = {}
        self.cancelling: set[str] = set()
        self._owner = owner
        self._workspace = workspace
        self._on_change = on_change

    def start(self, name: str, mode: RunMode, force: bool = False) -> None:
        if name in self.runs:
            return
        active = self.runs[name] = ActiveRun(Job(self._owner), Progress("Starting"))
        active.job.start(
            lambda cancel: self._workspace.sync(name, cancel, mode, force, active.report),
            self._ended,
            lambda error: self._refused(name, error),
        )
        self._on_change()

    def cancel(self, name: str) -> None:
        if name in self.runs:
            self.cancelling.add(name)
            self.runs[name].job.interrupt()

    def _ended(self, run: Run) -> None:
        self._forget(run.connector)
        name, app = printable(run.connector), self._owner.app
        if run.status == "ok":
            app.notify(f"{name}: {counts(run)}.", title="Import finished", markup=False)
        elif run.status == "cancelled":
            app.notify(f"{name}: nothing was changed.", title="Import cancelled", markup=False)
        elif run.status == "held":
            question = Text.assemble(f"{name} changed nothing.\n\n", block(run.error))
            dialog = Interruption("This run looks like a mistake", question, "Import anyway", danger=True)
            dialog.ask(app, lambda: self.start(run.connector, run.mode, force=True))
        else:
            self._report_failure(run.connector, run.error)

    def _refused(self, name: str, error: HullError) -> None:
        self._forget(name)
        if not isinstance(error, CancelledError):
            self._report_failure(name, str(error))

    def _report_failure(self, name: str, error: str) -> None:
        message = printable(f"{name}: {error[:400]}")
        self._owner.app.notify(message, title="Import failed", severity="error", markup=False, timeout=10)

    def _forget(self, name: str) -> None:
        del self.runs[name]
        self.cancelling.discard(name)
        self._on_change()


def counts_of_note(run: Run) -> dict[str, int]:
    return {name: count for name, count in run.counts.items() if count or name == "read"}


def counts(run: Run) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts_of_note(run).items())
