"""Every version of every connector's settings. The newest revision is the current one."""

import json
import secrets
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from hull_tui.journal.store import Store, stamp
from hull_tui.roles import current_member
from hull_tui.settings.declaration import Model, flatten
from hull_tui.settings.diff import Change
from hull_tui.settings.model import Derived, Limits, Settings

Restore = Callable[[str, dict[str, Any]], Settings]  # makes settings of a stored kind and values

RESTORED = Change("Removed", True, False)  # the first change of a revision that brings back what was removed

# SQL: the revision that created what now has the name ?1. Any before it are of a namesake that was removed.
CREATION = f"""(
    SELECT coalesce(max(this.number), 1) FROM revisions gone
    JOIN revisions this ON this.name = gone.name AND this.number = gone.number + 1
    WHERE gone.name = ?1 AND gone.kind IS NULL
    AND json_extract(this.changes, '$[0].setting') IS NOT '{RESTORED.setting}'
)"""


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
    active: bool


class Revisions:
    def __init__(self, store: Store, restore: Restore) -> None:
        self._store = store
        self._restore = restore

    def of(self, name: str) -> list[Revision]:
        """A name's revisions, newest first."""
        return self._select("name = ? ORDER BY number DESC", name)

    def since_creation(self, name: str) -> list[Revision]:
        """A name's revisions, newest first, without those of a removed connector whose name this one took."""
        return self._select(f"name = ?1 AND number >= {CREATION} ORDER BY number DESC", name)

    def creation(self, name: str) -> Revision:
        """The revision that created what now has the name."""
        return self._select(f"name = ?1 AND number = {CREATION}", name)[0]

    def recent(self, limit: int = -1) -> list[Revision]:
        """The revisions of all names, newest first."""
        return self._select("true ORDER BY time DESC, number DESC LIMIT ?", limit)

    def count(self) -> int:
        """How many revisions there are, which tells whether any setting has changed."""
        return int(self._store.run("SELECT count(*) FROM revisions")[0][0])

    def get(self, name: str, number: int) -> Revision | None:
        return next(iter(self._select("name = ? AND number = ?", name, number)), None)

    def newest(self) -> dict[str, Revision]:
        """The last revision of each name, of removed connectors too."""
        found = self._select("(name, number) IN (SELECT name, max(number) FROM revisions GROUP BY name) ORDER BY name")
        return {revision.name: revision for revision in found}

    def add(
        self,
        name: str,
        settings: Settings | None,
        changes: list[Change],
        message: str,
        description: str = "",
        active: bool | None = None,
    ) -> Revision:
        """Store the next revision. Whether the connector is active carries over, unless `active` says."""
        with self._store.transaction():
            last = self._store.run("SELECT number, active FROM revisions WHERE name = ? ORDER BY 1 DESC LIMIT 1", name)
            number, was_active = last[0] if last else (0, True)
            [row] = self._store.run(
                "INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING *",
                *(name, number + 1, current_member().name, stamp(), message, description),
                *((settings.kind, json.dumps(flatten(settings))) if settings else (None, None)),
                json.dumps([asdict(change) for change in changes]),
                was_active if active is None else active,
            )
        return self._revision(row)

    def newest_of(self, model: type[Model]) -> list[tuple[Revision, Model]]:
        """The current revisions whose settings are of this class, each with those settings."""
        return _of_class(model, self.newest().values())

    def all_of(self, model: type[Model]) -> list[tuple[Revision, Model]]:
        """The current and past revisions whose settings are of this class, newest first, each with those."""
        return _of_class(model, self.recent())

    def current(self, model: type[Model]) -> dict[str, Model]:
        return {revision.name: settings for revision, settings in self.newest_of(model)}

    def derived(self) -> dict[str, tuple[int, Derived]]:
        """The current segments and computations, each with its revision's number."""
        return {revision.name: (revision.number, settings) for revision, settings in self.newest_of(Derived)}

    def limits(self) -> Limits:
        return self.current(Limits).get(Limits.kind, Limits())

    def connector_id(self, name: str) -> str:
        """The connector's id. It is made on first use, and kept for a revert when the connector is removed."""
        if not (found := self._store.run("SELECT id FROM connectors WHERE name = ?", name)):
            self._store.run("INSERT OR IGNORE INTO connectors VALUES (?, ?)", name, new_connector_id())
            return self.connector_id(name)
        return str(found[0][0])

    def saved_id(self, name: str) -> str:
        """The connector's id, without making one: empty for a connector that was never saved."""
        return "".join(each for (each,) in self._store.run("SELECT id FROM connectors WHERE name = ?", name))

    def set_connector_id(self, name: str, connector_id: str) -> None:
        self._store.run("INSERT OR REPLACE INTO connectors VALUES (?, ?)", name, connector_id)

    def has_login(self, account: str) -> bool:
        return bool(self._store.run("SELECT 1 FROM logins WHERE account = ?", account))

    def add_login(self, account: str) -> None:
        self._store.run("INSERT OR IGNORE INTO logins VALUES (?)", account)

    def _select(self, condition: str, *parameters: object) -> list[Revision]:
        return [
            self._revision(row) for row in self._store.run(f"SELECT * FROM revisions WHERE {condition}", *parameters)
        ]

    def _revision(self, row: tuple[Any, ...]) -> Revision:
        name, number, author, time, message, description, kind, values, changes, active = row
        settings = self._restore(kind, json.loads(values)) if kind else None
        listed = [Change(**change) for change in json.loads(changes)]
        time = datetime.fromisoformat(time)
        return Revision(name, number, author, time, message, description, settings, listed, bool(active))


def _of_class(model: type[Model], revisions: Iterable[Revision]) -> list[tuple[Revision, Model]]:
    return [(each, each.settings) for each in revisions if isinstance(each.settings, model)]


def new_connector_id() -> str:
    return secrets.token_hex(12)
