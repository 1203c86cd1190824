"""Emails that several external ids have, for review."""

from rich.text import Text
from textual.app import ComposeResult

from hull_tui.cancel import Cancel
from hull_tui.hub.reading.statistics import SharedEmail, shared_emails
from hull_tui.tui.profiles.links import Scope, ShowProfiles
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
        "Two external ids are always two profiles, even with one email: a shared desk, or one person entered twice."
        " A row with only that email goes to the oldest. To join them, give them one id at the source."
    )

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._list = Listing("Shared emails", "No two external ids share an email. `u` lists the users.", "master")
        self._job = Job(self)

    def compose(self) -> ComposeResult:
        yield self._list

    def reload(self) -> None:
        self._job.follow(self.state.head, self._read, self._show)

    def on_listing_opened(self) -> None:
        if self._list.current:
            self.post_message(ShowProfiles(Scope("users"), self._list.current))

    def _read(self, cancel: Cancel) -> list[SharedEmail]:
        with self.state.workspace.hub.session(cancel, on_wait=self._list.note.tell_of_waiting) as session:
            return shared_emails(session, _MOST)

    def _show(self, emails: list[SharedEmail]) -> None:
        width = max((cell(each.email, _WIDEST).cell_len for each in emails), default=0)
        self._list.show({each.email: _entry(each, width) for each in emails})
        amount = f"the {_MOST:,} most shared" if len(emails) == _MOST else f"{len(emails):,}"
        set_title(self._list, dotted("Shared emails", amount), hint("`enter` lists who has it") if emails else None)


def _entry(shared: SharedEmail, width: int) -> Text:
    ids = ", ".join(shared.external_ids) + (", …" if shared.count > len(shared.external_ids) else "")
    return Text.assemble(
        column(cell(shared.email), width), (f"{shared.count:>5,} users  ", NUMBER), cell(ids, style=MUTED)
    )
