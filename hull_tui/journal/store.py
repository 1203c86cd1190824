"""The journal's SQLite file: its format, and one connection that threads share."""

import json
import shutil
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from hull_tui.errors import IF_DAMAGED, IF_FULL, HullError, NewerFormatError, storage_hint
from hull_tui.messages import Message

FORMAT = 2

_NEXT_TO_NOTHING = 100_000  # free bytes

_SCHEMA = """
CREATE TABLE revisions (
    name TEXT NOT NULL, number INTEGER NOT NULL, author TEXT NOT NULL, time TEXT NOT NULL,
    message TEXT NOT NULL, description TEXT NOT NULL,
    kind TEXT, settings TEXT,  -- JSON; both NULL when the revision removed it
    changes TEXT NOT NULL, active INTEGER NOT NULL,
    PRIMARY KEY (name, number)
);
CREATE TABLE connectors (name TEXT PRIMARY KEY, id TEXT NOT NULL UNIQUE);
CREATE TABLE logins (account TEXT PRIMARY KEY);  -- those with a password in the keyring
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, connector TEXT NOT NULL, revision INTEGER NOT NULL, mode TEXT NOT NULL,
    dry INTEGER NOT NULL, started TEXT NOT NULL, finished TEXT, status TEXT NOT NULL,
    counts TEXT NOT NULL DEFAULT '{}', bookmark TEXT NOT NULL DEFAULT '{}', error TEXT NOT NULL DEFAULT '',
    report TEXT NOT NULL DEFAULT '{}', details TEXT,  -- JSON: the error's code, remedy and facts
    author TEXT NOT NULL DEFAULT ''
);
CREATE INDEX runs_by_connector ON runs (connector, id);
CREATE INDEX runs_by_end ON runs (finished);
CREATE INDEX runs_in_progress ON runs (id) WHERE status = 'running';
CREATE TABLE logs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, connector TEXT NOT NULL, run INTEGER NOT NULL,
    time TEXT NOT NULL, level TEXT NOT NULL, message TEXT NOT NULL, details TEXT
);
CREATE INDEX logs_by_time ON logs (time);
CREATE TABLE rejects (
    run INTEGER NOT NULL, row INTEGER NOT NULL, reason TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (run, row)
);
CREATE TABLE traffic (
    connector TEXT NOT NULL, hour INTEGER NOT NULL, rows INTEGER NOT NULL, calls INTEGER NOT NULL,
    PRIMARY KEY (connector, hour)
);
"""
_FROM_FORMAT_1 = """
ALTER TABLE runs ADD COLUMN details TEXT;
ALTER TABLE runs ADD COLUMN author TEXT NOT NULL DEFAULT '';
ALTER TABLE logs ADD COLUMN details TEXT;
ALTER TABLE outbox ADD COLUMN digest TEXT;
ALTER TABLE outbox ADD COLUMN unconfirmed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox ADD COLUMN addresses TEXT;
ALTER TABLE outbox ADD COLUMN erasure TEXT;
CREATE INDEX outbox_erased ON outbox (connector, erasure) WHERE erasure IS NOT NULL;
ALTER TABLE outbox_places RENAME TO outbox_cursors;
ALTER TABLE outbox_cursors RENAME COLUMN place TO cursor;
UPDATE outbox_cursors SET cursor = json_set(
    json_remove(cursor, '$.stretches', '$.elders', '$.url'),
    '$.ranges', json_extract(cursor, '$.stretches'), '$.highest_ids_at_start', json_extract(cursor, '$.elders'),
    '$.address', json_extract(cursor, '$.url')
)
"""


def columns_of(message: Message | None) -> tuple[str, str | None]:
    """A message as it is stored: its text, which searches and erasures read, and the rest as JSON."""
    return (message.text, json.dumps([message.code, message.remedy, message.facts])) if message else ("", None)


def message_of(text: str, details: str | None) -> Message:
    """The reverse of `columns_of`."""
    code, remedy, facts = json.loads(details) if details else ("note", None, {})
    return Message(code, text, remedy, facts)


def stamp(time: datetime | None = None) -> str:
    """An instant, by default now, as text that sorts."""
    return (time or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="microseconds")


class Store:
    def __init__(self, path: Path, more_tables: str, new_tables: str, may_be_new: bool) -> None:
        """`more_tables` and `new_tables` create other modules' tables: those that format 1 had, and the rest."""
        self._path = path
        self._lock = threading.RLock()
        self._unnoticed = 0
        # SQLite does not wait for the switch to WAL, so processes that start together take turns.
        with self._guarded(), FileLock(path.with_suffix(".lock")):
            self._db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
            found = self._db.execute("PRAGMA user_version").fetchone()[0]
            if found > FORMAT:
                self._db.close()
                raise NewerFormatError(path, found, FORMAT)
            if not (found or may_be_new):
                self._db.close()
                raise HullError(f"The journal {path} is empty, though its hub is there.", IF_DAMAGED)
            self._db.execute("PRAGMA journal_mode = WAL")  # a copy starts without it
            self._db.execute("PRAGMA secure_delete = ON")  # the default of only some builds
            if found < FORMAT:
                steps = _FROM_FORMAT_1 if found else f"{_SCHEMA}; {more_tables}"
                self._db.executescript(
                    f"BEGIN IMMEDIATE; {steps}; {new_tables}; PRAGMA user_version = {FORMAT}; COMMIT"
                )

    def run(self, sql: str, *parameters: object) -> list[Any]:
        with self._guarded():
            return self._db.execute(sql, parameters).fetchall()

    def run_unnoticed(self, sql: str, *parameters: object) -> list[Any]:
        """Write without changing this process's `version`."""
        with self._guarded():
            before = self._db.total_changes
            rows = self.run(sql, *parameters)
            self._unnoticed += self._db.total_changes - before
            return rows

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self._db.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A block that is all or nothing, with other writers kept out. A nested one joins the outer."""
        with self._guarded():
            if self._db.in_transaction:
                yield
                return
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                yield

    def version(self) -> tuple[int, int]:
        """A value that differs after any write, by this process or another."""
        with self._lock:
            return self.run("PRAGMA data_version")[0][0], self._db.total_changes - self._unnoticed

    def copy_to(self, path: Path) -> None:
        with self._guarded(path):
            self._db.execute("VACUUM INTO ?", [str(path)])

    def checkpoint(self) -> None:
        """Move everything from the write-ahead log into the main file."""
        self.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _guarded(self, copy: Path | None = None) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.DatabaseError as error:
            raise _explained(error, copy or self._path) from error


def _explained(error: sqlite3.DatabaseError, path: Path) -> HullError:
    reason = str(error)
    hint = IF_DAMAGED if "not a database" in reason else storage_hint(reason)
    # Depending on the file that it was writing, SQLite calls a full disk an I/O error, or cannot open it.
    if not hint and path.parent.exists() and shutil.disk_usage(path.parent).free < _NEXT_TO_NOTHING:
        reason, hint = "the disk is full", IF_FULL
    otherwise = "Check the disk and the folder's permissions. If it is damaged, restore a backup."
    return HullError(f"Cannot use the journal {path}: {reason}.", hint or otherwise)
