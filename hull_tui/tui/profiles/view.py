"""One profile as a list to move in, and the trail of links that led to it."""

from bisect import bisect_right
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from hull_tui.api.values import Event, Identifier, Membership, Profile, ProfileRow, Replay
from hull_tui.tui.connectors.replay import offer_sending
from hull_tui.tui.keys import Bindings
from hull_tui.tui.profiles.detail import Entry, Link, OlderEvents, Past, entries, history, provenance
from hull_tui.tui.profiles.links import Scope, ShowProfiles, ShowSegment
from hull_tui.tui.profiles.removals import offer_erasing
from hull_tui.tui.profiles.repairs import offer_merging, offer_splitting
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import cell, hint, instant, problem
from hull_tui.tui.widgets.clipboard import copy
from hull_tui.tui.widgets.dialog import Notice
from hull_tui.tui.widgets.frame import Note, set_title
from hull_tui.tui.widgets.inspector import Inspector
from hull_tui.tui.widgets.listing import Choices

_FIRST_EVENTS, _MOST_EVENTS_AT_A_TIME = 50, 500


class ProfileView(Vertical):
    HELP = (
        "Everything known of one profile. Beside each identifier stand the connectors that supply it."
        " Under each segment stand its condition and the values that it reads."
        " The frame says who set the value under the cursor. Opening a value shows it whole, with its earlier"
        " ones; opening an account, a member or a segment goes there."
    )
    BINDINGS: ClassVar[Bindings] = [
        Binding("enter", "open", "Open", tooltip="Open this value's history, or follow this link"),
        Binding("J", "section(1)", "Next section"),
        Binding("K", "section(-1)", "Previous section", show=False),
        Binding("y", "copy", "Copy", show=False, tooltip="Copy this value"),
        Binding("escape", "retrace", "Back", tooltip="Back to the previous profile"),
    ]

    def __init__(self, state: State) -> None:
        super().__init__(classes="frame detail")
        self.target: Link | None = None
        self._state = state
        self._trail: list[tuple[Link, int | None]] = []  # each with where its cursor was
        self._choices, self._note = Choices(), Note(classes="empty")
        self._job = Job(self)
        self._found: Profile | None = None
        self._entries: list[Entry] = []
        self._width = 0  # that they were made for
        self._most_events = _FIRST_EVENTS
        self._note.say(None)
        set_title(self, "Profile")

    def compose(self) -> ComposeResult:
        yield from (self._note, self._choices)

    def enter(self) -> None:
        self.screen.set_focus(self._choices)

    def start_at(self, entity: str, row: ProfileRow | None) -> None:
        first = self._trail[0][0] if self._trail else self.target
        if (first and first.row.hull_id) != (row and row.hull_id):
            self._trail.clear()
            self._go(Link(entity, row) if row else None)

    def read(self, cursor: int | None = None) -> None:
        """Read the profile again. Without `cursor`, that stays where it is."""
        if not (target := self.target):
            self._job.drop()
            self._take(None, 0)
            return
        profiles, most_events, on_wait = self._state.workspace.profiles, self._most_events, self._note.tell_of_waiting
        self._job.read(
            lambda cancel: profiles.get(target.entity, target.row.hull_id, cancel, on_wait, most_events),
            lambda found: self._take(found, cursor),
            lambda error: self._note.say(problem(error)),
        )

    def send(self) -> None:
        if target := self.target:
            ids = [target.row.hull_id]
            offer_sending(self, Replay(users=ids) if target.entity == "users" else Replay(accounts=ids), target.title)

    def erase(self) -> None:
        if self.target:
            offer_erasing(self, self._state, self.target.row.hull_id, self.target.title)

    def merge(self) -> None:
        if self.target:
            offer_merging(self, self._state, self.target)

    def split(self) -> None:
        if self.target:
            offer_splitting(self, self._state, self.target, self.ids)

    @property
    def ids(self) -> list[Identifier]:
        """The target's external ids, once it has been read."""
        found, target = self._found, self.target
        if not (found and target and dict(found.identifiers)["hull_id"] == str(target.row.hull_id)):
            return []
        return [each for each in found.all_identifiers if each.kind == "external_id"]

    def on_resize(self) -> None:
        if self._width != self.size.width:
            self._fill(None)

    def on_descendant_focus(self) -> None:
        self._show_titles()

    def on_descendant_blur(self) -> None:
        self._show_titles()

    def on_option_list_option_highlighted(self) -> None:
        self._show_titles()

    def on_option_list_option_selected(self, _: OptionList.OptionSelected) -> None:
        self.action_open()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._trail) if action == "retrace" else self._entry is not None

    def action_open(self) -> None:
        if self._job.running or not (self._entry and self.target):
            return
        match opens := self._entry.opens:
            case Link():
                self._trail.append((self.target, self._choices.highlighted))
                self._go(opens)
            case Past():
                self.app.push_screen(Notice(opens.name, history(opens)))
            case Identifier():
                self.app.push_screen(Notice(opens.kind, provenance(opens)))
            case Membership():
                self.post_message(ShowSegment(opens.segment))
            case Scope():
                self.post_message(ShowProfiles(opens))
            case Event():
                row = [opens.properties, opens.event, instant(opens.time), opens.source]
                self.app.push_screen(Inspector(["properties", "event", "time", "source"], row, 0))
            case OlderEvents():
                self._most_events += min(self._most_events, _MOST_EVENTS_AT_A_TIME)
                self.read()

    def action_section(self, step: int) -> None:
        starts = [index + 1 for index, entry in enumerate(self._entries) if entry.is_heading]
        current = bisect_right(starts, self._choices.highlighted or 1) - 1
        start = starts[(current + step) % len(starts)]
        self._choices.highlighted = start - 1  # so that its heading comes to the top
        self._choices.scroll_to_highlight(top=True)
        self._choices.highlighted = start

    def action_retrace(self) -> None:
        link, cursor = self._trail.pop()
        self._go(link, cursor or 0)

    def action_copy(self) -> None:
        if entry := self._entry:
            copy(self, entry.opens.value or "" if isinstance(entry.opens, Past | Identifier) else entry.text.plain)

    @property
    def _entry(self) -> Entry | None:
        index = self._choices.highlighted
        return self._entries[index] if index is not None and index < len(self._entries) else None

    def _go(self, link: Link | None, cursor: int = 0) -> None:
        self.target, self._most_events = link, _FIRST_EVENTS
        self.read(cursor)

    def _take(self, found: Profile | None, cursor: int | None) -> None:
        self._found = found
        gone = hint("This profile has been erased, or merged into another. `esc` goes back.")
        self._note.say(gone if self.target and not found else None)
        self._fill(cursor)
        self._show_titles()
        self.refresh_bindings()

    def _fill(self, cursor: int | None) -> None:
        kept, scrolled = self._choices.highlighted, self._choices.scroll_y
        self._width = self.size.width
        self._entries = entries(self.target, self._found, self._width - 3) if self._found and self.target else []
        self._choices.set_options(Option(each.text, disabled=each.is_heading) for each in self._entries)
        self._choices.scroll_y = scrolled if cursor is None else 0
        if self._entries:
            self._choices.highlighted = min(max((kept or 0) if cursor is None else cursor, 1), len(self._entries) - 1)

    def _show_titles(self) -> None:
        links = [*(link for link, _ in self._trail[-1:]), *([self.target] if self.target else [])]
        title = cell(" › ".join(link.title for link in links) or "Profile", 70)
        set_title(self, title, self._entry.note if self._entry and self._choices.has_focus else None)
