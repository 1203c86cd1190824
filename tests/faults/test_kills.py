"""Processes that die leave all of their work or none of it."""

import json
import signal
from contextlib import closing
from random import Random

import pytest

from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.errors import HullError
from tests.connectors.destinations.postgres.driver import NAME
from tests.driver import Driver, files_holding, hull, values, wait_until
from tests.faults.processes import dying_at, killed_after, started
from tests.faults.samples import events, users, versions

SLOW = "SELECT 1 AS external_id FROM pg_sleep(60)"
SESSIONS = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'hull' AND datname = current_database()"
SLEEPING = f"{SESSIONS} AND wait_event = 'PgSleep'"


def kill_in_mid_run(space, seconds, *arguments):
    before = space.workspace._journal.runs.recent(limit=1)
    killed_after(seconds, lambda: space.workspace._journal.runs.recent(limit=1) != before, *arguments)


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGINT, "cancelled"), (signal.SIGTERM, "cancelled"), (signal.SIGKILL, "interrupted")]
)
def test_a_connector_runs_once_at_a_time_and_a_stopped_run_frees_it(pg_space, postgres, stop, status):
    pg_space.save_importer("users", SLOW)
    with started("sync", "users") as process:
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


@pytest.mark.parametrize(
    "function", ["hull_tui.journal.runs:Runs.finish", "hull_tui.hub.derived.evaluation:Evaluation.run"]
)
def test_a_kill_after_the_hubs_commit_is_mended_from_it(space, function):
    space.save_importer("users", "SELECT 1 AS external_id")
    space.segment("everyone", "true")
    dying_at(function, "sync", "users")
    [run] = space.workspace.activity.runs()
    assert (run.status, run.counts["created"], "started" in run.bookmark) == ("ok", 1, True)
    assert space.column("SELECT hull_segments FROM users") == [["everyone"]]


def test_kills_at_random_moments_of_import_and_undo(pg_space):
    random = Random(1)
    pg_space.load("users", users(60000, 0))
    pg_space.save_importer("users", users(60000, 1))
    hull("sync", "users")
    span = pg_space.workspace.activity.runs()[0].seconds
    for version in range(2, 8):
        before, last = versions(pg_space), pg_space.workspace.activity.runs()[0]
        undoing = last.status == "ok" and last.mode == "sync" and version % 2 == 0
        pg_space.save_importer("users", users(60000, version))
        command = ["undo", last.id, "--yes"] if undoing else ["sync", "users"]
        kill_in_mid_run(pg_space, span * random.uniform(0.2, 1.1), *command)

        run, after = pg_space.workspace.activity.runs()[0], versions(pg_space)
        assert list(after.values()) == [60000]
        assert run.status == ("interrupted" if after == before else "ok")


@pytest.mark.parametrize("first", [True, False], ids=["first delivery", "later ones"])
def test_kills_at_random_moments_of_a_delivery(export, first):
    random, space = Random(2), export.space
    space.load("users", users(4000, 0))
    space.load("events", events(4000))
    hull("sync", NAME)
    span = space.workspace.activity.runs()[0].seconds
    for version in range(1, 5):
        if first:
            export.sql("DROP TABLE hullusers, hullaccounts, hullevents")
        else:
            space.load("users", users(4000 + version, version, f", 1 AS new_{version}"))
            space.load("events", events(4000 + version))
        before, wanted = export.held(), export.wanted()
        kill_in_mid_run(space, span * random.uniform(0.5, 1.1), "sync", NAME)
        wait_until(lambda: export.sql(SESSIONS) == [(0,)])

        assert export.held() in (before, wanted)
        export.deliver()
        assert export.held() == wanted


def test_a_kill_between_the_warehouses_commit_and_the_journals(export):
    for version in (1, 2):  # the first delivery, and a later one
        export.space.load("users", users(3, version))
        dying_at("hull_tui.journal.runs:Runs.finish", "sync", NAME)
        assert export.held() == export.wanted()
        assert export.workspace.activity.runs()[0].status == "interrupted"
        assert export.sent() == {}
        assert (export.status()[0], export.backlog().is_empty) == ("ok", True)


def test_kills_during_an_erasure(space):
    folder, random = space.workspace.folder, Random(3)
    ways = [
        lambda *command: dying_at("hull_tui.journal.retention:Retention.shred", *command),
        lambda *command: dying_at("hull_tui.hub.store.commits:Commit.record", *command),
        lambda *command: dying_at("hull_tui.hub.storage.file:FileStorage._close", *command),
        *[lambda *command: killed_after(random.uniform(0, 0.15), (folder / "rewrite-due").exists, *command)] * 3,
    ]
    emails = [f"person-{number}@x.example" for number in range(len(ways))]
    rows = [(email, "Seen", time) for email in emails for time in (1, 2, "never")]
    space.load("users", users(5000, 0))
    space.source(f"CREATE TABLE seen AS {values('email event timestamp', *rows)}")
    space.load("events", "SELECT * FROM seen")

    for email, kill in zip(emails, ways, strict=True):
        kill("erase", email, "--yes")
        theirs = "SELECT hull_id, (SELECT count(*) FROM events WHERE hull_user_id = u.hull_id) FROM users u"
        for hull_id, their_events in space.rows(f"{theirs} WHERE email = '{email}'"):
            assert their_events == 2
            space.workspace.removals.erase(hull_id, Cancel())
        assert not files_holding(email, folder)
    assert (versions(space), space.rows("FROM events")) == ({0: 5000}, [])
    assert space.load("users", values("email", *zip(emails))) == {"blocked": len(emails)}


@pytest.mark.parametrize("file", ["journal.sqlite", "hub.duckdb"])
def test_kills_while_a_workspace_is_first_created(tmp_path, file):
    random = Random(4)
    for number in range(3):
        folder = tmp_path / str(number) / "workspace"
        seconds = random.uniform(0, 0.04 if file == "hub.duckdb" else 0.004) * number
        killed_after(seconds, (folder / file).exists, "query", "FROM users", "--workspace", folder)
        space = Driver(folder.parent)
        with closing(space.workspace):
            assert space.load("users", "SELECT 1 AS external_id") == {"created": 1}


@pytest.mark.parametrize("size", [0, 4096])
def test_a_hub_whose_headers_were_never_finished_is_created_again(space, size):
    (space.workspace.folder / "hub.duckdb").write_bytes(bytes(size))
    assert space.load("users", "SELECT 1 AS external_id") == {"created": 1}


def test_a_backup_that_is_killed_does_not_pass_for_a_workspace(space, tmp_path):
    space.load("users", "SELECT 1 AS external_id", sync_enabled=True)
    dying_at("hull_tui.api.configuration:Configuration.set_active", "backup", tmp_path / "copy")
    with pytest.raises(HullError, match=r"journal.* is missing"):
        Workspace(tmp_path / "copy")


def test_a_kill_between_a_computation_and_its_segment_is_mended(space):
    space.save_importer("users", "SELECT 1 AS external_id, 2 AS seats")
    space.compute("price", "SELECT hull_id, seats * 10 AS mrr FROM users")
    space.segment("paying", "mrr > 0")
    dying_at("hull_tui.hub.segments.membership.find_moves", "sync", "users")
    assert space.rows("SELECT mrr, hull_segments FROM users") == [(20, ["paying"])]


def test_a_kill_just_after_a_computation_changes_its_columns_loses_nothing(space, tmp_path):
    space.load("users", "SELECT 1 AS external_id, 2 AS seats UNION SELECT 2, NULL")
    space.compute("price", "SELECT hull_id, seats * 10 AS mrr, 1 AS old FROM users")
    file = tmp_path / "price.toml"
    file.write_text("computed.price.query = \"SELECT hull_id, seats || ' seats' AS mrr, 7 AS new FROM users\"")
    dying_at("hull_tui.hub.segments.membership.count_moves", "apply", str(file), "-m", "Reword")
    assert space.rows("SELECT mrr, new FROM users ORDER BY external_id") == [("2 seats", 7), (None, 7)]
    file.write_text('computed.price.query = "SELECT hull_id, seats / 4 AS mrr FROM users"')
    dying_at("hull_tui.hub.segments.membership.count_moves", "apply", str(file), "-m", "Count again")
    assert space.column("SELECT mrr FROM users ORDER BY external_id") == [0.5, None]


def test_a_kill_just_after_an_import_widens_a_type_loses_nothing(space):
    space.load("users", "SELECT 1 AS external_id, 2.5 AS seats")
    space.save_importer("users", "SELECT 2 AS external_id, 'many' AS seats")
    dying_at("hull_tui.hub.store.history.forget", "sync", "users")
    assert space.column("SELECT seats FROM users ORDER BY 1") == ["2.5", "many"]
