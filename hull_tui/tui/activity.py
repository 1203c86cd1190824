"""The Activity area: every run, with its counts, its log and the rows that it rejected."""

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from hull_tui.journal.logs import LogFilter, LogLine
from hull_tui.journal.runs import Reject, Run
from hull_tui.tui.jobs import Job
from hull_tui.tui.running import counts_of_note
from hull_tui.tui.state import State
from hull_tui.tui.text import ago, badge, block, cell, counted, dotted, duration, facts, heading, instant, mark
from hull_tui.tui.theme import BAD, GOOD, MUTED, NUMBER, WARN
from hull_tui.tui.widgets.frame import Reader, set_title
from hull_tui.tui.widgets.grid import Grid
from hull_tui.tui.widgets.listing import Listing
from hull_tui.tui.widgets.panes import Split, focus_within

_MOST_RUNS, _MOST_LINES, _MOST_REJECTS = 200, 200, 500
_COUNT_COLOURS = {"created": GOOD, "updated": NUMBER, "merged": "magenta", "rejected": WARN}
_LEVEL_COLOURS = {"warning": WARN, "error": BAD}


class ActivityArea(Split):
    HELP = (
        f"The last {_MOST_RUNS} runs, whichever process started them. A rejected row was left out, and the run went on."
    )

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._list = Listing("Runs", "No runs yet. Press `1`, then `ctrl+r` on a connector.", classes="master")
        self._reader, self._rejects = Reader(), Grid(widest=120)
        self._rejects.add_class("frame")
        self._rejects.display = False
        self._detail = Vertical(self._reader, self._rejects, classes="detail")
        self._listing, self._reading = Job(self), Job(self)
        self._runs: dict[str, Run] = {}
        self._shown: tuple[Run, int] | None = None  # and the length of its log

    def compose(self) -> ComposeResult:
        yield from (self._list, self._detail)

    def reload(self) -> None:
        self._listing.poll(lambda _: self.state.workspace.runs(None, _MOST_RUNS), self._show_runs)

    def on_listing_moved(self) -> None:
        run, workspace = self._runs.get(self._list.current or ""), self.state.workspace
        if run and not (run.finished and self._shown and self._shown[0] == run):
            self._reading.start(
                lambda _: (
                    workspace.logs(LogFilter(run=run.id), _MOST_LINES),
                    workspace.rejects(run.id, _MOST_REJECTS),
                ),
                lambda found: self._show_run(run, *found),
            )
        else:
            self._reading.drop()

    def on_listing_opened(self) -> None:
        focus_within(self._detail)

    def _show_runs(self, runs: list[Run]) -> None:
        self._runs = {str(run.id): run for run in runs}
        self.set_class(not runs, "-empty")
        self._list.show({key: _entry(run) for key, run in self._runs.items()})
        self.on_listing_moved()

    def _show_run(self, run: Run, lines: list[LogLine], rejects: list[Reject]) -> None:
        if self._shown == (run, len(lines)):
            return
        self._shown = run, len(lines)
        set_title(self._reader, dotted(f"Run {run.id}", run.connector, f"revision {run.revision}"))
        log = facts((f"{line.time:%H:%M:%S}", log_message(line)) for line in lines)
        self._reader.show(Group(run_summary(run), run_counts(run), Text(), heading("Log"), log))
        self._rejects.display = bool(rejects)
        self._rejects.show(["row", "reason", "data"], [(str(each.row), each.reason, each.data) for each in rejects])
        total = run.counts.get("rejected", len(rejects))
        amount = f"first {len(rejects):,} of {total:,}" if total > len(rejects) else f"{total:,}"
        set_title(self._rejects, dotted("Rejected rows", amount))


def run_summary(run: Run) -> Text:
    took = duration((run.finished - run.started).total_seconds()) if run.finished else ""
    return dotted(badge(run.status), run.mode, "dry run" if run.dry else "", took, instant(run.started), style=MUTED)


def run_counts(run: Run) -> RenderableType:
    if not run.counts:
        return block(run.error, MUTED if run.status == "cancelled" else BAD)
    tiles = [
        Text.assemble((f"{count:,}\n", f"bold {_COUNT_COLOURS.get(name, '')}"), (name, MUTED))
        for name, count in counts_of_note(run).items()
    ]
    return Group(Text(), Columns(tiles, padding=(0, 3)))


def log_message(line: LogLine) -> Text:
    colour = _LEVEL_COLOURS.get(line.level, "")
    level = f"{line.level} " if colour else ""
    return Text.assemble((level, f"bold {colour}"), block(line.message, colour))


def _entry(run: Run) -> Text:
    outcome = counted(run.counts.get("read", sum(run.counts.values())), "row") if run.status == "ok" else run.status
    rejected = run.counts.get("rejected")
    first = dotted(cell(run.connector, style="bold"), f"#{run.id}", style=MUTED)
    second = dotted(Text(f"{rejected:,} rejected", WARN) if rejected else outcome, ago(run.started), style=MUTED)
    return Text.assemble(mark(run.status), " ", first, "\n  ", second)
