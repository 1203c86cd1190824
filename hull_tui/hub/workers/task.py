"""The one function that a worker runs."""

import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from distributed import get_worker
from distributed.diskutils import WorkSpace

from hull_tui.cancel import Cancel
from hull_tui.errors import HullError, QueryError, explained
from hull_tui.hub.storage.lake.address import Credentials, LakeAddress
from hull_tui.hub.storage.lake.connection import attached, lake_session
from hull_tui.hub.store.session import Session, connect, session_on
from hull_tui.hub.workers.part import Answer, Request, versions

PASSWORD_VARIABLE, S3_SECRET_VARIABLE = "HULL_LAKE_PASSWORD", "HULL_LAKE_S3_SECRET"

_VERSIONS = versions()  # of the code that is loaded, whatever is installed later


def run_part(request: Request) -> Answer:
    """Do a part. It never raises: Dask would log the error, which may quote a customer's value."""
    worker = get_worker()
    for name, wanted in request.versions.items():
        if (found := _VERSIONS.get(name)) != wanted:
            return Answer(fault=f"the worker {worker.address} has {name} {found}, and this machine has {wanted}")
    try:
        work, lake = pickle.loads(request.pickled)
        with _scratch_folder() as folder:
            for name, content in request.files.items():
                (folder / name).write_bytes(content)
            with _session(folder, lake) as session:
                work(session, folder)
            made = [file for file in folder.iterdir() if file.is_file() and file.name not in request.files]
            return Answer({file.name: file.read_bytes() for file in made})
    except QueryError:
        return Answer(is_refused=True)
    except Exception as error:
        return Answer(fault=f"the worker {worker.address} says: {explained(error).message.rstrip('.')}")


class _TaskCancel(Cancel):
    """Requested once nobody waits for the task, as after a cancel or the writer's death. Dask stops no running one."""

    def __init__(self) -> None:
        super().__init__()
        worker = get_worker()
        self._task = worker.state.tasks[worker.get_current_task()]

    @property
    def requested(self) -> bool:
        return bool(self._task.state == "cancelled")


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    """Dask deletes those of killed workers whenever it makes one, and whenever a worker starts."""
    made = WorkSpace(str(Path(get_worker().local_directory).parent)).new_work_dir(prefix="hull-")
    try:
        yield Path(made.dir_path)
    finally:
        made.release()


@contextmanager
def _session(folder: Path, lake: LakeAddress | None) -> Iterator[Session]:
    """A session that is confined as the writer's are: to the folder, and the lake."""
    cancel = _TaskCancel()
    if not lake:
        with connect(None, folder) as connection, session_on(connection, cancel) as session:
            yield session
        return
    password = _secret_in(PASSWORD_VARIABLE, is_needed=bool(lake.password_env or lake.password_in_keyring))
    credentials = Credentials(password, _secret_in(S3_SECRET_VARIABLE, is_needed=lake.is_on_s3))
    with (
        attached(lake, credentials, folder / "spill", [folder]) as connection,
        lake_session(connection, lake, credentials, cancel) as session,
    ):
        yield session


def _secret_in(variable: str, is_needed: bool) -> str:
    if is_needed and variable not in os.environ:
        raise HullError(f"Its environment has no {variable}.")
    return os.environ.get(variable, "")
