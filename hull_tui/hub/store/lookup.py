"""Finding a profile by whatever a person types."""

import re

from hull_tui.errors import UsageError
from hull_tui.hub.sql import identifiers
from hull_tui.hub.sql.quoting import literal
from hull_tui.hub.store.schema import ENTITIES, USERS, Entity
from hull_tui.hub.store.session import Session
from hull_tui.spool import Kind

_MOST_CANDIDATES = 20


def find_one(session: Session, key: str, only: str | None = None, or_hull_id: bool = False) -> tuple[str, int]:
    """The entity and hull_id. `users/7` names a hull_id; a bare 7 does only with `or_hull_id`, if all else fails."""
    entities = [ENTITIES[only]] if only else list(ENTITIES.values())
    found = _candidates(session, {entity.name: _matches(entity, key) for entity in entities})
    named = re.fullmatch(r"(?:(user|account)s?/)?([0-9]{1,18})", key.strip().lower())
    if not found and named and (named[1] or or_hull_id):
        wanted = {each.name: f"hull_id = {named[2]}" for each in entities if each.name.startswith(named[1] or "")}
        found = _candidates(session, wanted)
    if not found:
        raise UsageError(f"No {only.removesuffix('s') if only else 'profile'} has the identifier {key}.")
    if len(found) > 1:
        listed = "".join(f"\n  {entity}/{hull_id}  {known_as}" for entity, hull_id, known_as in found)
        raise UsageError(f"Several profiles have {key}. Name one as in the first column:{listed}")
    return found[0][:2]


def living_heirs(entity: Entity) -> str:
    """SQL for `former` and `heir`: each merged profile's id, and the living profile that it is part of now."""
    merged = f"SELECT hull_id AS former, merged_into AS heir FROM store.tombstones WHERE entity = '{entity.name}'"
    return f"""(WITH RECURSIVE line AS (
                    {merged} UNION
                    SELECT line.former, later.heir FROM line JOIN ({merged}) later ON later.former = line.heir)
                FROM line WHERE heir IN (SELECT hull_id FROM {entity.table}))"""


def former_ids(session: Session, entity: Entity, hull_id: int) -> list[int]:
    """The profiles that were merged into this one, directly or not."""
    found: list[int] = []
    newest = [hull_id]
    while newest:
        merged = f"entity = '{entity.name}' AND merged_into IN {newest}"
        newest = [each for (each,) in session.run(f"SELECT hull_id FROM store.tombstones WHERE {merged}")]
        found += newest
    return found


def _matches(entity: Entity, key: str) -> str:
    opaque = identifiers.opaque_id(literal(key), Kind.TEXT)
    if entity is USERS:
        email = identifiers.email(literal(key))
        return f"external_id = {opaque} OR contact = {email} OR list_contains(anonymous_ids, {opaque})"
    # An email is about a person, although a domain could be read from it.
    return f"external_id = {opaque} OR contact = {'NULL' if '@' in key else identifiers.domain(literal(key))}"


def _candidates(session: Session, conditions: dict[str, str]) -> list[tuple[str, int, str]]:
    return [
        row
        for name, condition in conditions.items()
        for row in session.run(f"""SELECT '{name}', hull_id, concat_ws('  ', external_id, contact)
                                   FROM {ENTITIES[name].table} WHERE {condition} ORDER BY 2 LIMIT {_MOST_CANDIDATES}""")
    ]
