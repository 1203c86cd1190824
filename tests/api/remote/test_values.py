"""What crosses the wire arrives as it was."""

from pathlib import Path

import pytest

from hull_tui.api import Cancel, QueryError, SettingsError, UsageError
from hull_tui.api.operations import declaration_of
from hull_tui.api.values import LogFilter, ProfileList, Segment
from hull_tui.api.wire.catalog import operations
from tests.api.test_operations import operations as methods
from tests.driver import values

PEOPLE = values("external_id email name", ("1", "ada@example.com", "Ada\u2028L"), ("2", "bo@example.com", None))


def test_every_declared_operation_is_served(space):
    declared = {
        name.removeprefix("workspace.")
        for name, each in methods(space.workspace)
        if declaration_of(each) and "._" not in name
    }
    assert declared == {each.title for each in operations().values()}, "name the new group in the class Workspace"


def test_answers_equal_the_local_ones(space, team):
    space.load("users", PEOPLE)
    space.segment("named", "name IS NOT NULL")
    remote = team.connect()
    for ask in (
        lambda it: it.templates(),
        lambda it: it.connectors(),
        lambda it: it.settings.all_revisions(10),
        lambda it: it.activity.logs(LogFilter(connector="users")),
        lambda it: it.profiles.search(ProfileList("users"), Cancel()),
        lambda it: it.profiles.look_up("ada@example.com", Cancel()),
        lambda it: it.segments.statuses(Cancel()),
        lambda it: it.segments.with_problems(it.connector("users"), Cancel()),
        lambda it: it.segments.preview(Segment(where="true"), Cancel(), limit=1),
        lambda it: list(it.queries.run("SELECT name FROM users ORDER BY hull_id", Cancel())),
    ):
        assert ask(remote) == ask(space.workspace)


def test_every_template_crosses_unchanged_though_incomplete(space, team):
    remote = team.connect()
    for number, template in enumerate(space.workspace.templates()):
        saved = remote.settings.save(f"c{number}", template.settings, "New", base=0)
        assert saved.settings == space.workspace.settings.newest(f"c{number}").settings
        assert (saved.settings, saved.author) == (template.settings.anchored(Path.cwd()), "admin")


def test_a_run_reports_its_progress(space, team):
    space.save_importer("users", PEOPLE)
    heard = []
    run = team.connect("operator").sync("users", Cancel(), on_progress=heard.append)
    assert (run.status, run.counts["created"]) == ("ok", 2)
    assert "Reading" in [each.phase for each in heard]


def test_errors_keep_their_class_and_facts(space, team):
    remote = team.connect()
    for ask, expected in (
        (lambda it: list(it.queries.run("SELECT nothing FROM users", Cancel())), QueryError),
        (lambda it: it.settings.save("s", Segment(where="true"), " ", base=0), SettingsError),
        (lambda it: it.connector("none"), UsageError),
    ):
        with pytest.raises(expected) as here:
            ask(space.workspace)
        with pytest.raises(expected) as there:
            ask(remote)
        assert vars(here.value).items() <= vars(there.value).items()
        assert here.value.as_message() == there.value.as_message()
