"""Which profiles a query is about, to make a segment or a computation of it."""

from hull_tui.hub.queries.user_query import columns_of
from hull_tui.hub.segments.scopes import Node, from_items
from hull_tui.hub.store import user_sql
from hull_tui.hub.store.schema import ENTITIES
from hull_tui.hub.store.session import Session

_REFERENCES = {"hull_user_id": "users", "hull_account_id": "accounts"}
_BEYOND_A_FILTER = ("having", "qualify", "sample", "group_expressions")


def filtered_entity(session: Session, sql: str) -> str | None:
    """The view that the query reads, if nothing but its WHERE decides which of those profiles count."""
    select = _select(session, sql)
    view = select.get("from_table", {})
    if view.get("table_name", "").lower() not in ENTITIES or view["alias"] or view.get("sample"):
        return None
    is_plain = all(
        each["type"] == "ORDER_MODIFIER" or each.get("distinct_on_targets") == [] for each in select["modifiers"]
    )
    is_plain &= not (select["cte_map"]["map"] or any(map(select.get, _BEYOND_A_FILTER)))
    is_plain &= select["aggregate_handling"] == "STANDARD_HANDLING"  # not GROUP BY ALL
    return view["table_name"].lower() if is_plain else None


def profile_column(session: Session, sql: str) -> tuple[str, str] | None:
    """The result's column that identifies profiles, and their entity. None unless that is certain.

    Users, accounts and events all have a hull_id, so the name alone does not say.
    """
    select = _select(session, sql)
    names = [name.lower() for name in columns_of(session, sql).names]
    if "hull_id" in names and (entity := _entity_of_id(select)):
        return "hull_id", entity
    # The hull_account_id of a user is only one of their attributes.
    if "hull_account_id" in names and {"hull_id", "external_id", "email"} & {*names} and "hull_user_id" not in names:
        return None
    return next((each for each in _REFERENCES.items() if each[0] in names), None)


def _select(session: Session, sql: str) -> Node:
    return dict(user_sql.check(session, sql)[0]["statements"][0]["node"])


def _entity_of_id(select: Node) -> str | None:
    items = select.get("select_list", [])
    named = (each for each in items if (each["alias"] or each.get("column_names", [""])[-1]).lower() == "hull_id")
    if not (item := next(named, None) or next((each for each in items if each["class"] == "STAR"), None)):
        return None
    path = item.get("column_names") or [item.get("relation_name"), "hull_id" if item["class"] == "STAR" else ""]
    if (column := path[-1].lower()) != "hull_id":
        return _REFERENCES.get(column)
    tables = from_items(select["from_table"])
    if qualifier := len(path) > 1 and path[-2]:
        tables = [each for each in tables if (each["alias"] or each.get("table_name", "")).lower() == qualifier.lower()]
    own = {each["key"].lower() for each in select["cte_map"]["map"]}
    view = tables[0].get("table_name", "").lower() if len(tables) == 1 else ""
    return view if view in ENTITIES and view not in own else None
