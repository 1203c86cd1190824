"""Refusals, retries, pace and secrets."""

import json
import ssl
import subprocess
import threading
import time
from urllib.parse import quote

import pytest

from hull_tui.cancel import Cancel
from hull_tui.connectors.destinations.delivery import http_client
from hull_tui.connectors.registry import parse_connector
from tests.connectors.destinations.delivery.receiver import many_users
from tests.connectors.destinations.http.api import CRM, SECRET, listening
from tests.driver import HULL, erase, files_holding, hull, values
from tests.servers import program

BULK = {"url": "/bulk", "body": "external_id", "batch_key": "ids"}
BEARER = {"headers": {"Authorization": "Bearer {secret}"}}


@pytest.mark.parametrize(
    "answer",
    [
        (207, "?"),
        (207, {"results": [{"id": 1}]}),
        (200, {"results": [{"pad": "x" * 100_000}], "numErrors": 1}),
        (200, {"errors": [{"batch_index": 1}]}),
        (200, [{"success": True}, {"success": False}]),
        (200, {"items": [{"status": 422}]}),
        (200, {"data": {"results": [{"error": "no"}]}}),
        (400, "no"),
    ],
)
def test_a_batch_that_fails_in_part_is_not_counted_as_sent(api, space, answer):
    api.save(on_change=BULK)
    space.load("users", many_users(4))
    fine = 207, {"errors": [], "results": [{"status": 201}]}
    api.answer(lambda request: answer if "2" in request.body["ids"] else fine)
    api.sync()
    [reason] = api.reasons()
    assert (api.run.counts["users"], reason.startswith(f'The receiver answered {answer[0]}: "')) == (3, True)
    api.answer(200)
    assert (api.replay(users=[2]), api.run.report["warnings"]) == (['POST /bulk {"ids":["2"]}'], [])


@pytest.mark.parametrize(
    ("answer", "sent"), [({"ok": False}, 0), ({"error": True}, 0), ({"status": 500, "errors": 3}, 1)]
)
def test_a_single_answer_may_refuse_or_merely_repeat_the_record(api, space, answer, sent):
    api.save(**CRM)
    space.load("users", many_users(1))
    api.answer((200, answer))
    api.sync()
    assert api.run.counts["users"] == sent


def test_a_404_is_about_the_record_only_where_the_url_names_one(api, space):
    api.save(**CRM)
    space.load("users", many_users(1))
    api.answer(404)
    assert (len(api.sync()), api.reasons()) == (1, ["The receiver answered 404."])
    api.save(on_change=BULK)
    api.sync("failed", mode="everything")


def test_a_receiver_that_refuses_everything_fails_the_run_and_is_never_probed(api, space):
    api.save(**CRM)
    space.load("users", many_users(300))
    api.answer((400, "plan is unknown"))
    assert (len(api.sync("failed")), api.reasons()) == (100, [])
    assert "plan is unknown" in api.run.error
    api.answer(200)
    assert len(api.sync()) == 300


def test_a_failure_repeats_only_what_was_not_accepted_with_the_same_key(api, space):
    api.save(**CRM, concurrency=4)
    space.load("users", many_users(60))
    api.answer(lambda request: 503 if request.path == "/c/40" else 200)
    before = api.sync("failed")
    [key] = {key for key, each in zip(api.idempotency_keys(), before, strict=True) if "/40 " in each}
    api.answer(200)
    after = api.sync()
    assert (len({*before, *after}), len({*before} & {*after}), key in api.idempotency_keys()) == (60, 1, True)


def test_after_a_kill_the_receiver_is_not_taken_to_have_the_older_value(api, space):
    def killed_while_sending():
        child = subprocess.Popen([*HULL, "sync", "out"], stderr=subprocess.DEVNULL)
        api.answer(lambda request: child.kill() or 200)
        child.wait(60)
        api.answer(200)
        return api.idempotency_keys()[-1]

    api.save(**CRM)
    space.load("users", many_users(1))
    assert (killed_while_sending(), len(api.sync())) == (api.idempotency_keys()[0], 1)
    space.load("users", many_users(1, "'pro'"))
    killed_while_sending()
    space.load("users", many_users(1))
    assert api.sync() == ['PUT /c/1 {"plan":"free"}']


def test_requests_overlap_but_not_those_of_one_profile(api, space):
    together = threading.Barrier(3, timeout=30)
    api.save(on_enter={"url": "/{external_id}/1"}, on_change={"url": "/{external_id}/2"}, concurrency=3)
    space.load("users", many_users(3))
    api.answer(lambda request: 200 + together.wait())
    assert [each[-1] for each in api.sync()] == list("111222")


def test_the_pace_and_a_pause_hold_for_all_threads(api, space):
    api.save(**CRM, concurrency=4, max_per_second=20)
    space.load("users", many_users(7))
    started = time.monotonic()
    api.sync()
    assert time.monotonic() - started >= 6 / 20
    api.answer(lambda request: (429, "", {"Retry-After": 600}) if request.path == "/c/2" else 200)
    api.sync(mode="everything")
    assert (api.sync("failed"), "left alone" in api.run.error) == ([], True)


def test_a_silent_receiver_can_be_cancelled_and_times_out(api, space, monkeypatch):
    cancel, released = Cancel(), threading.Event()
    api.save(**CRM)
    space.load("users", many_users(1))
    api.answer(lambda request: cancel.request() or (released.wait(30) and 200))
    api.sync("cancelled", cancel)
    monkeypatch.setattr(http_client, "TIMEOUT_SECONDS", 0.1)
    api.sync("failed")
    released.set()
    assert "did not answer" in api.run.error


@pytest.mark.parametrize(
    ("raw", "status"),
    [
        (b"HTTP/1.0 200 OK\r\n\r\nok", "ok"),
        (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n", "ok"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n", "ok"),
        (b"HTTP/1.1 204 No Content\r\nContent-Length: 2\r\n\r\n{}", "ok"),
        (b"HTTP/1.1 100 Continue\r\nContent-Length: 0\r\n\r\nHTTP/1.1 200 OK\r\n\r\nok", "ok"),
        (b"HTTP/1.1 500 No\r\nContent-Length: 0\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n", "failed"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\ncut", "failed"),
        (b"HTTP/1.1 307 Moved\r\nLocation: /else\r\n\r\n", "failed"),
        (b"nonsense", "failed"),
        (b"", "failed"),
    ],
)
def test_answers_in_every_framing(api, space, raw, status):
    api.save(**CRM)
    space.load("users", many_users(2))
    api.answer(raw)
    api.sync(status)
    assert "unexpectedly" not in api.run.error


def test_tls_is_verified(api, space, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    options = "-x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    openssl = program("openssl", "openssl")
    subprocess.run([openssl, "req", *options.split(), "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with listening(tls) as api.server:
        api.save(**CRM)
        space.load("users", many_users(2))
        assert (api.sync("failed"), "SSL_CERT_FILE" in api.run.error) == ([], True)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert len(api.sync()) == 2


def test_an_answer_keeps_neither_the_secret_nor_an_erased_person(api, space):
    api.save(**CRM, **BEARER)
    api.load_privately(values("external_id plan name", ("a", "pro", "Ada Quill"), ("b", "pro", "Bob")))
    spellings = SECRET, quote(SECRET, safe=""), SECRET.replace("/", r"\/"), SECRET.replace("+", r"\u002b")
    api.answer((422, f"{' '.join(spellings)} clashes with Ada Quill"))
    api.sync()
    assert api.reasons()[1] == 'The receiver answered 422: "{secret} {secret} {secret} {secret} clashes with Ada Quill"'
    space.load("users", many_users(11))
    api.sync("failed")
    erase(space, "a")
    assert files_holding("secret-0123", space.workspace.folder) == files_holding("Quill", space.workspace.folder) == []


def test_a_secret_that_is_the_url(api, space, monkeypatch):
    api.save(on_enter={"url": "{secret}", "body": "1"})
    space.load("users", many_users(1))
    monkeypatch.setenv("OUT_SECRET", "ftp://127.0.0.1/t0ken-in-path")
    api.sync("failed")
    assert "stands for a URL" in api.run.error
    monkeypatch.setenv("OUT_SECRET", f"{api.server.url}/hook/t0ken-in-path\n")
    api.answer(403)
    assert (api.sync("failed"), "127.0.0.1" in api.run.error) == (["POST /hook/t0ken-in-path 1"], False)
    api.answer(lambda request: (400, f"Cannot POST {request.path}"))
    api.sync()
    assert api.reasons() == ['The receiver answered 400: "Cannot POST {secret}"']
    assert files_holding("t0ken", space.workspace.folder) == []


def test_a_secret_cannot_add_a_header(api, space, monkeypatch):
    api.save(**CRM, **BEARER)
    space.load("users", many_users(1))
    monkeypatch.setenv("OUT_SECRET", "a\r\nX-More: 1")
    assert (api.sync("failed"), "X-More" in api.run.error) == ([], False)


def test_a_stored_secret_never_follows_an_edited_host():
    def account(**settings):
        return parse_connector({"kind": "http"} | BEARER | settings).login("id").account

    first, other = {"url": "https://a.example/1"}, {"url": "https://b.example/1"}
    assert account(on_enter=first) == account(on_change={"url": "https://A.example/2"})
    assert len({account(on_enter=first), account(on_enter=other), account(on_enter=first, on_leave=other)}) == 3
    assert account(kind="webhook", **first) != account(kind="webhook", **other)


def test_a_webhook_takes_headers(api, space):
    api.save(kind="webhook", url=api.server.url, **BEARER)
    space.load("users", many_users(1))
    api.sync()
    headers = api.server.requests[0].headers
    assert (headers["authorization"], "webhook-signature" in headers) == (f"Bearer {SECRET}", True)


def test_the_command_line_shows_requests_and_sends_a_test(api, space):
    api.save(**CRM, **BEARER)
    space.load("users", many_users(2))
    dry = hull("sync", "out", "--dry-run").stdout
    assert f"PUT {api.server.url}/c/2\n" in dry and "Bearer {secret}" in dry
    assert [each["method"] for each in json.loads(hull("preview", "out", "--json").stdout)] == ["PUT"] * 2 + [
        "DELETE"
    ] * 2
    assert api.server.requests == []
    api.answer((401, f"bad token {SECRET}"))
    assert "answered 401: bad token {secret}" in hull("send-test", "out", "--profile", "2", status=1).stdout
    assert list(map(str, api.server.requests)) == ['PUT /c/2 {"plan":"free"}']
