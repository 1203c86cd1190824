"""How far each destination of batches has got, and whom it has sent. It holds ids; for values, see `ledger`.

A batch is stored before it is sent, as its profiles and the commit that it was built at. That is enough to build the
same messages again, unless a value has been corrected or erased since, and then they must not be the same.
"""

import json
from collections.abc import Iterable
from typing import Any

from hull_tui.journal.store import Store

SCHEMA = """
CREATE TABLE outbox_cursors (connector TEXT PRIMARY KEY, cursor TEXT NOT NULL);
CREATE TABLE outbox (
    connector TEXT NOT NULL, entity TEXT NOT NULL, hull_id INTEGER NOT NULL,
    offers TEXT,  -- the commits past the cursor as of which the receiver may have it, each after a comma
    aside_run INTEGER,  -- the run that set a message about it aside
    aside_events INTEGER NOT NULL DEFAULT 0,  -- whether that had events, which a later update does not make up for
    digest TEXT, unconfirmed INTEGER NOT NULL DEFAULT 0, addresses TEXT, erasure TEXT,  -- the ledger's
    PRIMARY KEY (connector, entity, hull_id)
) WITHOUT ROWID;
CREATE INDEX outbox_offered ON outbox (connector, entity, offers) WHERE offers IS NOT NULL;
CREATE INDEX outbox_aside ON outbox (connector, entity, aside_run) WHERE aside_run IS NOT NULL;
CREATE INDEX outbox_erased ON outbox (connector, erasure) WHERE erasure IS NOT NULL;
CREATE TABLE outbox_erasures AS SELECT 0 AS count
"""

Key = tuple[str, int]  # an entity and a hull_id

# What adds the offer of an INSERT to those of a row that is there.
ADD_OFFER = "offers = iif(offers LIKE '%' || excluded.offers, offers, coalesce(offers, '') || excluded.offers)"
ANSWERED = "The receiver answered"  # starts the reason for setting a message aside; a quotation may follow a colon
ONE_PROFILE = "connector = ? AND entity = ? AND hull_id = ?"
AMONG_PROFILES = "connector = ? AND entity = ? AND hull_id IN (SELECT value FROM json_each(?))"
# Without statistics, SQLite would rather read all of a connector's rows.
_OFFERED = "outbox INDEXED BY outbox_offered"
_ASIDE = "outbox INDEXED BY outbox_aside WHERE aside_run IS NOT NULL AND connector = ?"


class Outbox:
    def __init__(self, store: Store) -> None:
        self._store = store

    def cursor(self, connector: str) -> dict[str, Any] | None:
        rows = self._store.run("SELECT cursor FROM outbox_cursors WHERE connector = ?", connector)
        return json.loads(rows[0][0]) if rows else None

    def store_cursor(self, connector: str, cursor: dict[str, Any]) -> None:
        self._store.run("INSERT OR REPLACE INTO outbox_cursors VALUES (?, ?)", connector, json.dumps(cursor))

    def clear(self, connector: str) -> None:
        self._store.run("DELETE FROM outbox WHERE connector = ?", connector)

    def offer(self, connector: str, keys: Iterable[Key], head: int) -> None:
        """Store a batch that is about to be sent."""
        self._store.run_many(
            "INSERT INTO outbox (connector, entity, hull_id, offers) VALUES (?, ?, ?, ?)"
            f" ON CONFLICT DO UPDATE SET {ADD_OFFER}",
            ((connector, *key, f",{head}") for key in keys),
        )

    def offered(self, connector: str, entity: str) -> list[tuple[str, str]]:
        """Lists of commits, each with the ids that were offered at them. Both are JSON."""
        return self._store.run(
            f"SELECT '[' || substr(offers, 2) || ']', json_group_array(hull_id) FROM {_OFFERED}"
            " WHERE offers IS NOT NULL AND connector = ? AND entity = ? GROUP BY offers",
            *(connector, entity),
        )

    def settle(self, connector: str, keys: Iterable[Key]) -> None:
        """Record that the cursor of these profiles has caught up with their offers."""
        self._store.run_many(
            f"UPDATE outbox SET offers = NULL WHERE {ONE_PROFILE}", ((connector, *key) for key in keys)
        )

    def settle_all(self, connector: str) -> None:
        self._store.run(f"UPDATE {_OFFERED} SET offers = NULL WHERE offers IS NOT NULL AND connector = ?", connector)

    def ever_sent(self, connector: str, entity: str, hull_ids: str) -> str:
        """Those of a JSON list of ids that the receiver may have, as another such list."""
        select = f"SELECT json_group_array(hull_id) FROM outbox WHERE {AMONG_PROFILES}"
        return str(self._store.run(select, connector, entity, hull_ids)[0][0])

    def set_aside(self, connector: str, key: Key, run: int, with_events: bool) -> None:
        update = f"UPDATE outbox SET aside_run = ?, aside_events = aside_events OR ? WHERE {ONE_PROFILE}"
        self._store.run(update, run, with_events, connector, *key)

    def make_up_for(self, connector: str, keys: Iterable[tuple[Key, bool]], run: int) -> None:
        """Clear what earlier runs set aside about these profiles, which have arrived with all their events or not."""
        if not self._store.run(f"SELECT 1 FROM {_ASIDE} LIMIT 1", connector):
            return
        self._store.run_many(
            f"UPDATE outbox SET aside_run = NULL, aside_events = 0 WHERE {ONE_PROFILE}"
            " AND aside_run < ? AND aside_events <= ?",
            ((connector, *key, run, whole) for key, whole in keys),
        )

    def aside_ids(self, connector: str, entity: str) -> str:
        """The ids of the profiles that have a message set aside, as a JSON list."""
        return str(
            self._store.run(f"SELECT json_group_array(hull_id) FROM {_ASIDE} AND entity = ?", connector, entity)[0][0]
        )

    def aside_by_run(self, connector: str) -> dict[int, int]:
        """How many profiles still lack a message that each run set aside, the newest run first."""
        return dict(self._store.run(f"SELECT aside_run, count(*) FROM {_ASIDE} GROUP BY 1 ORDER BY 1 DESC", connector))

    def erase(self, hull_ids: set[int]) -> None:
        """Drop what is set aside about these users, and have deliveries under way build their messages again.

        That they were sent stays on record, so that their deletion goes out. Any answer of a receiver may quote them.
        """
        with self._store.transaction():
            self._store.run(
                "UPDATE outbox INDEXED BY outbox_aside SET aside_run = NULL, aside_events = 0"
                " WHERE aside_run IS NOT NULL AND entity = 'users' AND hull_id IN (SELECT value FROM json_each(?))",
                json.dumps(list(hull_ids)),
            )
            self._store.run(
                "UPDATE rejects SET reason = substr(reason, 1, instr(reason, ':') - 1) || '.' WHERE reason LIKE ?",
                f"{ANSWERED} ___:%",
            )
            self._store.run("UPDATE outbox_erasures SET count = count + 1")

    def erasures(self) -> int:
        return int(self._store.run("SELECT count FROM outbox_erasures")[0][0])
