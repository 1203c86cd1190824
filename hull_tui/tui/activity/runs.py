"""Every run, with its counts, its report, its log and the rows that it rejected."""

from typing import ClassVar

from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical

from hull_tui.api import Cancel
from hull_tui.api.values import Limits, LogFilter, LogLine, Reject, Revision, Run
from hull_tui.api.workspace import Workspace
from hull_tui.tui.activity.dry_run import DryRunDialog
from hull_tui.tui.activity.logs import log_message
from hull_tui.tui.activity.report import marked_kind, run_report, run_summary
from hull_tui.tui.keys import Bindings
from hull_tui.tui.rights import may, needs
from hull_tui.tui.state import State
from hull_tui.tui.state.active_runs import counts
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import Facts, ago, cell, dotted, heading, mark
from hull_tui.tui.theme import MUTED, WARN
from hull_tui.tui.widgets.chooser import Choose
from hull_tui.tui.widgets.frame import Reader, set_title
from hull_tui.tui.widgets.grid import DataGrid
from hull_tui.tui.widgets.listing import Listing
from hull_tui.tui.widgets.panes import Split, focus_within

_RUNS_AT_A_TIME, _MOST_LINES, _MOST_REJECTS = 200, 200, 500


class RunsTab(Split):
    HELP = (
        "The runs, whichever process started them; the end of the list brings older ones."
        " A rejected row was left out, and the run went on."
        " Undoing an import, a merge or a split first shows what that would do."
    )
    BINDINGS: ClassVar[Bindings] = [
        Binding("u", "undo", "Undo…", tooltip="Undo this run"),
        Binding("f", "narrow", "Only…", tooltip="Show the runs of one connector"),
    ]

    def __init__(self, state: State) -> None:
        super().__init__(state)
        empty = "No runs yet." + " Press `1`, then `ctrl+r` on a connector." * may(self, Workspace.sync)
        self._list = Listing("Runs", empty, classes="master")
        self._reader, self._rejects = Reader(), DataGrid(widest=120, classes="frame")
        self._rejects.display = False
        self._detail = Vertical(self._reader, self._rejects, classes="detail")
        self._listing, self._reading = Job(self), Job(self)
        self._runs: dict[str, Run] = {}
        self._only: str | None = None
        self._most = _RUNS_AT_A_TIME
        self._shown: tuple[Run, list[LogLine], list[Reject]] | None = None  # an erasure changes even a finished one

    def compose(self) -> ComposeResult:
        yield from (self._list, self._detail)

    @property
    def _run(self) -> Run | None:
        return self._runs.get(self._list.current or "")

    def reload(self) -> None:
        activity, wanted = self.state.workspace.activity, (self._only, self._most)
        self._listing.follow((self.state.readings, wanted), lambda _: activity.runs(*wanted), self._show_runs)

    def on_listing_moved(self) -> None:
        self.refresh_bindings()
        self._read_run()
        if len(self._runs) == self._most and self._list.current == next(reversed(self._runs)):
            self._most += _RUNS_AT_A_TIME
            self.reload()

    def on_listing_opened(self) -> None:
        focus_within(self._detail)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "undo":
            run = self._run
            if run is None or run.status != "ok" or run.dry:
                return False
            return "read" in run.counts or run.mode in ("merge", "split")
        return super().check_action(action, parameters)

    @needs(Workspace.undo)
    def action_undo(self) -> None:
        if run := self._run:
            workspace = self.state.workspace
            dialog = DryRunDialog(
                f"Undo run {run.id} of {run.connector}" if run.revision else f"Undo the {run.mode} of run {run.id}",
                "undoes it",
                workspace,
                lambda cancel, report: workspace.undo(run.id, cancel, True, report),
            )
            dialog.add_class("-danger")
            self.app.push_screen(dialog, lambda agreed: self.state.running.undo(run) if agreed else None)

    def action_narrow(self) -> None:
        def narrow(name: str) -> None:
            self._only, self._most = name or None, _RUNS_AT_A_TIME
            set_title(self._list, dotted("Runs", cell(name, 24, WARN) if name else ""))
            self._listing.drop()
            self.reload()

        entries = {"": Text("Every connector"), **{name: cell(name) for name in self.state.connectors}}
        entries[Limits.kind] = dotted(cell(Limits.kind), "merges and splits", style=MUTED)
        Choose("Runs of which connector?", entries).ask(self.app, narrow)

    def _show_runs(self, runs: list[Run]) -> None:
        self._runs = {str(run.id): run for run in runs}
        undone = {run.bookmark.get("undid") for run in runs if run.status == "ok" and not run.dry}
        self.set_class(not runs, "-empty")
        self._list.show({key: _entry(run, run.id in undone) for key, run in self._runs.items()})
        self._read_run()

    def _read_run(self) -> None:
        run, workspace = self._run, self.state.workspace
        if not run:
            self._reading.drop()
            return

        def read(_: Cancel) -> tuple[Revision | None, list[LogLine], list[Reject]]:
            # A merge or a split runs no settings, so it has no revision.
            revision = workspace.settings.revision(run.connector, run.revision) if run.revision else None
            return (
                revision,
                workspace.activity.logs(LogFilter(run=run.id), _MOST_LINES),
                workspace.activity.rejects(run.id, _MOST_REJECTS),
            )

        self._reading.read(read, lambda found: self._show_run(run, *found))

    def _show_run(self, run: Run, revision: Revision | None, lines: list[LogLine], rejects: list[Reject]) -> None:
        if self._shown == (run, lines, rejects):
            return
        self._shown = run, lines, rejects
        self.refresh_bindings()
        set_title(self._reader, dotted(f"Run {run.id}", run.connector))
        settings = Text("By hand", MUTED)
        if revision:
            settings = dotted(f"Revision {revision.number} by {revision.author}", cell(revision.message), style=MUTED)
        log = Facts((f"{line.time:%H:%M:%S}", log_message(line)) for line in lines)
        self._reader.show(
            Group(
                dotted(run_summary(run), run.author, style=MUTED),
                settings,
                run_report(run),
                Text(),
                heading("Log"),
                log,
            )
        )
        self._rejects.display = bool(rejects)
        self._rejects.show(["row", "reason", "data"], [(str(each.row), each.reason, each.data) for each in rejects])
        total = run.counts.get("rejected", len(rejects))
        amount = f"first {len(rejects):,} of {total:,}" if total > len(rejects) else f"{total:,}"
        set_title(self._rejects, dotted("Rejected rows", amount))


def _repaired(run: Run) -> str:
    """The ids that a merge joined, or a split parted."""
    parts = [each for each in run.report.get("profiles", []) if each["role"] not in ("result", "before")]
    names = [each["values"].get("ids") or f"{each['entity']}/{each['hull_id']}" for each in parts]
    return (" + " if run.mode == "merge" else " | ").join(names)


def _entry(run: Run, undone: bool) -> Text:
    note = "undone" if undone else marked_kind(run)
    rejected = run.counts.get("rejected")
    outcome = Text(f"{rejected:,} rejected", WARN) if rejected else _repaired(run) or counts(run) or run.status
    first = dotted(cell(run.connector, style="bold"), f"#{run.id}", Text(note, WARN), style=MUTED)
    return Text.assemble(mark(run.status), " ", first, "\n  ", dotted(ago(run.started), outcome, style=MUTED))
