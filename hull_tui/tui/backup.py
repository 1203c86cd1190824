"""The form that makes a backup."""

from pathlib import Path

from textual.app import ComposeResult
from textual.containers import HorizontalGroup
from textual.widgets import Label, Static

from hull_tui.api.backend import Backend
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import block, hint, problem
from hull_tui.tui.theme import GOOD, MUTED
from hull_tui.tui.widgets.dialog import Dialog
from hull_tui.tui.widgets.frame import Note
from hull_tui.tui.widgets.inputs import Line


class BackUp(Dialog[None]):
    HELP = (
        "Copies the whole workspace as of one moment, while runs go on. The copy has no passwords or tokens, and an"
        " erasure does not reach into it."
    )
    KEYS = "`enter` back up  `esc` close"

    def __init__(self, backend: Backend) -> None:
        super().__init__("Back up the workspace")
        self._backend = backend
        self._folder = Line(placeholder="A new or empty folder")
        self._note, self._job = Note(classes="result"), Job(self)
        self._note.say(None)

    def content(self) -> ComposeResult:
        yield HorizontalGroup(Label("Folder"), self._folder, classes="labelled")
        on_server = "The folder is on the server, so write its path in full."
        where = on_server if self._backend.server else f"A plain name goes to {Path.cwd()}."
        yield from (Static(block(where, MUTED), classes="result"), self._note)

    def on_unmount(self) -> None:
        self._job.drop()

    def on_input_submitted(self) -> None:
        if (folder := self._folder.value.strip()) and not self._job.running:
            self._note.say(hint("Copying… `esc` cancels."))
            self._job.start(
                lambda cancel: self._backend.back_up(folder, cancel, self._note.tell_of_waiting),
                self._copied,
                lambda error: self._note.say(problem(error)),
            )

    def _copied(self, place: str) -> None:
        about = "\nIt opens with --workspace. Its connectors are inactive and its alerts off."
        self._note.say(block(f"✓ Copied to {place}.", GOOD) + block(about))
