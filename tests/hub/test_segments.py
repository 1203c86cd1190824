from random import Random

import pytest

from hull_tui.cancel import Cancel
from hull_tui.errors import QueryError, SettingsError
from hull_tui.hub.segments import membership
from hull_tui.settings.model import Segment
from tests.driving import values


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
    space.segment("keen", "score::INT > 0")
    space.segment("scored", "score IS NOT NULL")
    broken = values("external_id score", ["u2", "high"])
    assert space.attempt("users", broken, dry=True).report["segments"] == {"scored": {"entered": 1, "left": 0}}
    assert space.load("users", broken) == {"created": 1}
    assert (members(space, "keen"), members(space, "scored")) == (["u1"], ["u1", "u2"])
    assert "high" in status(space, "keen").error
    space.load("users", values("external_id score", ["u2", "7"]))
    assert (members(space, "keen"), status(space, "keen").error) == (["u1", "u2"], "")


def test_a_condition_on_time_is_evaluated_again_as_time_passes(space):
    space.load("users", "SELECT 'u1' AS external_id")
    defined = {"steady": Segment(where="true"), "recent": Segment(where="hull_created_at > now() - INTERVAL 1 DAY")}
    with space.workspace.hub.session(Cancel(), writing=True) as session:
        membership.refresh(session, {"steady": defined["steady"]})
        assert not membership.are_due(session, {"steady": defined["steady"]}, clock_seconds=0)
        membership.refresh(session, defined)
        assert not membership.are_due(session, defined)
        assert membership.are_due(session, defined, clock_seconds=0)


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
    with space.workspace.hub.session(Cancel()):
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
