"""What each role may save and try out."""

import json
from dataclasses import dataclass, replace

import pytest

from hull_tui.cancel import Cancel
from hull_tui.connectors.named_database import NamedDatabase
from hull_tui.connectors.registry import parse_connector
from hull_tui.connectors.sources.file import FileImporter
from hull_tui.connectors.sources.sql import SqlImporter
from hull_tui.errors import ConflictError, NotAllowedError, QueryError, SettingsError, UsageError
from hull_tui.plugins import Source, Text, setting
from hull_tui.roles import Member, acting_as
from hull_tui.settings.declaration import build, declared, flatten
from hull_tui.settings.model import Computation, Limits, Segment

QUERY = "SELECT 1 AS external_id"
# Nothing connects to it: each use is refused, or only saved.
APP = {"host": "127.0.0.1", "port": 9, "name": "app", "user": "reader", "password_env": "APP_PASSWORD"}
HOOK = {"kind": "http", "on_change": {"url": "http://127.0.0.1:9/in"}}


def as_(role):
    return acting_as(Member(f"{role}_1", role))


def edited(settings, changes):
    return build(type(settings), flatten(settings) | changes)


def refused(role, call, *arguments, **more):
    with pytest.raises(NotAllowedError, match=f"needs the role {role}") as caught:
        call(*arguments, **more)
    assert caught.value.facts == {"role": role}


@pytest.fixture
def team(space):
    space.workspace.members.add("root", "admin")
    space.workspace.settings.apply({"app": NamedDatabase.from_table(APP)}, "Add")
    space.save_importer("users", QUERY)
    space.save_importer("users", QUERY, "on_app", database="app")
    space.save("hook", **HOOK)
    return space.workspace


def saved(team, name):
    return team.settings.newest(name).settings


def test_an_analyst_edits_importers_segments_and_computations(team):
    users = saved(team, "users")
    with as_("analyst"):
        edits = {
            "users": replace(users, query=f"{QUERY}, 2 AS seats", sync_enabled=True, id_prefix="a:"),
            "copy": users,
            "named": parse_connector({"kind": "sql_importer", "database": "app", "query": QUERY}),
            "all": Segment(where="true"),
            "one": Computation(query="SELECT hull_id, 1 AS one FROM users"),
        }
        unchanged = {name: saved(team, name) for name in ("app", "hook")}
        assert team.settings.apply(edits | unchanged, "Edit").keys() == edits.keys()
        assert team.sources.preview("new", users, Cancel()).rows == [("1",)]
        assert team.settings.revert("users", 1).author == "analyst_1"
        team.settings.set_active("copy", False)
        team.settings.remove("copy")
        assert team.settings.revert("copy", 1)


@pytest.mark.parametrize(
    "change",
    [
        {"host": "localhost"},
        {"port": 10},
        {"name": "other"},
        {"user": "root"},
        {"password_env": "HOME"},
        {"tls": "require"},
        {"ca_file": "/ca.pem"},
        {"client_cert_file": "/cert.pem"},
        {"ssh.host": "localhost"},
        {"ssh.key_file": "/key"},
    ],
    ids=str,
)
@pytest.mark.parametrize("name", ["on_app", "renamed"])
def test_no_part_of_a_connection_is_an_analysts(team, name, change):
    forged = edited(saved(team, "on_app"), {f"database.{key}": value for key, value in change.items()})
    with as_("analyst"):
        refused("admin", team.settings.apply, {name: edited(forged, {"database.use": ""})}, "Edit")
        refused(
            "admin",
            team.settings.apply,
            {"app": edited(saved(team, "app"), flatten(forged) | {"database.use": ""})},
            "Edit",
        )
        refused("admin", team.sources.preview, name, forged, Cancel())
        refused("admin", team.sources.catalog, name, forged, (), Cancel())
        refused("admin", team.sources.test_connection, name, forged, Cancel())


def test_an_apply_is_all_or_nothing(team):
    before = team.settings.dump()
    with as_("analyst"):
        for name, settings in {
            "hook": replace(saved(team, "hook"), description="Ours"),
            "workspace": Limits(log_days=1),
            "web": parse_connector({"kind": "firehose"}),
            "out": parse_connector({"kind": "file_exporter", "path": "out.csv"}),
            "default": SqlImporter(query=QUERY),
            "journal": edited(saved(team, "users"), {"database.name": str(team.folder / "journal.sqlite")}),
            "on_app": replace(saved(team, "on_app"), query="SELECT pg_read_file('a')"),
        }.items():
            refused("admin", team.settings.apply, {"all": Segment(where="true"), name: settings}, "Edit")
        refused("admin", team.settings.remove, "hook")
        refused("admin", team.settings.set_active, "hook", False)
        refused("admin", team.settings.save, "users", saved(team, "users"), "Edit", base=1, password="guess")
        refused("admin", team.sources.test_connection, "on_app", saved(team, "on_app"), Cancel(), "guess")
    assert team.settings.dump() == before


@pytest.mark.parametrize("call", ["/*!50000load_file*/('a')", "dblink('a', 'b')"])
def test_no_spelling_of_a_function_that_reads_files_is_an_analysts(team, call):
    with as_("analyst"):
        refused(
            "admin", team.settings.apply, {"on_app": replace(saved(team, "on_app"), query=f"SELECT {call}")}, "Edit"
        )


def test_such_a_query_of_an_admins_stays_on_its_database(space, team):
    space.save_importer("users", "SELECT pg_read_file('a')", "approved")
    approved = saved(team, "approved")
    with as_("analyst"):
        assert team.settings.apply({"approved": replace(approved, priority=1)}, "Edit")
        refused("admin", team.settings.apply, {"approved": edited(approved, {"database.use": "app"})}, "Edit")


def test_a_revert_cannot_bring_back_a_database_that_an_admin_has_left(space, team):
    space.save_importer("users", QUERY, database="app")
    with as_("analyst"):
        refused("admin", team.settings.revert, "users", 1)
        team.settings.remove("users")
        refused("admin", team.settings.revert, "users", 1)
        assert team.settings.revert("users", 2)


def test_an_exporters_own_database_is_not_lent(space, team):
    warehouse = APP | {"name": "warehouse"}
    space.save("warehouse", kind="postgres_exporter", database=warehouse)
    with as_("analyst"):
        refused("admin", space.save_importer, "users", QUERY, "reads", database=warehouse)


def test_an_analyst_names_no_path_but_an_upload(team, tmp_path):
    uploads = team.folder / "uploads"
    (upload := uploads / "ab" / "cd" / "0000").mkdir(parents=True)
    for folder in (upload, tmp_path):
        (folder / "leads.csv").write_text("email\nada@x.example\n")
    admins = FileImporter(path=str(tmp_path / "leads.csv"))
    team.settings.apply({"admins": admins}, "Add")
    with as_("analyst"):
        team.settings.apply({"mine": FileImporter(path=str(upload / "leads.csv"))}, "Add")
        team.settings.apply({"admins": replace(admins, query="SELECT email FROM file")}, "Edit")
        assert team.sources.preview("new", FileImporter(path=f"{upload.parent}/*/*.csv"), Cancel()).rows
        for path in (admins.path, f"{upload}/../../../../../leads.csv", f"{uploads}/*/*/*/*", f"{uploads}/**", "a.csv"):
            refused("admin", team.settings.apply, {"mine": FileImporter(path=path)}, "Edit")
            refused("admin", team.sources.preview, "mine", FileImporter(path=path), Cancel())
            refused("admin", team.files.run, "new", FileImporter(path=path), Cancel(), dry=True)
            refused("admin", team.files.connector_for, path, "", {})
        with pytest.raises(UsageError, match="imports no file"):
            team.files.run("new", edited(saved(team, "on_app"), {"database.port": 10}), Cancel(), dry=True)


def test_what_a_plug_in_does_not_declare_is_an_admins(team):
    @dataclass(frozen=True, kw_only=True)
    class Tickets(Source):
        kind = "tickets"
        site: str = setting("Site", Text(), "", "Tickets", "")

        def rows(self, request):
            return [{"external_id": 1}]

    class OpenTickets(Tickets):
        least_role = "analyst"

    with as_("analyst"):
        refused("admin", team.sources.preview, "new", Tickets(), Cancel())
        refused("admin", team.sources.preview, "new", OpenTickets(site="elsewhere"), Cancel())
        assert team.sources.preview("new", OpenTickets(entity="accounts"), Cancel()).rows


def test_no_setting_below_admin_is_a_place_or_a_variable(team):
    kinds = {type(each.settings) for each in team.templates()} | {Segment, Computation, Limits}
    keys = {each.key for kind in kinds for each in declared(kind) if each.role != "admin"}
    assert "query" in keys
    assert [key for key in keys if any(word in key for word in ("env", "url", "host", "path", "file", "head"))] == []


def test_templates_are_those_that_one_can_finish(team):
    with as_("analyst"):
        on_app, file = team.templates()
        assert (on_app.settings.database, file.title) == (saved(team, "on_app").database, "File")
    with as_("operator"):
        assert team.templates() == []


def test_an_operator_runs_only_what_is_saved(team, monkeypatch):
    monkeypatch.setenv("HULL_AUTHOR", "somebody_else")
    with as_("operator"):
        assert team.sync("users", Cancel()).author == "operator_1"
        assert team.sync("users", Cancel(), force=True, dry=True).status == "ok"
        refused("analyst", team.sync, "users", Cancel(), force=True)
        refused("analyst", team.sync, "users", Cancel(), remove_missing=True)
        assert team.destinations.backlog("hook", saved(team, "hook"), Cancel())
        refused("admin", team.destinations.backlog, "hook", replace(saved(team, "hook"), concurrency=2), Cancel())


REFUSAL = r'not available|syntax error at or near "\("'  # DuckDB 1.5 calls no function on a literal


@pytest.mark.parametrize(
    "value",
    [
        "current_setting('allowed_directories')",
        "'http_proxy'.current_setting()",
        "(SELECT max(setting) FROM PG_SETTINGS)",
        "(SELECT max(path) FROM duckdb_databases)",
        "(SELECT max(file) FROM pragma_database_list)",
        "(SELECT max(content) FROM read_text('journal.sqlite'))",
        "(SELECT 1 FROM sqlite_scan('journal.sqlite', 'members'))",
    ],
)
def test_sql_on_the_hub_tells_nothing_of_the_machine(space, team, value):
    with as_("viewer"):
        with pytest.raises(QueryError, match=REFUSAL):
            space.rows(f"SELECT {value}")
        with pytest.raises(QueryError, match=REFUSAL):
            team.segments.preview(Segment(where=f"{value} IS NULL"), Cancel())
        with pytest.raises(QueryError, match=REFUSAL):
            team.computations.preview("new", Computation(query=f"SELECT hull_id, {value} AS x FROM users"), Cancel())


@pytest.mark.parametrize("query", ["ATTACH '{}' AS j", "SELECT 1; ATTACH '{}' AS j", "SELECT load_extension('{}')"])
def test_sql_on_sqlite_reaches_no_other_file(team, query):
    settings = replace(saved(team, "users"), query=query.format(team.folder / "journal.sqlite"))
    with as_("analyst"), pytest.raises(QueryError):
        team.sources.preview("users", settings, Cancel())


def test_a_token_typed_into_a_header_is_shown_to_no_member(space, team):
    headers = {"Authorization": "Bearer s3cr3t", "Accept": "text/csv"}
    space.save("hook", **HOOK, headers=headers)
    space.load("users", QUERY)
    with as_("admin"):
        hook, dry = saved(team, "hook"), team.sync("hook", Cancel(), "everything", dry=True)
        requests = team.destinations.due_requests(dry.id, Cancel())
        read = [team.settings.dump(), team.settings.current(), team.settings.all_revisions(9), team.connectors()]
        assert requests
        assert "s3cr3t" not in json.dumps([read, requests], default=repr)
        assert hook.headers == headers | {"Authorization": "(hidden)"}
        assert team.settings.save("hook", replace(hook, concurrency=2), "Edit", base=2)
        with pytest.raises(SettingsError, match="another receiver"):
            team.settings.apply({"hook": edited(hook, {"on_change.url": "http://localhost:9/in"})}, "Move")
        with pytest.raises(ConflictError, match="Headers") as stale:
            team.settings.apply({"hook": parse_connector(HOOK)}, "An old file")
        assert "s3cr3t" not in str(stale.value)
    assert saved(team, "hook").headers == headers


def test_only_an_admin_sees_the_path_of_a_receivers_url(space, team):
    url = "http://127.0.0.1:9/s3cr3t?key=s3cr3t"
    space.save("hook", kind="http", on_change={"url": url})
    space.save("plain", kind="webhook", url=url)
    space.load("users", QUERY)
    with as_("analyst"):
        dry = team.sync("hook", Cancel(), "everything", dry=True)
        requests = team.destinations.due_requests(dry.id, Cancel())
        read = [team.settings.dump(), team.settings.all_revisions(9), team.connectors(), requests, dry]
        assert "s3cr3t" not in json.dumps(read, default=repr)
        shown = {name: saved(team, name) for name in ("hook", "plain")}
        assert requests[0].url == shown["plain"].url == "http://127.0.0.1:9/(hidden)"
        assert team.settings.apply(shown, "As dumped") == {}
        assert team.destinations.backlog("hook", shown["hook"], Cancel())
    with as_("admin"):
        assert team.settings.apply(shown, "A colleague's dump") == {}
        assert saved(team, "plain").url == url
        with pytest.raises(SettingsError, match="another receiver"):
            team.settings.apply({"plain": replace(shown["plain"], url="http://localhost:9/(hidden)")}, "Move")
