"""Completing a segment's condition or a computation's query, from the hub's views."""

import re
from collections.abc import Mapping

from hull_tui.api.values import CatalogName, Revision, Segment
from hull_tui.tui.query.catalog import Views
from hull_tui.tui.query.completion import Completion, complete

_ACCOUNT = CatalogName("account", "account", "its account")
_IN_SEGMENT = CatalogName("in_segment", "in_segment", "function")
_HULL_ID = CatalogName("hull_id", "hull_id", "the profile")


def complete_condition(text: str, cursor: int, asked: bool, entity: str, views: Views) -> Completion:
    of_account = entity == "users" and re.search(r"\baccount\.\w*$", text[:cursor], re.IGNORECASE)
    before = f"SELECT 1 FROM {'accounts account' if of_account else entity} WHERE "
    return _complete(before + text, len(before) + cursor, asked, views, {"users": [_ACCOUNT]})


def complete_query(text: str, cursor: int, asked: bool, views: Views) -> Completion:
    if alias := re.search(r"(?i)\bAS\s+(\w*)$", text[:cursor]):  # an importer's special names mean nothing here
        is_wanted = (asked or alias[1]) and _HULL_ID.text[:-1].startswith(alias[1].lower())
        return Completion(alias[1], [_HULL_ID] if is_wanted else [])
    return _complete(text, cursor, asked, views, {})


def complete_segment(text: str, cursor: int, saved: Mapping[str, Revision], own: str) -> Completion | None:
    """The other segments, if the cursor is in the quotes of in_segment."""
    if not (opened := re.search(r"(?i)\bin_segment\s*\(\s*'([^']*)$", text[:cursor])):
        return None
    typed, closing = opened[1], "" if text[cursor:].startswith("'") else "'"
    names = [
        CatalogName(name, name.replace("'", "''") + closing, revision.settings.entity)
        for name, revision in saved.items()
        if isinstance(revision.settings, Segment) and name != own and name.casefold().startswith(typed.casefold())
    ]
    return Completion(typed, [] if text[cursor : cursor + 1].isalnum() else [n for n in names if n.sql != typed])


def _complete(text: str, cursor: int, asked: bool, views: Views, first: dict[str, list[CatalogName]]) -> Completion:
    def lookup(*path: str) -> list[CatalogName]:
        if len(path) < 2:
            return (
                [CatalogName(view, view, "view") for view in views] if path else [CatalogName("main", "main", "schema")]
            )
        columns = [CatalogName(*each) for each in views.get(path[1], []) if each[0] != "hull_segments"]
        columns.sort(key=lambda name: name.text.startswith("hull_"))
        is_qualified = re.search(r"\.\w*$", text[:cursor])
        return [*first.get(path[1], []), *columns, *([] if is_qualified else [_IN_SEGMENT])]

    found = complete(text, cursor, "postgres", "users", lookup, asked)
    return Completion(found.typed, [name for name in found.names if name.kind not in ("placeholder", "schema")])
