"""The lines at the top and the bottom of the screen."""

import time
from urllib.parse import urlsplit

from rich.filesize import decimal
from rich.style import Style
from rich.text import Text
from textual.widget import Widget

from hull_tui.api import NotAllowedError
from hull_tui.api.activity import Activity
from hull_tui.tui.keys import actions, key_name
from hull_tui.tui.rights import may
from hull_tui.tui.state import State
from hull_tui.tui.state.active_runs import ActiveRun
from hull_tui.tui.text import cell, dotted, hint, meter
from hull_tui.tui.theme import ACCENT, BAD, CURRENT_TAB, KEY, MUTED, WARN

_SPINNER = "◐◓◑◒"
_BAR_WIDTH = 12


def spinner() -> Text:
    return Text.assemble((_SPINNER[int(time.monotonic() * 5) % len(_SPINNER)], ACCENT))


def clickable(text: Text, action: str) -> Text:
    text.stylize(Style(meta={"@click": action}))
    return text


class Bar(Widget):
    """One line, with a left and a right end."""

    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.auto_links = False

    def spread(self, left: Text, right: Text) -> Text:
        gap = max(1, self.size.width - left.cell_len - right.cell_len)
        return Text.assemble(left, " " * gap, right, no_wrap=True, overflow="ellipsis")


class TopBar(Bar):
    def __init__(self, state: State, areas: list[str]) -> None:
        super().__init__()
        self.area, self._me = 0, state.me
        self._state, self._areas = state, areas

    def on_mount(self) -> None:
        self._state.refreshed.subscribe(self, lambda _: self._follow())

    def _follow(self) -> None:
        if self._me != self._state.me:
            self._me = self._state.me
            self.refresh()

    def render(self) -> Text:
        line = Text.assemble((" hull ", f"bold black on {ACCENT}"), " ")
        for index, title in enumerate(self._areas):
            styles = (KEY, "bold underline") if index == self.area else (MUTED, MUTED)
            entry = Text.assemble(" ", (str(index + 1), styles[0]), " ", (title, styles[1]), " ")
            line.append_text(clickable(entry, f"screen.area({index})"))
        return self.spread(line, self._whereabouts(self.size.width - line.cell_len - 2) + " ")

    def _whereabouts(self, room: int) -> Text:
        """Who is working and on which server, as fully as fits."""
        backend, me = self._state.backend, self._state.me
        if not backend.server:
            return Text("demo workspace" if backend.demo else "", WARN)
        host = urlsplit(backend.server).netloc
        texts = [f"{me.name} ({me.role}) on {host}", f"{me.name}@{host}", f"{me.name} ({me.role})"] if me else [host]
        fitting = next((each for each in texts if len(each) <= room), me.name if me else host)
        return clickable(cell(fitting, max(room, 2), ACCENT), "screen.log_in")


class PassingBar(Bar):
    """Takes room only while it has something to say."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.display = False

    def on_mount(self) -> None:
        self.set_interval(0.2, self._update)

    def _update(self) -> None:
        self.display = bool(self.render())
        if self.display:
            self.refresh()


class UploadBar(PassingBar):
    def render(self) -> Text:
        if not ((upload := self._state.upload) and upload.expected):
            return Text()
        done = upload.rows / upload.expected
        share = meter(done, _BAR_WIDTH) + f" {done:.0%} of {decimal(upload.expected)}"
        return Text.assemble(" ", spinner(), " ", dotted(upload.phase, share))


class OutageBar(PassingBar):
    """Why the workspace cannot be read."""

    def render(self) -> Text:
        if not (error := self._state.outage):
            return Text()
        advice = "`L` logs in." if isinstance(error, NotAllowedError) else "Trying again."
        return cell(f" ✗ {error}", 600, BAD) + hint(f" {advice} Your edits are kept.")


class Tabs(Bar):
    """Titles by their keys, each a letter of its title. A click asks the parent's action `tab`."""

    def __init__(self, keys: dict[str, str]) -> None:
        super().__init__()
        self._keys = keys
        self._current = self._subject = ""

    def mark(self, title: str, subject: str = "") -> None:
        self._current, self._subject = title, subject
        self.refresh()

    def render(self) -> Text:
        line = Text(" ", no_wrap=True)
        for title, key in self._keys.items():
            label = Text.assemble((f" {title} ", CURRENT_TAB if title == self._current else MUTED))
            letter = title.lower().index(key) + 1
            label.stylize("underline", letter, letter + 1)
            line.append_text(clickable(label, f"pick({title!r})"))
        room = max(self.size.width - line.cell_len - 2, 1)
        return self.spread(line, cell(self._subject or " ", room, "bold") + " ")

    async def action_pick(self, title: str) -> None:
        await self.app.run_action(f"tab({title!r})", self.parent)


class RunBar(Bar):
    """A line for each run under way, and no room when there is none."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._under_way = state.running
        self.display = False

    def on_mount(self) -> None:
        self.set_interval(0.2, self._update)

    def _update(self) -> None:
        self.display = bool(self._under_way.runs)
        if self.display:
            self.styles.height = len(self._under_way.runs)
            self.refresh()

    def render(self) -> Text:
        return Text("\n").join(self._line(name, run) for name, run in self._under_way.runs.items())

    def _line(self, name: str, run: ActiveRun) -> Text:
        progress, wide = run.progress, self.size.width >= 100
        phase = "Cancelling" if name in self._under_way.cancelling else progress.phase
        share = Text()
        if progress.expected:
            done = min(progress.rows / progress.expected, 0.99)
            if wide:
                share = meter(done, _BAR_WIDTH) + " "
            share.append(f"{done:.0%}")
        numbers = (f"{progress.rows:,} rows", f"{run.rate:,.0f}/s") if progress.rows else ()
        status = dotted(run.colleague and f"by {run.colleague}", phase, share, *numbers, f"{run.job.seconds:.0f} s")
        cancel = hint("`^c` cancel " * may(self, Activity.cancel))
        room = max(self.size.width - status.cell_len - cancel.cell_len - 6, 8)
        return self.spread(Text.assemble(" ", spinner(), " ", cell(name, room, "bold"), " ", status), cancel)


class KeyBar(Bar):
    """Help first and commands last, with as many of the focus's keys between them as fit."""

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Text:
        usable = self.screen.active_bindings  # without the letters that a text field would take
        entries = {
            action.keys[0]: _entry(action.keys[0], action.binding.description)
            for action in actions(self.screen)
            if action.binding.show and action.keys[0] in usable
        }
        first, last, back = entries.pop("f1", Text()), entries.pop("ctrl+p", Text()), entries.pop("escape", Text())
        room = self.size.width - first.cell_len - last.cell_len - back.cell_len - 1
        for entry in entries.values():
            room -= entry.cell_len
            if room >= 0:
                first.append_text(entry)
        return self.spread(first + back, last)


def _entry(key: str, description: str) -> Text:
    text = Text.assemble(" ", (key_name(key).replace("ctrl+", "^"), KEY), f" {description} ")
    return clickable(text, f"app.simulate_key({key!r})")
