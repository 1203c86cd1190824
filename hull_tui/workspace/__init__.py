"""The API that the command line and the TUI call. Every method may block, and is safe from any thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hull_tui import databases
from hull_tui.cancel import Cancel
from hull_tui.connectors import kinds
from hull_tui.connectors.health import Connector, examine
from hull_tui.connectors.importer.preview import Preview, preview
from hull_tui.connectors.logins import password_for
from hull_tui.connectors.runner import Progress, Runner
from hull_tui.errors import UsageError
from hull_tui.hub import Hub
from hull_tui.hub.feed import Replay
from hull_tui.hub.query import Result, query
from hull_tui.journal import Journal
from hull_tui.journal.logs import LogFilter, LogLine
from hull_tui.journal.runs import Reject, Run, RunMode
from hull_tui.settings.model import ConnectorSettings, Database, Outgoing, SqlImporter
from hull_tui.workspace.configuration import Configuration
from hull_tui.workspace.folder import DEMO_MARK, prepare
from hull_tui.workspace.segments import Segments


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = prepare(folder)
        self.is_demo = (self.folder / DEMO_MARK).exists()
        self._journal = Journal(self.folder / "journal.sqlite")
        self.hub = Hub(self.folder)
        self.segments = Segments(self._journal, self.hub)
        self.settings = Configuration(self._journal, self.folder if self.is_demo else None, self.segments.catch_up)
        self._runner = Runner(self.folder, self._journal, self.hub)

    def close(self) -> None:
        self._journal.close()

    def connectors(self) -> list[Connector]:
        """Never waits for the hub."""
        self._runner.mend()
        revisions = [each for each in self.settings.current().values() if isinstance(each.settings, ConnectorSettings)]
        return [examine(self._journal, revision, self.hub.head()) for revision in revisions]

    def connector(self, name: str) -> Connector:
        self._runner.mend()
        revision = self.settings.newest(name)
        if not isinstance(revision.settings, ConnectorSettings):
            raise UsageError(f"{name} is not a connector.")
        return examine(self._journal, revision, self.hub.head())

    def ready_connector(self, name: str) -> Connector:
        connector = self.connector(name)
        if connector.status == "setup_required":
            raise UsageError(f"{name} is not set up yet.", " ".join(connector.messages))
        return connector

    def enabled(self) -> list[str]:
        """The connectors with sync enabled, each after those whose work it builds on."""
        turns = {}
        for each in self.connectors():
            if isinstance(each.settings, SqlImporter | Outgoing) and each.settings.sync_enabled and each.active:
                entity = each.settings.entity if isinstance(each.settings, SqlImporter) else "outgoing"
                turns[each.name] = ("accounts", "users", "events", "outgoing").index(entity)
        return sorted(turns, key=turns.__getitem__)

    def password(self, database: Database, cancel: Cancel) -> str | None:
        return password_for(self._journal, database, cancel)

    def test_connection(self, database: Database, cancel: Cancel, typed_password: str | None = None) -> str:
        return databases.check_connection(database, typed_password or self.password(database, cancel), cancel)

    def preview(
        self, name: str, settings: SqlImporter, cancel: Cancel, limit: int = 100, timeout: float = 60
    ) -> Preview:
        """The first rows that `settings`, saved or not, would import. Never waits for the hub."""
        return preview(self._journal, self.hub, name, settings, cancel, limit, timeout)

    def sync(
        self,
        name: str,
        cancel: Cancel,
        mode: RunMode = "sync",
        force: bool = False,
        on_progress: Callable[[Progress], None] = lambda progress: None,
        dry: bool = False,
    ) -> Run:
        """Run the saved revision. Once a run has begun, a failure is its status and error, not an exception."""
        connector = self.ready_connector(name)
        if not (connector.active or dry):
            raise UsageError(f"{name} is inactive.", f"`hull activate {name}` resumes it.")
        return self._runner.run(connector, mode, dry, cancel, on_progress, kinds.syncing(connector, force))

    def replay(
        self, name: str, whom: Replay, cancel: Cancel, on_progress: Callable[[Progress], None] = lambda progress: None
    ) -> Run:
        """Send profiles again, within the connector's filter, even while it is inactive."""
        connector = self.ready_connector(name)
        return self._runner.run(connector, "replay", False, cancel, on_progress, kinds.delivering(connector, whom))

    @contextmanager
    def query(
        self, sql: str, cancel: Cancel, json: bool = False, on_wait: Callable[[], None] = lambda: None
    ) -> Iterator[Result]:
        """The hub is held until the block ends."""
        with self.segments.session(cancel, on_wait) as session, query(session, sql, json) as result:
            yield result

    def runs(self, name: str | None = None, limit: int = 50) -> list[Run]:
        self._runner.mend()
        if name is not None:
            self.settings.revisions(name)
        return self._journal.runs.recent(name, limit)

    def logs(self, wanted: LogFilter, limit: int = -1) -> list[LogLine]:
        if wanted.connector is not None:
            self.settings.revisions(wanted.connector)
        return self._journal.logs.find(wanted, limit)

    def rejects(self, run: int, limit: int = -1) -> list[Reject]:
        if not self._journal.runs.get(run):
            raise UsageError(f"There is no run {run}.", "`hull runs` lists them.")
        return self._journal.runs.rejects(run, limit)
