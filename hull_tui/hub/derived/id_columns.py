"""Which columns of a parsed query certainly hold the hull_id of a user or an account."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from hull_tui.hub.segments.scopes import Node


@dataclass(frozen=True, eq=False)
class Id:
    """A column with the hull_id of the profile, or of its account or one of its users."""

    entity: str
    may_be_null: bool = False


Columns = list[tuple[str, Id | None]]  # of a result, as far as they are known
IDS: dict[str, dict[str, Id | None]] = {
    "users": {"hull_id": Id("users"), "hull_account_id": Id("accounts", may_be_null=True)},
    "accounts": {"hull_id": Id("accounts")},
    "events": {"hull_id": None, "hull_user_id": Id("users")},
}
_ID_NAMES = {name for each in IDS.values() for name in each}
_EXPANDING = ("unnest", "unlist")
_STAR_OPTIONS = ("relation_name", "exclude_list", "qualified_exclude_list", "replace_list", "rename_list", "columns")


@dataclass
class Table:
    alias: str
    columns: Mapping[str, Id | None]
    view: str = ""  # only of a view is it certain which columns it lacks


@dataclass
class Scope:
    outer: "Scope | None"
    aliases: set[str]  # of the select list and of subqueries, which can hide columns and tables
    tables: list[Table] = field(default_factory=list)

    def id_in(self, node: Node) -> Id | None:
        """The id that the expression certainly is."""
        *qualifiers, name = [each.lower() for each in node.get("column_names", [""])]
        if not name or len(qualifiers) > 1 or (qualifiers or [name])[0] in self.aliases:
            return None
        for table in self.tables:
            if qualifiers == [table.alias] or (not qualifiers and (name in table.columns or not table.view)):
                return table.columns.get(name)
        # Any other name may be an attribute of these tables.
        return self.outer.id_in(node) if self.outer and (qualifiers or name in _ID_NAMES) else None


def selected(select_list: list[Node], scope: Scope) -> Iterator[tuple[str, Id | None]]:
    """The result's columns, up to the first that may expand into unknown ones. A star's are in no order."""
    for item in select_list:
        inner = outside_subqueries(item)
        if any(each.get("class") == "STAR" or each.get("function_name", "").lower() in _EXPANDING for each in inner):
            is_plain = item["class"] == "STAR" and not any(item.get(key) for key in _STAR_OPTIONS)
            if is_plain and len(scope.tables) == 1:
                yield from [("*", None), *scope.tables[0].columns.items()]
            return
        yield (item["alias"] or item.get("column_names", [""])[-1]).lower(), scope.id_in(item)


def outside_subqueries(node: Any) -> Iterator[Node]:
    if isinstance(node, dict):
        yield node
        node = [each for key, each in node.items() if key != "subquery"]
    if isinstance(node, list):
        for each in node:
            yield from outside_subqueries(each)
