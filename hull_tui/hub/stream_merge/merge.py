"""Merging items into the hub, as one commit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hull_tui.hub.store.commits import Commit, Origin, Outcome
from hull_tui.hub.store.schema import ACCOUNTS, ENTITIES, USERS, Attributes, Entity
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.writers import Writer
from hull_tui.hub.stream_merge.call_order import split_into_passes
from hull_tui.hub.stream_merge.clean_items import clean
from hull_tui.hub.stream_merge.cleared_contacts import clear_contacts
from hull_tui.hub.stream_merge.edits import ProfileEdits
from hull_tui.hub.stream_merge.items import InboxPosition, Item, Sums
from hull_tui.hub.stream_merge.routes import Route, look_up, route
from hull_tui.hub.stream_merge.tracked_events import Tracked, write_tracked
from hull_tui.hub.stream_merge.trait_types import type_traits
from hull_tui.messages import Message
from hull_tui.settings.model import Incoming

_MOST_ATTEMPTS = 5


@dataclass(frozen=True)
class ItemSource:
    """The connector that the items came through, and the settings that bear on them."""

    origin: Origin
    connectors: Mapping[str, Incoming]
    extra_placeholders: Sequence[str]


@dataclass
class MergeReport:
    rejects: list[tuple[InboxPosition, str]] = field(default_factory=list)
    lines: list[tuple[str, Message]] = field(default_factory=list)  # level and message

    def reject(self, item: Item, reason: str) -> None:
        self.rejects.append((item.position, reason))

    def log(self, level: str, message: Message | str) -> None:
        self.lines.append((level, Message.of(message)))


class _OutgrownError(Exception):
    """A sum needs a wider type, and DuckDB cannot alter a table that the transaction has written."""


def merge_items(
    session: Session, sender: ItemSource, items: list[Item], bookmark: dict[str, Any], keep: bool = True
) -> MergeReport:
    """Merge the items in one commit, and return the rejects and log lines. The session must be a writing one."""
    sums: Sums = set()
    attempts = 0
    while True:
        report, attempts = MergeReport(), attempts + 1
        try:
            with session.transaction(keep):
                commit = Commit(session, sender.origin)
                commit = commit.as_writer(commit.writers.configured(sender.origin.connector, "", sender.connectors))
                cleaned = clean(commit, items, sender.extra_placeholders, report.reject, report.log)
                if _apply(commit, cleaned, sums, report) and attempts < _MOST_ATTEMPTS:
                    raise _OutgrownError
                commit.record(Outcome({"items": len(items)}, bookmark))
        except _OutgrownError:
            continue
        return report


def _apply(commit: Commit, items: list[Item], sums: Sums, report: MergeReport) -> bool:
    """Apply cleaned items, pass by pass. Returns whether it added to `sums`."""
    attributes = {
        name: type_traits(commit, each, items, sums, report.reject, report.log) for name, each in ENTITIES.items()
    }
    known = len(sums)
    for of_pass in split_into_passes(commit.session, items):
        _apply_pass(commit, of_pass, attributes, sums, report)
    return len(sums) > known


def _apply_pass(
    commit: Commit, items: list[Item], attributes: dict[str, Attributes], sums: Sums, report: MergeReport
) -> None:
    items, merges = look_up(commit, items, report.reject)

    def writer(duplicate: int) -> Writer:
        return commit.writers.named(commit.origin.connector, "", duplicate)

    def edits_of(entity: Entity, duplicate: int = 0) -> ProfileEdits:
        return ProfileEdits(commit.as_writer(writer(duplicate)), entity, attributes[entity.name], sums, report.reject)

    def by_duplicate(
        first: ProfileEdits, routes: dict[int, Route], reading: list[int], more: Iterable[int] = ()
    ) -> dict[int, ProfileEdits]:
        edits = {0: first} | {
            n: edits_of(first.entity, n) for n in sorted({each.duplicate for each in routes.values()} - {0})
        }
        for each in edits.values():
            each.read(
                {*(routes[index].hull_id for index in reading if index in routes), *more},
                [items[index] for index in reading],
            )
        return edits

    # Accounts get their identifiers first, as routing the users takes the same temporary tables.
    to_accounts = route(commit, ACCOUNTS, items, identities := edits_of(ACCOUNTS), [])
    identities.write()
    to_users = route(commit, USERS, items, users := edits_of(USERS), merges)
    of_users = by_duplicate(users, to_users, [index for index in to_users if _reads_its_user(items[index])])
    through_user = [index for index, item in enumerate(items) if item.subject == "accounts" and not item.account]
    theirs = {users.get(to_users[index].hull_id, "account_id") for index in through_user}
    of_accounts = by_duplicate(edits_of(ACCOUNTS), to_accounts, [*to_accounts, *through_user], theirs - {None})

    tracked: list[Tracked] = []
    for index, item in enumerate(items):
        account, second = (found.hull_id, found.duplicate) if (found := to_accounts.get(index)) else (None, 0)
        if item.user:
            user, duplicate = to_users[index].hull_id, to_users[index].duplicate
            if item.user.anonymous_id:
                users.add_anonymous_id(user, item.user.anonymous_id)
            if account:
                of_users[duplicate].put(user, "account_id", account)
            elif item.subject == "accounts":
                account = users.get(user, "account_id")
            if item.alias:
                users.alias(user, item.alias)
            elif item.unalias:
                users.unalias(user, item)
            elif item.event:
                address = None if item.user.external_id else item.user.contact
                tracked.append(((user, writer(duplicate).id if duplicate else commit.writer.id), address, item.event))
        if item.subject == "users":
            if item.traits:
                of_users[duplicate].apply_traits(user, item)
        elif account:
            of_accounts[second].apply_traits(account, item)
        else:
            report.reject(item, "the user has no account")
    for edits in (*of_users.values(), *of_accounts.values()):
        edits.write()
    for entity, routes in ((USERS, to_users), (ACCOUNTS, to_accounts)):
        clearing = [routes[n] for n, item in enumerate(items) if item.clears_contact and item.subject == entity.name]
        if clearing:
            clear_contacts(commit, entity, {(each.hull_id, writer(each.duplicate).id) for each in clearing})
    if tracked:
        write_tracked(commit, tracked)


def _reads_its_user(item: Item) -> bool:
    """Whether what the item does depends on the stored values of its user. A plain `set` or an event does not."""
    if item.subject == "accounts" or item.alias or item.unalias or (item.user and item.user.anonymous_id):
        return True
    return bool(item.traits) and any(trait.operation != "set" for trait in item.traits)
