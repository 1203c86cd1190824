"""What is remembered of the last day's Segment messages, so that a repeat or a latecomer is known.

It holds digests, trait names and times, and no identifier or value.
"""

import hashlib
import json
import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from hull_tui.journal.store import Store

KEPT_SECONDS = 86_400
MOST_ROWS = 2_000_000  # in each table

SCHEMA = """
CREATE TABLE recent_messages (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, subject BLOB NOT NULL, digest BLOB UNIQUE);
CREATE TABLE recent_traits (
    id INTEGER PRIMARY KEY, time INTEGER NOT NULL, subject BLOB NOT NULL, connector TEXT NOT NULL, set_at TEXT NOT NULL,
    UNIQUE (subject, connector)
)
"""
_ROWS_AT_ONCE = 1000  # SQLite takes 32,766 parameters
_TABLES = ("recent_messages", "recent_traits")

Subject = tuple[str, str]  # the name of an identifier, and its value as the hub spells it
TraitTimes = dict[str, list[float]]  # by trait: when it was set, by the sender's clock, and how slow that clock was


class RecentMessages:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, connector_id: str, messages: Sequence[tuple[str, Subject] | None]) -> list[bool]:
        """Remember a request's messages, each by its id and subject. Says of each whether it is new, as None is."""
        digests = [each and _digest(connector_id, each[0]) for each in messages]
        select = f"SELECT digest FROM recent_messages WHERE digest IN ({_marks(len(digests))})"
        seen = {digest for (digest,) in self._store.run(select, *digests)}
        now, are_new, rows = int(time.time()), [], []
        for message, digest in zip(messages, digests, strict=True):
            are_new.append(digest not in seen)
            if message and are_new[-1]:
                seen.add(digest)
                rows.append((now, _digest(*message[1]), digest))
        self._insert("recent_messages", rows)
        return are_new

    def trait_times(self, connector_id: str, subjects: Iterable[Subject]) -> dict[Subject, TraitTimes]:
        """Those of the subjects that have any."""
        by_digest = {_digest(*each): each for each in subjects}
        [(found,)] = self._store.run(
            f"""SELECT json_group_object(hex(subject), json(set_at)) FROM recent_traits
                WHERE subject IN ({_marks(len(by_digest))}) AND connector = ?""",
            *(*by_digest, connector_id),
        )
        return {by_digest[bytes.fromhex(digest)]: times for digest, times in json.loads(found).items()}

    def set_trait_times(self, connector_id: str, times: Mapping[Subject, TraitTimes]) -> None:
        now = int(time.time())
        rows = [(now, _digest(*subject), connector_id, json.dumps(each)) for subject, each in times.items()]
        self._insert("recent_traits", rows)

    def _insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        """Insert many rows with each statement, since a thread gives up the interpreter's lock at every one."""
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            values = ",".join([f"(NULL, {_marks(len(some[0]))})"] * len(some))
            self._store.run(f"INSERT OR REPLACE INTO {table} VALUES {values}", *chain.from_iterable(some))

    def prune(self) -> None:
        """Forget what is too old or too much. Ids rise with time, so only those rows are read."""
        for table in _TABLES:
            newest = f"(SELECT max(id) FROM {table})"
            first_kept = f"coalesce((SELECT id FROM {table} WHERE time > ? ORDER BY id LIMIT 1), {newest} + 1)"
            delete = f"DELETE FROM {table} WHERE id < max({first_kept}, {newest} + 1 - ?)"
            self._store.run(delete, time.time() - KEPT_SECONDS, MOST_ROWS)

    def erase(self, subjects: Iterable[Subject]) -> None:
        digests = json.dumps([_digest(*each).hex().upper() for each in subjects])
        for table in _TABLES:
            self._store.run(f"DELETE FROM {table} WHERE hex(subject) IN (SELECT value FROM json_each(?))", digests)


def _marks(count: int) -> str:
    return ",".join("?" * count)


def _digest(scope: str, value: str) -> bytes:
    return hashlib.sha256(f"{scope}:{value}".encode()).digest()[:16]
