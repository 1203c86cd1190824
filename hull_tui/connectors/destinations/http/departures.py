"""What on_leave is made from, when a profile has changed its id or is no longer in the hub.

An address is the values that on_leave needs, such as {"external_id":"7"}. The ledger keeps it, since an undo or an
erasure leaves nothing in the hub. Its key is those of the values that tell one record of the receiver from another.
"""

from hull_tui.connectors.destinations.delivery.cursor import find_cursor, is_stored, store_cursor
from hull_tui.connectors.destinations.http import HttpApi
from hull_tui.connectors.destinations.http.request_sql import columns_in_url, columns_of, columns_used
from hull_tui.hub.feed import within_filter
from hull_tui.hub.sql.literals import literal, quoted
from hull_tui.hub.store.history import values_at
from hull_tui.hub.store.schema import ENTITIES, USERS, attributes_of, field_names
from hull_tui.hub.store.session import Session
from hull_tui.journal import Journal

# Over on_record: whether the receiver may have the profile still.
MAY_BE_THERE = "(digest IS NOT NULL OR unconfirmed > 0 OR addresses IS NOT NULL)"
_AT_A_TIME = 100_000


class Departures:
    def __init__(self, settings: HttpApi, session: Session) -> None:
        self._session, self._entity = session, ENTITIES[settings.entity]
        self._types = columns_of(session, settings.entity)
        self.needed = columns_used(session, settings.on_leave, settings.entity, self._types)
        # The key is what the request that makes it and the one that deletes it both go by.
        identifiers, maker = ("external_id", self._entity.contact), settings.on_change or settings.on_enter
        in_url = columns_in_url(maker, self._types)
        self.key = [each for each in in_url if each in self.needed]
        self._in_url = [*self.key]
        if not set(in_url) & set(identifiers):
            shared = self.needed if settings.on_change else columns_in_url(settings.on_leave, self._types)
            used = columns_used(session, maker, settings.entity, self._types)
            self.key += [each for each in identifiers if each in used and each in shared][:1]
        # Whether two profiles with one key share a record, which they do not if it is only their team, say.
        self.is_unique = bool(self.key) and (bool(set(self.key) & set(identifiers)) or self.key == self.needed)

    @property
    def address(self) -> str:
        """SQL for a row's address, which is NULL if none is needed."""
        # A computed value can quote somebody else, who may be erased. So it is kept only as part of the key.
        computed = {name for name, each in attributes_of(self._session, self._entity).items() if each.computed_by}
        kept = [each for each in self.needed if each in self.key or each not in computed]
        return _as_json(kept) if kept else "NULL::VARCHAR"

    @property
    def record(self) -> str:
        """SQL for a row's key, which is NULL if it has none."""
        whole = " AND ".join(f"{quoted(each)} IS NOT NULL" for each in self.key) or "false"
        return f"CASE WHEN {whole} THEN {_as_json(self.key)} END"

    def rows(self, whom: str) -> str:
        """SQL for the values that on_leave needs, with a row for each address of the profiles that `whom` selects.

        The key comes from the ledger if it can. The rest comes from the profile, or the history of its removal.
        """
        session, entity = self._session, self._entity
        session.table(
            "leavers",
            f"SELECT hull_id, addresses, digest, unconfirmed FROM ({whom}) LEFT JOIN on_record USING (hull_id)",
        )
        stored = {name: column for column, name in field_names(entity, attributes_of(session, entity)).items()}
        last, values = ["hull_id"], ["hull_id"]
        for number, name in enumerate(self.needed):
            last += [f"arg_min(old, (h.seq, step)) FILTER (field = {literal(stored.get(name))}) AS last_{number}"]
            is_kept = f"map_contains(hull_kept, {literal(name)})"
            is_kept += "" if name in self.key else f" AND now.hull_id IS NULL AND removed.last_{number} IS NULL"
            value = f"""CASE WHEN {is_kept} THEN hull_kept[{literal(name)}]
                        ELSE coalesce(CAST(now.{quoted(name)} AS VARCHAR), removed.last_{number}) END"""
            values += [f"TRY_CAST({value} AS {self._types[name]}) AS {quoted(name)}"]
        # Without a value for its URL, no request can have made a record.
        gaps = [
            f"(map_contains(hull_kept, {each}) AND hull_kept[{each}] IS NULL)" for each in map(literal, self._in_url)
        ]
        values += [f"{' OR '.join(gaps) or 'false'} AS hull_was_unsendable"]
        removals = f"""SELECT hull_id, max(seq) AS seq FROM store.tombstones SEMI JOIN leavers USING (hull_id)
                       ANTI JOIN {entity.table} USING (hull_id) WHERE entity = '{entity.name}' GROUP BY ALL"""
        removed = f"""SELECT {", ".join(last)} FROM store.history h JOIN ({removals}) r USING (hull_id)
                      WHERE entity = '{entity.name}' AND h.seq >= r.seq GROUP BY hull_id"""
        kept = """unnest(from_json(coalesce(addresses, '[{}]'), '["MAP(VARCHAR, VARCHAR)"]'))"""
        # One who was erased, and of whom nothing was kept, was never the receiver's to know.
        return f"""SELECT DISTINCT {", ".join(values)}
                   FROM (SELECT hull_id, {kept} AS hull_kept, {MAY_BE_THERE} AS hull_is_known FROM leavers)
                   LEFT JOIN {entity.name} now USING (hull_id) LEFT JOIN ({removed}) removed USING (hull_id)
                   WHERE hull_is_known OR now.hull_id IS NOT NULL OR removed.hull_id IS NOT NULL"""


def load_ledger(session: Session, journal: Journal | None, name: str, entity: str, whom: str) -> None:
    """Make the table on_record, of what the ledger has about the profiles that `whom` selects."""
    columns = "hull_id BIGINT, digest VARCHAR, unconfirmed INTEGER, addresses VARCHAR"
    session.run(f"CREATE OR REPLACE TEMP TABLE on_record ({columns})")
    if not (journal and journal.ledger.has_any(name)):
        return
    numbered = f"SELECT hull_id, row_number() OVER (ORDER BY hull_id) // {_AT_A_TIME} AS batch FROM ({whom})"
    for ids in session.column(f"SELECT list(hull_id)::VARCHAR FROM ({numbered}) GROUP BY batch"):
        entries = f"""unnest(from_json({literal(journal.ledger.entries(name, entity, ids))}, '[["VARCHAR"]]'))"""
        session.run(f"INSERT INTO on_record SELECT e[1], e[2], e[3], e[4] FROM (SELECT {entries} AS e)")


def keep_for_deletion(
    settings: HttpApi, journal: Journal, session: Session, name: str, hull_ids: list[int]
) -> list[str]:
    """Put what on_leave needs of these users in the ledger, if the receiver may have them. Returns its names."""
    if not settings.deletes_people:
        return []
    position = find_cursor(journal, session, name, settings)
    if not is_stored(journal, name, position):
        store_cursor(journal, name, position)
    load_ledger(session, journal, name, "users", f"SELECT unnest({hull_ids}) AS hull_id")
    known = [f"SELECT hull_id FROM on_record WHERE {MAY_BE_THERE}"]
    for hull_id in hull_ids:
        # One who is not on record counts if they were a member at the cursor, as those from before the connector are.
        key_range = next(each for each in position.ranges if each.last >= ("users", hull_id))
        then = f"FROM ({values_at('users', key_range.cursor)}) WHERE hull_id = {hull_id} AND field ="
        now = f"FROM {USERS.table} WHERE hull_id = {hull_id}"
        segments = f"if(EXISTS ({then} 'segments'), (SELECT old {then} 'segments'), (SELECT segments {now}))"
        created = f"coalesce((SELECT created_seq {now}), (SELECT old::BIGINT {then} 'created_seq'))"
        known += [
            f"""SELECT hull_id FROM (SELECT {hull_id} AS hull_id, {segments} AS segments)
                ANTI JOIN on_record USING (hull_id)
                WHERE {created} <= {key_range.cursor} AND {within_filter(key_range.known_under(settings), USERS)}"""
        ]
    departures = Departures(settings, session)
    rows = departures.rows(" UNION ".join(known))
    listed = f"'[' || string_agg({_as_json(departures.needed)}, ',') || ']'"
    kept = session.run(f"SELECT hull_id, {listed} FROM ({rows}) GROUP BY hull_id")
    journal.ledger.keep_for_deletion(name, kept)
    return departures.needed if kept else []


def _as_json(columns: list[str]) -> str:
    members = ", ".join(f"{literal(each)}, CAST({quoted(each)} AS VARCHAR)" for each in columns)
    return f"CAST(json_object({members}) AS VARCHAR)"
