"""The Firehose follows the identity rules of imports."""

from itertools import product

import pytest

from hull_tui.cancel import Cancel
from tests.connectors.sources.firehose.sender import item, track, traits
from tests.driver import erase, values

PEOPLE = "SELECT hull_external_ids, email, hull_former_emails FROM users ORDER BY hull_id"


def configure(site, **settings):
    site.space.save("site", kind="firehose", secret_env="SITE_SECRET", **settings)


@pytest.mark.parametrize("create", [True, False])
def test_its_prefix_names_a_system_that_joins_by_email(site, create):
    configure(site, id_prefix="web:")
    site.space.load("users", values("external_id email", [1, "ada@x.example"]))
    site.send(traits({"external_id": "7", "email": "Ada <ada@x.example>"}, {"seen": 1}, create=create))
    site.send(traits({"external_id": "7", "email": "other@x.example"}, {}), track("7", "Paid"))
    assert site.rows(PEOPLE) == [(["1", "web:7"], "ada@x.example", ["other@x.example"])]
    assert site.column("SELECT hull_user_id FROM events") == [1]


def test_waiting_items_keep_the_prefix_that_they_came_under_and_are_erased_by_it(site):
    configure(site, id_prefix="web:")
    site.send(traits("8", {}))
    site.accept(traits("7", {}), traits("8", {"note": "private"}))
    configure(site, id_prefix="shop:")
    site.accept(traits("8", {}))
    erase(site.space, "web:8")
    assert site.journal.inbox.waiting("site") == 2
    site.drain()
    assert site.column("SELECT external_id FROM users ORDER BY hull_id") == ["web:7", "shop:8"]


def test_placeholders_join_nobody(site):
    site.send(*(traits({"external_id": "undefined", "email": f"{name}@x.example"}, {}) for name in "ab"))
    site.send(item("alias", {"anonymous_id": "null"}, {"email": "a@x.example"}))
    assert site.rows("SELECT external_id, anonymous_ids FROM users") == [(None, [])] * 2


def test_an_event_only_fills_an_empty_email(site):
    site.send(track({"external_id": "1", "email": "then@x.example"}, "Paid"))
    site.space.load("users", values("external_id email", [1, "now@x.example"]))
    site.send(track({"external_id": "1", "email": "then@x.example"}, "Paid"))
    assert site.rows(PEOPLE) == [(["1"], "now@x.example", ["then@x.example"])]


def test_it_yields_to_a_higher_priority_and_fills_the_gap_that_an_undo_leaves(site):
    run = site.space.attempt("users", values("external_id plan", [1, "pro"]), priority=1)
    site.send(traits("1", {"plan": None}))
    site.send(traits("1", {"plan": "free"}))
    assert site.column("SELECT plan FROM users") == ["pro"]
    site.space.workspace.undo(run.id, Cancel())
    assert site.column("SELECT plan FROM users") == ["free"]


def test_half_an_emoji_drops_no_event(site):
    site.send(track("1", "Said \ud83d", properties={"text": "cut \ud83d"}))
    assert site.rows("SELECT event, properties FROM events") == [("Said \ufffd", {"text": "cut \ufffd"})]


def test_what_comes_under_a_second_id_only_fills_gaps_and_leaves_with_it(site):
    site.send(traits("1", {"plan": "pro"}), traits("2", {}))
    site.space.workspace.repairs.merge("users", 1, 2, Cancel())
    site.send(traits("2", {"plan": "free", "phone": "555"}), track("2", "Paid"), traits({"id": 1}, {"city": "Lyon"}))
    assert site.rows("SELECT plan, phone FROM users") == [("pro", "555")]
    site.space.workspace.repairs.split("users", 1, "2", Cancel())
    paid = "hull_id IN (SELECT hull_user_id FROM events WHERE event = 'Paid')"
    assert site.rows(f"SELECT plan, phone, city, {paid} FROM users ORDER BY hull_id") == [
        ("pro", None, "Lyon", False),
        ("free", "555", None, True),
    ]


def test_an_id_with_many_emails_makes_no_strangers_one(site):
    site.send(*(traits({"external_id": "-1", "email": f"p{number}@x.example"}, {}) for number in range(21)))
    assert site.rows("SELECT count(*), count(external_id) FROM users") == [(21, 0)]
    assert "extra_placeholders" in site.log()


ADA = {"external_id": "1", "email": "ada@x.example"}


def test_null_clears_an_email_that_only_this_connector_supplied(site):
    site.space.load("users", values("external_id email", [2, "bo@x.example"]))
    site.send(traits(ADA, {}), track(ADA, "Paid"), traits("2", {"email": "bo@x.example"}))
    site.send(traits(ADA, {"email": None}), traits("2", {"email": None}), traits("3", {"email": None}))
    assert site.rows(PEOPLE) == [(["2"], "bo@x.example", []), (["1"], None, ["ada@x.example"]), (["3"], None, [])]
    site.send(traits(ADA, {}))
    assert site.rows(PEOPLE)[1] == (["1"], "ada@x.example", [])


def test_null_leaves_an_email_that_names_the_user(site):
    nameless = ADA | {"external_id": "undefined"}
    site.send(traits({"email": ADA["email"]}, {"email": None}), traits(nameless, {"email": None, "n": 1}))
    assert site.rows("SELECT email, n FROM users") == [("ada@x.example", 1)]


def test_null_clears_a_domain(site):
    site.send(traits(ADA, {"domain": "x.example"}, account="a1"), traits(ADA, {"domain": None}, account="a1"))
    assert site.rows("SELECT (SELECT email FROM users), domain FROM accounts") == [("ada@x.example", None)]


def test_emails_are_set_and_cleared_in_call_order(site):
    def calls(user):
        known = {"external_id": user, "email": f"{user}@x.example"}
        by_id = [traits(known, {}), traits(user, {"email": f"new-{user}@x.example"}), traits(user, {"email": None})]
        return [*by_id, track(known, "Paid"), traits({"email": known["email"]}, {}), track(user, "Seen")]

    orders = list(enumerate(product(range(6), repeat=3)))
    site.send(*(calls(f"{way}{n}")[0] for way in ("apart", "together") for n, _ in orders))
    for step in range(3):
        site.send(*(calls(f"apart{n}")[order[step]] for n, order in orders))
    site.send(*(calls(f"together{n}")[each] for n, order in orders for each in order))
    emails = "SELECT replace(external_id, '{0}', ''), replace(email, '{0}', '') FROM users WHERE '{0}' IN external_id"
    apart, together = (dict(site.rows(emails.format(way))) for way in ("apart", "together"))
    assert together == apart and None in apart.values()
