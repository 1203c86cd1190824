"""The list of connectors beside the current one, and what can be done to it."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import Static

from hull_tui.connectors.health import Connector
from hull_tui.settings.model import SqlImporter
from hull_tui.tui.connectors.gallery import Gallery
from hull_tui.tui.connectors.importing import ImportDialog
from hull_tui.tui.connectors.saving import save
from hull_tui.tui.connectors.settings import SettingsTab
from hull_tui.tui.connectors.setup import Setup
from hull_tui.tui.connectors.summary import purpose, status_of
from hull_tui.tui.connectors.view import TABS, ConnectorView
from hull_tui.tui.edit import Edit
from hull_tui.tui.jobs import Job
from hull_tui.tui.keys import Bindings
from hull_tui.tui.state import State
from hull_tui.tui.text import ago, block, cell, dotted, hint, mark
from hull_tui.tui.theme import ACCENT, MUTED, WARN
from hull_tui.tui.widgets.dialog import Confirm
from hull_tui.tui.widgets.listing import Listing
from hull_tui.tui.widgets.panes import Deck, Pane, Split

_WELCOME = """
Bring the people in your databases together, one profile each.

• Connect a database
• Write a query, and watch its rows
• Import them as users, accounts or events

Press `n` to add your first connector."""


class Welcome(Pane):
    def compose(self) -> ComposeResult:
        yield Static(Text.assemble(("Welcome to hull\n", f"bold {ACCENT}"), hint(_WELCOME, "")))


class ConnectorsArea(Split):
    HELP = "A connector reads one query from one database into the hub. Every saved change to it is a revision."
    BINDINGS: ClassVar[Bindings] = [
        Binding("ctrl+s", "save", "Save", tooltip="Save the changes as a revision"),
        Binding("ctrl+r", "import", "Import…", tooltip="Import: sync now, or import everything"),
        Binding("n", "new", "New", tooltip="Add a new connector, or copy one"),
        Binding("ctrl+t,right_square_bracket", "step(1)", "Next tab"),
        Binding("left_square_bracket", "step(-1)", "Previous tab", show=False),
        *(
            Binding(tab.key, f"tab({title!r})", title, show=False, tooltip=f"Open the {title} tab")
            for title, tab in TABS.items()
        ),
        Binding("d", "remove", "Delete", tooltip="Delete the connector"),
        Binding("f8", "discard", "Discard", tooltip="Discard the unsaved changes"),
    ]

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._list = Listing("Connectors", "None yet. `n` adds one.", classes="master")
        self._views = Deck()
        self._arriving = ""  # a connector that was just added, to open once it is listed

    def compose(self) -> ComposeResult:
        yield self._list
        yield Container(self._views, classes="detail")

    @property
    def _connector(self) -> Connector | None:
        return self.state.connectors.get(self._list.current or "")

    def reload(self) -> None:
        if self._list.current and not self._connector:  # it was deleted, maybe with the focus in it
            self.enter()
        self._list.show({name: self._entry(each) for name, each in self.state.connectors.items()})
        if self._arriving in self.state.connectors:
            self._list.select(self._arriving)
            self._arriving = ""
            self.call_later(self.action_tab, "Query")
        elif not self.state.connectors and not isinstance(self._views.current, Welcome):
            self.call_later(self._views.show, "", lambda: Welcome(self.state))

    def set_up(self, edit: Edit) -> None:
        def added(name: str | None) -> None:
            self._arriving = name or ""
            self.state.refresh()

        self.app.push_screen(Setup(self.state, edit), added)

    async def on_listing_moved(self) -> None:
        if view := await self._view():
            await view.show_tab(view.tab)
        self.refresh_bindings()

    async def on_listing_opened(self) -> None:
        await self.action_step(0)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        connector = self._connector
        if action == "remove" and self.has_class("-open"):
            return False
        if action in ("save", "discard"):
            return connector is not None and self.state.edit(connector.name).unsaved
        if action in ("import", "tab"):
            kind = TABS[str(parameters[0])].only_for if parameters else SqlImporter
            return connector is not None and isinstance(connector.settings, kind)
        if action in ("step", "remove"):
            return connector is not None
        return super().check_action(action, parameters)

    async def action_tab(self, title: str) -> Pane | None:
        if not (view := await self._view()):
            return None
        tab = await view.show_tab(title)
        tab.enter()
        return tab

    async def action_step(self, step: int) -> None:
        if view := await self._view():
            titles = list(view.tabs)
            await self.action_tab(titles[(titles.index(view.tab) + step) % len(titles)])

    def action_new(self) -> None:
        self.app.push_screen(Gallery(self.state), lambda edit: self.set_up(edit) if edit else None)

    async def action_save(self) -> None:
        if self._connector and (error := save(self, self.state, self.state.edit(self._connector.name))):
            tab = await self.action_tab("Settings")
            if isinstance(tab, SettingsTab):
                tab.form.show_error(error)

    def action_import(self) -> None:
        if self._connector:
            self.app.push_screen(ImportDialog(self.state, self._connector))

    def action_discard(self) -> None:
        def discard() -> None:
            edit.discard()
            self.state.refresh()

        if self._connector:
            edit = self.state.edit(self._connector.name)
            question = block(f"Go back to revision {edit.revision} of {edit.name}, and lose your changes?")
            Confirm("Discard changes", question, "Discard", danger=True).ask(self.app, discard)

    def action_remove(self) -> None:
        def removed(_: object) -> None:
            self.state.edit(name).discard()
            self.state.refresh()

        if self._connector:
            name, settings = self._connector.name, self.state.workspace.settings
            question = block(f"Delete {name}? The profiles that it imported stay, and so do its revisions.")
            dialog = Confirm("Delete connector", question, "Delete", danger=True)
            dialog.ask(self.app, lambda: Job(self).start(lambda _: settings.remove(name), removed))

    async def _view(self) -> ConnectorView | None:
        if not self._connector:
            return None
        name = self._connector.name
        view = await self._views.show(name, lambda: ConnectorView(self.state, name))
        assert isinstance(view, ConnectorView)
        return view

    def _entry(self, connector: Connector) -> Text:
        status, run = status_of(connector), connector.last_run
        note = {"running": "running", "inactive": "inactive", "setup_required": "not set up"}.get(
            status, ago(run.started) if run else "never run"
        )
        unsaved = self.state.edit(connector.name).unsaved
        second = dotted(purpose(connector.settings), Text("unsaved", WARN) if unsaved else note, style=MUTED)
        return Text.assemble(mark(status), " ", cell(connector.name, style="bold"), "\n  ", second)
