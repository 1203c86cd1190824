"""Keeping the segments and computed attributes that a saved query names."""

from collections.abc import Mapping
from contextlib import suppress

from hull_tui.errors import QueryError, SettingsError
from hull_tui.hub.derived.computations import output_names
from hull_tui.hub.queries.segment_use import segments_named
from hull_tui.hub.segments.scopes import attributes_read
from hull_tui.hub.store import user_sql
from hull_tui.hub.store.session import Session
from hull_tui.settings.model import Computation, Derived, Segment


def check_needs_stay(
    session: Session, queries: Mapping[str, str], before: Mapping[str, Derived], after: Mapping[str, Derived]
) -> None:
    """Raise if an edit takes away what one of the queries names. They are by their connectors' names."""
    owners = _owners(session, before)
    lost = owners.keys() - _owners(session, after).keys()
    for user, sql in sorted(queries.items()):
        hint = f"Take it out of {user} first."
        with suppress(QueryError):  # its run says why
            nodes = user_sql.check(session, sql)
            for name in sorted(segments_named(nodes) & before.keys()):
                if isinstance(before[name], Segment) and (
                    name not in after or after[name].entity != before[name].entity
                ):
                    raise SettingsError(f"{user} builds on the segment {name}.", hint)
            for column in sorted(attributes_read(nodes[0]) & lost):
                raise SettingsError(f"{user} builds on {column[1]}, which {owners[column]} computes.", hint)


def _owners(session: Session, defined: Mapping[str, Derived]) -> dict[tuple[str, str], str]:
    """The computation of each entity and attribute."""
    owners: dict[tuple[str, str], str] = {}
    for name, each in defined.items():
        if isinstance(each, Computation):
            with suppress(QueryError):
                owners |= {(each.entity, output): name for output in output_names(session, each)}
    return owners
