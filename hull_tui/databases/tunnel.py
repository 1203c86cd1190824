"""A tunnel through the system's `ssh`, which knows the user's config, agent and host keys."""

import os
import select
import socket
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hull_tui.cancel import Cancel
from hull_tui.databases.failures import UnavailableError, sentence
from hull_tui.databases.settings import Database, Ssh
from hull_tui.errors import HullError
from hull_tui.settings.readers import expanded

LOOPBACK = "127.0.0.1"

_OPTIONS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "ExitOnForwardFailure=yes",
    "ConnectTimeout=10",
    "ServerAliveInterval=15",
    "LogLevel=INFO",
    "ControlPath=none",  # a shared master would keep the forwarding after we are done
    "PermitLocalCommand=yes",
    # Runs once the port listens. It says so, then ends ssh when our pipe closes, even if hull was killed.
    "LocalCommand=echo; exec 3<&0; (read line <&3; kill $PPID) >/dev/null 2>&1 &",
)


@contextmanager
def tunnel(database: Database, cancel: Cancel) -> Iterator[tuple[int, Callable[[], str]]]:
    """Open a tunnel. Yields the local port that leads to the database, and a way to read what ssh has said."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryFile("a+", errors="replace") as log:

        def said() -> str:
            log.seek(0)
            return log.read()

        try:
            # In a session of its own, Ctrl-C spares it, and the cancel can still reach the server.
            ssh = subprocess.Popen(
                _command(database, port),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
                env=os.environ | {"SHELL": "/bin/sh"},  # for the LocalCommand
            )
        except OSError as error:
            raise HullError(f"ssh could not be started: {error.strerror}.", "Install an OpenSSH client.") from error
        with ssh:
            assert ssh.stdin and ssh.stdout
            try:
                while not select.select([ssh.stdout], [], [], 0.05)[0]:
                    cancel.check()
                if not ssh.stdout.read(1):
                    ssh.wait()
                    raise _failure(database.ssh, said())
                yield port, said
            finally:
                ssh.stdin.close()
                ssh.terminate()


def _command(database: Database, port: int) -> list[str]:
    ssh, host, far_port = database.ssh, database.host, database.effective_port
    target = database.engine.socket_file(host, far_port) if host.startswith("/") else f"[{host}]:{far_port}"
    command = ["ssh", "-N", "-L", f"{LOOPBACK}:{port}:{target}", *(f"-o{option}" for option in _OPTIONS)]
    if ssh.port:
        command += ["-p", str(ssh.port)]
    if ssh.user:
        command += ["-l", ssh.user]
    if ssh.key_file:
        command += ["-i", str(expanded(ssh.key_file))]
    return [*command, "--", ssh.host]


def _failure(ssh: Ssh, said: str) -> HullError:
    detail = sentence(said.strip().rpartition("\n")[2] or "ssh ended without a word")
    if "HAS CHANGED" in said:
        return HullError(
            f"The SSH host key of {ssh.host} is not the one in your known_hosts.",
            "Ask its administrator whether it was replaced before you remove the old one with `ssh-keygen -R`.",
        )
    if "Host key verification failed" in said:
        port = f"-p {ssh.port} " if ssh.port else ""
        return HullError(
            f"The SSH host key of {ssh.host} is not known.",
            f"Run `ssh {port}{ssh.host}` once, and accept the key if its fingerprint is right.",
        )
    if "Permission denied" in said:
        return HullError(
            f"The SSH login at {ssh.host} was refused: {detail}",
            "Check the SSH user and key file. A key with a passphrase must be in your agent (`ssh-add`).",
        )
    return UnavailableError(f"The SSH tunnel through {ssh.host} failed: {detail}", "Check the SSH host and port.")
