"""The Credentials tab of a Firehose: what a sender needs to know."""

from typing import ClassVar

from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.api.configuration import Configuration
from hull_tui.tui.connectors.setup.secret import offer_secret
from hull_tui.tui.connectors.tabs.base import ConnectorTab
from hull_tui.tui.keys import Bindings
from hull_tui.tui.rights import may, needs
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import Facts, block, hint
from hull_tui.tui.theme import ACCENT, GOOD, WARN
from hull_tui.tui.widgets.clipboard import copy
from hull_tui.tui.widgets.frame import Card, Scroll

_HOW = """\
1. Run `hull serve` on this workspace. It prints its address, which `--listen` sets.
2. Give a Hull client that address as its Firehose URL, with the id and the secret. \
They travel in the headers Hull-App-Id and Hull-Access-Token.
3. Or give one of Segment's server libraries that address as its host, and the secret as its write key. \
Never put the secret in a web page or an app.
4. What they send shows in Profiles, and what is refused in this connector's Logs."""


class CredentialsTab(ConnectorTab):
    HELP = "Programs send traits and events here over HTTP. Nothing gets in without the secret."
    BINDINGS: ClassVar[Bindings] = [
        Binding("y", "copy", "Copy id", tooltip="Copy the app id"),
        Binding("g", "generate", "New secret", tooltip="Generate a new secret"),
    ]

    def __init__(self, state: State, name: str) -> None:
        super().__init__(state, name)
        self._credentials, self._how = Card("Credentials"), Card("Sending to it")
        self._how.update(hint(_HOW, ""))
        self._job = Job(self)

    def compose(self) -> ComposeResult:
        yield Scroll(self._credentials, self._how)

    def reload(self) -> None:
        edit, configuration = self.edit, self.state.workspace.settings
        news = self.state.readings, edit.generation, edit.unsaved
        self._job.follow(news, lambda _: configuration.has_secret(edit.name, edit.saved), self._show)

    def action_copy(self) -> None:
        if connector := self.connector:
            copy(self, connector.id)

    @needs(Configuration.save, on=lambda tab: tab.edit.saved)
    def action_generate(self) -> None:
        offer_secret(self.app, self.edit, lambda: self.ask_to_save("Set a new secret"))

    def _show(self, stored: bool) -> None:
        if not (connector := self.connector):
            return
        if self.edit.password:
            secret = hint("a new one, not in use until `ctrl+s` saves it", WARN)
        elif variable := self.edit.values()["secret_env"]:
            secret = block(f"from the variable {variable}")
        else:
            secret = Text("in the keyring", GOOD) if stored else Text("none yet, so every request is refused", WARN)
        rows = Facts([("App id", Text(connector.id, f"bold {ACCENT}")), ("Secret", secret)])
        keys = "\n`y` copy the id" + "   `g` generate a secret" * may(self, Configuration.save, connector.settings)
        self._credentials.update(Group(rows, hint(keys)))
