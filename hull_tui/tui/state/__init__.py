"""What all areas know of the open workspace, kept current whoever changes it."""

import time
from functools import partial
from hashlib import sha256

from textual.dom import DOMNode
from textual.signal import Signal

from hull_tui.api import Cancel, HullError, NotAllowedError, UnreachableError
from hull_tui.api.backend import Backend
from hull_tui.api.values import Computation, Connector, Derived, Limits, Member, Progress, Revision, Settings
from hull_tui.tui.state.active_runs import Running
from hull_tui.tui.state.drafts import Draft
from hull_tui.tui.state.edit import Edit
from hull_tui.tui.state.jobs import Job, repeat_cut_off
from hull_tui.tui.state.scheduler import keep_scheduling

Reading = tuple[tuple[int, ...], list[Connector], dict[str, Revision], Member]

_HUB_QUERY = ""  # stands among the drafts' names
_TRUSTED_SECONDS = 15  # time alone changes some advice


class State:
    def __init__(self, owner: DOMNode, backend: Backend) -> None:
        self.backend, self.workspace = backend, backend.workspace
        self.me: Member | None = None  # until the first reading
        self.outage: HullError | None = None  # why the server cannot be read just now
        self.upload: Progress | None = None  # in bytes, while a file goes to the server
        self.connectors: dict[str, Connector] = {}
        self.segments: dict[str, Revision] = {}  # the newest of each, and of each computation
        self.limits: Revision | None = None  # the workspace's own settings, if any were saved
        self.version: object = None  # differs once any process has changed anything
        self.head = 0  # the hub's newest commit. Opening the hub keeps others out, so panes do so only when it moves
        self.readings = 0  # goes up whenever the journal is worth reading again
        self.running = Running(owner, backend, self.refresh)
        self.removals: dict[str, Job] = {}  # from the hub, each by what it does
        self.refreshed: Signal[None] = Signal(owner, "refreshed")
        self._owner = owner
        self._drafts: dict[str, Draft] = {}
        self._reading = Job(owner)
        self._read_at = 0.0

    def edit(self, name: str) -> Edit:
        """The unsaved changes of a connector or a segment."""
        return self._drafts[name].edit

    def hub_query(self) -> Edit:
        """What is typed in the SQL area, and its history. A computation lends it the setting `query`."""
        if _HUB_QUERY not in self._drafts:
            self._drafts[_HUB_QUERY] = self._draft("sql", Edit("SQL", Computation()))
        return self.edit(_HUB_QUERY)

    def adopt(self, edit: Edit) -> None:
        """Keep the edit of a segment that has just been added, so that its editor carries on."""
        self._drafts[edit.name] = self._draft(_file_for(edit.name), edit)

    def with_files(self, settings: Settings, saved: Settings, cancel: Cancel) -> Settings:
        """For a job: the backend's method of that name, with any upload on view."""
        try:
            return self.backend.with_files(settings, saved, cancel, partial(setattr, self, "upload"))
        finally:
            self.upload = None

    def tick(self) -> None:
        self.write_drafts()
        # A token that was refused stays so.
        if not self._reading.running and not isinstance(self.outage, NotAllowedError):
            self._reading.start(self._read_if_due, self._take, self._failed)

    def refresh(self) -> None:
        self._reading.start(self._read, self._take, self._failed)

    def write_drafts(self) -> None:
        for draft in self._drafts.values():
            was_failing = draft.failing
            try:
                draft.write()
            except OSError as error:
                if not was_failing:
                    warning = f"Cannot keep your draft: {error.strerror}."
                    self._owner.app.notify(warning, severity="warning", markup=False)

    def at_stake(self) -> list[str]:
        """What quitting would stop or lose. Other edits are kept as drafts."""
        self.write_drafts()
        runs = [f"{run.noun} of {name} is under way. Quitting cancels it." for name, run in self.running.runs.items()]
        runs, risk = ([], "loses its report") if self.backend.outlives_front else (runs, "may cancel it")
        runs += [f"{what} is under way. Quitting {risk}." for what, job in self.removals.items() if job.running]
        return runs + [
            f"The {label} typed for {self.edit(name).name} is not saved."
            for name in (*self.connectors, *self.segments, *self._drafts.keys() & {_HUB_QUERY})
            for label in self._drafts[name].left_out()
        ]

    def _read(self, _: Cancel) -> Reading:
        workspace = self.workspace
        return workspace.version(), workspace.connectors(), workspace.settings.current(), workspace.me()

    def _read_if_due(self, cancel: Cancel) -> Reading | None:
        # The process of a run may die, which changes nothing in the journal until a reading notices.
        any_running = any(each.last_run and not each.last_run.finished for each in self.connectors.values())
        is_old = self.outage or time.monotonic() - self._read_at > _TRUSTED_SECONDS
        return self._read(cancel) if any_running or is_old or self.workspace.version() != self.version else None

    def _take(self, reading: Reading | None) -> None:
        self.outage = None
        if reading:
            self._update(reading)
        repeat_cut_off()
        self.refreshed.publish(None)

    def _failed(self, error: HullError) -> None:
        if isinstance(error, UnreachableError | NotAllowedError) or not self.readings:
            self.outage = error
        else:
            self._reading.complain(error)

    def _update(self, reading: Reading) -> None:
        version, connectors, current, self.me = reading
        self.version, self.head = version, version[-1]
        self.connectors = {each.name: each for each in connectors}
        self.segments, self.limits = {}, current.get(Limits.kind)
        for each in connectors:
            self._follow(each.name, each.id, each.settings, each.revision)
        for name, revision in current.items():
            if isinstance(revision.settings, Derived):
                self.segments[name] = revision
                self._follow(name, _file_for(name), revision.settings, revision.number)
        if not self.readings:
            self._owner.run_worker(keep_scheduling(self._owner, self.backend, self.running, self.me))
        self.readings += 1
        self._read_at = time.monotonic()

    def _follow(self, name: str, file: str, settings: Settings, revision: int) -> None:
        # The name of something deleted may come back as another kind.
        if name not in self._drafts or self.edit(name).saved.kind != settings.kind:
            self._drafts[name] = self._draft(file, Edit(name, settings, revision))
        self.edit(name).follow(settings, revision)

    def _draft(self, file: str, edit: Edit) -> Draft:
        return Draft(self.backend.drafts / f"{file}.json", edit)


def _file_for(segment: str) -> str:
    return sha256(segment.encode()).hexdigest()[:24]
