"""The Delivery tab of an outgoing connector: what waits, where it goes, and whether it may."""

import json
from typing import ClassVar, cast

from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.api.configuration import Configuration
from hull_tui.api.destinations import Destinations
from hull_tui.api.values import Connector, Destination, Reject
from hull_tui.api.workspace import Workspace
from hull_tui.tui.connectors.backlog import Backlog
from hull_tui.tui.connectors.requests import RequestPreview
from hull_tui.tui.connectors.setup.secret import offer_secret
from hull_tui.tui.connectors.tabs.base import ConnectorTab
from hull_tui.tui.keys import Bindings
from hull_tui.tui.rights import may, needs
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import Facts, advice, block, counted, dotted, hint, problem
from hull_tui.tui.theme import BAD, GOOD, MUTED, WARN
from hull_tui.tui.widgets.frame import Card, Scroll, set_title
from hull_tui.tui.widgets.grid import DataGrid

_MOST_ASIDE = 5
_FEATURES = {"check": "permissions", "generate": "new_secret", "send_test": "requests"}  # that each action needs


class DeliveryTab(ConnectorTab):
    HELP = "Send now delivers the backlog. Send to delivers everyone or a segment again, within the connector's filter."
    BINDINGS: ClassVar[Bindings] = [
        Binding("p,ctrl+j,f5", "check", "Permissions", tooltip="Check the login's permissions again"),
        Binding("ctrl+j,f5", "send_test", "Send a test", tooltip="Send one real request as a test"),
        Binding("g", "generate", "New secret", tooltip="Generate a new secret"),
    ]

    def __init__(self, state: State, name: str) -> None:
        super().__init__(state, name)
        self._target, self._backlog, self._rights = Card("Destination"), Backlog(state), Card("Permissions")
        self._columns = DataGrid(by_row=True, widest=63, classes="frame")
        features = self.edit.saved.features
        self._rights.display = "permissions" in features and may(self, Destinations.missing_rights)
        self._columns.display = "column_map" in features
        self.set_class(self._columns.display, "-mapped")
        self._aside, self._requests = Card("Set aside"), RequestPreview(state.workspace, self.edit)
        self._aside.display, self._requests.display = (
            False,
            "requests" in features and may(self, Destinations.sample_requests),
        )
        self.set_class(self._requests.display, "-requests")
        self._checking, self._mapping, self._listing = Job(self), Job(self), Job(self)
        self._shown = 0, False  # the revision, and whether it lacked something
        self._map: list[tuple[str, str, str]] | None = None

    def compose(self) -> ComposeResult:
        yield from (Scroll(self._target, self._backlog, self._aside, self._rights), self._columns, self._requests)

    def reload(self) -> None:
        if not (connector := self.connector):
            return
        self._backlog.follow(connector)
        if self._shown != (connector.revision, connector.status == "setup_required"):
            self._shown = connector.revision, connector.status == "setup_required"
            self._show_target(connector)
            self.action_check()
        settings, destinations = connector.settings, self.state.workspace.destinations
        self._listing.follow(
            self.state.version, lambda _: destinations.set_aside(connector.name, _MOST_ASIDE), self._show_aside
        )
        if self._requests.display:
            self._requests.follow(self.state.version)
        if self._columns.display:
            self._mapping.follow(
                self.state.version,
                lambda cancel: destinations.column_map(connector.name, settings, cancel),
                self._show_map,
            )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return _FEATURES.get(action, "send") in self.edit.saved.features

    @needs(Destinations.missing_rights)
    def action_check(self) -> None:
        if not (self._rights.display and (connector := self.connector)):
            return
        if connector.status == "setup_required":
            self._rights.update(hint("It has no database yet. `s` opens its settings."))
        else:
            self._rights.update(hint("Asking the warehouse…"))
            self._checking.start(
                lambda cancel: self.state.workspace.destinations.missing_rights(
                    connector.name, connector.settings, cancel
                ),
                self._show_rights,
                lambda error: self._rights.update(problem(error) + hint(" `p` tries again.")),
            )

    @needs(Destinations.send_test)
    def action_send_test(self) -> None:
        self._requests.send_test()

    @needs(Configuration.save, on=lambda tab: tab.edit.saved)
    def action_generate(self) -> None:
        offer_secret(self.app, self.edit, lambda: self.ask_to_save("Set a new secret"))

    def _show_target(self, connector: Connector) -> None:
        facts = cast(Destination, connector.settings).target_facts
        rows = [(label, block(value) or Text("not set yet", MUTED)) for label, value in facts.items()]
        keys = "`ctrl+r` send now   `t` send to…" * may(self, Workspace.sync)
        if "new_secret" in connector.settings.features:
            rows.append(("App id", Text(connector.id)))
            keys += "   `g` generate a secret" * may(self, Configuration.save, connector.settings)
        is_ready = connector.status != "setup_required"
        gaps = [] if is_ready else [advice(each, WARN, "▲ ") for each in connector.messages]
        self._target.update(Group(Facts(rows), *gaps, hint(keys if is_ready else "`s` settings")))

    def _show_aside(self, rejects: list[Reject]) -> None:
        self._aside.display = bool(rejects)
        rows = [(_whose(each), block(each.reason, WARN)) for each in rejects]
        keys = "Activity (`4`) lists them all." + " `t` sends them again." * may(self, Workspace.replay)
        self._aside.update(Group(Facts(rows), hint(keys)))

    def _show_rights(self, missing: list[str]) -> None:
        if missing:
            self._rights.update(block("\n".join(f"✗ {each}" for each in missing), BAD) + hint("\n`p` checks again."))
        else:
            self._rights.update(block("✓ The login has every right that a delivery needs.", GOOD))

    def _show_map(self, routes: list[tuple[str, str, str]]) -> None:
        if routes != self._map:
            self._map = routes
            self._columns.show(["entity", "attribute", "column"], routes)
            set_title(self._columns, dotted("Columns", counted(len(routes), "attribute")))


def _whose(reject: Reject) -> str:
    """Such as "user 12"."""
    ids = {key: value for key, value in json.loads(reject.data).items() if key.endswith("_id")}
    return ", ".join(f"{key.removesuffix('_id')} {value}" for key, value in ids.items())
