"""Which profile each row belongs to, decided for an import as a whole.

Rows are routed in three tiers: those with an external id, then those with a contact (email or domain),
then those with only an anonymous id. The result is two temporary tables:

    routes (row, hull_id)              ids above `highest` are new profiles
    merges (loser, survivor, tier)     stored profiles that turned out to be the same
"""

from hull_tui.hub.store.schema import Entity
from hull_tui.hub.store.session import Session


def resolve(session: Session, entity: Entity, rows: str, highest: int, overwrite: bool) -> None:
    """`rows` has row, external_id, contact and anonymous_id."""
    session.run("CREATE OR REPLACE TEMP TABLE routes (row BIGINT, hull_id BIGINT)")
    session.run("CREATE OR REPLACE TEMP TABLE merges (loser BIGINT, survivor BIGINT, tier INTEGER)")
    resolver = _Resolver(session, entity.table, rows, highest)
    resolver.route("external_id", "true", f"SELECT external_id, hull_id FROM {entity.table}")
    if session.any(f"{rows} WHERE contact IS NOT NULL"):
        resolver.by_contact(overwrite)
    if session.any(f"{rows} WHERE anonymous_id IS NOT NULL"):
        resolver.by_anonymous_id()


class _Resolver:
    def __init__(self, session: Session, stored: str, rows: str, highest: int) -> None:
        self._session = session
        self._stored = stored
        self._rows = rows
        self._highest = highest

    def route(self, key: str, condition: str, known: str) -> None:
        """Send rows to the profile that `known` gives for their key, else to a new one named by the key's first row."""
        session, rows = self._session, f"(SELECT row, {key} FROM {self._rows} WHERE {key} IS NOT NULL AND {condition})"
        if session.any(f"({known}) WHERE {key} IS NOT NULL"):
            unknown = f"CASE WHEN hull_id IS NULL THEN {key} END AS {key}"
            session.table("matched", f"SELECT row, hull_id, {unknown} FROM {rows} LEFT JOIN ({known}) USING ({key})")
            session.run("INSERT INTO routes SELECT row, hull_id FROM matched WHERE hull_id IS NOT NULL")
            rows = "(FROM matched WHERE hull_id IS NULL)"
        session.run(f"""
            INSERT INTO routes SELECT row, {self._highest} + coalesce(first_row, row) FROM {rows}
            LEFT JOIN (SELECT {key}, min(row) AS first_row FROM {rows} GROUP BY ALL HAVING count(*) > 1)
                USING ({key})""")

    def by_contact(self, overwrite: bool) -> None:
        weak = f"SELECT contact, hull_id FROM {self._stored} WHERE external_id IS NULL AND contact IS NOT NULL"
        unnamed = f"SELECT contact FROM {self._rows} WHERE external_id IS NULL AND contact IS NOT NULL"
        wanted = f"(SELECT contact FROM ({weak}) UNION ALL {unnamed})"
        if not self._session.any(wanted):
            return
        strong = f"SELECT hull_id, contact FROM {self._stored} WHERE external_id IS NOT NULL"
        pick, final = ("arg_max", "claimed, contact") if overwrite else ("arg_min", "contact, claimed")
        self._session.table(
            "owners",
            f"""SELECT coalesce({final}) AS contact, min(hull_id) AS hull_id
                FROM (SELECT hull_id, {pick}(contact, row) AS claimed
                      FROM routes JOIN {self._rows} USING (row) GROUP BY ALL)
                FULL JOIN ({strong} AND contact IN {wanted} UNION {strong} AND hull_id IN (SELECT hull_id FROM routes))
                USING (hull_id)
                WHERE coalesce({final}) IN {wanted} GROUP BY coalesce({final})""",
        )
        self._route_and_absorb("contact", "external_id IS NULL", weak, tier=1)

    def by_anonymous_id(self) -> None:
        nameless = "external_id IS NULL AND contact IS NULL"
        held = f"SELECT unnest(anonymous_ids) AS anonymous_id, hull_id FROM {self._stored}"
        held += " WHERE anonymous_ids IS NOT NULL"
        self._session.table(
            "owners",
            f"""SELECT anonymous_id, min(coalesce(survivor, hull_id)) AS hull_id
                FROM (SELECT anonymous_id, hull_id FROM routes JOIN {self._rows} USING (row)
                      UNION ALL {held} AND NOT ({nameless}))
                LEFT JOIN merges ON loser = hull_id
                WHERE anonymous_id IN (SELECT anonymous_id FROM {self._rows}) GROUP BY ALL""",
        )
        self._route_and_absorb("anonymous_id", nameless, f"{held} AND {nameless}", tier=2)

    def _route_and_absorb(self, key: str, condition: str, weak: str, tier: int) -> None:
        """`owners` has the oldest stronger profile for each key, and `weak` the stored ones that have no better."""
        session = self._session
        unowned = f"SELECT {key}, min(hull_id) FROM ({weak}) ANTI JOIN owners USING ({key}) GROUP BY ALL"
        self.route(key, condition, f"FROM owners UNION ALL {unowned}")
        # A stronger profile that would be new takes over its oldest weak one, and so that one's id.
        joined = session.table(
            "joined",
            f"""SELECT *, CASE WHEN strong > {self._highest} THEN min(weak) OVER (PARTITION BY strong)
                               ELSE strong END AS survivor
                FROM (SELECT w.hull_id AS weak, min(o.hull_id) AS strong
                      FROM ({weak}) w JOIN owners o USING ({key}) GROUP BY ALL)""",
        )
        if joined:
            session.run(f"INSERT INTO merges SELECT weak, survivor, {tier} FROM joined WHERE weak != survivor")
            session.run("""
                UPDATE routes SET hull_id = survivor
                FROM (SELECT weak AS old, survivor FROM joined UNION SELECT strong, survivor FROM joined)
                WHERE hull_id = old AND old != survivor""")
