"""Readers, writers, upkeep and outages."""

import signal
from contextlib import closing

import pytest

from hull_tui.cancel import Cancel
from hull_tui.errors import HullError, QueryError
from hull_tui.hub.storage.lake import session as lake_session
from hull_tui.hub.storage.lake import storage, upkeep
from hull_tui.hub.store.commits import Commit, Origin, Outcome
from tests import lakes, servers
from tests.connectors.sources.firehose import sender
from tests.connectors.sources.firehose.site import Site as FirehoseSite
from tests.driver import Driver, erase, hull, values
from tests.lake.conftest import Site, in_bucket


def users(version, count=3):
    return values("external_id version", *([f"u{each}", version] for each in range(count)))


def commit(session):
    with session.transaction():
        Commit(session, Origin()).record(Outcome())


def test_another_process_reads_while_a_writer_is_in_its_transaction(space, site):
    space.load("users", users(1))
    space.segment("all", "true")
    site.take(space)
    with space.workspace._hub.session(Cancel(), writing=True) as session:
        commit(session)  # so that the segment is due
        with session.transaction():
            session.run("DELETE FROM store.users_0")
            done = hull("query", "SELECT count(*) AS n FROM users WHERE in_segment('all')", "--format", "csv")
    assert (done.stdout.split(), "Waiting" in done.stderr) == (["n", "3"], False)


@pytest.mark.parametrize("expired", [False, True])
def test_a_writer_without_the_turn_cannot_commit_a_number_twice(space, site, expired):
    site.take(space)
    hub = space.workspace._hub
    with pytest.raises(HullError, match="Another writer"), hub.session(Cancel()) as late, late.transaction():
        Commit(late, Origin()).record(Outcome())
        with hub.session(Cancel()) as first:
            commit(first)
            commit(first)
            if expired:
                upkeep.delete_unused_files(first, orphans_too=False)
    with hub.session(Cancel()) as session:
        assert session.column("SELECT seq FROM store.commits ORDER BY 1") == [1, 2]


def test_files_and_snapshots_level_off(space, site, monkeypatch):
    monkeypatch.setattr(storage, "UPKEEP_SNAPSHOTS", 2)
    site.take(space)
    counts = []
    for version in range(8):
        space.load("users", users(version, 3 + version))
        counts.append((len(site.files()), site.count("ducklake_snapshot")))
    for early, late in zip(zip(*counts[:4], strict=True), zip(*counts[4:], strict=True), strict=True):
        assert max(late) <= max(early) + 2, counts
    assert space.rows("SELECT version, count(*) FROM users GROUP BY 1") == [(7, 10)]


def test_files_that_a_reader_kept_go_with_the_next_run(space, site):
    site.take(space)
    space.load("users", users(1))
    with space.workspace._hub.session(Cancel()) as reader, reader.transaction(keep=False):
        reader.run("SELECT seq FROM store.commits")
        space.load("users", values("external_id version", ["u0", "new"]))  # a new type, so a new table
        assert reader.one("SELECT max(version) FROM users") == 1
    space.load("users", values("external_id version", ["u0", "newer"]))
    assert site.count("ducklake_snapshot") == 1


def test_a_table_that_was_rebuilt_for_a_new_type_keeps_true_bounds(space, site):
    site.take(space)
    space.load("users", users(1))
    space.load("users", values("external_id version", ["u0", "new"]))
    space.load("users", values("external_id version", ["u9", "newest"]))
    assert space.rows("SELECT hull_id, version FROM users WHERE hull_id < 3 ORDER BY 1") == [(1, "new"), (2, "1")]
    bounds = f"""SELECT min(min_value), max(max_value) FROM {site.schemas()[0]}.ducklake_file_column_stats
                 JOIN {site.schemas()[0]}.ducklake_column USING (table_id, column_id)
                 JOIN {site.schemas()[0]}.ducklake_table t USING (table_id)
                 WHERE table_name = 'users_0' AND t.end_snapshot IS NULL AND column_name = 'hull_id'"""
    assert site.database.sql(bounds) == [("1", "4")]


def test_a_file_of_nulls_misleads_no_query(space, site):
    site.take(space)
    with space.workspace._hub.session(Cancel(), writing=True) as session:
        with session.transaction():  # as when a table is rebuilt, and then written to
            session.run("CREATE TABLE store.sparse AS SELECT NULL::BIGINT AS n; INSERT INTO store.sparse VALUES (34)")
        session.run("INSERT INTO store.sparse VALUES (57)")
        assert session.any("store.sparse WHERE n = 34")


def test_no_text_misleads_a_query(space, site):
    """DuckLake replaces its placeholders even in the bounds of a column, and would then skip every file."""
    site.take(space)
    space.load("users", values("external_id note", ["u1", "apple"], ["u2", "{SNAPSHOT_ID}"]))
    space.load("users", values("external_id note", ["u3", "pear"]))
    for note, found in {"apple": "u1", "{SNAPSHOT_ID}": "u2", "pear": "u3"}.items():
        assert space.column(f"SELECT external_id FROM users WHERE note = '{note}'") == [found]


def test_an_import_rejects_rows_that_the_lake_cannot_store(space, site):
    site.take(space)
    rows = [["u1", "a"], ["u2", "m {DATA_PATH}"], ["u3", "z {data}"], ["{METADATA_PATH}", "b"]]
    assert space.load("users", values("external_id note", *rows)) == {"created": 2, "rejected": 2}
    assert "note holds one of DuckLake's placeholders" in space.workspace.activity.rejects(1)[0].reason
    gone = values("external_id note hull_deleted", ["u1", "{DATA_PATH}", "true"])
    assert space.load("users", gone) == {"removed": 1}
    assert erase(space, "u3").traces is None


def test_the_firehose_passes_over_an_item_that_the_lake_cannot_store(space, site, monkeypatch):
    monkeypatch.setenv("SITE_SECRET", sender.SECRET)
    site.take(space)
    with closing((firehose := FirehoseSite(space)).journal):
        firehose.accept(sender.traits("u1", {"note": "{DATA_PATH}"}), sender.traits("u2", {"note": "fine"}))
        firehose.drain()
    assert space.rows("SELECT external_id, note FROM users") == [("u2", "fine")]
    assert "item 1 of batch 1: the hub failed on it" in firehose.log()


def test_users_sql_reaches_only_the_views(space, site, s3, monkeypatch):
    in_bucket(site, s3, monkeypatch).take(space)
    [schema] = site.schemas()
    for sql in (
        f"FROM __ducklake_metadata_hub.{schema}.ducklake_data_file",
        f"SHOW TABLES FROM __ducklake_metadata_hub.{schema}",
        "FROM postgres_query('__ducklake_metadata_hub', 'SELECT 1')",
        "FROM duckdb_secrets()",
        "FROM duckdb_databases",
        "FROM pg_settings",
        "SELECT current_setting('s3_secret_access_key')",
        "FROM ducklake_snapshots('hub')",
        "FROM hub.snapshots()",
        "CALL ducklake_expire_snapshots('hub')",
        "FROM users AT (VERSION => 3)",
        "FROM store.hub",
        f"FROM 's3://hub/{site.database.name}/{schema}/**'",
    ):
        with pytest.raises(QueryError, match=r"not available here|can only be read"):
            space.rows(sql)


def test_a_catalog_that_is_down_fails_a_run_whole_and_the_next_one_works(space, site):
    with servers.postgres_server() as server:
        database = server.empty_database()
        choice = type(site.choice)(catalog_url=lakes.url_of(database), data_path=site.choice.data_path)
        Site(database, choice, site.scratch).take(space)
        space.load("users", users(1))
        with (
            pytest.raises(HullError, match=r"The lake's catalog postgres@127\.0\.0\.1.* failed: \w") as lost,
            space.workspace._hub.session(Cancel(), writing=True) as session,
            session.transaction(),
        ):
            session.run("DELETE FROM store.users_0")
            server.stop(signal.SIGINT)
        assert "SELECT" not in str(lost.value) and "INSERT" not in str(lost.value)
        run = space.attempt("users", users(2))
        assert run.status == "failed" and "catalog" in run.error and "refused" in run.error, run.error
        server.start()
        assert space.column("SELECT version FROM users") == [1, 1, 1]
        assert space.load("users", users(2)) == {"updated": 3}


def test_a_store_that_is_down_fails_a_run_whole(space, site, monkeypatch):
    with lakes.s3_server() as (url, process):
        in_bucket(site, url, monkeypatch).take(space)
        space.load("users", users(1))
        snapshots = site.count("ducklake_snapshot")
        process.kill()
        run = space.attempt("users", users(2))
    assert run.status == "failed" and "The lake's store s3://hub/" in run.error, run.error
    assert site.count("ducklake_snapshot") == snapshots


def test_a_lost_catalog_does_not_become_an_empty_hub(space, site):
    site.take(space)
    site.database.sql(f"DROP SCHEMA {site.schemas()[0]} CASCADE")
    with pytest.raises(HullError, match="has no lake"):
        space.rows("FROM users")
    assert site.schemas() == []


def test_a_table_of_which_most_rows_change_is_written_anew(space, site, tmp_path, monkeypatch):
    monkeypatch.setattr(lake_session, "RANGE_ROWS", 7)
    (tmp_path / "file").mkdir()
    in_file = Driver(tmp_path / "file")
    site.take(space)
    with closing(in_file.workspace):
        for each in (space, in_file):
            each.load("users", values("external_id n note", *([f"u{n}", n, f"zz-{n}-"] for n in range(40))))
            each.compute("twice", "SELECT hull_id, n * 2 AS twice FROM users WHERE n % 4 > 0")
            each.segment("large", "twice > 30")
            run = each.attempt("users", values("external_id n", *([f"u{n}", 50.5 - n] for n in range(5, 45))))
            assert (run.counts["updated"], run.counts["created"]) == (35, 5)
        assert [file for file in site.files() if "delete" in file.name and "users_0" in str(file)] == []
        assert site.count("ducklake_snapshot") == 1
        query = "SELECT * EXCLUDE (hull_created_at, hull_updated_at) FROM users ORDER BY hull_id"
        assert space.rows(query) == in_file.rows(query)
        for each in (space, in_file):
            each.workspace.undo(run.id, Cancel())
            erase(each, "u9")
        assert space.rows(query) == in_file.rows(query)
    assert site.files_holding("zz-9-") == []
