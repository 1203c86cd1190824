"""Evaluating only for the touched profiles must give what evaluating for everybody does."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from hull_tui.cancel import Cancel
from hull_tui.errors import SettingsError, UsageError
from hull_tui.hub.derived import touched
from hull_tui.hub.derived.reach import Reaches
from hull_tui.hub.derived.refresh import refresh
from hull_tui.hub.derived.timing import Threshold
from hull_tui.hub.segments import membership
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store.session import connect, session_on
from hull_tui.hub.store.states import State
from hull_tui.settings.model import Computation, Segment
from tests.connectors.sources.firehose.conftest import site  # noqa: F401
from tests.connectors.sources.firehose.sender import track
from tests.driver import values
from tests.hub.derived.test_against_a_fresh_evaluation import random_item, take_a_step

OWN = "FROM events WHERE hull_user_id = users.hull_id"
MEMBERS = "FROM users u WHERE u.hull_account_id = accounts.hull_id"
# Each is an entity and a condition, or a computation's query of `v`.
LOCAL = [
    ("users", "plan = 'team'"),
    ("users", "hull_id NOT IN (SELECT hull_user_id FROM events WHERE event = 'Paid')"),
    ("users", "hull_id IN (SELECT hull_user_id FROM events GROUP BY 1 HAVING count(*) > 1) OR account.seats > 1"),
    ("users", f"(SELECT event {OWN} ORDER BY timestamp DESC, hull_id DESC LIMIT 1) = 'Paid'"),
    ("users", "hull_account_id IN (SELECT hull_id FROM accounts WHERE seats > 1)"),
    ("users", "hull_id IN (SELECT hull_user_id FROM events EXCEPT SELECT hull_id FROM users WHERE n > 1)"),
    ("users", f"NOT EXISTS (SELECT * {OWN} AND timestamp > now() - INTERVAL 1 DAY)"),
    ("accounts", f"(SELECT count(*) {MEMBERS}) > 1"),
    ("accounts", "hull_id IN (SELECT hull_account_id FROM users WHERE hull_id IN (SELECT hull_user_id FROM events))"),
    ("users", "SELECT hull_user_id AS hull_id, count(*) AS v FROM events GROUP BY 1"),
    (
        "users",
        "SELECT hull_user_id AS hull_id, count(*) AS v FROM events WHERE in_segment('s0', hull_user_id) GROUP BY 1",
    ),
    (
        "users",
        """WITH last AS (SELECT *, row_number() OVER (PARTITION BY hull_user_id ORDER BY hull_id DESC) AS place
                         FROM events)
           SELECT u.hull_id, concat(l.hull_id, a.domain, u.plan) AS v FROM users u
           LEFT JOIN last l ON l.hull_user_id = u.hull_id AND place = 1
           LEFT JOIN accounts a ON a.hull_id = u.hull_account_id""",
    ),
    (
        "accounts",
        """SELECT hull_account_id AS hull_id, sum(e.hull_id) AS v
           FROM events e JOIN users u ON u.hull_id = e.hull_user_id GROUP BY ALL""",
    ),
    ("accounts", "SELECT hull_account_id AS hull_id, count(*) FILTER (in_segment('s1')) AS v FROM users GROUP BY 1"),
]
NOT_LOCAL = [
    ("users", "EXISTS (FROM events, unnest([{'hull_id': 1}]) t(users) WHERE events.hull_user_id = users.hull_id)"),
    ("users", "EXISTS (FROM events, (SELECT {'hull_id': 1} AS users) t WHERE events.hull_user_id = users.hull_id)"),
    ("users", "n > (SELECT avg(n) FROM users)"),
    ("users", "EXISTS (SELECT 1 FROM events WHERE hull_user_id = hull_id)"),
    ("users", f"EXISTS (SELECT 1 {OWN} OR event = 'Paid')"),
    ("users", "EXISTS (SELECT 1 FROM events WHERE hull_user_id = users.hull_account_id)"),
    ("users", "EXISTS (SELECT 1 FROM events users WHERE hull_user_id = users.hull_id)"),
    ("users", f"EXISTS (SELECT 1 {OWN} AND event IN (SELECT event FROM events GROUP BY 1 HAVING count(*) > 2))"),
    ("users", "EXISTS (SELECT 1 FROM events a, events b WHERE a.hull_user_id = b.hull_user_id)"),
    ("users", "EXISTS (SELECT 1 FROM events a LEFT JOIN events b ON a.hull_user_id = users.hull_id)"),
    ("users", "(SELECT count(*) FROM users o WHERE o.hull_account_id = users.hull_account_id) > 1"),
    ("users", "hull_account_id IN (SELECT hull_account_id FROM users WHERE plan = 'team')"),
    ("users", "hull_account_id NOT IN (SELECT hull_id FROM accounts WHERE seats > 1)"),
    ("users", "hull_id IN (SELECT hull_id FROM events)"),
    ("users", "hull_id IN (SELECT hull_id FROM accounts)"),
    ("users", "hull_id IN (SELECT hull_user_id + 1 FROM events)"),
    ("users", "hull_id > ANY (SELECT hull_user_id FROM events)"),
    ("users", "hull_id IN (SELECT hull_user_id FROM events ORDER BY timestamp LIMIT 2)"),
    ("users", "hull_id IN (SELECT hull_user_id FROM events USING SAMPLE 2)"),
    ("users", "hull_id IN (SELECT DISTINCT ON (event) hull_user_id FROM events)"),
    ("users", "hull_id IN (SELECT max(hull_user_id) FROM events)"),
    ("users", "hull_id IN (SELECT hull_user_id FROM events QUALIFY rank() OVER (ORDER BY timestamp) = 1)"),
    ("users", "hull_id IN (SELECT hull_user_id FROM events UNION SELECT hull_id FROM events)"),
    ("users", "hull_id IN (SELECT a.hull_user_id FROM events a JOIN events b USING (event))"),
    ("users", "hull_id IN (SELECT e.hull_user_id FROM events e JOIN users u USING (hull_id))"),
    ("users", "hull_id IN (SELECT hull_user_id FROM events t(hull_user_id, x))"),
    (
        "users",
        "hull_id IN (WITH events AS (SELECT hull_id AS hull_user_id FROM events) SELECT hull_user_id FROM events)",
    ),
    ("users", "hull_id IN (SELECT hull_user_id FROM (SELECT * REPLACE (1 AS hull_user_id) FROM events))"),
    ("users", "in_segment('s0', hull_id + 1)"),
    ("users", "in_segment('s0', hull_account_id)"),
    ("users", "random() < 0.5"),
    ("users", "hull_updated_at > now() - INTERVAL 1 DAY"),
    ("users", f"EXISTS (SELECT 1 {OWN} AND timestamp + INTERVAL 1 DAY > now())"),
    ("users", f"EXISTS (SELECT 1 {OWN} AND timestamp > now() - INTERVAL (n) DAY)"),
    ("users", f"EXISTS (SELECT 1 {OWN} AND properties.timestamp > now())"),
    ("users", f"EXISTS (SELECT timestamp + INTERVAL 1 DAY AS timestamp {OWN} GROUP BY ALL HAVING timestamp > now())"),
    ("accounts", "hull_id NOT IN (SELECT hull_account_id FROM users)"),
    ("accounts", "hull_id IN (SELECT hull_user_id FROM events)"),
    ("users", "SELECT hull_id, rank() OVER (ORDER BY n) AS v FROM users"),
    ("users", "SELECT hull_id, count(*) OVER (PARTITION BY hull_account_id) AS v FROM users"),
    ("users", "SELECT hull_id, n AS v FROM users LIMIT 1"),
    ("users", "SELECT hull_id, now() AS v FROM users"),
    ("users", "SELECT hull_user_id AS hull_id, count(*) AS v FROM events GROUP BY ROLLUP (hull_user_id)"),
    (
        "users",
        """SELECT u.hull_id, count(*) OVER (PARTITION BY e.hull_user_id) AS v
           FROM users u LEFT JOIN events e ON e.hull_user_id = u.hull_id""",
    ),
    (
        "users",
        """SELECT u.hull_id, size AS v FROM users u
           JOIN (SELECT hull_account_id, count(*) AS size FROM users GROUP BY 1) USING (hull_account_id)""",
    ),
    (
        "users",
        """SELECT id AS hull_id, (SELECT count(*) FROM users o WHERE o.hull_id = id) AS v
           FROM (SELECT hull_id AS id FROM users)""",
    ),
]


@pytest.fixture
def reach_of(tmp_path):
    with connect(None, tmp_path) as connection, session_on(connection, Cancel()) as session:
        session.run("""CREATE TABLE users (hull_updated_at TIMESTAMPTZ); CREATE TABLE accounts (seats INT);
                       CREATE TABLE events (timestamp TIMESTAMPTZ)""")

        def reach(entity, sql, then=100.0, now=200.0):
            state = State("it", entity, sql, seq=1, clock=then, is_segment=is_condition(sql))
            return Reaches(session, {"it": state}, {"s0": "users", "s1": "users"}, now).by_name.get("it")

        yield reach


def is_condition(sql):
    return not sql.startswith(("SELECT", "WITH"))


def test_only_sql_that_keeps_to_one_profile_is_evaluated_for_a_few(reach_of):
    assert [sql for entity, sql in LOCAL if not reach_of(entity, sql)] == []
    assert [sql for entity, sql in NOT_LOCAL if reach_of(entity, sql)] == []


def test_sql_on_the_date_is_evaluated_for_everybody_once_a_day(reach_of):
    query = "SELECT hull_user_id AS hull_id, current_date - max(timestamp)::DATE AS v FROM events GROUP BY 1"
    assert reach_of("users", query, then=10, now=86_399)
    assert not reach_of("users", query, then=86_399, now=86_401)
    assert not reach_of("users", query, then=20, now=10)


@pytest.fixture
def samples(monkeypatch):
    """Every sample that is taken, or None where everybody was evaluated instead."""
    taken, take = [], touched.Samples._take
    monkeypatch.setattr(touched.Samples, "_take", lambda *arguments: taken.append(take(*arguments)) or taken[-1])
    return taken


@pytest.mark.parametrize("seed", range(3))
def test_touched_profiles_give_what_everybody_does(space, site, samples, seed):  # noqa: F811
    random, undoable = Random(seed), []
    defined = {
        f"s{n}": Segment(entity=entity, where=sql)
        if is_condition(sql)
        else Computation(entity=entity, query=sql.replace(" AS v", f" AS v{n}"))
        for n, (entity, sql) in enumerate(LOCAL + [NOT_LOCAL[n] for n in (0, 8, 34)])
    }
    people = [[f"u{n}", n, "free", f"u{n % 3 + 1}"] for n in range(1, 8)]
    paid = [[f"u{n % 5 + 1}", n + 10, "Paid", "2026-01-05"] for n in range(7)]
    with space.workspace._hub.session(Cancel()) as session:
        space.load("users", values("external_id n plan account_id", *people))
        space.load("accounts", values("external_id seats", ["u1", 2]))
        undoable.append(space.attempt("events", values("external_id event_id event timestamp", *paid)).id)
        space.workspace.settings.apply(defined, "Add")
        for _ in range(12):
            with suppress(UsageError, SettingsError):
                if random.random() < 0.4:  # the Firehose leaves these for later, so several commits add up
                    site.send(track(f"u{random.randint(1, 7)}", "Seen"), *(random_item(random) for _ in range(3)))
                if random.random() < 0.8:
                    take_a_step(space, random, undoable)
            assert space.rows(differences(defined)) == []
            assert not session.run(f"FROM store.derived WHERE error != '' AND name IN {[*defined]}")
    assert sum(map(bool, samples)) > len(samples) / 2


def differences(defined):
    selects = []
    for name, each in defined.items():
        if isinstance(each, Segment):
            where = each.where.replace("account.seats", "(SELECT seats FROM accounts WHERE hull_id = hull_account_id)")
            source = f"{each.entity} WHERE list_contains(hull_segments, '{name}') != coalesce({where}, false)"
        else:
            source = f"""{each.entity} p LEFT JOIN ({each.query}) f USING (hull_id)
                         WHERE p.v{name[1:]} IS DISTINCT FROM f.v{name[1:]}"""
        selects.append(f"SELECT '{name}' AS name, hull_id FROM {source}")
    return " UNION ALL ".join(selects)


def test_time_touches_those_who_pass_a_threshold(space, samples):
    hours = {"old": 30, "leaving": 23.5, "staying": 2, "coming": -0.5}
    rows = [[key, "Seen", (datetime.now(UTC) - timedelta(hours=ago)).isoformat()] for key, ago in hours.items()]
    space.load("events", values("external_id event timestamp", *rows))
    space.segment("recent", f"(SELECT max(timestamp) {OWN}) BETWEEN ago(INTERVAL '1 day') AND now()")
    members = "SELECT external_id FROM users WHERE in_segment('recent') ORDER BY 1"
    assert space.column(members) == ["leaving", "staying"]
    with space.workspace._hub.session(Cancel(), writing=True) as session:  # an hour passes
        session.run("UPDATE store.events SET timestamp = timestamp - INTERVAL 1 HOUR")
        session.run("UPDATE store.derived SET clock = clock - 3600")
        refresh(session, space.workspace._journal.revisions.derived())
        assert session.column("SELECT count(*) FROM sample_0") == [2]
    assert space.column(members) == ["coming", "staying"]


def test_everybody_is_evaluated_when_many_are_touched_or_the_past_is_lost(space, samples, monkeypatch):
    space.load("users", values("external_id account_id", *([f"u{n}", "a"] for n in range(30))))
    space.compute("size", "SELECT hull_account_id AS hull_id, count(*) AS size FROM users GROUP BY 1", "accounts")
    assert space.column("SELECT size FROM accounts") == [30]
    space.workspace.removals.erase(1, Cancel())
    assert (space.column("SELECT size FROM accounts"), samples.pop()) == ([29], None)
    space.load("users", values("external_id account_id", ["u1", "b"]))
    assert space.column("SELECT size FROM accounts ORDER BY 1") == [1, 28]
    assert samples.pop()
    monkeypatch.setattr(touched, "FEW_PROFILES", 0)
    space.load("users", values("external_id account_id", ["u2", "b"]))
    assert (space.column("SELECT size FROM accounts ORDER BY 1"), samples.pop()) == ([2, 27], None)


def test_an_attribute_named_segment_name_does_not_break_in_segment(space):
    space.load("users", values("external_id segment_name n", ["a", "x", 1], ["b", "y", 2]))
    space.segment("big", "n > 1")
    space.segment("both", "in_segment('big', hull_id) AND segment_name != 'z'")
    space.load("users", values("external_id segment_name n", ["a", "x", 3], ["b", "z", 2]))
    assert space.column("SELECT external_id FROM users WHERE in_segment('both')") == ["a"]


@pytest.mark.parametrize("column", ["n AS seen", "n AS other"])
def test_an_edit_may_retype_or_drop_a_time_that_was_compared_with_now(space, column):
    def definitions(column, where):
        computation = Computation(entity="users", query=f"SELECT hull_id, {column} FROM users")
        return {"dates": computation, "recent": Segment(entity="users", where=where)}

    space.load("users", values("external_id n", ["a", 1]))
    space.segment("born", "hull_created_at < now()")
    space.segment("some", "n > 0")
    space.workspace.settings.apply(definitions("hull_created_at AS seen", "seen > now() - INTERVAL 1 DAY"), "Add")
    space.workspace.settings.apply(definitions(column, "n > 1"), "Edit")
    assert space.column("SELECT hull_segments FROM users") == [["born", "some"]]


@pytest.mark.parametrize("interval", ["999999999 DAY", "'3000000000' DAY", "999999999 YEAR"])
def test_an_interval_out_of_range_harms_only_its_segment(space, interval):
    space.load("users", values("external_id n", ["a", 1]))
    space.segment("ever", f"CASE WHEN n > 1 THEN hull_created_at > now() - INTERVAL {interval} END")
    space.segment("some", "n > 0")
    space.load("users", values("external_id n", ["b", 1]))
    assert space.column("SELECT hull_segments FROM users") == [["some"], ["some"]]


@pytest.mark.parametrize("offset", ["(-to_months(1))", "to_years(1)", "(-INTERVAL '1 month 1 day')", "to_hours(5)"])
def test_a_threshold_covers_every_moment_between_two_passes(tmp_path, offset):
    start, end = datetime(2028, 2, 28, 12, tzinfo=UTC), datetime(2028, 3, 31, 1, tzinfo=UTC)
    with connect(None, tmp_path) as connection, session_on(connection, Cancel()) as session:
        for first, last in ((start, start + timedelta(hours=13)), (end - timedelta(hours=30), end), (start, end)):
            moments = f"generate_series({literal(first)}, {literal(last)}, INTERVAL 1 MINUTE) t(moment)"
            passed = Threshold("events", "bound", offset).passed(first.timestamp(), last.timestamp())
            assert session.one(f"SELECT bool_and({passed}) FROM (SELECT moment + {offset} AS bound FROM {moments})")


def test_a_change_that_was_not_evaluated_or_failed_is_made_up_for(space, monkeypatch):
    def order(key, number, amount):
        space.load(
            "events", values("external_id event_id event timestamp amount", [key, number, "Paid", "2026-01-05", amount])
        )

    def interrupt(*_):
        raise UsageError("Stopped.")

    order("a", 1, "1")
    query = "SELECT hull_user_id AS hull_id, sum((properties ->> 'amount')::INT) AS spent FROM events GROUP BY 1"
    space.compute("spending", query)
    space.segment("big", "spent > 2")
    result = "SELECT external_id, spent, in_segment('big') FROM users ORDER BY 1"
    with monkeypatch.context() as patch:  # after the computation's commit, and before the segment's
        patch.setattr(membership, "save_moves", interrupt)
        order("a", 2, "2")
    order("b", 3, "1")
    assert space.rows(result) == [("a", 3, True), ("b", 1, False)]
    order("a", 4, "many")
    order("b", 5, "4")
    order("a", 4, "-2")
    assert space.rows(result) == [("a", 1, False), ("b", 5, True)]
