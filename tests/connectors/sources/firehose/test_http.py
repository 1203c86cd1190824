import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from hull_tui.cancel import Cancel
from hull_tui.connectors.sources.firehose import (
    exact_json,
    intake,
    item_fields,
    refusals,
    routes,
    secret_state,
    senders,
)
from hull_tui.errors import HullError
from hull_tui.journal import inbox
from hull_tui.server import serving
from tests.connectors.sources.firehose.sender import SECRET, body_of, headers_of, item, op, signed, track, traits


def test_a_client_s_session_ends_in_one_user_and_one_account(served):
    visitor = {"anonymous_id": "web:77"}
    first = {"plan": "pro", "seats": 3, "is_admin": True, "tags": ["a", "b"], "nickname": None}
    unsaid = {"ip": "0", "url": None, "referer": None}
    paid = {"created_at": "2024-03-02T10:00:00Z", "source": "billing", "type": "payment", "event_id": "e1"}
    session = [
        traits({"email": "Mo.Reed@Birch.example", "external_id": "u7"}, first | {"b/due_at": "2024-03-01T09:30:00Z"}),
        traits({"email": "mo.reed@birch.example"}, {"plan": op("setIfNull", "free"), "city": op("setIfNull", "Oslo")}),
        traits("u7", {"logins": op("inc", 2), "seats": op("dec", 1)}),
        track("u7", "Invoice Paid", properties={"amount": 49.5, "currency": "EUR"}, **paid, **unsaid),
        track(visitor, "Page Viewed", properties={"path": "/pricing"}, event_id="e2", **unsaid),
        traits(None, {"name": "Birch", "crm/tier": "gold"}, account={"external_id": "a3", "domain": "birch.example"}),
        traits("u7", {}, account="a3"),
        item("alias", visitor, "u7"),
        item("alias", {"anonymous_id": "crm:5"}, "u7"),
        item("unalias", {"anonymous_id": "crm:5"}, "u7"),
        traits({"email": "nobody@birch.example"}, {"plan": "ghost"}, create=False),
    ]
    assert served.post(session) == 200
    served.settle()
    assert served.rows("SELECT external_id, email, plan, city, seats, logins, anonymous_ids, tags FROM users") == [
        ("u7", "mo.reed@birch.example", "pro", "Oslo", 2, 2, ["web:77"], ["a", "b"])
    ]
    assert served.rows('SELECT is_admin, "b/due_at" FROM users') == [(True, "2024-03-01T09:30:00Z")]
    linked = "accounts WHERE hull_id IN (SELECT hull_account_id FROM users)"
    assert served.rows(f'SELECT external_id, domain, name, "crm/tier" FROM {linked}') == [
        ("a3", "birch.example", "Birch", "gold")
    ]
    theirs = "events WHERE hull_user_id IN (SELECT hull_id FROM users) ORDER BY event"
    assert served.rows(f"SELECT event, timestamp, source, properties, context FROM {theirs}") == [
        (
            "Invoice Paid",
            "2024-03-02T10:00:00Z",
            "billing",
            {"amount": Decimal("49.5"), "currency": "EUR"},
            {"type": "payment"},
        ),
        ("Page Viewed", "2025-05-06T07:08:09.123Z", "site", {"path": "/pricing"}, {}),
    ]
    assert served.log() == ""
    assert [sum(each) for each in zip(*served.journal.traffic.hourly("site", 2), strict=True)] == [11, 1]


def test_wrong_secrets_and_tokens_get_401_and_store_nothing(served):
    good = traits("u1", {"a": 1})
    for headers in (headers_of(served.id, "wrong"), headers_of(served.id, ""), headers_of("0" * 24)):
        assert served.post([good], headers=headers) == 401
    claims = {"iss": served.id, "io.hull.asUser": {"external_id": "u2"}}
    for token in (
        signed(claims, "wrong"),
        signed(claims, algorithm="none"),
        signed(claims | {"iss": "0" * 24}),
        signed(claims | {"exp": 1_000_000_000}),
        signed(claims | {"nbf": 99_000_000_000}),
        signed(claims, algorithm="HS512"),
        signed(claims)[:-1],
        signed([]),
        "\ud800",
    ):
        assert served.post([good, {"type": "traits", "headers": {"Hull-Access-Token": token}}]) == 401
    assert served.post([traits("u3", {}, exp=99_000_000_000)], path="/") == 200
    served.settle()
    assert served.column("SELECT external_id FROM users") == ["u3"]


def test_it_follows_the_connectors_without_a_restart(served, monkeypatch):
    settings = served.space.workspace.settings
    assert served.post([]) == 200
    settings.set_active("site", False)
    assert served.post([]) == 403
    settings.set_active("site", True)
    monkeypatch.setenv("OTHER", "another")
    served.space.save("site", kind="firehose", secret_env="OTHER")
    assert served.post([]) == 401
    assert served.post([], headers=headers_of(served.id, "another")) == 200
    settings.remove("site")
    assert served.post([], headers=headers_of(served.id, "another")) == 401

    served.space.save("app", kind="firehose")
    app = served.journal.revisions.connector_id("app")
    assert served.post([], headers=headers_of(app, "")) == 401
    served.space.save("app", kind="firehose", secret_env="SITE_SECRET")
    assert served.post([], headers=headers_of(app)) == 200


def test_a_locked_keyring_keeps_no_other_connector_waiting(served, monkeypatch):
    asked, unlocked = threading.Event(), threading.Event()

    def secret_of(journal, name, settings, cancel):
        if name == "slow":
            asked.set()
            unlocked.wait(60)
        return SECRET

    monkeypatch.setattr(secret_state, "secret_of", secret_of)
    monkeypatch.setattr(senders, "PATIENCE_SECONDS", 0.01)
    served.space.save("slow", kind="firehose")
    slow = headers_of(served.journal.revisions.connector_id("slow"))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(served.post, [], headers=slow)
        asked.wait(60)
        answers = [served.post([]), served.post([], headers=slow), first.done()]
        unlocked.set()
        assert [*answers, first.result()] == [200, 503, False, 200]


def test_limits(served, monkeypatch):
    def nested(depth):
        return b'{"batch": [], "text": "[[[[\\"[[[[", "x": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"

    assert [served.post(nested(exact_json.MOST_DEPTH + more)) for more in (0, 1, 100_000)] == [200, 400, 400]
    assert [served.post(b'{"batch": []}'.ljust(refusals.MOST_BYTES + more)) for more in (0, 1)] == [200, 413]
    assert served.post(iter([b" " * refusals.MOST_BYTES, b"{}"])) == 413
    assert served.post([0] * (item_fields.MOST_ITEMS + 1)) == 413
    assert {served.post(body) for body in (b"", b"[]", b'{"batch": 1}', b'{"batch": [NaN]}', b"\xff")} == {400}
    for module, limit in ((routes, "MOST_IN_FLIGHT"), (intake, "MOST_WAITING_BYTES")):
        with monkeypatch.context() as patch:
            patch.setattr(module, limit, -1)
            assert served.post([]) == 503


def test_a_repeated_body_applies_once_while_it_is_remembered(served, monkeypatch):
    body = body_of(served.id, [traits("u1", {"n": op("inc", 1)})])
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(served.post, [body] * 4)) == {200}
    served.settle()
    assert served.post(body) == 200
    served.settle()
    assert served.column("SELECT n FROM users") == [1]
    monkeypatch.setattr(inbox, "REPEAT_SECONDS", 0)
    served.post(body)
    served.settle()
    assert served.column("SELECT n FROM users") == [2]


def test_batches_are_acknowledged_while_an_import_holds_the_hub(served):
    body = body_of(served.id, [traits("u1", {"n": op("inc", 1)})])
    with served.hub.session(Cancel(), writing=True):
        assert [served.post(body), served.post([traits("u1", {"n": op("inc", 2)})])] == [200, 200]
        assert served.journal.inbox.waiting("site") == 2
        assert served.journal.inbox.size() > 0
        stored = b"".join(file.read_bytes() for file in served.space.workspace.folder.glob("journal.*"))
    served.settle()
    assert served.column("SELECT n FROM users") == [3]
    assert b'"u1"' in stored
    assert SECRET.encode() not in stored
    assert b"eyJ0eXAi" not in stored


def test_it_stops_while_the_hub_is_held_and_merges_at_the_next_start(site):
    with site.hub.session(Cancel(), writing=True), site.serving():
        assert site.post([traits("u1", {})]) == 200
    with site.serving():
        site.settle()
    assert site.column("SELECT external_id FROM users") == ["u1"]


def test_a_busy_port_is_named(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with (
            pytest.raises(HullError, match=f"127.0.0.1:{port}"),
            serving(site.journal, site.hub, "127.0.0.1", port),
        ):
            pass


@pytest.mark.parametrize("path", ["/api/v1/firehose", "/v1/batch"])
@pytest.mark.parametrize("is_empty", [False, True])
def test_clients_are_told_to_retry_while_the_secret_s_variable_is_missing(site, monkeypatch, path, is_empty):
    monkeypatch.setenv("SITE_SECRET", "") if is_empty else monkeypatch.delenv("SITE_SECRET")
    with site.serving():
        answer = site.client.post(path, content=b'{"batch": []}', auth=(SECRET, ""))
    assert (answer.status_code, answer.headers["retry-after"]) == (503, "1")
