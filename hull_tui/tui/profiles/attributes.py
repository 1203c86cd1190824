"""Every attribute: its type, how many profiles have it, where it comes from, and its commonest values."""

from typing import ClassVar

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.api import Cancel
from hull_tui.api.removals import Removals
from hull_tui.api.values import ENTITIES, AttributeSummary
from hull_tui.api.workspace import Workspace
from hull_tui.tui.keys import Bindings
from hull_tui.tui.profiles.removals import offer_dropping
from hull_tui.tui.rights import may, needs
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import Facts, cell, column, dotted, heading, meter, percent
from hull_tui.tui.theme import ACCENT, MUTED, NUMBER
from hull_tui.tui.widgets.frame import Reader, set_title
from hull_tui.tui.widgets.listing import Listing
from hull_tui.tui.widgets.panes import Split, focus_within

_WIDEST_NAME, _BAR_WIDTH = 28, 24

Attribute = tuple[str, AttributeSummary]  # with its entity


class AttributesTab(Split):
    HELP = (
        "Each attribute with its type, the share of profiles that have a value, and the connectors that wrote them."
        " Those of accounts begin with account., as in a segment's condition."
    )
    BINDINGS: ClassVar[Bindings] = [Binding("d", "drop", "Drop", tooltip="Drop this attribute for good")]

    def __init__(self, state: State) -> None:
        super().__init__(state)
        empty = "None yet." + " Press `1`, then `ctrl+r` to import some." * may(self, Workspace.sync)
        self._list = Listing("Attributes", empty, classes="master")
        self._reader = Reader("frame detail")
        self._listing, self._reading = Job(self), Job(self)
        self._attributes: dict[str, Attribute] = {}

    def compose(self) -> ComposeResult:
        yield from (self._list, self._reader)

    def reload(self) -> None:
        self._listing.follow(self.state.head, self._read_all, self._show_all)

    def on_listing_moved(self) -> None:
        self.refresh_bindings()
        if not (current := self._current):
            self._reading.drop()
            set_title(self._reader, "Values")
            self._reader.show("")
            return

        def read(cancel: Cancel) -> list[tuple[str, int]]:
            return self.state.workspace.profiles.top_values(current[0], current[1].name, cancel)

        self._reading.read(read, lambda values: self._show(current, values))

    def on_listing_opened(self) -> None:
        focus_within(self._reader)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._current is not None if action == "drop" else super().check_action(action, parameters)

    @needs(Removals.drop_attribute)
    def action_drop(self) -> None:
        if self._current:
            offer_dropping(self, self.state, *self._current)

    @property
    def _current(self) -> Attribute | None:
        return self._attributes.get(self._list.current or "")

    def _read_all(self, cancel: Cancel) -> list[Attribute]:
        profiles, on_wait = self.state.workspace.profiles, self._list.note.tell_of_waiting
        return [(entity, each) for entity in ENTITIES for each in profiles.attributes(entity, cancel, on_wait)]

    def _show_all(self, attributes: list[Attribute]) -> None:
        self._attributes = {f"{entity}/{each.name}": (entity, each) for entity, each in attributes}
        width = min(max((_name(each).cell_len for each in attributes), default=0), _WIDEST_NAME)
        self._list.show({key: _entry(each, width) for key, each in self._attributes.items()})
        set_title(self._list, dotted("Attributes", f"{len(attributes):,}"))
        self.on_listing_moved()

    def _show(self, attribute: Attribute, values: list[tuple[str, int]]) -> None:
        entity, summary = attribute
        filled = f"{summary.filled:,} of {summary.total:,} {entity}"
        about = [("Filled", filled), ("Written by", ", ".join(summary.sources) or "nobody")]
        set_title(self._reader, dotted(_name(attribute), summary.type))
        top: list[RenderableType] = (
            [Text(), heading("Commonest values"), _bars(values, summary.filled)] if values else []
        )
        self._reader.show(Group(Facts(about), *top))


def _name(attribute: Attribute) -> Text:
    entity, summary = attribute
    return Text.assemble(("account." if entity == "accounts" else "", MUTED), cell(summary.name, 60))


def _entry(attribute: Attribute, width: int) -> Text:
    summary = attribute[1]
    share = summary.filled / max(summary.total, 1)
    kind, sources = Text(f"{summary.type:<11}", MUTED), cell(", ".join(summary.sources) or " ", style=MUTED)
    return Text.assemble(column(_name(attribute), width), kind, meter(share, 8), f" {percent(share):>4}  ", sources)


def _bars(values: list[tuple[str, int]], filled: int) -> Table:
    table = Table.grid(padding=(0, 2))
    for justify in ("left", "left", "right", "right"):
        table.add_column(justify=justify, no_wrap=True)
    for value, count in values:
        bar = Text("▇" * max(round(count / values[0][1] * _BAR_WIDTH), 1), ACCENT)
        share = percent(min(count / max(filled, 1), 1))
        table.add_row(cell(value, 28), bar, Text(f"{count:,}", NUMBER), Text(share, MUTED))
    return table
