"""From a query to a new segment, computation or file exporter."""

from typing import NamedTuple, cast

from rich.text import Text

from hull_tui.api.forms import least_role_of, unused_name
from hull_tui.api.queries import QueryUse
from hull_tui.api.values import Settings
from hull_tui.tui.connectors.setup.dialog import Setup
from hull_tui.tui.rights import member_at
from hull_tui.tui.state import State
from hull_tui.tui.state.edit import Edit
from hull_tui.tui.theme import MUTED
from hull_tui.tui.widgets.chooser import Choose


class _Use(NamedTuple):
    noun: str
    note: str
    name: str  # suggested


_USES: dict[QueryUse, _Use] = {
    "segment": _Use("segment", "The users or accounts among its rows, kept current.", "segment"),
    "computed": _Use("computation", "Its columns become attributes of those profiles.", "computation"),
    "file_exporter": _Use("file exporter", "Writes its rows to a file, when asked or by itself.", "export"),
}


class ChooseUse(Choose):
    """Answers with a `QueryUse`."""

    def __init__(self) -> None:
        entries = {
            str(key): Text.assemble((f"{use.noun.capitalize()}\n", "bold"), (use.note, MUTED))
            for key, use in _USES.items()
            if member_at(self).may(least_role_of(key))
        }
        super().__init__("Keep this query as a", entries)


class SetupFromQuery(Setup):
    def __init__(self, state: State, settings: Settings) -> None:
        use = _USES[cast(QueryUse, settings.kind)]
        self.HEADING, self.SUBJECT = f"New {use.noun}", f"new {use.noun}"
        super().__init__(state, Edit(unused_name(use.name, [*state.connectors, *state.segments]), settings))
