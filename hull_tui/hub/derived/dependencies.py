"""What segments and computations build on, judged from their text alone, so that it can be checked before a save."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from hull_tui.errors import QueryError, SettingsError
from hull_tui.hub.derived.computations import check_not_imported, output_names
from hull_tui.hub.segments.conditions import bare_condition, select_where
from hull_tui.hub.segments.in_segment import FUNCTION, calls_in, rewritten
from hull_tui.hub.segments.scopes import attributes_read
from hull_tui.hub.store import user_sql
from hull_tui.hub.store.session import Session
from hull_tui.settings.model import Computation, Derived, Segment

Column = tuple[str, str]  # an entity and an attribute's name
Stored = Mapping[Column, str]  # the hub's attributes, each with its computation, or empty text if it is imported


@dataclass(frozen=True)
class Outline:
    """What one segment or computation names."""

    segments: frozenset[str] = frozenset()
    columns: frozenset[Column] = frozenset()
    outputs: list[str] = field(default_factory=list)


def may_have_dependencies(defined: Mapping[str, Derived]) -> bool:
    return any(isinstance(each, Computation) or FUNCTION in each.sql.lower() for each in defined.values())


class Dependencies:
    def __init__(self, defined: Mapping[str, Derived], outlines: Mapping[str, Outline], stored: Stored) -> None:
        self.outlines = outlines
        self.entities = {name: each.entity for name, each in defined.items() if isinstance(each, Segment)}
        declared = {(each.entity, output): name for name, each in defined.items() for output in self.outputs(name)}
        # What is imported stays so, whatever a query calls its columns.
        self.owners = {column: name for column, name in stored.items() if name in defined}
        self.owners |= {column: name for column, name in declared.items() if stored.get(column) != ""}
        self.needs = {name: sorted(set(self._needs(name))) for name in defined}

    def outputs(self, name: str) -> list[str]:
        return self.outlines[name].outputs

    def users_of(self, name: str) -> list[str]:
        return [user for user, needed in self.needs.items() if name in needed]

    def following_updated_at(self, order: list[str]) -> set[str]:
        """Those that build on hull_updated_at, directly or not. Were their changes updates, they would undo them."""
        found: set[str] = set()
        for name in order:
            reads = any(column == "hull_updated_at" for _, column in self.outlines[name].columns)
            found |= {name} if reads or found.intersection(self.needs[name]) else set()
        return found

    def in_order(self) -> tuple[list[str], list[list[str]]]:
        """The names, each after what it builds on, and any circles. Those come first, and their names in turn."""
        needs = dict(self.needs)
        circles: list[list[str]] = []
        while True:
            try:
                return list(TopologicalSorter(needs).static_order()), circles
            except CycleError as error:
                circles.append(error.args[1][::-1])
                needs |= {name: [] for name in circles[-1]}

    def _needs(self, name: str) -> Iterator[str]:
        outline = self.outlines[name]
        yield from outline.segments & self.entities.keys()
        for (entity, attribute), owner in self.owners.items():
            # A computation does not see its own attributes, so there such a name is an alias.
            if owner != name and not outline.columns.isdisjoint([(entity, attribute), (entity, "*")]):
                yield owner


def dependencies_of(session: Session, defined: Mapping[str, Derived]) -> Dependencies:
    """Those in the session's hub. Where there can be none, nothing is parsed."""
    if not may_have_dependencies(defined):
        return Dependencies(defined, dict.fromkeys(defined, Outline()), {})
    rows = session.run("SELECT entity, name, computed_by FROM store.attributes")
    return Dependencies(defined, _outlines(session, defined), {(entity, name): by for entity, name, by in rows})


def circle_in_words(circle: list[str]) -> str:
    if len(set(circle)) == 1:
        return f"{circle[0]} builds on itself, which is a circle."
    return f"These build on each other in a circle: {' → '.join(circle)}."


def check_edits(
    session: Session, before: Mapping[str, Derived], after: Mapping[str, Derived], imported: set[Column]
) -> None:
    """Raise unless the segments and computations still fit together after an edit."""
    was, now = (Dependencies(each, _outlines(session, each), dict.fromkeys(imported, "")) for each in (before, after))
    edited = {name: each for name, each in after.items() if each != before.get(name)}
    for user in sorted(after.keys() & before.keys()):
        _check_nothing_is_lost(user, was, now, user in edited)
    for name, each in edited.items():
        try:
            _check_alone(session, each, now, imported)
        except QueryError as error:
            raise SettingsError(f"{name}: {error.message}", error.hint, each.sql_key) from None
        for other in (other for other in after if other != name and after[other].entity == each.entity):
            if shared := [output for output in now.outputs(name) if output in now.outputs(other)]:
                message = f"{name} and {other} would both compute the {each.entity}' {shared[0]}."
                raise SettingsError(message, "Rename it in one of them.", each.sql_key)
    for circle in now.in_order()[1]:
        if members := [edited[name] for name in circle if name in edited]:
            raise SettingsError(circle_in_words(circle), "Take one of the references out.", members[0].sql_key)


def _check_nothing_is_lost(user: str, was: Dependencies, now: Dependencies, is_edited: bool) -> None:
    outline, hint = now.outlines[user], f"Take it out of {user} first."
    for name in sorted(outline.segments & was.entities.keys()):
        if now.entities.get(name) != was.entities[name] and not (is_edited and name in now.entities):
            raise SettingsError(f"{user} builds on the segment {name}.", hint)
    for column in sorted(outline.columns & was.owners.keys() - now.owners.keys()):
        if was.owners[column] != user:
            raise SettingsError(f"{user} builds on {column[1]}, which {was.owners[column]} computes.", hint)


def _check_alone(session: Session, settings: Derived, dependencies: Dependencies, imported: set[Column]) -> None:
    """Raise for the faults that no import can mend."""
    if isinstance(settings, Computation):
        taken = [name for entity, name in imported if entity == settings.entity]
        check_not_imported(settings.entity, output_names(session, settings), taken)
    sql, before = _statement(settings)
    try:
        tree = user_sql.check(session, sql, before)[0]
    except QueryError:
        return  # such a segment is saved, and says why it fails
    rewritten(sql, calls_in(tree), dependencies.entities, before)


def _outlines(session: Session, defined: Mapping[str, Derived]) -> dict[str, Outline]:
    return {name: _outline(session, each) for name, each in defined.items()}


def _outline(session: Session, settings: Derived) -> Outline:
    with suppress(QueryError):  # its evaluation says why
        tree = user_sql.check(session, *_statement(settings))[0]
        return Outline(
            frozenset(call.segment for call in calls_in(tree)),
            frozenset(attributes_read(tree)),
            output_names(session, settings) if isinstance(settings, Computation) else [],
        )
    return Outline()


def _statement(settings: Derived) -> tuple[str, str]:
    """Its SQL, and what has to stand before that."""
    if isinstance(settings, Segment):
        return bare_condition(settings.where), select_where(settings.entity)
    return settings.sql, ""
