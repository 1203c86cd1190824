"""Finding the profiles that one round's items are about, and merging those that turn out to be one."""

from hull_tui.hub.importing.identity import resolve
from hull_tui.hub.importing.merges import merge
from hull_tui.hub.items.holders import Holder, holders_of
from hull_tui.hub.items.lists import listed
from hull_tui.hub.items.model import Claim, Item, Key, Reject
from hull_tui.hub.items.rounds import is_anonymous_alias, needs_lookup
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.schema import ACCOUNTS, USERS, Attribute, Entity
from hull_tui.hub.store.session import Session

Held = dict[Key, list[Holder]]
Merges = list[tuple[int, int]]  # loser and survivor


def look_up(session: Session, items: list[Item], reject: Reject) -> tuple[list[Item], Merges]:
    """Restate the items in what imports know: identifiers, which may create. Aliases can merge anonymous users."""
    if not (asking := [item for item in items if needs_lookup(item)]):
        return items, []
    users, accounts = (holders_of(session, entity, asking) for entity in (USERS, ACCOUNTS))
    kept: list[Item] = []
    merges: Merges = []
    for item in items:
        if not needs_lookup(item):
            kept.append(item)
            continue
        found = item._replace(
            user=_found(item.user, users, item.create), account=_found(item.account, accounts, item.create)
        )
        lost = [
            (claim, name) for name in ("users", "accounts") if (claim := item.claim(name)) and not found.claim(name)
        ]
        for claim, name in lost:
            if item.create:
                reject(item, f"there is no {name[:-1]} with the id {claim.hull_id}")
        if found.claim(item.subject if item.claim(item.subject) else "users"):
            kept.append(_aliased(found, users, merges) if is_anonymous_alias(found) else found)
    return kept, merges


def route(
    commit: Commit, entity: Entity, attributes: dict[str, Attribute], items: list[Item], highest: int, merges: Merges
) -> dict[int, int]:
    """The hull_id for each item that names such a profile, by its index."""
    rows: list[tuple[int, str | None, str | None, str | None]] = []
    own_rows = {}
    for index, item in enumerate(items):
        if claim := item.claim(entity.name):
            own_rows[index] = len(rows) + 1
            rows.append((len(rows) + 1, *claim[:3]))
            if item.alias and entity is USERS and claim.is_named:
                rows.append((len(rows) + 1, claim.external_id, claim.contact, item.alias))
    if not rows:
        return {}
    session = commit.session
    session.table(
        "claims", listed(rows, row="BIGINT", external_id="VARCHAR", contact="VARCHAR", anonymous_id="VARCHAR")
    )
    resolve(session, entity, "claims", highest, overwrite=True)
    if merges:
        session.run(f"INSERT INTO merges SELECT *, 2 FROM ({listed(merges, loser='BIGINT', survivor='BIGINT')})")
    if merge(commit, entity, attributes) and entity is USERS:
        # As in an import, a user who is created and merged in one commit never was one.
        born = f"entity = 'users' AND seq = {commit.seq} AND field = 'created_seq' AND old = '{commit.seq}'"
        unseen = f"SELECT 'merge:' || hull_id FROM store.history WHERE {born}"
        session.run(f"DELETE FROM store.events WHERE created_seq = {commit.seq} AND event_id IN ({unseen})")
    routes = dict(session.run("FROM routes"))
    return {index: routes[row] for index, row in own_rows.items()}


def _found(claim: Claim | None, held: Held, create: bool) -> Claim | None:
    if claim is None:
        return None
    strongest, *weaker = claim.keys
    if claim.hull_id is not None:
        return next((holder.claim for holder in held.get(strongest, ()) if holder.claim.keys), None)
    # A profile that has nothing better than one of the weaker identifiers would gain the stronger.
    gains = any(holder.keys[0][0] == key[0] for key in weaker for holder in held.get(key, ()))
    return claim if create or strongest in held or gains else None


def _aliased(item: Item, held: Held, merges: Merges) -> Item:
    """Two anonymous ids are one person: the better known or older of their holders."""
    assert item.user and item.user.anonymous_id and item.alias
    ids = (item.user.anonymous_id, item.alias)
    own, other = (next(iter(held.get(("anonymous_id", each), ())), None) for each in ids)
    if own and own.claim.is_named:
        return item._replace(user=own.claim)
    if other and other.claim.is_named:
        return item._replace(user=other.claim, alias=ids[0])
    if own and other and own != other:
        merges.append((max(own.hull_id, other.hull_id), min(own.hull_id, other.hull_id)))
    if other and (not own or other.hull_id < own.hull_id):
        return item._replace(user=Claim(anonymous_id=ids[1]), alias=ids[0])
    return item
