"""A workspace's segments, and reading the hub with them current."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hull_tui.cancel import Cancel
from hull_tui.hub import Hub
from hull_tui.hub.reading.browse import ProfilePage, matching
from hull_tui.hub.segments import membership
from hull_tui.hub.store.session import Session
from hull_tui.journal import Journal
from hull_tui.settings.model import Outgoing, Segment


@dataclass(frozen=True)
class SegmentStatus:
    name: str
    revision: int
    settings: Segment
    members: int
    error: str  # why it cannot be evaluated; it then keeps its members
    used_by: list[str]  # the connectors that filter on it


class Segments:
    def __init__(self, journal: Journal, hub: Hub) -> None:
        self._revisions = journal.revisions
        self._hub = hub

    @contextmanager
    def session(self, cancel: Cancel, on_wait: Callable[[], None] = lambda: None) -> Iterator[Session]:
        """The hub, for reading. Whatever an edit, a crash or the clock has left due is done first."""
        with self._hub.session(cancel, on_wait=on_wait) as session:
            if membership.are_due(session, self._revisions.current(Segment)):
                with self._hub.writing(session, on_wait):
                    membership.refresh(session, self._revisions.current(Segment))
            yield session

    def catch_up(self, cancel: Cancel | None = None) -> None:
        with self.session(cancel or Cancel()):
            pass

    def statuses(self, cancel: Cancel, on_wait: Callable[[], None] = lambda: None) -> list[SegmentStatus]:
        with self.session(cancel, on_wait) as session:
            counts, states = membership.member_counts(session), membership.states(session)
        filters = self._revisions.current(Outgoing)
        return [
            SegmentStatus(
                name,
                revision.number,
                revision.settings,
                counts.get(name, 0),
                states[name].error if name in states else "",
                [user for user, each in filters.items() if any(name in names for names in each.segments.values())],
            )
            for name, revision in self._revisions.newest().items()
            if isinstance(revision.settings, Segment)
        ]

    def preview(
        self, segment: Segment, cancel: Cancel, limit: int = 100, on_wait: Callable[[], None] = lambda: None
    ) -> ProfilePage:
        """How many meet a condition, saved or not, and the first of them."""
        with self._hub.session(cancel, on_wait=on_wait) as session:
            return matching(session, segment.entity, segment.where, limit)
