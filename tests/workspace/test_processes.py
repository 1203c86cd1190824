"""Several processes on one workspace, and processes that die."""

import json
import signal
import subprocess
import sys
import time
from random import Random

import pytest

from hull_tui.cancel import Cancel
from hull_tui.workspace import Workspace
from tests.driving import HULL, hull, wait_until

MANY = "SELECT g AS external_id, {} AS version, g % 50 AS account_id FROM generate_series(1, 60000) g"
SLOW = "SELECT 1 AS external_id FROM pg_sleep(60)"
SLEEPING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"


def start(*arguments):
    return subprocess.Popen([*HULL, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def dying_at(function, *arguments):
    """Runs the command, and kills it when it first calls `function`, such as module:Class.method."""
    owner, _, name = function.rpartition(".")
    script = f"""
import os, pkgutil
from hull_tui.cli import main
setattr(pkgutil.resolve_name({owner!r}), {name!r}, lambda *_, **__: os.kill(os.getpid(), 9))
main()"""
    assert subprocess.run([sys.executable, "-c", script, *map(str, arguments)]).returncode == -9


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGINT, "cancelled"), (signal.SIGTERM, "cancelled"), (signal.SIGKILL, "interrupted")]
)
def test_a_connector_runs_once_at_a_time_and_a_stopped_run_frees_it(pg_space, postgres, stop, status):
    pg_space.save_importer("users", SLOW)
    process = start("sync", "users")
    wait_until(lambda: postgres.sql(SLEEPING) == [(1,)])
    assert json.loads(hull("sync", "users", "--json", status=3).stdout)["status"] == "failed"
    assert pg_space.column("SELECT count(*) FROM users") == [0]  # reading the source does not hold the hub

    process.send_signal(stop)
    process.communicate()

    assert pg_space.workspace.activity.runs()[0].status == status
    if status == "cancelled":
        wait_until(lambda: postgres.sql(SLEEPING) == [(0,)])
    assert pg_space.load("users", "SELECT 1 AS external_id") == {"created": 1}
    assert list((pg_space.workspace.folder / "spool").iterdir()) == []


def test_imports_and_a_reader_take_turns(pg_space):
    for number in range(3):
        pg_space.save_importer("users", MANY.format(number).replace("version", f"v{number}"), f"c{number}")
    processes = [start("sync", f"c{number}") for number in range(3)]
    while any(process.poll() is None for process in processes):
        assert pg_space.column("SELECT count(*) FROM users") in ([0], [60000])
    assert [process.returncode for process in processes] == [0, 0, 0]
    assert pg_space.rows("SELECT count(v0), count(v1), count(v2) FROM users") == [(60000,) * 3]


@pytest.mark.parametrize("function", ["hull_tui.journal.runs:Runs.finish", "hull_tui.hub.segments.membership.evaluate"])
def test_a_kill_after_the_hubs_commit_is_mended_from_it(space, function):
    space.save_importer("users", "SELECT 1 AS external_id")
    space.segment("everyone", "true")
    dying_at(function, "sync", "users")
    [run] = space.workspace.activity.runs()
    assert (run.status, run.counts["created"], "started" in run.bookmark) == ("ok", 1, True)
    assert space.column("SELECT hull_segments FROM users") == [["everyone"]]


def test_kills_at_random_moments_of_import_and_undo_leave_all_or_nothing(pg_space):
    random = Random(1)
    pg_space.load("users", MANY.format(0))
    pg_space.save_importer("users", MANY.format(1))
    started = time.monotonic()
    hull("sync", "users")
    span = time.monotonic() - started
    for version in range(2, 8):
        [before] = pg_space.column("SELECT DISTINCT version FROM users")
        last = pg_space.workspace.activity.runs()[0]
        undoing = last.status == "ok" and last.mode == "sync" and version % 2 == 0
        pg_space.save_importer("users", MANY.format(version))
        process = start(*(["undo", str(last.id), "--yes"] if undoing else ["sync", "users"]))
        time.sleep(span * random.uniform(0.4, 1.1))
        process.kill()
        process.communicate()

        run = pg_space.workspace.activity.runs()[0]
        [(after, users)] = pg_space.rows("SELECT version, count(*) FROM users GROUP BY 1")
        assert users == 60000
        assert run.status in ("ok", "interrupted")
        assert (after != before) == (run.status == "ok" and run != last)


def test_a_full_disk_fails_the_run_and_loses_nothing(pg_space):
    pg_space.load("users", "SELECT 1 AS external_id, 0 AS version")
    pg_space.save_importer("users", MANY.format("md5(g::text) || md5(g::text || 'x')"))
    # A limit on the size of files makes writes fail as a full disk does, at the spool or at the hub.
    for kilobytes in (500, 5200):
        limited = ["bash", "-c", f'ulimit -f {kilobytes}; exec "$@"', "-", *HULL, "sync", "users"]
        done = subprocess.run(limited, capture_output=True, text=True)
        assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
        assert "too large" in done.stderr
        assert pg_space.rows("SELECT count(*), max(version) FROM users") == [(1, 0)]
    assert pg_space.workspace.sync("users", Cancel()).counts["created"] == 59999


def test_a_backup_during_runs_opens_whole_with_its_connectors_inactive(pg_space, tmp_path):
    pg_space.load("users", MANY.format(0))
    pg_space.save_importer("users", MANY.format(1), sync_enabled=True)
    process = start("sync", "users")
    wait_until(lambda: len(pg_space.workspace.activity.runs()) == 2)
    hull("backup", tmp_path / "copy")
    process.communicate()

    copy = Workspace(tmp_path / "copy")
    with copy.query("SELECT version, count(*) FROM users GROUP BY 1", Cancel()) as result:
        [[(version, users)]] = result.batches
    assert (users, copy.activity.runs()[0].status) == ("60000", {"0": "interrupted", "1": "ok"}[version])
    assert (copy.connector("users").active, pg_space.workspace.connector("users").active) == (False, True)
    assert "not empty" in hull("backup", tmp_path / "copy", status=2).stderr


@pytest.mark.parametrize("file", ["hub.duckdb", "journal.sqlite"])
def test_a_damaged_file_is_named_with_what_to_do(space, file):
    space.load("users", "SELECT 1 AS external_id")
    space.workspace.close()
    (space.workspace.folder / file).write_bytes(b"not a database" * 1000)
    message = hull("query", "FROM users", status=1).stderr
    assert file in message
    assert "restore" in message
