"""Operations that take a person or an attribute out for good, and the one that lets a person in again."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hull_tui.api import uploads
from hull_tui.api.calls import OnWait, ignore
from hull_tui.api.drafts import DRAFTS, Mentions, blank_in_drafts
from hull_tui.api.operations import operation
from hull_tui.cancel import Cancel
from hull_tui.connectors.destinations.destination import Destination
from hull_tui.connectors.destinations.erased_people import places_that_may_hold_people
from hull_tui.errors import HullError
from hull_tui.hub import Hub, erasure
from hull_tui.hub.bulk_merge.columns import clean_name
from hull_tui.hub.derived.refresh import refresh
from hull_tui.hub.store.commits import Commit, Origin, Outcome
from hull_tui.hub.store.lookup import UnknownKeyError, find_one
from hull_tui.hub.store.schema import ENTITIES
from hull_tui.journal import Journal
from hull_tui.messages import Message
from hull_tui.settings.model import Computation, Incoming

_MOST_NAMED = 10
_TRACES = Message(
    "traces_remain",
    "The data is deleted, but traces stay in the hub's files until they are written anew."
    " hull tries that each time it closes the hub; it needs free disk space.",
)
_UNUSED_LAKE = Message(
    "traces_remain", "The data is deleted, but a move that was cut short has left a copy in a lake.", "move_to_file"
)


@dataclass(frozen=True)
class Erasure:
    identifiers: list[str]  # those that later imports will refuse
    events: int
    destinations: list[Message]  # one for each that may still hold the person
    traces: Message | None  # if the hub's file could not be written anew
    spellings: list[str]  # of the identifiers as sources have them, for blanking drafts
    own_values: list[str]  # that no other user has, such as a name, for the same
    others_with_email: list[str]  # the profiles that stay, although they have an email of the person's

    @property
    def warning(self) -> str:
        """Says who else has the person's email, if anybody does."""
        if not (count := len(self.others_with_email)):
            return ""
        named = ", ".join(self.others_with_email[:_MOST_NAMED])
        more = f" and {count - _MOST_NAMED:,} more" if count > _MOST_NAMED else ""
        who, stay = ("1 other profile has", "stays") if count == 1 else (f"{count:,} other profiles have", "stay")
        return f"{who} this person's email and {stay}: {named}{more}. That email is not blocked."


@dataclass(frozen=True)
class DroppedAttribute:
    summary: str
    warning: str  # if a connector would bring it back
    traces: Message | None


class Removals:
    def __init__(self, folder: Path, journal: Journal, hub: Hub) -> None:
        self._folder = folder
        self._journal = journal
        self._hub = hub

    @operation("admin")
    def find_erasable(self, key: str, cancel: Cancel, on_wait: OnWait = ignore) -> int:
        """A user's hull_id, also of one whom an import has removed and whose past is still kept."""
        with self._hub.session(cancel, on_wait=on_wait) as session:
            try:
                return find_one(session, key, "users")[1]
            except UnknownKeyError:
                if removed := erasure.find_removed(session, key):
                    return removed
                raise

    @operation("admin", "change")
    def unblock(self, key: str, cancel: Cancel, on_wait: OnWait = ignore) -> str:
        """Let an erased person's rows in again. Returns what is left to do."""
        with self._hub.session(cancel, writing=True, on_wait=on_wait) as session, session.transaction():
            is_whole = erasure.unblock(session, key)
        rest = (
            "" if is_whole else "That erasure is from an earlier version, so unblock their other ids and emails too. "
        )
        return f"{rest}An incremental importer has to import everything to read their older rows again."

    @operation("admin", "run", "erasure")
    def erase(self, hull_id: int, cancel: Cancel, dry: bool = False, on_wait: OnWait = ignore) -> Erasure:
        """Erase a user. With `dry`, only say what that would take."""
        import duckdb

        from hull_tui.connectors.destinations.file.erased_people import files_that_may_hold_people
        from hull_tui.connectors.destinations.file.written_files import WrittenFiles
        from hull_tui.hub.queries.own_values import own_values

        with self._hub.session(cancel, writing=not dry, on_wait=on_wait) as session:
            person, kept = erasure.person(session, hull_id), {}
            as_read, values = set[str](), list[str]()
            lost_uploads = uploads.delete_all(self._folder, self._journal, dry)
            if not dry:
                # The journal goes first: were the hub first, a crash between them could not be mended by trying again.
                for name, each in self._journal.revisions.current(Destination).items():
                    kept[name] = each.prepare_deletion(self._journal, session, name, person.hull_ids)
                named = self._journal.ledger.users_naming(value for _, value in person.identifiers)
                undone = erasure.removed_among(session, named) - set(person.hull_ids)
                self._journal.ledger.erase(person.hull_ids, undone)
                removed = erasure.removed_among(session, self._journal.retention.sampled_users())
                values = own_values(session, hull_id)
                as_read = self._forget(person, removed, values)
                mentions = Mentions(as_read, values)
                blank_in_drafts(self._folder / DRAFTS, mentions)
                self._hub.rewrite_on_close()
                with session.transaction():
                    commit = Commit(session, Origin())
                    erasure.erase(commit, person)
                    commit.record(Outcome())
                # Now, so that the file is written anew without the values that were computed from the person.
                # If it fails they are erased all the same, and the hub's next user does the rest.
                if self._journal.revisions.current(Computation):
                    with suppress(HullError, duckdb.Error):
                        refresh(session, self._journal.revisions.derived())
        identifiers = [value for _, value in person.identifiers]
        places = places_that_may_hold_people(self._journal, kept)
        places += files_that_may_hold_people(self._journal, self._folder)
        if not dry:
            WrittenFiles(self._folder).forget_person(mentions.are_in)
        places += lost_uploads
        return Erasure(
            identifiers, person.events, places, self._traces(), sorted(as_read), values, person.others_with_email
        )

    @operation("viewer")
    def count(self) -> int:
        """How often a person or an attribute was removed, by which other machines know to clear what they keep."""
        return self._journal.outbox.erasures()

    @operation("admin", "run", "erasure")
    def drop_attribute(self, entity: str, name: str, cancel: Cancel, on_wait: OnWait = ignore) -> DroppedAttribute:
        name = clean_name(name)
        with self._hub.session(cancel, writing=True, on_wait=on_wait) as session, session.transaction():
            commit = Commit(session, Origin())
            writers = erasure.drop_attribute(commit, ENTITIES[entity], name)
            commit.record(Outcome())
            self._journal.retention.forget_attribute(entity, name)
            self._journal.ledger.forget_attribute(entity, name)
            self._journal.outbox.erase(set())  # so that a delivery under way builds its messages again
            self._journal.retention.shred()
            self._hub.rewrite_on_close()
        warning = f"It came from {', '.join(writers)}. Take it out there, or the next run brings it back."
        summary = f"Dropped {name}. Warehouses empty its column at their next delivery."
        return DroppedAttribute(summary, warning if writers else "", self._traces())

    def _traces(self) -> Message | None:
        if self._hub.folder.unused_lake_file.exists():
            return _UNUSED_LAKE
        return _TRACES if self._hub.awaits_rewrite else None

    def _forget(self, person: erasure.Person, removed: set[int], own_values: list[str]) -> set[str]:
        """Take a person out of the journal, with the `removed` profiles, any of which may have been theirs.

        Returns their identifiers as sources spell them.
        """
        values = {value for _, value in person.identifiers}
        prefixes = {
            (each.name, each.number): settings.id_prefix for each, settings in self._journal.revisions.all_of(Incoming)
        }
        as_read = {value.removeprefix(prefix).lower() for value in values for prefix in {"", *prefixes.values()}}
        emails = {value for identifier, value in person.identifiers if identifier == "contact"}
        self._journal.retention.forget_person({*person.hull_ids, *person.once_merged_with, *removed}, as_read, emails)
        self._journal.inbox.erase(set(person.identifiers), set(person.hull_ids), prefixes)
        self._journal.recent_messages.erase(person.identifiers)
        self._journal.outbox.erase(set(person.hull_ids))
        self._journal.audit.blank(Mentions(as_read, own_values).blanked)
        self._journal.retention.shred()
        return as_read
