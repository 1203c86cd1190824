"""Splitting items into passes, in each of which resolving identity at once gives what call order would.

Items that share no identifier or profile cannot affect each other, so each group of related items counts its
own passes. Most groups need one, and a visitor who signs up needs two.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from hull_tui.hub.store.schema import ACCOUNTS, USERS, Entity
from hull_tui.hub.store.session import Session
from hull_tui.hub.stream_merge.items import Item, Key
from hull_tui.hub.stream_merge.profile_lookup import keys_in, profiles_by_key

# One email on thousands of users must not cost thousands of passes. From here on they resolve as an import does.
MOST_LINKING_PASSES = 8


def split_into_passes(session: Session, items: list[Item]) -> list[list[Item]]:
    are_plain = list(map(_is_plain, items))
    involved = [item for item, is_plain in zip(items, are_plain, strict=True) if not is_plain]
    users, accounts = (_group_keys(session, entity, involved) for entity in (USERS, ACCOUNTS))
    passes: dict[int, list[Item]] = defaultdict(list)
    # Nobody knows yet which account "this user's" is, so such an item keeps its place among all accounts' items.
    last_of_accounts, last_through_user = 0, None
    for item, is_plain in zip(items, are_plain, strict=True):
        if is_plain and item.user and ("external_id", item.user.external_id) not in users:
            passes[0].append(item)
            continue
        effects = []
        if item.user:
            effects.append(_ItemEffect(item, USERS, users))
        if item.account:
            effects.append(_ItemEffect(item, ACCOUNTS, accounts))
            if last_through_user is not None:
                effects[-1].group.enter(last_through_user)
        number = max(effect.earliest() for effect in effects)
        if item.account:
            last_of_accounts = max(last_of_accounts, number)
        elif item.subject == "accounts":
            number = last_of_accounts = last_through_user = max(last_of_accounts, number)
        for effect in effects:
            effect.take(number)
        passes[number].append(item)
    return [passes[number] for number in sorted(passes)]


def needs_lookup(item: Item) -> bool:
    """Whether what the item does depends on the profiles as they are when its pass starts."""
    user, account = item.user, item.account
    if (user and user.hull_id is not None) or (account and account.hull_id is not None):
        return True
    return not item.create or (item.alias is not None and is_anonymous_alias(item))


def is_anonymous_alias(item: Item) -> bool:
    return bool(item.alias and item.user and not item.user.is_named)


def _is_plain(item: Item) -> bool:
    """Whether the item names one user by external id alone. Most do, and need a group only if drawn into one."""
    user = item.user
    is_by_id = user is not None and not (user.contact or user.anonymous_id) and user.hull_id is None
    does_more = item.account or item.alias or item.unalias or item.clears_contact
    return is_by_id and item.create and item.subject == "users" and not does_more


@dataclass(slots=True)
class _RelatedItems:
    together: dict[Key, set[Key]] = field(default_factory=dict)  # known to be on the profile that a key leads to
    current_pass: int = -1
    changed: bool = False  # this pass may change who has which identifier
    closed: bool = False
    cleared: bool = False  # this pass ends by clearing a contact
    removed: set[Key] = field(default_factory=set)  # unaliased in this pass
    last: tuple[list[Key], bool] | None = None  # the keys and `create` of the item before

    def enter(self, number: int) -> None:
        if number > self.current_pass:
            self.current_pass, self.changed, self.removed = number, False, set()
            self.closed = self.cleared = False


class _ItemEffect:
    """What one item does to one group of related items."""

    def __init__(self, item: Item, entity: Entity, groups: dict[Key, _RelatedItems]) -> None:
        keys = keys_in(item, entity)
        self.group = groups[keys[0]]
        self._item = item
        self._removes = keys.pop() if item.unalias and entity is USERS else None
        self._keys = keys
        self._clears = item.clears_contact and item.subject == entity.name
        known = self.group.together.get(keys[0])
        self._adds_keys = (known is None or not known.issuperset(keys)) and self.group.last != (keys, item.create)

    def earliest(self) -> int:
        group = self.group
        if group.current_pass < 0:
            return 0
        links = self._adds_keys and len(self._keys) > 1 and group.current_pass + 1 < MOST_LINKING_PASSES
        looks = group.changed and needs_lookup(self._item) and group.last != (self._keys, self._item.create)
        waits = group.closed or is_anonymous_alias(self._item) or not group.removed.isdisjoint(self._keys)
        follows_clear = group.cleared and any(name == "contact" for name, _ in self._keys)
        return group.current_pass + (links or looks or waits or follows_clear)

    def take(self, number: int) -> None:
        group, keys = self.group, self._keys
        group.enter(number)
        group.closed = is_anonymous_alias(self._item)
        group.last = (keys, self._item.create)
        if self._adds_keys:
            group.changed = True
            before = group.together.get(keys[0], set())
            if len(keys) > 1:
                group.together = {}  # a link can merge profiles, or take an email away
            if not needs_lookup(self._item):
                replaces = any(name == "contact" for name, _ in keys)
                group.together[keys[0]] = {key for key in before if not replaces or key[0] != "contact"} | {*keys}
        if self._clears:
            group.changed, group.cleared, group.last = True, True, None
            group.together = {
                key: {each for each in known if each[0] != "contact"} for key, known in group.together.items()
            }
        if self._removes:
            group.changed, group.last = True, None
            group.removed.add(self._removes)
            group.together = {key: known - {self._removes} for key, known in group.together.items()}


def _group_keys(session: Session, entity: Entity, items: list[Item]) -> dict[Key, _RelatedItems]:
    """The group of each key. Keys are in one group when an item or a stored profile has both."""
    parents: dict[Key, Key] = {}

    def root(key: Key) -> Key:
        while (parent := parents.setdefault(key, key)) != key:
            parents[key] = parents[parent]
            key = parent
        return key

    def join(keys: list[Key]) -> None:
        for key in keys:
            parents[root(key)] = root(keys[0])

    for item in items:
        join(keys_in(item, entity))
    found = profiles_by_key(session, entity, items)
    stored = {key: found[key] for key in parents if found.get(key)}
    for key, profiles in stored.items():
        for profile in profiles:
            join([key, profile.keys[0], ("hull_id", profile.hull_id)])
    by_root: dict[Key, _RelatedItems] = defaultdict(_RelatedItems)
    groups = {key: by_root[root(key)] for key in parents}
    for key, profiles in stored.items():
        groups[key].together[key] = {key, *profiles[0].keys}
    return groups
