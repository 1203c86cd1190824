"""Dialogs that pick from a list, so that nobody has to remember a name."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding

from hull_tui.tui.keys import Bindings
from hull_tui.tui.theme import ACCENT, MUTED
from hull_tui.tui.widgets.dialog import Dialog
from hull_tui.tui.widgets.listing import Listing


class Choose(Dialog[str]):
    """Answers with the key of one entry."""

    KEYS = "`enter` choose  `/` filter  `esc` close"
    AUTO_FOCUS = "Choices"

    def __init__(self, title: str, entries: dict[str, Text], empty: str = "", start: str | None = None) -> None:
        """The cursor starts on the entry `start`, or else on the first."""
        super().__init__(title)
        self._entries, self._start = entries, start
        self._list = Listing("", empty)
        self._list.remove_class("frame")

    def ask(self, app: App[Any], then: Callable[[str], None]) -> None:
        app.push_screen(self, lambda key: None if key is None else then(key))

    def content(self) -> ComposeResult:
        yield self._list

    def on_mount(self) -> None:
        self._list.show(self._entries)
        if self._start:
            self._list.select(self._start)

    def on_listing_opened(self) -> None:
        self.choose(self._list.current)

    def choose(self, key: str | None) -> None:
        self.answer(key)


class ChooseSeveral(Dialog[str | list[str]]):
    """Answers as a filter is written: with the word all, or with the names that are ticked."""

    BINDINGS: ClassVar[Bindings] = [Binding("space", "tick", "Tick"), Binding("a", "all", "All, with no filter")]
    KEYS = "`space` tick  `enter` done  `a` all  `/` filter  `esc` close"
    AUTO_FOCUS = "Choices"

    def __init__(self, title: str, entries: dict[str, Text], ticked: Iterable[str], empty: str) -> None:
        super().__init__(title)
        self._entries, self._ticked = entries, set(ticked)
        self._touched = bool(self._ticked)
        self._list = Listing("", empty)
        self._list.remove_class("frame")

    def content(self) -> ComposeResult:
        yield self._list

    def on_mount(self) -> None:
        self._show()

    def on_listing_opened(self) -> None:
        if not self._touched:  # enter alone means this one, rather than nobody
            self.action_tick()
        self.answer([key for key in self._entries if key in self._ticked])

    def action_tick(self) -> None:
        if self._list.current is not None:
            self._ticked ^= {self._list.current}
            self._touched = True
            self._show()

    def action_all(self) -> None:
        self.answer("all")

    def _show(self) -> None:
        marks = {True: ("● ", ACCENT), False: ("○ ", MUTED)}
        self._list.show({key: Text.assemble(marks[key in self._ticked], text) for key, text in self._entries.items()})
