"""Routing by email or domain: joining profiles across systems, and placing rows and profiles without an id."""

from hull_tui.hub.identity import contacts
from hull_tui.hub.identity.routes import Router, RowsToRoute
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store import claims
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.lookup import identifiers_sql
from hull_tui.hub.store.schema import BETWEEN_IDENTIFIERS, items_of


class ContactRouter(Router):
    def __init__(self, commit: Commit, rows: RowsToRoute) -> None:
        super().__init__(commit, rows)
        self._system = literal(commit.writer.system)
        # People who are kept apart match only within their system, which is then their scope.
        self._scope = self._system if commit.writer.apart else "NULL::VARCHAR"

    def by_contact(self) -> None:
        session, table = self._session, self._entity.table
        has_other_systems = not self._commit.writer.apart and session.any(f"{table} WHERE systems != {self._system}")
        any_without_id = session.any(f"{table} WHERE external_id IS NULL") or session.any(
            f"{self._rows.view} WHERE external_id IS NULL AND contact IS NOT NULL"
        )
        if not (has_other_systems or any_without_id) or self._route_unambiguous():
            return
        self._predict_contacts()
        if any_without_id:
            sent_contacts = f"FROM identified SEMI JOIN {self._rows.view} USING (contact)"
            session.table("sent_contacts", f"SELECT hull_id, contact, true AS is_current_contact {sent_contacts}")
        if has_other_systems:
            self._join_systems()
        if any_without_id:
            self._find_owners()

    def _route_unambiguous(self) -> bool:
        """Route the rows in one join, if none has an id and no address has two profiles. Returns whether it did."""
        session, rows = self._session, f"(FROM {self._rows.view} WHERE contact IS NOT NULL)"
        if session.any("routes") or any(each.apart for each in self._commit.writers.all):
            return False
        known = identifiers_sql(self._entity, "contact", f"{self._writer_behind('contact')} AS contact_writer")
        matches = session.table(
            "matched",
            f"""SELECT row, hull_id, writer, CASE WHEN hull_id IS NULL THEN contact END AS contact,
                       (contact_writer = writer AND anonymous_id IS NULL) IS TRUE AS is_repeat
                FROM {rows} LEFT JOIN {known} USING (contact)""",
        )
        if is_unambiguous := matches == session.one(f"SELECT count(*) FROM {rows}"):
            self._add_matched("contact")
        return bool(is_unambiguous)

    def _predict_contacts(self) -> None:
        """Make the view `identified`: the profiles with an id, each with the contact that it is about to have."""
        session, rows, entity = self._session, self._rows, self._entity
        # An id such as crm:1 from a connector without a prefix joins nobody until its own system has claimed it.
        prefixes = {each.system for each in self._commit.writers.all if each.system and not each.system[-1].isalnum()}
        is_native = " AND ".join(
            ["true", *(f"NOT starts_with(external_id, {literal(each)})" for each in sorted(prefixes))]
        )
        systems = f"CASE WHEN systems != '' OR {is_native} THEN systems END AS systems"
        stored = f"SELECT hull_id, contact, {systems} FROM {entity.table} WHERE external_id IS NOT NULL"
        if contacts.choose_contacts(self._commit, rows):
            stored = f"""SELECT hull_id, if(c.writer IS NULL, s.contact, c.contact) AS contact, systems
                         FROM ({stored}) s LEFT JOIN chosen_contacts c USING (hull_id)"""
        apart = any(each.apart for each in self._commit.writers.all)
        suppliers = " UNION ALL ".join(
            f"SELECT hull_id, writer FROM {claims.live(self._commit, entity, field)}"
            for field in ("external_id", "contact")
        )
        scopes = f"""SELECT hull_id, min(system) AS scope FROM ({suppliers}) JOIN store.writers ON id = writer
                     WHERE apart GROUP BY 1"""
        session.table("scopes", scopes if apart else "SELECT 0::BIGINT AS hull_id, '' AS scope LIMIT 0")
        if self._commit.writer.apart:
            session.run(
                f"""INSERT INTO scopes SELECT DISTINCT hull_id, {self._scope}
                    FROM routes ANTI JOIN scopes USING (hull_id)"""
            )
        # Most new profiles have one row, and need no grouping.
        system = self._system if self._commit.writer.system else f"CASE WHEN {is_native} THEN '' END"
        own_id = f"{rows.highest} + row"
        routed = f"routes JOIN {rows.view} USING (row) WHERE hull_id > {rows.highest}"
        repeated = f"(SELECT DISTINCT hull_id FROM routes WHERE hull_id > {rows.highest} AND hull_id != {own_id})"
        if not session.any(f"routes WHERE hull_id != {own_id}"):  # all are new, as when a system first joins
            routed = f"(SELECT *, {own_id} AS hull_id FROM {rows.view} WHERE external_id IS NOT NULL)"
            repeated = "(SELECT hull_id FROM routes LIMIT 0)"
        new = f"(SELECT hull_id, row, contact, {system} AS systems FROM {routed})"
        session.view(
            "identified",
            f"""{stored} UNION ALL SELECT hull_id, contact, systems
                FROM {new} ANTI JOIN {repeated} USING (hull_id)
                UNION ALL SELECT hull_id, {rows.pick}(contact, row), any_value(systems)
                FROM {new} SEMI JOIN {repeated} USING (hull_id)
                GROUP BY hull_id""",
        )

    def _join_systems(self) -> None:
        """Join the profiles that have one contact, unless two of them are of one system or were split by hand."""
        session = self._session
        marked = f"(SELECT hull_id FROM {claims.written(self._entity, 'split')} UNION ALL SELECT hull_id FROM scopes)"
        # Most groups are two profiles with one id each, and this one pass decides those.
        if not session.table(
            "contact_groups",
            f"""SELECT min(hull_id) AS oldest, max(hull_id) AS newest,
                       min(hash(systems)) != max(hash(systems)) AS differ,
                       CASE WHEN count(*) > 2
                           OR bool_or(contains(systems, {BETWEEN_IDENTIFIERS}) OR hull_id IN {marked})
                            THEN contact END AS contact
                FROM identified SEMI JOIN {self._rows.view} USING (contact) WHERE systems IS NOT NULL
                GROUP BY identified.contact HAVING count(*) > 1""",
        ):
            return
        session.table(
            "redirections", "SELECT newest AS old, oldest AS new FROM contact_groups WHERE contact IS NULL AND differ"
        )
        if session.any("contact_groups WHERE contact IS NOT NULL"):
            self._join_larger_groups()
        self._redirect("contact")

    def _join_larger_groups(self) -> None:
        session = self._session
        session.table(
            "group_members",
            """SELECT hull_id, systems, oldest FROM identified JOIN contact_groups USING (contact)
               WHERE systems IS NOT NULL""",
        )
        several = f"contains(systems, {BETWEEN_IDENTIFIERS})"
        marks = f"""SELECT oldest, hash(systems) AS mark FROM group_members WHERE NOT {several}
                    UNION ALL SELECT oldest, hash(unnest(list_distinct({items_of("systems")})))
                    FROM group_members WHERE {several}
                    UNION ALL SELECT oldest, hash('split', value) FROM group_members JOIN (
                        SELECT DISTINCT hull_id, value FROM {claims.written(self._entity, "split")}) USING (hull_id)"""
        clashing = f"SELECT oldest FROM ({marks}) GROUP BY oldest, mark HAVING count(*) > 1"
        joining = f"(FROM group_members ANTI JOIN ({clashing}) USING (oldest))"
        if session.any("scopes"):
            joining = f"""(SELECT hull_id, min(hull_id) OVER (PARTITION BY oldest) AS oldest
                           FROM {joining} ANTI JOIN scopes USING (hull_id))"""
        session.run(f"INSERT INTO redirections SELECT hull_id, oldest FROM {joining} WHERE hull_id != oldest")

    def _find_owners(self) -> None:
        """Route the rows that have a contact and no id, and join the profiles that are like them to the owner."""
        session, rows, entity = self._session, self._rows, self._entity
        stored = f"(FROM {identifiers_sql(entity, 'contact', 'systems')} SEMI JOIN {rows.view} USING (contact))"
        session.table("without_id", f"FROM {stored} LEFT JOIN scopes USING (hull_id) WHERE systems IS NULL")
        wanted = f"(SELECT contact FROM without_id UNION ALL SELECT contact FROM {rows.view} WHERE external_id IS NULL)"
        session.table(
            "contact_owners",
            f"""SELECT contact, coalesce(survivor, hull_id) AS hull_id, scope,
                       [systems IS NULL, systems IS NOT NULL AND is_current_contact IS NULL,
                        list_contains({items_of("systems")}, {self._system}) IS NOT TRUE] AS distance
                FROM (FROM (SELECT contact, hull_id, systems FROM {stored} UNION ALL
                            SELECT contact, hull_id, {self._system} FROM routes JOIN {rows.view} USING (row))
                      SEMI JOIN {wanted} USING (contact))
                LEFT JOIN sent_contacts USING (hull_id, contact) LEFT JOIN scopes USING (hull_id)
                LEFT JOIN merges ON loser = hull_id""",
        )
        # A connector with a prefix reaches its own system's people even if another one keeps them apart.
        own = f"scope = {self._system}" if self._commit.writer.system else "false"
        session.table(
            "owners",
            f"""SELECT contact, arg_min(hull_id, (scope IS NULL, distance, hull_id)) AS hull_id FROM contact_owners
                WHERE scope IS NOT DISTINCT FROM {self._scope} OR {own} GROUP BY 1""",
        )
        self._route("contact", "external_id IS NULL AND contact IS NOT NULL", "FROM owners")
        self._join(
            """SELECT n.hull_id, arg_min(h.hull_id, (distance, NOT is_current, h.hull_id))
               FROM without_id n JOIN contact_owners h ON n.contact = h.contact AND n.scope IS NOT DISTINCT FROM h.scope
               WHERE h.hull_id < n.hull_id OR NOT distance[1] GROUP BY 1""",
            "contact",
        )
