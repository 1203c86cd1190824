"""A titled list that can be filtered, and says what to do when it is empty."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from hull_tui.tui.keys import Bindings
from hull_tui.tui.text import hint
from hull_tui.tui.typeahead import KeysInOrder
from hull_tui.tui.widgets.clipboard import copy
from hull_tui.tui.widgets.frame import Note, set_title
from hull_tui.tui.widgets.inputs import Line

_CURSOR_KEYS = ("up", "down", "j", "k")


class Choices(OptionList):
    BINDINGS: ClassVar[Bindings] = [Binding("j", "cursor_down", show=False), Binding("k", "cursor_up", show=False)]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # Textual fails to turn the page of a list that has no room to be drawn in.
        return action not in ("page_up", "page_down") or bool(self.scrollable_content_region)


class Listing(Vertical):
    BINDINGS: ClassVar[Bindings] = [
        Binding("enter", "open", "Open", tooltip="Open this entry"),
        Binding("slash", "filter", "Filter", priority=True, tooltip="Filter the list"),
        Binding("y", "copy", "Copy", show=False, tooltip="Copy this entry's text"),
        Binding("escape", "clear", "Clear filter"),
        Binding("down", "leave_filter", show=False),
    ]

    class Moved(Message):
        """Another entry is the current one, or none is."""

    class Opened(Message):
        pass

    def __init__(self, title: str, empty: str, classes: str = "", follow: bool = False) -> None:
        """With `follow`, a cursor on the last entry stays on the last as more arrive."""
        super().__init__(classes=f"frame {classes}")
        self.current: str | None = None
        self._announced: str | None = None
        self._title, self._empty, self._follow = title, empty, follow
        self._entries: dict[str, Text] | None = None
        self._shown: list[str] = []
        self._filter = Line(placeholder="Filter")
        self._filter.add_class("filter")
        self._filter.display = False
        self._choices = Choices()
        self.note = Note(classes="empty")
        set_title(self, title)

    def compose(self) -> ComposeResult:
        yield from (self._filter, self.note, self._choices)

    def show(self, entries: dict[str, Text]) -> None:
        if self._entries is None or list(entries.items()) != list(self._entries.items()):
            self._entries = entries
            self._fill()
            self.refresh_bindings()
        self._say_if_empty()

    def select(self, key: str) -> None:
        self._filter.value, self._filter.display = "", False
        self._fill(key)

    def _fill(self, wanted: str | None = None) -> None:
        entries, word = self._entries or {}, self._filter.value.casefold()
        following = self._follow and self._shown[-1:] in ([], [self.current])
        wanted = wanted or self.current
        self._shown = [key for key, text in entries.items() if word in text.plain.casefold()]
        scrolled = self._choices.scroll_y
        self._choices.set_options(Option(entries[key]) for key in self._shown)
        self._choices.scroll_y = scrolled
        if following:
            self._choices.action_last()
        elif self._shown:
            self._choices.highlighted = self._shown.index(wanted) if wanted in self._shown else 0
        self._say_if_empty()
        self._note_move()

    def _say_if_empty(self) -> None:
        reason = "Nothing matches. `esc` clears the filter." if self._filter.value else self._empty
        self.note.say(None if self._shown else hint(reason))

    def _note_move(self) -> None:
        index = self._choices.highlighted
        self.current = None if index is None else self._shown[index]
        # While a key is held down, drawing the detail of each entry on the way would leave the cursor far behind.
        moves_on = isinstance(self.app, KeysInOrder) and self.app.next_key in _CURSOR_KEYS and self._choices.has_focus
        if self.current != self._announced and not (moves_on and len(self._shown) > 1):
            self._announced = self.current
            self.post_message(self.Moved())

    def on_resize(self) -> None:
        self._choices.call_after_refresh(self._choices.scroll_to_highlight)

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        event.stop()
        self._note_move()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        self.action_open()

    def on_input_changed(self, event: Line.Changed) -> None:
        event.stop()
        if self._entries is not None:
            self._fill()

    def on_input_submitted(self, event: Line.Submitted) -> None:
        event.stop()
        self.action_leave_filter()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "clear":
            return self._filter.display
        if action == "open" and not self.has_class("master"):
            return False
        return bool(self._entries)

    def action_open(self) -> None:
        self.post_message(self.Opened())

    def action_filter(self) -> None:
        self._filter.display = True
        self.screen.set_focus(self._filter)

    def action_leave_filter(self) -> None:
        self.screen.set_focus(self._choices)

    def action_clear(self) -> None:
        self.action_leave_filter()
        self._filter.value, self._filter.display = "", False
        self.refresh_bindings()

    def action_copy(self) -> None:
        if self._entries and self.current:
            copy(self, self._entries[self.current].plain)
