"""The way into the hub, whichever storage it has."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from hull_tui.cancel import Cancel
from hull_tui.errors import CancelledError, hub_faults_explained
from hull_tui.hub.storage import OnWait, Storage
from hull_tui.hub.storage.file import FileStorage
from hull_tui.hub.storage.folder import FILE as FILE
from hull_tui.hub.storage.folder import HubFolder
from hull_tui.hub.store import schema
from hull_tui.hub.store.migration import Importers
from hull_tui.hub.store.schema import Attributes, Entity
from hull_tui.hub.store.session import Session, connect, session_on

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class Hub:
    def __init__(self, folder: Path, was_used: Callable[[], bool], importers: Callable[[], Importers]) -> None:
        """Prepare the hub in `folder`. `was_used` tells a lost hub from a new one; a migration needs `importers`."""
        self.folder = HubFolder(folder)
        self._storage: Storage = FileStorage(self.folder, was_used, importers)
        self._scratch: DuckDBPyConnection | None = None
        self._attributes: dict[str, tuple[int, Attributes]] = {}

    @contextmanager
    def session(self, cancel: Cancel, writing: bool = False, on_wait: OnWait = lambda: None) -> Iterator[Session]:
        """Open a session. Threads share the hub, one writing at a time. Never nest two, or hold one across I/O."""
        with hub_faults_explained(), ExitStack() as stack:
            session = stack.enter_context(self._storage.session(cancel, on_wait))
            if writing:
                stack.enter_context(self.writing(session, on_wait))
            yield session

    def writing(self, session: Session, on_wait: OnWait = lambda: None) -> AbstractContextManager[None]:
        return self._storage.writing(session, on_wait)

    def copied_to(self, target: Path, cancel: Cancel, on_wait: OnWait) -> AbstractContextManager[None]:
        """Copy the hub into a folder, as a file. Nobody writes until the block ends."""
        return self._storage.copied_to(target, cancel, on_wait)

    def close(self) -> None:
        self._storage.close()

    def rewrite_on_close(self) -> None:
        """Have the hub written anew when its sessions end, even after a crash. Until then deleted rows stay in it."""
        self.folder.rewrite_mark.write_text("")

    @property
    def awaits_rewrite(self) -> bool:
        return self.folder.rewrite_mark.exists()

    def head(self) -> int:
        """The newest commit's number, without opening the hub. After a crash it lags until the hub is next opened."""
        return self.folder.head()

    def changed_at(self) -> datetime | None:
        """When the newest commit was made, without opening the hub."""
        return self.folder.changed_at()

    @contextmanager
    def scratch(self, cancel: Cancel) -> Iterator[Session]:
        """Open a session on an empty database in memory, which needs no lock and stays open for frequent previews."""
        self._scratch = self._scratch or connect(None, self.folder.spools)
        with hub_faults_explained(), session_on(self._scratch, cancel) as session:
            yield session

    def attributes_if_free(self, entity: Entity) -> Attributes | None:
        """The entity's attributes, cached until the next commit, or None if reading them would mean waiting."""
        newest, impatient = self.head(), Cancel()
        if self._attributes.get(entity.name, (None,))[0] != newest:
            try:
                with self.session(impatient, on_wait=impatient.request) as session:
                    self._attributes[entity.name] = newest, schema.attributes_of(session, entity)
            except CancelledError:
                return None
        return self._attributes[entity.name][1]

    def spool_folder(self) -> AbstractContextManager[Path]:
        """Make a temporary folder that the hub may read and write."""
        return self.folder.spool_folder()
