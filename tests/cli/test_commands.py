import csv
import io
import json
import os
import pty
import re
import signal
import subprocess
import sys

import pytest

from hull_tui import cli
from hull_tui.cli.help import HEADINGS
from tests.driver import HULL, hull, values, wait_until


def report(*arguments, status=0):
    return json.loads(hull(*arguments, "--json", status=status).stdout)


def test_from_a_settings_file_to_profiles_and_back(postgres, tmp_path):
    postgres.sql("CREATE TABLE people AS SELECT g AS id, 'free' AS plan FROM generate_series(1, 3) g")
    file = tmp_path / "hull.toml"
    database = "\n".join(f"database.{key} = {json.dumps(value)}" for key, value in postgres.settings.items())
    query = "SELECT nullif(id, 3) AS external_id, plan FROM people"
    file.write_text(f'[connectors.app]\nkind = "sql_importer"\nquery = "{query}"\n{database}')

    assert f"+ {query}" in hull("apply", file, "--dry-run").stdout
    assert report("status") == []
    hull("apply", file, "-m", "Add the app")
    assert re.search(r"identifier +text · new\n1 +free", hull("preview", "app").stdout)
    run = report("sync", "app")
    assert [run[key] for key in ("status", "read", "created", "updated", "rejected")] == ["ok", 3, 2, 0, 1]
    assert report("rejects", run["run"])[0]["data"] == {"external_id": None, "plan": "free"}
    status = report("status", "app")
    assert (len(status["id"]), status["status"], status["active"]) == (24, "warning", True)
    assert hull("logs", "app", "--level", "WARNING", "--since", "1h", "--grep", "REJECTED").stdout.count("\n") == 1
    assert "users.plan is new, as text" in hull("report", run["run"]).stdout
    assert re.search(r"plan +free +app +1 +1 ", hull("profile", "2").stdout)

    file.write_text(file.read_text().replace("plan FROM", "plann FROM"))
    hull("apply", file, "-m", "Break it")
    assert re.search(r"plann FROM people\n {44}\^", hull("preview", "app", status=1).stderr)
    failed = report("sync", "app", status=1)
    assert (failed["status"], failed["created"], "plann" in failed["error"]) == ("failed", 0, True)
    hull("revert", "app", 1)
    revisions = report("revisions", "app")
    assert [each["number"] for each in revisions] == [3, 2, 1]
    assert revisions[0]["changes"] == [{"setting": "Query", "old": query.replace("plan ", "plann "), "new": query}]

    assert "--yes" in hull("undo", run["run"], status=2).stderr
    assert report("undo", run["run"], "--yes")["removed"] == 2
    hull("remove", "app")
    assert (hull("dump").stdout, len(report("runs", "app"))) == ("", 4)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["sync", "user"], "Did you mean users"),
        (["sync"], "--all"),
        (["revisions", "users", "9"], "1 to 1"),
        (["sync", "zzz"], "`hull status` and `hull segments` list them"),
        (["rejects", "#9"], "no run 9"),
        (["logs", "--run", "9"], "no run 9"),
        (["report", "0"], "above 0"),
        (["undo", "1", "--json"], "--yes or --dry-run"),
        (["logs", "--since", "2 months"], "6h"),
        (["replay", "users", "--segment", ""], "needs a name"),
        (["status", "--workspace", ""], "empty"),
        (["logs", "--since", "01/02/2026"], "2026-01-31"),
        (["apply", "missing.toml", "-m", "x"], "missing.toml"),
        (["login", "users", "--stdin"], "takes no password"),
        (["replay", "users"], "sends nothing"),
        (["send-test", "users"], "of the kind http"),
        (["activate", "users", "--drop-backlog"], "webhook"),
        (["profile", "nobody"], "nobody"),
        (["serve", "--listen", "x"], "--listen"),
        (["status", "--workspace", "a[1]"], "without"),
        (["logs", "--grep", "caf\udce9"], "UTF-8"),
        ([], "terminal"),
    ],
)
def test_a_wrong_call_says_why(space, arguments, says):
    space.save_importer("users", "SELECT 1 AS external_id")
    assert says in hull(*arguments, status=2, stdin="secret\n").stderr


def test_a_run_that_cannot_start_still_prints_its_object(space):
    space.save("hook", kind="webhook")
    undo, replay = report("undo", 9, "--yes", status=2), report("replay", "hook", "--user", "nobody", status=2)
    assert (undo["status"], undo["restored"], "no run 9" in undo["error"]) == ("failed", 0, True)
    assert (replay["status"], replay["users"], "nobody" in replay["error"]) == ("failed", 0, True)


@pytest.mark.parametrize("since", ["2 Hours", "90min", "1.5 days ago", "600s", "2026-01-31 09:00 utc"])
def test_since_takes_ages_and_times_as_people_write_them(space, since):
    space.load("users", "SELECT 1 AS external_id")
    assert "Done" in hull("logs", "--since", since).stdout


def test_settings_as_people_write_them(space, tmp_path):
    space.load("users", values("external_id plan", (1, "pro"), (2, "free")))
    (file := tmp_path / "hull.toml").write_text("""
        connectors.crm = { kind = "SQL importer", entity = "Account", database = { type = "SQL Server", ssh = {} } }
        segments.paying.where = "WHERE plan = 'pro'"
    """)
    hull("apply", file, "-m", "Add")
    crm = space.workspace.connector("crm").settings
    assert (crm.entity, crm.database.type, report("segments")[0]["members"]) == ("accounts", "mssql", 1)
    file.write_text("segments.paying.nonsense = {}")
    assert "nonsense is not a setting" in hull("apply", file, "-m", "Add", status=2).stderr


def test_an_exporters_dry_run_names_the_rights_that_it_lacks(space, postgres, monkeypatch):
    role = f"{postgres.name}_writer"
    postgres.sql(f"CREATE ROLE {role} LOGIN PASSWORD 'made-up'; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    monkeypatch.setenv("WRITER", "made-up")
    space.save("out", kind="postgres_exporter", database=postgres.settings | {"user": role, "password_env": "WRITER"})
    assert f'GRANT CREATE ON SCHEMA "public" TO "{role}"' in hull("sync", "out", "--dry-run").stderr


def test_sync_all_goes_in_order_and_on_past_a_failure(space):
    space.save_importer("events", "SELECT broken", "a", sync_enabled=True)
    space.save_importer("users", "SELECT broken", "b", sync_enabled=True)
    space.save_importer("accounts", "SELECT 1 AS external_id", "c", sync_enabled=True)
    space.save_importer("users", "SELECT 1 AS external_id", "off")
    lines = hull("sync", "--all", "--json", status=1).stdout.splitlines()
    assert [json.loads(line)["connector"] for line in lines] == ["c", "b", "a"]


def test_data_stays_text_in_a_spreadsheet_and_on_a_terminal(space):
    notes = ["=1+1", " +1", "-x", "@sum", 'a,"b"\nc', "\x1b[31m[/bold]"]
    space.load("users", values("external_id =note n", *([number, note, -5] for number, note in enumerate(notes))))
    sql = 'SELECT "=note", n FROM users ORDER BY hull_id'
    rows = list(csv.reader(io.StringIO(hull("query", sql, "--format", "csv").stdout)))
    assert rows == [["'=note", "n"], *([f"'{note}", "-5"] for note in notes[:4]), *([note, "-5"] for note in notes[4:])]
    assert "␛[31m[/bold]" in hull("query", sql).stdout
    lines = hull("query", sql, "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line) for line in lines] == [{"=note": note, "n": -5} for note in notes]


def test_a_terminal_gets_a_progress_bar_and_stdout_only_data(space):
    space.save_importer("users", "SELECT 1 AS external_id")
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    done = subprocess.run([*HULL, "sync", "users", "--json"], stdout=subprocess.PIPE, stderr=theirs, env=environment)
    assert json.loads(done.stdout)["created"] == 1
    assert b"Merging" in os.read(ours, 100_000)


def test_the_demo_is_really_imported_and_keeps_to_itself(space, tmp_path):
    folder = hull("demo", "--no-tui").stdout.strip()
    assert space.workspace.connectors() == []
    runs = report("--workspace", folder, "runs")
    assert all(sum(run[count] for run in runs) for count in ("created", "merged", "rejected"))
    assert all(segment["members"] for segment in report("segments", "--workspace", folder))
    hull("demo", "--no-tui", "--workspace", folder)
    assert report("--workspace", folder, "runs") == runs

    (file := tmp_path / "real.toml").write_text('connectors.real = { kind = "sql_importer", database.name = "app" }')
    assert "own workspace" in hull("--workspace", folder, "apply", file, "-m", "Add", status=2).stderr
    assert "not empty" in hull("demo", "--no-tui", "--workspace", space.workspace.folder, status=2).stderr


@pytest.mark.one_way("local", "`hull serve` never uses a server")
def test_serve_names_missing_secrets_runs_what_is_due_and_ends_cleanly(space):
    space.save("website", kind="firehose", secret_env="NOT_SET_ANYWHERE")
    space.save_importer("users", "SELECT 1 AS external_id", sync_enabled=True)
    server = subprocess.Popen([*HULL, "serve", "--listen", "127.0.0.1:0"], stderr=subprocess.PIPE, text=True)
    try:
        wait_until(lambda: [run.status for run in space.workspace.activity.runs()] == ["ok"])
    finally:
        server.send_signal(signal.SIGTERM)
        _, said = server.communicate(timeout=30)
    assert server.returncode == 0
    assert re.search(r"website: .*secret_env.*\nListening on http://127.0.0.1:\d+", said)


@pytest.mark.parametrize(
    ("arguments", "unused"), [(["--help"], "duckdb psycopg sqlite3"), (["status"], "duckdb psycopg")]
)
def test_commands_load_only_what_they_use(arguments, unused, way):
    done = subprocess.run([sys.executable, "-X", "importtime", *HULL[1:], *arguments], capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {
        "textual",
        "sqlalchemy",
        "keyring",
        "distributed",
        *["httpx"] * (way == "local"),
        *unused.split(),
    }


def test_the_help_lists_every_command_once_and_in_full():
    assert sorted(" ".join(HEADINGS.values()).split()) == sorted(cli.hull.commands)
    assert "..." not in hull("--help").stdout.partition("Options:")[2]
