"""The application: it opens a workspace's screen, and owns the keys that work everywhere."""

import asyncio
import signal
from contextlib import suppress
from typing import Any, ClassVar

from rich.text import Text
from rich.traceback import Traceback
from textual.binding import Binding
from textual.dom import DOMNode

from hull_tui.api import ROLES
from hull_tui.api.backend import Backend, LocalBackend
from hull_tui.api.chosen_backend import MissingTokenError
from hull_tui.api.folder import default_folder
from hull_tui.api.values import Member
from hull_tui.api.workspace import Workspace
from hull_tui.tui.help import Help
from hull_tui.tui.keys import Action, Bindings, actions
from hull_tui.tui.main_screen import MainScreen, MoveTo
from hull_tui.tui.palette import Palette
from hull_tui.tui.revisions.save_dialog import LeaveDemo
from hull_tui.tui.rights import role_for_action
from hull_tui.tui.state.edit import Edit
from hull_tui.tui.state.jobs import Job, stop_all
from hull_tui.tui.theme import DARK, LIGHT
from hull_tui.tui.typeahead import KeysInOrder
from hull_tui.tui.widgets.dialog import Confirm


class HullApp(KeysInOrder, inherit_bindings=False):
    TITLE = "hull"
    CSS_PATH: ClassVar = [f"styles/{name}.tcss" for name in ("base", "areas", "dialogs")]  # later rules win
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[Bindings] = [
        Binding("f1", "help", "Help", priority=True),
        Binding("ctrl+p", "palette", "Commands", priority=True, tooltip="Find a command"),
        Binding("f9", "switch_theme", "Theme", show=False, priority=True, tooltip="Switch to the light or dark theme"),
        Binding("ctrl+q", "quit", "Quit", priority=True, show=False),
    ]

    def __init__(self, backend: Backend | MissingTokenError) -> None:
        """Without a token for the chosen server, it starts with the login form."""
        super().__init__()
        for look in (DARK, LIGHT):
            self.register_theme(look.theme)
        self.ansi_theme_dark, self.ansi_theme_light = DARK.terminal_colours, LIGHT.terminal_colours
        # It belongs to the person, not to a workspace that a team may share.
        self._light_mark = default_folder().with_name("light-theme")
        self.theme = LIGHT.name if self._light_mark.exists() else DARK.name
        self.animation_level = "none"
        self._given = backend
        self.main: MainScreen | None = None
        self._quit_question: Confirm | None = None

    @property
    def member(self) -> Member:
        """Until the first reading says who it is, nothing is held back: the server refuses all the same."""
        return (self.main and self.main.state.me) or Member("", ROLES[-1])

    def on_mount(self) -> None:
        if isinstance(self._given, MissingTokenError):
            from hull_tui.tui.login import Login

            self.push_screen(Login(self._given.url, self._given.message), self._open)
        else:
            self._open(self._given)
        if not self.is_headless:
            # A closed terminal must not leave statements running either.
            with suppress(NotImplementedError, AttributeError):  # Windows
                for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
                    asyncio.get_running_loop().add_signal_handler(number, self.exit)

    def _open(self, backend: Backend | None) -> None:
        if backend:
            self.main = MainScreen(backend)
            self.push_screen(self.main)
        else:
            self.exit()

    async def on_unmount(self) -> None:
        await asyncio.to_thread(stop_all)
        if self.main and self.main.state.backend is not self._given:
            self.main.state.backend.close()

    def on_leave_demo(self, message: LeaveDemo) -> None:
        Job(self).start(lambda _: LocalBackend(Workspace(message.folder)), lambda to: self._move(to, message.edit))

    async def on_move_to(self, message: MoveTo) -> None:
        await self._move(message.backend)

    async def _move(self, backend: Backend, carried: Edit | None = None) -> None:
        assert self.main
        while self.screen is not self.main:
            await self.pop_screen()
        left, self.main = self.main.state, MainScreen(backend, carried)
        left.write_drafts()  # which the new screen reads, if it is the same server
        await asyncio.to_thread(stop_all)
        await self.switch_screen(self.main)
        if left.backend is not self._given:
            left.backend.close()

    async def _dispatch_action(self, namespace: DOMNode, action_name: str, params: Any) -> bool:
        role = role_for_action(namespace, action_name)
        if role == ROLES[0] or self.member.may(role):
            return await super()._dispatch_action(namespace, action_name, params)
        self.notify(f"That needs the role {role}.", timeout=3)
        return True

    def action_help(self) -> None:
        if isinstance(self.screen, Help):
            self.screen.answer(None)
        else:
            self.push_screen(Help(self.screen))

    def action_switch_theme(self) -> None:
        def remember(_: object) -> None:
            self._light_mark.parent.mkdir(parents=True, exist_ok=True)
            if self.theme == LIGHT.name:
                self._light_mark.touch()
            else:
                self._light_mark.unlink(missing_ok=True)

        self.theme = LIGHT.name if self.theme == DARK.name else DARK.name
        Job(self).start(remember, lambda _: None)

    def action_palette(self) -> None:
        def perform(action: Action | None) -> None:
            if action:  # later, when the palette has gone
                self.call_later(self.run_action, action.binding.action, action.node)

        if not any(isinstance(screen, Palette) for screen in self.screen_stack):
            at_hand = list(actions(self.screen))
            elsewhere = self.main.actions_elsewhere(at_hand) if self.main and self.screen is self.main else ()
            self.push_screen(Palette([*at_hand, *elsewhere]), perform)

    async def action_quit(self) -> None:
        losses = self.main.at_stake() if self.main else []
        if not losses:
            self.exit()
        elif self._quit_question not in self.screen_stack:
            self._quit_question = Confirm("Quit?", Text("\n").join(losses), "Quit", danger=True)
            self._quit_question.ask(self, self.exit)

    def _fatal_error(self) -> None:
        # Textual's own report prints every local variable, and some of those are passwords.
        self.panic(Traceback(show_locals=False))
