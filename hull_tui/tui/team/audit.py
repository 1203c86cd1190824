"""Browsing the audit log."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import ClassVar, cast

from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.api.values import AUDIT_KINDS, AuditEntry, AuditFilter, AuditKind, ListedMember
from hull_tui.tui.activity.logs import PERIODS, LogLines
from hull_tui.tui.keys import Bindings
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import block, cell, column, dotted, instant, problem
from hull_tui.tui.theme import ACCENT, BAD, MUTED, WARN
from hull_tui.tui.widgets.chooser import Choose
from hull_tui.tui.widgets.dialog import Dialog
from hull_tui.tui.widgets.frame import Reader, set_title
from hull_tui.tui.widgets.inputs import Line
from hull_tui.tui.widgets.panes import focus_within

_PAGE = 200
_UNFINISHED = ("failed", "cancelled", "held")  # outcomes that must not read as something done
_COLOURS = {"refusal": BAD, "erasure": WARN, "query": MUTED}


class AuditLog(Dialog[None]):
    HELP = (
        "Each change, run, query, erasure and refusal, newest first; the end of the list brings older ones."
        " A query is kept without its texts and numbers, which may be a person's."
    )
    BINDINGS: ClassVar[Bindings] = [
        Binding("slash", "search", "Search the whole log"),
        Binding("m", "member", "Show one member's entries"),
        Binding("v", "kind", "Show one kind of entry"),
        Binding("w", "period", "Show only recent entries"),
        Binding("r,f5", "reload", "Read the log again"),
    ]
    KEYS = "`/` search  `m` member  `v` kind  `w` when  `r` reload  `esc` back"
    AUTO_FOCUS = "Choices"

    def __init__(self, state: State) -> None:
        super().__init__("Audit log")
        self._workspace = state.workspace
        self._search = Line(placeholder="Text to find in the whole log")
        self._search.display = False
        self._list = LogLines("Entries", "No entry matches. The log starts with a workspace's first member.")
        self._reader = Reader()
        self._job, self._members_job = Job(self), Job(self)
        self._wanted, self._period = AuditFilter(), ""
        self._entries: dict[str, AuditEntry] = {}
        self._has_more = False

    def content(self) -> ComposeResult:
        yield from (self._search, self._list, self._reader)

    def on_mount(self) -> None:
        self.action_reload()

    def on_listing_moved(self) -> None:
        entry = self._entries.get(self._list.current or "")
        self._reader.show(_details(entry) if entry else "")
        if entry and self._has_more and not self._job.running and entry is next(reversed(self._entries.values())):
            self._read(replace(self._wanted, before=entry.id))

    def on_input_changed(self, event: Line.Changed) -> None:
        self._filter(replace(self._wanted, text=event.value.strip()))

    def on_input_submitted(self) -> None:
        focus_within(self._list)

    def action_search(self) -> None:
        self._search.display = True
        self.set_focus(self._search)

    def action_member(self) -> None:
        def offer(members: list[ListedMember]) -> None:
            names = {each.name for each in members} | {each.member for each in self._entries.values()} - {""}
            entries = {"": Text("Everybody"), **{name: cell(name) for name in sorted(names, key=str.casefold)}}
            Choose("Whose entries?", entries).ask(
                self.app, lambda name: self._filter(replace(self._wanted, member=name or None))
            )

        self._members_job.start(lambda _: self._workspace.members.all(), offer)

    def action_kind(self) -> None:
        entries = {"": Text("Every kind"), **{str(kind): Text(kind.capitalize()) for kind in AUDIT_KINDS}}
        Choose("Which kind?", entries).ask(
            self.app, lambda kind: self._filter(replace(self._wanted, kind=cast(AuditKind, kind) or None))
        )

    def action_period(self) -> None:
        def take(period: str) -> None:
            self._period = period
            self._filter(replace(self._wanted, since=datetime.now(UTC) - PERIODS[period] if period else None))

        entries = {"": Text("Any time"), **{each: Text(each.capitalize()) for each in PERIODS}}
        Choose("Entries from when?", entries).ask(self.app, take)

    def action_reload(self) -> None:
        self._filter(self._wanted)

    def action_back(self) -> None:
        if self._wanted == AuditFilter() and not self._search.display:
            self.answer(None)
            return
        focus_within(self._list)
        self._search.value, self._search.display, self._period = "", False, ""
        self._filter(AuditFilter())

    def _filter(self, wanted: AuditFilter) -> None:
        self._wanted = wanted
        filters = dotted(wanted.member or "", wanted.kind or "", self._period, style=WARN)
        set_title(self._list, dotted("Entries", filters), Text("times in UTC", MUTED))
        self._read(wanted)

    def _read(self, wanted: AuditFilter) -> None:
        def show(found: list[AuditEntry]) -> None:
            self._has_more = len(found) == _PAGE
            self._entries = (self._entries if wanted.before else {}) | {str(each.id): each for each in found}
            self._list.show({key: _line(each) for key, each in self._entries.items()})
            if found and not wanted.before:
                self._list.select(str(found[0].id))

        self._job.start(
            lambda _: self._workspace.audit.entries(wanted, _PAGE), show, lambda e: self._reader.show(problem(e))
        )


def _line(entry: AuditEntry) -> Text:
    action = "" if entry.kind == "query" and entry.detail else entry.action  # its SQL says more
    status = entry.outcome.rpartition(": ")[2]  # a run's follows its number
    unfinished = Text(status if status in _UNFINISHED else "", BAD)
    return Text.assemble(
        (f"{entry.time:%m-%d %H:%M} ", MUTED),
        column(cell(entry.who, style=ACCENT), 14),
        column(cell(entry.kind, style=_COLOURS.get(entry.kind, "")), 7),
        dotted(unfinished, action, entry.subject, cell(entry.detail, style=MUTED) if entry.detail else ""),
    )


def _details(entry: AuditEntry) -> Group:
    when = dotted(instant(entry.time), entry.who, entry.result, style=MUTED)
    return Group(dotted(entry.action, entry.subject, style="bold"), when, block(entry.detail))
