"""The way into the hub, whichever storage it has."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from hull_tui.cancel import Cancel
from hull_tui.errors import CancelledError, hub_faults_explained
from hull_tui.hub.storage import MovedError, OnWait, Storage
from hull_tui.hub.storage.file import FileStorage
from hull_tui.hub.storage.folder import HubFolder
from hull_tui.hub.store import schema
from hull_tui.hub.store.migration import Importers
from hull_tui.hub.store.schema import Attributes, Entity
from hull_tui.hub.store.session import Session, connect, session_on
from hull_tui.hub.workers.lake_parts import LakeWorkers
from hull_tui.hub.workers.pool import Workers

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from hull_tui.hub.storage.lake.storage import LakeStorage


class Hub:
    def __init__(
        self,
        folder: Path,
        was_used: Callable[[], bool],
        importers: Callable[[], Importers],
        workers: Callable[[Cancel], Workers],
    ) -> None:
        """Prepare the hub in `folder`. `was_used` tells a lost hub from a new one; a migration needs `importers`."""
        self._workers = workers  # for a session that is no run's
        self.folder = HubFolder(folder)
        self.file = FileStorage(self.folder, was_used, importers)
        self._lake: LakeStorage | None = None
        self._choosing = threading.Lock()
        self._storages: WeakKeyDictionary[Session, Storage] = WeakKeyDictionary()
        self._scratch: DuckDBPyConnection | None = None
        self._attributes: dict[str, tuple[int, Attributes]] = {}
        self.is_merging = False  # a run in this process is writing, after it made segments and computations current

    @property
    def is_in_lake(self) -> bool:
        return self.folder.lake_file.exists()

    @property
    def storage(self) -> Storage:
        """The one in use now. Another process may move the hub at any time."""
        if not self.is_in_lake and not self._lake:
            return self.file
        from hull_tui.hub.storage.lake.address import LakeAddress
        from hull_tui.hub.storage.lake.storage import LakeStorage

        with self._choosing:
            address = LakeAddress.read(self.folder.lake_file)
            if address != (self._lake and self._lake.address):
                self.close()
                self._lake = LakeStorage(self.folder, address) if address else None
            return self._lake or self.file

    @contextmanager
    def session(
        self, cancel: Cancel, writing: bool = False, on_wait: OnWait = lambda: None, workers: Workers | None = None
    ) -> Iterator[Session]:
        """Open a session. Threads share the hub, one writing at a time. Never nest two, or hold one across I/O."""
        with hub_faults_explained(), ExitStack() as stack:
            while True:
                with suppress(MovedError), ExitStack() as attempt:
                    storage = self.storage
                    session = attempt.enter_context(storage.session(cancel, on_wait))
                    self._storages[session] = storage
                    if (lake := self._lake) and storage is lake:
                        helpers = LakeWorkers(workers or self._workers(cancel), lake.address, self.folder)
                        attempt.enter_context(helpers.serving(session))
                    if writing:
                        attempt.enter_context(self.writing(session, on_wait))
                    stack.enter_context(attempt.pop_all())
                    break
            yield session

    def writing(self, session: Session, on_wait: OnWait = lambda: None) -> AbstractContextManager[None]:
        return self._storages[session].writing(session, on_wait)

    def copied_to(self, target: Path, cancel: Cancel, on_wait: OnWait) -> AbstractContextManager[None]:
        """Copy the hub into a folder, as a file. Nobody writes until the block ends."""
        return self.storage.copied_to(target, cancel, on_wait)

    def close(self) -> None:
        if self._lake:
            self._lake.close()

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
