"""SQL that writes JSON as text, since DuckDB's JSON functions round long numbers."""

import json
from collections.abc import Mapping

from hull_tui.hub.history import values_at
from hull_tui.hub.schema import AFTER_NAME, BETWEEN_ITEMS, Entity
from hull_tui.hub.sql import literal
from hull_tui.hub.values import as_json
from hull_tui.spool import Kind

EVENT_TIME = as_json("timestamp", Kind.TIMESTAMP)
EVENT_PROPERTIES = f"""'{{' || replace(replace(properties, {BETWEEN_ITEMS}, ','), {AFTER_NAME}, ':') || '}}'"""


def text(value: str) -> str:
    return as_json(value, Kind.TEXT)


def json_object(members: Mapping[str, str]) -> str:
    """Each value is SQL for JSON text, and is left out where it is NULL."""
    listed = [f"{literal(json.dumps(name, ensure_ascii=False) + ':')} || ({value})" for name, value in members.items()]
    return f"concat('{{', concat_ws(',', {', '.join(listed) or 'NULL'}), '}}')"


def json_list(items: str, each: str) -> str:
    """`each` is SQL for the JSON text of an `item`."""
    return f"concat('[', array_to_string(list_transform({items}, lambda item: {each}), ','), ']')"


def old_values(entity: Entity, cursor: int, whose: str) -> str:
    """SQL for hull_id and `olds`: by stored column, what those that have changed since the cursor were then."""
    return f"""(SELECT hull_id, map(list(field), list(old)) AS olds FROM ({values_at(entity.name, cursor)})
                WHERE hull_id IN (SELECT hull_id FROM {whose}) GROUP BY hull_id)"""


def changed_columns(entity: Entity, cursor: int) -> str:
    return f"SELECT DISTINCT field FROM store.history WHERE entity = '{entity.name}' AND seq > {cursor}"
