"""The Logs tab."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.journal.logs import LEVELS, LogFilter, LogLine
from hull_tui.tui.activity import log_message
from hull_tui.tui.connectors.tab import ConnectorTab
from hull_tui.tui.jobs import Job
from hull_tui.tui.keys import Bindings
from hull_tui.tui.state import State
from hull_tui.tui.text import dotted
from hull_tui.tui.theme import MUTED
from hull_tui.tui.widgets.frame import set_title
from hull_tui.tui.widgets.listing import Listing

_MOST_LINES = 500


class LogsTab(ConnectorTab):
    HELP = f"The last {_MOST_LINES} lines that this connector's runs logged. With the cursor on the last, it follows."
    BINDINGS: ClassVar[Bindings] = [Binding("v", "level", "Level", tooltip="Change the lowest level shown")]

    def __init__(self, state: State, name: str) -> None:
        super().__init__(state, name)
        self._list = Listing("Logs", "Nothing is logged at this level. `ctrl+r` starts a run.", follow=True)
        self._job = Job(self)
        self._level = LEVELS[0]

    def compose(self) -> ComposeResult:
        yield self._list

    def reload(self) -> None:
        wanted = LogFilter(self.edit.name, self._level)
        self._job.poll(lambda _: self.state.workspace.logs(wanted, _MOST_LINES), self._show)

    def action_level(self) -> None:
        self._level = LEVELS[(LEVELS.index(self._level) + 1) % len(LEVELS)]
        self._job.drop()
        self.reload()

    def _show(self, lines: list[LogLine]) -> None:
        set_title(self._list, dotted("Logs", f"{self._level} and worse", "times in UTC"))
        self._list.show({str(line.id): _entry(line) for line in lines})


def _entry(line: LogLine) -> Text:
    return Text.assemble((f"{line.time:%m-%d %H:%M:%S} #{line.run} ", MUTED), log_message(line))
