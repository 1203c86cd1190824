"""What a front works on: a workspace's operations, and the few jobs that depend on where that workspace is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from hull_tui.api.calls import OnProgress, OnWait, ignore
from hull_tui.api.drafts import DRAFTS
from hull_tui.api.queries import SavedFile
from hull_tui.api.removals import Erasure
from hull_tui.api.scheduler import OnEvent
from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.hub.queries.profiles import ProfileList
from hull_tui.messages import Message
from hull_tui.settings.model import Settings
from hull_tui.settings.readers import anchored, expanded


class Backend(ABC):
    """Paths that its methods take are on the front's machine. Each method may block, and no attribute does."""

    workspace: Workspace  # of which a front uses only the declared operations
    drafts: Path  # the folder for unsaved edits
    place: str  # its folder or URL, for people
    server: str = ""  # its URL, if the workspace is on one
    demo: Path | None = None  # its folder, if the workspace is the demo
    outlives_front: bool = False  # whether runs go on after the front has ended

    @abstractmethod
    def file_to_import(self, path: str, cancel: Cancel, on_progress: OnProgress = ignore) -> str:
        """The path under which the workspace reads this file, or the files of this glob."""

    @abstractmethod
    def from_file(self, named: Mapping[str, Settings], file: Path) -> dict[str, Settings]:
        """A settings file's settings, with their paths as the workspace needs them."""

    @abstractmethod
    def with_files(
        self, settings: Settings, saved: Settings, cancel: Cancel, on_progress: OnProgress = ignore
    ) -> Settings:
        """An edit of `saved`, with the paths that were typed into it as the workspace needs them."""

    @abstractmethod
    def save_result(
        self, what: str | ProfileList, path: str, cancel: Cancel, replace: bool, bom: bool, on_wait: OnWait
    ) -> SavedFile:
        """Write all rows of a query or a list to a file. Without `replace`, one that is there raises FileTakenError."""

    @abstractmethod
    def back_up(self, folder: str, cancel: Cancel, on_wait: OnWait) -> str:
        """Copy the workspace to a folder on the workspace's own machine. Returns where that is, for people."""

    @abstractmethod
    def erase(self, hull_id: int, cancel: Cancel, on_wait: OnWait = ignore) -> Erasure:
        """Erase a user, also from the drafts."""

    @abstractmethod
    def attend(self, cancel: Cancel, on_event: OnEvent) -> None:
        """For an open TUI, until `cancel`: see that due runs start, and tell of the runs that it has not started."""

    @abstractmethod
    def send_alerts(self, cancel: Cancel, about_to_run: Sequence[str], post: bool) -> Message | None:
        """See that due alerts are queued, and with `post` that they are sent. Returns why some have to wait."""

    def close(self) -> None:
        self.workspace.close()


class LocalBackend(Backend):
    """A workspace on this machine, whose work this process does."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.drafts = workspace, workspace.folder / DRAFTS
        self.place = str(workspace.folder)
        self.demo = workspace.folder if workspace.is_demo else None

    def file_to_import(self, path: str, cancel: Cancel, on_progress: OnProgress = ignore) -> str:
        from hull_tui.connectors.sources.file.paths import matching_files

        matching_files(path)
        return anchored(path, Path.cwd())

    def from_file(self, named: Mapping[str, Settings], file: Path) -> dict[str, Settings]:
        return {name: settings.anchored(file.parent) for name, settings in named.items()}

    def with_files(
        self, settings: Settings, saved: Settings, cancel: Cancel, on_progress: OnProgress = ignore
    ) -> Settings:
        return settings.anchored(Path.cwd())

    def save_result(
        self, what: str | ProfileList, path: str, cancel: Cancel, replace: bool, bom: bool, on_wait: OnWait
    ) -> SavedFile:
        return self.workspace.queries.save(what, path, cancel, replace, bom, on_wait)

    def back_up(self, folder: str, cancel: Cancel, on_wait: OnWait) -> str:
        self.workspace.back_up(str(expanded(folder).absolute()), cancel, on_wait)
        return folder

    def erase(self, hull_id: int, cancel: Cancel, on_wait: OnWait = ignore) -> Erasure:
        return self.workspace.removals.erase(hull_id, cancel, on_wait=on_wait)

    def attend(self, cancel: Cancel, on_event: OnEvent) -> None:
        self.workspace.scheduler.run(cancel, on_event)

    def send_alerts(self, cancel: Cancel, about_to_run: Sequence[str], post: bool) -> Message | None:
        alerts = self.workspace.alerts
        return alerts.post_waiting(cancel) if alerts.note_changes(about_to_run) and post else None
