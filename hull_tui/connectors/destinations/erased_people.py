"""Saying which destinations may still hold an erased person, and how the person leaves each."""

from hull_tui.connectors.destinations.destination import Destination
from hull_tui.connectors.kind import ConnectorSettings
from hull_tui.journal import Journal
from hull_tui.messages import Message
from hull_tui.settings.model import Outgoing


def places_that_may_hold_people(journal: Journal, kept: dict[str, list[str]]) -> list[Message]:
    """A message for each place that was ever delivered to, which says how an erased person leaves it.

    `kept` has the names of the values that each connector keeps for their deletion.
    """
    told, revisions = [], journal.revisions
    working, written_to = revisions.current(Destination), revisions.all_of(Destination)
    for name in sorted({revision.name for revision, _ in revisions.all_of(Outgoing)}):
        if not (kept.get(name) or journal.runs.recent(name, 1, dry_too=False)):
            continue
        now, facts = working.get(name), {"name": name}
        places = dict.fromkeys(each.location for revision, each in written_to if revision.name == name)
        texts = [
            f"{name} once wrote to {place}. Delete the person there yourself."
            for place in places
            if place and place != (now and now.location)
        ]
        if not (now or texts):
            texts.append(f"{name} may have sent them, and cannot run now. Delete the person there yourself.")
        if now and not now.deletes_people:
            texts.append(f"{name} cannot delete: {now.without_deletion}. Erase the person there too.")
        told += [Message("delete_by_hand", text, facts=facts) for text in texts]
        if now and now.deletes_people:
            text = f"{name} may hold them until its next delivery, which {now.deletion}."
            if kept.get(name):
                text += f" Until the receiver accepts that, hull keeps what the request needs: {', '.join(kept[name])}."
            told.append(deletion_waits(journal, name, now, text))
    return told


def deletion_waits(journal: Journal, name: str, settings: ConnectorSettings, text: str) -> Message:
    """A message about a deletion that waits for the connector's next run, with what keeps that run from coming."""
    facts = {"name": name}
    if not journal.revisions.of(name)[0].active:
        return Message("deletion_waits", f"{text} It is inactive.", "activate", facts)
    if not settings.is_scheduled:
        return Message("deletion_waits", f"{text} Its sync is off.", "sync", facts)
    return Message("deletion_waits", text, facts=facts)
