"""The form that logs in to a team's server, or out of it."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup
from textual.widgets import Label, Static

from hull_tui.api import Cancel, HullError
from hull_tui.api.backend import Backend, LocalBackend
from hull_tui.api.chosen_backend import forget_connection, log_in, save_connection, saved_server
from hull_tui.api.folder import chosen_folder
from hull_tui.api.workspace import Workspace
from hull_tui.tui.keys import Bindings
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import block, hint, problem
from hull_tui.tui.theme import MUTED
from hull_tui.tui.widgets.dialog import Dialog
from hull_tui.tui.widgets.frame import Note
from hull_tui.tui.widgets.inputs import Line


class Login(Dialog[Backend]):
    """Answers with the backend to move to."""

    HELP = (
        "An admin of the server gives you a token. It is kept in the system keyring, so that hull and its commands"
        " use that server from then on. Logging out forgets it, and opens your own workspace."
    )
    BINDINGS: ClassVar[Bindings] = [
        Binding("f8", "log_out", "Log out"),
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
    ]

    def __init__(self, server: str, now: str, error: HullError | None = None) -> None:
        """`now` says where the user works, and `error` why the server does not answer them."""
        self._server, self._now = server, now
        self.KEYS = f"`enter` log in  {'`F8` log out  ' * bool(self._server)}`esc` close"
        self.AUTO_FOCUS = "#token" if self._server else "#url"  # type: ignore[misc]
        super().__init__("Log in to a server")
        self._url = Line(self._server, "https://hull.example.com", id="url")
        self._token = Line("", "From an admin", password=True, id="token")
        self._note, self._job = Note(classes="result"), Job(self)
        self._note.say(problem(error) if error else None)

    def content(self) -> ComposeResult:
        yield HorizontalGroup(Label("Server"), self._url, classes="labelled")
        yield HorizontalGroup(Label("Token"), self._token, classes="labelled")
        yield from (Static(block(self._now, MUTED), classes="result"), self._note)

    def on_unmount(self) -> None:
        self._job.drop()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "log_out" or bool(self._server)

    def on_input_submitted(self) -> None:
        url, token = self._url.value, self._token.value

        def work(cancel: Cancel) -> tuple[Backend, str]:
            backend, _ = log_in(url, token)
            cancel.check()
            try:
                return backend, save_connection(backend.server, token, cancel)
            except HullError as error:
                return backend, f"You are logged in only until you quit. {error}"

        if url.strip() and token.strip():
            self._note.say(hint("Connecting… `esc` cancels."))
            self._job.start(work, lambda found: self._move(*found), self._failed)
        else:
            self.set_focus(self._token if url.strip() else self._url)

    def action_log_out(self) -> None:
        def work(cancel: Cancel) -> Backend:
            if saved_server() == self._server:
                forget_connection(cancel)
            return LocalBackend(Workspace(chosen_folder()))

        self._job.start(work, self.answer, self._failed)

    def _move(self, backend: Backend, warning: str) -> None:
        if warning:
            self.app.notify(block(warning).plain, severity="warning", markup=False, timeout=15)
        self.answer(backend)

    def _failed(self, error: HullError) -> None:
        self._note.say(problem(error))
