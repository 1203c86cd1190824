"""The idempotency keys of the changes and runs that members have asked for, so that none runs twice."""

import hashlib
from datetime import UTC, datetime, timedelta

from hull_tui.journal.store import Store, stamp

SCHEMA = """
CREATE TABLE request_keys (hash TEXT PRIMARY KEY, time TEXT NOT NULL);
CREATE INDEX request_keys_by_time ON request_keys (time)
"""


class RequestKeys:
    def __init__(self, store: Store) -> None:
        self._store = store

    def claim(self, member: str, key: str, kept_seconds: float) -> bool:
        """Note the key. Returns False if the member has used it within that time."""
        expired = stamp(datetime.now(UTC) - timedelta(seconds=kept_seconds))
        with self._store.transaction():
            self._store.run_unnoticed("DELETE FROM request_keys WHERE time < ?", expired)
            insert = "INSERT OR IGNORE INTO request_keys VALUES (?, ?) RETURNING 1"
            return bool(self._store.run_unnoticed(insert, _hash(member, key), stamp()))

    def release(self, member: str, key: str) -> None:
        self._store.run_unnoticed("DELETE FROM request_keys WHERE hash = ?", _hash(member, key))


def _hash(member: str, key: str) -> str:
    """A script may make its key of a customer's address."""
    return hashlib.sha256(ascii((member, key)).encode()).hexdigest()
