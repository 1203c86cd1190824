"""The requests that a connector would make for real profiles, and sending one as a test."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.timer import Timer

from hull_tui.api import HullError
from hull_tui.api.values import ShownRequest, TestAnswer
from hull_tui.api.workspace import Workspace
from hull_tui.tui.activity.requests import request_list
from hull_tui.tui.state.edit import Edit
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import block, dotted, hint, problem
from hull_tui.tui.theme import BAD, GOOD
from hull_tui.tui.widgets.dialog import Confirm
from hull_tui.tui.widgets.frame import Note, Reader, set_title


class RequestPreview(Vertical):
    """It shows the edit as it stands, saved or not."""

    TYPING_SECONDS: ClassVar = 0.25

    def __init__(self, workspace: Workspace, edit: Edit) -> None:
        super().__init__(classes="frame")
        self._destinations, self._edit = workspace.destinations, edit
        self._answer, self._reader = Note(), Reader("")
        self._rendering, self._testing = Job(self), Job(self)
        self._timer: Timer | None = None
        self._samples: list[ShownRequest] | None = None  # None while the settings give none
        self._trigger = ""  # the one that comes first, and that a test sends
        self._followed: tuple[dict[str, str], object] | None = None
        self._has_passed = False

    def compose(self) -> ComposeResult:
        yield from (self._answer, self._reader)

    def on_mount(self) -> None:
        self._answer.say(None)
        self._retitle()

    def follow(self, version: object = None) -> None:
        """Make the requests again, after a pause in typing, if the edit or the workspace has changed."""
        values = self._edit.values()
        if self._followed == (values, version):
            return
        if self._has_passed and self._followed and self._followed[0] != values:  # a refusal stays, to mend it by
            self._answer.say(None)
        self._followed = values, version
        self._rendering.drop()
        if self._timer:
            self._timer.stop()
        self._timer = self.set_timer(self.TYPING_SECONDS, self._render_samples)

    def put_first(self, key: str) -> None:
        """Lead with the trigger that this setting belongs to."""
        if "." in key and (trigger := key.partition(".")[0]) != self._trigger:
            self._trigger = trigger
            if self._samples is not None:
                self._show(self._samples)

    def send_test(self) -> None:
        first = self._first
        if self._testing.running:
            return
        if first and first.removes:
            question = block(f"This is a real request, and may delete a record there.\n\n{first.text}")
            Confirm("Send a test", question, "Send", danger=True).ask(self.app, lambda: self._send(first))
        else:
            self._send(first)

    @property
    def _ordered(self) -> list[ShownRequest]:
        return sorted(self._samples or [], key=lambda each: each.trigger != self._trigger)

    @property
    def _first(self) -> ShownRequest | None:
        return next((each for each in self._ordered if not each.problem), None)

    def _render_samples(self) -> None:
        try:
            settings = self._edit.settings()
        except HullError as error:
            self._fail(error)
            return
        self._rendering.read(
            lambda cancel: self._destinations.sample_requests(self._edit.name, settings, cancel), self._show, self._fail
        )

    def _show(self, samples: list[ShownRequest]) -> None:
        self._samples = samples
        nothing = hint("Requests show here once a trigger has a URL, and someone is within the filter.")
        self._reader.show(request_list(self._ordered) if samples else nothing)
        self._retitle()

    def _fail(self, error: HullError) -> None:
        self._samples = None
        self._reader.show(problem(error))
        self._retitle()

    def _retitle(self) -> None:
        first = self._first
        set_title(
            self,
            dotted("Requests", "for real profiles"),
            hint(f"`^j` sends a test of {first.trigger}") if first else None,
        )

    def _send(self, sample: ShownRequest | None) -> None:
        def answered(answer: TestAnswer) -> None:
            self._has_passed = answer.is_accepted
            self._answer.say(_verdict(answer))

        self._has_passed = False
        edit, trigger, whom = self._edit, sample.trigger if sample else "", sample.hull_ids[0] if sample else None
        try:
            settings, secret = edit.settings(), edit.password
        except HullError as error:
            self._answer.say(problem(error))
            return
        self._answer.say(hint("Sending a test…"))
        self._testing.start(
            lambda cancel: self._destinations.send_test(edit.name, settings, cancel, trigger, whom, secret),
            answered,
            lambda error: self._answer.say(problem(error)),
        )


def _verdict(answer: TestAnswer) -> Text:
    mark, colour = ("✓", GOOD) if answer.is_accepted else ("✗", BAD)
    return block(f"{mark} Test of {answer.request.trigger}. {answer.text}", colour)
