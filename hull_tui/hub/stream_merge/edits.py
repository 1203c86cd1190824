"""Applying the items of one pass to profiles in call order, and writing the result."""

from collections import defaultdict
from math import isfinite
from typing import Any

from hull_tui.hub.identity.identifiers import IdentifierWriter
from hull_tui.hub.sql.casts import cast
from hull_tui.hub.sql.literals import unnested
from hull_tui.hub.sql.values import TEXT, as_text
from hull_tui.hub.store import claims
from hull_tui.hub.store.commits import Commit, highest_id
from hull_tui.hub.store.parts import start_writing, value_change, write_part
from hull_tui.hub.store.schema import Attributes, Entity, Part, parts_of
from hull_tui.hub.stream_merge import numbers
from hull_tui.hub.stream_merge.items import Item, Reject, Sums, Trait
from hull_tui.spool import Kind


class ProfileEdits:
    """One writer's pending changes to profiles, by stored column: attributes as text, built-in fields as they are."""

    def __init__(self, commit: Commit, entity: Entity, attributes: Attributes, sums: Sums, reject: Reject) -> None:
        self.highest = highest_id(commit.session, entity.name)
        self._sums = sums
        self.identifiers: IdentifierWriter | None = None
        self._aliased: set[int] = set()
        self._commit = commit
        self.entity = entity
        self._attributes = attributes
        self._columns = {name: each.column for name, each in attributes.items()}
        self._reject = reject
        self._values: dict[int, dict[str, Any]] = defaultdict(dict)
        self._given: dict[int, dict[str, Any]] = defaultdict(dict)

    def read(self, ids: set[int], items: list[Item]) -> None:
        """Fetch the built-in fields, and the attributes that the items build on."""
        if not (stored := [each for each in ids if each <= self.highest]):
            return
        traits = [trait for item in items if item.subject == self.entity.name for trait in item.traits]
        needed = [self._attributes[name] for name in {trait.name for trait in traits if trait.operation != "set"}]
        for part in parts_of(self.entity, self._attributes):
            columns = {} if part.number else {name: name for name in self.entity.fields}
            columns |= {
                each.column: as_text(each.column, each.type.kind) for each in needed if each.part == part.number
            }
            if columns:
                for hull_id, *values in self._commit.session.run(f"""
                    SELECT hull_id, {", ".join(columns.values())} FROM {part.table}
                    WHERE hull_id IN (SELECT {unnested(stored, "BIGINT")})"""):
                    self._values[hull_id] = dict(zip(columns, values, strict=True)) | self._values[hull_id]

    def get(self, hull_id: int, column: str) -> Any:
        return self._values[hull_id].get(column)

    def put(self, hull_id: int, column: str, value: object) -> None:
        self._values[hull_id][column] = self._given[hull_id][column] = value

    def identify(self, hull_id: int, external_id: str | None, contact: str | None) -> None:
        """Take an id that the profile lacks, and a new profile's contact. `identifiers` sees to a stored one's."""
        if external_id:
            self.put(hull_id, "external_id", external_id)
        if contact and hull_id > self.highest and (external_id or not self.get(hull_id, "contact")):
            self.put(hull_id, "contact", contact)

    def add_anonymous_id(self, hull_id: int, anonymous_id: str) -> None:
        if anonymous_id not in (held := self.get(hull_id, "anonymous_ids") or []):
            self.put(hull_id, "anonymous_ids", sorted([*held, anonymous_id]))

    def alias(self, hull_id: int, anonymous_id: str) -> None:
        self.add_anonymous_id(hull_id, anonymous_id)
        self._aliased.add(hull_id)

    def unalias(self, hull_id: int, item: Item) -> None:
        if item.unalias in (held := self.get(hull_id, "anonymous_ids") or []):
            if len(held) > 1 or self.get(hull_id, "external_id") or self.get(hull_id, "contact"):
                self.put(hull_id, "anonymous_ids", [each for each in held if each != item.unalias] or None)
                self._aliased.add(hull_id)
            else:
                self._reject(item, "that anonymous_id is the user's only identifier")

    def apply_traits(self, hull_id: int, item: Item) -> None:
        values = self._values[hull_id]
        given: dict[str, str | None] = {}
        for trait in item.traits:
            column = self._columns[trait.name]
            if trait.operation == "inc":
                if total := self._sum(values.get(column), item, trait):
                    values[column] = given[column] = total
            elif trait.operation == "set" or values.get(column) is None:
                values[column] = given[column] = trait.text
        if given:
            self._given[hull_id].update(given)

    def write(self) -> None:
        commit, session = self._commit, self._commit.session
        if self._aliased:
            session.table("aliased", f"SELECT {unnested(self._aliased, 'BIGINT')} AS hull_id")
            claims.make_explicit(commit, self.entity, "aliased", ["anonymous_id"])
        if self._given:
            mentioned = set().union(*self._given.values())
            session.make_room(len(mentioned))
            for part in start_writing(commit, parts_of(self.entity, self._attributes)):
                if columns := [each for each in part.columns if each in mentioned or each == "external_id"]:
                    self._write_part(part, columns)
        if self._aliased:
            self._claim_aliases()
        if self.identifiers:
            self.identifiers.finish()

    def _claim_aliases(self) -> None:
        """Make the claims on anonymous ids agree with the lists that aliases have left."""
        commit, entity = self._commit, self.entity
        written = claims.written(entity, "anonymous_id")
        lists = f"(FROM {entity.table} SEMI JOIN aliased USING (hull_id) SEMI JOIN {written} USING (hull_id))"
        claims.end(
            commit, entity.name, lists, "c.field = 'anonymous_id' AND list_contains(anonymous_ids, value) IS NOT TRUE"
        )
        held = f"(SELECT hull_id, unnest(anonymous_ids) AS value, {commit.stamp} AS stamp FROM {lists})"
        unclaimed = f"FROM {held} ANTI JOIN (FROM {written} WHERE until IS NULL) USING (hull_id, value)"
        claims.add(commit, entity.name, "anonymous_id", unclaimed)

    def _sum(self, before: str | None, item: Item, trait: Trait) -> str | None:
        """The value after an inc, or None if its attribute cannot hold that."""
        target = self._attributes[trait.name].type
        total = numbers.added(before or "0", trait.text or "0")
        is_float = target.kind is Kind.FLOAT
        if isfinite(float(total)) if is_float else numbers.holds(target, total):
            return repr(float(total)) if is_float else total
        self._reject(item, f"the value of {trait.name}: no type of number holds the sum exactly")
        if not is_float:
            self._sums.add((self.entity.name, trait.name, total))
        return None

    def _write_part(self, part: Part, columns: list[str]) -> None:
        types = {each.column: each.type for each in self._attributes.values() if each.part == part.number}
        rows = self._given
        if part.number:
            rows = {hull_id: given for hull_id, given in rows.items() if not given.keys().isdisjoint(columns)}
        sent, selected, changes = [f"{unnested(rows, 'BIGINT')} AS hull_id"], ["hull_id"], {}
        for column in columns:
            raw_type = self.entity.fields.get(column, "VARCHAR")
            sent += [
                f"{unnested([column in given for given in rows.values()], 'BOOLEAN')} AS {column}_given",
                f"{unnested([given.get(column) for given in rows.values()], raw_type)} AS {column}_raw",
            ]
            value = cast(f"{column}_raw", TEXT, types[column]) if column in types else f"{column}_raw"
            selected += [f"{column}_given", f"{value} AS {column}"]
            changes[column] = value_change(self._commit, column, given=f"{column}_given")
        if self.identifiers and not part.number:
            changes |= {
                name: each for name, each in self.identifiers.changes().items() if name != "contact" or name in columns
            }
        self._commit.session.table("incoming", f"SELECT {', '.join(selected)} FROM (SELECT {', '.join(sent)})")
        write_part(self._commit, part, changes, self.highest, ids="incoming")
