"""Filling and redirecting the two temporary tables that say who is who:

routes (row, hull_id, writer, known, is_repeat)   `known` if the profile has the row's id already, and `is_repeat`
                                                  if the row says nothing new of its identifiers or their source
merges (loser, survivor, reason)                  stored profiles that turned out to be the same
"""

from dataclasses import dataclass

from hull_tui.hub.store.claims import IDENTIFIERS
from hull_tui.hub.store.commits import Commit, seq_of, writer_of
from hull_tui.hub.store.schema import Entity
from hull_tui.hub.store.session import Session

_FEWEST_BITS, _MOST_BITS = 2**22, 2**27


@dataclass(frozen=True)
class RowsToRoute:
    """The rows to route: a view with row, writer, the three identifiers, and `clears`, for a contact that is NULL."""

    view: str
    entity: Entity
    highest: int  # a hull_id above this one is a new profile's
    overwrite: bool = True

    @property
    def routed(self) -> str:
        """SQL for the rows beside their routes, whose writer counts."""
        return f"routes JOIN (SELECT * EXCLUDE writer FROM {self.view}) USING (row)"

    @property
    def pick(self) -> str:
        """The aggregate that picks, by `row`, which of a profile's contacts counts."""
        return "arg_max" if self.overwrite else "arg_min"


def any_repeated(session: Session, rows: RowsToRoute) -> bool:
    """Whether a profile may have two routes."""
    return session.any(f"routes WHERE hull_id != {rows.highest} + row") and may_repeat(session, "routes", "hull_id")


def may_repeat(session: Session, source: str, number: str, counted: str = "") -> bool:
    """Whether two rows may have the same number. A bitmap rules that out several times sooner than grouping.

    `counted` has at least as many rows, and is quicker to count.
    """
    first = session.run(f"SELECT {number} FROM {source} LIMIT 1")
    if not first or first[0][0] is None:
        return bool(first)
    bits = min(8 * session.one(f"SELECT count(*) FROM {counted or source}") + _FEWEST_BITS, _MOST_BITS)
    return bool(
        session.one(f"SELECT count(*) - bit_count(bitstring_agg(({number} % {bits})::BIGINT, 0, {bits})) FROM {source}")
    )


class Router:
    """Fills and redirects `routes` and `merges`. A subclass decides where rows go, by one kind of identifier."""

    def __init__(self, commit: Commit, rows: RowsToRoute) -> None:
        self._commit = commit
        self._session = commit.session
        self._rows = rows
        self._entity = rows.entity

    def _writer_behind(self, column: str) -> str:
        """SQL for the writer of a stored identifier, if its stamp is all that there is to say of it."""
        not_undone = self._commit.not_undone(seq_of(f"{column}_stamp"))
        return f"CASE WHEN former_contacts IS NULL AND {not_undone} THEN {writer_of(f'{column}_stamp')} END::INTEGER"

    def _route(self, key: str, condition: str, owners: str) -> None:
        """Send rows to the profile that `owners` gives for their key, else to a new one."""
        rows = f"(SELECT row, writer, {key} FROM {self._rows.view} WHERE {key} IS NOT NULL AND {condition})"
        self._session.table("matched", f"SELECT *, false AS is_repeat FROM {rows} LEFT JOIN ({owners}) USING ({key})")
        self._add_matched(key)

    def _add_matched(self, key: str) -> None:
        """Route the table `matched` (row, writer, hull_id, is_repeat, and the key). A row without a hull_id is new."""
        ended = f"""SELECT hull_id FROM store.claims
                    WHERE entity = '{self._entity.name}' AND field IN {IDENTIFIERS} AND until IS NOT NULL"""
        self._session.run(f"""
            INSERT INTO routes SELECT row, hull_id, writer, {key == "external_id"},
                is_repeat AND hull_id NOT IN ({ended}) FROM matched WHERE hull_id IS NOT NULL""")
        self._create(key, "(FROM matched WHERE hull_id IS NULL)")

    def _create(self, key: str, rows: str) -> None:
        """Route the rows to new profiles, each numbered by the first row with its key."""
        prefix = len(self._commit.writer.system)
        number = f"TRY_CAST({f'{key}[{prefix + 1}:]' if prefix else key} AS UBIGINT)"
        repeated = rows if may_repeat(self._session, rows, number, self._rows.view) else f"(FROM {rows} LIMIT 0)"
        self._session.run(f"""
            INSERT INTO routes SELECT row, {self._rows.highest} + coalesce(first_row, row), writer, false, false
            FROM {rows}
            LEFT JOIN (SELECT {key}, min(row) AS first_row
                       FROM {repeated} GROUP BY ALL HAVING count(*) > 1) USING ({key})""")

    def _join(self, pairs: str, reason: str) -> None:
        """Join weak profiles to stronger ones. One that would be new takes over its oldest weak one, and so its id."""
        session = self._session
        if not session.table("joined", f"FROM ({pairs}) pairs(weak, strong)"):
            return
        while session.one("UPDATE joined j SET strong = k.strong FROM joined k WHERE j.strong = k.weak"):
            pass
        session.table(
            "redirections",
            f"""SELECT DISTINCT unnest([weak, strong]) AS old,
                       if(strong > {self._rows.highest}, min(weak) OVER (PARTITION BY strong), strong) AS new
                       FROM joined""",
        )
        session.run("DELETE FROM redirections WHERE old = new")
        self._redirect(reason)

    def _redirect(self, reason: str) -> None:
        """Change routes by the table `redirections` (old, new), and add the stored profiles among them to `merges`."""
        if not self._session.any("redirections"):
            return
        self._session.run(f"""
            UPDATE merges SET survivor = new FROM redirections WHERE survivor = old;
            INSERT INTO merges SELECT old, new, '{reason}' FROM redirections WHERE old <= {self._rows.highest}""")
        self._session.table(
            "routes",
            """SELECT routes.* REPLACE (coalesce(new, hull_id) AS hull_id, is_repeat AND new IS NULL AS is_repeat)
               FROM routes LEFT JOIN redirections ON hull_id = old""",
        )
