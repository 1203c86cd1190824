"""People and companies from several systems, and their emails."""

from itertools import permutations

import pytest

from hull_tui.cancel import Cancel
from hull_tui.cli.remedies import worded
from hull_tui.hub.queries.profiles import ProfileList, open_profile
from hull_tui.settings.model import Limits
from tests.driver import erase, values

PEOPLE = "SELECT hull_external_ids, email, hull_former_emails FROM users ORDER BY hull_id"


def send(space, name, *rows, columns="external_id email", entity="users", **settings):
    """Each connector but `app` and `leads` is a system of its own."""
    prefix = {} if name in ("app", "leads") else {"id_prefix": f"{name}:"}
    return space.attempt(entity, values(columns, *rows), name, **prefix | settings)


@pytest.mark.parametrize("order", list(permutations(["app", "crm", "desk"])))
def test_systems_join_by_email_in_any_order_and_any_id_finds_the_person(space, order):
    for name in order:
        send(space, name, [1, "Ada@x.example", 1], columns=f"external_id email in_{name}")
    space.load("events", values("external_id event timestamp", [1, "Called", 1]), id_prefix="desk:")
    assert space.rows("SELECT external_id, hull_external_ids, in_app + in_crm + in_desk FROM users") == [
        ("1", ["1", "crm:1", "desk:1"], 3)
    ]
    assert space.column("SELECT hull_user_id FROM events") == [1]
    assert space.workspace.profiles.find(" crm:1 ", Cancel()) == ("users", 1)
    assert space.workspace.profiles.search(ProfileList("users", "DESK:1"), Cancel()).total == 1


def test_two_stored_profiles_join_once_their_emails_agree(space):
    send(space, "crm", [9, "work@x.example"])
    send(space, "app", [1, "home@x.example"])
    assert send(space, "app", [1, "work@x.example"]).counts["merged"] == 1
    assert space.rows(PEOPLE) == [(["1", "crm:9"], "work@x.example", ["home@x.example"])]
    assert [each.reason for each in open_profile(space.workspace._hub, "users", 1, Cancel()).merges] == [
        "the same email"
    ]


def test_two_ids_of_one_system_never_join_through_a_third(space):
    send(space, "app", [1, "a@x.example"], [2, "b@x.example"])
    send(space, "crm", [9, "a@x.example"], priority=1)
    send(space, "crm", [9, "b@x.example"], priority=1)
    send(space, "desk", [5, "b@x.example"])
    assert space.column("SELECT hull_external_ids FROM users ORDER BY hull_id") == [["1", "crm:9"], ["2"], ["desk:5"]]


@pytest.mark.parametrize("order", [("app", "shop"), ("shop", "app")])
def test_people_who_are_kept_apart_stay_so_and_their_own_system_still_finds_them(space, order):
    for name in order * 2:
        send(space, name, [1, "a@x.example"], match_by_email=name == "app")
    send(space, "leads", ["a@x.example", "webinar"], columns="email origin")
    space.load("events", values("email event timestamp", ["a@x.example", "Paid", 1]), id_prefix="shop:")
    paid = "hull_id IN (SELECT hull_user_id FROM events)"
    assert space.rows(f"SELECT external_id, origin, {paid} FROM users ORDER BY 1") == [
        ("1", "webinar", False),
        ("shop:1", None, True),
    ]


def test_accounts_join_by_domain_and_links_find_them_by_any_id(space):
    space.load("accounts", values("external_id domain", ["a1", "xn--mnchen-3ya.example"]))
    space.load("accounts", values("external_id domain", [7, "https://www.München.example/"]), "orgs", id_prefix="crm:")
    send(space, "crm", [9, 7], columns="external_id account_id")
    linked = "SELECT a.hull_external_ids, domain FROM users JOIN accounts a ON a.hull_id = hull_account_id"
    assert space.rows(linked) == [(["a1", "crm:7"], "münchen.example")]
    assert space.column("SELECT count(*) FROM accounts") == [1]


def test_a_stale_source_neither_splits_a_person_nor_brings_their_email_back(space):
    send(space, "app", [1, "old@x.example"])
    send(space, "crm", [9, "old@x.example"])
    send(space, "app", [1, "new@x.example"])
    assert send(space, "crm", [9, "old@x.example"]).counts["unchanged"] == 1
    assert send(space, "leads", ["old@x.example"], columns="email").counts["unchanged"] == 1
    send(space, "desk", [5, "old@x.example"])
    assert space.rows(PEOPLE) == [
        (["1", "crm:9"], "new@x.example", ["old@x.example"]),
        (["desk:5"], "old@x.example", []),
    ]
    assert space.workspace.profiles.find("old@x.example", Cancel())[1] != 1
    shown = open_profile(space.workspace._hub, "users", 1, Cancel()).all_identifiers
    assert [(each.value, each.role, each.suppliers, each.joined_by) for each in shown] == [
        ("1", "leading", "app", ""),
        ("crm:9", "other", "crm", "old@x.example"),
        ("new@x.example", "leading", "app", ""),
        ("old@x.example", "other", "crm, leads", ""),
    ]


def test_among_equals_only_a_supplier_of_the_present_email_changes_it(space):
    emails = []
    for name, email in [("one", "a"), ("two", "b"), ("two", "a"), ("two", "c"), ("one", "a"), ("one", "d")]:
        space.load("users", values("external_id email", [1, f"{email}@x.example"]), name)
        emails += space.column("SELECT email[1] FROM users")
    assert "".join(emails) == "aaaccc"


def test_a_removed_connector_holds_no_email_and_no_value_in_place(space):
    space.load("users", values("external_id email plan", [1, "a@x.example", "free"]), "old", priority=5)
    space.workspace.settings.remove("old")
    space.load("users", values("external_id email plan", [1, "b@x.example", "pro"]), "new")
    assert space.rows("SELECT email, plan FROM users") == [("b@x.example", "pro")]


def test_an_events_row_only_fills_an_empty_email(space):
    orders = values("external_id email event timestamp", [1, "then@x.example", "Paid", 1])
    space.load("events", orders)
    assert space.column("SELECT email FROM users") == ["then@x.example"]
    send(space, "app", [1, "now@x.example"])
    space.load("events", orders)
    assert space.rows(PEOPLE) == [(["1"], "now@x.example", ["then@x.example"])]


@pytest.mark.parametrize(
    ("sent", "left"), [(None, None), (" ", "a@x.example"), ("n/a", "a@x.example"), ("noreply@x.example", "a@x.example")]
)
def test_only_null_clears_an_email(space, sent, left):
    send(space, "app", [1, "a@x.example"], [2, "b@x.example"])
    send(space, "crm", [9, "b@x.example"])
    send(space, "app", [1, sent], [2, sent])
    assert space.column("SELECT email FROM users ORDER BY 1 NULLS FIRST") == [left, "b@x.example"]


def test_one_address_in_many_spellings(space):
    spellings = [
        "zoé@münchen.example",
        "ZOE\u0301@MU\u0308NCHEN.example",
        "\u200fzoé@xn--mnchen-3ya.example\u2009",
        "zo\u00adé＠ｍünchen。example.",
    ]
    spellings += [
        '"Roth, Zoé" <Zoé@münchen.example>',
        "MAILTO:zo%C3%A9@münchen.example?subject=Hi",
        "<mailto:zoé@münchen.example>;",
        "zoé@münchen.example (Zoé)",
    ]
    others = ["z.oé@münchen.example", "zoé+1@münchen.example"]
    assert space.load("users", values("email", *([each] for each in [*spellings, *others, "zoé@", "@"]))) == {
        "created": 3,
        "rejected": 2,
    }
    assert space.column("SELECT email FROM users ORDER BY hull_id") == [spellings[0], *others]
    assert {space.workspace.profiles.find(each, Cancel()) for each in spellings} == {("users", 1)}


def test_placeholders_join_nobody_and_are_counted(space):
    ids = ["null", " NULL ", "undefined", "[object Object]", "{00000000-0000-0000-0000-000000000000}"]
    rows = [[each, f"p{number}@x.example", each] for number, each in enumerate(ids)]
    rows += [[0, "No-Reply@x.example", None], [1, "Shop <noreply@x.example>", None], [None, "test@test.com", None]]
    run = send(space, "crm", *rows, columns="external_id email anonymous_id")
    assert [run.counts[name] for name in ("created", "rejected", "placeholders")] == [7, 1, 8]
    assert space.rows(
        "SELECT external_id, email, anonymous_ids FROM users WHERE email IS NULL OR external_id IS NOT NULL ORDER BY 1"
    ) == [("crm:0", None, []), ("crm:1", None, [])]


@pytest.mark.parametrize("listed", ["-1", "crm:-1"])
def test_an_id_with_many_emails_is_held_until_it_is_listed(space, listed):
    rows = [[-1, f"p{number}@x.example"] for number in range(21)]
    assert "extra_placeholders" in worded(send(space, "crm", *rows).failure)
    assert send(space, "crm", *rows[:20], dry=True).status == "ok"
    space.workspace.settings.apply({"workspace": Limits(extra_placeholders=(listed, "P0@x.example"))}, "List it")
    assert send(space, "crm", *rows).counts["created"] == 20


@pytest.mark.parametrize(("people", "owner"), [(20, "0"), (21, None)])
def test_a_crowds_browser_identifies_nobody(space, people, owner):
    send(space, "app", *([number, "kiosk"] for number in range(people)), columns="external_id anonymous_id")
    for _ in range(2):
        space.load("events", values("anonymous_id event timestamp", ["kiosk", "Viewed", 1]))
    assert space.column("SELECT external_id FROM events JOIN users ON users.hull_id = hull_user_id") == [owner]


def test_a_higher_priority_keeps_its_values_also_those_that_were_equal(space):
    columns = "external_id city phone"
    space.load("users", values(columns, [1, "Lyon", None]), "crm")
    space.load("users", values(columns, [1, "Lyon", None]), "app", priority=10)
    space.load("users", values(columns, [1, "Paris", "555"]), "crm")
    assert space.rows("SELECT city, phone FROM users") == [("Lyon", "555")]


def test_erasure_blocks_every_identifier_but_lets_a_new_sign_up_in(space):
    space.source("CREATE TABLE t (external_id, email); INSERT INTO t VALUES (1, 'zq.old@x.example')")
    space.load("users", "SELECT * FROM t", "app")
    space.load("users", "SELECT * FROM t", "crm", id_prefix="crm:")
    space.source("UPDATE t SET email = 'zq@x.example'")
    space.load("users", "SELECT * FROM t", "app")
    assert erase(space, "crm:1").identifiers == ["1", "crm:1", "zq.old@x.example", "zq@x.example"]

    assert send(space, "crm", [1, None]).counts["blocked"] == 1
    assert send(space, "desk", [5, "zq@x.example"], [None, "ZQ <zq.old@x.example>"]).counts["blocked"] == 2
    assert space.workspace.connector("desk").status == "ok"
    assert send(space, "app", [1, "zq@x.example"], [2, "zq@x.example"]).counts["created"] == 1
    space.workspace.removals.unblock("ZQ.old@x.example", Cancel())
    assert send(space, "crm", [1, None]).counts["created"] == 1


def test_free_mail_from_anywhere_is_no_company(space):
    domains = ["online.de", "Seznam.cz", "hotmail.com.ar", "bigpond.com", "zoho.com"]
    assert space.load("accounts", values("domain", *([each] for each in domains))) == {"created": 1, "rejected": 4}


def test_an_id_that_was_first_spelled_out_without_a_prefix_belongs_to_its_own_system(space):
    send(space, "crm", [3, "c@x.example"])
    send(space, "leads", ["crm:1", "a@x.example"], ["crm:2", "b@x.example"], ["crm:4", "c@x.example"])
    send(space, "app", [5, "b@x.example"])
    send(space, "crm", [1, "a@x.example"], [9, "a@x.example"], [2, "b@x.example"], [3, "c@x.example"])
    assert space.column("SELECT hull_external_ids FROM users ORDER BY 1") == [
        ["5", "crm:2"],
        ["crm:1"],
        ["crm:3"],
        ["crm:4"],
        ["crm:9"],
    ]
