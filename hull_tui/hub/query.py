"""`hull query`: users' SQL on the views, with every value spelled exactly."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hull_tui.cancel import Cancel
from hull_tui.hub import Hub, user_sql
from hull_tui.hub.values import as_json, as_text
from hull_tui.spool import Kind

if TYPE_CHECKING:
    from duckdb.sqltypes import DuckDBPyType

_KINDS = {
    "BOOLEAN": Kind.BOOLEAN,
    "DOUBLE": Kind.FLOAT,
    "FLOAT": Kind.FLOAT,
    "DATE": Kind.DATE,
    "TIMESTAMP WITH TIME ZONE": Kind.TIMESTAMP,
    "JSON": Kind.JSON,
}


@dataclass(frozen=True)
class Result:
    names: list[str]
    kinds: list[Kind]
    batches: Iterator[list[tuple[str | None, ...]]]


@contextmanager
def query(hub: Hub, sql: str, cancel: Cancel, json: bool, on_wait: Callable[[], None]) -> Iterator[Result]:
    """Cells are text, or with `json` JSON text. The hub is held until the block ends."""
    with hub.session(cancel, on_wait=on_wait) as session:
        user_sql.check(session, sql)
        session.make_room(session.one("SELECT count(*) FROM store.attributes"))
        with user_sql.reading(session):
            relation = session.cursor.sql(sql)
            typed = [_typed(f"#{number}", each) for number, each in enumerate(relation.types, 1)]
            spelled = relation.project(", ".join((as_json if json else as_text)(*each) for each in typed))
            yield Result(relation.columns, [kind for _, kind in typed], iter(lambda: spelled.fetchmany(5000), []))


def _typed(value: str, sql_type: "DuckDBPyType") -> tuple[str, Kind]:
    if sql_type.id in ("list", "array"):
        item = as_json(*_typed("item", sql_type.children[0][1]))  # type: ignore[arg-type]
        items = f"list_transform({value}, lambda item: coalesce({item}, 'null'))"
        return f"('[' || array_to_string({items}, ',') || ']')", Kind.JSON
    if sql_type.id in ("struct", "map", "union", "variant"):
        return f"to_json({value})", Kind.JSON
    if sql_type.id == "decimal":
        return value, Kind.DECIMAL
    if sql_type.id.endswith(("int", "integer")):
        return value, Kind.INTEGER
    return value, _KINDS.get(str(sql_type), Kind.TEXT)
