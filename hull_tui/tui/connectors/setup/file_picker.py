"""A dialog that walks through folders to a file."""

import os
from pathlib import Path

from rich.text import Text

from hull_tui.api import HullError
from hull_tui.api.uploads import is_upload
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import cell, problem
from hull_tui.tui.theme import ACCENT
from hull_tui.tui.widgets.chooser import Choose
from hull_tui.tui.widgets.frame import set_title

_MOST_LISTED = 5000


class FilePicker(Choose):
    """Answers with the path of a file that has one of the endings."""

    HELP = "It lists folders, and the files that can be imported. A path or a glob can also be typed into the form."

    def __init__(self, near: str, endings: tuple[str, ...]) -> None:
        super().__init__("Choose a file", {}, "Reading the folder…")
        self._near, self._endings, self._job = near, endings, Job(self)

    def on_mount(self) -> None:
        self._list.add_class("frame")
        near = Path(os.path.expanduser(self._near))  # noqa: PTH111
        self._open(near.parent if self._near and not is_upload(self._near) else Path.cwd())

    def choose(self, key: str | None) -> None:
        if key and key.endswith(os.sep):
            self._open(Path(key))
        elif not self._job.running:
            self.answer(key)

    def _open(self, folder: Path) -> None:
        self._job.start(lambda _: self._read(folder), lambda found: self._show(*found), self._failed)

    def _read(self, folder: Path) -> tuple[Path, dict[str, Text]]:
        folder = next(each for each in (folder.absolute(), *folder.absolute().parents) if each.is_dir())
        entries = sorted((each for each in os.scandir(folder) if each.name[0] != "."), key=lambda e: e.name.casefold())
        files = {e.path: cell(e.name) for e in entries if e.name.lower().endswith(self._endings) and not e.is_dir()}
        folders = {e.path + os.sep: cell(f"{e.name}/", style=ACCENT) for e in entries if e.is_dir()}
        listed = [*files.items(), *folders.items()][:_MOST_LISTED]
        return folder, dict([(f"{folder.parent}{os.sep}", cell("../", style=ACCENT)), *listed])

    def _show(self, folder: Path, entries: dict[str, Text]) -> None:
        self._list.action_clear()
        self._list.show(entries)
        self._list.select(list(entries)[min(1, len(entries) - 1)])
        set_title(self._list, cell(str(folder)[-60:]))

    def _failed(self, error: HullError) -> None:
        self.notify(problem(error).plain, severity="error", markup=False)
