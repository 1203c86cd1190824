"""The API that the command line and the TUI call. Every method may block, and is safe from any thread."""

from collections.abc import Callable
from pathlib import Path

from hull_tui import databases
from hull_tui.cancel import Cancel
from hull_tui.connectors import importer
from hull_tui.connectors.health import Connector, examine
from hull_tui.connectors.importer.preview import Preview, preview
from hull_tui.connectors.logins import password_for
from hull_tui.connectors.runner import Progress, Runner
from hull_tui.errors import UsageError
from hull_tui.hub import Hub
from hull_tui.journal import Journal
from hull_tui.journal.logs import LogFilter, LogLine
from hull_tui.journal.runs import Reject, Run, RunMode
from hull_tui.settings.model import Database, SqlImporter
from hull_tui.workspace.configuration import Configuration
from hull_tui.workspace.folder import DEMO_MARK, prepare


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = prepare(folder)
        self.is_demo = (self.folder / DEMO_MARK).exists()
        self._journal = Journal(self.folder / "journal.sqlite")
        self.hub = Hub(self.folder)
        self.settings = Configuration(self._journal, self.folder if self.is_demo else None)
        self._runner = Runner(self.folder, self._journal, self.hub)

    def close(self) -> None:
        self._journal.close()

    def connectors(self) -> list[Connector]:
        """Never waits for the hub."""
        self._runner.mend()
        return [examine(self._journal, revision) for revision in self.settings.current().values()]

    def connector(self, name: str) -> Connector:
        self._runner.mend()
        return examine(self._journal, self.settings.newest(name))

    def ready_connector(self, name: str) -> Connector:
        connector = self.connector(name)
        if connector.status == "setup_required":
            raise UsageError(f"{name} is not set up yet.", " ".join(connector.messages))
        return connector

    def enabled(self) -> list[str]:
        """The connectors with sync enabled, each after those whose profiles it refers to."""
        enabled = [each for each in self.connectors() if each.active and each.settings.sync_enabled]
        enabled.sort(key=lambda each: ("accounts", "users", "events").index(each.settings.entity))
        return [each.name for each in enabled]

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
        return self._runner.run(
            connector, mode, dry, cancel, on_progress, lambda job: importer.run(job, connector.settings, force)
        )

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
