"""What all areas know of the open workspace, kept current whoever changes it."""

from textual.dom import DOMNode
from textual.signal import Signal

from hull_tui.connectors.health import Connector
from hull_tui.tui.edit import Draft, Edit
from hull_tui.tui.jobs import Job
from hull_tui.tui.running import Running
from hull_tui.workspace import Workspace


class State:
    def __init__(self, owner: DOMNode, workspace: Workspace) -> None:
        self.workspace = workspace
        self.connectors: dict[str, Connector] = {}
        self.loaded = False
        self.running = Running(owner, workspace, self.refresh)
        self.refreshed: Signal[None] = Signal(owner, "refreshed")
        self._owner = owner
        self._drafts: dict[str, Draft] = {}
        self._reading = Job(owner)

    def edit(self, name: str) -> Edit:
        return self._drafts[name].edit

    def tick(self) -> None:
        self.write_drafts()
        if not self._reading.running:
            self.refresh()

    def refresh(self) -> None:
        self._reading.start(lambda _: self.workspace.connectors(), self._take)

    def write_drafts(self) -> None:
        for draft in self._drafts.values():
            try:
                draft.write()
            except OSError as error:
                self._owner.app.notify(f"Cannot keep your draft: {error.strerror}.", severity="warning", markup=False)

    def _take(self, connectors: list[Connector]) -> None:
        self.connectors = {each.name: each for each in connectors}
        self.loaded = True
        for each in connectors:
            if each.name not in self._drafts:
                path = self.workspace.folder / "drafts" / f"{each.id}.json"
                self._drafts[each.name] = Draft(path, Edit(each.name, each.settings, each.revision))
            self.edit(each.name).follow(each.settings, each.revision)
        self.refreshed.publish(None)
