"""Merging and splitting by hand."""

import json

import pytest

from hull_tui.cancel import Cancel
from hull_tui.hub.queries.statistics import shared_emails
from tests.driver import erase, files_holding, hull, values
from tests.hub.undo.test_undo import everything, undo

PEOPLE = """SELECT hull_external_ids, email, city, (SELECT list(event ORDER BY event) FROM events
            WHERE hull_user_id = users.hull_id AND event != 'User merged') FROM users ORDER BY 1"""


def merge(space, *keys):
    repairs = space.workspace.repairs
    return repairs.merge(*repairs.find_pair(*keys, None, Cancel()), Cancel())


def split(space, key):
    repairs = space.workspace.repairs
    return repairs.split(*repairs.find_id(key, None, Cancel()), Cancel())


def sync(space):
    for name in ("crm", "calls", "app", "orders"):
        assert space.workspace.sync(name, Cancel()).status == "ok"


@pytest.fixture
def two(space):
    """Ada is in the app twice and in the CRM once."""
    space.source("""
        CREATE TABLE app (external_id, email, city); CREATE TABLE crm (external_id, email, city);
        INSERT INTO app VALUES (1, 'home@x.example', 'Lyon'), (2, 'second@x.example', 'Nice');
        INSERT INTO crm VALUES (9, 'zq.work@x.example', 'Private-town')""")
    space.load("users", "SELECT * FROM app", "app")
    space.load("users", "SELECT * FROM crm", "crm", id_prefix="crm:")
    space.load("events", values("external_id event timestamp", [1, "Paid", 1], [2, "Quit", 1]), "orders")
    space.load("events", "SELECT email, 'Called' AS event, 1 AS timestamp FROM crm", "calls", id_prefix="crm:")
    return space


@pytest.mark.parametrize(("other", "events"), [("crm:9", ["Called", "Paid"]), ("2", ["Paid", "Quit"])])
def test_a_merge_and_a_split_outlast_syncs(two, other, events):
    apart = two.rows(PEOPLE)
    merge(two, "1", other)
    for _ in range(2):
        assert (["1", other], "home@x.example", "Lyon", events) in two.rows(PEOPLE)
        sync(two)
    split(two, other)
    for _ in range(2):
        assert two.rows(PEOPLE) == apart
        sync(two)


def test_a_connector_is_listed_once_as_the_source_of_an_attribute(two):
    two.source("UPDATE app SET city = NULL WHERE external_id = 1; INSERT INTO app VALUES (3, 'c@x.example', 'Metz')")
    sync(two)
    merge(two, "1", "2")
    [city] = two.workspace.profiles.attributes("users", Cancel())
    assert (city.filled, city.sources) == (3, ["app", "crm"])


@pytest.mark.parametrize("other", ["crm:9", "2"])
def test_both_can_be_undone(two, other):
    before = everything(two)
    merged = merge(two, "1", other)
    between = everything(two)
    undo(two, split(two, other))
    assert everything(two) == between
    undo(two, merged)
    assert everything(two) == before
    two.source("UPDATE app SET city = NULL")
    sync(two)
    assert two.column("SELECT city FROM users WHERE city IS NOT NULL") == ["Private-town"]


def test_people_who_share_an_email_stay_split_and_leave_the_review_list(two):
    two.source("UPDATE crm SET email = 'home@x.example'")
    sync(two)
    split(two, "crm:9")
    sync(two)
    assert two.rows(PEOPLE)[::2] == [
        (["1"], "home@x.example", "Lyon", ["Paid"]),
        (["crm:9"], "home@x.example", "Private-town", ["Called"]),
    ]
    with two.workspace._hub.session(Cancel()) as session:
        assert shared_emails(session) == []


def test_erasing_somebody_who_was_split_off_leaves_nothing_with_the_other(two):
    merge(two, "1", "crm:9")
    two.workspace.sync("crm", Cancel())
    split(two, "crm:9")
    erase(two, "crm:9")
    assert files_holding("zq.work", two.workspace.folder) + files_holding("Private-town", two.workspace.folder) == []
    assert two.load("users", "SELECT * FROM app", "app") == {"unchanged": 2}


def test_members_follow_an_account_that_is_split_off(space):
    space.load("users", values("external_id account_id", [1, "a"], [2, "b"]))
    links = "SELECT a.external_id FROM users u JOIN accounts a ON a.hull_id = hull_account_id ORDER BY u.external_id"
    merge(space, "a", "b")
    assert space.column(links) == ["a", "a"]
    split(space, "b")
    assert space.column(links) == ["a", "b"]


def test_the_commands_show_what_they_would_do_and_ask(two):
    asked = hull("merge", "1", "crm:9", status=2)
    assert "Private-town" in asked.stdout and "add --yes" in asked.stderr
    assert json.loads(hull("merge", "1", "crm:9", "--yes", "--json").stdout)["merged"] == 1
    assert "by hand" in hull("profile", "crm:9").stdout
    assert "already" in hull("merge", "1", "crm:9", "--yes", status=1).stderr
    assert "no other id" in hull("split", "2", "--yes", status=1).stderr
    assert "No profile has the id" in hull("split", "home@x.example", "--yes", status=2).stderr
    run = json.loads(hull("split", "crm:9", "--yes", "--json").stdout)["run"]
    hull("undo", run, "--yes")
    assert two.column("SELECT count(*) FROM users") == [2]
    assert "is blocked" in hull("unblock", "1", status=2).stderr


def test_undoing_a_merge_gives_back_what_has_come_under_the_id_since(two):
    merged = merge(two, "1", "crm:9")
    later = two.attempt("users", values("external_id city stage", [9, "Oslo", "won"]), "crm", id_prefix="crm:")
    two.load("events", values("external_id event timestamp", [9, "Met", 2]), "meetings", id_prefix="crm:")
    undo(two, merged)
    assert two.rows(PEOPLE)[::2] == [
        (["1"], "home@x.example", "Lyon", ["Paid"]),
        (["crm:9"], "zq.work@x.example", "Oslo", ["Called", "Met"]),
    ]
    undo(two, later)
    assert two.column("SELECT city FROM users ORDER BY hull_id") == ["Lyon", "Nice", "Private-town"]


def test_undoing_a_split_keeps_what_has_come_since(two):
    two.source("UPDATE crm SET email = 'home@x.example'")
    sync(two)
    parted = split(two, "crm:9")
    two.load("users", values("external_id city", [9, "Oslo"]), "crm", id_prefix="crm:")
    undo(two, parted)
    assert two.column("SELECT city FROM users WHERE external_id = '1'") == ["Oslo"]


def test_events_that_came_by_either_email_divide_in_a_split(two):
    merge(two, "1", "crm:9")
    mails = values("email event timestamp", ["home@x.example", "Opened", 1], ["zq.work@x.example", "Bounced", 1])
    two.load("events", mails, "mailer")
    split(two, "crm:9")
    assert two.load("events", mails, "mailer") == {"unchanged": 2}
    assert [row[3] for row in two.rows(PEOPLE)[::2]] == [["Opened", "Paid"], ["Bounced", "Called"]]


@pytest.mark.parametrize(("other", "settings"), [("2", {}), ("crm:2", {"id_prefix": "crm:"})])
def test_two_first_payments_stay_two_in_a_merge(space, other, settings):
    columns, first, second = (
        "external_id event timestamp event_id total",
        [1, "Paid", "2026-01-01", 1, 10],
        [2, "Paid", "2026-02-01", 1, 20],
    )
    space.load("events", values(columns, first, *([] if settings else [second])), "shop")
    space.load("events", values(columns, second), "till" if settings else "copy", **settings)
    merge(space, "1", other)
    for name in ("shop", "till" if settings else "copy"):
        assert space.workspace.sync(name, Cancel()).counts["updated"] == 0
    assert space.column("SELECT properties -> 'total' FROM events WHERE event = 'Paid' ORDER BY timestamp") == [10, 20]
