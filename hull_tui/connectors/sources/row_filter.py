"""The filter in front of the merge, which keeps back the rows that have not changed since the last import."""

from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256

from hull_tui.connectors.sources.cleaner import Cleaner
from hull_tui.hub.bulk_merge import unchanged_rows
from hull_tui.hub.bulk_merge.clean_pieces import ImportRules, SpoolLayout, cleaned_rows, cleaning_sql
from hull_tui.hub.bulk_merge.staged_rows import Staged, stage
from hull_tui.hub.bulk_merge.unchanged_rows import AllRowsNeededError, StoredDigests
from hull_tui.hub.identity.routes import RowsToRoute
from hull_tui.hub.store import claims
from hull_tui.hub.store.commits import Commit
from hull_tui.hub.store.schema import ENTITIES, Attribute, attributes_of
from hull_tui.hub.store.session import Session
from hull_tui.settings.model import Incoming
from hull_tui.spool import Spool

FEWEST_ROWS = 20_000  # comparing fewer takes no longer than skipping them
MOST_PASSING = 0.5  # likewise for a greater share of the rows


class RowFilter:
    def __init__(
        self,
        session: Session,
        cleaner: Cleaner,
        spool: Spool,
        rules: ImportRules,
        importer: object,
        connectors: Mapping[str, Incoming],
    ) -> None:
        """`importer` tells this one from every other, and has those of its settings that `rules` lacks."""
        self.stored: StoredDigests | None = None  # while it skips rows
        self._session = session
        self._cleaner = cleaner
        self._spool = spool
        self._rules = rules
        self._layout = SpoolLayout(spool.columns, rules.entity)
        self._settings = importer, sorted((n, c.id_prefix, c.priority, c.match_by_email) for n, c in connectors.items())
        self._first_basis = ""

    def stage_changed(self) -> Staged:
        """Stage only the rows that may change something."""
        if not self._cleaner.defers:
            raise AllRowsNeededError
        spool, most = self._spool, int(self._spool.rows * MOST_PASSING)
        self._first_basis, read = self._basis(), self._cleaner.row_digests(spool)
        stored = unchanged_rows.stored_digests(self._session, ENTITIES[self._rules.entity], self._first_basis)
        if not stored:
            raise AllRowsNeededError
        self._session.make_room(0, rows=spool.rows)
        special = self._layout.renamed.values()
        columns = [each.column for each in self._attributes()] + ["account_id"] * ("account_id" in special)
        passing = self._cleaner.pick(spool, stored.find_changed(read, columns, most))
        fields = [each for each in claims.IDENTIFIERS if each in special]
        if related := stored.find_related(read, cleaned_rows(passing), fields, most):
            passing = replace(passing, pieces=passing.pieces + self._cleaner.pick(spool, related).pieces)
        staged = stage(self._session, passing, self._rules)
        if not staged.has_plain_types:
            raise AllRowsNeededError
        self.stored = stored
        return staged

    def stage_all(self) -> Staged:
        self.stored = None
        self._cleaner.catch_up(self._spool)
        return stage(self._session, self._spool, self._rules)

    def record(self, commit: Commit, rows: RowsToRoute, staged: Staged, changed: int) -> bool:
        """Keep the digests of the merged rows. Returns whether the next import is likely to skip most rows."""
        if not (self._cleaner.digests and staged.has_plain_types):
            return False
        basis = self._basis()
        if self.stored and basis != self._first_basis:  # a type has widened, which bears on every row
            raise AllRowsNeededError
        read = "FROM passing_rows" if self.stored else self._cleaner.row_digests(self._spool)
        odd = unchanged_rows.record(commit, rows, staged, read, basis, bool(self.stored))
        return odd + changed + staged.refused + staged.deleted <= self._spool.rows * MOST_PASSING

    def _attributes(self) -> list[Attribute]:
        stored = attributes_of(self._session, ENTITIES[self._rules.entity])
        return [stored[name] for name in self._layout.others if name in stored]

    def _basis(self) -> str:
        """A hash of all that decides what a row does, besides the row and the profiles."""
        from importlib.metadata import version

        import duckdb

        writers = self._session.run("SELECT id, retired FROM store.writers ORDER BY id")
        types = [(each.name, each.number, each.type.kind) for each in self._attributes()]
        cleaning = cleaning_sql("rows", self._layout, self._rules), self._spool.columns
        versions = version("hull-tui"), duckdb.__version__
        return sha256(repr((versions, self._rules, self._settings, writers, types, cleaning)).encode()).hexdigest()
