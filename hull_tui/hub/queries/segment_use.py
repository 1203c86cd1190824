"""Which segments and computations a query's result depends on, and whether they can be trusted."""

from hull_tui.errors import QueryError
from hull_tui.hub.derived.outdated_values import outdated_values
from hull_tui.hub.queries.user_query import columns_of
from hull_tui.hub.segments.safe_casts import uncast_in_words
from hull_tui.hub.segments.scopes import Node, attributes_read
from hull_tui.hub.store import user_sql
from hull_tui.hub.store.session import Session
from hull_tui.hub.store.states import segment_states, states
from hull_tui.settings.parser import suggestion

_COLUMN = "hull_segments"
_TESTS = {"list_contains", "array_contains", "list_has", "array_has", "contains", "list_has_any", "list_has_all"}


class UnusableSegmentError(QueryError):
    """A query depends on a segment that is missing, or on a segment or computation that cannot be evaluated."""


def check_query(session: Session, sql: str) -> list[str]:
    """Refuse all but a read whose segments and computations are sound. Returns warnings."""
    nodes = user_sql.check(session, sql)
    tests, named = sum(bool(_tested(node)) for node in nodes), segments_named(nodes)
    # Any other use of the list may depend on any segment.
    uses = sum(_is_list(node) or _function(node) == "in_segment" for node in nodes)
    warnings = check_segments(session, named | set(segment_states(session)) if uses > tests else named)
    _check_computations(session, attributes_read(nodes[0]))
    warnings += [each.text for each in outdated_values(session, sql)]
    return warnings + (outdated_segments(session) if _COLUMN in columns_of(session, sql).names else [])


def segments_named(nodes: list[Node]) -> set[str]:
    return {name for node in nodes for name in _tested(node)}


def _check_computations(session: Session, named: set[tuple[str, str]]) -> None:
    """Raise if the computation of a named attribute fails."""
    known = states(session)
    for entity, name, owner in session.run("SELECT entity, name, computed_by FROM store.attributes ORDER BY ALL"):
        if (entity, name) in named and owner in known and (error := known[owner].error):
            raise UnusableSegmentError(f"The computation {owner} fails, so {name} may be out of date: {error}")


def check_segments(session: Session, names: set[str]) -> list[str]:
    """Raise unless each of these segments is current. Returns warnings."""
    known = segment_states(session)
    for name in sorted(names):
        if name not in known:
            raise UnusableSegmentError(f"There is no segment named {name}.", suggestion(name, known))
        if error := known[name].error:
            raise UnusableSegmentError(f"The segment {name} cannot be evaluated, so its members may be wrong: {error}")
    return [f"The segment {name}: {uncast_in_words(count)}" for name in sorted(names) if (count := known[name].uncast)]


def outdated_segments(session: Session) -> list[str]:
    """Warnings for a result that only shows each profile's segments, as `SELECT *` does."""
    return [
        f"The segment {name} cannot be evaluated, so {_COLUMN} has its last members."
        for name, state in segment_states(session).items()
        if state.error
    ]


def _tested(node: Node) -> list[str]:
    """The segments that a node tests for by name, if that is all that it does."""
    arguments = node.get("children", [])
    if _function(node) in _TESTS and len(arguments) == 2 and _is_list(arguments[0]):
        return _texts(arguments[1])
    return _texts(arguments[0]) if _function(node) == "in_segment" and arguments else []


def _texts(node: Node) -> list[str]:
    """The texts of a constant, or of a list of constants. Empty if it has anything else."""
    parts = [each for each in user_sql.nodes_of(node) if "class" in each and _function(each) != "list_value"]
    return (
        [str(each["value"].get("value")) for each in parts]
        if all(each["class"] == "CONSTANT" for each in parts)
        else []
    )


def _function(node: Node) -> str:
    return str(node.get("function_name", "")).lower()


def _is_list(node: Node) -> bool:
    return bool(node.get("type") == "COLUMN_REF" and node["column_names"][-1].lower() == _COLUMN)
