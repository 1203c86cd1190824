"""The Revisions tab: who changed what, and a way back."""

from typing import ClassVar

from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from hull_tui.api import Cancel
from hull_tui.api.configuration import Configuration
from hull_tui.api.forms import diff
from hull_tui.api.values import Change, Revision
from hull_tui.tui.connectors.backlog import foresee, starts_sending
from hull_tui.tui.keys import Bindings
from hull_tui.tui.revisions.changes import render_changes
from hull_tui.tui.rights import needs
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import block, cell, dotted, hint, instant
from hull_tui.tui.theme import ACCENT, MUTED, WARN
from hull_tui.tui.widgets.chooser import Choose
from hull_tui.tui.widgets.dialog import Interruption
from hull_tui.tui.widgets.frame import Reader, set_title
from hull_tui.tui.widgets.listing import Listing
from hull_tui.tui.widgets.panes import Pane

_MOST_IN_FEED = 500


class RevisionsTab(Pane):
    """Those of one connector or segment, or without a name the whole workspace's."""

    HELP = (
        "Every saved change, newest first. To compare two, mark one and move to the other."
        " Reverting adds a revision, so that nothing is ever lost."
    )
    BINDINGS: ClassVar[Bindings] = [
        Binding("u", "revert", "Revert", tooltip="Revert to this revision"),
        Binding("c", "compare", "Compare", tooltip="Mark this revision, to compare others with it"),
        Binding("f", "narrow", "Only…", tooltip="Filter the revisions by author or setting"),
        Binding("escape", "clear", "Clear", tooltip="Stop comparing and filtering"),
    ]

    def __init__(self, state: State, name: str | None = None) -> None:
        super().__init__(state)
        self._subject = name
        self._list = Listing("Revisions", "Nothing has been saved yet.")
        self._reader = Reader()
        self._job, self._reverting = Job(self), Job(self)
        self._revisions: dict[str, Revision] = {}
        self._marked: Revision | None = None
        self._only = ""  # one of the facets

    def compose(self) -> ComposeResult:
        yield from (self._list, self._reader)

    @property
    def _current(self) -> Revision | None:
        return self._revisions.get(self._list.current or "")

    def reload(self) -> None:
        settings, name = self.state.workspace.settings, self._subject
        self._job.follow(
            self.state.version,
            lambda _: settings.revisions(name) if name else settings.all_revisions(_MOST_IN_FEED),
            self._take,
        )

    def on_listing_moved(self, message: Listing.Moved) -> None:
        message.stop()
        self._show_changes()

    def on_listing_opened(self, message: Listing.Opened) -> None:
        message.stop()
        self.screen.set_focus(self._reader)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._marked or self._only) if action == "clear" else bool(self._revisions)

    def action_compare(self) -> None:
        self._marked = None if self._marked == self._current else self._current
        self._show_list()

    def action_narrow(self) -> None:
        def narrow(facet: str) -> None:
            self._only = facet
            self._show_list()

        facets = sorted({facet for revision in self._revisions.values() for facet in _facets(revision)})
        Choose("Only revisions…", {facet: cell(facet) for facet in facets}).ask(self.app, narrow)

    def action_clear(self) -> None:
        self._marked, self._only = None, ""
        self._show_list()

    @needs(Configuration.revert, on=lambda tab: tab._current and tab._current.settings)
    def action_revert(self) -> None:
        if not (revision := self._current):
            return
        workspace, name = self.state.workspace, revision.name

        def look_ahead(cancel: Cancel) -> tuple[int, list[Change], Text]:
            newest = workspace.settings.revisions(name)[0]
            now, then = newest.settings, revision.settings
            sending = foresee(workspace, name, then, cancel) if then and starts_sending(now, then) else Text()
            return newest.number, diff(now, then), sending

        if revision.settings:
            self._reverting.start(look_ahead, lambda found: self._confirm_revert(revision, *found))
        else:
            self.notify("This revision deleted it. Revert to the one before to bring it back.")

    def _confirm_revert(self, revision: Revision, seen: int, changes: list[Change], sending: Text) -> None:
        name, state = revision.name, self.state
        if not changes:
            self.notify(f"Revision {revision.number} has the settings that are in use now. Choose an earlier one.")
            return

        def work(cancel: Cancel) -> None:
            state.workspace.settings.revert(name, revision.number, cancel=cancel, seen=seen)

        def revert() -> None:
            Job(self).start(work, lambda _: state.refresh())

        unsaved = name in state.connectors | state.segments and state.edit(name).unsaved
        kept = " Your unsaved changes stay as a draft." if unsaved else ""
        intro = hint(f"This saves a new revision with these changes.{kept}\n")
        question = Group(intro, render_changes(changes), *([Text(), sending] if sending else []))
        title = f"Revert to revision {revision.number} of {name}"
        Interruption(title, question, "Revert", danger=True).ask(self.app, revert)

    def _take(self, revisions: list[Revision]) -> None:
        if revisions != list(self._revisions.values()) or not revisions:
            self._revisions = {f"{each.name} {each.number}": each for each in revisions}
            self._show_list()

    def _show_list(self) -> None:
        shown = {key: each for key, each in self._revisions.items() if self._only in ("", *_facets(each))}
        self._list.show({key: self._entry(each) for key, each in shown.items()})
        set_title(self._list, dotted("Revisions", cell(self._only, 40, WARN) if self._only else ""))
        self._show_changes()

    def _show_changes(self) -> None:
        self.refresh_bindings()
        revision, marked = self._current, self._marked
        if not revision:
            set_title(self._reader, "")
            self._reader.show("")
        elif marked and marked != revision:
            old, new = sorted((marked, revision), key=lambda each: each.time)
            set_title(self._reader, dotted(f"From {self._label(old)} to {self._label(new)}"))
            changes = diff(old.settings, new.settings)
            self._reader.show(render_changes(changes) if changes else hint("Their settings are the same."))
        else:
            set_title(self._reader, dotted(f"Revision {revision.number}", revision.author, instant(revision.time)))
            lines: list[RenderableType] = [hint("Marked. Move to another to compare them.\n", WARN)] if marked else []
            lines += [block(revision.message, "bold")]
            lines += [block(revision.description, MUTED)] if revision.description else []
            self._reader.show(Group(*lines, Text(), render_changes(revision.changes)))

    def _label(self, revision: Revision) -> str:
        return f"{'' if self._subject else f'{revision.name} '}#{revision.number}"

    def _entry(self, revision: Revision) -> Text:
        label = cell(self._label(revision), 40, f"bold reverse {WARN}" if revision == self._marked else ACCENT)
        # With the settings here, `/` finds a revision by them too.
        settings = ", ".join(change.setting for change in revision.changes)
        byline = dotted(revision.author, f"{revision.time:%m-%d %H:%M}", settings, style=MUTED)
        return Text.assemble(label, " ", cell(revision.message), "\n   ", byline)


def _facets(revision: Revision) -> list[str]:
    return [f"by {revision.author}", *(f"that changed {change.setting}" for change in revision.changes)]
