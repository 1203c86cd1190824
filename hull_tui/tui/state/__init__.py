"""What all areas know of the open workspace, kept current whoever changes it."""

from hashlib import sha256

from textual.dom import DOMNode
from textual.signal import Signal

from hull_tui.cancel import Cancel
from hull_tui.connectors.health import Connector
from hull_tui.journal.revisions import Revision
from hull_tui.settings.model import Segment, Settings
from hull_tui.tui.state.edit import Draft, Edit
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.state.running import Running
from hull_tui.tui.state.scheduling import WatchedScheduler
from hull_tui.workspace import Workspace

Reading = tuple[object, list[Connector], dict[str, Revision]]


class State:
    def __init__(self, owner: DOMNode, workspace: Workspace) -> None:
        self.workspace = workspace
        self.connectors: dict[str, Connector] = {}
        self.segments: dict[str, Revision] = {}  # the newest of each
        self.version: object = None  # differs once any process has changed anything
        self.loaded = False
        self.running = Running(owner, workspace, self.refresh)
        self.refreshed: Signal[None] = Signal(owner, "refreshed")
        self._owner = owner
        self._drafts: dict[str, Draft] = {}
        self._reading = Job(owner)

    def edit(self, name: str) -> Edit:
        """Of a connector or a segment."""
        return self._drafts[name].edit

    def tick(self) -> None:
        self.write_drafts()
        if not self._reading.running:
            self.refresh()

    def refresh(self) -> None:
        self._reading.start(self._read, self._take)

    def write_drafts(self) -> None:
        for draft in self._drafts.values():
            try:
                draft.write()
            except OSError as error:
                self._owner.app.notify(f"Cannot keep your draft: {error.strerror}.", severity="warning", markup=False)

    def at_stake(self) -> list[str]:
        """What quitting would stop or lose. Other edits are kept as drafts."""
        runs = [f"{run.noun} of {name} is under way. Quitting cancels it." for name, run in self.running.runs.items()]
        return runs + [
            f"The {label} typed for {name} is not saved."
            for name in (*self.connectors, *self.segments)
            for label in self._drafts[name].left_out()
        ]

    def _read(self, _: Cancel) -> Reading:
        return self.workspace.version(), self.workspace.connectors(), self.workspace.settings.current()

    def _take(self, reading: Reading) -> None:
        self.version, connectors, current = reading
        self.connectors = {each.name: each for each in connectors}
        self.segments = {}
        for each in connectors:
            self._follow(each.name, each.id, each.settings, each.revision)
        for name, revision in current.items():
            if isinstance(revision.settings, Segment):
                self.segments[name] = revision
                self._follow(name, sha256(name.encode()).hexdigest()[:24], revision.settings, revision.number)
        if not self.loaded:
            self._owner.run_worker(WatchedScheduler(self._owner, self.workspace, self.running).keep_running())
        self.loaded = True
        self.refreshed.publish(None)

    def _follow(self, name: str, file: str, settings: Settings, revision: int) -> None:
        # The name of something deleted may come back as another kind.
        if name not in self._drafts or self.edit(name).saved.kind != settings.kind:
            path = self.workspace.folder / "drafts" / f"{file}.json"
            self._drafts[name] = Draft(path, Edit(name, settings, revision))
        self.edit(name).follow(settings, revision)
