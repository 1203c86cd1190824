"""A real Dask scheduler with worker processes, on loopback."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from hull_tui.hub.storage.lake.connection import EXTENSIONS_VARIABLE
from tests import lakes, servers
from tests.driver import wait_until

# Unless it is told a host, Dask finds its own by way of an address outside.
_ON_LOOPBACK = ["--host", servers.HOST, "--no-dashboard", "--dashboard-address", f"{servers.HOST}:0"]


class Cluster:
    def __init__(self, folder, protocol, environment):
        self.port = servers.free_port()
        self.address = f"{protocol}://localhost:{self.port}"
        self.scratch, self.log = folder / "scratch", folder / "dask.log"
        self.workers = []
        self._processes = []
        self._environment = {EXTENSIONS_VARIABLE: str(lakes.EXTENSIONS)} | environment
        self._options = [*_ON_LOOPBACK, "--protocol", protocol]
        self.log.touch()
        self.scheduler = self._start("scheduler", "--port", str(self.port))

    def add_workers(self, count, **environment):
        """They have no nanny, so one that is killed stays dead."""
        wanted = self._count_registered() + count
        options = ["--no-nanny", "--nthreads", "1", "--memory-limit", "0", "--local-directory", str(self.scratch)]
        self.workers += [self._start("worker", self.address, *options, **environment) for _ in range(count)]
        wait_until(lambda: self._count_registered() >= wanted and self._is_listening(), 120)

    def stop(self):
        for process in self._processes:
            process.send_signal(signal.SIGKILL)
            process.wait()

    def cpu_seconds(self):
        """Those of the scheduler, and those of all workers."""
        import psutil

        scheduler, *workers = (sum(psutil.Process(p.pid).cpu_times()[:2]) for p in [self.scheduler, *self.workers])
        return scheduler, sum(workers)

    def _start(self, role, *arguments, **environment):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *self._options]
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])} | self._environment | environment
        with self.log.open("a") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "cwd": self.log.parent}
            self._processes.append(subprocess.Popen(command, env=environment, **options))
        return self._processes[-1]

    def _count_registered(self):
        assert self.scheduler.poll() is None, self.log.read_text()
        return self.log.read_text().count("Registered to:")

    def _is_listening(self):
        with suppress(OSError), socket.create_connection((servers.HOST, self.port)):
            return True
        return False


@contextmanager
def dask_cluster(workers=2, protocol="tcp", **environment):
    with servers.server_folder() as folder:
        cluster = Cluster(folder, protocol, environment)
        try:
            cluster.add_workers(workers)
            yield cluster
        finally:
            cluster.stop()
