"""The form that moves the hub to a lake, or back to its file."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup
from textual.widgets import Label

from hull_tui.api import Cancel, HullError, SettingsError
from hull_tui.api.forms import declared
from hull_tui.api.lake import HubPlace, LakeChoice
from hull_tui.tui.keys import Bindings
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import block, hint, problem
from hull_tui.tui.theme import GOOD, MUTED
from hull_tui.tui.widgets.dialog import Confirm, Dialog
from hull_tui.tui.widgets.frame import Note
from hull_tui.tui.widgets.inputs import Line

# Each is asked for just before the variable that may stand in for it.
_SECRETS = {"password_env": ("password", "Password"), "s3_secret_env": ("s3_secret", "S3 secret")}


class MoveHub(Dialog[None]):
    HELP = (
        "A lake keeps the hub as Parquet files, in a folder or on S3, with a catalog in PostgreSQL. It is for hubs that"
        " outgrow one file. hull checks the copy before it switches. For a hub that is in the lake already, entering"
        " that lake again renews its login."
    )
    KEYS = "`enter` move to the lake  `F8` move to a file  `esc` close"
    AUTO_FOCUS = "#catalog_url"
    BINDINGS: ClassVar[Bindings] = [
        Binding("f8", "move_out", "Move the hub back to a file"),
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
    ]

    def __init__(self, state: State) -> None:
        super().__init__("Move the hub")
        self._lake, self._place = state.workspace.lake, HubPlace()
        self._note, self._job = Note(), Job(self)
        self._lines: dict[str, Line] = {}

    def content(self) -> ComposeResult:
        for each in declared(LakeChoice):
            if each.key in _SECRETS:
                yield self._row(*_SECRETS[each.key], "Kept in the keyring.", is_secret=True)
            yield self._row(each.key, each.label, each.help)
        yield self._note

    def on_mount(self) -> None:
        self.on_input_changed()
        self._job.start(lambda _: self._lake.place(), self._show, self._failed)

    def on_unmount(self) -> None:
        self._job.drop()

    def on_input_changed(self) -> None:
        for row in self.query(".s3"):
            row.display = self._is_on_s3

    def on_input_submitted(self) -> None:
        typed = {key: line.value for key, line in self._lines.items() if self._is_on_s3 or not key.startswith("s3_")}
        password, s3_secret = typed.pop("password"), typed.pop("s3_secret", "")

        def start() -> None:
            self._move(lambda cancel: self._lake.move_in(LakeChoice(**typed), cancel, password, s3_secret))

        if empty := [key for key in ("catalog_url", "data_path") if not typed[key].strip()]:
            self.set_focus(self._lines[empty[0]])
        elif self._place.catalog:
            start()
        else:
            question = block("Copy the hub to a new lake, check the copy, and delete the hub's file?")
            Confirm("Move the hub to a lake", question, "Move it").ask(self.app, start)

    def action_move_out(self) -> None:
        if not self._place.catalog:
            self._move(self._lake.move_out)
            return
        question = block("Copy the hub to a file, check the copy, and delete the lake?")
        Confirm("Move the hub to a file", question, "Move it", danger=True).ask(
            self.app, lambda: self._move(self._lake.move_out)
        )

    @property
    def _is_on_s3(self) -> bool:
        return self._lines["data_path"].value.strip().startswith("s3://")

    def _row(self, key: str, label: str, placeholder: str, is_secret: bool = False) -> HorizontalGroup:
        line = self._lines[key] = Line("", placeholder, is_secret, key)
        return HorizontalGroup(Label(label), line, classes="labelled" + " s3" * key.startswith("s3_"))

    def _move(self, work: Callable[[Cancel], HubPlace]) -> None:
        if not self._job.running:
            self._note.say(hint("Moving the hub… `esc` cancels."))
            self._job.start(work, lambda place: self._show(place, has_moved=True), self._failed)

    def _show(self, place: HubPlace, has_moved: bool = False) -> None:
        self._place = place
        self._note.say(block(f"✓ {place.in_words}", GOOD) if has_moved else block(place.in_words, MUTED))

    def _failed(self, error: HullError) -> None:
        self._note.say(problem(error))
        if isinstance(error, SettingsError) and error.key in self._lines:
            self.set_focus(self._lines[error.key])
