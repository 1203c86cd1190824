"""An analyst's work: from a database that they do not know to an import."""

import sys
from contextlib import nullcontext

import pytest
from textual import events

from hull_tui.api.values import CatalogName
from hull_tui.tui.app import HullApp
from hull_tui.tui.query.starter import starter_query
from tests.tui.conftest import QUERY, saved
from tests.tui.driver import using
from tests.tui.test_postgres import url_of


async def test_an_analyst_finds_the_tables_joins_them_errs_and_imports(workspace, postgres):
    postgres.sql("""
        CREATE TABLE firms AS SELECT 5 AS id, 'Acme' AS title;
        CREATE TABLE members AS SELECT 7 AS id, 'ada@x.example' AS email, 5 AS company_id, 'x' AS password_hash""")
    async with using(workspace) as user:
        await user.press("n", "enter", "down")
        await user.paste(url_of(postgres))
        await user.sees("Filled in from the URL")
        await user.press("ctrl+s")
        await user.sees("enter save")
        await user.press("enter")
        await user.sees("Write a SELECT above")
        await user.press("f2")
        await user.sees("▸ members")
        await user.press("end", "enter")
        await user.sees("Left out: password_hash", "id AS external_id, email, company_id AS account_id", "✓ Ready")
        await user.paste(" m JOIN firms f ON f.id = m.company_id")
        await user.sees('"id" is ambiguous', "Line 2, column 8")
        await user.write_query("SELECT m.id AS external_id, \nFROM members m JOIN firms f ON f.id = m.company_id")
        await user.press("up", "end")
        await user.type("f.t")
        await user.sees("title  text")
        await user.press("tab")
        await user.sees("Acme", "✓ Ready")

        await user.press("ctrl+r")
        await user.sees("Write the query")
        await user.press("enter")
        await user.sees("Dry run of everything", "✓ Ready")
        await user.press("D")
        await user.sees("Nothing has changed yet", "created", "1 set", "new, as text")
        assert [run.dry for run in workspace.activity.runs()] == [True]
        await user.press("y")
        await user.sees("postgres: 1 read, 1 created")
    assert [(run.mode, run.dry) for run in workspace.activity.runs()] == [("everything", False), ("everything", True)]


async def test_own_editor_history_split_and_record_view(shop, monkeypatch, tmp_path):
    script = tmp_path / "editor.py"
    script.write_text(
        "import sys, pathlib\nf = pathlib.Path(sys.argv[1])\nf.write_text(f.read_text().replace('name', 'id'))"
    )
    monkeypatch.setenv("VISUAL", f"{sys.executable} {script}")
    monkeypatch.setattr(HullApp, "suspend", lambda _: nullcontext())  # a test has no terminal to hand over
    async with using(shop) as user:
        await user.press("e")
        await user.sees("✗ 2 no usable", "p5@x.example")
        await user.press("tab", "j", "v")
        await user.sees("Row 2 of 100", "It would be rejected", "Nobody")
        await user.press("right")
        await user.sees("Row 3 of 100", "Person 2")
        await user.press("escape", "Y")
        await user.until(lambda: user.app.clipboard.startswith("external_id,email,name\n1,ada@x.example,Ada\n"))
        await user.press("shift+tab", *["ctrl+down"] * 3)
        await user.sees_no("p5@x.example")
        await user.press("ctrl+o")
        await user.sees("email, id", "integer")
        monkeypatch.setenv("VISUAL", str(tmp_path / "missing"))
        await user.press("ctrl+o")
        await user.sees("Cannot edit with")
    async with using(shop) as user:
        await user.press("e", "f4")
        await user.sees("Query history", "email, id FROM people", "email, name FROM people")
        await user.press("j", "enter")
        await user.sees("─ Query · live", "email, name")


def burst(user, *keys):
    for key in keys:
        user.app.post_message(events.Key(key, key if len(key) == 1 else None))


async def test_keys_at_machine_speed_follow_the_focus(shop):
    async with using(shop) as user:
        burst(user, "4", "r")
        await user.sees("people #1 Add people")
        burst(user, "1", "e", *"--nd", "ctrl+s", *"note", "tab", *"why", "enter")
        await user.sees("Saved revision 2")
    revision = shop.settings.newest("people")
    assert (saved(shop).query, revision.message, revision.description) == (f"{QUERY}--nd", "note", "why")


@pytest.mark.parametrize(
    ("entity", "columns", "selected"),
    [
        ("accounts", "name id website", "id AS external_id, website AS domain, name"),
        ("users", "id external_id", "external_id, id"),
        ("events", "id user_id time", "user_id AS external_id, time AS timestamp, id AS event_id, 'log' AS event"),
        ("users", "", "*"),
    ],
)
def test_a_starter_query_names_what_its_entity_needs(entity, columns, selected):
    query = starter_query(
        CatalogName("log", "log", ""), [CatalogName(each, each, "") for each in columns.split()], entity
    )
    assert " ".join(query.split()) == f"SELECT {selected} FROM log"


async def test_the_gallery_does_not_say_whose_disk_a_sqlite_file_is_on(shop):
    async with using(shop) as user:
        await user.press("n")
        await user.sees("SQLite", "A database file")
