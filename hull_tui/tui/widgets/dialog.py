"""Boxes that open over the screen."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from rich.console import RenderableType
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button, Static

from hull_tui.tui.keys import Bindings
from hull_tui.tui.text import cell, hint
from hull_tui.tui.widgets.frame import Scroll, set_title

Answer = TypeVar("Answer")


class Dialog(ModalScreen[Answer | None]):
    """Esc answers None."""

    BINDINGS: ClassVar[Bindings] = [Binding("escape", "back", "Close")]
    KEYS = "`esc` close"

    def __init__(self, title: str) -> None:
        super().__init__()
        self.box = Vertical(classes="dialog")
        self._answered = False
        self._answer: Answer | None = None
        set_title(self.box, cell(title), hint(self.KEYS))

    def compose(self) -> ComposeResult:
        with self.box:
            yield from self.content()

    def content(self) -> ComposeResult:
        raise NotImplementedError

    def answer(self, answer: Answer | None) -> None:
        """Close once. With another dialog on top, that waits for its turn."""
        if not self._answered:
            self._answered, self._answer = True, answer
            self.on_screen_resume()

    def on_screen_resume(self) -> None:
        if self._answered and self.is_active:
            self.dismiss(self._answer)

    def action_back(self) -> None:
        self.answer(None)


class Notice(Dialog[None]):
    """Something to read, which stays until it is closed."""

    BINDINGS: ClassVar[Bindings] = [Binding("enter", "back")]

    def __init__(self, title: str, text: RenderableType) -> None:
        super().__init__(title)
        self._text = text

    def content(self) -> ComposeResult:
        yield Scroll(Static(self._text), classes="body")


class Buttons(HorizontalGroup):
    BINDINGS: ClassVar[Bindings] = [Binding("left", "app.focus_previous"), Binding("right", "app.focus_next")]


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[Bindings] = [Binding("y", "yes", "Yes"), Binding("n", "no", "No")]
    KEYS = "`y` yes  `n` no"
    AUTO_FOCUS = "Buttons Button"

    def __init__(self, title: str, question: RenderableType, yes: str, danger: bool = False) -> None:
        super().__init__(title)
        self._question = question
        self._buttons: list[Widget] = [Button(yes, id="yes", compact=True), Button("Go back", compact=True)]
        if danger:  # a stray enter must not agree
            self._buttons.reverse()
            self.add_class("-danger")

    def ask(self, app: App[Any], then: Callable[[], None]) -> None:
        app.push_screen(self, lambda agreed: then() if agreed else None)

    def content(self) -> ComposeResult:
        yield VerticalScroll(Static(self._question), classes="body")
        yield Buttons(*self._buttons)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.answer(event.button.id == "yes")

    def action_yes(self) -> None:
        self.answer(True)

    def action_no(self) -> None:
        self.answer(False)


class Interruption(Confirm):
    """A question that may open in the middle of typing, so no letter answers it."""

    KEYS = "`tab` choose  `enter` confirm  `esc` go back"

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("yes", "no")
