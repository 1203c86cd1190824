"""The SQL editor and its completion menu."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Offset
from textual.widgets import OptionList, TextArea

from hull_tui.api import HullError, printable
from hull_tui.tui.keys import Bindings
from hull_tui.tui.query.completion import Completion
from hull_tui.tui.query.external import edit_outside
from hull_tui.tui.text import cell
from hull_tui.tui.theme import FAULT, MUTED, SQL_THEME, WARN

Completer = Callable[[str, int, bool], Completion]  # text, cursor, whether the user asked

_NAME_WIDTH, _KIND_WIDTH = 32, 16
_MOST_COLOURED_WORDS = 400  # in a line
_MOST_CHARACTERS, _LONGEST_LINE = 200_000, 50_000  # beyond these, colouring and wrapping hold up every key


class Menu(OptionList, can_focus=False):
    """Floats under the cursor, while the editor keeps the focus."""

    def offer(self, completion: Completion, cursor: Offset) -> None:
        names = [cell(name.text, _NAME_WIDTH) for name in completion.names]
        kinds = [cell(name.kind or " ", _KIND_WIDTH, MUTED) for name in completion.names]
        width = max(name.cell_len for name in names) + max(kind.cell_len for kind in kinds) + 2
        self.set_options(
            Text.assemble(name, " " * (width - name.cell_len - kind.cell_len), kind)
            for name, kind in zip(names, kinds, strict=True)
        )
        self.highlighted = 0
        self.styles.width = width + 3
        self.absolute_offset = cursor + Offset(-len(completion.typed) - 1, 1)
        self.display = True
        self.refresh(layout=True)


class SqlEditor(TextArea):
    BINDINGS: ClassVar[Bindings] = [
        Binding("tab", "accept", "Accept", tooltip="Accept the completion"),
        Binding("escape", "close_menu", "Close", tooltip="Close the completions"),
        Binding("ctrl+@,ctrl+space", "complete", "Complete", show=False, tooltip="Complete the name at the cursor"),
        Binding("ctrl+o", "edit_outside", "$EDITOR", show=False, tooltip="Open the text in your own editor ($EDITOR)"),
    ]

    def __init__(self, text: str, menu: Menu, completer: Completer, language: str | None = "sql") -> None:
        self._fault: tuple[int, int] | None = None
        super().__init__(
            text,
            language=None if _is_huge(text) else language,
            soft_wrap=not _is_huge(text),
            show_line_numbers=True,
            classes="frame",
            placeholder="SELECT id AS external_id, email FROM users",
        )
        self.register_theme(SQL_THEME)
        self.theme = SQL_THEME.name
        self.cursor_blink = False
        self._menu, self._completer = menu, completer
        self._completion = Completion("", [])
        self._completing_at: tuple[int, int] | None = None
        self._asked = False
        menu.display = False

    def rewrite(self, text: str) -> None:
        """Replace all the text, so that ctrl+z brings the old back."""
        if _is_huge(text):
            self.language, self.soft_wrap = None, False
        self.history.checkpoint()
        self.replace(text, (0, 0), self.document.end, maintain_selection_offset=False)
        self.history.checkpoint()

    def explain_fault(self, notice: Text, offset: int | None) -> Text:
        """Mark a fault, and return the notice about it with a sentence that says where it is."""
        self.mark_fault(offset)
        if not self._fault:
            return notice
        stop = "" if notice.plain.endswith((".", "?", "!")) else "."  # a database's own message has none
        return notice + Text(f"{stop} Line {self._fault[0] + 1}, column {self._fault[1] + 1}.", MUTED)

    def mark_fault(self, offset: int | None) -> None:
        """Underline the word at an offset into the text."""
        before = self.text[:offset]
        self._fault = None if offset is None else (before.count("\n"), len(before.rpartition("\n")[2]))
        self.notify_style_update()  # drops the lines that are already drawn
        self.refresh()

    def get_line(self, line_index: int) -> Text:
        # Tabs stay, so that each character keeps its column.
        plain = "\t".join(map(printable, self.document.get_line(line_index).split("\t")))
        line = Text(plain, end="", no_wrap=True)
        line.highlight_regex(r"(?<!:):(import_start_date|last_updated_at)\b", f"bold italic {WARN}")
        if self._fault and self._fault[0] == line_index:
            start = min(self._fault[1], max(len(line) - 1, 0))
            line.stylize(FAULT, start, start + max(len(line.plain[start:].split(" ")[0]), 1))
        return line

    def refresh_menu(self) -> None:
        """Also called when more of the catalog has arrived."""
        if self._completing_at != self.cursor_location or not self.has_focus:
            self.action_close_menu()
            return
        cursor = len(self.get_text_range((0, 0), self.cursor_location))
        completion = self._completer(self.text, cursor, self._asked)
        if self._menu.display and completion == self._completion:
            return  # so that the choice stays where the user moved it
        self._completion = completion
        if self._completion.names:
            self._menu.offer(self._completion, self.cursor_screen_offset)
        else:
            self._menu.display = False
        self.refresh_bindings()

    async def on_key(self, event: events.Key) -> None:
        if self.read_only:
            return
        if self._menu.display and event.key in ("up", "down"):
            await self._menu.run_action(f"cursor_{event.key}")
        elif event.key == "enter":
            line = self.document.get_line(self.cursor_location[0])[: self.cursor_location[1]]
            self._type("\n" + line[: len(line) - len(line.lstrip())])
        elif event.is_printable and event.character:
            self._type(event.character)
            self._complete(asked=False)
        elif event.key == "backspace":
            # Here rather than by its binding, which would run after the keys typed right behind it.
            was_open = self._menu.display
            self.action_delete_left()
            if was_open:
                self._complete(self._asked)
        else:
            return
        event.stop()
        event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        if self._refuses(event.text):
            event.stop()
            event.prevent_default()

    def action_paste(self) -> None:
        if not self._refuses(self.app.clipboard):
            super().action_paste()

    def on_text_area_selection_changed(self) -> None:
        if self._completing_at != self.cursor_location:
            self.action_close_menu()

    def on_blur(self) -> None:
        self.action_close_menu()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("complete", "edit_outside"):
            return not self.read_only
        return self._menu.display or action not in ("accept", "close_menu")

    def action_complete(self) -> None:
        self._complete(asked=True)

    async def action_edit_outside(self) -> None:
        try:
            text = await edit_outside(self.app, self.text)
        except HullError as error:
            self.notify(printable(str(error)), severity="error", markup=False)
        else:
            if text != self.text:
                self.rewrite(text)

    def action_accept(self) -> None:
        if not self._menu.display:
            return
        row, column = self.cursor_location
        name = self._completion.names[self._menu.highlighted or 0]
        self.replace(
            name.sql, (row, column - len(self._completion.typed)), (row, column), maintain_selection_offset=False
        )
        self.action_close_menu()

    def action_close_menu(self) -> None:
        self._completing_at = None
        if self._menu.display:
            self._menu.display = False
            self.refresh_bindings()

    def _build_highlight_map(self) -> None:
        # Textual colours a wrapped line anew for each of its rows, which on a very long one holds up typing.
        super()._build_highlight_map()
        for words in self._highlights.values():
            if len(words) > _MOST_COLOURED_WORDS:
                words.clear()

    def _refuses(self, pasted: str) -> bool:
        """Whether the paste would make the text too large to edit. If so, the user is told."""
        start, end = sorted(self.selection)
        after = self.get_text_range((0, 0), start) + pasted + self.get_text_range(end, self.document.end)
        if refused := _is_huge(after):
            limits = f"{_MOST_CHARACTERS:,} characters, and {_LONGEST_LINE:,} in a line"
            self.notify(f"Nothing was pasted: the editor takes {limits}.", severity="error")
        return refused

    def _type(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def _complete(self, asked: bool) -> None:
        self._completing_at, self._asked = self.cursor_location, asked
        self.refresh_menu()


def _is_huge(text: str) -> bool:
    return len(text) > _MOST_CHARACTERS or any(len(line) > _LONGEST_LINE for line in text.splitlines())
