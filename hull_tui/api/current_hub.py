"""Opening the hub with its segments and computed attributes current."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from hull_tui.api.calls import OnWait, ignore
from hull_tui.cancel import Cancel
from hull_tui.hub import Hub
from hull_tui.hub.derived.dependencies import check_edits, may_have_dependencies
from hull_tui.hub.derived.refresh import is_due, is_edited, lags_behind, refresh, retry
from hull_tui.hub.queries.query_needs import check_needs_stay
from hull_tui.hub.store.commits import head
from hull_tui.hub.store.schema import ENTITIES
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.states import states
from hull_tui.journal import Journal
from hull_tui.settings.model import Derived, Settings


class _TakenError(Exception):
    """Another writer has the hub."""


def _give_up() -> None:
    raise _TakenError


class CurrentHub:
    def __init__(self, journal: Journal, hub: Hub) -> None:
        self._revisions = journal.revisions
        self._hub = hub

    @contextmanager
    def session(self, cancel: Cancel, on_wait: OnWait = ignore, needs_edits: bool = True) -> Iterator[Session]:
        """The hub, for reading. Whatever an edit, a crash or the clock has left due is done first.

        During an import's merge it is the hub as that merge found it, unless `needs_edits` and one was saved since.
        """
        with self._hub.session(cancel, on_wait=on_wait) as session:
            while is_due(session, self._revisions.derived()) and not self._is_as_merge_found_it(session, needs_edits):
                # The wait is broken off to look again, since the writer ahead may go on to a merge.
                with suppress(_TakenError), self._hub.writing(session, _give_up):
                    refresh(session, self._revisions.derived())
                    break
                on_wait()
                on_wait = ignore
            yield session

    def _is_as_merge_found_it(self, session: Session, needs_edits: bool) -> bool:
        if self._hub.storage.has_writer:  # on a lake, where derived values may lag until that writer ends
            return not (needs_edits and is_edited(states(session), self._revisions.derived()))
        if not self._hub.is_merging:
            return False
        known = states(session)
        return not lags_behind(known, head(session)) and not (
            needs_edits and is_edited(known, self._revisions.derived())
        )

    def catch_up(self, cancel: Cancel) -> None:
        with self.session(cancel):
            pass

    def check_edits(self, edits: Mapping[str, Settings | None]) -> None:
        """Raise if segments and computations would no longer fit together. It never waits for the hub."""
        before = self._revisions.current(Derived)
        after = {name: each for name, each in {**before, **edits}.items() if isinstance(each, Derived)}
        if after != before and (may_have_dependencies(before) or may_have_dependencies(after)):
            # While the hub is busy, a clash with an imported attribute is left for the evaluation to find.
            stored = {name: self._hub.attributes_if_free(entity) or {} for name, entity in ENTITIES.items()}
            imported = {(entity, a.name) for entity, each in stored.items() for a in each.values() if not a.computed_by}
            with self._hub.scratch(Cancel()) as session:
                check_edits(session, before, after, imported)
        everything = {**self._revisions.current(Settings), **edits}
        if after != before and (
            queries := {name: it.hub_query for name, it in everything.items() if it and it.hub_query}
        ):
            with self._hub.scratch(Cancel()) as session:
                check_needs_stay(session, queries, before, after)

    def retry(self, names: list[str], cancel: Cancel, on_wait: OnWait = ignore) -> None:
        """Evaluate again those of these, and of what they build on, that were too slow."""
        with self._hub.session(cancel, writing=True, on_wait=on_wait) as session:
            retry(session, names)
            refresh(session, self._revisions.derived())
