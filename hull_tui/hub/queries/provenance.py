"""Why a profile is as it is: who set each value, what it was before, and who was merged into it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hull_tui.errors import UsageError
from hull_tui.hub.identity.merges import BY_HAND, SPLIT_UNDONE
from hull_tui.hub.sql.times import from_epoch
from hull_tui.hub.store import claims, schema
from hull_tui.hub.store.commits import seq_of
from hull_tui.hub.store.history import spelled
from hull_tui.hub.store.lookup import former_ids
from hull_tui.hub.store.schema import USERS, Attributes, Entity, field_names, parts_of, supplied_attributes
from hull_tui.hub.store.session import Session

_MOST_EARLIER = 20
_LONGEST_IN_BRIEF = 200


@dataclass(frozen=True)
class ValueOrigin:
    """The commit that did something."""

    connector: str
    revision: int | None
    run: int | None  # None for the Firehose
    time: datetime


@dataclass(frozen=True)
class Version:
    value: str | None  # None when it was cleared
    source: ValueOrigin


@dataclass(frozen=True)
class Merge:
    hull_id: int
    known_as: str  # empty once history no longer reaches back
    source: ValueOrigin
    reason: str  # such as "the same email" or "by hand"


@dataclass(frozen=True)
class Identifier:
    """One of a profile's ids, addresses or anonymous ids."""

    kind: str  # external_id, email, domain or anonymous_id
    value: str
    role: str  # leading, other or former
    sources: list[ValueOrigin]  # who supplies it, or did; the first brought it
    joined_by: str  # the address by which an id came to a profile that was there already

    @property
    def suppliers(self) -> str:
        return ", ".join(each.connector for each in self.sources)

    @property
    def note(self) -> str:
        return self.joined_by and f"joined by {self.joined_by}"


Stored = dict[str, tuple[str | None, int]]  # by column: the value as text, and the commit that set it


def stored_values(session: Session, entity: Entity, attributes: Attributes, hull_id: int) -> Stored:
    """Read a profile's values, part by part: the view joins them all, which takes several times as long."""
    found: Stored = {}
    for part in parts_of(entity, attributes):
        cells = [f"{spelled(each, each, kind)}, {seq_of(f'{each}_stamp')}" for each, kind in part.columns.items()]
        for row in session.run(f"SELECT {', '.join(cells)} FROM {part.table} WHERE hull_id = {hull_id}"):
            found.update(zip(part.columns, zip(row[::2], row[1::2], strict=True), strict=True))
    return found


def versions(
    session: Session, entity: Entity, attributes: Attributes, hull_id: int, stored: Stored
) -> dict[str, list[Version]]:
    """For each attribute, identifier and the account link: the current value, then earlier ones."""
    found = {column: [pair] for column, pair in stored.items()}
    for field, old, seq in session.run(f"""
        SELECT field, old, {seq_of("old_stamp")} FROM store.history
        WHERE entity = '{entity.name}' AND hull_id = {hull_id} AND old_stamp IS NOT NULL
        QUALIFY row_number() OVER (PARTITION BY field ORDER BY seq DESC, step DESC) <= {_MOST_EARLIER}
        ORDER BY seq DESC, step DESC"""):
        found.setdefault(field, []).append((old, seq))
    sources = _sources(session, {seq for pairs in found.values() for _, seq in pairs if seq})
    names = field_names(entity, attributes)
    explained = {}
    for field, [(value, seq), *earlier] in found.items():
        if seq or earlier:
            # Only an undo leaves a value without a stamp. That undo is then its source.
            current = Version(value, sources[seq] if seq else _last_change(session, entity, hull_id, field))
            explained[names[field]] = [current, *(Version(old, sources[seq]) for old, seq in earlier)]
    return explained


def merges(session: Session, entity: Entity, hull_id: int) -> list[Merge]:
    if not (ids := former_ids(session, entity, hull_id)):
        return []
    rows = session.run(f"""
        SELECT hull_id, seq, reason, coalesce(string_agg(old, ' ' ORDER BY field DESC), '') FROM store.tombstones
        LEFT JOIN (FROM store.history WHERE hull_id IN {ids} AND field IN {schema.IDENTIFIER_COLUMNS})
            USING (entity, seq, hull_id)
        WHERE entity = '{entity.name}' AND hull_id IN {ids} AND reason IS DISTINCT FROM '{SPLIT_UNDONE}'
        GROUP BY ALL ORDER BY seq DESC, hull_id""")
    sources = _sources(session, {seq for _, seq, *_ in rows})
    reasons = {"contact": f"the same {entity.contact}", "anonymous_id": "the same anonymous id", BY_HAND: "by hand"}
    return [
        Merge(former, known_as, sources[seq], reasons.get(reason, "a shared identifier"))
        for former, seq, reason, known_as in rows
    ]


def identifiers(session: Session, entity: Entity, hull_id: int) -> list[Identifier]:
    """List a profile's ids, then addresses, then anonymous ids, each with the leading one first."""
    [(created, *leading)] = session.run(
        f"SELECT created_seq, external_id, contact FROM {entity.table} WHERE hull_id = {hull_id}"
    )
    selects = [
        f"""SELECT '{field}', value, {claims.SEQ}, until IS NULL, stamp FROM {claims.held(entity, field)}
            WHERE hull_id = {hull_id}"""
        for field in claims.identifiers_of(entity)
    ]
    rows = session.run(f"{' UNION ALL '.join(selects)} ORDER BY stamp, value")
    ids = claims.written(entity, "external_id")
    moved = session.column(f"SELECT value FROM {ids} WHERE hull_id = {hull_id} AND trail IS NOT NULL")
    sources = _sources(session, {seq for _, _, seq, *_ in rows})
    claimed: dict[tuple[str, str], list[tuple[int, bool]]] = {}
    for field, value, seq, is_live, _ in rows:
        claimed.setdefault((field, value), []).append((seq, is_live))
    found = []
    for (field, value), times in claimed.items():
        live = [seq for seq, is_live in times if is_live]
        is_leading = (field, value) in zip(claims.IDENTIFIERS, leading, strict=False)
        role = "leading" if is_leading else "other" if live else "former"
        is_late = field == "external_id" and times[0][0] != created and value not in moved
        address = next((each for kind, each, seq, *_ in rows if kind == "contact" and seq == times[0][0]), "")
        if role != "former" or field == "contact":
            suppliers = {sources[seq].connector: sources[seq] for seq in live or [times[0][0]]}
            kind = entity.contact if field == "contact" else field
            found.append(Identifier(kind, value, role, list(suppliers.values()), address if is_late else ""))
    kinds, roles = ["external_id", entity.contact, "anonymous_id"], ["leading", "other", "former"]
    return sorted(found, key=lambda each: (kinds.index(each.kind), roles.index(each.role)))


def profile_summary(session: Session, entity: Entity, hull_id: int, role: str) -> dict[str, Any]:
    """A profile in brief, for the report of a repair."""
    found = session.run(f"SELECT hull_external_ids, {entity.former} FROM {entity.name} WHERE hull_id = {hull_id}")
    if not found:
        raise UsageError(f"There is no {entity.name}/{hull_id} any more.")
    attributes = supplied_attributes(session, entity)  # the computed ones follow only after the repair
    stored, names = stored_values(session, entity, attributes, hull_id), field_names(entity, attributes)
    noun, theirs = (
        ("events", "store.events WHERE writer IS NOT NULL AND user_id")
        if entity is USERS
        else ("members", f"{USERS.table} WHERE account_id")
    )
    values = {
        "ids": ", ".join(found[0][0]),
        entity.contact: stored["contact"][0],
        f"other {entity.contact}s": ", ".join(found[0][1]),
        noun: f"{session.one(f'SELECT count(*) FROM {theirs} = {hull_id}'):,}",
    }
    others = {names[column]: value for column, (value, _) in stored.items() if column not in ("external_id", "contact")}
    cut = {name: value[:_LONGEST_IN_BRIEF] for name, value in (values | others).items() if value}
    return {"entity": entity.name, "hull_id": hull_id, "role": role, "values": cut}


def _last_change(session: Session, entity: Entity, hull_id: int, field: str) -> ValueOrigin:
    scope = f"entity = '{entity.name}' AND hull_id = {hull_id} AND field = '{field}'"
    seq = session.one(f"SELECT max(seq) FROM store.history WHERE {scope}")
    return _sources(session, {seq})[seq]


def _sources(session: Session, seqs: set[int]) -> dict[int, ValueOrigin]:
    rows = session.run(
        f"SELECT seq, connector, revision, run, epoch(time) FROM store.commits WHERE seq IN {[0, *seqs]}"
    )
    return {seq: ValueOrigin(connector, revision, run, from_epoch(at)) for seq, connector, revision, run, at in rows}
