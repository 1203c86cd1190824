"""Finding the rows that would change nothing, so that the merge need not see them.

The merge treats each group of profiles that share identifiers by itself. A group is skipped if its rows have the
digests that they had at the last import, and nothing has been recorded about it since. All rows of other groups pass.
"""

from collections.abc import Collection
from dataclasses import dataclass

from hull_tui.hub.bulk_merge.staged_rows import Staged
from hull_tui.hub.bulk_merge.worker_parts import compare_on_workers
from hull_tui.hub.identity.routes import RowsToRoute, any_repeated
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store import claims, digests
from hull_tui.hub.store.commits import Commit, first_stamp
from hull_tui.hub.store.lookup import identifiers_sql
from hull_tui.hub.store.schema import ACCOUNTS, Entity
from hull_tui.hub.store.session import Session

_ON_IDENTITY = [*claims.IDENTIFIERS, "anonymous_ids", "split"]
_MOST_STEPS = 8  # from a changed row to ever further profiles


class AllRowsNeededError(Exception):
    """Skipping rows would not give what comparing all does, or would save nothing."""


@dataclass(frozen=True)
class StoredDigests:
    """An importer's digests. It fills the tables `passing_rows` (row, digest) and `unskipped` (hull_id)."""

    session: Session
    entity: Entity
    writer: int
    seq: int

    @property
    def _rows(self) -> str:
        return f"(FROM store.digests WHERE writer = {self.writer})"

    def find_changed(self, read: str, columns: Collection[str], most: int) -> list[int]:
        """The numbers of those of the rows `read` that have a new digest. `columns` are those that they write."""
        session = self.session
        touched = _touched(self.entity, self.seq, columns, also_unsettled=True)
        if "account_id" in columns:
            touched += f" UNION SELECT hull_id FROM {self._rows} WHERE account IN ({_touched(ACCOUNTS, self.seq)})"
        if session.table("unskipped", touched) > most:
            raise AllRowsNeededError
        if not compare_on_workers(session, "unmatched", _unmatched, read, self._rows):
            session.table("unmatched", _unmatched(read, self._rows))
        session.run("INSERT INTO unskipped SELECT hull_id FROM unmatched WHERE row IS NULL EXCEPT FROM unskipped")
        if session.table("passing_rows", "SELECT row, digest FROM unmatched WHERE row IS NOT NULL") > most:
            raise AllRowsNeededError
        return sorted(session.column("SELECT row FROM passing_rows"))

    def find_related(self, read: str, changed: str, fields: Collection[str], most: int) -> list[int]:
        """The numbers of the other rows that must pass. `changed` has the first, with these identifiers clean."""
        session, shared = self.session, [each for each in fields if each != "external_id"]
        own = " UNION ALL ".join(f"SELECT '{each}' AS field, {each} AS value FROM ({changed})" for each in fields)
        session.run("CREATE OR REPLACE TEMP TABLE followed (field VARCHAR, value VARCHAR)")
        wanted = " UNION ALL ".join([own, *(_held_by(self.entity, each, "unskipped") for each in shared)])
        for _ in range(_MOST_STEPS):
            if not session.table("wanted", f"FROM ({wanted}) WHERE value IS NOT NULL EXCEPT FROM followed"):
                break
            holders = " UNION ALL ".join(
                f"""SELECT hull_id FROM {identifiers_sql(self.entity, each)}
                    SEMI JOIN (FROM wanted WHERE field = '{each}') ON value = {each}"""
                for each in fields
            )
            if not session.table("reached", f"FROM ({holders}) EXCEPT FROM unskipped"):
                break
            session.run("INSERT INTO unskipped FROM reached; INSERT INTO followed FROM wanted")
            if not (fields := shared):  # an external id is one profile's alone
                break
            wanted = " UNION ALL ".join(_held_by(self.entity, each, "reached") for each in shared)
        else:
            raise AllRowsNeededError
        theirs = f"FROM {self._rows} SEMI JOIN unskipped USING (hull_id) ANTI JOIN unmatched USING (digest)"
        if not (count := session.table("related", f"SELECT digest {theirs} WHERE digest IS NOT NULL")):
            return []
        if count > most:
            raise AllRowsNeededError
        session.table("related", f"FROM ({read}) SEMI JOIN related USING (digest)")
        session.run("INSERT INTO passing_rows FROM related")
        return sorted(session.column("SELECT row FROM related"))

    def count_skipped(self) -> int:
        return int(self.session.one(f"SELECT count(*) FROM {self._rows} ANTI JOIN unskipped USING (hull_id)"))


def stored_digests(session: Session, entity: Entity, basis: str) -> StoredDigests | None:
    found = session.run(f"SELECT writer, seq FROM store.digest_sets WHERE basis = {literal(basis)}")
    return StoredDigests(session, entity, *found[0]) if found else None


def _unmatched(read: str, stored: str) -> str:
    return f"""SELECT row, digest, hull_id FROM ({read}) FULL JOIN {stored} USING (digest)
               WHERE row IS NULL OR hull_id IS NULL"""


def _touched(entity: Entity, seq: int, columns: Collection[str] = (), also_unsettled: bool = False) -> str:
    """SQL for the profiles whose identity, or one of these columns, has a record after the commit `seq`.

    Those are unsettled whose identifiers that commit itself changed: the same row may then rank otherwise.
    """
    own, first, fields = f"entity = '{entity.name}'", seq + (not also_unsettled), [*_ON_IDENTITY, *columns]

    def since(number: str) -> str:
        return f"{number} >= {first} AND field IN {fields} AND ({number} > {seq} OR field IN {_ON_IDENTITY})"

    stated = f"stamp >= {first_stamp(seq + 1)} AND field IN {fields}"
    return f"""SELECT hull_id FROM store.history WHERE {own} AND {since("seq")}
               UNION SELECT hull_id FROM store.claims WHERE {own} AND {since("until")}
               UNION SELECT hull_id FROM store.claims WHERE {own} AND {stated}
               UNION SELECT unnest([hull_id, coalesce(merged_into, hull_id)])
                     FROM store.tombstones WHERE {own} AND seq >= {first}
               UNION SELECT hull_id FROM {entity.table} WHERE created_seq > {seq}"""


def _held_by(entity: Entity, field: str, profiles: str) -> str:
    """SQL for field and value of the identifiers of one kind that these profiles have or have had."""
    return f"""SELECT '{field}' AS field, {field} AS value
               FROM {identifiers_sql(entity, field)} SEMI JOIN {profiles} USING (hull_id)
               UNION ALL SELECT field, value
               FROM {claims.written(entity, field)} SEMI JOIN {profiles} USING (hull_id) WHERE until IS NOT NULL"""


def record(commit: Commit, rows: RowsToRoute, staged: Staged, read: str, basis: str, skips: bool) -> int:
    """Store the digests of the rows that were just merged. Counts those that cannot be skipped next time."""
    session, writer = commit.session, commit.writer.id
    if skips:
        session.run(f"""DELETE FROM store.digests WHERE writer = {writer} AND hull_id IN (FROM unskipped);
                        DELETE FROM store.digest_sets WHERE writer = {writer}""")
    else:
        namesakes = [each.id for each in commit.writers.all if each.connector == commit.origin.connector]
        digests.discard(session, f"writer IN {namesakes}")
    # The order of a profile's rows matters, and every run counts its faulty rows.
    odd = [f"SELECT row FROM routes WHERE writer != {writer}"]
    if any_repeated(session, rows):
        repeated = "SELECT hull_id FROM routes GROUP BY 1 HAVING count(*) > 1"
        odd += [f"SELECT row FROM routes WHERE hull_id IN ({repeated})"]
    if staged.placeholders or staged.impossible:
        odd += ["FROM faulty_rows"]
    count = session.table("odd_rows", " UNION ".join(odd))
    source = f"({read}) JOIN routes USING (row)"
    if not (skips or staged.refused or staged.deleted or session.any(f"routes WHERE hull_id != {rows.highest} + row")):
        source = f"(SELECT *, {rows.highest} + row AS hull_id FROM ({read}))"
    account = "NULL"
    if "account_id" in staged.special:
        source, account = f"{source} JOIN (SELECT row, account_id FROM {rows.view}) USING (row)", "account_id"
    digest = "CASE WHEN row NOT IN (FROM odd_rows) THEN digest END" if count else "digest"
    with session.in_any_order():
        session.run(f"INSERT INTO store.digests SELECT {writer}, hull_id, {digest}, {account} FROM {source}")
    session.run(f"INSERT INTO store.digests SELECT DISTINCT {writer}, hull_id, NULL, NULL FROM absent")
    session.run(f"INSERT INTO store.digest_sets VALUES ({writer}, {commit.seq}, {literal(basis)})")
    return count
