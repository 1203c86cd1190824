"""Which workspace a command works on, and what a server refuses."""

import json
import os
import signal
import subprocess

import pytest

from tests.driver import HULL, files_holding, hull, wait_until
from tests.tui.test_postgres import SLOW, sleeping

pytestmark = pytest.mark.one_way("server", "it is about servers")


def names(*options):
    return [each["name"] for each in json.loads(hull("status", "--json", *options).stdout)]


def test_a_saved_connection_counts_last_and_its_token_goes_nowhere_else(space, tmp_path, monkeypatch):
    space.save_importer("users", "SELECT 1 AS external_id")
    url, token = os.environ["HULL_SERVER"], os.environ["HULL_TOKEN"]
    assert (names(), names("--workspace", tmp_path / "given")) == (["users"], [])
    for variable in ("HULL_SERVER", "HULL_WORKSPACE"):
        monkeypatch.delenv(variable)
    assert "HULL_SERVER is not" in hull("status", status=2).stderr
    monkeypatch.delenv("HULL_TOKEN")

    assert "HULL_TOKEN" in hull("connect", url, "--stdin", stdin=token, status=1).stderr  # there is no keyring
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "tests.faults.keyring_in_a_file.Keyring")
    monkeypatch.setenv("TEST_KEYRING", str(keyring := tmp_path / "keyring"))
    hull("connect", url, "--stdin", stdin="hull_wrong", status=4)
    assert "(admin)" in hull("connect", f"{url}/", "--stdin", stdin=f"{token}\n").stderr
    assert (names(), files_holding(token, tmp_path)) == (["users"], [str(keyring)])
    with monkeypatch.context() as patch:
        patch.setenv("HULL_WORKSPACE", str(tmp_path / "given"))
        assert hull("connect").stdout.startswith(str(tmp_path / "given"))
        patch.setenv("HULL_SERVER", f"{url}/other")
        assert "no token for" in hull("status", status=4).stderr
        patch.setenv("HULL_TOKEN", token)
        assert "--stdin" in hull("connect", url, status=2).stderr
        assert "HULL_SERVER is set" in hull("disconnect").stderr

    assert "No connection is saved" in hull("disconnect").stderr
    assert (names(), files_holding(token, tmp_path)) == ([], [])


def test_too_low_a_role_names_the_one_that_is_needed(space, tmp_path, monkeypatch):
    space.save_importer("users", "SELECT 1 AS external_id")
    (file := tmp_path / "leads.csv").write_text("external_id\n1\n")
    monkeypatch.setenv("HULL_TOKEN", space.workspace.members.add("vera", "viewer"))
    assert "role operator" in hull("sync", "users", status=4).stderr
    assert "role analyst" in hull("import", file, status=4).stderr
    space.workspace.members.set_role("vera", "analyst")
    assert "1 created" in hull("import", file).stdout
    assert "role admin" in hull("import", f"server:{file}", status=4).stderr
    assert "write it in full" in hull("backup", "copy", status=2).stderr


def test_a_run_outlives_its_terminal_but_not_ctrl_c(pg_space, postgres):
    pg_space.save_importer("users", SLOW)
    activity = pg_space.workspace.activity
    for number, ends in ((signal.SIGINT, True), (signal.SIGHUP, False)):
        with subprocess.Popen([*HULL, "sync", "users"], stderr=subprocess.DEVNULL) as command:
            wait_until(lambda: sleeping(postgres))
            command.send_signal(number)
        assert activity.runs()[0].status == ("cancelled" if ends else "running")
        wait_until(lambda ends=ends: sleeping(postgres) != ends)
    activity.cancel("users")
    wait_until(lambda: activity.runs()[0].status == "cancelled")


def test_a_relative_path_in_a_settings_file_is_not_taken_for_the_servers(space, tmp_path):
    (file := tmp_path / "hull.toml").write_text('[connectors.leads]\nkind = "file_importer"\npath = "leads.csv"\n')
    refusal = hull("apply", file, "-m", "Add", status=2).stderr
    assert "[connectors.leads] leads.csv is a relative path" in refusal
    assert names() == []
