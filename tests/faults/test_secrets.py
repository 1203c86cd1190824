"""No password or secret gets into the workspace, a backup, any output, or the arguments of a process."""

import subprocess
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest

from hull_tui.cancel import Cancel
from tests.connectors.destinations.delivery.receiver import listening
from tests.connectors.sources.firehose.sender import body_of, headers_of, hull_serve, signed, traits
from tests.databases.test_tunnel import bastion, known_hosts
from tests.driver import files_holding, hull, wait_until
from tests.faults.processes import started
from tests.servers import free_port, program
from tests.tui.conftest import vault
from tests.tui.driver import using

__all__ = ["bastion", "known_hosts", "vault"]

# Every secret has this in it, which no quoting or escaping changes.
CORE = "zq8Hunter7kx"
PASSWORD, WRONG = f"p@ss 'w\"%s;é=/#{CORE}", f"wrong:{CORE}@%"
SECRET = f"a secret {CORE} of some length"


@pytest.fixture(autouse=True)
def workspace_holds_none(space, tmp_path):
    yield
    space.workspace.back_up(str(tmp_path / "copy"), Cancel())
    assert files_holding(CORE, space.workspace.folder) + files_holding(CORE, tmp_path / "copy") == []


def discreet(*arguments, **options):
    done = hull(*arguments, **options)
    assert CORE not in done.stdout + done.stderr
    return done.stdout + done.stderr


def guarded(source):
    """Its settings, for a user who has PASSWORD."""
    user, literal = source.name, PASSWORD.replace("'", "''")
    if source.server.type == "mysql":
        source.sql(f"CREATE USER {user} IDENTIFIED BY '{literal}'; GRANT SELECT ON {source.name}.* TO {user}")
    else:
        source.sql(f"CREATE USER {user} PASSWORD '{literal}'; GRANT ALL ON SCHEMA public TO {user}")
    return source.settings | {"user": user}


def test_runs_that_succeed_and_fail(space, postgres, mysql, monkeypatch):
    for name, value in {"RIGHT": PASSWORD, "WRONG": WRONG, "SECRET": SECRET, "NO_HEADER": f"{SECRET}\né"}.items():
        monkeypatch.setenv(name, value)
    logins = {"postgres": guarded(postgres), "mysql": guarded(mysql), "mssql": mysql.settings | {"type": "mssql"}}
    cases = {"ok": {}, "wrong": {"password_env": "WRONG"}, "down": {"port": free_port()}}
    for case, change in cases.items():
        databases = {engine: login | {"password_env": "RIGHT"} | change for engine, login in logins.items()}
        for engine in databases if case == "down" else ("postgres", "mysql"):
            options = {"database": databases[engine], "sync_enabled": True}
            space.save_importer("users", "SELECT 1 AS external_id", f"{engine}_{case}", **options)
        space.save(f"warehouse_{case}", kind="postgres_exporter", database=databases["postgres"], sync_enabled=True)

    with listening() as receiver:
        # Some receivers quote the request that they refuse.
        receiver.answer = lambda request: 200 if "hull-app-id" not in request.headers else (401, {}, request.headers)
        outgoing = {"url": receiver.url, "sync_enabled": True}
        space.save("hook_ok", kind="webhook", secret_env="SECRET", **outgoing)
        for variable in ("SECRET", "NO_HEADER"):
            space.save(
                f"other_{variable.lower()}", kind="firehose_exporter", app_id="a" * 24, secret_env=variable, **outgoing
            )
        discreet("sync", "--all", "--json", status=1)

    assert all((run.status == "ok") == run.connector.endswith("_ok") for run in space.workspace.activity.runs())
    for command in (["dump"], ["status", "--json"], ["logs"]):
        discreet(*command)
    discreet("preview", "postgres_wrong", status=1)


def arguments_under(pid):
    """Those of a process and of all that it has started."""
    command = [program("ps", "procps"), "-Aww", "-o", "pid=,ppid=,args="]
    listed = subprocess.run(command, capture_output=True, text=True, check=True)
    rows = [line.split(None, 2) for line in listed.stdout.splitlines()]

    def family(number):
        own = [row[2] for row in rows if row[0] == number]
        return own + [each for row in rows if row[1] == number for each in family(row[0])]

    return "\n".join(family(str(pid)))


def test_a_stored_password_and_a_tunnel(space, postgres, bastion, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "tests.faults.keyring_in_a_file.Keyring")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.setenv("TEST_KEYRING", str(tmp_path / "keyring"))
    database = guarded(postgres) | {"ssh": asdict(bastion.settings)}
    space.save_importer("users", "SELECT 1 AS external_id FROM pg_sleep(60)", database=database)
    discreet("login", "users", "--stdin", stdin=PASSWORD)
    assert files_holding(CORE, tmp_path) == [str(tmp_path / "keyring")]

    with started("sync", "users") as process:
        asleep = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
        wait_until(lambda: postgres.sql(asleep))
        arguments = arguments_under(process.pid)
        process.terminate()
        assert "ssh" in arguments and CORE not in arguments + "".join(process.communicate())
    assert "Password" in discreet("revisions", "users", "2")


def test_the_firehose(site, monkeypatch):
    monkeypatch.setenv("SITE_SECRET", SECRET)
    with hull_serve() as (process, url), httpx.Client(trust_env=False, timeout=60) as client:
        for in_header, signing, status in ((SECRET, SECRET, 200), (WRONG, SECRET, 401), (SECRET, WRONG, 401)):
            body = body_of(site.id, [traits("u1", {}), traits(None, {})], signing)
            answer = client.post(url, content=body, headers=headers_of(site.id, in_header))
            assert (answer.status_code, CORE in answer.text) == (status, False)
        process.terminate()
        assert CORE not in process.stderr.read()
    token_start = signed({}).partition(".")[0]
    assert not files_holding(token_start, site.space.workspace.folder)


async def test_a_pasted_url_that_is_tried_and_saved(space, postgres, vault):
    url = "postgres://{user}:{0}@{host}:{port}/{name}".format(quote(WRONG, safe=""), **guarded(postgres))
    async with using(space.workspace) as user:
        await user.press("n")
        await user.sees("PostgreSQL")
        await user.press("enter")
        await user.sees("Database Login")
        await user.type("app")
        await user.press("down")
        await user.paste(url)
        await user.sees("Filled in from the URL")
        await user.press("ctrl+j")
        await user.sees("was refused")
        assert CORE not in user.screen
        await user.press("ctrl+s")
        await user.sees("Save app")
        await user.press("enter")
        await user.until(lambda: vault.passwords)
    assert list(vault.passwords.values()) == [WRONG]
