from hull_tui.settings.declaration import flatten
from tests.driver import hull


def test_stored_settings_that_a_built_in_kind_refuses_blame_no_plug_in_and_can_be_corrected(space, tmp_path):
    space.save("export", kind="file_exporter", path=str(tmp_path / "users.csv"), query="FROM users")
    store = space.workspace._journal.revisions._store
    store.run("UPDATE revisions SET settings = replace(settings, 'users.csv', 'users.txt')")

    connector = space.workspace.connector("export")
    assert flatten(connector.settings)["path"].endswith("users.txt")
    assert connector.trouble.text == "has failed, as a setting or secret is wrong or missing."
    for told in (hull("status", "export").stdout, hull("sync", "export", status=2).stderr):
        assert "Its saved settings are refused: The file's name must end in" in told
        assert "plug-in" not in told

    (file := tmp_path / "dump.toml").write_text(hull("dump").stdout.replace("users.txt", "users.csv"))
    hull("apply", file, "-m", "Correct the ending")
    hull("sync", "export")
    assert (tmp_path / "users.csv").exists()
