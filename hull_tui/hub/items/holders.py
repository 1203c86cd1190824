"""The stored profiles that hold some identifiers."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from hull_tui.hub.items.lists import unnested
from hull_tui.hub.items.model import Claim, Item, Key
from hull_tui.hub.store.schema import USERS, Entity
from hull_tui.hub.store.session import Session


class Holder(NamedTuple):
    hull_id: int
    external_id: str | None
    contact: str | None
    anonymous_ids: list[str] | None

    @property
    def keys(self) -> list[Key]:
        """Strongest first."""
        named = Claim(self.external_id, self.contact).keys
        return [*named, *(("anonymous_id", each) for each in self.anonymous_ids or ()), ("hull_id", self.hull_id)]

    @property
    def claim(self) -> Claim:
        """One that leads to this profile and changes nothing."""
        if self.external_id:
            return Claim(self.external_id)
        if self.contact:
            return Claim(contact=self.contact)
        return Claim(anonymous_id=next(iter(self.anonymous_ids or ()), None))


def keys_in(item: Item, entity: Entity) -> list[Key]:
    claim, other = item.claim(entity.name), item.alias or item.unalias
    if not claim:
        return []
    return [*claim.keys, ("anonymous_id", other)] if other and entity is USERS else claim.keys


def holders_of(session: Session, entity: Entity, items: Iterable[Item]) -> dict[Key, list[Holder]]:
    """For each identifier in the items, oldest first. A merged profile's hull_id is held by its survivor."""
    keys = {key for item in items for key in keys_in(item, entity)}
    if not keys:
        return {}
    survivors = _survivors(session, entity, {int(value) for name, value in keys if name == "hull_id"})
    tests = []
    for name in ("external_id", "contact", "anonymous_id"):
        if values := [value for each, value in keys if each == name]:
            test = f"{name} IN (SELECT {unnested(values)})"
            held = f"SELECT hull_id, unnest(anonymous_ids) AS anonymous_id FROM {entity.table}"
            held += " WHERE anonymous_ids IS NOT NULL"
            tests.append(f"hull_id IN (SELECT hull_id FROM ({held}) WHERE {test})" if name == "anonymous_id" else test)
    if survivors:
        tests.append(f"hull_id IN (SELECT {unnested(survivors.values(), 'BIGINT')})")
    columns = f"hull_id, external_id, contact, {'anonymous_ids' if entity is USERS else 'NULL'}"
    found = defaultdict(list)
    rows = session.run(" UNION ".join(f"SELECT {columns} FROM {entity.table} WHERE {test}" for test in tests))
    for holder in sorted(map(Holder._make, rows)):
        for key in holder.keys:
            found[key].append(holder)
    return dict(found) | {("hull_id", asked): found["hull_id", now] for asked, now in survivors.items()}


def _survivors(session: Session, entity: Entity, ids: set[int]) -> dict[int, int]:
    """A survivor may have been merged in its turn. An undo may have brought a merged profile back."""
    if not ids:
        return {}
    return dict(
        session.run(f"""
        WITH RECURSIVE trail AS (
            SELECT asked, asked AS hull_id, 0::BIGINT AS seq, 0 AS steps
            FROM (SELECT {unnested(ids, "BIGINT")} AS asked)
            UNION ALL
            SELECT asked, merged_into, t.seq, steps + 1 FROM trail JOIN store.tombstones t USING (hull_id)
            WHERE entity = '{entity.name}' AND t.seq >= trail.seq AND merged_into IS NOT NULL)
        SELECT asked, coalesce(arg_min(hull_id, (steps, -seq)) FILTER (hull_id IN (SELECT hull_id FROM {entity.table})),
                               asked)
        FROM trail GROUP BY asked""")
    )
