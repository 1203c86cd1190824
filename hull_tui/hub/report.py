"""What a commit changed, attribute by attribute. It is read inside the transaction, so a dry run has it too."""

from typing import Any

from hull_tui.hub.commits import Commit, writer_of
from hull_tui.hub.history import spelled, values_at
from hull_tui.hub.schema import ENTITIES, Entity, Part, attributes_of, field_names, parts_of

_SAMPLES = 3
_SAMPLE_LENGTH = 80


def report_on(commit: Commit) -> dict[str, Any]:
    """Lists of objects, for JSON.

    attributes   entity, name, set, replaced, cleared, samples (hull_id, old, new), overwrote (other connectors)
    types        entity, name, old (None for a new attribute), new
    """
    session = commit.session
    retyped = session.run(f"""
        SELECT entity, name, r.kind, a.kind FROM store.retypings r JOIN store.attributes a USING (entity, name)
        WHERE seq = {commit.seq} ORDER BY entity, number""")
    return {
        "attributes": [line for entity in ENTITIES.values() for line in _attribute_lines(commit, entity)],
        "types": [dict(zip(("entity", "name", "old", "new"), row, strict=True)) for row in retyped],
    }


def _attribute_lines(commit: Commit, entity: Entity) -> list[dict[str, Any]]:
    session = commit.session
    if not session.table(
        "touched",
        f"SELECT hull_id, created_seq = {commit.seq} AS is_new FROM {entity.table} WHERE changed_seq = {commit.seq}",
    ):
        return []
    attributes = attributes_of(session, entity)
    names = field_names(entity, attributes)
    session.table(
        "before",
        f"FROM ({values_at(entity.name, commit.seq - 1)}) SEMI JOIN (FROM touched WHERE NOT is_new) USING (hull_id)",
    )
    altered = {field for (field,) in session.run("SELECT DISTINCT field FROM before")}
    overwrote = dict(
        session.run(f"""
            SELECT field, list_sort(list(DISTINCT connector))
            FROM store.history JOIN store.writers ON id = {writer_of("old_stamp")}
            WHERE entity = '{entity.name}' AND seq = {commit.seq} AND new_stamp = {commit.stamp} AND old IS NOT NULL
                AND NOT {commit.wrote("old")} AND field != 'anonymous_ids' GROUP BY field""")
    )
    lines = []
    for part in parts_of(entity, attributes):
        filled = _filled_in_new_profiles(commit, part)
        changes = _changes(commit, part, [column for column in part.columns if column in altered])
        for column in part.columns:
            were_set, replaced, cleared, samples = changes.get(column, (0, 0, 0, []))
            if filled[column] or were_set or replaced or cleared:
                counts = {"set": filled[column] + were_set, "replaced": replaced, "cleared": cleared}
                lines.append(
                    {
                        "entity": entity.name,
                        "name": names[column],
                        **counts,
                        "samples": samples,
                        "overwrote": overwrote.get(column, []),
                    }
                )
    return lines


def _filled_in_new_profiles(commit: Commit, part: Part) -> dict[str, int]:
    new = "hull_id IN (SELECT hull_id FROM touched WHERE is_new)" if part.number else f"created_seq = {commit.seq}"
    [counts] = commit.session.run(
        f"SELECT {', '.join(f'count({each})' for each in part.columns)} FROM {part.table} WHERE {new}"
    )
    return dict(zip(part.columns, counts, strict=True))


def _changes(commit: Commit, part: Part, columns: list[str]) -> dict[str, Any]:
    if not columns:
        return {}
    current = " ".join(f"WHEN '{each}' THEN {spelled(each, each, part.columns[each])}" for each in columns)
    sample = f"{{'hull_id': hull_id, 'old': left(old, {_SAMPLE_LENGTH}), 'new': left(new, {_SAMPLE_LENGTH})}}"
    rows = commit.session.run(f"""
        SELECT field, count(*) FILTER (old IS NULL), count(*) FILTER (old != new), count(*) FILTER (new IS NULL),
               arg_min({sample}, hull_id + (old IS NULL)::BIGINT * (1::BIGINT << 62), {_SAMPLES})
        FROM (SELECT hull_id, field, old, CASE field {current} END AS new
              FROM before LEFT JOIN {part.table} USING (hull_id) WHERE list_contains({columns}, field))
        WHERE old IS DISTINCT FROM new GROUP BY field""")
    return {field: figures for field, *figures in rows}
