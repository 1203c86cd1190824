"""An open workspace, and its operations. Each may block, is safe from any thread, and takes and returns plain data."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from hull_tui.api.activity import Activity
from hull_tui.api.alerts import Alerts
from hull_tui.api.audit import Audit
from hull_tui.api.audit_trail import AuditTrail
from hull_tui.api.backup import back_up
from hull_tui.api.calls import OnProgress, OnWait, ignore
from hull_tui.api.computations import Computations
from hull_tui.api.configuration import Configuration
from hull_tui.api.current_hub import CurrentHub
from hull_tui.api.destinations import Destinations
from hull_tui.api.edit_rights import EditRights
from hull_tui.api.file_imports import FileImports
from hull_tui.api.folder import DEMO_MARK, JOURNAL, has_hub, prepare
from hull_tui.api.lake import Lake
from hull_tui.api.members import Members
from hull_tui.api.operations import audit_operations, operation
from hull_tui.api.profiles import Profiles
from hull_tui.api.queries import Queries
from hull_tui.api.removals import Removals
from hull_tui.api.repairs import Repairs
from hull_tui.api.scheduler import Scheduler
from hull_tui.api.segments import Segments
from hull_tui.api.sources import Sources
from hull_tui.api.uploads import Uploads, with_advice
from hull_tui.cancel import Cancel
from hull_tui.connectors import registry, undo
from hull_tui.connectors.health import Connector, examine
from hull_tui.connectors.kind import ConnectorSettings, Template
from hull_tui.connectors.runner import Job, Runner
from hull_tui.connectors.sources.source import Source
from hull_tui.errors import UsageError
from hull_tui.hub import Hub
from hull_tui.hub.feed import Replay
from hull_tui.hub.store.commits import Outcome
from hull_tui.hub.undo.commit import commit_of
from hull_tui.hub.workers.pool import Workers
from hull_tui.journal import Journal
from hull_tui.journal.logs import NO_RUN
from hull_tui.journal.runs import Run, RunMode
from hull_tui.roles import SCHEDULER, Member, Role, acting_as, current_member, require
from hull_tui.settings.declaration import build, flatten
from hull_tui.settings.model import Limits, Segment

OVERRIDING: Role = "analyst"  # forces a run, or removes missing rows: each goes beyond what was saved
_IN_ORDER = ("accounts", "users", "events")  # what the later ones refer to comes first


class Workspace:
    # The groups of operations. A server offers those that are named here, and its clients stand in for them.
    settings: Configuration
    activity: Activity
    queries: Queries
    sources: Sources
    destinations: Destinations
    profiles: Profiles
    segments: Segments
    computations: Computations
    repairs: Repairs
    files: FileImports
    uploads: Uploads
    removals: Removals
    alerts: Alerts
    scheduler: Scheduler
    members: Members
    lake: Lake
    audit: Audit

    def __init__(self, folder: Path) -> None:
        self.folder = prepare(folder)
        self.is_demo = (self.folder / DEMO_MARK).exists()
        journal = Journal(self.folder / JOURNAL, registry.restore, may_be_new=not has_hub(self.folder))
        hub = Hub(self.folder, journal.has_used_the_hub, journal.importers, self._workers)
        current, runner = CurrentHub(journal, hub), Runner(self.folder, journal, hub)
        self._journal, self._hub, self._runner = journal, hub, runner
        self._rights = rights = EditRights(journal.revisions, self.folder)
        self.settings = Configuration(
            journal, self.folder if self.is_demo else None, current.catch_up, current.check_edits, rights
        )
        self.activity = Activity(journal, self.settings, runner)
        self.queries = Queries(self.folder, hub, current)
        self.sources = Sources(journal, hub, self.queries, rights)
        self.destinations = Destinations(journal, current, self.settings, rights)
        self.profiles = Profiles(hub, current)
        self.segments = Segments(journal, hub, current)
        self.computations = Computations(journal, hub, current)
        self.repairs = Repairs(hub, runner)
        self.files = FileImports(self.folder, self.settings, runner, self.sync, rights)
        self.uploads = Uploads(self.folder, journal)
        self.removals = Removals(self.folder, journal, hub)
        self.alerts = Alerts(self.folder, journal, self.connectors)
        self.scheduler = Scheduler(self.folder, journal, hub, current, self.alerts, self.connectors, self._sync_if_due)
        self.lake = Lake(hub)
        self._trail = AuditTrail(journal)
        self.members = Members(journal, self._trail)
        self.audit = Audit(journal)
        audit_operations(self, self._trail)  # last, as it looks for the groups above

    def close(self) -> None:
        self._hub.close()
        self._journal.close()

    @operation("viewer")
    def me(self) -> Member:
        """Who is calling, and their role."""
        return current_member()

    @operation("viewer")
    def version(self) -> tuple[int, ...]:
        """Numbers that differ once any process has changed anything, the last being the hub's newest commit."""
        return *self._journal.version(), self._hub.head()

    @operation("viewer")
    def templates(self) -> list[Template]:
        """What a new connector can start from."""
        return self._rights.usable(registry.templates())

    @operation("viewer")
    def plug_in_faults(self) -> list[str]:
        """Why each installed plug-in that has no template fails to load."""
        return registry.faults()

    @operation("viewer")
    def connectors(self) -> list[Connector]:
        """How each connector is doing. This never waits for the hub."""
        return self._examine(None)

    @operation("viewer")
    def connector(self, name: str) -> Connector:
        self.settings.newest(name)
        for connector in self._examine(name):
            return connector
        raise UsageError(f"{name} is not a connector.")

    @operation("viewer")
    def ready_connector(self, name: str) -> Connector:
        """The connector, if it can run: not if its settings are incomplete or its plug-in is unavailable."""
        connector = self.connector(name)
        if not connector.settings.features:
            raise UsageError(f"{name} cannot run.", connector.messages[0].text)
        if connector.status == "setup_required":
            first, *others = connector.messages
            hint = " ".join(each.text for each in (*others, first))
            raise UsageError(f"{name} is not set up yet.", hint, remedy=first.remedy, **first.facts)
        return connector

    @operation("viewer")
    def enabled(self) -> list[str]:
        """The connectors with sync enabled, each after those whose work it builds on."""
        turns = {name: _IN_ORDER.index(each.entity) for name, each in self._journal.revisions.current(Source).items()}
        names = [each.name for each in self.connectors() if each.active and each.settings.is_scheduled]
        return sorted(names, key=lambda name: turns.get(name, len(_IN_ORDER)))

    @operation("operator", "run")
    def sync(
        self,
        name: str,
        cancel: Cancel,
        mode: RunMode = "sync",
        force: bool = False,
        on_progress: OnProgress = ignore,
        dry: bool = False,
        remove_missing: bool = False,
        scheduled: bool = False,
    ) -> Run:
        """Run the saved revision. Once a run has begun, a failure is its status and error, not an exception."""
        if (force or remove_missing) and not dry:
            require(OVERRIDING, "Forcing a run" if force else "Removing missing rows")
        connector = self.ready_connector(name)
        settings = connector.settings
        if remove_missing:
            if "import" not in settings.features:
                raise UsageError(f"{name} is not an importer, so it has no missing rows.")
            settings, mode = build(type(settings), flatten(settings) | {"missing_rows": "remove"}), "everything"
        if not (connector.active or dry):
            raise UsageError(f"{name} is inactive.", remedy="activate", name=name)
        if "receive" in settings.features:
            raise UsageError(f"{name} has nothing to sync: others send to it.", remedy="serve")
        if not settings.features & {"import", "send", "export"}:
            raise UsageError(
                f"{name} is a {settings.kind}, so it has nothing to sync.", "Name a connector that uses it."
            )
        return self._runner.run(
            name,
            connector.revision,
            mode,
            dry,
            cancel,
            on_progress,
            lambda job: settings.run(replace(job, force=force, scheduled=scheduled and mode == "sync")),
        )

    @operation("operator", "run")
    def replay(self, name: str, whom: Replay, cancel: Cancel, on_progress: OnProgress = ignore) -> Run:
        """Send profiles again, within the connector's filter, even while it is inactive."""
        connector = self.ready_connector(name)
        if whom.segment and self.settings.newest(whom.segment).name not in self._journal.revisions.current(Segment):
            raise UsageError(f"{whom.segment} is not a segment.")
        if "export" in connector.settings.features:
            raise UsageError(f"{name} always writes its whole file, so it has no replay.", remedy="sync", name=name)
        if "send" not in connector.settings.features:
            raise UsageError(f"{name} sends nothing.", "Name an exporter or a webhook.")

        def work(job: Job) -> Outcome:
            return connector.settings.run(replace(job, replay=whom))

        return self._runner.run(name, connector.revision, "replay", False, cancel, on_progress, work)

    @operation("analyst", "run")
    def undo(self, run: int, cancel: Cancel, dry: bool = False, on_progress: OnProgress = ignore) -> Run:
        """Take an import or a repair back. A dry one says what that would do."""
        undone = self.activity.run(run)
        if undone.mode == "undo":
            raise UsageError(f"Run {run} is an undo itself.", "To have the data back, run the import again.")
        with self._hub.session(cancel) as session:
            commit_of(session, run, self._journal.revisions.limits().history_days)
        revision = undone.revision and self.settings.revisions(undone.connector)[0].number
        return self._runner.run(
            undone.connector, revision, "undo", dry, cancel, on_progress, lambda job: undo.run(job, undone)
        )

    @operation("admin", "run")
    def back_up(self, folder: str, cancel: Cancel, on_wait: OnWait = ignore) -> None:
        """Copy the workspace to a new folder on the same machine."""
        back_up(self._journal, self._hub, Path(folder), cancel, on_wait)

    def _workers(self, cancel: Cancel) -> Workers:
        """Those for work outside a run, such as a new segment's evaluation. They log under the workspace's name."""
        log = partial(self._journal.logs.add, Limits.kind, NO_RUN)
        return Workers(lambda: self._journal.revisions.limits().dask_scheduler, log, cancel)

    def _examine(self, only: str | None) -> list[Connector]:
        self._runner.mend()
        found = self._journal.revisions.newest_of(ConnectorSettings)
        wanted = [each for each in found if only in (None, each[0].name)]
        return [with_advice(self.folder, examine(self._journal, *each, self._hub)) for each in wanted]

    def _sync_if_due(self, name: str, cancel: Cancel, on_progress: OnProgress = ignore) -> Run | None:
        connector = self.connector(name)
        if not connector.is_due(datetime.now(UTC)):
            return None

        def work(job: Job) -> Outcome:
            return connector.settings.run(replace(job, scheduled=True))

        def is_wanted() -> bool:
            return self.connector(name) == connector

        with acting_as(SCHEDULER):
            run = self._runner.run(name, connector.revision, "sync", False, cancel, on_progress, work, is_wanted)
        self._trail.note_scheduled(run)
        return run
