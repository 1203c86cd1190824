"""What all outgoing connectors share."""

from collections.abc import Iterator
from contextlib import contextmanager

from hull_tui.connectors.runner import Job
from hull_tui.errors import HullError
from hull_tui.hub.segments import membership
from hull_tui.hub.store.session import Session
from hull_tui.settings.model import Outgoing, Segment


@contextmanager
def settled_hub(job: Job, settings: Outgoing) -> Iterator[Session]:
    """The hub with its segments current and no other writer. Spool what is to be sent, and leave before sending."""
    with job.hub_turn() as session:
        defined = job.journal.revisions.current(Segment)
        if membership.are_due(session, defined, clock_seconds=0):
            membership.refresh(session, defined)
        states = membership.states(session)
        for name in (name for names in settings.segments.values() for name in names):
            if error := states[name].error if name in states else "It was removed.":
                hint = "Nothing is delivered until it can, so that nobody is sent or removed by mistake."
                raise HullError(f"The segment {name} cannot be evaluated: {error}", hint)
        yield session
