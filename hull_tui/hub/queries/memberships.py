"""Why a profile is in each segment, or is not: the values and events that the condition reads."""

from dataclasses import dataclass
from datetime import datetime

from hull_tui.errors import QueryError
from hull_tui.hub.sql.literals import literal, quoted
from hull_tui.hub.sql.times import from_epoch
from hull_tui.hub.sql.values import as_text
from hull_tui.hub.store import user_sql
from hull_tui.hub.store.schema import ACCOUNTS, ENTITIES, USERS, Entity, attributes_of
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.states import segment_states


@dataclass(frozen=True)
class Membership:
    """Why a profile is in a segment, or is not."""

    segment: str
    is_member: bool
    condition: str
    error: str
    values: list[tuple[str, str | None]]  # of the attributes that the condition reads
    events: list[tuple[str, int, datetime]]  # the profile's events that it names: how many, and the newest


def memberships(
    session: Session, entity: str, hull_id: int, account: int | None, segments: list[str]
) -> list[Membership]:
    """Explain each segment of the entity for one profile, whose events are in the table `own_events`."""
    if not (wanted := sorted((name, each) for name, each in segment_states(session).items() if each.entity == entity)):
        return []
    read = {name: _names_read(session, entity, state.sql) for name, state in wanted}
    paths = {path for each in read.values() for path in each}
    known = _values(session, ENTITIES[entity], hull_id, paths)
    if entity == USERS.name:
        known |= _values(session, ACCOUNTS, account or 0, paths, "account.")
    happened = session.run("SELECT event, count(*), epoch(max(timestamp)) FROM own_events GROUP BY 1 ORDER BY 1")
    found = []
    for name, state in wanted:
        values = [(path, known[path]) for path in read[name] if path in known]
        events = [(event, n, from_epoch(at)) for event, n, at in happened if literal(event) in state.sql]
        found.append(Membership(name, name in segments, state.sql, state.error, values, events))
    return found


def _names_read(session: Session, entity: str, condition: str) -> list[str]:
    try:
        nodes = user_sql.check(session, condition, before="SELECT 1 WHERE ")
    except QueryError:
        return []
    paths = [".".join(node["column_names"]).lower() for node in reversed(nodes) if "column_names" in node]
    return list(dict.fromkeys(path.removeprefix(f"{entity}.") for path in paths))


def _values(session: Session, entity: Entity, hull_id: int, paths: set[str], prefix: str = "") -> dict[str, str | None]:
    shown = {name: name for name in ("external_id", entity.contact)}
    shown |= {name: f"{name}::VARCHAR" for name in ("hull_created_at", "hull_updated_at")}
    shown |= {name: as_text(quoted(name), each.type.kind) for name, each in attributes_of(session, entity).items()}
    shown = {prefix + name: sql for name, sql in shown.items() if prefix + name in paths}
    if not shown:
        return {}
    found = session.run(f"SELECT {', '.join(shown.values())} FROM {entity.name} WHERE hull_id = {hull_id}")
    return dict(zip(shown, found[0], strict=True)) if found else dict.fromkeys(shown)
