import random
import sqlite3
from dataclasses import replace
from pathlib import Path

import keyring
import pytest
from keyring.backend import KeyringBackend

from hull_tui.api import settings_files
from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.connectors import registry
from hull_tui.connectors.credentials import secret_of
from hull_tui.connectors.destinations.postgres import PostgresExporter
from hull_tui.connectors.named_database import NamedDatabase
from hull_tui.connectors.sources.firehose import Firehose
from hull_tui.connectors.sources.sql import SqlImporter
from hull_tui.databases.settings import Database
from hull_tui.errors import ConflictError, HullError, NewerFormatError, SettingsError, UsageError
from hull_tui.settings.declaration import declared, flatten
from hull_tui.settings.diff import Change, diff
from hull_tui.settings.model import Limits
from hull_tui.settings.parser import parse
from hull_tui.settings.readers import as_typed

KINDS = {name: registry.kind_named(name) for name in registry._BUILT_IN} | registry._OTHER_SETTINGS
EXAMPLE = Path(__file__).parents[2] / "config.example.toml"
IMPORTER = SqlImporter(query="SELECT 1", database=Database(host="db.example", name="app", user="reader"))


def read(tmp_path, text):
    (file := tmp_path / "settings.toml").write_bytes(text.encode())
    return settings_files.read_file(file)


def test_the_example_applies_and_a_dump_changes_nothing(space, tmp_path):
    named = settings_files.read_file(EXAMPLE)
    assert {each.kind for each in named.values()} == set(KINDS)
    assert space.workspace.settings.apply(named, "Example").keys() == named.keys()
    dumped = settings_files.dump(
        {name: revision.settings for name, revision in space.workspace.settings.current().items()}
    )
    assert space.workspace.settings.apply(read(tmp_path, dumped), "Again") == {}


def test_a_first_revision_lists_only_the_settings_that_apply(space):
    file = Database(type="sqlite", name="/data/shop.sqlite")
    named = {"file": replace(IMPORTER, database=file), "shop": NamedDatabase(database=file), "server": IMPORTER}
    applied = space.workspace.settings.apply(named, "Add")
    listed = {name: {change.setting for change in changes} for name, changes in applied.items()}
    assert {name: each & {"Host", "TLS"} for name, each in listed.items()} == {
        "file": set(),
        "shop": set(),
        "server": {"Host", "TLS"},
    }
    assert all(file.name in [change.new for change in applied[name]] for name in ("file", "shop"))
    assert Change("Host", "db.example", "localhost") in diff(IMPORTER, named["file"])


def test_what_a_form_shows_reads_back_the_same():
    odd = PostgresExporter(events=["all"], user_segments=[], account_segments=["a, b"], user_attributes={"a=b": "c"})
    for settings in [odd, *settings_files.read_file(EXAMPLE).values()]:
        typed = {key: as_typed(value) for key, value in flatten(settings).items()}
        assert parse(type(settings), typed) == settings


def test_labels_tell_settings_apart():
    for model in KINDS.values():
        assert len({each.label for each in declared(model)}) == len(declared(model))


def test_a_file_as_people_save_it(tmp_path):
    clean = """[connectors.a]\nkind = "sql_importer"\nentity = "users"\noverwrite = false\nquery = '''A\nB'''
               database = { type = "postgres", port = 5433, timezone = "America/New_York" }"""
    saved = """\ufeff[connectors.a]\nkind = "SQL_Importer"\nentity = " User "\noverwrite = "No"\nquery = '''A\nB\n'''
               database = { type = "PostgreSQL", port = "5433", timezone = "america/new york" }"""
    assert read(tmp_path, saved.replace("\n", "\r\n")) == read(tmp_path, clean)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "cp1252"])
def test_a_file_in_another_encoding_says_to_save_it_as_utf_8(tmp_path, encoding):
    mark = "\ufeff" * (encoding == "utf-16-be")
    (file := tmp_path / "settings.toml").write_text(f"{mark}[segments.a]\r\nwhere = \"city = 'Orléans'\"", encoding)
    with pytest.raises(SettingsError, match="Save it as UTF-8"):
        settings_files.read_file(file)


def test_a_mangled_file_is_read_or_refused(tmp_path):
    chance, lines, refused = random.Random(1), EXAMPLE.read_text().splitlines(), 0
    odd = ['""', '" "', '"5432"', '"\\u0000"', "-1", "1e999", "nan", "9" * 30, "true", "[]", "[1]", "[[]]", "{}"]
    odd += ["{ a = 1 }", "2026-01-01", "10:00:00", '"http://["', '"~nobody-at-all/x"', '"../"', '"²"', "“x”"]
    for _ in range(600):
        mangled, number = lines.copy(), chance.randrange(len(lines))
        line = lines[number].removeprefix("# ")
        changes = [f"{line.partition('=')[0]}= {chance.choice(odd)}"] * 4 + ["", line.upper(), chance.choice(lines)]
        mangled[number] = chance.choice(changes)
        try:
            named = read(tmp_path, "\n".join(mangled))
        except SettingsError:
            refused += 1
        else:
            assert read(tmp_path, settings_files.dump(named)) == named
    assert 100 < refused < 550


def test_relative_paths_count_from_the_file(tmp_path):
    named = read(tmp_path, 'connectors.a = { kind = "sql_importer", database = { type = "sqlite", name = "x.db" } }')
    assert named["a"].database.name == str(tmp_path / "x.db")


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("incremental_days = 2.5", "incremental_days"),
        ("incremental_days = true", "whole number"),
        ("overwite = true", "Did you mean overwrite"),
        ('host = "db"', "Did you mean database.host"),
        ('entity = "people"', "users, accounts, events"),
        ("query = 1", "must be text"),
        ('database = "postgres://me:hunter2@db/app"', "must be a table"),
        ('database.password = "hunter2"', "password_env"),
        ('database.password_env = "hunter2!"', "environment variable"),
        ('database.host = "postgres://me:hunter2@db/app"', "host name"),
        ('database.name = "postgres://me:hunter2@db/app"', "not a URL"),
        ('database.timezone = "Europe/Pariss"', "Europe/Paris"),
        ("query = 'hunter2", "not valid TOML"),
        ("[conectors.b]", "connectors.NAME"),
        ("[segments.a]", "share a name"),
        ('[connectors.b]\nkind = "webhook"\nurl = "https://me:hunter2@x.example"', "login"),
        ('[connectors.b]\nkind = "webhook"\nurl = "http://x.example"', "https"),
        ('[connectors.b]\nkind = "postgres_exporter"\ndatabase.type = "mysql"', "must be postgres"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_echoed(tmp_path, line, named):
    with pytest.raises(SettingsError, match=named) as raised:
        read(tmp_path, f'[connectors.a]\nkind = "sql_importer"\n{line}')
    assert "hunter2" not in str(raised.value)


def test_revisions_count_on_through_revert_and_removal(space, monkeypatch):
    settings = space.workspace.settings
    monkeypatch.setenv("HULL_AUTHOR", "ada")
    settings.save("app", IMPORTER, "Add", base=0)
    second = settings.save("app", replace(IMPORTER, incremental_days=17), "Look further", "For late rows", base=1)
    assert (second.author, second.description, second.changes) == (
        "ada",
        "For late rows",
        [Change("Incremental days", 5, 17)],
    )
    assert settings.save("app", second.settings, "Nothing", base=2) is None
    settings.set_active("app", False)
    settings.remove("app")
    assert space.workspace.connectors() == []
    restored = settings.revert("app", 1)
    assert (restored.number, restored.settings, restored.active) == (5, IMPORTER, False)


def test_saving_over_someone_elses_revision_is_caught(space):
    settings, other = space.workspace.settings, Workspace(space.workspace.folder).settings
    settings.save("app", IMPORTER, "Add", base=0)
    other.save("app", replace(IMPORTER, query="SELECT 2"), "Their edit", base=1)
    with pytest.raises(ConflictError, match="Their edit"):
        settings.save("app", replace(IMPORTER, query="SELECT 3"), "Mine", base=1)
    with pytest.raises(SettingsError, match="taken"):
        settings.save("app", IMPORTER, "Mine", base=0)
    assert settings.newest("app").settings.query == "SELECT 2"


def test_a_cap_on_connectors_refuses_the_whole_file(space):
    settings = space.workspace.settings
    settings.apply({"workspace": Limits(max_connectors=2), "a": IMPORTER}, "Cap")
    with pytest.raises(SettingsError, match="max_connectors"):
        settings.apply({"b": IMPORTER, "c": Firehose()}, "Two more")
    assert list(settings.current()) == ["a", "workspace"]


class MemoryKeyring(KeyringBackend):
    priority = 0

    def __init__(self):
        self.kept = {}

    def get_password(self, service, username):
        return self.kept.get((service, username))

    def set_password(self, service, username, password):
        self.kept[service, username] = password


@pytest.fixture
def use_keyring():
    before = keyring.get_keyring()
    yield keyring.set_keyring
    keyring.set_keyring(before)


def test_a_password_is_a_revision_without_its_value_and_stays_with_its_host(space, use_keyring):
    use_keyring(MemoryKeyring())
    workspace = space.workspace
    workspace.settings.apply({"a": IMPORTER, "b": IMPORTER}, "Add")
    workspace.settings.save("a", IMPORTER, "New password", base=1, password="hunter2")
    for name in "ab":
        assert workspace.settings.newest(name).changes == [Change("Password", None, "(changed)")]
    assert secret_of(workspace._journal, "a", IMPORTER, Cancel()) == "hunter2"
    moved = replace(IMPORTER, database=replace(IMPORTER.database, host="elsewhere.example"))
    assert secret_of(workspace._journal, "a", moved, Cancel()) == ""
    assert not any(b"hunter2" in file.read_bytes() for file in workspace.folder.rglob("*") if file.is_file())


@pytest.mark.parametrize("backend", ["fail", "null"])
def test_without_a_usable_keyring_nothing_is_saved(space, use_keyring, backend):
    use_keyring(keyring.core.load_keyring(f"keyring.backends.{backend}.Keyring"))
    with pytest.raises(HullError, match="password_env"):
        space.workspace.settings.save("a", IMPORTER, "Add", base=0, password="hunter2")
    assert space.workspace.connectors() == []


def test_a_workspace_is_private_and_takes_over_no_other_folder(space, tmp_path):
    assert space.workspace.folder.stat().st_mode & 0o777 == 0o700
    with pytest.raises(UsageError, match="other files"):
        Workspace(tmp_path)


def test_newer_formats_are_refused(space):
    with space.workspace._hub.session(Cancel()) as session:
        session.run("UPDATE store.hub SET format = 99")
    with pytest.raises(NewerFormatError, match="Upgrade"):
        space.rows("FROM users")
    sqlite3.connect(space.workspace.folder / "journal.sqlite").execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(NewerFormatError, match="Upgrade"):
        Workspace(space.workspace.folder)
