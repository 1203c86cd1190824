import json
import subprocess
import threading
import time
from email.utils import formatdate

import pytest

from hull_tui.cancel import Cancel
from hull_tui.cli.remedies import worded
from hull_tui.connectors.destinations.delivery import http_client
from hull_tui.connectors.destinations.delivery.receiver import _retry_after
from tests.connectors.destinations.delivery.receiver import ids, many_users
from tests.driver import HULL, values


def in_turn(*answers):
    """The last answer stays."""
    remaining = list(answers)
    return lambda request: remaining.pop(0) if len(remaining) > 1 else remaining[0]


def flow(kind="next", size=None, delay=0):
    return 200, {}, {"flow_control": {"type": kind, "size": size, "in": delay}}


def message_ids(messages):
    return [each["message_id"] for each in messages]


@pytest.fixture
def three(link, space):
    """Three users are waiting."""
    link.save()
    space.load("users", many_users(3))


def test_a_late_failure_repeats_only_its_batch_and_then_sends_the_current_state(link, space, server):
    link.save()
    space.load("users", many_users(250))
    server.answer = in_turn(200, 503)
    assert "answered 503" in link.sync("failed").error
    attempted = server.requests[-1].messages
    assert link.backlog().counts["users"] == 150

    space.load("users", values("external_id plan", ("1", "pro"), ("101", "pro"), ("250", "pro")))
    space.load("events", values("external_id event timestamp", ("102", "Seen", "2026-01-01")))
    server.answer = in_turn(200)
    earlier, corrected, same, event, *rest = link.delivered()
    assert earlier["changes"]["user"] == {"plan": ["free", "pro"]}
    assert corrected["changes"]["user"]["plan"] == rest[-1]["changes"]["user"]["plan"] == [None, "pro"]
    assert corrected["message_id"] != attempted[0]["message_id"]
    assert [same, *rest[:98]] == attempted[1:]
    assert (ids([event]), len(event["events"]), len(rest)) == (["102"], 1, 148)
    assert link.backlog().is_empty


def test_ids_survive_a_killed_process(link, server, three):
    child = subprocess.Popen([*HULL, "sync", "out"], stderr=subprocess.DEVNULL)
    server.answer = lambda request: child.kill() or 200
    child.wait(60)
    [lost] = server.requests
    server.answer = in_turn(200)
    link.sync()
    assert [each.raw for each in server.requests] == [lost.raw]


def test_erasing_and_dropping_reach_a_batch_that_was_not_acknowledged(link, space, server):
    link.save()
    link.sync()
    space.load("users", values("external_id hash", ("ada", "x1"), ("bob", "x2")))
    server.answer = in_turn(500)
    link.sync("failed")
    space.load("users", values("external_id", ("never-sent",)))
    for hull_id in (1, 3):
        space.workspace.removals.erase(hull_id, Cancel())
    space.workspace.removals.drop_attribute("users", "hash", Cancel())
    server.answer = in_turn(200)
    deleted, bob = link.delivered()
    assert (deleted["channel"], deleted["user"], deleted["reason"]) == ("user:delete", {"id": 1}, "deleted")
    assert ids([bob]) == ["bob"]
    assert "hash" not in json.dumps(bob)


def test_one_who_is_erased_during_a_delivery_is_not_sent(link, space, server):
    def erase_once(request):
        if len(server.requests) == 1:
            space.workspace.removals.erase(150, Cancel())
        return 200

    link.save()
    space.load("users", many_users(150))
    server.answer = erase_once
    assert link.sync().counts["users"] == 149
    assert [each for each in ids(link.accepted()) if each] == [str(number) for number in range(1, 150)]


def test_an_undo_is_followed(link, space):
    space.load("users", many_users(1))
    link.save()
    run = space.attempt("users", many_users(2, "'pro'"))
    link.sync()
    space.workspace.undo(run.id, Cancel())
    restored, removed = link.delivered()
    assert (restored["changes"]["user"], removed["channel"]) == ({"plan": ["pro", "free"]}, "user:delete")


def test_one_who_was_replayed_ahead_of_the_cursor_gets_their_exit(link, space):
    space.segment("paying", "plan = 'pro'")
    space.load("users", many_users(2))
    link.save(user_segments=["paying"])
    space.load("users", many_users(2, "'pro'"))
    link.replay(users=[2])
    space.load("users", many_users(2))
    [message] = link.delivered()
    assert (ids([message]), message["changes"]["segments"]["left"][0]["name"]) == (["2"], "paying")


def test_a_bad_message_is_set_aside_until_it_is_sent_again(link, space, server, three):
    server.answer = lambda request: 422 if "2" in ids(request.messages) else 200
    run = link.sync()
    assert (ids(link.accepted()), run.counts["users"]) == (["1", "3"], 2)
    [reject] = space.workspace.activity.rejects(run.id)
    assert ("422" in reject.reason, json.loads(reject.data)["user_id"], "free" in reject.data) == (True, 2, False)
    assert link.delivered() == []
    connector = space.workspace.connector("out")
    assert connector.status == "warning"
    assert f"`hull rejects {run.id}`" in worded(connector.messages[0])

    # With nothing else to send, an empty batch shows that the receiver works.
    assert link.replay(users=[2]).report["warnings"]
    assert server.requests[-1].messages == []
    server.answer = in_turn(200)
    link.replay(users=[2])
    assert space.workspace.connector("out").status == "ok"


def test_a_refused_deletion_goes_with_a_replay_of_everyone(link, space, server, three):
    link.sync()
    space.workspace.removals.erase(2, Cancel())
    server.answer = lambda request: 400 if request.messages else 200
    assert link.sync().report["warnings"]
    server.answer = in_turn(200)
    assert not link.replay().report["warnings"]
    assert [each["user"] for each in link.accepted() if each["channel"] == "user:delete"] == [{"id": 2}]


def test_a_fault_of_the_receiver_sets_nothing_aside(link, space, server, three):
    causes = {401: "same secret", 403: "active", 404: "URL", 307: "redirect", 400: "refuses everything", 429: "429"}
    for status, cause in causes.items():
        server.answer = in_turn((status, {"Location": server.url + "/moved"}, b""))
        run = link.sync("failed")
        assert (cause in run.error, space.workspace.activity.rejects(run.id)) == (True, [])
        # After a failure, an empty batch goes first.
        assert len(server.requests) == {401: 1, 400: 7, 429: 3}.get(status, 2)
    server.answer = in_turn(200)
    assert ids(link.delivered()) == ["1", "2", "3"]


def test_a_receiver_that_starts_to_refuse_everything_fails_the_run(link, space, server):
    link.save()
    space.load("users", many_users(400))
    server.answer = in_turn(200, 400)
    run = link.sync("failed")
    assert (space.workspace.activity.rejects(run.id), link.backlog().counts["users"]) == ([], 300)
    assert "201" not in ids(each for request in server.requests for each in request.messages)


def test_flow_control_sets_the_size_and_asks_for_retries(link, space, server):
    link.save()
    space.load("users", many_users(105))
    times, answer = [], in_turn(flow("retry", delay=200), flow(size=2), (200, {}, b"x" * 1_000_000))
    server.answer = lambda request: times.append(time.time()) or answer(request)
    assert link.sync().counts["users"] == 105
    assert [len(each.messages) for each in server.requests] == [100, 100, 2, 2, 1]
    assert message_ids(server.requests[0].messages) == message_ids(server.requests[1].messages)
    assert times[1] - times[0] >= 0.2
    assert sum(calls for _, calls in link.journal.traffic.hourly("out", 2)) == 5


@pytest.mark.parametrize("answer", [(429, {"Retry-After": 600}, b""), flow("retry", delay=600_000)])
def test_a_long_delay_holds_for_the_next_run(link, server, three, monkeypatch, answer):
    server.answer = in_turn(answer, 200)
    link.sync("failed")
    assert "left alone until" in link.sync("failed").error
    assert not server.requests
    later = time.time() + 601
    monkeypatch.setattr(time, "time", lambda: later)
    assert len(link.delivered()) == 3


def test_retry_after_may_be_a_date_or_nonsense():
    assert 50 < _retry_after(formatdate(time.time() + 120, usegmt=True)) <= 120
    assert [_retry_after(each) for each in ("", "soon", "-5", "nan", "1e99")] == [0, 0, 0, 0, 86_400]


def test_a_silent_receiver_can_be_cancelled_and_times_out(link, server, three, monkeypatch):
    cancel, released = Cancel(), threading.Event()
    server.answer = lambda request: cancel.request() or (released.wait(20) and 200) or 200
    link.sync("cancelled", cancel)
    assert server.requests[0].status == 0
    with monkeypatch.context() as patch:
        patch.setattr(http_client, "TIMEOUT_SECONDS", 0.1)
        assert "did not answer" in link.sync("failed").error
    released.set()

    server.shutdown()
    server.server_close()
    error = link.sync("failed").error
    assert ("Cannot reach 127.0.0.1" in error, "/hook" in error) == (True, False)


def test_deactivating_stops_a_delivery(link, space, server):
    link.save()
    space.load("users", many_users(101))
    server.answer = lambda request: space.workspace.settings.set_active("out", False) and 200
    link.sync("cancelled")
    assert link.backlog().counts["users"] == 1


@pytest.mark.parametrize("mode", ["sync", "everything"])
@pytest.mark.parametrize("answers", [[flow(delay=600_000)], [200, (429, {"Retry-After": 600}, b"")]])
def test_a_long_pause_after_progress_is_no_failure_and_the_scheduler_keeps_it(link, space, monkeypatch, mode, answers):
    link.save(sync_enabled=True)
    space.load("users", many_users(101))
    if mode == "everything":
        link.sync()
    link.server.answer = in_turn(*answers, 200)
    started = time.time()
    assert link.sync(mode=mode).counts["users"] == 100
    connector = space.workspace.connector("out")
    assert (connector.status, connector.next_run.timestamp() > started + 599) == ("warning", True)
    link.sync("failed")
    assert space.workspace.connector("out").next_run == connector.next_run

    later = time.time() + 601
    monkeypatch.setattr(time, "time", lambda: later)
    assert ids(link.delivered()) == ["101"]
    connector = space.workspace.connector("out")
    assert (connector.status, connector.next_run) == ("ok", None)


@pytest.mark.parametrize(("status", "outcome"), [(200, "ok"), (404, "failed")])
def test_dropping_the_backlog_holds_against_a_delivery_under_way(link, space, server, status, outcome):
    def drop(request):
        server.answer = in_turn(200)
        space.load("users", many_users(1, "'pro'"))
        link.drop_backlog()
        return status

    link.save()
    space.load("users", many_users(150))
    server.answer = drop
    link.sync(outcome)
    assert len(server.requests) == 1
    assert link.delivered() == []
    assert link.sync(mode="everything").counts["users"] == 150
