"""Deciding which profile each row belongs to, for all rows at once and before any of them is written.

Rows are routed in three tiers: those with an external id, then those with a contact (email or domain),
then those with only an anonymous id.
"""

from hull_tui.hub.identity.contact_router import ContactRouter
from hull_tui.hub.identity.identifier_lists import sync_identifiers
from hull_tui.hub.identity.routes import Router, RowsToRoute
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store import claims
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.lookup import identifiers_sql
from hull_tui.hub.store.schema import items_of

MOST_PEOPLE_PER_ANONYMOUS_ID = 20  # an anonymous id that more identified people share identifies none of them
_FEW_IDS = 1000


def resolve(commit: Commit, rows: RowsToRoute) -> None:
    """Make the tables `routes` and `merges`."""
    _adopt_ids(commit, rows)
    session, router = commit.session, _IdRouter(commit, rows)
    session.run("""
        CREATE OR REPLACE TEMP TABLE routes (
            row BIGINT, hull_id BIGINT, writer INTEGER, known BOOLEAN, is_repeat BOOLEAN);
        CREATE OR REPLACE TEMP TABLE merges (loser BIGINT, survivor BIGINT, reason VARCHAR)""")
    router.by_external_id()
    if session.any(f"{rows.view} WHERE contact IS NOT NULL"):
        ContactRouter(commit, rows).by_contact()
    if session.any(f"{rows.view} WHERE anonymous_id IS NOT NULL"):
        router.by_anonymous_id()


def _adopt_ids(commit: Commit, rows: RowsToRoute) -> None:
    """Give this system the ids that it now sends, and that a connector without a prefix had spelled out first."""
    if not commit.writer.system:
        return
    session, entity, system = commit.session, rows.entity, literal(commit.writer.system)
    misfiled = (
        f"(FROM {entity.table} WHERE starts_with(external_id, {system}) AND list_contains({items_of('systems')}, ''))"
    )
    if session.any(misfiled) and session.table(
        "adopted", f"SELECT hull_id, external_id FROM {misfiled} SEMI JOIN {rows.view} USING (external_id)"
    ):
        claims.make_explicit(commit, entity, "adopted", ["external_id"])
        session.run(f"""UPDATE store.claims c SET system = {system} FROM adopted a WHERE entity = '{entity.name}'
                        AND field = 'external_id' AND c.hull_id = a.hull_id AND value = external_id""")
        sync_identifiers(commit, entity, "adopted", ["external_id"])


class _IdRouter(Router):
    def by_external_id(self) -> None:
        rows = f"(FROM {self._rows.view} WHERE external_id IS NOT NULL)"
        if not self._session.any(f"{self._entity.table} WHERE external_id IS NOT NULL"):
            self._create("external_id", rows)
            return
        # The usual row repeats what its connector alone has said, and the stamps show that.
        writers = [f"{self._writer_behind(each)} AS {each}_writer" for each in ("external_id", "contact")]
        known = self._stored_ids(rows, f"contact AS present, {', '.join(writers)}")
        same = "if(contact IS NULL, present IS NULL OR NOT clears, contact = present AND contact_writer = writer)"
        if not self._session.any(f"{rows} WHERE contact IS NOT NULL OR clears"):
            same = "true"  # as for most events, which then need not read the stored contacts
        self._session.table(
            "matched",
            f"""SELECT row, hull_id, writer, CASE WHEN hull_id IS NULL THEN external_id END AS external_id,
                       (is_current AND external_id_writer = writer AND anonymous_id IS NULL
                           AND {same}) IS TRUE AS is_repeat
                FROM {rows} LEFT JOIN {known} USING (external_id)""",
        )
        self._add_matched("external_id")
        self._mark_duplicates()

    def _stored_ids(self, rows: str, columns: str) -> str:
        """SQL for the stored external ids that the rows may name, with more columns of their profiles."""
        if self._session.one(f"SELECT count(*) FROM {self._rows.view}") > _FEW_IDS:
            return identifiers_sql(self._entity, "external_id", columns)
        # A scan by hull_id skips most blocks, and one by text reads them all.
        every = identifiers_sql(self._entity, "external_id")
        self._session.table("found_ids", f"FROM {every} SEMI JOIN {rows} USING (external_id)")
        return f"(SELECT found_ids.*, {columns} FROM found_ids JOIN {self._entity.table} USING (hull_id))"

    def by_anonymous_id(self) -> None:
        view = self._rows.view
        is_anonymous = "external_id IS NULL AND contact IS NULL"
        is_weak = f"{is_anonymous} AND former_contacts IS NULL AS is_weak"
        stored = (
            f"(FROM {identifiers_sql(self._entity, 'anonymous_id', is_weak)} SEMI JOIN {view} USING (anonymous_id))"
        )
        self._session.table(
            "owners",
            f"""SELECT anonymous_id, min(coalesce(survivor, hull_id)) AS hull_id
                FROM (SELECT anonymous_id, hull_id FROM routes JOIN {view} USING (row) WHERE anonymous_id IS NOT NULL
                      UNION ALL SELECT anonymous_id, hull_id FROM {stored} WHERE NOT is_weak)
                LEFT JOIN merges ON loser = hull_id
                GROUP BY ALL HAVING count(DISTINCT coalesce(survivor, hull_id)) <= {MOST_PEOPLE_PER_ANONYMOUS_ID}""",
        )
        weak = f"(SELECT anonymous_id, hull_id AS weak FROM {stored} WHERE is_weak)"
        unowned = f"SELECT anonymous_id, min(weak) FROM {weak} ANTI JOIN owners USING (anonymous_id) GROUP BY ALL"
        self._route("anonymous_id", is_anonymous, f"FROM owners UNION ALL {unowned}")
        self._join(
            f"SELECT weak, min(hull_id) FROM {weak} JOIN owners USING (anonymous_id) GROUP BY ALL", "anonymous_id"
        )

    def _mark_duplicates(self) -> None:
        """Give rows under a second id of one system a writer of their own, so that the two ids' values stay apart."""
        session, writers = self._session, self._commit.writers
        if not any(each.duplicate for each in writers.all):
            return
        session.table(
            "duplicates",
            f"""SELECT DISTINCT row, r.writer, duplicate FROM {self._rows.view} r
                JOIN {claims.written(self._entity, "external_id")} c ON value = external_id AND until IS NULL
                JOIN store.writers ON id = c.writer WHERE duplicate > 0""",
        )
        for number, duplicate in session.run("SELECT DISTINCT writer, duplicate FROM duplicates ORDER BY ALL"):
            own = writers.named(writers.all[number].connector, writers.all[number].entity, duplicate)
            theirs = f"SELECT row FROM duplicates WHERE writer = {number} AND duplicate = {duplicate}"
            session.run(f"UPDATE routes SET writer = {own.id}, is_repeat = false WHERE row IN ({theirs})")
