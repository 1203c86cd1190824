"""The Logs tab, of one connector or of all."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.api.values import LEVELS, LogFilter, LogLine, Run
from hull_tui.tui.activity.report import run_summary
from hull_tui.tui.keys import Bindings
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import advice, cell, dotted, hint
from hull_tui.tui.theme import ACCENT, BAD, GOOD, MUTED, WARN
from hull_tui.tui.widgets.chooser import Choose
from hull_tui.tui.widgets.frame import set_title
from hull_tui.tui.widgets.inputs import Line
from hull_tui.tui.widgets.listing import Listing
from hull_tui.tui.widgets.panes import Pane, focus_within

_MOST_LINES, _MOST_RUNS = 500, 200
_LEVEL_COLOURS = {"warning": WARN, "error": BAD}
PERIODS = {
    "last 5 minutes": timedelta(minutes=5),
    "last hour": timedelta(hours=1),
    "last 6 hours": timedelta(hours=6),
    "last day": timedelta(days=1),
    "last week": timedelta(weeks=1),
}


class LogLines(Listing):
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # Its own filter would see only the lines that are loaded, so `/` is left to the tab.
        return action != "filter" and super().check_action(action, parameters)


class LogsTab(Pane):
    HELP = (
        f"The last {_MOST_LINES} lines that match; the filters search the whole log."
        " With the cursor on the last line, it follows."
    )
    BINDINGS: ClassVar[Bindings] = [
        Binding("slash", "search", "Search", tooltip="Search the whole log"),
        Binding("v", "level", "Level", tooltip="Change the lowest level shown"),
        Binding("f", "run", "Run", tooltip="Show the lines of one run"),
        Binding("w", "period", "When", tooltip="Show only recent lines"),
        Binding("escape", "clear", "Clear filters"),
        Binding("down", "leave_search", show=False),
    ]

    def __init__(self, state: State, name: str | None = None) -> None:
        super().__init__(state)
        self._search = Line(placeholder="Text to find in the whole log")
        self._search.display = False
        self._list = LogLines("Logs", "No line matches, or nothing is logged yet.", follow=True)
        self._job, self._runs_job = Job(self), Job(self)
        self._wanted = self._unfiltered = LogFilter(name)
        self._period = ""
        self._lines: list[LogLine] | None = None

    def compose(self) -> ComposeResult:
        yield from (self._search, self._list)

    def enter(self) -> None:
        focus_within(self._list)

    def reload(self) -> None:
        since = datetime.now(UTC) - PERIODS[self._period] if self._period else None
        wanted = replace(self._wanted, since=since)
        activity = self.state.workspace.activity
        self._job.follow(self.state.readings, lambda _: activity.logs(wanted, _MOST_LINES), self._show)

    def on_listing_moved(self, message: Listing.Moved) -> None:
        message.stop()
        self._show_title()

    def on_listing_opened(self, message: Listing.Opened) -> None:
        message.stop()

    def on_input_changed(self, event: Line.Changed) -> None:
        self._filter(replace(self._wanted, text=event.value.strip()))

    def on_input_submitted(self) -> None:
        self.enter()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "clear" or self._search.display or self._wanted != self._unfiltered or bool(self._period)

    def action_search(self) -> None:
        self._search.display = True
        self.screen.set_focus(self._search)

    def action_leave_search(self) -> None:
        self.enter()

    def action_level(self) -> None:
        self._filter(replace(self._wanted, level=LEVELS[(LEVELS.index(self._wanted.level) + 1) % len(LEVELS)]))

    def action_run(self) -> None:
        def offer(runs: list[Run]) -> None:
            entries = {str(run.id): dotted(f"#{run.id}", run.connector, run_summary(run)) for run in runs}
            dialog = Choose("Lines of which run?", {"": Text("Every run"), **entries})
            dialog.ask(self.app, lambda run: self._filter(replace(self._wanted, run=int(run) if run else None)))

        self._runs_job.start(lambda _: self.state.workspace.activity.runs(self._wanted.connector, _MOST_RUNS), offer)

    def action_period(self) -> None:
        def take(period: str) -> None:
            self._period = period
            self._filter(self._wanted)

        entries = {"": Text("Any time"), **{each: Text(each.capitalize()) for each in PERIODS}}
        Choose("Lines from when?", entries).ask(self.app, take)

    def action_clear(self) -> None:
        self.enter()
        self._search.value, self._search.display, self._period = "", False, ""
        self._filter(self._unfiltered)

    def _filter(self, wanted: LogFilter) -> None:
        self._wanted = wanted
        self._job.drop()
        self.reload()
        self.refresh_bindings()

    def _show(self, lines: list[LogLine]) -> None:
        if lines != self._lines:
            self._lines = lines
            self._list.show({str(line.id): self._entry(line) for line in lines})
        self._show_title()

    def _show_title(self) -> None:
        wanted = self._wanted
        level = "" if wanted.level == LEVELS[0] else f"{wanted.level} and worse"
        filters = dotted(level, f"run {wanted.run}" if wanted.run else "", self._period, style=WARN)
        at_end = not self._lines or self._list.current == str(self._lines[-1].id)
        following = Text("following", GOOD) if at_end else hint("`end` follows")
        set_title(self._list, dotted("Logs", filters), dotted("times in UTC", following, style=MUTED))

    def _entry(self, line: LogLine) -> Text:
        source = Text() if self._wanted.connector else cell(line.connector, 24, ACCENT) + " "
        run = f"#{line.run} " if line.run else ""
        return Text.assemble((f"{line.time:%m-%d %H:%M:%S} ", MUTED), source, (run, MUTED), log_message(line))


def log_message(line: LogLine) -> Text:
    colour = _LEVEL_COLOURS.get(line.level, "")
    level = f"{line.level} " if colour else ""
    return Text.assemble((level, f"bold {colour}"), advice(line.message, colour))
