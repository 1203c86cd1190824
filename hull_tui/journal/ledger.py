"""What an HTTP API was last sent about each profile, and under which values it knows them.

These are columns of the outbox:

    digest       of the last on_change request, with @ and its commit, or empty; NULL once the profile has left
    unconfirmed  the triggers whose last request may not have been accepted, as bits
    addresses    a JSON list with, for each record that the receiver may have, the values that on_leave needs
    erasure      'waiting' while those are an erased person's, then 'delivered' until no file has a trace of them
"""

import json
from collections.abc import Callable, Iterable

from hull_tui.journal.outbox import ADD_OFFER, AMONG_PROFILES, ONE_PROFILE, Key
from hull_tui.journal.store import Store

ENTRY, CHANGE = 1, 2  # the bits of `unconfirmed`; a request to leave puts the entry in doubt too

_ERASED = "outbox INDEXED BY outbox_erased"
_OF_ERASURE = "erasure IS NOT NULL AND connector = ? AND erasure = ?"


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store

    def has_any(self, connector: str) -> bool:
        return bool(self._store.run("SELECT 1 FROM outbox WHERE connector = ? LIMIT 1", connector))

    def entries(self, connector: str, entity: str, hull_ids: str) -> str:
        """The hull_id, digest, unconfirmed and addresses of those in a JSON list of ids, as a JSON list of lists."""
        listed = "json_group_array(json_array(hull_id, digest, unconfirmed, addresses))"
        return str(
            self._store.run(f"SELECT {listed} FROM outbox WHERE {AMONG_PROFILES}", connector, entity, hull_ids)[0][0]
        )

    def offer(self, connector: str, entity: str, head: int, triggers: int, digests: dict[int, str | None]) -> None:
        """Store that these triggers are about to fire for some profiles, each with its new digest."""
        self._store.run(
            "INSERT INTO outbox (connector, entity, offers, unconfirmed, hull_id, digest)"
            f" SELECT ?, ?, ?, ?, key, value FROM json_each(?) WHERE true ON CONFLICT DO UPDATE SET {ADD_OFFER},"
            " digest = excluded.digest, unconfirmed = unconfirmed | excluded.unconfirmed",
            *(connector, entity, f",{head}", triggers, json.dumps(digests)),
        )

    def add_addresses(self, connector: str, entries: Iterable[tuple[Key, str]]) -> None:
        """Store the addresses of profiles that have been offered, with the new one among them."""
        update = f"UPDATE outbox SET addresses = ? WHERE {ONE_PROFILE}"
        self._store.run_many(update, ((addresses, connector, *key) for key, addresses in entries))

    def hand_over(self, connector: str, entity: str, head: int, entries: Iterable[tuple[int, str]]) -> None:
        """Give each profile an address whose record was another's, so that it is deleted if they leave unsent."""
        self._store.run_many(
            "INSERT INTO outbox (connector, entity, offers, hull_id, addresses)"
            " VALUES (?1, ?2, ?3, ?4, '[' || ?5 || ']')"
            f" ON CONFLICT DO UPDATE SET {ADD_OFFER}, addresses = CASE WHEN instr(addresses, ?5) THEN addresses"
            " ELSE coalesce(rtrim(addresses, ']') || ',', '[') || ?5 || ']' END",
            ((connector, entity, f",{head}", *each) for each in entries),
        )

    def confirm(self, connector: str, entity: str, hull_ids: list[int], has_caught_up: bool) -> None:
        """Record that these profiles' requests were answered, and perhaps that the cursor has passed their offers."""
        update = f"UPDATE outbox SET unconfirmed = 0{', offers = NULL' * has_caught_up} WHERE {AMONG_PROFILES}"
        self._store.run(update, connector, entity, json.dumps(hull_ids))

    def doubt(self, connector: str, entries: Iterable[tuple[Key, int]]) -> None:
        """Have these triggers fire when their profile is next due, whatever was sent before."""
        update = f"UPDATE outbox SET unconfirmed = unconfirmed | ? WHERE {ONE_PROFILE}"
        self._store.run_many(update, ((bits, connector, *key) for key, bits in entries))

    def readdress(self, connector: str, entries: Iterable[tuple[Key, str]]) -> None:
        """Replace addresses, once the records under the others are deleted. An erased person's can only go."""
        self._store.run_many(
            "UPDATE outbox SET addresses = nullif(?4, '[]'), erasure = iif(erasure IS NULL, NULL, 'delivered')"
            " WHERE connector = ?1 AND entity = ?2 AND hull_id = ?3"
            " AND (erasure IS NULL OR (?4 = '[]' AND digest IS NULL))",
            ((connector, *key, addresses) for key, addresses in entries),
        )

    def keep_for_deletion(self, connector: str, entries: Iterable[tuple[int, str]]) -> None:
        """Store the addresses of users who are about to be erased."""
        self._store.run_many(
            "INSERT INTO outbox (connector, entity, hull_id, addresses, erasure) VALUES (?, 'users', ?, ?, 'waiting')"
            " ON CONFLICT DO UPDATE SET addresses = excluded.addresses, erasure = 'waiting'",
            ((connector, *each) for each in entries),
        )

    def awaiting_deletion(self, connector: str) -> str:
        """The erased users whose deletion has neither arrived nor been set aside, as a JSON list."""
        select = f"SELECT json_group_array(hull_id) FROM {_ERASED} WHERE {_OF_ERASURE} AND aside_run IS NULL"
        return str(self._store.run(select, connector, "waiting")[0][0])

    def abandon_deletions(self, connector: str) -> None:
        """Let go of all addresses, erased people's too, for a connector that will send no more."""
        self._store.run("UPDATE outbox SET addresses = NULL WHERE connector = ? AND addresses IS NOT NULL", connector)
        update = f"UPDATE {_ERASED} SET digest = NULL, unconfirmed = 0, erasure = 'delivered'"
        self._store.run(f"{update} WHERE {_OF_ERASURE}", connector, "waiting")

    def shred_delivered(self, connector: str, shred: Callable[[], None]) -> None:
        """Call `shred` if erased people's addresses were dropped. The mark goes last, so that a crash repeats it."""
        if self._store.run(f"SELECT 1 FROM {_ERASED} WHERE {_OF_ERASURE} LIMIT 1", connector, "delivered"):
            shred()
            self._store.run(f"UPDATE {_ERASED} SET erasure = NULL WHERE {_OF_ERASURE}", connector, "delivered")

    def users_naming(self, identifiers: Iterable[str]) -> set[int]:
        """Those whose addresses have one of the values."""
        quoted = json.dumps([json.dumps(each, ensure_ascii=False) for each in identifiers])
        select = "SELECT hull_id FROM outbox CROSS JOIN json_each(?) WHERE addresses IS NOT NULL AND entity = 'users'"
        return {hull_id for (hull_id,) in self._store.run(f"{select} AND instr(addresses, value)", quoted)}

    def erase(self, hull_ids: list[int], undone: set[int]) -> None:
        """Drop all that was derived from these users' values, but for what is kept for their deletion.

        `undone` are earlier profiles of theirs, whose deletion has yet to go out.
        """
        self._store.run(
            "UPDATE outbox SET erasure = 'waiting' WHERE addresses IS NOT NULL AND entity = 'users'"
            " AND connector IN (SELECT connector FROM outbox_cursors) AND hull_id IN (SELECT value FROM json_each(?))",
            json.dumps(list(undone)),
        )
        self._store.run(
            "UPDATE outbox SET digest = substr(digest, 1, 0), addresses = iif(erasure = 'waiting', addresses, NULL)"
            " WHERE connector IN (SELECT connector FROM outbox_cursors) AND entity = 'users'"
            " AND hull_id IN (SELECT value FROM json_each(?))",
            json.dumps(hull_ids),
        )

    def forget_attribute(self, entity: str, name: str) -> None:
        select = "SELECT connector, hull_id, addresses FROM outbox WHERE entity = ? AND instr(addresses, ?)"
        rows = self._store.run(select, entity, json.dumps(name, ensure_ascii=False) + ":")
        self._store.run_many(
            f"UPDATE outbox SET addresses = ? WHERE {ONE_PROFILE}",
            ((_without(name, addresses), connector, entity, hull_id) for connector, hull_id, addresses in rows),
        )


def _without(name: str, addresses: str) -> str:
    kept = [{key: value for key, value in each.items() if key != name} for each in json.loads(addresses)]
    return json.dumps(kept, ensure_ascii=False)
