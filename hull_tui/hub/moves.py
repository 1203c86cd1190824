"""Moving the hub from its file to a lake, and back.

One rename is the switch, so a kill leaves the hub whole on one side. A lake that is not in use, because its move is not
finished or the hub has left it, stays noted in the workspace until it is deleted.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from filelock import FileLock

from hull_tui.cancel import Cancel
from hull_tui.errors import AlreadyRunningError, HullError, UsageError, hub_faults_explained
from hull_tui.hub.access import Hub
from hull_tui.hub.storage import OnWait
from hull_tui.hub.storage.folder import FILE, HubFolder
from hull_tui.hub.storage.lake import copies
from hull_tui.hub.storage.lake.address import Credentials, LakeAddress
from hull_tui.hub.storage.lake.storage import LakeStorage
from hull_tui.hub.storage.locks import try_lock

_READER_SECONDS = 60


def move_to_lake(hub: Hub, lake: LakeAddress, credentials: Credentials, cancel: Cancel, on_wait: OnWait) -> None:
    folder = hub.folder
    with _only_move(folder), hub_faults_explained():
        if folder.lake_file.exists():
            raise UsageError("The hub is in a lake already.")
        remove_unused_lake(folder, cancel)
        with hub.session(cancel, on_wait=on_wait):
            pass  # it creates, migrates or refuses the file
        try:
            copies.create(folder, lake, credentials, Cancel())
            # Noted only now, since a lake that cannot be reached could not be deleted either.
            lake.write(folder.unused_lake_file)
            with hub.file.closed(cancel, on_wait):
                copies.copy_to_lake(folder, lake, credentials, cancel)
                cancel.check()
                folder.switch(folder.unused_lake_file, folder.lake_file)
                folder.remove_file()
        except HullError:
            with suppress(HullError):
                remove_unused_lake(folder, Cancel(), credentials)
                _remove_folder(lake)
            raise


def move_to_file(hub: Hub, cancel: Cancel, on_wait: OnWait) -> None:
    """Also deletes the lake, as an erasure would no longer reach it."""
    folder = hub.folder
    with _only_move(folder), hub_faults_explained():
        if isinstance(storage := hub.storage, LakeStorage):
            with hub.session(cancel):
                pass  # it refuses a lake that is not this workspace's, or has lost changes
            with storage.turn(cancel, on_wait), folder.spool_folder() as spool:
                copies.copy_to_file(folder, storage.address, spool / FILE, cancel)
                folder.remove_file()
                folder.switch(spool / FILE, folder.file)
                cancel.check()
                folder.switch(folder.lake_file, folder.unused_lake_file)
            storage.close()
            storage.readers.outwait(_READER_SECONDS, Cancel())
        elif not folder.unused_lake_file.exists():
            raise UsageError("The hub is in its file already.")
        remove_unused_lake(folder, Cancel())


def checked_new_address(hub: Hub, lake: LakeAddress, credentials: Credentials, cancel: Cancel) -> LakeAddress:
    """Check that this is another way to reach the hub's lake, and give the address to keep."""
    current = LakeAddress.read(hub.folder.lake_file)
    if not current or current.data_path != lake.data_path:
        raise UsageError("The hub is in another lake, and has to leave that first.", remedy="move_to_file")
    lake = replace(lake, name=current.name, workspace=current.workspace)
    copies.check_opens(hub.folder, lake, credentials, cancel)
    return lake


def remove_unused_lake(folder: HubFolder, cancel: Cancel, credentials: Credentials | None = None) -> None:
    if not (lake := LakeAddress.read(folder.unused_lake_file)):
        return
    try:
        copies.destroy(folder, lake, credentials or lake.credentials(cancel), cancel)
    except HullError as error:
        message = (
            f"The hub is in its file, but the lake {lake.name}, which is not in use, could not be deleted: {error}"
        )
        hint = f"Try again, or delete that schema and {lake.files} yourself, and then {folder.unused_lake_file}."
        raise HullError(message, hint) from None
    _remove_folder(lake)
    folder.unused_lake_file.unlink()


def _remove_folder(lake: LakeAddress) -> None:
    if not lake.is_on_s3:
        shutil.rmtree(lake.files, ignore_errors=True)


@contextmanager
def _only_move(folder: HubFolder) -> Iterator[None]:
    lock = FileLock(folder.locks / "move.lock")
    if not try_lock(lock):
        raise AlreadyRunningError("The hub is being moved already.")
    try:
        yield
    finally:
        lock.release()
