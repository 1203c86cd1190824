"""Finding the profiles that a connector no longer supplies: their rows are missing, or marked as deleted."""

from dataclasses import dataclass

from hull_tui.hub.store import claims
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.schema import Entity


@dataclass(frozen=True)
class Coverage:
    """What a run can tell of rows that it did not read, and what it does about them."""

    is_whole: bool = False  # it read everything, and no window
    removes: bool = False
    has_deleted: bool = False  # the view `deleted` has rows
    among: str = ""  # a table of the only profiles that can be missing, if unchanged rows were skipped


def find_leaving(commit: Commit, entity: Entity, coverage: Coverage) -> tuple[int, int]:
    """Make the table `leaving` (hull_id, writer) from the routes. Counts the missing, and those that leave.

    The table `absent` has all that the connector has supplied, and that no row is routed to.
    """
    session = commit.session
    session.run(
        """CREATE OR REPLACE TEMP TABLE absent (hull_id BIGINT, writer INTEGER, strength INTEGER, value VARCHAR)"""
    )
    if not (coverage.is_whole or coverage.has_deleted) or not session.any(entity.table):
        return 0, 0
    for writer in commit.writers.with_duplicates(commit.writer):
        theirs = f"(SELECT hull_id FROM routes WHERE writer = {writer.id})"
        survivors = f"(SELECT loser AS hull_id FROM merges WHERE survivor IN {theirs})"
        if session.table(
            "unrouted",
            f"""SELECT hull_id FROM {coverage.among or entity.table} ANTI JOIN {theirs} USING (hull_id)
                ANTI JOIN {survivors} USING (hull_id)""",
        ):
            for strength, field in enumerate(claims.identifiers_of(entity)):
                claimed = claims.live(commit, entity, field, "unrouted")
                session.run(
                    f"""INSERT INTO absent SELECT hull_id, writer, {strength}, value
                        FROM {claimed} WHERE writer = {writer.id}"""
                )

    def known_from(rows: str) -> str:
        """SQL for the absent profiles that the rows name. A row is known by its strongest identifier."""
        if not session.any(rows):
            return "(SELECT hull_id, writer FROM absent LIMIT 0)"
        keys = f"""SELECT if(external_id IS NOT NULL, 0, if(contact IS NOT NULL, 1, 2)) AS strength,
                          coalesce(external_id, contact, anonymous_id) AS value FROM {rows}"""
        strongest = "FROM absent QUALIFY strength = min(strength) OVER (PARTITION BY hull_id, writer)"
        return f"(SELECT DISTINCT hull_id, writer FROM ({strongest}) SEMI JOIN ({keys}) USING (strength, value))"

    if not session.any("absent"):
        return 0, 0
    marked = known_from("deleted")
    missing = (
        f"(SELECT hull_id, writer FROM absent WHERE {coverage.is_whole} EXCEPT {marked} EXCEPT {known_from('refused')})"
    )
    leaving = session.table("leaving", f"{marked} UNION {missing}" if coverage.removes else marked)
    return session.one(f"SELECT count(*) FROM {missing}"), leaving


def count_supplied(commit: Commit, entity: Entity) -> int:
    mine = [each.id for each in commit.writers.with_duplicates(commit.writer)]
    claimed = " UNION ".join(
        f"SELECT DISTINCT hull_id, writer FROM {claims.live(commit, entity, field)} WHERE writer IN {mine}"
        for field in claims.identifiers_of(entity)
    )
    return int(commit.session.one(f"SELECT count(*) FROM ({claimed})"))
