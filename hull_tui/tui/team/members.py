"""The list of members, and the dialogs that add one and show a token."""

from collections.abc import Callable
from typing import ClassVar, cast

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup
from textual.widgets import Label, Static

from hull_tui.api.values import ROLES, ListedMember, Role
from hull_tui.tui.keys import Bindings
from hull_tui.tui.rights import member_at
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import ago, block, cell, column, hint, problem
from hull_tui.tui.theme import ACCENT, MUTED, WARN
from hull_tui.tui.widgets.chooser import Choose
from hull_tui.tui.widgets.clipboard import copy
from hull_tui.tui.widgets.dialog import Confirm, Dialog
from hull_tui.tui.widgets.frame import Note
from hull_tui.tui.widgets.inputs import Line, Options
from hull_tui.tui.widgets.listing import Listing

_ABOUT: dict[Role, str] = {
    "viewer": "Sees status, runs, revisions and profiles, and queries the hub.",
    "operator": "Also starts, cancels and replays saved connectors.",
    "analyst": "Also edits importers and segments, imports files, and undoes.",
    "admin": "Also sets up databases and destinations, erases, manages members.",
}
_NOBODY = "Nobody yet, so `hull serve` offers no API. `n` adds the first member, who should be an admin."


class MemberList(Dialog[None]):
    HELP = "Members use this workspace from their own machines, through hull serve. Each change counts at once."
    BINDINGS: ClassVar[Bindings] = [
        Binding("n", "new", "Add a member"),
        Binding("r", "role", "Change the role"),
        Binding("t", "token", "Replace the token"),
        Binding("d", "remove", "Remove the member"),
    ]
    KEYS = "`n` new  `r` role  `t` new token  `d` remove  `esc` close"
    AUTO_FOCUS = "Choices"

    def __init__(self, state: State) -> None:
        super().__init__("Members")
        self._state, self._members = state, state.workspace.members
        self._list, self._note = Listing("", _NOBODY), Note()
        self._list.remove_class("frame")
        self._note.say(None)
        self._reading = Job(self)
        self._roles: dict[str, Role] = {}

    def content(self) -> ComposeResult:
        yield from (self._list, self._note)

    def on_mount(self) -> None:
        self._read()
        self._state.refreshed.subscribe(self, lambda _: self._read())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("role", "token", "remove") or self._list.current is not None

    def action_new(self) -> None:
        def added(new: tuple[str, str] | None) -> None:
            if new:
                self._changed()
                self.app.push_screen(ShownToken(*new))

        self.app.push_screen(NewMember(self._members.add, "viewer" if self._list.current else "admin"), added)

    def action_role(self) -> None:
        name = self._list.current or ""
        entries = {str(role): Text.assemble((f"{role}\n", "bold"), (_ABOUT[role], MUTED)) for role in ROLES}
        Choose(f"The role of {name}", entries, start=self._roles.get(name)).ask(
            self.app, lambda role: self._change(lambda: self._members.set_role(name, cast(Role, role)))
        )

    def action_token(self) -> None:
        name = self._list.current or ""
        own = " You will have to log in again with the new one." * self._is_me(name)
        question = block(f"Replace the token of {name}? The old one stops working at once.{own}")
        Confirm("New token", question, "Replace", danger=True).ask(
            self.app, lambda: self._change(lambda: self._members.new_token(name), name)
        )

    def action_remove(self) -> None:
        name = self._list.current or ""
        whom = f"yourself, {name}" if self._is_me(name) else name
        question = block(f"Remove {whom}? The token stops working at once. Revisions and runs keep the name.")
        Confirm("Remove member", question, "Remove", danger=True).ask(
            self.app, lambda: self._change(lambda: self._members.remove(name))
        )

    def _is_me(self, name: str) -> bool:
        return bool(self._state.backend.server) and name == member_at(self).name

    def _change(self, call: Callable[[], str | None], name: str = "") -> None:
        def done(token: str | None) -> None:
            self._changed()
            if token:
                self.app.push_screen(ShownToken(name, token))

        Job(self).start(lambda _: call(), done, lambda error: self._note.say(problem(error)))

    def _changed(self) -> None:
        self._note.say(None)
        self._state.refresh()

    def _read(self) -> None:
        self._reading.follow(
            self._state.version, lambda _: self._members.all(), self._show, lambda error: self._note.say(problem(error))
        )

    def _show(self, members: list[ListedMember]) -> None:
        self._roles = {each.name: each.role for each in members}
        self._list.show({each.name: _entry(each) for each in members})


class NewMember(Dialog[tuple[str, str]]):
    """Answers with the name and the token."""

    BINDINGS: ClassVar[Bindings] = [
        Binding("down", "role(1)"),
        Binding("up", "role(-1)"),
        Binding("enter", "add", "Add the member"),
    ]
    KEYS = "`enter` add  `↑↓` role  `esc` back"
    AUTO_FOCUS = "Line"

    def __init__(self, add: Callable[[str, Role], str], role: Role) -> None:
        super().__init__("New member")
        self._add, self._job = add, Job(self)
        self._line, self._role = Line(placeholder="such as their login"), Options({each: each for each in ROLES}, role)
        self._note = Note()

    def content(self) -> ComposeResult:
        yield HorizontalGroup(Label("Name"), self._line, classes="labelled")
        yield HorizontalGroup(Label("Role"), self._role, classes="labelled")
        yield self._note

    def on_mount(self) -> None:
        self.on_options_changed()

    def on_options_changed(self) -> None:
        self._note.say(hint(_ABOUT[cast(Role, self._role.value)]))

    def on_input_submitted(self) -> None:
        self.action_add()

    def action_role(self, step: int) -> None:
        self._role.action_step(step)

    def action_back(self) -> None:
        if not self._job.running:  # or the token would be lost
            self.answer(None)

    def action_add(self) -> None:
        name, role = self._line.value.strip(), cast(Role, self._role.value)
        if not self._job.running:
            self._job.start(
                lambda _: (name, self._add(name, role)), self.answer, lambda error: self._note.say(problem(error))
            )


class ShownToken(Dialog[None]):
    BINDINGS: ClassVar[Bindings] = [Binding("y", "copy", "Copy the token")]
    KEYS = "`y` copy  `esc` close"

    def __init__(self, name: str, token: str) -> None:
        super().__init__(f"The token of {name}")
        self._token = token

    def content(self) -> ComposeResult:
        yield Static(block(self._token, f"bold {ACCENT}"))
        yield Static(
            hint("\nIt is not shown again, so pass it on now, in private. `hull connect URL` asks for it.", "")
        )

    def action_copy(self) -> None:
        copy(self, self._token)


def _entry(member: ListedMember) -> Text:
    token = Text(f"token from {ago(member.token_issued)}", MUTED) if member.token_issued else Text("no token", WARN)
    return Text.assemble(column(cell(member.name, style="bold"), 26), column(Text(member.role), 10), token)
