from datetime import date, timedelta
from random import Random

import pytest

from hull_tui.cancel import Cancel
from hull_tui.errors import QueryError, SettingsError
from hull_tui.hub.derived import evaluation
from hull_tui.hub.derived.evaluation import Evaluation
from hull_tui.hub.derived.refresh import is_due, refresh
from hull_tui.hub.segments import sizes
from hull_tui.settings.model import Segment
from tests.driver import erase, values


def members(space, name, entity="users"):
    return space.column(f"SELECT external_id FROM {entity} WHERE list_contains(hull_segments, '{name}') ORDER BY 1")


def status(space, name):
    return next(each for each in space.workspace.segments.statuses(Cancel()) if each.name == name)


def test_membership_follows_imports_edits_and_removal(space):
    space.segment("paying", "mrr > 0 -- not the free plan")
    assert "mrr" in status(space, "paying").error
    run = space.attempt("users", values("external_id mrr", ["u1", 10], ["u2", 0], ["u3", None]))
    assert run.report["segments"] == {"paying": {"entered": 1, "left": 0}}
    assert (status(space, "paying").members, status(space, "paying").error) == (1, "")

    space.load("users", values("external_id mrr", ["u1", 0], ["u2", 500]))
    assert members(space, "paying") == ["u2"]
    space.segment("all", "true;")
    space.segment("paying", "mrr >= 0")
    assert space.column("SELECT hull_segments FROM users ORDER BY external_id") == [["all", "paying"]] * 2 + [["all"]]
    space.workspace.settings.remove("paying")
    assert members(space, "paying") == []


def test_a_condition_sees_the_account_and_events(space):
    space.load(
        "users", values("external_id account_id name", ["u1", "a1", "Ada"], ["u2", "a1", "Bo"], ["u3", None, "Bo"])
    )
    space.segment("french", "account.country = 'FR' AND name = 'Bo' AND account.name = 'Acme'")
    space.segment("warm", "EXISTS (SELECT 1 FROM events e WHERE e.hull_user_id = users.hull_id AND event = 'Demo')")
    space.segment("large", "(SELECT count(*) FROM users WHERE hull_account_id = accounts.hull_id) > 1", "accounts")
    space.load("accounts", values("external_id country name", ["a1", "FR", "Acme"]))
    space.load("events", values("external_id event timestamp", ["u3", "Demo", "2026-01-01"]))
    assert (members(space, "french"), members(space, "warm")) == (["u2"], ["u3"])
    assert members(space, "large", "accounts") == ["a1"]
    space.load("accounts", values("external_id country", ["a1", "DE"]))
    assert members(space, "french") == []


def test_a_failing_segment_keeps_its_members_and_fails_no_import(space):
    space.load("users", values("external_id score", ["u1", "5"]))
    space.segment("keen", "if(score = 'high', error(score), true)")
    space.segment("scored", "score IS NOT NULL")
    broken = values("external_id score", ["u2", "high"])
    assert space.attempt("users", broken, dry=True).report["segments"] == {"scored": {"entered": 1, "left": 0}}
    assert space.load("users", broken) == {"created": 1}
    assert (members(space, "keen"), members(space, "scored")) == (["u1"], ["u1", "u2"])
    assert "high" in status(space, "keen").error
    space.load("users", values("external_id score", ["u2", "7"]))
    assert (members(space, "keen"), status(space, "keen").error) == (["u1", "u2"], "")


@pytest.mark.parametrize(
    ("where", "inside", "uncast"),
    [
        ("score::INT > 0", ["u1"], 2),
        ("NOT score::INT > 0", [], 2),
        ("score::INT > 0 AND CAST(score AS INT) < 9 OR external_id = 'u2' -- why", ["u1", "u2"], 2),
        ("score::INT IS NULL", ["u2", "u3", "u4"], 2),
        ("WHERE score = 5;", ["u1"], 2),
        ("score NOT IN (4, 6)", ["u1"], 2),
        ("score = seats", ["u1"], 2),
        ("nullif(score, 4) IS NOT NULL", ["u1"], 2),
        ("agreed", ["u1"], 1),
        ("seats > 0 AND NOT agreed", ["u3"], 1),
        ("strptime(born, '%d.%m.%Y') < current_date", ["u1"], 1),
        ("extra->>'plan' = 'team'", ["u1"], 1),
        ("account.size::INT > 1", ["u1"], 1),
        ("hull_id IN (SELECT hull_user_id FROM events WHERE (properties->>'total')::DOUBLE > 100)", ["u1"], 1),
        ("EXISTS (FROM events e WHERE e.hull_user_id = users.hull_id AND (e.properties->'total') > 100)", ["u1"], 1),
        ("(SELECT sum((properties->>'total')::INT) FROM events WHERE hull_user_id = users.hull_id) > 1", ["u1"], 1),
        ("hull_id IN (WITH u AS (SELECT hull_id, score AS s FROM users) SELECT hull_id FROM u WHERE s = 5)", ["u1"], 2),
        ("hull_id IN (SELECT hull_id FROM users GROUP BY 1 HAVING max(score)::INT > count(*)::INT)", ["u1"], 1),
        ("hull_id IN (SELECT hull_id FROM (SELECT hull_id, score::INT AS s FROM users) WHERE s > 1)", ["u1"], 2),
        ("hull_id IN (WITH u AS (SELECT *, score::INT AS s FROM users) SELECT hull_id FROM u WHERE s > 1)", ["u1"], 2),
        ("score = 5 AND EXISTS (SELECT count(*) AS n, n + 1 AS more FROM events HAVING more > 1)", ["u1"], 2),
        ("score = 5 AND EXISTS (SELECT row_number() OVER () AS n FROM events QUALIFY n = 1)", ["u1"], 2),
        ("score = 5 AND EXISTS (SELECT 1 FROM events HAVING geometric_mean(hull_id) > 0)", ["u1"], 2),
        ("score.trim()::INT = 5", ["u1"], 2),
        ("if(agreed, 1, 0) = 1", ["u1"], 1),
    ],
)
def test_a_value_that_cannot_be_cast_is_null_and_counted(space, where, inside, uncast):
    people = [
        ["u1", "5", 5, "yes", "1.2.1990", '{"plan": "team"}', "a1"],
        ["u2", "high", 1, "maybe", "once", "none", "a2"],
        ["u3", "n/a", 1, "no", None, None, None],
        ["u4", None, 1, None, None, None, None],
    ]
    space.load("accounts", values("external_id size", ["a1", "2"], ["a2", "large"]))
    space.load("users", values("external_id score seats agreed born extra account_id", *people))
    orders = [["u1", "Order", "2026-01-01", "200"], ["u2", "Order", "2026-01-01", "n/a"]]
    space.load("events", values("external_id event timestamp total", *orders))
    preview = space.workspace.segments.preview(Segment(where=where), Cancel())
    assert ([row.external_id for row in preview.rows], preview.warning[:5]) == (inside, f"{uncast} row")
    space.segment("keen", where)
    assert (members(space, "keen"), status(space, "keen").error, status(space, "keen").uncast) == (inside, "", uncast)


def test_the_count_of_such_values_follows_imports_and_dry_runs_forgive_them_too(space):
    space.load("users", values("external_id score", ["u1", "5"], ["u2", "6"]))
    space.segment("keen", "score::INT > 0")
    odd = values("external_id score", ["u2", "high"], ["u3", "1"])
    assert space.attempt("users", odd, dry=True).report["segments"] == {"keen": {"entered": 1, "left": 1}}
    space.load("users", odd)
    space.load("users", values("external_id score", ["u4", "2"]))
    assert (members(space, "keen"), status(space, "keen").uncast) == (["u1", "u3", "u4"], 1)
    assert "keen: 1 row has a value" in space.warnings()[-1]
    space.load("users", values("external_id score", ["u2", "7"]))
    assert (status(space, "keen").members, status(space, "keen").uncast) == (4, 0)


@pytest.mark.parametrize("mistake", ["seats > 'many'", "hull_created_at > DATE '2026-13-01'"])
def test_a_constant_that_cannot_be_cast_is_an_error(space, mistake):
    space.load("users", values("external_id score seats", ["u1", "high", 1]))
    space.segment("keen", f"score::INT > 0 OR {mistake}")
    assert (status(space, "keen").error[:16], status(space, "keen").uncast) == ("Conversion Error", 0)


# It ends at once while every n is 0, and never otherwise.
RUNAWAY = "(SELECT count(*) FROM range((SELECT max(n) FROM users) * 10000000000000) t(i) WHERE hash(i) = 9) = 0"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(evaluation, "LIMIT_SECONDS", 1)


def evaluations(monkeypatch):
    """The names of the segments that are evaluated from now on."""
    names, original = [], Evaluation._attempt
    monkeypatch.setattr(Evaluation, "_attempt", lambda *given: names.append(given[1].name) or original(*given))
    return names


def test_a_runaway_segment_is_stopped_and_left_alone_until_it_is_retried(space, impatient, monkeypatch):
    space.load("users", values("external_id n", ["u1", 0]))
    space.segment("endless", RUNAWAY)
    space.segment("everyone", "true")
    more = values("external_id n", ["u2", 1])
    assert space.attempt("users", more, dry=True).report["segments"] == {"everyone": {"entered": 1, "left": 0}}
    assert not status(space, "endless").error
    space.load("users", more)
    assert "too slow" in status(space, "endless").error
    assert (members(space, "endless"), members(space, "everyone")) == (["u1"], ["u1", "u2"])
    for where, refusal in [(RUNAWAY, "too slow to count"), (f"NOT {RUNAWAY}", "stopped after 1 s")]:
        with pytest.raises(QueryError, match=refusal):
            space.workspace.segments.preview(Segment(where=where), Cancel())

    evaluated = evaluations(monkeypatch)
    for dry in (True, False):
        space.load("users", values("external_id n city", ["u2", 0, "Oslo"]), dry=dry)
    erase(space, "u1")
    assert status(space, "endless").too_slow
    assert set(evaluated) == {"everyone"}
    space.workspace.segments.retry(["endless"], Cancel())
    assert (members(space, "endless"), status(space, "endless").error) == (["u2"], "")


def test_a_larger_hub_has_more_time(space, impatient, monkeypatch):
    monkeypatch.setattr(evaluation, "LIMIT_ROWS", 1)
    space.load("users", values("external_id n", ["u1", 1], ["u2", 1]))
    with pytest.raises(QueryError, match="stopped after 2 s"):
        space.workspace.segments.preview(Segment(where=RUNAWAY), Cancel())


@pytest.mark.parametrize(("where", "too_slow"), [(RUNAWAY, True), ("n = 1", False)])
def test_after_an_interrupted_save_a_segment_gets_only_a_short_time(space, monkeypatch, where, too_slow):
    space.load("users", values("external_id n", ["u1", 1]))
    monkeypatch.setattr(evaluation, "LIMIT_SECONDS", 100_000)
    cancel, original = Cancel(), Evaluation._attempt
    with monkeypatch.context() as patch:
        patch.setattr(Evaluation, "_attempt", lambda *given: cancel.request() or original(*given))
        space.workspace.settings.apply({"new": Segment(where=where)}, "Add", cancel=cancel)
    assert (status(space, "new").too_slow, status(space, "new").members) == (too_slow, not too_slow)


def test_a_segment_on_the_time_of_the_last_update_keeps_its_members(space):
    space.load("users", "SELECT 'u1' AS external_id")
    [updated] = space.column("SELECT hull_updated_at FROM users")
    space.segment("dormant", f"hull_updated_at <= '{updated}'")
    space.load("users", "SELECT 'u2' AS external_id")
    assert members(space, "dormant") == ["u1"]
    space.workspace.settings.remove("dormant")
    assert space.column("SELECT min(hull_updated_at) FROM users") == [updated]
    space.segment("everyone", "true")
    assert space.column("SELECT min(hull_updated_at) FROM users") != [updated]


def test_a_condition_on_time_is_evaluated_again_as_time_passes(space):
    space.load("users", "SELECT 'u1' AS external_id")
    defined = {"steady": Segment(where="true"), "recent": Segment(where="hull_created_at > now() - INTERVAL 1 DAY")}
    defined = {name: (1, each) for name, each in defined.items()}
    with space.workspace._hub.session(Cancel(), writing=True) as session:
        refresh(session, {"steady": defined["steady"]})
        assert not is_due(session, {"steady": defined["steady"]}, condition_seconds=0)
        refresh(session, defined)
        assert not is_due(session, defined)
        assert is_due(session, defined, condition_seconds=0)


@pytest.mark.parametrize(
    "where",
    [
        "true) OR (true",
        "true; DELETE FROM store.users_0",
        "true UNION SELECT 1",
        "EXISTS (FROM read_text('x'))",
        "EXISTS (WITH d AS (DELETE FROM store.users_0 RETURNING *) FROM d)",
        "list_contains(hull_segments, 'other')",
        "count(*) > 1",
        "",
    ],
)
def test_a_condition_is_one_harmless_expression(space, where):
    space.load("users", "SELECT 'u1' AS external_id")
    with pytest.raises(QueryError):
        space.workspace.segments.preview(Segment(where=where), Cancel())
    space.segment("odd", where)
    assert status(space, "odd").error
    assert space.column("SELECT hull_segments FROM users") == [[]]


def test_the_preview_counts_all_and_samples_the_first(space):
    space.load("users", values("external_id n", *([f"u{n}", n] for n in range(10))))
    page = space.workspace.segments.preview(Segment(where="n >= 3"), Cancel(), limit=2)
    assert (page.total, [row.external_id for row in page.rows]) == (7, ["u3", "u4"])


def test_a_segment_that_a_connector_filters_on_stays(space):
    space.segment("paying", "true")
    with pytest.raises(SettingsError, match="Did you mean paying"):
        space.save("alerts", kind="webhook", user_segments=["payng"])
    space.save("alerts", kind="webhook", user_segments=["paying"])
    for change in (
        lambda: space.workspace.settings.remove("paying"),
        lambda: space.segment("paying", "true", "accounts"),
    ):
        with pytest.raises(SettingsError, match="alerts filters on"):
            change()
    assert status(space, "paying").used_by == ["alerts"]


@pytest.mark.parametrize("seed", range(4))
def test_membership_always_equals_the_condition(space, seed):
    random, wheres = Random(seed), {}
    with space.workspace._hub.session(Cancel()):
        space.load("users", values("external_id email n account_id", ["u0", None, 0, "a0"]))
        space.load("accounts", values("external_id size", ["a0", 0]))
        for _ in range(12):
            pick = random.randrange
            if (step := pick(4)) == 0:
                name = f"s{pick(3)}"
                wheres[name] = f"{random.choice(['n', 'account.size'])} > {pick(3)}"
                space.segment(name, wheres[name])
            elif step == 1:
                space.load("accounts", values("external_id size", [f"a{pick(2)}", pick(4)]))
            else:
                rows = [
                    [random.choice([None, f"u{pick(4)}"]), f"{pick(4)}@x.example", pick(4), f"a{pick(2)}"] for _ in "ab"
                ]
                space.load("users", values("external_id email n account_id", *rows))
            for name, where in wheres.items():
                joined = "users LEFT JOIN accounts account ON account.hull_id = hull_account_id"
                wrong = f"coalesce({where}, false) != list_contains(users.hull_segments, '{name}')"
                assert space.column(f"SELECT users.hull_id FROM {joined} WHERE {wrong}") == []


def test_sizes_are_kept_by_day_and_stay_few(space, monkeypatch):
    def on_day(number, count):
        monkeypatch.setattr(sizes, "today", lambda: date(2026, 1, 1) + timedelta(number))
        space.segment("some", f"n < {count}")

    monkeypatch.setattr(sizes, "DAYS", 5)
    space.load("users", values("external_id n", *([f"u{n}", n] for n in range(8))))
    for day, count in [(0, 5), (0, 1), (2, 8), (3, 4)]:
        on_day(day, count)
    assert (status(space, "some").sizes, status(space, "some").trend) == ([1, 1, 8, 4], "▁▁█▄")
    for day in range(4, 9):
        on_day(day, day - 3)
    assert status(space, "some").sizes == [1, 2, 3, 4, 5]
    with space.workspace._hub.session(Cancel()) as session:
        assert session.one("SELECT count(*) FROM store.segment_sizes") == 5
    space.workspace.settings.remove("some")
    on_day(8, 2)
    assert status(space, "some").sizes == [2]
