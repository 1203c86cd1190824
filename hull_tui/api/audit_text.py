"""What the audit log keeps of a call: its names, numbers and SQL, but no value that could be a person's."""

import re
from collections.abc import Mapping
from typing import Any

from hull_tui.hub.feed import Replay
from hull_tui.hub.queries.profiles import ProfileList
from hull_tui.settings.declaration import flatten
from hull_tui.settings.model import Settings

LONGEST_SUBJECT, LONGEST_DETAIL = 200, 8000

# Any other argument may be a key, a path or a secret, and is left out.
_KEPT = (
    *("role", "number", "run", "hull_id", "entity", "segment", "mode", "active", "trigger"),
    *("dry", "dry_run", "force", "remove_missing"),
)
_VALUE = re.compile(
    r"""
    (?P<kept> "[a-z_][a-z0-9_/]*" | `[a-z_][a-z0-9_/]*` | \b(?i:limit)\s+\d{1,5}\b )
    | (?P<comment> (?:--|\#)[^\n]* | /\*.*?(?:\*/|\Z) )
    | (?P<dollars> \$\w*\$ ) .*? (?:(?P=dollars)|\Z)
    | '[^']*\\'.*   # dialects disagree on where this ends
    | (?:'[^']*(?:'|\Z))+ | "[^"]*(?:"|\Z) | `[^`]*(?:`|\Z) | [‘“][^’”]*[’”]?
    | (?<![\w.+-])[\w.+-]*@[\w.-]+ | \b\d[\w.-]*
    """,
    re.VERBOSE | re.DOTALL,
)


def without_values(sql: str) -> str:
    """The SQL on one line, with ? for each text, number and address, and without comments. It may be half typed.

    Blanking at an erasure would not do: people look the person up afterwards, to see that they are gone.
    """
    masked = _VALUE.sub(lambda found: found["kept"] or (" " if found["comment"] else "?"), sql)
    return re.sub(r"\?(?: ?, ?\?)+", "?, …", " ".join(masked.split()))


def described(arguments: Mapping[str, Any], with_sql: bool) -> tuple[str, str]:
    """The subject and the detail of a call."""
    names = [arguments["name"]] if "name" in arguments else arguments.get("named") or arguments.get("names") or []
    for chosen in (each for each in arguments.values() if isinstance(each, ProfileList | Replay)):
        arguments = {**arguments, **vars(chosen)}
    facts = [
        key if value is True else f"{key}={value}"
        for key in _KEPT
        if isinstance(value := arguments.get(key), str | int) and (value or key == "active")
    ]
    if with_sql:
        facts += [without_values(sql) for sql in map(_sql_in, arguments.items()) if sql]
    return ", ".join(filter(None, names))[:LONGEST_SUBJECT], " ".join(facts)[:LONGEST_DETAIL]


def _sql_in(argument: tuple[str, Any]) -> str:
    key, value = argument
    if isinstance(value, Settings):
        values = flatten(value)
        return str(values.get("query") or values.get("where") or "")
    return value if key in ("sql", "what") and isinstance(value, str) else ""
