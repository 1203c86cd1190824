"""Operations that reach a connector's other end outside a run, with settings that need not be saved."""

from hull_tui.api.edit_rights import EditRights
from hull_tui.api.operations import operation
from hull_tui.api.queries import Queries
from hull_tui.cancel import Cancel
from hull_tui.connectors.credentials import secret_of
from hull_tui.connectors.kind import ConnectorSettings
from hull_tui.connectors.sources.preview import Preview, PreviewColumn, preview
from hull_tui.connectors.sources.source import CatalogName, ReadRequest, Source
from hull_tui.errors import UsageError
from hull_tui.hub import Hub
from hull_tui.journal import Journal
from hull_tui.roles import require
from hull_tui.settings.declaration import flatten
from hull_tui.settings.model import Settings


class Sources:
    def __init__(self, journal: Journal, hub: Hub, queries: Queries, rights: EditRights) -> None:
        self._rights = rights
        self._journal = journal
        self._hub = hub
        self._queries = queries

    @operation("analyst")
    def test_connection(self, name: str, settings: ConnectorSettings, cancel: Cancel, password: str = "") -> str:
        """Log in, with the stored password unless one is given, and say in one line to what."""
        self._rights.check_use(name, settings)
        if password:
            require("admin", "Trying a password")
        return settings.test_connection(password or secret_of(self._journal, name, settings, cancel), cancel)

    @operation("analyst")
    def catalog(self, name: str, settings: Source, path: tuple[str, ...], cancel: Cancel) -> list[CatalogName]:
        """The schemas, a schema's tables or a table's columns, by the length of `path`."""
        self._rights.check_use(name, settings)
        secret = secret_of(self._journal, name, settings, cancel)
        with self._hub.spool_folder() as folder:
            return settings.catalog(path, ReadRequest(folder, cancel, secret))

    @operation("analyst", "query")
    def preview(
        self,
        name: str,
        settings: Settings,
        cancel: Cancel,
        limit: int = 100,
        timeout: float = 60,
        everything: bool = False,
    ) -> Preview:
        """The first rows that these settings would import or export. An importer's never wait for the hub."""
        if "export" in settings.features:
            found = self._queries.first_rows(flatten(settings)["query"], cancel, limit, timeout)
            columns = list(map(PreviewColumn, found.names, found.kinds))
            verdict = found.problem or "Ready to export"
            reasons: list[str | None] = [None] * len(found.rows)
            return Preview(
                columns, found.rows, reasons, found.truncated, found.seconds, found.problem, verdict, {}, found.warnings
            )
        if not isinstance(settings, Source):
            raise UsageError(f"{name} is not an importer, so it has no query to preview.")
        self._rights.check_use(name, settings)
        return preview(self._journal, self._hub, name, settings, cancel, limit, timeout, everything)
