"""Where the hub's tables are kept. Everything else in `hub` is the same SQL on any storage."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from hull_tui.cancel import Cancel
from hull_tui.errors import HullError
from hull_tui.hub.store.session import Session

OnWait = Callable[[], None]


class MovedError(HullError):
    """The hub has left this storage."""

    def __init__(self) -> None:
        super().__init__("The hub was moved meanwhile.", "Nothing is lost; try again.")


class Storage(Protocol):
    def session(self, cancel: Cancel, on_wait: OnWait) -> AbstractContextManager[Session]:
        """Open a session. When sessions end, the storage does the rewrite that the hub's folder may ask for."""

    def writing(self, session: Session, on_wait: OnWait) -> AbstractContextManager[None]:
        """Wait until the session is the only writer, in any thread or process."""

    @property
    def has_writer(self) -> bool:
        """Whether somebody is writing whom a reader should not wait for."""

    def copied_to(self, target: Path, cancel: Cancel, on_wait: OnWait) -> AbstractContextManager[None]:
        """Copy the hub into a folder, as a file. Nobody writes until the block ends."""
