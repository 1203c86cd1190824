"""From an edit to a revision."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup
from textual.dom import DOMNode
from textual.message import Message
from textual.widgets import Label

from hull_tui.api import Cancel, ConflictError, HullError, SettingsError, printable
from hull_tui.api.folder import chosen_folder, default_folder, fits_the_demo
from hull_tui.api.forms import diff, flatten
from hull_tui.api.values import Change, Derived, Revision
from hull_tui.tui.connectors.backlog import foresee, starts_sending
from hull_tui.tui.keys import Bindings
from hull_tui.tui.revisions.changes import render_changes
from hull_tui.tui.state import State
from hull_tui.tui.state.edit import Edit, check_new_name
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import block, heading, hint, problem
from hull_tui.tui.theme import WARN
from hull_tui.tui.widgets.bars import UploadBar
from hull_tui.tui.widgets.dialog import Confirm, Dialog
from hull_tui.tui.widgets.frame import Note, Reader
from hull_tui.tui.widgets.inputs import Line


@dataclass
class LeaveDemo(Message):
    """Asks the app to open another workspace, and to carry on there with this new connector."""

    folder: Path
    edit: Edit


def save(node: DOMNode, state: State, edit: Edit, then: Callable[[], None] = lambda: None) -> SettingsError | None:
    """Open the dialog that comes next, or return what the form must show first."""
    try:
        if edit.is_new:
            check_new_name(edit.name, (*state.connectors, *state.segments))
        settings = edit.settings()
        if edit.password:
            settings.checked_secret(edit.password)
        if flatten(settings).get("database.name") == "":
            raise SettingsError("Database name is empty.", "Say which database to use.", "database.name")
    except SettingsError as error:
        return error
    if (demo := state.backend.demo) and not fits_the_demo(demo, settings):
        _offer_to_leave_demo(node, demo, edit)
    else:
        node.app.push_screen(SaveDialog(state, edit), lambda saved: then() if saved else None)
    return None


def _offer_to_leave_demo(node: DOMNode, demo: Path, edit: Edit) -> None:
    def leave() -> None:
        carried = Edit(edit.name, edit.saved)
        carried.changes, carried.password = edit.changes, edit.password
        edit.discard()
        node.app.post_message(LeaveDemo(folder, carried))

    folder = chosen_folder()
    if folder.expanduser().resolve() == demo.resolve():
        folder = default_folder()
    question = block(
        "This is the demo, and real customers do not belong among its made-up ones.\n\n"
        f"Move to your own workspace, {folder}, and carry on there with what you typed?"
        " From then on, hull opens it without the word demo, unless you are connected to a team's server."
    )
    Confirm("Leave the demo", question, "Move to my workspace").ask(node.app, leave)


class SaveDialog(Dialog[bool]):
    HELP = "The message and the description are kept with the revision, for whoever wonders later why it changed."
    BINDINGS: ClassVar[Bindings] = [
        Binding("ctrl+s", "save", "Save"),
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
    ]
    KEYS = "`enter` save  `tab` next field  `esc` back"
    AUTO_FOCUS = "#message"

    def __init__(self, state: State, edit: Edit) -> None:
        super().__init__(f"Save {edit.name}")
        self._state, self._edit = state, edit
        message = edit.message or (f"Add {edit.name}" if edit.is_new else "")
        self._message = Line(message, "What changes, in a few words", id="message")
        self._description = Line(edit.description, "Why, if that needs saying")
        self._reader, self._note = Reader("body"), Note(classes="result")
        self._sending = Note(classes="result")
        self._job, self._counting = Job(self), Job(self)

    def content(self) -> ComposeResult:
        yield HorizontalGroup(Label("Message"), self._message, classes="labelled")
        yield HorizontalGroup(Label("Description"), self._description, classes="labelled")
        yield from (self._sending, self._note, UploadBar(self._state), self._reader)

    def on_mount(self) -> None:
        self._note.say(None)
        self._reader.show(render_changes(self._changes()))
        edit, settings = self._edit, self._edit.settings()
        if starts_sending(edit.saved if edit.revision else None, settings):
            self._sending.say(hint("Counting what it will send…"))
            self._counting.read(
                lambda cancel: foresee(self._state.workspace, edit.name, settings, cancel),
                self._sending.say,
                lambda error: self._sending.say(block(f"▲ What it will send cannot be counted: {error}", WARN)),
            )
        else:
            self._sending.say(None)

    def on_unmount(self) -> None:
        self._job.drop()
        self._counting.drop()

    def action_back(self) -> None:
        # Only an upload, or the wait for a keyring, can be called off.
        if self._job.running and not (self._edit.password or self._state.upload):
            return
        self._edit.message, self._edit.description = self._message.value, self._description.value
        super().action_back()

    def on_input_submitted(self) -> None:
        self.action_save()

    def action_save(self) -> None:
        if self._job.running or self._counting.running:  # the counts come first
            return
        edit, configuration = self._edit, self._state.workspace.settings
        settings, base, password = edit.settings(), edit.base, edit.password
        message, description = self._message.value.strip(), self._description.value.strip()

        def work(cancel: Cancel) -> Revision | None:
            ready = self._state.with_files(settings, edit.saved, cancel)
            cancel.check()
            return configuration.save(
                edit.name, ready, message, description, base=base, password=password, cancel=cancel
            )

        self._note.say(hint("Waiting for the keyring, which may ask to be unlocked…" if password else "Saving…"))
        self._job.start(work, self._saved, self._failed)

    def _saved(self, revision: Revision | None) -> None:
        is_new = not self._edit.revision
        self._edit.discard()
        if revision and revision.settings:
            self._edit.follow(revision.settings, revision.number)
            if is_new and isinstance(revision.settings, Derived):
                self._state.adopt(self._edit)
            self.notify(printable(f"Saved revision {revision.number} of {revision.name}."), markup=False, timeout=3)
        self._state.refresh()
        self.answer(True)

    def _failed(self, error: HullError) -> None:
        self._note.say(problem(error))
        if isinstance(error, ConflictError):
            configuration, name = self._state.workspace.settings, self._edit.name
            self._job.start(lambda _: configuration.revisions(name), lambda found: self._show_conflict(error, found))

    def _show_conflict(self, error: ConflictError, revisions: list[Revision]) -> None:
        edit, newest = self._edit, revisions[0]
        started_from = next((each.settings for each in revisions if each.number == edit.base), None)
        edit.follow(newest.settings or edit.saved, newest.number)
        edit.base = newest.number
        advice = hint(" `enter` saves yours on top: it replaces only the settings that you changed.", "")
        self._note.say(block(f"▲ {error.message}", WARN) + advice)
        theirs, yours = render_changes(diff(started_from, newest.settings)), render_changes(self._changes())
        self._reader.show(Group(heading("Their changes"), theirs, Text(), heading("Yours, on top of theirs"), yours))

    def _changes(self) -> list[Change]:
        edit = self._edit
        login = edit.password and edit.settings().login("")
        password = [Change(login.label, None, "(changed)")] if login else []
        return diff(None if edit.is_new else edit.saved, edit.settings()) + password
