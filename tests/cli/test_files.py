"""Files on the machine where the command runs: imported, written, and gone after an erasure."""

import json
import stat

import pytest

from tests.driver import files_holding, hull


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (folder := tmp_path / "here").mkdir()
    monkeypatch.chdir(folder)
    return folder


def imported(*arguments):
    run = json.loads(hull("import", *arguments, "--json").stdout)
    return run["connector"], run["created"], run["updated"]


def test_a_newer_version_finds_its_connector_and_a_namesake_does_not(space, here, way):
    (file := here / "leads.csv").write_text("external_id,plan\n1,free\n")
    assert imported("leads.csv", "--dry-run") == ("leads", 1, 0)
    assert space.workspace.connectors() == []
    assert imported("leads.csv") == ("leads", 1, 0)
    file.write_text("external_id,plan\n1,team\n2,free\n")
    assert imported(file, "--dry-run") == ("leads", 1, 1)
    assert json.loads(hull("sync", "leads", "--dry-run", "--json").stdout)["read"] == (2 if way == "local" else 1)
    assert imported("leads.csv") == ("leads", 1, 1)

    for month in (1, 2):
        (here / str(month)).mkdir()
        (here / f"{month}/leads.csv").write_text(f"external_id,plan\n{month + 2},m{month}\n9,m{month}\n")
    assert imported("*/leads.csv") == ("leads_2", 3, 0)
    assert space.column("SELECT plan FROM users ORDER BY external_id") == ["team", "free", "m1", "m2", "m2"]
    assert (space.workspace.folder / "uploads").exists() == (way == "server")
    assert "No file matches lost.csv" in hull("import", "lost.csv", status=1).stderr


def test_a_result_is_written_whole_private_and_over_nothing(here):
    sql = "SELECT range AS n, md5(range::text) AS text FROM range(70000) ORDER BY 1"
    assert "Wrote 70,000 rows" in hull("query", sql, "-o", "out.csv", "--bom").stderr
    lines = (file := here / "out.csv").read_text().splitlines()
    assert (lines[0], len(lines), lines[-1][:6]) == ("\ufeffn,text", 70_001, "69999,")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "--force" in hull("query", "SELECT 1", "-o", "out.csv", status=2).stderr
    hull("query", "SELECT nonsense", "-o", "out.csv", "--force", status=1)
    assert (len(file.read_text().splitlines()), list(here.iterdir())) == (70_001, [file])


def test_neither_a_backup_nor_an_erasure_leaves_a_copy_of_an_imported_file(space, here, tmp_path, way):
    (here / "leads.csv").write_text("external_id,email,note\n1,ada@x.example,not imported\n")
    hull("import", "leads.csv", "--set", "query=SELECT external_id, email FROM file")
    hull("backup", tmp_path / "copy")
    assert files_holding("not imported", tmp_path / "copy") == []
    assert ("Upload it again" in hull("erase", "ada@x.example", "--yes").stdout) == (way == "server")
    assert files_holding("ada@x.example", space.workspace.folder) == []
