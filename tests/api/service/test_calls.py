"""Calls under way: cancelling, losing access, and the limits."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from hull_tui.api import Cancel, CancelledError, ConflictError, NotAllowedError, TimedOutError, UsageError
from hull_tui.api.service import limits
from hull_tui.api.values import ProfileList, Segment
from hull_tui.api.workspace import Workspace
from hull_tui.connectors import hub_change
from hull_tui.hub.derived import refresh
from hull_tui.hub.store import session
from tests.driver import scheduling, values, wait_until
from tests.team import Stall

ADA = values("external_id email", ("1", "ada@example.com"))
ENDLESS_IMPORT = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) AS external_id FROM n"
ENDLESS_QUERY = "SELECT sum(hash(range)) FROM range(1000000000000000)"


@pytest.fixture
def pool(team):
    found = ThreadPoolExecutor(8)
    yield found
    found.shutdown(wait=False)  # the server's end ends what is left


def test_a_cancel_reaches_the_run_and_its_record_comes_back(space, team):
    space.save_importer("users", ENDLESS_IMPORT)
    cancel = Cancel()
    assert team.connect().sync("users", cancel, on_progress=lambda _: cancel.request()).status == "cancelled"


def test_a_cancel_reaches_the_query(space, team, pool):
    query, cancel = Stall(space.workspace.queries, "first_rows"), Cancel()
    query.release.set()
    call = pool.submit(team.connect().queries.first_rows, ENDLESS_QUERY, cancel, 1, 600)
    wait_until(lambda: query.calls)
    cancel.request()
    assert isinstance(call.exception(), CancelledError)


def test_an_operator_cancels_the_run_of_a_colleague_and_of_the_scheduler(space, team, pool):
    space.save_importer("users", ENDLESS_IMPORT)
    space.save_importer("users", ENDLESS_IMPORT, "nightly", sync_enabled=True)
    operator, stop, runs = team.connect("operator"), Cancel(), []
    call = pool.submit(team.connect("analyst").sync, "users", Cancel())
    (scheduler := scheduling(space.workspace, stop, runs, [])).start()
    try:
        wait_until(lambda: len(operator.activity.under_way()) == 2)
        with closing(Workspace(space.workspace.folder)) as other, pytest.raises(UsageError, match="Another process"):
            other.activity.cancel("users")
        for name in ("users", "nightly"):
            operator.activity.cancel(name)
        assert call.result().status == "cancelled"
        wait_until(lambda: operator.activity.runs("nightly")[-1].status == "cancelled")
    finally:
        stop.request()
        scheduler.join()


@pytest.mark.parametrize("change", [("remove", "bo"), ("set_role", "bo", "viewer")])
def test_a_run_ends_with_its_members_access(space, team, pool, change):
    space.save_importer("users", ENDLESS_IMPORT)
    admin, call = team.connect(), pool.submit(team.connect("operator", "bo").sync, "users", Cancel())
    wait_until(admin.activity.under_way)
    getattr(admin.members, change[0])(*change[1:])
    assert isinstance(call.exception(), NotAllowedError)
    assert admin.activity.runs()[0].status == "cancelled"


def test_a_run_outlasts_a_new_token_but_the_old_one_hears_no_more(space, team, pool):
    space.save_importer("users", ADA)
    run, key = Stall(space.workspace, "sync"), {"Idempotency-Key": "1"}
    team.token("operator")
    first = pool.submit(team.post, "sync", "operator", key, name="users")
    wait_until(lambda: run.calls)
    team.tokens["operator"] = space.workspace.members.new_token("operator")
    assert first.result().json()["error"]["code"] == "not_allowed"
    run.release.set()
    assert team.post("sync", "operator", key, name="users").json()["status"] == "ok"
    assert run.calls == 1


def test_an_erasure_ends_a_download_that_holds_the_person(space, team):
    space.load("users", ADA)
    pieces = team.connect("viewer").queries.download("SELECT email FROM users, range(3000000)", ".csv", Cancel())
    next(pieces)
    team.connect().removals.erase(1, Cancel())
    wait_until(lambda: not list((space.workspace.folder / "spool").iterdir()))
    with pytest.raises(ConflictError, match="erased meanwhile"):
        list(pieces)


def test_a_runaway_query_gives_way_to_a_backup(space, team, pool, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BLOCKING_SECONDS", 0.2)
    query = pool.submit(team.connect("viewer").queries.first_rows, ENDLESS_QUERY, Cancel(), 1, 600)
    wait_until(lambda: space.workspace._hub.file._inside)
    team.connect().back_up(str(tmp_path / "copy"), Cancel())
    assert "waiting for the hub" in str(query.exception())


def test_a_members_query_leaves_memory_for_runs(space, team, monkeypatch):
    monkeypatch.setattr(session, "_machine_megabytes", lambda: 4000)
    with space.workspace._hub.session(Cancel()) as own:
        team.post("queries/run", "viewer", sql="SELECT 1")
        assert 1800 < own._limit() <= 2000


def test_pages_end_with_their_members_access(space, team):
    pages = team.connect("viewer").queries.run("SELECT repeat('x', 100) FROM range(600000)", Cancel())
    next(pages)
    space.workspace.members.remove("viewer")
    with pytest.raises(NotAllowedError):
        list(pages)


def test_an_admin_gets_their_own_new_token(team):
    laptop = team.connect()
    team.tokens["admin"] = laptop.members.new_token("admin")
    assert team.connect().me().name == "admin"
    with pytest.raises(NotAllowedError):
        laptop.me()


def test_a_runaway_query_ends_at_the_time_limit(team, monkeypatch):
    monkeypatch.setitem(limits.SECONDS, "query", 0.3)
    with pytest.raises(TimedOutError, match=r"limit of 0\.3 seconds"):
        list(team.connect("viewer").queries.run(ENDLESS_QUERY, Cancel()))


def test_runaway_queries_use_up_only_their_members_share(space, team, pool, monkeypatch):
    monkeypatch.setattr(limits, "QUERIES_AT_ONCE", 2)
    space.save_importer("users", ADA)
    query, cancel, viewer = Stall(space.workspace.queries, "first_rows"), Cancel(), team.connect("viewer")
    query.release.set()
    for _ in range(2):
        pool.submit(viewer.queries.first_rows, ENDLESS_QUERY, cancel, 1, 600)
    wait_until(lambda: query.calls == 2)
    refusal = team.post("queries/run", "viewer", sql="SELECT 1")
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
    patient = pool.submit(viewer.queries.first_rows, "SELECT 7", Cancel(), 1, 600)
    assert viewer.me().name == "viewer"
    assert team.connect("operator").sync("users", Cancel()).status == "ok"
    assert team.post("queries/run", sql="SELECT email FROM users").json()[0]["rows"] == [["ada@example.com"]]
    cancel.request()
    assert patient.result().rows == [("7",)]


def test_a_plain_client_that_leaves_cancels_its_query(space, team):
    query, headers = Stall(space.workspace.queries, "first_rows"), {"Authorization": f"Bearer {team.token()}"}
    body = {"sql": "", "limit": 1, "timeout": 1}
    with team.http.stream(
        "POST", "/api/v1/queries/first_rows", json=body, headers=headers | {"Accept": "application/x-ndjson"}
    ) as answer:
        assert json.loads(next(answer.iter_lines())) == {}
    wait_until(lambda: query.was_cancelled)


def test_readers_do_not_wait_for_a_merge_though_the_clock_and_an_edit_are_due(space, team, pool, monkeypatch):
    space.load("users", ADA)
    space.segment("new", "hull_created_at > now() - INTERVAL 1 DAY")
    space.save_importer("users", values("external_id email", ("2", "bo@example.com")), "more")
    merging, release, apply = threading.Event(), threading.Event(), hub_change._apply

    def slowly(*arguments):
        outcome = apply(*arguments)
        merging.set()
        assert release.wait(60)
        return outcome

    def refuse_to_wait():
        raise AssertionError("it waits")

    monkeypatch.setattr(hub_change, "_apply", slowly)
    admin, viewer = team.connect(), team.connect("viewer")
    run = pool.submit(admin.sync, "more", Cancel())
    try:
        assert merging.wait(60)
        monkeypatch.setattr(refresh, "time", SimpleNamespace(time=lambda: time.time() + 3600))
        assert [each.members for each in viewer.segments.statuses(Cancel(), refuse_to_wait)] == [1]
        edit = pool.submit(admin.settings.save, "all", Segment(where="true"), "Add", base=0)
        wait_until(lambda: "all" in viewer.settings.current())
        assert viewer.profiles.look_up("ada@example.com", Cancel(), refuse_to_wait)[1].segments == ["new"]
        assert viewer.profiles.search(ProfileList("users"), Cancel(), on_wait=refuse_to_wait).total == 1
        assert viewer.queries.first_rows("SELECT count(*) FROM users", Cancel(), 1, 60, refuse_to_wait).rows == [("1",)]
    finally:
        release.set()
    assert (run.result().status, edit.result().number) == ("ok", 1)
    assert {each.name: each.members for each in viewer.segments.statuses(Cancel())} == {"new": 2, "all": 2}
