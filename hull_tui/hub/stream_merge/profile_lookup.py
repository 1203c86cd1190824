"""Looking up the stored profiles that have the items' identifiers."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from hull_tui.hub.identity.router import MOST_PEOPLE_PER_ANONYMOUS_ID
from hull_tui.hub.sql.literals import unnested
from hull_tui.hub.store.claims import IDENTIFIERS
from hull_tui.hub.store.lookup import identifiers_sql, living_survivors
from hull_tui.hub.store.schema import LIST_COLUMNS, USERS, Entity, items_of
from hull_tui.hub.store.session import Session
from hull_tui.hub.stream_merge.items import Item, Key, ProfileRef


class StoredProfile(NamedTuple):
    hull_id: int
    external_id: str | None
    contact: str | None
    anonymous_ids: list[str] | None
    systems: list[str] | None
    other_ids: list[str] | None
    former_contacts: list[str] | None

    @property
    def other_keys(self) -> list[Key]:
        ids = [("external_id", each) for each in self.other_ids or ()]
        return [*ids, *(("contact", each) for each in self.former_contacts or ())]

    @property
    def keys(self) -> list[Key]:
        """The profile's current identifiers, strongest first."""
        named = ProfileRef(self.external_id, self.contact).keys
        return [*named, *(("anonymous_id", each) for each in self.anonymous_ids or ()), ("hull_id", self.hull_id)]

    @property
    def ref(self) -> ProfileRef:
        """A reference that leads to this profile and changes nothing."""
        if self.external_id:
            return ProfileRef(self.external_id)
        if self.contact:
            return ProfileRef(contact=self.contact)
        return ProfileRef(anonymous_id=next(iter(self.anonymous_ids or ()), None))


def keys_in(item: Item, entity: Entity) -> list[Key]:
    ref, other = item.ref(entity.name), item.alias or item.unalias
    if not ref:
        return []
    return [*ref.keys, ("anonymous_id", other)] if other and entity is USERS else ref.keys


def profiles_by_key(session: Session, entity: Entity, items: Iterable[Item]) -> dict[Key, list[StoredProfile]]:
    """The profiles that have each identifier in the items, then those that had it, each oldest first.

    A merged profile's hull_id leads to its survivor.
    """
    keys = {key for item in items for key in keys_in(item, entity)}
    if not keys:
        return {}
    if survivors := {int(value): int(value) for name, value in keys if name == "hull_id"}:
        asked = f"hull_id IN (SELECT {unnested(survivors, 'BIGINT')})"
        survivors.update(session.run(f"FROM {living_survivors(entity, asked)}"))
    selects = [
        f"SELECT hull_id FROM {identifiers_sql(entity, name)} WHERE {name} IN (SELECT {unnested(values)})"
        for name in IDENTIFIERS
        if (values := [value for each, value in keys if each == name])
    ]
    if survivors:
        selects.append(f"SELECT {unnested(survivors.values(), 'BIGINT')}")
    columns = f"hull_id, external_id, contact, {'anonymous_ids' if entity is USERS else 'NULL'}"
    columns += "".join(f", {items_of(name)}" for name in LIST_COLUMNS)
    rows = session.run(
        f"SELECT {columns} FROM {entity.table} WHERE hull_id IN ({' UNION ALL '.join(selects)}) ORDER BY 1"
    )
    profiles, found = [StoredProfile._make(row) for row in rows], defaultdict(list)
    for profile in profiles:
        for key in profile.keys:
            found[key].append(profile)
    for profile in profiles:
        for key in profile.other_keys:
            found[key].append(profile)
    for key in [key for key in found if key[0] == "anonymous_id" and len(found[key]) > MOST_PEOPLE_PER_ANONYMOUS_ID]:
        if sum(each.ref.is_named for each in found[key]) > MOST_PEOPLE_PER_ANONYMOUS_ID:
            found[key] = [each for each in found[key] if not each.ref.is_named]
    by_id = {("hull_id", asked): found["hull_id", now] for asked, now in survivors.items()}
    return {key: each for key, each in found.items() if each} | by_id
