"""Operations that look at profiles and their attributes."""

from hull_tui.api.calls import OnWait, ignore
from hull_tui.api.current_hub import CurrentHub
from hull_tui.api.operations import operation
from hull_tui.cancel import Cancel
from hull_tui.hub import Hub
from hull_tui.hub.queries import statistics
from hull_tui.hub.queries.profiles import Profile, ProfileList, ProfilePage, find_profiles, open_profile, read_profile
from hull_tui.hub.queries.statistics import AttributeSummary, SharedEmail
from hull_tui.hub.store.lookup import find_one

_EVENT_NAMES = "SELECT event, count(*) FROM events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 500"


class Profiles:
    def __init__(self, hub: Hub, current: CurrentHub) -> None:
        self._hub = hub
        self._current = current

    @operation("viewer")
    def find(self, key: str, cancel: Cancel, only: str | None = None, on_wait: OnWait = ignore) -> tuple[str, int]:
        """The entity and hull_id of the one profile that has this id, email or domain."""
        with self._hub.session(cancel, on_wait=on_wait) as session:
            return find_one(session, key, only)

    @operation("viewer")
    def search(
        self, wanted: ProfileList, cancel: Cancel, after: int = 0, limit: int = 100, on_wait: OnWait = ignore
    ) -> ProfilePage:
        """A page of the list, oldest first, after that hull_id."""
        with self._hub.session(cancel, on_wait=on_wait) as session:
            return find_profiles(session, wanted, after, limit)

    @operation("viewer")
    def get(
        self, entity: str, hull_id: int, cancel: Cancel, on_wait: OnWait = ignore, most_events: int = 50
    ) -> Profile | None:
        return open_profile(self._hub, entity, hull_id, cancel, on_wait, most_events)

    @operation("viewer")
    def look_up(self, key: str, cancel: Cancel, on_wait: OnWait = ignore) -> tuple[str, Profile]:
        """The entity and the profile that a key or a hull_id names."""
        with self._current.session(cancel, on_wait, needs_edits=False) as session, session.transaction(keep=False):
            entity, hull_id = find_one(session, key, or_hull_id=True)
            profile = read_profile(session, entity, hull_id)
        assert profile
        return entity, profile

    @operation("viewer")
    def attributes(self, entity: str, cancel: Cancel, on_wait: OnWait = ignore) -> list[AttributeSummary]:
        with self._hub.session(cancel, on_wait=on_wait) as session:
            return statistics.attribute_summaries(session, entity)

    @operation("viewer")
    def top_values(self, entity: str, attribute: str, cancel: Cancel) -> list[tuple[str, int]]:
        with self._hub.session(cancel) as session:
            return statistics.top_values(session, entity, attribute)

    @operation("viewer")
    def event_names(self, cancel: Cancel) -> list[tuple[str, int]]:
        """The commonest names of events, with their counts."""
        with self._hub.session(cancel) as session:
            return session.run(_EVENT_NAMES)

    @operation("viewer")
    def shared_emails(self, cancel: Cancel, limit: int = 1000, on_wait: OnWait = ignore) -> list[SharedEmail]:
        with self._hub.session(cancel, on_wait=on_wait) as session:
            return statistics.shared_emails(session, limit)
