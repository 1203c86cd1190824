"""SQL for an event's properties as they are stored.

They are the members of a JSON object, sorted by name and joined by separators of their own. So they can be
compared and combined without DuckDB's JSON functions, which round long numbers. NULLs are left out.
"""

import json
from functools import lru_cache

from hull_tui.hub.sql.literals import literal
from hull_tui.hub.sql.values import as_json
from hull_tui.hub.store.schema import AFTER_NAME, BETWEEN_ITEMS
from hull_tui.spool import Kind


def packed(values: dict[str, tuple[str, Kind]]) -> str:
    """SQL that spells properties as they are stored. `values` has each one's SQL and kind, by name."""
    members = [
        f"{literal(key_of(name))} || {AFTER_NAME} || {as_json(*values[name])}" for name in sorted(values, key=key_of)
    ]
    return f"concat_ws({BETWEEN_ITEMS}, {', '.join(members)})" if members else "''"


def pack(json_texts: dict[str, str]) -> str:
    """Spell properties as they are stored, from values that are JSON text already. `packed` does it in SQL."""
    return "\x1f".join(sorted([f"{key_of(name)}\x1e{text}" for name, text in json_texts.items()]))


def repacked(members: str) -> str:
    return f"coalesce(array_to_string(list_sort({members}), {BETWEEN_ITEMS}), '')"


def members_of(properties: str) -> str:
    return f"coalesce(string_split(nullif({properties}, ''), {BETWEEN_ITEMS}), [])"


def untyped(members: str) -> str:
    """SQL that spells members the same whichever type a value had. One odd row can turn a whole column into text."""
    value = f"replace(split_part(one, {AFTER_NAME}, 2), '\"', '')"
    time = rf"regexp_replace({value}, '^(\d+-\d\d-\d\d)[T ]([\d:.]+)(Z|\+00(:00)?)?$', '\1 \2')"
    number = rf"regexp_replace({time}, '^([-\d: ]+)(\.0*|(\.\d*?)0+)$', '\1\3')"
    flag = f"CASE {value} WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE {number} END"
    return f"list_transform({members}, lambda one: split_part(one, {AFTER_NAME}, 1) || {AFTER_NAME} || {flag})"


def keys_of(members: str) -> str:
    return f"list_transform({members}, lambda member: split_part(member, {AFTER_NAME}, 1))"


def without(members: str, keys: str) -> str:
    return f"list_filter({members}, lambda each: NOT list_contains({keys}, split_part(each, {AFTER_NAME}, 1)))"


@lru_cache(4096)
def key_of(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
