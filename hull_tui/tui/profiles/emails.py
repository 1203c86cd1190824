"""The review list: emails that several profiles have, from which to merge."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.api import Cancel
from hull_tui.api.repairs import Repairs
from hull_tui.api.values import SharedEmail
from hull_tui.tui.keys import Bindings
from hull_tui.tui.profiles.links import Scope, ShowProfiles
from hull_tui.tui.profiles.repairs import offer_merging_among
from hull_tui.tui.rights import may, needs
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import cell, column, dotted, hint
from hull_tui.tui.theme import MUTED, NUMBER
from hull_tui.tui.widgets.frame import set_title
from hull_tui.tui.widgets.listing import Listing
from hull_tui.tui.widgets.panes import Pane

_MOST, _WIDEST = 1000, 40


class SharedEmailsTab(Pane):
    HELP = (
        "Profiles that share an email and were not joined: a shared desk, or one person entered twice."
        " Two ids of one system never join by themselves, and their email then joins no other system either."
        " Where two are one person, merge them. That outlasts later syncs, and Activity can undo it."
    )
    BINDINGS: ClassVar[Bindings] = [Binding("m", "merge", "Merge…", tooltip="Merge two profiles that share this email")]

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._list = Listing("Shared emails", "No two profiles share an email. `u` lists the users.", "master")
        self._job = Job(self)
        self._emails: dict[str, SharedEmail] = {}

    def compose(self) -> ComposeResult:
        yield self._list

    def reload(self) -> None:
        self._job.follow(self.state.head, self._read, self._show)

    def on_listing_opened(self) -> None:
        if self._list.current:
            self.post_message(ShowProfiles(Scope("users"), self._list.current))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._list.current in self._emails

    @needs(Repairs.merge)
    def action_merge(self) -> None:
        if shared := self._emails.get(self._list.current or ""):
            profiles = dict(zip(shared.hull_ids, map(cell, shared.external_ids), strict=True))
            offer_merging_among(self, self.state, "users", profiles)

    def _read(self, cancel: Cancel) -> list[SharedEmail]:
        return self.state.workspace.profiles.shared_emails(cancel, _MOST, self._list.note.tell_of_waiting)

    def _show(self, emails: list[SharedEmail]) -> None:
        self._emails = {each.email: each for each in emails}
        width = max((cell(each.email, _WIDEST).cell_len for each in emails), default=0)
        self._list.show({each.email: _entry(each, width) for each in emails})
        amount = f"the {_MOST:,} most shared" if len(emails) == _MOST else f"{len(emails):,}"
        keys = hint("`enter` lists who has it" + "  `m` merges two" * may(self, Repairs.merge)) if emails else None
        set_title(self._list, dotted("Shared emails", amount), keys)
        self.refresh_bindings()


def _entry(shared: SharedEmail, width: int) -> Text:
    ids = ", ".join(shared.external_ids) + (", …" if shared.count > len(shared.external_ids) else "")
    return Text.assemble(
        column(cell(shared.email), width), (f"{shared.count:>5,} users  ", NUMBER), cell(ids, style=MUTED)
    )
