"""Members, their tokens, and the audit log."""

import json
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import pytest

from hull_tui.api.audit_text import without_values
from hull_tui.api.values import AuditFilter, Limits, Segment
from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.errors import NotAllowedError, QueryError, UsageError
from hull_tui.journal.store import stamp
from hull_tui.roles import Member, acting_as
from tests.driver import erase, files_holding, hull, scheduling, values, wait_until

ROOT, ANA, VIC = Member("root", "admin"), Member("ana", "analyst"), Member("vic", "viewer")


@pytest.fixture
def team(space):
    space.workspace.members.add("root", "admin")
    return space.workspace


def entries(workspace, **wanted):
    return workspace.audit.entries(AuditFilter(**wanted), 1000)[::-1]


def test_a_token_is_printed_alone_and_kept_nowhere(space):
    [token] = hull("members", "add", "Ana", "--role", "Analyst").stdout.splitlines()
    members = space.workspace.members
    assert members.authenticate(token) == Member("Ana", "analyst")
    assert files_holding(token[5:], space.workspace.folder) == []
    hull("members", "role", "ana", "viewer")
    assert members.authenticate(token) == Member("Ana", "viewer")
    new = hull("members", "token", "ana").stdout
    assert (members.authenticate(token), members.authenticate(new).name) == (None, "Ana")
    assert [each["role"] for each in json.loads(hull("members", "list", "--json").stdout)] == ["viewer"]
    hull("members", "remove", "ana")
    assert (members.authenticate(new), members.exist()) == (None, False)
    done = json.loads(hull("audit", "--kind", "change", "--since", "1h", "--json").stdout)
    assert [each["action"] for each in done] == [f"members.{x}" for x in ("remove", "new_token", "set_role", "add")]


@pytest.mark.parametrize("name", ["ROOT", "Scheduler", "", "a b", "-a", "a\n", "x" * 65])
def test_a_name_that_would_mislead_is_refused(team, name):
    with pytest.raises(UsageError):
        team.members.add(name, "viewer")


def test_the_last_admin_can_leave_only_from_a_shell(team):
    with acting_as(ROOT):
        for leave in (lambda: team.members.remove("root"), lambda: team.members.set_role("root", "analyst")):
            with pytest.raises(UsageError, match="last admin"):
                leave()
        team.members.add("second", "admin")
        team.members.remove("root")
    team.members.remove("second")
    assert not team.members.exist()


def test_a_backup_keeps_the_members_and_the_log_but_no_token(team, tmp_path):
    token = team.members.add("ana", "analyst")
    team.back_up(str(tmp_path / "copy"), Cancel())
    with closing(Workspace(tmp_path / "copy")) as copy:
        assert [(each.name, each.token_issued) for each in copy.members.all()] == [("ana", None), ("root", None)]
        assert copy.members.authenticate(token) is None
        assert entries(copy, text="ana")
    assert team.members.authenticate(token) == ANA


def test_working_alone_is_not_audited(space):
    space.load("users", values("external_id", [1]))
    assert entries(space.workspace) == []


def test_each_call_has_one_entry_with_its_outcome(space, team, monkeypatch):
    monkeypatch.setenv("HULL_AUTHOR", "kim")
    space.save_importer("users", values("external_id", [1]))
    with acting_as(ANA):
        team.sync("users", Cancel())
        team.settings.save("all", Segment(where="true"), "Add", base=0)
        team.settings.revert("all", 1)
        space.rows("SELECT email FROM users WHERE external_id = '1'")
        with pytest.raises(QueryError):
            space.rows("SELECT nothing")
        team.connectors()
        for refused in (team.members.all, lambda: team.settings.apply({"workspace": Limits(log_days=1)}, "Edit")):
            with pytest.raises(NotAllowedError):
                refused()
    erase(space, "1")
    assert [(each.who, each.kind, each.action, each.subject, each.outcome) for each in entries(team)[1:]] == [
        ("kim (shell)", "change", "settings.apply", "users", "1 changed"),
        ("ana", "run", "sync", "users", "run 1: ok"),
        ("ana", "change", "settings.save", "all", "revision 1"),
        ("ana", "change", "settings.revert", "all", "ok"),
        ("ana", "query", "queries.run", "", "ok"),
        ("ana", "query", "queries.run", "", "failed"),
        ("ana", "refusal", "members.all", "", "refused"),
        ("ana", "refusal", "settings.apply", "workspace", "refused"),
        ("kim (shell)", "erasure", "removals.erase", "", "ok"),
    ]
    assert entries(team, member="ANA", kind="query")[0].detail == "SELECT email FROM users WHERE external_id = ?"


def test_a_query_refreshes_nobodys_screen(space, team):
    space.rows("SELECT 1")
    before = team.version()
    space.rows("SELECT 2 AS other")
    assert team.version() == before


def test_scheduled_runs_are_the_schedulers(space, team):
    space.save_importer("users", values("external_id", [1]), sync_enabled=True)
    cancel, runs = Cancel(), []
    (thread := scheduling(team, cancel, runs, [])).start()
    wait_until(lambda: runs)
    cancel.request()
    thread.join()
    assert runs[0].author == "scheduler"
    assert [(each.who, each.subject, each.outcome) for each in entries(team, kind="run")] == [
        ("scheduler", "users", "ok")
    ]


def test_typing_makes_one_entry_but_hides_no_query(team):
    typed = "email IS NOT NULL AND external_id = 'a1'"
    with acting_as(VIC):
        for condition in [*(typed[:end] for end in range(5, len(typed) + 1, 3)), typed, "true"]:
            with suppress(QueryError):
                team.segments.preview(Segment(where=condition), Cancel())
    details = [each.detail for each in entries(team, kind="query")]
    assert details[-2:] == ["email IS NOT NULL AND external_id = ?", "true"]
    assert len(details) <= 3


def test_a_flood_of_refusals_is_counted_in_few_entries(team):
    for number in range(500):
        team.members.record_refusal(f"path/{number}" * 1000, "A wrong token.", "127.0.0.1")
    found = entries(team, kind="refusal")
    assert (len(found), sum(each.times for each in found)) == (61, 500)
    assert max(len(each.action) for each in found) == 200


def test_no_entry_holds_an_erased_person(space, team):
    space.source("CREATE TABLE people AS SELECT 70707 external_id, 'zelda@x.example' email, 'Zelda Quux' name")
    space.load("users", "SELECT * FROM people")
    lookup = "SELECT 1 FROM users WHERE email = 'zelda@x.example' OR name = 'Zelda Quux' OR hull_id = 70707 -- Quux"
    space.rows(lookup)
    with pytest.raises(QueryError):
        space.rows("SELECT 1 FROM users WHERE name = Zelda Quux")
    team.members.record_refusal("profiles/zelda@x.example", "A wrong token.")
    erase(space, "zelda@x.example")
    space.rows(lookup)
    team.removals.unblock("zelda@x.example", Cancel())
    assert [text for text in ("zelda", "Quux", "70707") if files_holding(text, team.folder)] == []


@pytest.mark.parametrize(
    ("sql", "kept"),
    [
        ("name = 'O''Brien' AND id IN (1, 2, 3.5) LIMIT 10", "name = ? AND id IN (?, …) LIMIT 10"),
        ("name = 'Zel", "name = ?"),
        ("name = E'O\\'Brien' OR name = 'Ann'", "name = E?"),
        ('"crm/plan" = "Zelda Quux" /* hers */ OR a1 = $x$Zelda$x$', '"crm/plan" = ? OR a1 = ?'),
        ("email = zelda.q@x.example OR name = ‘Zelda’", "email = ? OR name = ?"),
    ],
)
def test_values_are_taken_out_of_sql_however_it_is_typed(sql, kept):
    assert without_values(sql) == kept


def test_old_entries_go(team):
    team.settings.apply({"workspace": Limits(audit_days=2)}, "Keep less")
    old = stamp(datetime.now(UTC) - timedelta(days=3))
    team._journal.audit._store.run("UPDATE audit SET time = ? WHERE id = 1", old)
    with closing(Workspace(team.folder)) as later:
        later.members.add("ana", "analyst")
    assert [each.subject for each in entries(team)] == ["workspace", "ana"]
