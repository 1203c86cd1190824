"""Recording the identifiers that routed rows bring, and who brought them."""

from hull_tui.hub.identity import contacts
from hull_tui.hub.identity.identifier_lists import sync_identifiers
from hull_tui.hub.identity.routes import RowsToRoute, any_repeated
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store import claims
from hull_tui.hub.store.commits import Commit, writer_of
from hull_tui.hub.store.parts import FEW_ROWS, ColumnChange
from hull_tui.hub.store.schema import BETWEEN_IDENTIFIERS


class IdentifierWriter:
    """Writes routed rows' identifiers. Make it after the merges, write profiles with its `changes`, then `finish`."""

    def __init__(self, commit: Commit, rows: RowsToRoute) -> None:
        self._commit = commit
        self._rows = rows
        self.may_repeat = any_repeated(commit.session, rows)
        self._distinct = "DISTINCT" if self.may_repeat else ""
        self._changes_contacts = contacts.choose_contacts(commit, rows)
        if self._changes_contacts:
            claims.make_explicit(commit, rows.entity, "contact_changes", ["contact"])
            same = f"c.field = 'contact' AND c.value = s.value AND {writer_of('c.stamp')} = s.writer"
            claims.end(commit, rows.entity.name, "dropped_contacts", same)
        gaining = "novel_rows WHERE NOT known AND external_id IS NOT NULL"
        self.gained: int = commit.session.one(f"SELECT count({self._distinct} hull_id) FROM {gaining}")  # a new id
        self._has_multi_contact = self._add_multi_contact()
        [counts] = commit.session.run(
            f"SELECT {', '.join(f'count({each})' for each in claims.IDENTIFIERS)} FROM novel_rows"
        )
        for field, count in zip(claims.IDENTIFIERS, counts, strict=True):
            if count:
                self._claim(field, count)
        if self._changes_contacts:
            # The run that makes an address the leading one stands behind it, also if its writer had sent it before.
            stamp = commit.stamp_for("writer")
            chosen = (
                f"(SELECT hull_id, contact AS value, {stamp} AS stamp FROM chosen_contacts WHERE contact IS NOT NULL)"
            )
            unclaimed = (
                f"FROM {chosen} ANTI JOIN {claims.written(rows.entity, 'contact')} USING (hull_id, value, stamp)"
            )
            claims.add(commit, rows.entity.name, "contact", unclaimed)

    def changes(self) -> dict[str, ColumnChange]:
        """The changes to the identifier columns, for `incoming` rows whose external_id is NULL if it is known."""
        system, brings = self._commit.writer.system, "new.external_id IS NOT NULL"
        only_new = not self.gained
        # The default system's id leads, and otherwise the first.
        leads, other = (f"{brings} AND old.external_id IS NULL", "new") if system else (brings, "old")
        return {
            "external_id": ColumnChange(f"({leads})", "new.external_id", only_new, is_copy=True),
            "systems": ColumnChange(
                brings, f"concat_ws({BETWEEN_IDENTIFIERS}, old.systems, {literal(system)})", only_new
            ),
            "other_ids": ColumnChange(
                f"({brings} AND old.external_id IS NOT NULL)",
                f"concat_ws({BETWEEN_IDENTIFIERS}, old.other_ids, {other}.external_id)",
                only_new,
            ),
            "contact": ColumnChange("new.contact IS NOT NULL", "new.contact", only_new=True, is_copy=True),
        }

    def finish(self) -> None:
        if self._changes_contacts:
            sync_identifiers(self._commit, self._rows.entity, "contact_changes", ["contact"], chosen="chosen_contacts")
        if self._has_multi_contact:
            sync_identifiers(self._commit, self._rows.entity, "multi_contact", ["contact"])

    def _add_multi_contact(self) -> bool:
        """Add the new profiles to `novel_rows` whose stamps alone cannot say what their rows brought."""
        session, rows = self._commit.session, self._rows
        is_foreign = f"writer != {self._commit.writer.id}"
        if not (self._distinct or session.any(f"routes WHERE {is_foreign}")) or not session.table(
            "multi_contact",
            f"""SELECT hull_id FROM {rows.routed} WHERE hull_id > {rows.highest} AND contact IS NOT NULL GROUP BY 1
                HAVING min(hash(contact)) != max(hash(contact)) OR bool_or({is_foreign})""",
        ):
            return False
        session.run(f"""INSERT INTO novel_rows
                        SELECT hull_id, writer, false, external_id, contact, anonymous_id, false, true
                        FROM {rows.routed} SEMI JOIN multi_contact USING (hull_id)""")
        return True

    def _claim(self, field: str, count: int) -> None:
        commit, entity, session = self._commit, self._rows.entity, self._commit.session
        own_system, is_id = commit.writer.system, field == "external_id"
        # Whether the stored identifier and its stamp stay as they are.
        beside = {
            "external_id": "has_id" if own_system else "known",
            "contact": f"hull_id <= {self._rows.highest} AND hull_id NOT IN (FROM contact_changes)",
            "anonymous_id": "false",
        }[field]
        sent = f"""(SELECT {self._distinct} hull_id, writer, {field} AS value, known
                       AND {is_id} AS known, {beside} AS beside
                    FROM novel_rows WHERE {field} IS NOT NULL)"""
        claimed = claims.live(commit, entity, field, "novel_rows" if count <= FEW_ROWS else "")
        mine = f"(FROM {claimed} WHERE writer IN {commit.own_writers})"
        if not session.table("unclaimed_ids", f"FROM {sent} ANTI JOIN {mine} USING (hull_id, writer, value)"):
            return
        if session.any("unclaimed_ids WHERE NOT beside"):
            claims.make_explicit(commit, entity, "(FROM unclaimed_ids WHERE NOT beside)", [field])
        system, source = literal(own_system if is_id else None), "unclaimed_ids"
        if session.any("unclaimed_ids WHERE known") and any(
            each.system != own_system for each in commit.writers.all if each.connector
        ):
            # An id keeps its system, also when a connector without a prefix spells it out.
            stored = claims.held(entity, field, "unclaimed_ids")
            systems = f"SELECT DISTINCT ON (hull_id, value) hull_id, value, system FROM {stored}"
            source += f" LEFT JOIN ({systems}) USING (hull_id, value)"
            system = f"coalesce(system, {system})"
        columns = f"hull_id, value, {commit.stamp_for('writer')} AS stamp, {system} AS system, beside"
        claims.add(commit, entity.name, field, f"SELECT {columns} FROM {source}")
