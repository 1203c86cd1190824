"""Calls whose connection breaks."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from hull_tui.api import Cancel, UnreachableError
from hull_tui.api.remote import connect, exchange
from hull_tui.api.service import limits
from tests.api.remote.relay import relay_to
from tests.driver import values, wait_until
from tests.team import Stall, team_of

ADA = values("external_id email", ("1", "ada@example.com"))
MANY = "SELECT range, repeat('x', 50) FROM range(60000) ORDER BY 1"


@pytest.fixture
def relay(team):
    with relay_to(team.url) as found:
        yield found


@pytest.fixture
def laptop(team, relay):
    with closing(connect(relay.url, team.token())) as found:
        yield found


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as found:
        yield found


def test_calls_share_a_connection_and_threads_get_their_own_answers(laptop, relay, pool):
    for _ in range(5):
        laptop.me()
    assert relay.connections == 1
    asked = pool.map(lambda n: laptop.queries.first_rows(f"SELECT {n}", Cancel(), 1, 60).rows, range(16))
    assert list(asked) == [[(str(n),)] for n in range(16)]


@pytest.mark.parametrize("lost", [b"HTTP/1.1 200", b'"news"', b'"result"'])
def test_a_run_whose_answer_is_lost_runs_once(space, laptop, relay, lost):
    space.save_importer("users", ADA)
    here, there = [], []
    relay.cuts = [lost]
    run = laptop.sync("users", Cancel(), on_progress=there.append)
    assert (relay.cuts, run.counts["created"]) == ([], 1)
    assert space.workspace.activity.runs() == [run]
    space.workspace.sync("users", Cancel(), on_progress=here.append)
    assert there[-1].phase == here[-1].phase


def test_pages_go_on_where_they_broke_off(laptop, relay):
    relay.cuts = [b'["9000"', b'["30000"', b'"result"']
    rows = [row[0] for page in laptop.queries.run(MANY, Cancel()) for row in page.rows]
    assert rows == list(map(str, range(60000)))
    assert relay.connections > 2


def test_pages_that_cannot_be_sent_again_are_an_error_and_no_gap(laptop, relay, monkeypatch):
    monkeypatch.setattr(limits, "RESENDABLE_BYTES", 0)
    pages = laptop.queries.run(MANY.replace("60000", "600000"), Cancel())
    next(pages)
    relay.cuts = [b"xxx"]
    with pytest.raises(UnreachableError, match="a part of the result"):
        list(pages)


def test_a_run_goes_on_without_the_laptop_and_a_query_does_not(space, laptop, relay, pool, monkeypatch):
    monkeypatch.setattr(limits, "GRACE_SECONDS", 0.1)
    monkeypatch.setattr(exchange, "_PAUSES_UNDER_WAY", (0,))
    space.save_importer("users", ADA)
    run, query = Stall(space.workspace, "sync"), Stall(space.workspace.queries, "first_rows")
    calls = [pool.submit(laptop.sync, "users", Cancel()), pool.submit(laptop.queries.first_rows, "", Cancel(), 1, 1)]
    wait_until(lambda: run.calls and query.calls)
    relay.is_down = True
    assert [type(each.exception()) for each in calls] == [UnreachableError] * 2
    assert "may have done it" in calls[0].exception().hint
    wait_until(lambda: query.was_cancelled)
    run.release.set()
    wait_until(lambda: [each.status for each in space.workspace.activity.runs()] == ["ok"])
    relay.is_down = False
    assert laptop.me().name == "admin"


def test_a_cancel_that_does_not_arrive_is_not_reported_as_done(space, laptop, relay, pool):
    run, cancel = Stall(space.workspace, "sync"), Cancel()
    call = pool.submit(laptop.sync, "users", cancel)
    wait_until(lambda: run.calls)
    relay.is_down = True
    wait_until(lambda: relay.connections > 1)
    cancel.request()
    assert isinstance(call.exception(), UnreachableError)
    assert not run.was_cancelled


def test_a_server_that_was_restarted_does_not_run_it_again(space, team, laptop, relay, pool):
    space.save_importer("users", ADA)
    run = Stall(space.workspace, "sync")
    call = pool.submit(laptop.sync, "users", Cancel())
    wait_until(lambda: run.calls)
    with team_of(space.workspace) as restarted:
        relay.target, relay.cuts = restarted.http.base_url.port, [b"{}"]
        assert "no longer has its answer" in str(call.exception())
    assert run.calls == 1


def test_a_request_is_not_repeated_once_its_key_may_have_expired(space, laptop, relay, monkeypatch):
    monkeypatch.setattr(exchange, "KEY_SECONDS", 0)
    space.save_importer("users", ADA)
    relay.cuts = [b"HTTP/1.1 200"]
    with pytest.raises(UnreachableError, match="too long ago"):
        laptop.sync("users", Cancel())


def test_a_server_that_stops_says_so(space, pool):
    query = Stall(space.workspace.queries, "first_rows")
    with team_of(space.workspace) as team:
        laptop = connect(team.url, team.token())
        call = pool.submit(laptop.queries.first_rows, "", Cancel(), 1, 1)
        wait_until(lambda: query.calls)
    with closing(laptop), pytest.raises(UnreachableError, match="The server is stopping"):
        call.result()
