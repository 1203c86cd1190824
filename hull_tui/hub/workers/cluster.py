"""The connection to a Dask scheduler. No call waits without a limit, or misses a cancel."""

import logging
import pickle
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar
from uuid import uuid4

from distributed import Client, KilledWorker, Security

from hull_tui.cancel import Cancel
from hull_tui.detached import detached
from hull_tui.errors import CancelledError, HullError
from hull_tui.hub.workers.part import MOST_AT_ONCE, Answer, Part, Request, WorkersError, versions
from hull_tui.hub.workers.task import run_part
from hull_tui.settings.readers import SchedulerAddress

Result = TypeVar("Result")

CONNECT_SECONDS = 10.0
RESTART_SECONDS = 15.0  # for a worker to come back, once none is left
ANSWER_SECONDS = 30.0
PART_SECONDS = 300.0  # in the queue and at work
_POLL_SECONDS, _ROLL_CALL_SECONDS = 0.02, 1.0

# Dask would write across the TUI's screen. What matters of it reaches the run's log as a reason.
for _name in ("distributed", "distributed.client", "distributed.gc", "tornado", "tornado.application"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)
warnings.filterwarnings("ignore", module=r"distributed\.")


class Cluster:
    def __init__(self, address: str, cancel: Cancel) -> None:
        self._address = address
        self._client = self._ask(self._connect, cancel, discard=_close)
        self._last_roll_call = self._last_manned = time.monotonic()
        try:
            if not (threads := self._count_threads(cancel)):
                raise WorkersError(f"the scheduler {address} has no workers")
        except BaseException:
            self.close()
            raise
        self.threads = threads
        self.most_at_once = min(threads + 1, MOST_AT_ONCE)
        self._slots = threading.Semaphore(self.most_at_once)

    def close(self) -> None:
        _close(self._client)

    def run(self, part: Part, cancel: Cancel) -> bool:
        """Have a worker do the part, and fetch its files. Returns False if a user's SQL failed there."""
        with self._slots:
            cancel.check()
            files = {file.name: file.read_bytes() for file in part.inputs}
            answer = self._answer(Request(versions(), pickle.dumps((part.work, part.lake)), files), cancel)
            if answer.fault:
                raise WorkersError(answer.fault)
            for name, content in answer.files.items():
                (part.folder / name).write_bytes(content)
        return not answer.is_refused

    def _answer(self, request: Request, cancel: Cancel) -> Answer:
        # The rows are in the task itself, so that the scheduler can give it to another worker if one is killed.
        future = self._ask(lambda: self._client.submit(run_part, request, key=f"hull-{uuid4().hex}"), cancel)
        try:
            deadline = time.monotonic() + PART_SECONDS
            while not future.done():
                if time.monotonic() > deadline:
                    raise WorkersError(f"no worker has finished a part in {PART_SECONDS:.0f} s")
                self._check_manned(cancel)
                cancel.sleep(_POLL_SECONDS)
            answer: Answer = self._ask(future.result, cancel)
            return answer
        finally:
            future.release()

    def _connect(self) -> Client:
        is_tls = self._address.startswith("tls://")
        security = Security(require_encryption=is_tls)  # the certificates are those of Dask's own configuration
        if is_tls and not (security.tls_ca_file and security.tls_client_cert):
            raise WorkersError("Dask's configuration on this machine names no TLS authority or client certificate")
        return Client(
            self._address, timeout=CONNECT_SECONDS, security=security, set_as_default=False, direct_to_workers=False
        )

    def _count_threads(self, cancel: Cancel) -> int:
        workers: dict[str, int] = self._ask(self._client.nthreads, cancel)
        for address in workers:
            try:
                SchedulerAddress().read(address)
            except ValueError:
                raise WorkersError(f"the worker {address} is beyond loopback, and has no TLS") from None
        return sum(workers.values())

    def _check_manned(self, cancel: Cancel) -> None:
        if (now := time.monotonic()) > self._last_roll_call + _ROLL_CALL_SECONDS:
            self._last_roll_call = now
            if self._count_threads(cancel):
                self._last_manned = now
            elif now > self._last_manned + RESTART_SECONDS:
                raise WorkersError(f"the scheduler {self._address} has lost its workers")

    def _ask(
        self, call: Callable[[], Result], cancel: Cancel, discard: Callable[[Result], object] = lambda result: None
    ) -> Result:
        silent = HullError(f"the scheduler {self._address} does not answer")
        try:
            return detached(call, cancel, (ANSWER_SECONDS, silent), discard)
        except (CancelledError, WorkersError):
            raise
        except KilledWorker:
            raise WorkersError("one part has killed several workers, which may lack memory") from None
        except (HullError, OSError) as error:
            reason = f" ({error.__cause__ or error})" if "SSL" in repr(error.__cause__ or error) else ""
            raise WorkersError(silent.message + reason) from None
        except Exception as error:  # such as that of a scheduler or worker without hull
            reason = str(error).partition("\n")[0].rstrip(".")
            raise WorkersError(f"Dask failed with {type(error).__name__}: {reason}") from None


def _close(client: Client) -> None:
    with suppress(Exception):
        client.close(timeout=2)
