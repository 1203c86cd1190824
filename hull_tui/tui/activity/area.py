"""The area's three tabs."""

from typing import ClassVar

from textual.binding import Binding

from hull_tui.tui.activity.logs import LogsTab
from hull_tui.tui.activity.runs import RunsTab
from hull_tui.tui.keys import Bindings
from hull_tui.tui.revisions.tab import RevisionsTab
from hull_tui.tui.widgets.tabs import Tab, TabbedArea, tab_bindings


class ActivityArea(TabbedArea):
    TABS: ClassVar = {"Runs": Tab("n", RunsTab), "Logs": Tab("l", LogsTab), "Revisions": Tab("r", RevisionsTab)}
    BINDINGS: ClassVar[Bindings] = [*tab_bindings(TABS), Binding("escape", "tab('Runs')", show=False)]
