"""Saving a query's result, a list of profiles or a segment to a file."""

from pathlib import Path

from textual.app import ComposeResult
from textual.containers import HorizontalGroup
from textual.widgets import Label, Static

from hull_tui.api import FileTakenError, HullError, printable
from hull_tui.api.queries import SavedFile
from hull_tui.api.values import ProfileList
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import block, counted, hint, problem
from hull_tui.tui.theme import MUTED
from hull_tui.tui.widgets.dialog import Dialog, Interruption
from hull_tui.tui.widgets.frame import Note
from hull_tui.tui.widgets.inputs import Line


class SaveToFile(Dialog[None]):
    HELP = (
        "Writes all rows as the hub has them now, not only those on view, to a file that only you can read."
        " An erasure does not reach into that file. For one that stays current, add a file exporter."
    )
    KEYS = "`enter` save  `esc` close"

    def __init__(self, state: State, what: str | ProfileList, name: str) -> None:
        """`what` is a query or a list, and `name` is suggested for the file."""
        super().__init__("Save to a file")
        self._backend, self._what = state.backend, what
        self._path, self._note, self._job = Line(f"{name.replace('/', '_')}.csv"), Note(classes="result"), Job(self)
        self._note.say(None)

    def content(self) -> ComposeResult:
        yield HorizontalGroup(Label("File"), self._path, classes="labelled")
        about = f"All rows, as .csv, .jsonl or .parquet.\nA plain name goes to {Path.cwd()}."
        yield from (Static(block(about, MUTED), classes="result"), self._note)

    def on_unmount(self) -> None:
        self._job.drop()

    def on_input_submitted(self) -> None:
        if not self._job.running:
            self._save(self._path.value.strip(), replace=False)

    def _save(self, path: str, replace: bool) -> None:
        self._note.say(hint("Writing… `esc` cancels."))
        self._job.start(
            lambda cancel: self._backend.save_result(
                self._what, path, cancel, replace, False, self._note.tell_of_waiting
            ),
            self._saved,
            lambda error: self._failed(path, error),
        )

    def _saved(self, saved: SavedFile) -> None:
        news = " ".join([f"Wrote {counted(saved.rows, 'row')} to {saved.path}.", *saved.warnings])
        self.app.notify(printable(news), severity="warning" if saved.warnings else "information", markup=False)
        self.answer(None)

    def _failed(self, path: str, error: HullError) -> None:
        if isinstance(error, FileTakenError):
            self._note.say(None)
            question = Interruption("Replace the file?", block(error.message), "Replace", danger=True)
            question.ask(self.app, lambda: self._save(path, replace=True))
        else:
            self._note.say(problem(error))
