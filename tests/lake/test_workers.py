"""A real Dask cluster's results beside the local path's, and what happens when it fails."""

import csv
import os
import signal
import threading
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from hull_tui.cancel import Cancel
from hull_tui.connectors.sources import row_filter
from hull_tui.errors import CancelledError, HullError
from hull_tui.hub.derived import touched
from hull_tui.hub.storage.lake import storage
from hull_tui.hub.workers import lake_files, pool
from hull_tui.hub.workers.lake_parts import Query, workers_of
from hull_tui.hub.workers.part import Part, versions
from hull_tui.journal.logs import LogFilter
from hull_tui.settings.model import Computation, Limits, Segment
from hull_tui.spool import writer
from tests import lakes, servers
from tests.driver import Driver, erase, files_holding, values, wait_until
from tests.lake.cluster import dask_cluster
from tests.lake.conftest import in_bucket
from tests.lake.worker_jobs import run_for_ever, select, wait_for

PASSWORD = "the-catalog's-password"
LOGIN = {"HULL_LAKE_PASSWORD": PASSWORD, "HULL_LAKE_S3_SECRET": lakes.S3_SECRET}
TWO_USERS = values("external_id email", ["u1", " Zelda@Example.com"], ["u2", "bo@example.com"])

SHOP = """
CREATE TABLE people AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300)
SELECT CASE WHEN i % 41 = 0 THEN 'null' WHEN i % 7 = 0 THEN ' u' || i || ' ' ELSE 'u' || i END AS external_id,
       CASE WHEN i % 82 = 0 THEN 'n/a' WHEN i % 5 = 0 THEN ' P' || i || '@Bücher.Example'
            ELSE 'p' || i || '@example.com' END AS email,
       CASE WHEN i % 9 THEN 'a' || (i % 13) END AS account_id, i % 11 AS seats,
       CASE WHEN i % 50 = 0 THEN 'many' ELSE CAST(i AS TEXT) END AS code, i
FROM n;
CREATE TABLE orders AS SELECT 'u' || (a.i * b.i % 300 + 1) AS external_id, 'Ordered' AS event,
       '20' || (10 + a.i % 15) || '-03-01 10:00' AS timestamp, a.i || '-' || b.i AS event_id, a.i * 0.25 AS total
FROM people a, people b WHERE b.i < 4"""
SPLIT = {
    "large": Segment(where="seats > 5 AND account.external_id != 'a3'"),
    "recent": Segment(
        where="hull_id IN (SELECT hull_user_id FROM events WHERE timestamp > now() - INTERVAL 12 YEAR)"
        " AND in_segment('large')"
    ),
    "spent": Computation(
        query="""SELECT hull_user_id AS hull_id, count(*) AS orders, max(timestamp) AS last_order,
                        sum((properties->>'total')::DECIMAL(9, 2)) AS spent,
                        list(event_id ORDER BY event_id) AS ids, -0.0::DOUBLE AS zero
                 FROM events GROUP BY 1"""
    ),
    "teams": Computation(
        entity="accounts",
        query="""SELECT u.hull_account_id AS hull_id, count(*) AS team_orders,
                        count_if(in_segment('large', u.hull_id)) AS n
                 FROM users u JOIN events e ON e.hull_user_id = u.hull_id GROUP BY 1""",
    ),
}
WHOLE = {
    "above": Segment(where="seats > (SELECT avg(seats) FROM users)"),
    "ranked": Computation(query="SELECT hull_id, rank() OVER (ORDER BY seats) AS place FROM users"),
    "peers": Computation(query="SELECT hull_id, count(*) OVER (PARTITION BY hull_account_id) AS peers FROM users"),
}
EVERY_TYPE = """
SELECT CASE WHEN i % 10 != 3 THEN 'u' || i % 110 END AS external_id, 'p' || i % 110 || '@x.example' AS email,
       'device' || i AS anonymous_id, 'zz-' || i || ' é' AS note, i * 1.001 AS price, i * 10000000000 AS large,
       (ARRAY['-1e-300', '0', 'NaN', 'Infinity', '0.1'])[i % 5 + 1]::float8 AS ratio, nullif(i % 3, 2) = 0 AS flag,
       DATE '2024-02-28' + i AS day, TIMESTAMPTZ '2024-03-31 00:59:59.123456+00' + i * INTERVAL '1 hour' AS seen,
       json_build_object('n', i, 'tags', ARRAY['a', NULL]) AS extra, NULL::text AS nothing {}
FROM generate_series({}) i"""
REFUSED = {"coded": Segment(where="code::INTEGER > 100")}


@pytest.fixture(scope="module")
def cluster():
    with dask_cluster(**LOGIN) as started:
        yield started


@pytest.fixture(autouse=True)
def every_job_is_large(monkeypatch):
    from hull_tui.hub.workers import cluster

    monkeypatch.setattr(pool, "FEWEST_ROWS", 0)
    monkeypatch.setattr(row_filter, "FEWEST_ROWS", 0)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 30)  # for a busy machine


@pytest.fixture
def done_parts(monkeypatch):
    """How many parts the workers finished in each call, and 0 for a call whose work they left to the writer."""
    counts, run = [], pool.Workers.run

    def counted(self, parts, *more):
        counts.append(len(parts) * (is_done := run(self, parts, *more)))
        return is_done

    monkeypatch.setattr(pool.Workers, "run", counted)
    return counts


def use(space, address):
    space.workspace.settings.apply({"workspace": Limits(dask_scheduler=address)}, "Use workers")


def workers_on(cluster, log, cancel=None):
    return closing(pool.Workers(lambda: cluster.address, lambda *line: log.append(line), cancel or Cancel()))


def in_scratch(cluster):
    """The files that parts have on the workers. Unlike a glob, this walk passes over a folder that goes meanwhile."""
    return [
        Path(folder, name)
        for folder, _, names in os.walk(cluster.scratch)
        for name in names
        if "/hull-" in folder.removeprefix(str(cluster.scratch))
    ]


def part_in(folder, work):
    (folder / "people.rows").write_text("zelda")
    return Part(work, folder, [folder / "people.rows"])


def test_two_dirty_systems_give_what_they_give_without_workers(space, site, cluster, tmp_path, done_parts, monkeypatch):
    monkeypatch.setattr(touched, "FEW_PROFILES", 0)
    (tmp_path / "local").mkdir()
    local, crm, phases = Driver(tmp_path / "local", space.database), tmp_path / "crm.csv", set()
    with crm.open("w", newline="") as file:
        rows = [[i, f"P{i}@EXAMPLE.com ", f"line\n{i}", f"{i % 28 + 1}.02.2024"] for i in range(250, 350)]
        csv.writer(file).writerows([["external_id", "email", "note", "born"], *rows, ["", "", "nobody", ""]])
    space.source(SHOP)
    site.take(space)
    use(space, cluster.address)
    for each in (space, local):
        each.save_importer("users", "SELECT * FROM people")
        each.save_importer("events", "SELECT * FROM orders")
        each.save("crm", kind="file_importer", entity="users", path=str(crm), id_prefix="crm:")

    def sync(name):
        runs = [e.workspace.sync(name, Cancel(), on_progress=lambda p: phases.add(p.phase)) for e in (space, local)]
        assert [run.status for run in runs] == ["ok", "ok"], runs[0].error
        assert (runs[0].counts, runs[0].report["segments"]) == (runs[1].counts, runs[1].report["segments"])
        return runs[0]

    def assert_same():
        for view in ("users", "accounts"):
            query = f"SELECT * EXCLUDE (hull_created_at, hull_updated_at) FROM {view} ORDER BY hull_id"
            assert space.rows(query) == local.rows(query)

    with closing(local.workspace):
        assert sync("users").counts["rejected"] == 3
        space.source("UPDATE people SET seats = seats + 1 WHERE i % 10 = 3; DELETE FROM people WHERE i = 8")
        counts = sync("users").counts
        assert (counts["updated"], counts["missing"], done_parts) == (30, 1, [1, 1, 2])
        sync("events")
        assert sync("crm").counts["updated"] > 30
        assert done_parts == [1, 1, 2, 1, 1, 1, 1]

        done_parts.clear()
        for each in (space, local):
            each.workspace.settings.apply(SPLIT | WHOLE | REFUSED, "Derive")
        assert_same()
        assert sorted(done_parts) == [0] * len(REFUSED) + [2] * len(SPLIT)
        assert all(space.column(f"SELECT 1 FROM users WHERE in_segment('{name}')") for name in ("recent", "coded"))

        space.source("UPDATE people SET seats = seats + 3 WHERE i % 6 = 0")
        assert sync("users").report["segments"]["large"]["entered"] > 0
        assert_same()
        assert space.warnings() == local.warnings()
    assert phases >= {f"{each} on workers" for each in ("Cleaning", "Finding changed rows", "Evaluating spent")}


def test_files_that_workers_wrote_are_like_the_writers_own(pg_space, any_site, cluster, tmp_path, monkeypatch):
    for module, name in [(writer, "PIECE_BYTES"), (lake_files, "PART_BYTES"), (storage, "UPKEEP_SNAPSHOTS")]:
        monkeypatch.setattr(module, name, 1)
    monkeypatch.setattr(writer, "PIECE_ROWS", 50)
    (tmp_path / "local").mkdir()
    space, local, added, add = pg_space, Driver(tmp_path / "local", pg_space.database), [], lake_files.LakeFiles._add
    monkeypatch.setattr(lake_files.LakeFiles, "_add", lambda *call: added.append((call[2], len(call[3]))) or add(*call))
    any_site.take(space)
    use(space, cluster.address)

    def on_both(step):
        results = [step(each) for each in (space, local)]
        for view in ("users", "accounts", "events"):
            query = f"SELECT COLUMNS(lambda name: NOT ends_with(name, '_at'))::VARCHAR FROM {view} ORDER BY hull_id"
            assert space.rows(query) == local.rows(query)
        return results

    def load(entity, more, span, name=None):
        runs = on_both(lambda each: each.attempt(entity, EVERY_TYPE.format(more, span), name))
        assert [(run.status, run.counts) for run in runs] == [("ok", runs[1].counts)] * 2, runs[0].error
        return runs[0]

    with closing(local.workspace):
        load("users", ", 'a' || i % 7 AS account_id", "1, 120")
        load("events", ", 'Paid' AS event, '2024-01-01' AS timestamp, i % 115 AS event_id", "1, 230")
        assert [(table, parts > 1) for table, parts in added] == [("store.users_0", True), ("store.events", True)]

        on_both(lambda each: erase(each, "u7"))
        assert any_site.files_holding("zz-117 ") + any_site.files_holding("p7@") == []

        # Stored, erased and new people in one run, which also adds a column and widens another.
        later = EVERY_TYPE.format(", i AS more", "100, 320").replace("% 110", "% 310").replace("* 1.001", "/ 8.0")
        run, _ = on_both(lambda each: each.attempt("users", later, "later"))
        assert (run.counts["blocked"], run.counts["updated"] > 0, added[-1][0]) == (1, True, "store.users_0")
        assert len(added) == 3
        on_both(lambda each: each.workspace.undo(run.id, Cancel()))
        on_both(lambda each: each.workspace.removals.drop_attribute("users", "note", Cancel()))
        assert space.warnings() == local.warnings()


def test_a_row_group_of_nulls_in_a_workers_file_misleads_no_query(space, site, cluster, done_parts):
    site.take(space)
    use(space, cluster.address)
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150000)"
    late = "CASE WHEN i > 140000 THEN 'a' || (i % 2) END AS account_id, CASE WHEN i <= 10 THEN i END AS early"
    space.load("users", f"{numbers} SELECT i AS external_id, {late} FROM n")
    assert len(done_parts) > 1 and all(done_parts)
    use(space, "")
    space.load("users", values("external_id account_id early", ["last", "new", 99]), "other")
    counts = {"hull_account_id = 1": 5000, "hull_account_id IS NULL": 140000, "early < 5": 4, "early IS NOT NULL": 11}
    assert {each: space.column(f"SELECT count(*) FROM users WHERE {each}")[0] for each in counts} == counts
    with space.workspace._hub.session(Cancel()) as session:
        assert session.one("SELECT count(DISTINCT a0_stamp) FROM store.users_0 WHERE a0_stamp < 2 * 65536") == 1


def test_all_parts_have_one_time_and_other_clocks_are_not_split(space, site, cluster, done_parts):
    space.load("users", values("external_id", *([f"u{each}"] for each in range(20))))
    site.take(space)
    use(space, cluster.address)
    times = "now() AS a, current_timestamp AS b, ago(INTERVAL 0 DAY) AS c, get_current_timestamp() AS d"
    space.compute("one", f"SELECT hull_id, {times}, today() AS e, current_date AS f FROM users")
    space.compute("two", "SELECT hull_id, transaction_timestamp() AS g FROM users")
    same = "a = b AND a = c AND a = d AND e = a::DATE AND f = e"
    assert space.rows(f"SELECT count(DISTINCT a), count(DISTINCT g), bool_and({same}) FROM users") == [(1, 1, True)]
    assert set(done_parts) == {2}


def test_no_password_and_no_erased_person_is_left_anywhere(space, site, s3, cluster, monkeypatch, done_parts):
    from hull_tui.hub.workers.cluster import Cluster

    site, role, sent, answer = in_bucket(site, s3, monkeypatch), site.database.name, [], Cluster._answer
    monkeypatch.setattr(Cluster, "_answer", lambda self, *call: sent.append(call[0].pickled) or answer(self, *call))
    monkeypatch.setenv("CATALOG", PASSWORD)
    site.database.sql(f"CREATE ROLE {role} LOGIN PASSWORD $${PASSWORD}$$; GRANT CREATE ON DATABASE {role} TO {role}")
    login = {"catalog_url": lakes.url_of(site.database, role), "password_env": "CATALOG"}
    replace(site, choice=replace(site.choice, **login)).take(space)
    use(space, cluster.address)
    space.source(f"CREATE TABLE people AS {TWO_USERS}")
    space.load("users", "SELECT * FROM people")
    space.compute("loud", "SELECT hull_id, upper(email) AS loud, email AS quiet FROM users")
    space.segment("numeric", "email::INTEGER > 1")  # its error quotes an email
    assert space.column("SELECT quiet FROM users ORDER BY 1") == ["bo@example.com", "zelda@example.com"]
    assert [bool(each) for each in done_parts] == [True, True, True, False]
    erase(space, "u1")
    wait_until(lambda: not in_scratch(cluster))
    assert site.files_holding("zelda") == []
    for text in ("zelda", "Zelda", *LOGIN.values()):
        assert files_holding(text, cluster.log.parent) + files_holding(text, space.workspace.folder) == []
        assert not any(text.encode() in each for each in sent)

    # The writer is still logged in, and the workers' password is now wrong.
    site.database.sql(f"ALTER ROLE {role} PASSWORD 'another'")
    with space.workspace._hub.session(Cancel(), writing=True) as session:
        assert not workers_of(session).fill(session, "none", [Query(partial(select, "SELECT 1"))], "", 1)
    [warning] = [each for each in space.warnings() if "workers" in each]
    assert ("password authentication failed" in warning, PASSWORD in warning) == (True, False)


def test_a_worker_names_the_variable_that_it_lacks(monkeypatch):
    from hull_tui.hub.workers.task import _secret_in

    monkeypatch.delenv("HULL_LAKE_PASSWORD", raising=False)
    assert _secret_in("HULL_LAKE_PASSWORD", is_needed=False) == ""
    with pytest.raises(HullError, match="has no HULL_LAKE_PASSWORD"):
        _secret_in("HULL_LAKE_PASSWORD", is_needed=True)


def test_a_worker_is_confined_even_without_the_writers_check(space, site, cluster, tmp_path):
    site.take(space)
    use(space, cluster.address)
    (tmp_path / "other.csv").write_text("n\n1\n")
    space.segment("reads", f"EXISTS (FROM read_csv('{tmp_path}/other.csv'))")
    with space.workspace._hub.session(Cancel(), writing=True) as session:
        query = Query(partial(select, f"FROM read_csv('{tmp_path}/other.csv')"))
        assert not workers_of(session).fill(session, "none", [query], "", 1)
    assert "file system operations are disabled" in space.warnings()[-1]


def test_a_small_job_and_a_dry_runs_segments_stay_here(space, site, cluster, monkeypatch, done_parts):
    site.take(space)
    use(space, cluster.address)
    monkeypatch.setattr(pool, "FEWEST_ROWS", 2)
    space.segment("all", "true")
    space.load("users", TWO_USERS)
    assert done_parts == []
    monkeypatch.setattr(touched, "FEW_PROFILES", 0)
    run = space.attempt("users", values("external_id", ["u3"], ["u4"], ["u5"]), dry=True)
    assert (run.report["segments"], done_parts) == ({"all": {"entered": 3, "left": 0}}, [1])
    assert "Parts that workers did: 1." in [line.message.text for line in space.workspace.activity.logs(LogFilter())]


def test_a_cancel_stops_the_workers_and_their_files_go(cluster, tmp_path):
    cancel, log = Cancel(), []
    threading.Thread(target=lambda: (wait_until(lambda: in_scratch(cluster), 120), cancel.request())).start()
    with workers_on(cluster, log, cancel) as workers, pytest.raises(CancelledError):
        workers.run([part_in(tmp_path, run_for_ever)] * 5)
    wait_until(lambda: not in_scratch(cluster), 60)
    assert log == []


def test_a_worker_of_another_version_is_not_used(space, cluster, monkeypatch):
    monkeypatch.setitem(versions(), "duckdb", "1.0.0")
    use(space, cluster.address)
    assert space.load("users", TWO_USERS) == {"created": 2}
    [warning] = space.warnings()
    assert "and this machine has 1.0.0" in warning


def test_killed_workers_cost_only_time_over_tls(space, tmp_path, monkeypatch, capfd):
    import dask

    from hull_tui.hub.workers import cluster as connection

    with servers.server_folder() as folder:
        certificate, key = map(str, servers.make_certificate(folder))
        tls = {"ca-file": certificate}
        for role in ("scheduler", "worker", "client"):
            tls |= {f"{role}.cert": certificate, f"{role}.key": key}
        tls = {f"distributed.comm.tls.{name}": path for name, path in tls.items()}
        variables = {f"DASK_{name.upper().replace('.', '__').replace('-', '_')}": path for name, path in tls.items()}
        with dask_cluster(protocol="tls", **variables) as cluster:
            use(space, cluster.address)
            assert space.load("users", TWO_USERS) == {"created": 2}
            assert "names no TLS authority" in space.warnings()[-1]

            def kill_the_busy_one(gate=None):
                import psutil

                wait_until(lambda: in_scratch(cluster), 120)
                lock = f"{in_scratch(cluster)[0].parent}.dirlock"
                living = [each for each in cluster.workers if each.poll() is None]
                [busy] = [e for e in living if lock in [file.path for file in psutil.Process(e.pid).open_files()]]
                busy.send_signal(signal.SIGKILL)
                busy.wait()
                if gate:
                    gate.touch()

            log = []
            with dask.config.set(tls):
                threading.Thread(target=kill_the_busy_one, args=[tmp_path / "gate"]).start()
                with workers_on(cluster, log) as workers:
                    assert workers.run([part_in(tmp_path, partial(wait_for, tmp_path / "gate"))])
                assert ((tmp_path / "result").read_text(), in_scratch(cluster)) == ("ZELDA", [])
                assert log == [("info", "Parts that workers did: 1.")]

                monkeypatch.setattr(connection, "RESTART_SECONDS", 0.5)
                threading.Thread(target=kill_the_busy_one).start()
                with workers_on(cluster, log) as workers:
                    assert not workers.run([part_in(tmp_path, run_for_ever)])
                assert "has lost its workers" in log[-1][1]

                assert space.load("users", values("external_id", ["u3"])) == {"created": 1}
                assert "has no workers" in space.warnings()[-1]

                monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.5)
                cluster.stop()
                assert space.load("users", values("external_id", ["u4"])) == {"created": 1}
                assert "does not answer" in space.warnings()[-1]
    assert "distributed" not in capfd.readouterr().err
