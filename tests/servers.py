"""Throwaway database servers on loopback, from the system's programs."""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import psycopg
import pymysql
import pytest

from hull_tui.databases.settings import Database

HOST = "127.0.0.1"
OWNER = "nobody" if os.geteuid() == 0 else None  # the servers refuse to run as root
ORACLE_MYSQLD = shlex.split(os.environ.get("HULL_TEST_MYSQLD", ""))  # a command to run in place of MariaDB
_FOLDERS_OFF_THE_PATH = (
    "usr/lib/postgresql/*/bin",
    "usr/sbin",
    "opt/homebrew/opt/postgresql*/bin",
    "opt/homebrew/opt/mariadb*/bin",
    "usr/local/opt/postgresql*/bin",
    "usr/local/opt/mariadb*/bin",
)


def program(name, package):
    """Its path. A laptop may lack it, but CI must not."""
    folders = [str(folder) for pattern in _FOLDERS_OFF_THE_PATH for folder in sorted(Path("/").glob(pattern))[::-1]]
    if path := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *folders])):
        return path
    return lacking(f"{name} was not found; install {package}")


def lacking(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def mysql_series(count):
    """A table for MySQL's FROM, with the numbers from 1 in the column `seq`."""
    if not ORACLE_MYSQLD:
        return f"seq_1_to_{count}"
    return f"(WITH RECURSIVE s(seq) AS (SELECT 1 UNION ALL SELECT seq + 1 FROM s WHERE seq < {count}) TABLE s) series"


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def server_folder():
    """Not under pytest's folder, which OWNER cannot enter and whose path is too long for a socket."""
    with tempfile.TemporaryDirectory(prefix="hull-", dir="/tmp") as name:
        if OWNER:
            shutil.chown(name, OWNER)
        yield Path(name)


@contextmanager
def running(command, folder, probe, user=OWNER, stop=signal.SIGKILL):
    """Runs a server for the block, which starts once `probe` no longer raises."""
    log = folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, user=user, cwd=folder, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 60
        while True:
            try:
                probe()
                break
            except (OSError, psycopg.Error, pymysql.Error):
                if process.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"{command[0]} did not start:\n{log.read_text()}")
                time.sleep(0.05)
        yield process
    finally:
        process.send_signal(stop)
        process.wait()


def _prepare(command, folder):
    done = subprocess.run(command, user=OWNER, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def make_certificate(folder):
    """A self-signed one for localhost, which is thus its own authority. Returns its file and its key's."""
    certificate, key = folder / "server.crt", folder / "server.key"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", "/CN=localhost"]
    request += ["-addext", "subjectAltName=DNS:localhost", "-out", certificate, "-keyout", key]
    _prepare([program("openssl", "openssl"), *request], folder)
    key.chmod(0o600)
    return certificate, key


@dataclass
class Server:
    type: str
    port: int
    user: str
    socket: Path
    certificate: Path
    _daemon: dict = field(default_factory=dict, repr=False, compare=False)

    @contextmanager
    def run_by(self, command, folder, stop=signal.SIGKILL):
        with ExitStack() as stack:
            start = partial(running, command, folder, lambda: self.sql("SELECT 1"), stop=stop)
            self._daemon["start"] = lambda: stack.enter_context(start())
            self.start()
            yield self

    def start(self):
        """Unless it runs."""
        if "process" not in self._daemon:
            self._daemon["process"] = self._daemon["start"]()

    def stop(self, how):
        process = self._daemon.pop("process")
        process.send_signal(how)
        process.wait()

    def __getstate__(self):
        """Another process gets only the address."""
        return vars(self) | {"_daemon": {}}

    def sql(self, text, name=None):
        """Runs statements as the administrator, and returns the rows of the last one that has any."""
        rows = []
        with closing(self._connect(name)) as connection:
            cursor = connection.cursor()
            cursor.execute(text)
            while True:
                rows = list(cursor.fetchall()) if cursor.description else rows
                if not cursor.nextset():
                    return rows

    def _connect(self, name):
        login = {"host": HOST, "port": self.port, "user": self.user, "autocommit": True}
        if self.type == "postgres":
            return psycopg.connect(dbname=name or "postgres", sslmode="disable", client_encoding="utf8", **login)
        several = pymysql.constants.CLIENT.MULTI_STATEMENTS
        return pymysql.connect(database=name, client_flag=several, ssl_disabled=True, **login)

    def empty_database(self, options=""):
        name = f"test_{uuid.uuid4().hex[:12]}"
        self.sql(f"CREATE DATABASE {name} {options}")
        return Source(self, name)

    @contextmanager
    def new_database(self, options=""):
        yield (database := self.empty_database(options))
        self.sql(f"DROP DATABASE IF EXISTS {database.name}" + (" WITH (FORCE)" if self.type == "postgres" else ""))


@dataclass
class Source:
    """One database on a server."""

    server: Server
    name: str

    def sql(self, text):
        return self.server.sql(text, self.name)

    @property
    def settings(self):
        server = self.server
        return {"type": server.type, "host": HOST, "port": server.port, "name": self.name, "user": server.user}

    @property
    def database(self):
        return Database(**self.settings)


@contextmanager
def postgres_server():
    """`postgres` needs no password, `localhost` shows the server's own certificate, and other roles need passwords."""
    initdb = Path(program("initdb", "postgresql")).resolve()
    with server_folder() as folder:
        certificate, key = make_certificate(folder)
        server, data = Server("postgres", free_port(), "postgres", folder, certificate), folder / "data"
        _prepare([initdb, "--no-sync", "--no-locale", "-E", "UTF8", "-A", "trust", "-U", server.user, data], folder)
        rules = ["local all all trust", "host all postgres all trust", "hostssl all localhost all cert"]
        rules += ["host all all all scram-sha-256", "local replication all trust"]
        (data / "pg_hba.conf").write_text("\n".join(rules) + "\n")
        command = [initdb.with_name("postgres"), "-D", data, "-h", HOST, "-p", str(server.port), "-k", folder]
        command += ["--fsync=off", "--ssl=on", f"--ssl-cert-file={certificate}", f"--ssl-key-file={key}"]
        command += [f"--ssl-ca-file={certificate}"]
        with server.run_by(command, folder, stop=signal.SIGQUIT):
            yield server


@contextmanager
def mysql_server():
    """`root` needs no password."""
    daemon = ORACLE_MYSQLD or [program("mariadbd", "mariadb-server")]
    with server_folder() as folder:
        certificate, key = make_certificate(folder)
        server = Server("mysql", free_port(), "root", folder / "mysql.sock", certificate)
        options = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}"]
        if ORACLE_MYSQLD:
            options += ["--innodb-use-native-aio=0", "--skip-log-bin"]  # qemu has no asynchronous I/O
            _prepare([*daemon, *options, "--initialize-insecure"], folder)
            options += ["--mysqlx=0", "--cte-max-recursion-depth=1000000"]
        else:
            options += ["--innodb-log-file-size=16M"]
            install = program("mariadb-install-db", "mariadb-server")
            _prepare([install, *options, "--auth-root-authentication-method=normal", "--skip-test-db"], folder)
        options += [f"--bind-address={HOST}", f"--port={server.port}", f"--socket={server.socket}"]
        options += [f"--ssl-cert={certificate}", f"--ssl-key={key}", f"--ssl-ca={certificate}"]
        options += ["--character-set-server=utf8mb4", "--innodb-flush-log-at-trx-commit=0", "--max-allowed-packet=64M"]
        with server.run_by([*daemon, *options], folder):
            yield server
