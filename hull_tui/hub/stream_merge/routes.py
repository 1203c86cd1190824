"""Finding the profiles that the items of one pass are about, and merging those that turn out to be one."""

from msgspec import Struct
from msgspec.structs import replace

from hull_tui.hub.identity.identifiers import IdentifierWriter
from hull_tui.hub.identity.merges import merge
from hull_tui.hub.identity.router import resolve
from hull_tui.hub.identity.routes import RowsToRoute
from hull_tui.hub.sql.literals import listed, unnested
from hull_tui.hub.store.claims import IDENTIFIERS
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.schema import ACCOUNTS, USERS, Entity
from hull_tui.hub.stream_merge.call_order import is_anonymous_alias, needs_lookup
from hull_tui.hub.stream_merge.edits import ProfileEdits
from hull_tui.hub.stream_merge.items import Item, Key, ProfileRef, Reject
from hull_tui.hub.stream_merge.profile_lookup import StoredProfile, profiles_by_key

ProfilesByKey = dict[Key, list[StoredProfile]]
Merges = list[tuple[int, int]]  # loser and survivor


class Route(Struct, frozen=True, gc=False):
    hull_id: int
    duplicate: int  # above 0 if it came under a second id of one system


def look_up(commit: Commit, items: list[Item], reject: Reject) -> tuple[list[Item], Merges]:
    """Restate the items in what imports know: identifiers, which may create. Aliases can merge anonymous users."""
    if not (asking := [item for item in items if needs_lookup(item)]):
        return items, []
    users, accounts = (profiles_by_key(commit.session, entity, asking) for entity in (USERS, ACCOUNTS))
    system = None if commit.writer.apart else commit.writer.system
    kept: list[Item] = []
    merges: Merges = []
    for item in items:
        if not needs_lookup(item):
            kept.append(item)
            continue
        found = replace(
            item,
            user=_found(item.user, users, item.create, system),
            account=_found(item.account, accounts, item.create, system),
        )
        lost = [(ref, name) for name in ("users", "accounts") if (ref := item.ref(name)) and not found.ref(name)]
        for ref, name in lost:
            if item.create:
                reject(item, f"there is no {name[:-1]} with the id {ref.hull_id}")
        if found.ref(item.subject if item.ref(item.subject) else "users"):
            kept.append(_aliased(found, users, merges) if is_anonymous_alias(found) else found)
    return kept, merges


def route(commit: Commit, entity: Entity, items: list[Item], edits: ProfileEdits, merges: Merges) -> dict[int, Route]:
    """Route each item that names such a profile, by its index. `edits` gets the new identifiers."""
    rows: list[tuple[int, int, str | None, str | None, str | None]] = []
    own_rows, borrowed = {}, []
    for index, item in enumerate(items):
        if ref := item.user if entity is USERS else item.account:
            # An event only fills an empty email.
            writer = commit.writer
            if item.event and ref.contact:
                writer = commit.writers.named(commit.origin.connector, "events")
            own_rows[index] = row = len(rows) + 1
            rows.append((row, writer.id, ref.external_id, ref.contact, ref.anonymous_id))
            if ref.hull_id:
                borrowed.append(row)
            if item.alias and entity is USERS and ref.is_named:
                rows.append((len(rows) + 1, writer.id, ref.external_id, ref.contact, item.alias))
    if not rows:
        return {}
    session, texts = commit.session, dict.fromkeys(IDENTIFIERS, "VARCHAR")
    session.table("named", f"SELECT *, false AS clears FROM ({listed(rows, row='BIGINT', writer='INTEGER', **texts)})")
    named = RowsToRoute("named", entity, edits.highest)
    resolve(commit, named)
    # One that named a hull_id has not supplied the identifier that stands in for that here.
    if borrowed:
        session.run(f"UPDATE routes SET is_repeat = true WHERE row IN (SELECT {unnested(borrowed, 'BIGINT')})")
    if merges:
        session.run(
            f"INSERT INTO merges SELECT *, 'anonymous_id' FROM ({listed(merges, loser='BIGINT', survivor='BIGINT')})"
        )
    if merge(commit, entity) and entity is USERS:
        # As in an import, a user who is created and merged in one commit never was one.
        born = f"entity = 'users' AND seq = {commit.seq} AND field = 'created_seq' AND old = '{commit.seq}'"
        unseen = f"SELECT 'merge:' || hull_id FROM store.history WHERE {born}"
        session.run(f"DELETE FROM store.events WHERE created_seq = {commit.seq} AND event_id IN ({unseen})")
    found = session.run("SELECT row, hull_id, writer, known FROM routes")
    duplicates = [each.duplicate for each in commit.writers.all]
    routes = {row: Route(hull_id, duplicates[writer]) for row, hull_id, writer, _ in found}
    edits.identifiers = IdentifierWriter(commit, named)
    for row in sorted([row for row, _, _, is_known in found if not is_known]):
        edits.identify(routes[row].hull_id, *rows[row - 1][2:4])
    return {index: routes[row] for index, row in own_rows.items()}


def _found(ref: ProfileRef | None, stored: ProfilesByKey, create: bool, system: str | None) -> ProfileRef | None:
    """The reference to route by, or None if its profile is not found and may not be made. `system` is None if apart."""
    if ref is None:
        return None
    strongest, *weaker = ref.keys
    if ref.hull_id is not None:
        living = (profile for profile in stored.get(strongest, ()) if profile.ref.keys)
        return next((replace(profile.ref, hull_id=profile.hull_id) for profile in living), None)
    # A profile that has nothing better than one of the weaker identifiers would gain the stronger.
    gains = any(profile.keys[0][0] == key[0] for key in weaker for profile in stored.get(key, ()))
    alike = [each for each in stored.get(("contact", ref.contact or ""), ()) if each.contact == ref.contact]
    joins = len(alike) == 1 and system is not None and system not in (alike[0].systems or ())
    return ref if create or strongest in stored or gains or joins else None


def _aliased(item: Item, stored: ProfilesByKey, merges: Merges) -> Item:
    """Restate an alias of two anonymous ids as an item about the better known or older of their profiles."""
    assert item.user and item.user.anonymous_id and item.alias
    ids = (item.user.anonymous_id, item.alias)
    own, other = (next(iter(stored.get(("anonymous_id", each), ())), None) for each in ids)
    if own and own.ref.is_named:
        return replace(item, user=own.ref)
    if other and other.ref.is_named:
        return replace(item, user=other.ref, alias=ids[0])
    if own and other and own != other:
        merges.append((max(own.hull_id, other.hull_id), min(own.hull_id, other.hull_id)))
    if other and (not own or other.hull_id < own.hull_id):
        return replace(item, user=ProfileRef(anonymous_id=ids[1]), alias=ids[0])
    return item
