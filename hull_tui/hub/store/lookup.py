"""Finding profiles by their identifiers, and by whatever a person types."""

import re

from hull_tui.errors import UsageError
from hull_tui.hub.sql import identifiers
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store.schema import ENTITIES, USERS, Entity, items_of
from hull_tui.hub.store.session import Session
from hull_tui.spellings import clean_domain, clean_email, clean_id

_MOST_CANDIDATES = 20
_COLUMNS = {"external_id": "other_ids", "contact": "former_contacts"}


def identifiers_sql(entity: Entity, field: str, columns: str = "") -> str:
    """SQL for each identifier of one kind that a profile has: itself, hull_id, `is_current`, and more columns."""
    more = f"hull_id, {columns}" if columns else "hull_id"
    if field == "anonymous_id":
        return f"""(SELECT unnest(anonymous_ids) AS anonymous_id, true AS is_current, {more}
                    FROM {entity.table} WHERE anonymous_ids IS NOT NULL)"""
    others = _COLUMNS[field]
    return f"""(SELECT {field}, true AS is_current, {more} FROM {entity.table} WHERE {field} IS NOT NULL UNION ALL
                SELECT unnest({items_of(others)}), false, {more} FROM {entity.table} WHERE {others} IS NOT NULL)"""


def parse_key(session: Session, entity: Entity, key: str) -> dict[str, str]:
    """The clean identifiers that a typed key may stand for, by their kind."""
    prefixes = session.column("SELECT DISTINCT system FROM store.writers ORDER BY 1 DESC")
    prefix = next((each for each in prefixes if clean_id(key).startswith(each)), "")
    found = {"external_id": prefix + clean_id(clean_id(key).removeprefix(prefix)), "contact": None}
    if entity is USERS:
        found |= {"contact": clean_email(key), "anonymous_id": clean_id(key)}
    elif "@" not in key:  # an email is about a person, although a domain could be read from it
        found["contact"] = clean_domain(session.one(f"SELECT {identifiers.host_name(literal(key))}") or "")
    return {field: value for field, value in found.items() if value}


def find_one(session: Session, key: str, only: str | None = None, or_hull_id: bool = False) -> tuple[str, int]:
    """Find a key's entity and hull_id. `users/7` names a hull_id; a bare 7 only with `or_hull_id`, and last."""
    entities = [ENTITIES[only]] if only else list(ENTITIES.values())
    # An address's current profile comes before those that had it once.
    found = _profiles_with(session, entities, key, "is_current") or _profiles_with(session, entities, key, "true")
    named = re.fullmatch(r"(?:(user|account)s?/)?([0-9]{1,18})", key.strip().lower())
    if not found and named and (named[1] or or_hull_id):
        wanted = {each.name: f"hull_id = {named[2]}" for each in entities if each.name.startswith(named[1] or "")}
        found = _candidates(session, wanted)
    if not found:
        raise UnknownKeyError(f"No {only.removesuffix('s') if only else 'profile'} has the identifier {key}.")
    if len(found) > 1:
        listed = "".join(f"\n  {entity}/{hull_id}  {known_as}" for entity, hull_id, known_as in found)
        raise UsageError(f"Several profiles have {key}. Name one as in the first column:{listed}")
    return found[0][:2]


class UnknownKeyError(UsageError):
    """No profile has the identifier that was typed."""


def living_survivors(entity: Entity, among: str = "true") -> str:
    """SQL for `former` and `survivor`: each merged profile's id, and the living profile that it is part of now."""
    merged = f"SELECT hull_id AS former, merged_into AS survivor FROM store.tombstones WHERE entity = '{entity.name}'"
    return f"""(WITH RECURSIVE line AS (
                    {merged} AND {among} UNION
                    SELECT line.former, later.survivor FROM line JOIN ({merged}) later ON later.former = line.survivor)
                FROM line WHERE survivor IN (SELECT hull_id FROM {entity.table}))"""


def former_ids(session: Session, entity: Entity, hull_id: int) -> list[int]:
    """The profiles that were merged into this one, directly or not."""
    found: list[int] = []
    newest = [hull_id]
    while newest:
        merged = f"entity = '{entity.name}' AND merged_into IN {newest}"
        newest = session.column(f"SELECT hull_id FROM store.tombstones WHERE {merged}")
        found += newest
    return found


def _profiles_with(session: Session, entities: list[Entity], key: str, contacts: str) -> list[tuple[str, int, str]]:
    def condition(entity: Entity) -> str:
        tests = {field: f"{field} = {literal(value)}" for field, value in parse_key(session, entity, key).items()}
        if "contact" in tests:
            tests["contact"] += f" AND {contacts}"
        selects = [
            f"SELECT hull_id FROM {identifiers_sql(entity, field)} WHERE {test}" for field, test in tests.items()
        ]
        return f"hull_id IN ({' UNION ALL '.join(selects)})" if selects else "false"

    return _candidates(session, {entity.name: condition(entity) for entity in entities})


def _candidates(session: Session, conditions: dict[str, str]) -> list[tuple[str, int, str]]:
    return [
        row
        for name, condition in conditions.items()
        for row in session.run(f"""SELECT '{name}', hull_id, concat_ws('  ', external_id, contact)
                                   FROM {ENTITIES[name].table} WHERE {condition} ORDER BY 2 LIMIT {_MOST_CANDIDATES}""")
    ]
