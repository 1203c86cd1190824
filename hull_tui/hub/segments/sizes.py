"""How many members each segment has, and had on earlier days."""

from datetime import UTC, date, datetime, timedelta

from hull_tui.hub.sql.literals import literal, text_list
from hull_tui.hub.store.schema import BETWEEN_ITEMS, ENTITIES
from hull_tui.hub.store.session import Session

DAYS = 90  # a segment keeps at most so many counts: the last of each day on which its size changed


def member_counts(session: Session) -> dict[str, int]:
    listed = " UNION ALL ".join(f"SELECT segments FROM {entity.table}" for entity in ENTITIES.values())
    alike = f"SELECT segments, count(*) AS n FROM ({listed}) GROUP BY 1"
    groups = f"SELECT unnest(string_split(segments, {BETWEEN_ITEMS})) AS name, n FROM ({alike})"
    return dict(session.run(f"SELECT name, sum(n) FROM ({groups}) GROUP BY 1"))


def record_sizes(session: Session, names: list[str]) -> None:
    """Note today's size of those of these segments whose size has changed."""
    last = dict(session.run("SELECT name, arg_max(members, day) FROM store.segment_sizes GROUP BY 1"))
    counts, day = member_counts(session), f"DATE '{today()}'"
    if changed := [name for name in names if counts.get(name, 0) != last.get(name)]:
        rows = ", ".join(f"({literal(name)}, {day}, {counts.get(name, 0)})" for name in changed)
        session.run(f"""
            DELETE FROM store.segment_sizes WHERE day >= {day} AND list_contains({text_list(changed)}, name);
            DELETE FROM store.segment_sizes WHERE (name, day) IN (
                SELECT name, day FROM store.segment_sizes WHERE list_contains({text_list(changed)}, name)
                QUALIFY row_number() OVER (PARTITION BY name ORDER BY day DESC) >= {DAYS});
            INSERT INTO store.segment_sizes VALUES {rows}""")


def forget_sizes(session: Session, name: str) -> None:
    session.run(f"DELETE FROM store.segment_sizes WHERE name = {literal(name)}")


def earlier_sizes(session: Session) -> dict[str, list[int]]:
    """Each segment's size at the end of each day up to yesterday, as far back as is known and kept."""
    recorded: dict[str, dict[date, int]] = {}
    for name, day, members in session.run("FROM store.segment_sizes ORDER BY day"):
        recorded.setdefault(name, {})[day] = members
    days = [today() - timedelta(days=ago) for ago in range(DAYS - 1, 0, -1)]
    return {
        name: [sizes[max(each for each in sizes if each <= day)] for day in days if day >= min(sizes)]
        for name, sizes in recorded.items()
    }


def today() -> date:
    return datetime.now(UTC).date()
