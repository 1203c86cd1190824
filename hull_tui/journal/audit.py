"""The audit log: who changed, ran, queried or erased what, and who was refused."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, get_args

from hull_tui.journal.store import Store, stamp

AuditKind = Literal["change", "run", "query", "erasure", "refusal"]
AUDIT_KINDS: tuple[AuditKind, ...] = get_args(AuditKind)

SCHEMA = """
CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, member TEXT NOT NULL, via TEXT NOT NULL,
    kind TEXT NOT NULL, action TEXT NOT NULL, subject TEXT NOT NULL, detail TEXT NOT NULL, outcome TEXT NOT NULL,
    times INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX audit_by_time ON audit (time);
CREATE INDEX audit_by_member ON audit (member, time)
"""


@dataclass(frozen=True)
class Act:
    """What somebody did, or tried to."""

    member: str  # empty without a valid token
    via: str  # server, shell or schedule
    kind: AuditKind
    action: str  # the operation, such as settings.save
    subject: str  # the connector, segment or member
    detail: str


@dataclass(frozen=True)
class AuditEntry(Act):
    id: int
    time: datetime
    outcome: str
    times: int  # how many calls it stands for, of which `time` is the first's

    @property
    def who(self) -> str:
        """In a shell anybody can sign with any name, so that is marked."""
        return f"{self.member} (shell)" if self.via == "shell" else self.member or "(no member)"

    @property
    def result(self) -> str:
        return self.outcome if self.times == 1 else f"{self.outcome}, {self.times:,} calls"


@dataclass(frozen=True)
class AuditFilter:
    member: str | None = None
    kind: AuditKind | None = None
    text: str = ""  # part of any column, in any letter case
    since: datetime | None = None
    before: int | None = None  # an entry's id, for the next page


class AuditTable:
    """Its writes leave the journal's version as it is, or one member's query would refresh everybody's screen."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, act: Act, outcome: str) -> int:
        [(number,)] = self._store.run_unnoticed(
            "INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 1) RETURNING id",
            *(stamp(), act.member, act.via, act.kind, act.action, act.subject, act.detail, outcome),
        )
        return int(number)

    def repeat(self, number: int, detail: str) -> None:
        """Let an entry stand for one more call."""
        self._store.run_unnoticed("UPDATE audit SET times = times + 1, detail = ? WHERE id = ?", detail, number)

    def finish(self, number: int, outcome: str) -> None:
        self._store.run_unnoticed("UPDATE audit SET outcome = ? WHERE id = ?", outcome, number)

    def remove(self, number: int) -> None:
        self._store.run_unnoticed("DELETE FROM audit WHERE id = ? AND times = 1", number)

    def latest(self, member: str, kind: AuditKind, within: timedelta, limit: int) -> list[AuditEntry]:
        """A member's recent entries of one kind, newest first."""
        since = stamp(datetime.now(UTC) - within)
        return self._select("member = ? AND time > ? AND kind = ? ORDER BY time DESC", limit, member, since, kind)

    def find(self, wanted: AuditFilter, limit: int) -> list[AuditEntry]:
        """The newest entries that match, newest first."""
        columns = " || ' ' || ".join(("member", "via", "kind", "action", "subject", "detail", "outcome"))
        conditions: dict[str, object] = {
            "member = ? COLLATE NOCASE": wanted.member,
            "kind = ?": wanted.kind,
            f"instr(lower({columns}), lower(?))": wanted.text or None,
            "time >= ?": wanted.since and stamp(wanted.since),
            "id < ?": wanted.before,
        }
        given = {condition: value for condition, value in conditions.items() if value is not None}
        return self._select(f"{' AND '.join(given) or 'true'} ORDER BY id DESC", limit, *given.values())

    def blank(self, blanked: Callable[[str], str]) -> None:
        """Rewrite the texts that callers had a hand in."""
        with self._store.transaction():
            for column, which in (("subject", "true"), ("detail", "true"), ("action", "kind = 'refusal'")):
                for (text,) in self._store.run(f"SELECT DISTINCT {column} FROM audit WHERE {which}"):
                    if (new := blanked(text)) != text:
                        self._store.run(f"UPDATE audit SET {column} = ? WHERE {column} = ? AND {which}", new, text)

    def prune(self, days: int) -> None:
        self._store.run_unnoticed("DELETE FROM audit WHERE time < ?", stamp(datetime.now(UTC) - timedelta(days=days)))

    def _select(self, condition: str, limit: int, *parameters: object) -> list[AuditEntry]:
        return list(map(_entry, self._store.run(f"SELECT * FROM audit WHERE {condition} LIMIT ?", *parameters, limit)))


def _entry(row: tuple[Any, ...]) -> AuditEntry:
    number, time, member, via, kind, action, subject, detail, outcome, times = row
    return AuditEntry(member, via, kind, action, subject, detail, number, datetime.fromisoformat(time), outcome, times)
