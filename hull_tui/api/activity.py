"""What has happened: runs, logs, rejected rows and traffic. None of it waits for the hub."""

from hull_tui.api.configuration import Configuration
from hull_tui.api.operations import operation
from hull_tui.connectors.runner import Runner, RunUnderWay
from hull_tui.errors import UsageError
from hull_tui.journal import Journal
from hull_tui.journal.logs import LogFilter, LogLine
from hull_tui.journal.runs import Reject, Run
from hull_tui.settings.model import Limits


class Activity:
    def __init__(self, journal: Journal, settings: Configuration, runner: Runner) -> None:
        self._journal = journal
        self._settings = settings
        self._runner = runner

    @operation("viewer")
    def runs(self, name: str | None = None, limit: int = 50) -> list[Run]:
        self._runner.mend()
        self._check_known(name)
        return self._journal.runs.recent(name, limit)

    @operation("viewer")
    def run(self, number: int) -> Run:
        self._runner.mend()
        if run := self._journal.runs.get(number):
            return run
        raise UsageError(f"There is no run {number}, or it is past its retention.", remedy="list_runs")

    @operation("viewer")
    def under_way(self) -> list[RunUnderWay]:
        """The runs that this process has under way, with how far each is."""
        return [each for each, _ in list(self._runner.under_way.values())]

    @operation("operator", "change")
    def cancel(self, name: str) -> None:
        """Ask the run of this connector to stop, whoever started it in this process. It does not wait for that."""
        if found := self._runner.under_way.get(name):
            found[1].request()
        elif any(run.status == "running" for run in self.runs(name, 1)):
            raise UsageError(f"Another process is running {name}.", "Stop it there, on the workspace's machine.")

    @operation("viewer")
    def logs(self, wanted: LogFilter, limit: int = -1) -> list[LogLine]:
        self._check_known(wanted.connector)
        return self._journal.logs.find(wanted, limit)

    @operation("viewer")
    def rejects(self, run: int, limit: int = -1) -> list[Reject]:
        return self._journal.runs.rejects(self.run(run).id, limit)

    @operation("viewer")
    def traffic(self, name: str, hours: int) -> list[tuple[int, int]]:
        """Rows and API calls in each hour, up to now."""
        return self._journal.traffic.hourly(name, hours)

    def _check_known(self, name: str | None) -> None:
        # Merges and splits are runs of the workspace itself, which need not have a revision.
        if name is not None and name != Limits.kind:
            self._settings.revisions(name)
