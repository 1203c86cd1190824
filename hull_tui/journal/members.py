"""The team's members. Of a token only the hash is kept."""

import hashlib
from dataclasses import dataclass
from datetime import datetime

from hull_tui.journal.store import Store, stamp
from hull_tui.roles import Member, Role

SCHEMA = """
CREATE TABLE members (
    name TEXT PRIMARY KEY COLLATE NOCASE, role TEXT NOT NULL, added TEXT NOT NULL,
    token_hash TEXT UNIQUE, token_issued TEXT  -- both NULL in a backup
)
"""


@dataclass(frozen=True)
class ListedMember:
    name: str
    role: Role
    added: datetime
    token_issued: datetime | None  # None while they have no token


class MemberTable:
    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self) -> list[ListedMember]:
        return [
            ListedMember(name, role, datetime.fromisoformat(added), issued and datetime.fromisoformat(issued))
            for name, role, added, issued in self._store.run(
                "SELECT name, role, added, token_issued FROM members ORDER BY name"
            )
        ]

    def exist(self) -> bool:
        return bool(self._store.run("SELECT 1 FROM members LIMIT 1"))

    def with_token(self, token: str) -> Member | None:
        found = self._store.run("SELECT name, role FROM members WHERE token_hash = ?", _hash(token))
        return Member(*found[0]) if found else None

    def named(self, name: str) -> Member | None:
        found = self._store.run("SELECT name, role FROM members WHERE name = ?", name)
        return Member(*found[0]) if found else None

    def add(self, name: str, role: Role) -> None:
        self._store.run("INSERT INTO members (name, role, added) VALUES (?, ?, ?)", name, role, stamp())

    def set_role(self, name: str, role: Role) -> None:
        self._store.run("UPDATE members SET role = ? WHERE name = ?", role, name)

    def set_token(self, name: str, token: str) -> None:
        self._store.run(
            "UPDATE members SET token_hash = ?, token_issued = ? WHERE name = ?", _hash(token), stamp(), name
        )

    def drop_tokens(self) -> None:
        self._store.run("UPDATE members SET token_hash = NULL, token_issued = NULL")

    def remove(self, name: str) -> None:
        self._store.run("DELETE FROM members WHERE name = ?", name)


def _hash(token: str) -> str:
    """A token is 256 random bits, so it needs neither a salt nor a slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
