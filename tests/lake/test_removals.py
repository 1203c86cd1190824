"""What an erasure or a dropped attribute leaves in Parquet files, in snapshots and in the catalog: nothing."""

from hull_tui.cancel import Cancel
from hull_tui.hub.storage.lake import storage
from tests.driver import erase, files_holding, values
from tests.faults.processes import dying_at


def load(space, note, number=918273645546):
    """From a table, so that the values are in no revision. The person's are the greatest, which statistics quote."""
    others = [[f"u{each}", f"u{each}@x.example", "other", each] for each in range(20)]
    rows = values("external_id email note pin", ["zz-id", "zz-ada@x.example", note, number], *others)
    space.source(f"DROP TABLE IF EXISTS t; CREATE TABLE t AS {rows}")
    space.save_importer("users", "SELECT * FROM t")


def imported(space, note):
    load(space, note)
    assert space.workspace.sync("users", Cancel()).status == "ok"


def holders(space, site, text):
    return site.files_holding(text) + site.catalog_files_holding(text) + files_holding(text, space.workspace.folder)


def test_an_erased_person_is_in_no_file_snapshot_or_statistic(space, any_site):
    imported(space, "zz-first")
    any_site.take(space)
    imported(space, "zz-second")
    load(space, "zz-killed")
    dying_at("hull_tui.hub.store.commits:Commit.record", "sync", "users")  # it leaves files that no snapshot has
    theirs = ["zz-id", "zz-ada@x.example", "zz-first", "zz-second", "zz-killed", "918273645546"]
    assert all(any_site.files_holding(text) for text in theirs)

    assert erase(space, "zz-id").traces is None
    assert {text: holders(space, any_site, text) for text in theirs} == {text: [] for text in theirs}
    assert any_site.count("ducklake_snapshot") == 1
    assert space.column("SELECT count(*) FROM users WHERE note = 'other'") == [20]


def test_a_dropped_attribute_is_in_no_file_snapshot_or_statistic(space, site):
    site.take(space)
    imported(space, "zz-old-note")
    imported(space, "zz-new-note")
    assert space.workspace.removals.drop_attribute("users", "note", Cancel()).traces is None
    assert holders(space, site, "zz-old-note") + holders(space, site, "zz-new-note") == []
    assert space.column("SELECT max(pin) FROM users") == [918273645546]


def test_files_stay_for_a_reader_who_began_before_and_go_when_it_ends(space, site, monkeypatch):
    monkeypatch.setattr(storage, "PURGE_PATIENCE_SECONDS", 0.1)
    imported(space, "zz-note")
    site.take(space)
    with space.workspace._hub.session(Cancel()) as reader, reader.transaction(keep=False):
        assert reader.one("SELECT count(*) FROM store.commits") == 1
        assert erase(space, "zz-id").traces.code == "traces_remain"
        assert reader.one("SELECT max(note) FROM users") == "zz-note"
    assert holders(space, site, "zz-note") == []
