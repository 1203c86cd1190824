"""Every version of every connector's settings. The newest revision is the current one."""

import getpass
import json
import os
import secrets
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from hull_tui.journal.store import Store, stamp
from hull_tui.settings.diff import Change
from hull_tui.settings.model import Settings
from hull_tui.settings.parsing import parse_connector, to_table


@dataclass(frozen=True)
class Revision:
    name: str
    number: int
    author: str
    time: datetime
    message: str
    description: str
    settings: Settings | None  # None when this revision removed the connector
    changes: list[Change]


class Revisions:
    def __init__(self, store: Store) -> None:
        self._store = store

    def of(self, name: str) -> list[Revision]:
        """Newest first."""
        return self._select("name = ? ORDER BY number DESC", name)

    def get(self, name: str, number: int) -> Revision | None:
        return next(iter(self._select("name = ? AND number = ?", name, number)), None)

    def newest(self) -> dict[str, Revision]:
        """The last revision of each name, of removed connectors too."""
        found = self._select("(name, number) IN (SELECT name, max(number) FROM revisions GROUP BY name) ORDER BY name")
        return {revision.name: revision for revision in found}

    def add(
        self, name: str, settings: Settings | None, changes: list[Change], message: str, description: str = ""
    ) -> Revision:
        with self._store.transaction():
            self._store.run("INSERT OR IGNORE INTO connectors VALUES (?, ?)", name, secrets.token_hex(12))
            [row] = self._store.run(
                "INSERT INTO revisions SELECT ?, coalesce(max(number), 0) + 1, ?, ?, ?, ?, ?, ?"
                " FROM revisions WHERE name = ? RETURNING *",
                *(name, _author(), stamp(), message, description),
                None if settings is None else json.dumps(to_table(settings)),
                json.dumps([asdict(change) for change in changes]),
                name,
            )
        return _revision(*row)

    def connector_id(self, name: str) -> str:
        return str(self._store.run("SELECT id FROM connectors WHERE name = ?", name)[0][0])

    def has_login(self, account: str) -> bool:
        return bool(self._store.run("SELECT 1 FROM logins WHERE account = ?", account))

    def add_login(self, account: str) -> None:
        self._store.run("INSERT OR IGNORE INTO logins VALUES (?)", account)

    def _select(self, condition: str, *parameters: object) -> list[Revision]:
        return [_revision(*row) for row in self._store.run(f"SELECT * FROM revisions WHERE {condition}", *parameters)]


def _revision(
    name: str, number: int, author: str, time: str, message: str, description: str, table: Any, changes: str
) -> Revision:
    settings = parse_connector(json.loads(table)) if table else None
    listed = [Change(**change) for change in json.loads(changes)]
    return Revision(name, number, author, datetime.fromisoformat(time), message, description, settings, listed)


def _author() -> str:
    try:
        return os.environ.get("HULL_AUTHOR") or os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user often has no name
        return "unknown"
