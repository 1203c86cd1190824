"""The hub's data as a whole: its columns and attributes, their common values, and emails that need a look."""

from collections import Counter
from dataclasses import dataclass

from hull_tui.hub.sql.literals import quoted
from hull_tui.hub.sql.values import as_text
from hull_tui.hub.store import claims
from hull_tui.hub.store.commits import writer_of
from hull_tui.hub.store.schema import ENTITIES, USERS, attributes_of
from hull_tui.hub.store.session import Session

_VALUE_LENGTH = 200


@dataclass(frozen=True)
class AttributeSummary:
    name: str
    type: str
    filled: int
    total: int  # profiles
    sources: list[str]  # the connectors that wrote its current values, or its computation


@dataclass(frozen=True)
class SharedEmail:
    email: str
    count: int
    external_ids: list[str]  # the oldest few
    hull_ids: list[int]  # of the same


def attribute_summaries(session: Session, entity: str) -> list[AttributeSummary]:
    kind = ENTITIES[entity]
    total = session.one(f"SELECT count(*) FROM {kind.table}")
    writers = dict(session.run("SELECT id, connector FROM store.writers"))
    summaries = []
    for name, attribute in sorted(attributes_of(session, kind).items()):
        filled: Counter[str] = Counter()  # by connector, since one can have several writers
        for writer, count in session.run(f"""
            SELECT {writer_of(f"{attribute.column}_stamp")}, count(*) FROM {kind.part(attribute.part)}
            WHERE {attribute.column} IS NOT NULL GROUP BY 1 ORDER BY 1"""):
            filled[writers[writer]] += count
        sources = [attribute.computed_by] if attribute.computed_by else [each for each, _ in filled.most_common()]
        summaries.append(AttributeSummary(name, attribute.type.kind, filled.total(), total, sources))
    return summaries


def view_columns(session: Session) -> dict[str, list[tuple[str, str, str]]]:
    """For each view, its columns' names, how SQL spells them, and their types."""
    reserved = set(session.column("SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category = 'reserved'"))
    return {
        view: [
            (
                name,
                name if name.isidentifier() and name not in reserved else quoted(name),
                type_.lower().removesuffix(" with time zone"),
            )
            for name, type_, *_ in session.run(f"DESCRIBE {view}")
        ]
        for view in (*ENTITIES, "events")
    }


def top_values(session: Session, entity: str, name: str, limit: int = 10) -> list[tuple[str, int]]:
    kind = ENTITIES[entity]
    if not (attribute := attributes_of(session, kind).get(name)):
        return []
    column = attribute.column
    return session.run(f"""
        SELECT left({as_text(column, attribute.type.kind)}, {_VALUE_LENGTH}), n FROM (
            SELECT {column}, count(*) AS n FROM {kind.part(attribute.part)} WHERE {column} IS NOT NULL
            GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {limit})""")


def shared_emails(session: Session, limit: int = 1000) -> list[SharedEmail]:
    """Find the emails that several profiles with ids have: a shared desk, or one person entered twice.

    Two that were split by hand have had their review.
    """
    identified = f"(FROM {USERS.table} WHERE external_id IS NOT NULL AND contact IS NOT NULL)"
    parted = f"""(SELECT contact, count(DISTINCT hull_id) AS n FROM {claims.written(USERS, "split")}
                  JOIN {identified} USING (hull_id) GROUP BY contact, value)"""
    counted = f"(SELECT contact, count(*) AS n FROM {identified} GROUP BY 1 HAVING n > 1)"
    rows = session.run(f"""
        SELECT contact, n, arg_min(external_id, hull_id, 10), min(hull_id, 10) FROM {identified}
        JOIN (FROM {counted} ANTI JOIN {parted} USING (contact, n) ORDER BY 2 DESC, 1 LIMIT {limit})
        USING (contact) GROUP BY ALL ORDER BY 2 DESC, 1""")
    return [SharedEmail(*row) for row in rows]
