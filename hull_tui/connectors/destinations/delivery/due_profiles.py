"""Who is due. For one key range at a time, this turns the change feed into temporary tables:

    due_users, due_accounts (hull_id, state, merged_into, deleted_seq, offers)
    due_events (hull_id, user_id)

The state is changed, active (only events are due), left (the filter), merged or deleted. A destination's `narrow`
may make it quiet: gone, with nothing to send.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from hull_tui.connectors.destinations.delivery import BatchDestination
from hull_tui.connectors.destinations.delivery.cursor import END, START, DeliveryCursor, KeyRange, is_stored
from hull_tui.hub import feed
from hull_tui.hub.feed import Feed, Replay, within_filter
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store.commits import head
from hull_tui.hub.store.history import values_at
from hull_tui.hub.store.schema import BETWEEN_ITEMS, ENTITIES, USERS, Entity
from hull_tui.hub.store.session import Session
from hull_tui.journal import Journal
from hull_tui.journal.outbox import Key
from hull_tui.settings.model import Outgoing

GONE = ("left", "merged", "deleted")


def segment_list(stored: str) -> str:
    return f"coalesce(string_split({stored}, {BETWEEN_ITEMS}), [])"


@dataclass(frozen=True)
class Selection:
    journal: Journal
    session: Session
    name: str
    settings: BatchDestination
    position: DeliveryCursor
    replay: Replay | None = None
    run: int = 0
    only_deletions: bool = False
    is_narrowed: bool = True  # by the destination
    will_send: bool = False  # as opposed to counting or showing

    def ranges(self) -> Iterator[KeyRange]:
        """Each range of the cursor, with the tables filled for it."""
        after = START
        replayed = KeyRange(END, head(self.session), export=self.run)
        for key_range in [replayed] if self.replay else self.position.ranges:
            if self.only_deletions or key_range.deleted:
                feed.select_deleted(self.session, key_range.cursor)
            self._read_feed(key_range)
            self._choose_events(_between(USERS, after, key_range.last, "user_id"))
            for entity in ENTITIES.values():
                self._choose_profiles(entity, key_range, _between(entity, after, key_range.last, "hull_id"))
            if self.is_narrowed:
                self.settings.narrow(self, key_range)
            yield key_range
            after = key_range.last

    def has_deletions(self) -> bool:
        """Whether a profile was deleted since deletions last went out."""
        feed.select_deleted(self.session, min(max(each.cursor, each.deleted) for each in self.position.ranges))
        return self.session.any("feed_deleted WHERE entity != 'events'")

    def count(self) -> Feed:
        counts, gone = dict.fromkeys((*ENTITIES, "events"), 0), 0
        for _ in self.ranges():
            counts["events"] += self.session.one("SELECT count(*) FROM due_events")
            for name in ENTITIES:
                counts[name] += self.session.one(f"SELECT count(*) FROM due_{name} WHERE state = 'changed'")
                gone += self.session.one(f"SELECT count(*) FROM due_{name} WHERE state IN {GONE}")
        return Feed(head(self.session), counts, gone if self.settings.deletion else 0)

    def _read_feed(self, key_range: KeyRange) -> None:
        with_events = self.settings.wanted_events != "false"
        if self.replay:
            feed.select_replay(self.session, self.settings, self.replay)
        else:
            feed.select(self.session, key_range.known_under(self.settings), key_range.cursor, with_events)
        # Who is gone counts from what the receiver knows, wherever the updates count from.
        self.session.table("departures", "FROM feed_gone")
        if not self.replay and (key_range.export or key_range.skipped or key_range.edit):
            cursor = 0 if key_range.export else key_range.skipped or key_range.cursor
            feed.select(self.session, self.settings, cursor, with_events)
        if self.settings.mirrors and not self.replay and "accounts" in self.settings.segments:
            # A link travels with its user, and was left out for as long as the account was outside the filter.
            feed.add_users_of(self.session, self.settings, "SELECT hull_id FROM feed_accounts WHERE entered")

    def _choose_events(self, in_range: str) -> None:
        wanted = "false" if self.only_deletions else self.settings.wanted_events
        self.session.table(
            "due_events",
            f"""SELECT hull_id, user_id FROM feed_events JOIN store.events USING (hull_id)
                WHERE {wanted} AND {in_range}""",
        )

    def _choose_profiles(self, entity: Entity, key_range: KeyRange, in_range: str) -> None:
        self._load_offers(entity)
        changed = f"SELECT hull_id FROM feed_{entity.name}"
        if key_range.skipped and not self.settings.mirrors:
            changed += f""" UNION SELECT hull_id FROM {entity.table} JOIN ({values_at(entity.name, key_range.cursor)})
                USING (hull_id) WHERE field = 'segments' AND {within_filter(self.settings, entity)}
                AND NOT list_has_all({segment_list("segments")}, {segment_list("old")})"""
        if key_range.backfill:
            # One who was offered may have been sent an exit, under a filter between the two.
            outside = f"NOT {within_filter(key_range.known_under(self.settings), entity)}"
            changed += f""" UNION SELECT hull_id FROM {entity.table} WHERE {within_filter(self.settings, entity)}
                AND ({outside} OR hull_id IN (SELECT hull_id FROM offered))"""
        due = [f"SELECT hull_id, 'changed' AS state FROM ({changed})", self._gone(entity, key_range)]
        if entity is USERS:
            due += [f"SELECT *, 'active' AS state FROM (SELECT user_id AS hull_id FROM due_events EXCEPT ({changed}))"]
        deleted = f"SELECT hull_id FROM feed_deleted WHERE entity = '{entity.name}'"
        if self.only_deletions:
            in_range += f" AND hull_id IN ({deleted} AND seq > {key_range.deleted})"
        elif key_range.deleted:
            in_range += f" AND hull_id NOT IN ({deleted} AND seq <= {key_range.deleted})"
        self.session.table(
            f"due_{entity.name}",
            f"""FROM ({" UNION ALL BY NAME ".join(f"({each})" for each in due)})
                LEFT JOIN offered USING (hull_id) WHERE {in_range}""",
        )

    def _load_offers(self, entity: Entity) -> None:
        self.session.run("CREATE OR REPLACE TEMP TABLE offered (hull_id BIGINT, offers BIGINT[])")
        if not self.replay and is_stored(self.journal, self.name, self.position):
            for offers, ids in self.journal.outbox.offered(self.name, entity.name):
                self.session.run(f"INSERT INTO offered SELECT *, {literal(offers)}::BIGINT[] FROM ({_listed(ids)})")

    def _gone(self, entity: Entity, key_range: KeyRange) -> str:
        """SQL for those whom the receiver can have seen, and who are no more or no longer within the filter."""
        outbox, departed = self.journal.outbox, f"departures WHERE entity = '{entity.name}'"
        before = key_range.known_under(self.settings)
        known = ["SELECT hull_id FROM offered", self._departed_since_start(entity, before, key_range.cursor)]
        if before.segments.get(entity.name):
            left = f"SELECT hull_id FROM {departed} AND reason = 'left'"
            if key_range.edit:  # the old filter's segments may have been emptied along with the edit
                left += f""" INTERSECT SELECT hull_id FROM ({values_at(entity.name, key_range.cursor)})
                    WHERE field = 'segments' AND {within_filter(self.settings, entity, "old")}"""
            known += [f"({left})"]
        if is_stored(self.journal, self.name, self.position):
            if_sent = f"SELECT hull_id FROM {departed}"
            if key_range.edit:
                # An exit names the person, so an edit that is to keep people from the receiver must not.
                if_sent += f""" UNION ALL SELECT hull_id FROM {entity.table}
                    WHERE {within_filter(before, entity)} AND NOT {within_filter(self.settings, entity)}"""
            ids = self.session.one(f"SELECT coalesce(list(hull_id), [])::VARCHAR FROM ({if_sent})")
            known += [_listed(outbox.ever_sent(self.name, entity.name, ids))]
            if entity is USERS and not self.replay:
                known += [_listed(self.journal.ledger.awaiting_deletion(self.name))]
            if key_range.export and self.replay in (None, Replay()):
                known += [_listed(outbox.aside_ids(self.name, entity.name))]
        tombstones = f"""SELECT hull_id, arg_max_null(merged_into, seq) AS merged_into, max(seq) AS deleted_seq
                     FROM store.tombstones WHERE entity = '{entity.name}' GROUP BY ALL"""
        # An undo can bring back one who has a tombstone.
        return f"""
            SELECT hull_id, merged_into, deleted_seq,
                   CASE WHEN created_seq IS NOT NULL THEN 'left'
                        WHEN merged_into IS NULL THEN 'deleted' ELSE 'merged' END AS state
            FROM (SELECT DISTINCT hull_id FROM ({" UNION ALL ".join(known)}))
            LEFT JOIN {entity.table} USING (hull_id) LEFT JOIN ({tombstones}) USING (hull_id)
            WHERE created_seq IS NULL OR NOT {within_filter(self.settings, entity)}"""

    def _departed_since_start(self, entity: Entity, before: Outgoing, cursor: int) -> str:
        """SQL for those who are gone and predate the connector. They count as seen, unless history rules that out."""
        unseen = f"""
            SELECT hull_id FROM ({values_at(entity.name, cursor)})
            WHERE (field = 'created_seq' AND TRY_CAST(old AS BIGINT) > {cursor})
               OR (field = 'segments' AND NOT {within_filter(before, entity, "old")})"""
        highest = 0 if before.segments.get(entity.name) == [] else self.position.highest_ids_at_start[entity.name]
        return f"""SELECT hull_id FROM departures ANTI JOIN ({unseen}) USING (hull_id)
                   WHERE entity = '{entity.name}' AND reason != 'left' AND hull_id <= {highest}"""


def _between(entity: Entity, after: Key, last: Key, column: str) -> str:
    def bound(key: Key) -> int:
        return key[1] if key[0] == entity.name else 0 if key[0] < entity.name else END[1]

    return f"{column} > {bound(after)} AND {column} <= {bound(last)}"


def _listed(ids: str) -> str:
    return f"SELECT unnest({literal(ids)}::BIGINT[]) AS hull_id"
