"""Titled boxes."""

from typing import ClassVar
from weakref import WeakKeyDictionary

from rich.console import RenderableType
from rich.text import Text
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from hull_tui.tui.keys import Bindings
from hull_tui.tui.text import hint

HUB_IS_BUSY = "The hub is busy with another run. This carries on as soon as that is done."

_titles: WeakKeyDictionary[Widget, tuple[Text, Text | None]] = WeakKeyDictionary()


def set_title(widget: Widget, title: Text | str, subtitle: Text | None = None) -> None:
    """A plain string in a border would be read as markup."""
    titles = Text.assemble(title), subtitle or None
    if _titles.get(widget) != titles:  # setting one draws the whole widget again
        _titles[widget] = titles
        widget.border_title = Content.from_rich_text(titles[0])
        widget.border_subtitle = Content.from_rich_text(subtitle) if subtitle else None


class Card(Static):
    def __init__(self, title: str) -> None:
        super().__init__(classes="frame")
        set_title(self, title)


class Scroll(VerticalScroll):
    BINDINGS: ClassVar[Bindings] = [Binding("j", "scroll_down", show=False), Binding("k", "scroll_up", show=False)]


class Reader(Scroll):
    """A box of text that scrolls."""

    def __init__(self, classes: str = "frame") -> None:
        self._text = Static()
        super().__init__(self._text, classes=classes)

    def show(self, content: RenderableType) -> None:
        self._text.update(content)
        self.scroll_home(animate=False)


class Note(Static):
    """A line or two that take no room while there is nothing to say."""

    def say(self, text: Text | None) -> None:
        self.display = bool(text)
        if (text or "") != self.content:  # an update lays the whole screen out again
            self.update(text or "")

    def tell_of_waiting(self) -> None:
        """An `on_wait` for a job's thread."""
        self.call_later(self.say, hint(HUB_IS_BUSY))
