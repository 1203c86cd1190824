"""Noticing changes. Opening the hub keeps other processes out of it, so a pane looks only when there is news."""

from collections.abc import Callable

from textual.dom import DOMNode

from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import hint
from hull_tui.tui.widgets.frame import Note

_WAITING = "The hub is busy with another run. This carries on as soon as that is done."


class Watch:
    def __init__(self, owner: DOMNode, version: Callable[[], object], changed: Callable[[], object]) -> None:
        self._job = Job(owner)
        self._version, self._changed = version, changed
        self._seen: object = None

    def check(self) -> None:
        self._job.poll(lambda _: self._version(), self._compare)

    def _compare(self, version: object) -> None:
        if version != self._seen:
            self._seen = version
            self._changed()


def waiting(note: Note) -> Callable[[], None]:
    """An `on_wait` for a job's thread."""

    def say() -> None:
        note.call_later(note.say, hint(_WAITING))

    return say
