"""Batches that the Firehose has acknowledged, until the hub has them."""

import json
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hull_tui.journal.store import Store, stamp
from hull_tui.spellings import clean_email, clean_id

REPEAT_SECONDS = 3600  # how long a body is recognised

SCHEMA = """
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, connector TEXT NOT NULL, revision INTEGER NOT NULL, received TEXT NOT NULL,
    count INTEGER NOT NULL, total INTEGER NOT NULL,  -- a running sum of sizes, so that the backlog's is a difference
    items TEXT NOT NULL
);
CREATE INDEX inbox_by_connector ON inbox (connector, id, count);
CREATE TABLE inbox_seen (digest BLOB PRIMARY KEY, time REAL NOT NULL) WITHOUT ROWID;
CREATE INDEX inbox_seen_by_time ON inbox_seen (time)
"""


@dataclass(frozen=True)
class Batch:
    id: int
    revision: int
    received: str
    items: str  # a JSON list


@dataclass
class _Write:
    work: Callable[[], None]
    is_done: bool = False
    error: BaseException | None = None


class Inbox:
    """The batches that wait to be merged.

    An item is a JSON list. Its second member is null, or its user's external id, email, anonymous id and hull_id.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._writes: deque[_Write] = deque()
        self._committing = threading.Lock()

    def commit(self, work: Callable[[], None]) -> None:
        """Run `work` in a transaction, which it may share with other threads' so that they wait for the disk once.

        If any of them fails, nothing of them is kept, and each thread gets the error.
        """
        self._writes.append(own := _Write(work))
        with self._committing:
            if not own.is_done:
                self._commit_together([self._writes.popleft() for _ in range(len(self._writes))])
        if own.error:
            raise own.error

    def _commit_together(self, writes: list[_Write]) -> None:
        failure = None
        try:
            with self._store.transaction():
                for write in writes:
                    write.work()
        except BaseException as error:
            failure = error
        for write in writes:
            write.is_done, write.error = True, failure

    def has_seen(self, digest: bytes) -> bool:
        since = time.time() - REPEAT_SECONDS
        return bool(self._store.run("SELECT 1 FROM inbox_seen WHERE digest = ? AND time > ?", digest, since))

    def add(self, connector: str, revision: int, digest: bytes | None, count: int, items: str) -> int | None:
        """Add `count` items, given as a JSON list. Returns the batch's number, or None for a repeat."""
        with self._store.transaction():
            if digest:
                if self.has_seen(digest):
                    return None
                self._store.run("DELETE FROM inbox_seen WHERE time <= ?", time.time() - REPEAT_SECONDS)
                self._store.run("INSERT OR REPLACE INTO inbox_seen VALUES (?, ?)", digest, time.time())
            total = "? + coalesce((SELECT total FROM inbox ORDER BY id DESC LIMIT 1), 0)"
            insert = f"INSERT INTO inbox VALUES (NULL, ?, ?, ?, ?, {total}, ?) RETURNING id"
            return int(self._store.run(insert, connector, revision, stamp(), count, len(items), items)[0][0])

    def waiting(self, connector: str) -> int:
        """How many of its items are not merged yet."""
        return int(self._store.run("SELECT total(count) FROM inbox WHERE connector = ?", connector)[0][0])

    def depth(self) -> int:
        """How many items of all connectors, removed ones too, are not merged yet."""
        return int(self._store.run("SELECT total(count) FROM inbox")[0][0])

    def waiting_since(self, connector: str) -> datetime | None:
        """When its oldest batch that is not merged yet arrived."""
        found = self._store.run("SELECT received FROM inbox WHERE connector = ? ORDER BY id LIMIT 1", connector)
        return datetime.fromisoformat(found[0][0]) if found else None

    def size(self) -> int:
        """About how many bytes wait behind the oldest batch."""
        last, first = (f"(SELECT total FROM inbox ORDER BY id {order} LIMIT 1)" for order in ("DESC", "ASC"))
        return int(self._store.run(f"SELECT coalesce({last} - {first}, 0)")[0][0])

    def newest(self) -> int:
        return int(self._store.run("SELECT coalesce(max(id), 0) FROM inbox")[0][0])

    def any_merged(self) -> bool:
        ever_added = "SELECT 1 FROM sqlite_sequence WHERE name = 'inbox' AND seq"
        return bool(self._store.run(f"{ever_added} > (SELECT count(*) FROM inbox)"))

    def next_connector(self, up_to: int) -> str | None:
        """The one whose batch has waited longest, unless that came after `up_to`."""
        found = self._store.run("SELECT connector FROM inbox WHERE id <= ? ORDER BY id LIMIT 1", up_to)
        return str(found[0][0]) if found else None

    def oldest(self, connector: str, most_items: int, most_bytes: int) -> list[Batch]:
        """Its first batches, ending with the one that reaches a limit."""
        select = "SELECT id, count, total FROM inbox WHERE connector = ? ORDER BY id LIMIT ?"
        sizes, last, count = self._store.run(select, connector, most_items), 0, 0
        for number, items, total in sizes:
            last, count = number, count + items
            if count >= most_items or total - sizes[0][2] >= most_bytes:
                break
        select = "SELECT id, revision, received, items FROM inbox WHERE connector = ? AND id <= ? ORDER BY id"
        return [Batch(*row) for row in self._store.run(select, connector, last)]

    def holds(self, batch: int, received: str) -> bool:
        return bool(self._store.run("SELECT 1 FROM inbox WHERE id = ? AND received = ?", batch, received))

    def remove(self, connector: str, up_to: int) -> None:
        self._store.run("DELETE FROM inbox WHERE connector = ? AND id <= ?", connector, up_to)

    def erase(
        self, identifiers: set[tuple[str, str]], hull_ids: set[int], prefixes: Mapping[tuple[str, int], str]
    ) -> None:
        """Remove a person's items. Each identifier is `external_id`, `contact` or `anonymous_id`, and its value.

        `prefixes` has the id prefix of each connector's revision.
        """
        last = 0
        while True:
            # A few at a time, so that the Firehose goes on accepting.
            with self._store.transaction():
                rows = self._store.run(
                    "SELECT id, items, connector, revision FROM inbox WHERE id > ? ORDER BY id LIMIT 100", last
                )
                for number, text, connector, revision in rows:
                    items, prefix = json.loads(text), prefixes.get((connector, revision), "")
                    kept = [
                        item for item in items if not (item[1] and _is_about(item[1], identifiers, hull_ids, prefix))
                    ]
                    if len(kept) < len(items):
                        update = "UPDATE inbox SET count = ?, items = ? WHERE id = ?"
                        self._store.run(update, len(kept), _encoded(kept), number)
            if not rows:
                return
            last = rows[-1][0]


def _encoded(items: list[Any]) -> str:
    return json.dumps(items, ensure_ascii=False, separators=(",", ":"))


def _is_about(user: list[Any], identifiers: set[tuple[str, str]], hull_ids: set[int], prefix: str) -> bool:
    """Identifiers wait as they were sent. An anonymous id counts only by itself, since people share browsers."""
    external_id, email, anonymous_id = clean_id(user[0] or ""), clean_email(user[1] or ""), clean_id(user[2] or "")
    named = (
        {("external_id", prefix + external_id), ("contact", email)}
        if external_id or email
        else {("anonymous_id", anonymous_id)}
    )
    return user[3] in hull_ids or not identifiers.isdisjoint(named)
