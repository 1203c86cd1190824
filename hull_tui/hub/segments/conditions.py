"""A segment's condition: checking it, and the rows that it is asked of."""

import re
from dataclasses import dataclass

from hull_tui.errors import QueryError
from hull_tui.hub.segments.in_segment import Entities, with_segments
from hull_tui.hub.segments.scopes import Node
from hull_tui.hub.sql.literals import quoted
from hull_tui.hub.store import user_sql
from hull_tui.hub.store.schema import USERS, Entity
from hull_tui.hub.store.session import Session

_UNSTEADY = re.compile(
    r"now|today|ago|random|gen_random_uuid|uuid.*"
    r"|(get_)?current_(local)?(date|time.*)|localtime.*|transaction_timestamp|hull_updated_at"
)


@dataclass(frozen=True)
class Condition:
    text: str
    rows: str  # what `test` is asked of, under the entity's name
    reads_clock: bool
    reads_updated_at: bool = False

    @property
    def test(self) -> str:
        """SQL that is true or false, never NULL."""
        return f"CASE WHEN ({self.text}\n) THEN true ELSE false END"


def compile_condition(session: Session, entity: Entity, text: str, segments: Entities | None = None) -> Condition:
    if not text:
        raise QueryError("The segment has no condition.", "Write one, such as plan = 'team'.")
    text = bare_condition(text)
    # Text that closes a bracket, or adds a clause, parses in only one of the two ways.
    nodes = user_sql.check(session, text, before="SELECT 1 WHERE ")
    user_sql.check(session, text, before="SELECT 1 WHERE (", after="\n)")
    paths = [[name.lower() for name in node["column_names"]] for node in nodes if node.get("type") == "COLUMN_REF"]
    names = {path[-1] for path in paths}
    if "hull_segments" in names:
        raise QueryError("A segment cannot refer to hull_segments.", "Use in_segment('name') instead.")
    wanted = sorted({path[1] for path in paths if path[0] == "account" and len(path) > 1}) if entity is USERS else []
    return Condition(
        with_segments(session, text, segments, select_where(entity.name)),
        _with_account(session, wanted) if wanted else entity.name,
        reads_clock(nodes),
        "hull_updated_at" in names,
    )


def bare_condition(text: str) -> str:
    # Blanks take the place of a leading WHERE, so that an error's position holds.
    return re.sub(r"(?i)^(\s*)where\b", r"\1     ", text.rstrip("; \n"))


def select_where(entity: str) -> str:
    """What makes a statement of a condition that follows it."""
    return f"SELECT 1 FROM {entity} WHERE "


def reads_clock(nodes: list[Node]) -> bool:
    names = set(map(user_sql.name_of, nodes))
    return any(map(_UNSTEADY.fullmatch, names)) or any(node.get("function_name", "").lower() == "age" for node in nodes)


def _with_account(session: Session, wanted: list[str]) -> str:
    """SQL for users with their `account`, a struct of only what is used, so that `name` alone stays the user's."""
    known = {name for (name, *_) in session.run("DESCRIBE accounts")}
    if missing := [name for name in wanted if name not in known]:
        raise QueryError(f"Accounts have no attribute {missing[0]}.", "Import it first, or check its spelling.")
    members = ", ".join(f"{quoted(name)} := a.{quoted(name)}" for name in wanted)
    return f"""(SELECT struct_pack({members}) AS account, u.* FROM users u
                LEFT JOIN accounts a ON a.hull_id = u.hull_account_id) AS users"""
