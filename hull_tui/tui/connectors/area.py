"""The list of connectors beside the current one, and what can be done to it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container

from hull_tui.api import HullError, printable
from hull_tui.api.configuration import Configuration
from hull_tui.api.values import Connector, Feature, Settings
from hull_tui.api.workspace import Workspace
from hull_tui.tui.connectors.activation import switch_active
from hull_tui.tui.connectors.replay import offer_audiences
from hull_tui.tui.connectors.summary import status_of
from hull_tui.tui.connectors.view import TABS, ConnectorView
from hull_tui.tui.connectors.welcome import Welcome
from hull_tui.tui.keys import Bindings
from hull_tui.tui.revisions.deletion import deleted_meanwhile, offer_deleting, offer_discarding
from hull_tui.tui.revisions.save_dialog import save
from hull_tui.tui.rights import needs
from hull_tui.tui.state import State
from hull_tui.tui.state.edit import Edit, form_values
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import advice, ago, cell, dotted, mark
from hull_tui.tui.theme import MUTED, WARN
from hull_tui.tui.widgets.frame import Note
from hull_tui.tui.widgets.listing import Listing
from hull_tui.tui.widgets.panes import Deck, Pane, Split
from hull_tui.tui.widgets.tabs import tab_bindings

_NEEDED: dict[str, Feature] = {"import": "import", "send": "send", "send_to": "send", "export": "export"}  # by action


def _saved(area: "ConnectorsArea") -> Settings | None:
    return area._connector.settings if area._connector else None


class ConnectorsArea(Split):
    HELP = "A connector brings data into the hub, or sends profiles out. Every saved change to it is a revision."
    TABS: ClassVar = TABS
    BINDINGS: ClassVar[Bindings] = [
        Binding("ctrl+s", "save", "Save", tooltip="Save the changes as a revision"),
        Binding("ctrl+r", "import", "Import…", tooltip="Import: sync now, everything, or a dry run"),
        Binding("ctrl+r", "send", "Send now…", tooltip="Send now: the backlog, everything, or a dry run"),
        Binding("ctrl+r", "export", "Write now…", tooltip="Write the file now, or do a dry run"),
        Binding("t", "send_to", "Send to…", tooltip="Send everyone or a segment to it again"),
        Binding("n", "new", "New", tooltip="Add a new connector, or copy one"),
        *tab_bindings(TABS),
        Binding("a", "switch_active(False)", "Deactivate", tooltip="Deactivate the connector"),
        Binding("a", "switch_active(True)", "Activate", tooltip="Activate the connector"),
        Binding("d", "remove", "Delete", tooltip="Delete the connector"),
        Binding("f8", "discard", "Discard", tooltip="Discard the unsaved changes"),
    ]

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._list = Listing("Connectors", "None yet.", classes="master")
        self._deleted, self._views = Note(), Deck()
        self._arriving = ""  # a connector that was just added, to open once it is listed
        self._listed: dict[str, Connector] = {}

    def compose(self) -> ComposeResult:
        yield self._list
        yield Container(self._deleted, self._views, classes="detail")

    @property
    def _connector(self) -> Connector | None:
        return self._listed.get(self._list.current or "")

    def reload(self) -> None:
        current, self._listed = self._connector, dict(self.state.connectors)
        is_deleted = current is not None and current.name not in self._listed
        # It stays until the user leaves it: in the list, what they are typing would be commands.
        if current and is_deleted and self.has_class("-open"):
            self._listed = dict(sorted((self._listed | {current.name: current}).items()))
        self._deleted.say(deleted_meanwhile() if current and is_deleted and self._connector else None)
        self.refresh_bindings()
        self._list.show({name: self._entry(each) for name, each in self._listed.items()})
        if self._arriving in self.state.connectors:
            self._list.select(self._arriving)
            self._arriving = ""
            self.call_later(self._enter_own_tab)
        elif not self._listed and not isinstance(self._views.current, Welcome):
            self.call_later(self._views.show, "", lambda: Welcome(self.state))

    async def on_connector_tab_save_wanted(self) -> None:
        await self.action_save()

    def set_up(self, edit: Edit) -> None:
        from hull_tui.tui.connectors.setup.dialog import Setup

        def added(name: str | None) -> None:
            self._arriving = name or ""
            self.state.refresh()

        self.app.push_screen(Setup(self.state, edit), added)

    async def on_listing_moved(self) -> None:
        if view := await self._view():
            await view.show_tab(view.tab)
        self.refresh_bindings()

    async def on_listing_opened(self) -> None:
        if self._connector:
            await self.action_step(0)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        connector = self._connector
        if action == "remove" and self.has_class("-open"):
            return False
        if (
            connector
            and connector.name not in self.state.connectors
            and action in (*_NEEDED, "switch_active", "remove")
        ):
            return False
        if action in ("save", "discard"):
            return connector is not None and self.state.edit(connector.name).unsaved
        if action in _NEEDED or action == "tab":
            needed = _NEEDED.get(action) or TABS[str(parameters[0])].needs
            return connector is not None and needed in (None, *connector.settings.features)
        if action == "switch_active":
            return (
                connector is not None
                and connector.settings.section == "connectors"
                and connector.active != parameters[0]
            )
        if action in ("step", "remove"):
            return connector is not None
        return super().check_action(action, parameters)

    async def action_tab(self, title: str) -> Pane | None:
        view = await self._view()
        return await view.action_tab(title) if view else None

    async def action_step(self, step: int) -> None:
        if view := await self._view():
            await view.action_step(step)

    @needs(Configuration.save)
    async def action_new(self) -> None:
        from hull_tui.tui.connectors.setup.gallery import Gallery

        # Plug-ins load now. Awaited, so that the next key acts on the gallery.
        workspace = self.state.workspace
        try:
            templates, faults = await asyncio.to_thread(lambda: (workspace.templates(), workspace.plug_in_faults()))
        except HullError as error:
            self.notify(advice(error.as_message()).plain, severity="error", markup=False)
            return
        for fault in faults:
            self.notify(printable(fault), severity="warning", markup=False, timeout=10)
        self.app.push_screen(Gallery(self.state, templates), lambda edit: self.set_up(edit) if edit else None)

    @needs(Configuration.save, on=_saved)
    async def action_save(self) -> None:
        await self._save(lambda: None)

    @needs(Workspace.sync)
    async def action_import(self) -> None:
        if not (connector := self._connector):
            return
        if connector.status == "setup_required" and self.state.edit(connector.name).unsaved:
            await self._save_and_offer_run(connector.name)  # there is nothing else that it could run
        elif self.state.edit(connector.name).revision > connector.revision:  # saved just now, and not yet read back
            with suppress(HullError):  # the header says why
                self._offer_run(await asyncio.to_thread(self.state.workspace.connector, connector.name))
        else:
            self._offer_run(connector)

    action_send = action_export = action_import

    @needs(Workspace.replay)
    def action_send_to(self) -> None:
        if self._connector:
            offer_audiences(self, self.state, self._connector.name)

    @needs(Configuration.set_active, on=_saved)
    def action_switch_active(self, _active: bool) -> None:
        if self._connector:
            switch_active(self, self.state, self._connector)

    def action_discard(self) -> None:
        if self._connector:
            offer_discarding(self, self.state, self.state.edit(self._connector.name))

    @needs(Configuration.remove, on=_saved)
    def action_remove(self) -> None:
        if self._connector:
            offer_deleting(self, self.state, self.state.edit(self._connector.name))

    async def _save(self, then: Callable[[], None]) -> None:
        if not self._connector:
            return
        edit = self.state.edit(self._connector.name)
        if "query" in edit.changes and not form_values(edit.saved)["query"]:
            edit.message = edit.message or "Write the query"
        if error := save(self, self.state, edit, then):
            from hull_tui.tui.connectors.tabs.settings import SettingsTab

            tab = await self.action_tab("Settings")
            if isinstance(tab, SettingsTab):
                tab.form.show_error(error)

    async def _save_and_offer_run(self, name: str) -> None:
        await self._save(lambda: Job(self).start(lambda _: self.state.workspace.connector(name), self._offer_run))

    def _offer_run(self, connector: Connector) -> None:
        from hull_tui.tui.connectors.run_dialog import RunDialog

        async def closed(save_first: bool | None) -> None:
            if save_first:
                await self._save_and_offer_run(connector.name)

        self.app.push_screen(RunDialog(self.state, connector), closed)

    async def _enter_own_tab(self) -> None:
        if view := await self._view():
            await view.action_tab(view.own_tab)

    async def _view(self) -> ConnectorView | None:
        if not self._connector:
            return None
        name = self._connector.name
        # By its edit, since a deleted connector's name may come back as another kind.
        view = await self._views.show(str(id(self.state.edit(name))), lambda: ConnectorView(self.state, name))
        assert isinstance(view, ConnectorView)
        return view

    def _entry(self, connector: Connector) -> Text:
        status, run = status_of(connector), connector.last_run
        note = {"running": "running", "inactive": "inactive", "setup_required": "not set up"}.get(
            status, ago(run.started) if run else "never run" if connector.settings.section == "connectors" else ""
        )
        unsaved = self.state.edit(connector.name).unsaved
        second = dotted(connector.settings.purpose, Text("unsaved", WARN) if unsaved else note, style=MUTED)
        return Text.assemble(mark(status), " ", cell(connector.name, style="bold"), "\n  ", second)
