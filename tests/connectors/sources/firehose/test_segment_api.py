"""Segment's tracking API, request by request."""

import gzip
import json
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from hull_tui.cancel import Cancel
from hull_tui.connectors.sources.firehose import refusals, routes, secret_state
from hull_tui.errors import HullError
from hull_tui.journal import recent_messages
from hull_tui.settings.model import Limits
from tests.connectors.sources.firehose.sender import SECRET
from tests.driver import erase, files_holding, values, wait_until

_ids = count()


def at(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def call(kind, user="u1", **fields):
    return {"type": kind, "userId": user, "messageId": f"m{next(_ids)}", "timestamp": at(0)} | fields


def identify(user="u1", when=0, **traits):
    return call("identify", user, traits=traits, timestamp=at(when))


def post(site, *messages, key=SECRET, **fields):
    return site.client.post(
        "/v1/batch", json={"batch": messages, **fields}, auth=None if key is None else (key, "")
    ).status_code


def send(site, *messages, **fields):
    assert post(site, *messages, **fields) == 200
    site.settle()


def remembered(site):
    tables = ("recent_messages", "recent_traits")
    return [site.journal.inbox._store.run(f"SELECT count(*) FROM {each}")[0][0] for each in tables]


def test_each_single_call_has_its_path_and_a_bad_one_is_told_why(served):
    calls = {
        "identify": {"traits": {"plan": "pro"}},
        "track": {"event": "Paid"},
        "page": {"name": "Pricing"},
        "screen": {"name": "Home"},
        "group": {"groupId": 77},
        "alias": {"previousId": "v1"},
    }
    for path, body in calls.items():
        assert served.client.post(f"/v1/{path}", json={"userId": 7, "writeKey": SECRET} | body).status_code == 200
    refusal = served.client.post("/v1/track", json={"userId": 7}, auth=(SECRET, ""))
    assert (refusal.status_code, refusal.json()["message"]) == (400, "Cannot use the message: it has no event.")
    served.settle()
    assert served.rows("SELECT external_id, plan, anonymous_ids FROM users") == [("7", "pro", ["v1"])]
    assert served.column("SELECT event FROM events ORDER BY 1") == ["Page Viewed", "Paid", "Screen Viewed"]
    assert served.column("SELECT external_id FROM accounts") == ["77"]


def test_the_write_key_chooses_the_connector(served, monkeypatch):
    monkeypatch.setenv("APP_SECRET", "with:a colon")
    served.space.save("app", kind="firehose", secret_env="APP_SECRET", id_prefix="app:")
    served.space.save("draft", kind="firehose")
    assert [post(served, identify(), key=key) for key in ("wrong", SECRET + "x", "", None)] == [401] * 4
    assert post(served, identify(), key="wrong", writeKey=SECRET) == 401
    assert served.client.post("/v1/batch", headers={"Authorization": "Basic %"}).status_code == 401
    message = call("group", groupId="g1")
    assert post(served, message, key="with:a colon") == 200
    send(served, message)  # the same messageId means another message to another connector
    assert served.column("SELECT external_id FROM users ORDER BY 1") == ["app:u1", "u1"]
    assert served.column("SELECT external_id FROM accounts ORDER BY 1") == ["app:g1", "g1"]
    assert served.log() == ""
    served.space.workspace.settings.set_active("site", False)
    assert post(served, identify()) == 403


def test_a_key_of_two_active_connectors_is_refused_until_one_lets_go(served):
    served.space.save("twin", kind="firehose", secret_env="SITE_SECRET", id_prefix="twin:")
    assert post(served, identify()) == 503
    assert "site and twin have the same secret" in served.log()
    served.space.workspace.settings.set_active("twin", False)
    send(served, identify())
    assert served.column("SELECT external_id FROM users") == ["u1"]
    assert files_holding(SECRET, served.space.workspace.folder) == []


def test_a_locked_keyring_loses_no_batch_and_holds_up_no_other_connector(served, monkeypatch):
    def secret_of(journal, name, settings, cancel):
        if name == "locked":
            raise HullError("The keyring is locked.")
        return SECRET

    monkeypatch.setattr(secret_state, "secret_of", secret_of)
    served.space.save("locked", kind="firehose")
    assert [post(served, identify(), key=key) for key in (SECRET, "perhaps its own")] == [200, 503]


def test_a_repeat_applies_once_in_its_batch_in_another_and_after_a_restart(site):
    old, event = identify(plan="free"), call("track", event="Paid")
    with site.serving():
        send(site, old, event, event)
        send(site, identify(plan="pro"))
    with site.serving():
        send(site, old | {"timestamp": at(0)}, event | {"event": "Changed"}, call("track", event="Paid"))
        for message_id in (None, "", "null"):  # which stand for no message in particular
            send(site, *[call("track", event="Seen", messageId=message_id)] * 2)
    assert site.column("SELECT plan FROM users") == ["pro"]
    assert site.column("SELECT event FROM events ORDER BY 1") == ["Paid"] * 2 + ["Seen"] * 6


def test_the_memory_is_bounded_and_an_event_stays_one_beyond_it(served, monkeypatch):
    event = call("track", event="Paid")
    send(served, event, *(identify(f"u{number}", plan="pro") for number in range(9)))
    monkeypatch.setattr(recent_messages, "MOST_ROWS", 4)
    send(served, event)
    assert remembered(served) == [5, 4]
    assert served.column("SELECT count(*) FROM events") == [1]
    monkeypatch.setattr(recent_messages, "KEPT_SECONDS", -1)
    served.journal.recent_messages.prune()
    assert remembered(served) == [0, 0]


def test_an_erasure_leaves_no_trace_and_a_retry_brings_nobody_back(served):
    served.space.save("site", kind="firehose", secret_env="SITE_SECRET", id_prefix="web:")
    hers = [
        call("identify", None, anonymousId="visitor-zed", traits={"seen": True}),
        call("identify", "null", traits={"email": " Zed@Pine.example", "seen": True}),
        identify(" zed-1 ", email="zed@pine.example") | {"anonymousId": "visitor-zed", "messageId": "signup-zed-1"},
        call("group", "zed-1", groupId="g1"),
    ]
    send(served, *hers, identify("other", seen=True))
    erase(served.space, "zed@pine.example")
    assert remembered(served) == [1, 1]
    for text in ("zed-1", "zed@pine", "visitor-zed"):
        assert files_holding(text, served.space.workspace.folder) == []
    send(served, *hers)
    assert served.column("SELECT external_id FROM users") == ["web:other"]


def test_a_late_message_undoes_no_newer_value_email_or_link(served):
    def group(name, when, **traits):
        return call("group", groupId=name, traits=traits, timestamp=at(when))

    send(served, identify(plan="pro", email="new@pine.example"), group("new", 0, tier="gold"))
    send(served, identify(when=-5, plan="free", email="old@pine.example", city="Lyon"), group("old", -5, tier="tin"))
    send(served, group("new", -9, tier="tin", seats=3), identify("u2", -5, plan="free"))
    users = "SELECT email, plan, city, a.external_id FROM users LEFT JOIN accounts a ON a.hull_id = hull_account_id"
    assert served.rows(f"{users} ORDER BY 1") == [
        ("new@pine.example", "pro", "Lyon", "new"),
        (None, "free", None, None),
    ]
    assert served.rows("SELECT tier, seats FROM accounts ORDER BY external_id") == [("gold", 3), ("tin", None)]


def test_a_null_email_clears_it_unless_it_is_late(served):
    send(served, identify(email="a@pine.example"), identify("u2", -5, email="b@pine.example"))
    send(served, identify(when=-5, email=None), identify("u2", email=None), identify("u2", -2, email="c@pine.example"))
    assert served.column("SELECT email FROM users ORDER BY external_id") == ["a@pine.example", None]


@pytest.mark.parametrize("wrong_by", [-7200, 7200, 400 * 86_400])
def test_a_wrong_clock_neither_misdates_events_nor_bars_values(served, wrong_by):
    event = call("track", event="Paid", timestamp=at(wrong_by - 600))
    send(served, identify(a=1))
    send(served, event, identify(when=wrong_by + 70, a=2, b=2), sentAt=at(wrong_by + 70))
    send(served, identify(b=3))
    assert served.rows("SELECT a, b FROM users") == [(2, 3)]
    [time] = served.column("SELECT timestamp FROM events")
    assert at(-800) < datetime.fromisoformat(time).astimezone(UTC).isoformat() < at(-600)


def test_a_stored_request_keeps_its_times_and_one_from_the_future_bars_nothing(served):
    send(served, call("track", event="Paid", timestamp="2020-01-02T03:04:05Z"), sentAt="2020-01-02T03:04:06Z")
    assert served.column("SELECT timestamp = '2020-01-02 03:04:05Z' FROM events") == [True]
    send(served, identify(when=10**8, plan="free"))
    send(served, identify(plan="pro"))
    assert served.column("SELECT plan FROM users") == ["pro"]


def test_placeholders_join_nobody_and_overtake_nobody(served):
    served.space.workspace.settings.apply({"workspace": Limits(extra_placeholders=("guest",))}, "Add one")
    people = enumerate(["null", "null", "undefined", "Guest", "Guest"])
    send(served, *(identify(user, -n, n=n) | {"anonymousId": f"v{n}"} for n, user in people), identify("null", n=9))
    assert served.rows("SELECT external_id, n FROM users ORDER BY n") == [(None, n) for n in range(5)]
    assert "no usable" in served.log()


def test_traits_are_data_and_join_an_imported_person(served):
    served.space.load("users", values("external_id email", ["7", "ada@pine.example"]), id_prefix="crm:")
    nested = {"address": {"city": "Lyon"}, "last_job": {"operation": "inc", "value": 1}, "tags": ["a"]}
    send(served, identify(Email=" ADA@pine.example", firstName="Ada", createdAt="2024-05-06T07:08:09Z", **nested))
    assert served.rows("SELECT first_name, year(created_at), address, last_job, tags FROM users") == [
        ("Ada", 2024, *nested.values())
    ]


def test_bad_messages_leave_the_rest_of_their_batch_alone(served):
    bad = [
        None,
        call(["identify"]),
        call("delete"),
        call("identify", None),
        call("identify", {"id": "private"}),
        call("identify", "u2", traits="private"),
        call("track", "u2", event="Paid", timestamp="private"),
        call("group", "u2"),
        call("alias", "u2"),
    ]
    send(served, *bad, identify(plan="pro", hull_id="private"), call("page", properties=[]), context={"ip": "::1"})
    assert served.rows("SELECT external_id, plan FROM users") == [("u1", "pro")]
    assert served.column("SELECT context FROM events") == [{"ip": "::1"}]
    assert served.log().count("Rejected") == 8  # the first three have one reason, and the trait has its own
    assert "private" not in served.log()


def test_what_would_unpack_or_multiply_past_the_limit_is_refused(served):
    def status(body, encoding="gzip", auth=(SECRET, "")):
        return served.client.post(
            "/v1/batch", content=body, headers={"Content-Encoding": encoding}, auth=auth
        ).status_code

    empty = json.dumps({"batch": [], "writeKey": SECRET}).encode()
    assert [status(gzip.compress(empty.ljust(refusals.MOST_BYTES + more))) for more in (0, 1)] == [200, 413]
    assert status(gzip.compress(bytes(10_000_000)) * 300) == 413
    unproven = [gzip.compress(empty.ljust(routes.MOST_BYTES_BEFORE_KEY + more)) for more in (0, 1)]
    assert [status(body, auth=None) for body in unproven] == [200, 413]
    assert [status(empty), status(gzip.compress(empty)[:-9]), status(empty, "br")] == [400, 400, 415]
    assert post(served, *[call("page")] * 100, context={"x": "y" * 50_000}) == 413


def test_an_undo_keeps_what_segment_has_sent_since(served):
    space = served.space
    send(served, identify(" u1 ", plan="free"))
    run = space.attempt("users", values("external_id plan", ("u1", "pro"), ("u2", "pro"), ("u3", "pro")))
    send(served, identify("u1", city="Oslo"), call("track", "u2", event="Paid"))
    space.workspace.undo(run.id, Cancel())
    assert served.rows("SELECT external_id, plan, city FROM users ORDER BY 1") == [
        ("u1", "free", "Oslo"),
        ("u2", None, None),
    ]
    assert served.column("SELECT event FROM events") == ["Paid"]


def test_messages_that_come_after_an_erasure_leave_no_trace(served):
    send(served, identify("u1", email="ada@pine.example"))
    erase(served.space, "u1")
    send(served, identify("u1", email="ada@pine.example", bio="ada@pine.example " * 2000), identify("u2"))
    wait_until(lambda: files_holding("ada@pine", served.space.workspace.folder) == [], 5)
    assert served.column("SELECT external_id FROM users") == ["u2"]
