"""Turning a query on the hub into the settings of a segment or a computation."""

from contextlib import suppress
from itertools import accumulate

from hull_tui.databases.scanner import scan
from hull_tui.databases.tokens import Token
from hull_tui.errors import QueryError
from hull_tui.hub.queries.profile_column import filtered_entity, profile_column
from hull_tui.hub.segments.conditions import compile_condition
from hull_tui.hub.store import user_sql
from hull_tui.hub.store.schema import ENTITIES
from hull_tui.hub.store.session import Session
from hull_tui.settings.model import Computation, Segment


def as_segment(session: Session, sql: str) -> Segment:
    """The query's own condition where that says it all, else a test for being among its rows."""
    entity, found = filtered_entity(session, sql), profile_column(session, sql)
    if entity and (not found or found[1] == entity) and (where := _condition(sql)):
        with suppress(QueryError):  # it uses a name from the select list, say
            return _checked(session, entity, where)
    column, entity = _profiles(session, sql)
    return _checked(session, entity, f"hull_id IN (SELECT {column} FROM (\n{_statement(sql)}\n))")


def as_computation(session: Session, sql: str) -> Computation:
    column, entity = _profiles(session, sql)
    renamed = f"SELECT * RENAME ({column} AS hull_id) FROM (\n{_statement(sql)}\n)"
    return Computation(entity=entity, query=sql.strip() if column == "hull_id" else renamed)


def _profiles(session: Session, sql: str) -> tuple[str, str]:
    if found := profile_column(session, sql):
        return found
    hint = "Select the hull_id of users or accounts, or name that column hull_user_id or hull_account_id."
    raise QueryError("The result does not say which profiles it is about.", hint)


def _checked(session: Session, entity: str, where: str) -> Segment:
    condition = compile_condition(session, ENTITIES[entity], where)
    with user_sql.reading(session, where):
        session.run(f"DESCRIBE SELECT {condition.test} FROM {condition.rows}")
    return Segment(entity=entity, where=where)


def _code(sql: str) -> list[Token]:
    return [token for token in scan(sql, "postgres") if token.kind != "comment" and token.text != ";"]


def _statement(sql: str) -> str:
    """Without the semicolons, which could not stand in brackets."""
    code = _code(sql)
    return sql[code[0].start : code[-1].end]


def _condition(sql: str) -> str:
    """What stands between the outermost WHERE and ORDER BY. Empty without a WHERE."""
    code = _code(sql)
    depths = accumulate((token.text == "(") - (token.text == ")") for token in code)
    outer = {token.text.upper(): token for token, depth in zip(code, depths, strict=True) if not depth}
    end = outer["ORDER"].start if "ORDER" in outer else code[-1].end
    return sql[outer["WHERE"].end : end].strip() if "WHERE" in outer else ""
