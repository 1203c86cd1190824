"""Small disks that a test mounts for itself. They live in a namespace of its own, and go when it ends."""

import importlib
import os
import pickle
import subprocess
import sys
from functools import wraps
from pathlib import Path

from tests.servers import lacking, program


def unshare(*options):
    """The start of a command that runs in a new user namespace."""
    command = [program("unshare", "util-linux"), "--user", *options]
    if (tried := subprocess.run([*command, "true"], capture_output=True, text=True)).returncode:
        lacking(f"There are no user namespaces here: {tried.stderr}")
    return command


def with_own_mounts(test):
    """The test's body runs in another process, which may mount. Its fixtures get there by pickle."""

    @wraps(test)
    def outside(**fixtures):
        command = [*unshare("--map-root-user", "--mount"), sys.executable, "-m", __name__]
        call = pickle.dumps((test.__module__, test.__name__, fixtures))
        done = subprocess.run(command, input=call, capture_output=True, cwd=Path(__file__).parents[2], timeout=600)
        assert done.returncode == 0, done.stderr.decode()

    return outside


class Disk:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self._mount("-t", "tmpfs", "-o", "size=48m", "tmpfs")

    def fill(self, leaving=0):
        """All but so many kilobytes."""
        self.free()
        space = os.statvfs(self.folder)
        with (self.folder / "ballast").open("wb") as ballast:
            os.posix_fallocate(ballast.fileno(), 0, space.f_bavail * space.f_frsize - leaving * 1024)

    def free(self):
        (self.folder / "ballast").unlink(missing_ok=True)

    def make_read_only(self):
        self._mount("-o", "remount,bind,ro")

    def _mount(self, *options):
        subprocess.run([program("mount", "mount"), "--no-mtab", *options, self.folder], check=True)


if __name__ == "__main__":
    module, name, fixtures = pickle.load(sys.stdin.buffer)
    getattr(importlib.import_module(module), name).__wrapped__(**fixtures)
