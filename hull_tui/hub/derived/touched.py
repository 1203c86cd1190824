"""The profiles whose result can have changed since an evaluation, and copies of just the rows that they need."""

from collections.abc import Mapping
from functools import cached_property

from hull_tui.hub.derived.reach import Reach, Reaches
from hull_tui.hub.derived.timing import time_columns
from hull_tui.hub.segments.in_segment import Entities
from hull_tui.hub.segments.sample import Sample
from hull_tui.hub.sql.literals import quoted
from hull_tui.hub.store.commits import UNDOS
from hull_tui.hub.store.schema import ACCOUNTS, ENTITIES, USERS
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.states import State

FEW_PROFILES = 1000  # so many are always evaluated alone
_MOST_SHARE = 0.1  # of the profiles; with more, copying their rows costs what it saves
_ALWAYS = ("hull_id", "hull_user_id", "hull_account_id", "hull_segments", "hull_updated_at")


class Samples:
    """The samples of one pass."""

    def __init__(self, session: Session, known: Mapping[str, State], segments: Entities, now: float) -> None:
        self._session, self._known, self._segments, self._now = session, known, segments, now
        self._taken: dict[Reach, tuple[int, Sample | None]] = {}
        self._has_events = False

    def of(self, state: State, newest: int) -> Sample | None:
        """The touched profiles with their rows as of the newest commit, or None if everybody has to be evaluated."""
        if not (reach := self._reach(state)):
            return None
        if reach not in self._taken or self._taken[reach][0] != newest:
            self._taken[reach] = newest, self._take(reach, f"sample_{[*self._reaches.demands].index(reach)}")
        return self._taken[reach][1]

    def is_quick(self, state: State) -> bool:
        """Whether it reads no more than the profile's own row and its account."""
        return bool((reach := self._reach(state)) and not reach.reads_many)

    def _reach(self, state: State) -> Reach | None:
        """None too if an edit, a failure or a change of attributes has voided its last evaluation."""
        return self._reaches.by_name.get(state.name) if state.seq > 0 else None

    @cached_property
    def _reaches(self) -> Reaches:
        return Reaches(self._session, self._known, self._segments, self._now)

    def _take(self, reach: Reach, name: str) -> Sample | None:
        session, entity = self._session, ENTITIES[reach.entity]
        if reach.reads_many and self._is_past_lost(reach.since):
            return None
        count = session.table(name, f"SELECT DISTINCT hull_id FROM ({self._touched(reach)}) t(hull_id)")
        if self._are_many(count, entity.table):
            return None
        ids = {entity.name: f"(FROM {name})"}
        if entity is ACCOUNTS and reach.reads_many:
            members = f"SELECT hull_id FROM {USERS.table} WHERE account_id IN {ids['accounts']}"
            if self._are_many(session.table(f"{name}_members", members), USERS.table):
                return None
            ids["users"] = f"(FROM {name}_members)"
        views = {view: f"{name}_{view}" for view in ENTITIES if view in reach.views}
        for view, table in views.items():
            wanted = ids.get(view) or f"(SELECT hull_account_id FROM {name}_users)"
            columns = self._columns(view, [reach])
            session.make_room(columns.count(","))
            session.table(table, f"SELECT {columns} FROM main.{view} WHERE hull_id IN {wanted}")
        if "events" in reach.views:
            self._copy_events(name if entity is USERS else f"{name}_members")
            views["events"] = "sampled_events"
        return Sample(ids[entity.name], views, reach.since, not count)

    def _touched(self, reach: Reach) -> str:
        """SQL for the hull_ids. Of rows that were moved or removed, the history says whose they were."""
        since = reach.since
        found: dict[str, list[str]] = {view: [] for view in ENTITIES}
        for view in ENTITIES.keys() & reach.views:
            found[view].append(f"SELECT hull_id FROM {ENTITIES[view].table} WHERE changed_seq > {since}")
        if "events" in reach.views:
            found["users"].append(f"SELECT user_id FROM store.events WHERE changed_seq > {since}")
            found["users"].append(f"SELECT user_id FROM store.event_history WHERE seq > {since}")
        thresholds = self._reaches.demands[reach].thresholds
        columns = time_columns(self._session, {each.view for each, _ in thresholds})
        for each, then in thresholds:
            if (each.view, each.column, True) not in columns:
                continue  # this pass has retyped or dropped it, so what reads it is evaluated for everybody
            view, column = ("users", "hull_user_id") if each.view == "events" else (each.view, "hull_id")
            found[view].append(f"SELECT {column} FROM main.{each.view} WHERE {each.passed(then, self._now)}")
        users, accounts = found["users"], found["accounts"]
        if reach.entity == "users" and accounts and self._list_links(accounts):
            users.append(f"SELECT hull_id FROM {USERS.table} WHERE account_id IN (FROM sample_links)")
        elif reach.entity == "accounts" and users:
            self._list_links(users)
            linked = "hull_id IN (FROM sample_links) AND account_id IS NOT NULL"
            accounts.append(f"SELECT account_id FROM {USERS.table} WHERE {linked}")
            accounts.append(f"""SELECT old::BIGINT FROM store.history WHERE seq > {since}
                                AND entity = 'users' AND field = 'account_id' AND old IS NOT NULL""")
        return " UNION ALL ".join(found[reach.entity])

    def _list_links(self, selects: list[str]) -> int:
        return self._session.table("sample_links", f"SELECT DISTINCT * FROM ({' UNION ALL '.join(selects)}) t(hull_id)")

    def _is_past_lost(self, since: int) -> bool:
        """Whether rows may have gone without a trace of whose they were, as in an erasure or an undo."""
        traces = f"""SELECT 'events' AS entity, seq, hull_id FROM store.event_history WHERE seq > {since} UNION ALL
                     SELECT entity, seq, hull_id FROM store.history WHERE seq > {since} AND field = 'created_seq'"""
        signs = [
            f"store.hub WHERE greatest(forgotten_seq, migrated_seq) > {since}",
            f"store.erased WHERE person > {since}",
            f"({UNDOS}) WHERE seq > {since}",
            f"store.tombstones ANTI JOIN ({traces}) USING (entity, seq, hull_id) WHERE seq > {since}",
        ]
        return self._session.any(f"({' UNION ALL '.join(f'SELECT 1 FROM {each}' for each in signs)})")

    def _are_many(self, count: int, table: str) -> bool:
        return count > FEW_PROFILES and count > _MOST_SHARE * self._session.one(f"SELECT count(*) FROM {table}")

    def _copy_events(self, users: str) -> None:
        """Add these users' events to `sampled_events`. Finding them is the dearest step, and a pass changes none."""
        session = self._session
        events = f"SELECT {self._columns('events', [*self._reaches.demands])} FROM main.events"
        if not self._has_events:
            session.table("sampled_events", f"{events} LIMIT 0")
            session.table("sampled_owners", f"FROM {users} LIMIT 0")
            self._has_events = True
        if session.table("new_owners", f"FROM {users} ANTI JOIN sampled_owners USING (hull_id)"):
            session.run(f"INSERT INTO sampled_events {events} WHERE hull_user_id IN (FROM new_owners)")
            session.run("INSERT INTO sampled_owners FROM new_owners")

    def _columns(self, view: str, reaches: list[Reach]) -> str:
        """The view's columns that SQL of these reaches may read."""
        readers = [each for each in reaches if view in each.views]
        text, is_whole = (
            " ".join(self._reaches.demands[each].text for each in readers),
            any(e.whole_rows for e in readers),
        )
        names = [quoted(name) for name, *_ in self._session.run(f"DESCRIBE main.{view}")]
        return ", ".join(each for each in names if is_whole or each[1:-1] in _ALWAYS or each[1:-1].lower() in text)
