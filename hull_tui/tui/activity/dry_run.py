"""A dry run, its report, and the way on to the real one."""

from collections.abc import Callable
from typing import ClassVar

from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.api import Cancel, HullError
from hull_tui.api.calls import OnProgress
from hull_tui.api.values import Progress, Reject, Run, ShownRequest
from hull_tui.api.workspace import Workspace
from hull_tui.tui.activity.report import run_report
from hull_tui.tui.activity.requests import request_list
from hull_tui.tui.keys import Bindings
from hull_tui.tui.state.active_runs import ActiveRun
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import Facts, block, dotted, heading, hint, problem
from hull_tui.tui.theme import GOOD, MUTED, WARN
from hull_tui.tui.widgets.bars import spinner
from hull_tui.tui.widgets.dialog import Dialog
from hull_tui.tui.widgets.frame import Note, Reader

_MOST_REJECTS = 5


class DryRunDialog(Dialog[bool]):
    """Does a dry run and shows its report. Answers True to go on."""

    HELP = "A dry run does all the work and then rolls it back, so its numbers are those of a real run just now."
    BINDINGS: ClassVar[Bindings] = [Binding("y", "go_on", "Do it for real"), Binding("n,ctrl+c", "back")]
    KEYS = "`arrows` scroll  `esc` close"

    def __init__(self, title: str, verb: str, workspace: Workspace, work: Callable[[Cancel, OnProgress], Run]) -> None:
        super().__init__(title)
        self._verb, self._workspace, self._work = verb, workspace, work
        self._active = ActiveRun(Job(self), Progress("Starting"), "Dry run")
        self._note, self._reader = Note(), Reader("body")
        self._may_go_on = False

    def content(self) -> ComposeResult:
        yield from (self._note, self._reader)

    def on_mount(self) -> None:
        def try_it(cancel: Cancel) -> tuple[Run, list[Reject], list[ShownRequest]]:
            run = self._work(cancel, self._active.report)
            requests = self._workspace.destinations.due_requests(run.id, cancel)
            return run, self._workspace.activity.rejects(run.id, _MOST_REJECTS), requests

        self._active.job.start(try_it, lambda found: self._show(*found), self._refused)
        self._show_progress()
        self.set_interval(0.2, self._show_progress)

    def on_unmount(self) -> None:
        self._active.job.drop()

    def action_go_on(self) -> None:
        if self._may_go_on:
            self.answer(True)

    def _show_progress(self) -> None:
        job, progress = self._active.job, self._active.progress
        if job.running:
            rows = f"{progress.rows:,} rows" if progress.rows else ""
            self._note.say(
                spinner() + " " + dotted(progress.phase, rows, f"{job.seconds:.0f} s", hint("`esc` cancels"))
            )

    def _show(self, run: Run, rejects: list[Reject], requests: list[ShownRequest]) -> None:
        self._may_go_on = run.status in ("ok", "held")
        if run.status == "ok":
            self._note.say(hint(f"Nothing has changed yet. `y` {self._verb}, with this outcome:", GOOD))
        elif run.status == "held":
            self._note.say(hint("▲ A real run would be held. `y` starts it, and it asks before it goes through.", WARN))
        else:
            self._note.say(block("The dry run did not get through.", MUTED))
        parts: list[RenderableType] = [run_report(run)]
        if rejects:
            reasons = Facts((f"row {each.row:,}", block(each.reason)) for each in rejects)
            parts += [Text(), dotted(heading("Rejected rows"), f"more in Activity, run {run.id}", style=MUTED), reasons]
        if requests:
            parts += [Text(), heading("First requests"), request_list(requests)]
        self._reader.show(Group(*parts))

    def _refused(self, error: HullError) -> None:
        self._note.say(problem(error))
