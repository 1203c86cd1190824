import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import duckdb
import httpx
import pytest

from hull_tui.connectors.sources.firehose import inbox_merge, routes
from hull_tui.errors import HullError
from tests.connectors.sources.firehose.sender import body_of, headers_of, hull_serve, op, track, traits
from tests.driver import wait_until

COUNT = traits("u1", {"n": op("inc", 1)})


def test_sigkill_under_load_loses_and_doubles_nothing(site):
    chance = random.Random(5)
    bodies = [body_of(site.id, [COUNT, track("u1", "Seen")])]
    for _ in range(3):
        with hull_serve() as (process, url), httpx.Client(headers=headers_of(site.id), trust_env=False) as client:
            killer = threading.Timer(chance.uniform(0.3, 1.2), process.kill)
            killer.start()
            with pytest.raises(httpx.TransportError):
                while True:  # as a client does, it starts with the body that got no answer
                    assert client.post(url, content=bodies[-1], timeout=60).status_code == 200
                    bodies.append(body_of(site.id, [COUNT, track("u1", "Seen")]))
            killer.join()
    with site.serving():
        assert site.post(bodies[-1]) == 200
        site.settle()
    assert len(bodies) > 1
    assert site.rows("SELECT n, (SELECT count(*) FROM events) FROM users") == [(len(bodies), len(bodies))]


def test_a_crash_between_the_hub_s_commit_and_the_journal_s(site, monkeypatch):
    site.accept(COUNT, COUNT)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(site.journal.inbox, "remove", lambda *_: 1 / 0)
        site.drain()
    site.send(COUNT)
    assert site.column("SELECT n FROM users") == [3]


def test_items_that_wait_in_the_inbox_of_format_1_are_merged(site):
    stored = r"""[
        [1,["u1","Ada@x.example",null,null],["a1",null,null,null],"users",true,
            [["n","inc","integer","2"],["note","set","text",null],["tags","setIfNull","json","[1.50]"]],null,null,null],
        [2,[null,null,null,1],null,"users",false,[],null,"k1",null],
        [4,["u1",null,null,null],null,"users",true,[],
            ["Paid","e1",null,"2025-05-06T07:08:09Z",null,{"sum":"12"},"{\"ip\":\"x\"}"],null,null]]"""
    site.send(COUNT)
    site.journal.inbox.add("site", 1, None, 3, stored)
    site.drain()

    assert site.rows("SELECT email, n, anonymous_ids FROM users") == [("ada@x.example", 3, ["k1"])]
    assert site.rows("SELECT event, event_id, properties FROM events") == [("Paid", "e1", {"sum": 12})]
    assert site.column("SELECT external_id FROM accounts") == ["a1"]


def test_several_may_drain_at_once(site, monkeypatch):
    monkeypatch.setattr(inbox_merge, "_MOST_ITEMS", 2)
    for _ in range(8):
        site.accept(COUNT)
    with ThreadPoolExecutor() as pool:
        for each in [pool.submit(site.drain) for _ in range(3)]:
            each.result()
    assert site.column("SELECT n FROM users") == [8]


@pytest.mark.parametrize("disk_is_full", [False, True])
def test_requests_that_share_a_commit_are_all_kept_or_all_refused(site, monkeypatch, disk_is_full):
    inbox, add = site.journal.inbox, site.journal.inbox.add

    def add_until_full(*arguments):
        if inbox.waiting("site") == 2 and disk_is_full:
            raise HullError("The disk is full.")
        return add(*arguments)

    monkeypatch.setattr(inbox, "add", add_until_full)
    with ThreadPoolExecutor(3) as pool, inbox._committing:
        requests = [pool.submit(site.accept, COUNT) for _ in range(3)]
        wait_until(lambda: len(inbox._writes) == 3)
    assert [isinstance(each.exception(), HullError) for each in requests] == [disk_is_full] * 3
    assert inbox.waiting("site") == (0 if disk_is_full else 3)


def failing_on(monkeypatch, is_fatal, error):
    real = inbox_merge.merge_items

    def merge_items(session, origin, items, *rest, **options):
        if any(map(is_fatal, items)):
            raise error
        return real(session, origin, items, *rest, **options)

    monkeypatch.setattr(inbox_merge, "merge_items", merge_items)


def test_an_item_that_fails_the_merge_is_passed_over(site, monkeypatch):
    failing_on(monkeypatch, lambda item: item.user.external_id == "bad", duckdb.ConversionException("no"))
    site.accept(COUNT, COUNT, traits("bad", {}), COUNT)
    site.drain()
    assert site.rows("SELECT external_id, n FROM users") == [("u1", 3)]
    assert "item 3 of batch 1: the hub failed on it" in site.log()


@pytest.mark.parametrize("error", [duckdb.IOException("disk full"), duckdb.OutOfMemoryException("memory")])
def test_a_hub_that_fails_keeps_its_inbox(site, monkeypatch, error):
    site.accept(COUNT, COUNT)
    with monkeypatch.context() as patch, pytest.raises(HullError):
        failing_on(patch, lambda item: True, error)
        site.drain()
    site.drain()
    assert site.column("SELECT n FROM users") == [2]


def test_a_merge_that_needs_more_memory_gets_it_and_rejects_nothing(site, monkeypatch):
    real = inbox_merge.merge_items

    def merge_items(session, origin, items, *rest, **options):
        if any(item.traits for item in items) and session._limit() < 1000:
            raise duckdb.OutOfMemoryException("as when the hub holds very large values")
        return real(session, origin, items, *rest, **options)

    monkeypatch.setattr(inbox_merge, "merge_items", merge_items)
    site.send(COUNT)
    assert site.column("SELECT n FROM users") == [1]


def test_a_stalled_sender_gives_up_its_place(served, monkeypatch):
    monkeypatch.setattr(routes, "MOST_IN_FLIGHT", 1)
    with (
        monkeypatch.context() as patch,
        closing(HTTPConnection(served.client.base_url.netloc.decode(), timeout=30)) as stalled,
    ):
        patch.setattr(routes, "BODY_SECONDS", 0.05)
        stalled.request("POST", "/", b"{", headers_of(served.id) | {"Content-Length": "100"})
        assert stalled.getresponse().status == 503
    assert served.post([COUNT]) == 200


def test_an_idle_server_never_opens_the_hub(site, monkeypatch):
    opened = []
    monkeypatch.setattr(site.hub, "session", lambda *arguments, **options: opened.append(True))
    with site.serving():
        time.sleep(0.2)
    assert not opened
