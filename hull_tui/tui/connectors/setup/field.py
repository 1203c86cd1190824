"""One labelled setting in a form."""

from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup
from textual.message import Message
from textual.widgets import Label

from hull_tui.api import printable
from hull_tui.api.forms import Choice, FilePath, Flag, Names, Renames, Setting, looks_like_url
from hull_tui.tui.keys import Bindings
from hull_tui.tui.widgets.inputs import Line, Options


class UrlLine(Line):
    """A field where a connection URL fills the whole form, and its password never stays on view."""

    # A URL that was typed would otherwise be left on view, and the form tested or saved without it.
    BINDINGS: ClassVar[Bindings] = [Binding("tab,shift+tab,up,down,ctrl+s,ctrl+j,f5,ctrl+enter", "fill")]

    @dataclass
    class Entered(Message):
        url: str

    def paste(self, text: str) -> None:
        if looks_like_url(text):
            self.post_message(self.Entered(text))
        else:
            super().paste(text)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return looks_like_url(self.value) if action == "fill" else super().check_action(action, parameters)

    async def action_submit(self) -> None:
        if looks_like_url(self.value):
            self.action_fill()
        else:
            await super().action_submit()

    def action_fill(self) -> None:
        self.post_message(self.Entered(self.value))


class Field(HorizontalGroup):
    @dataclass
    class Edited(Message):
        key: str
        text: str

    def __init__(self, setting: Setting, text: str) -> None:
        super().__init__()
        self.setting = setting
        self._control = _control(setting, text)
        self._known = self._control.value
        self.is_locked = False  # it still takes the focus, so that the form can be read and scrolled

    def compose(self) -> ComposeResult:
        rest = self.setting.label.removeprefix(f"{self.setting.form}: ")  # which its box's title says
        label = rest if rest == self.setting.label else rest[:1].upper() + rest[1:]
        yield from (Label(label), self._control)

    @property
    def is_list(self) -> bool:
        return isinstance(self.setting.reader, Names | Renames)

    @property
    def endings(self) -> tuple[str, ...]:
        """Those of the files to pick from, if it is the path of one."""
        return self.setting.reader.endings if isinstance(self.setting.reader, FilePath) else ()

    def show(self, text: str) -> None:
        self._known = self._control.value = text if self.setting.key == "password" else printable(text)

    def suggest(self, placeholder: str) -> None:
        if isinstance(self._control, Line):
            self._control.placeholder = placeholder

    def offer(self, labels: dict[str, str]) -> None:
        if isinstance(self._control, Options):
            self._control.labels = labels

    def set_locked(self, is_locked: bool) -> None:
        self.is_locked = is_locked
        self.set_class(is_locked, "-locked")
        if isinstance(self._control, Options):
            self._control.is_locked = is_locked

    def reject(self) -> None:
        self.add_class("-invalid")
        self.screen.set_focus(self._control)

    def on_input_changed(self, event: Line.Changed) -> None:
        event.stop()
        self.on_options_changed()

    def on_options_changed(self) -> None:
        if self._control.value == self._known:  # `show` did it, not the user
            return
        if self.is_locked:
            self._control.value = self._known
            return
        self._known = text = self._control.value
        self.remove_class("-invalid")
        multiline = getattr(self.setting.reader, "multiline", False)
        self.post_message(self.Edited(self.setting.key, text.replace(printable("\n"), "\n") if multiline else text))


def _control(setting: Setting, text: str) -> Line | Options:
    if isinstance(setting.reader, Choice):
        return Options(setting.reader.options, text)
    if isinstance(setting.reader, Flag):
        return Options({"on": "On", "off": "Off"}, text)
    if setting.key == "database.use":
        return Options({}, text)
    if setting.key == "connection_url":
        return UrlLine(placeholder="paste one, or fill in the rest")
    if setting.key.startswith("database."):
        return UrlLine(text, "–")
    return Line(text, "–", password=setting.key == "password")
