"""The hub in a lake, with workers and without, beside the hub in its file, at two sizes."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tomli_w

from benchmarks import sample
from benchmarks.imports import importer
from benchmarks.timer import Hull, expect_same
from tests import lakes
from tests.lake.cluster import dask_cluster

CHANGED = 100
MOST_FOR_ALL_JOBS = 10_000_000  # users
IDLE_SECONDS = 5
WITH_WORKERS = "lake with workers"
DERIVED = {
    "segments": {"paying": {"where": "plan != 'free' AND mrr > 100 AND regexp_matches(company, '[1-5]$')"}},
    "computed": {"yearly": {"query": "SELECT hull_id, mrr * 12 AS arr, split_part(email, '@', 2) AS host FROM users"}},
}


def beside_the_file(source, results):
    """The larger hub has all the sample's people, and the smaller one a tenth. All use the same DuckDB.

    A very large sample gets fewer jobs, and no smaller hub.
    """
    [(everyone,)] = source.sql("SELECT count(*) FROM people")
    source.sql("CREATE INDEX ON people (updated_at)")  # or the source's scan would pass for the hub's
    with dask_cluster() as cluster:
        cpu_seconds = _cpu_meter(cluster)
        for size in [everyone] if everyone > MOST_FOR_ALL_JOBS else [everyone // 10, everyone]:
            with tempfile.TemporaryDirectory() as name, source.server.new_database() as catalog:
                _at_size(size, Path(name), source, catalog, cluster.address, cpu_seconds, results)


def _at_size(size, folder, source, catalog, address, cpu_seconds, results):
    query = f"{sample.QUERY} WHERE id <= {size}"
    hubs = {}
    for storage, scheduler in {"hull": "", "lake": "", WITH_WORKERS: address}.items():
        (folder / storage).mkdir()
        connectors = {"people": importer(source, f"{query} AND updated_at >= :last_updated_at")}
        hubs[storage] = Hull(folder / storage, connectors=connectors, workspace={"dask_scheduler": scheduler})
        if storage != "hull":
            hubs[storage].timed("move-to-lake", lakes.url_of(catalog), f"{folder}/parquet", "--yes")

    def measure(job, *arguments):
        job, cpu = f"{size:,} users, {job}", {}
        [wanted] = source.sql(sample.checksum(f"people WHERE id <= {size}"))
        for storage, hull in hubs.items():
            before = cpu_seconds()
            results.add(job, storage, hull.timed(*arguments))
            cpu[storage] = [max(after - each, 0) for each, after in zip(before, cpu_seconds(), strict=True)]
            expect_same(hull.row(sample.checksum("users")), wanted)
        if WITH_WORKERS not in cpu:
            return
        writer, scheduler, workers = cpu[WITH_WORKERS]
        print(
            f"{job}, CPU: writer {writer:.1f} s ({cpu['lake'][0]:.1f} s without workers), scheduler {scheduler:.1f} s,"
            f" workers {workers:.1f} s, which is {workers / (writer + scheduler + workers):.0%}",
            flush=True,
        )

    def change(count):
        spread = f"id <= {size} AND id % {size // count} = 0"
        source.sql(f"UPDATE people SET seats = seats + 1, updated_at = now() WHERE {spread}")

    def settings_file(**sections):
        (folder / "more.toml").write_text(tomli_w.dumps(sections))
        return str(folder / "more.toml")

    measure("first import", "sync", "people")
    change(CHANGED)
    measure(f"{CHANGED} changed", "sync", "people")
    if size > MOST_FOR_ALL_JOBS:
        _expect_workers_did_their_share(hubs.pop(WITH_WORKERS))
        del hubs["hull"]
        measure("a new segment and computation", "apply", settings_file(**DERIVED), "-m", "Derive")
        expect_same(
            hubs["lake"].row("SELECT count(arr) AS n, count_if(in_segment('paying')) > 0 FROM users"), [size, 1]
        )
        return

    for hull in hubs.values():
        hull.timed("apply", settings_file(connectors={"people": importer(source, query)}), "-m", "Read all")
        hull.timed("sync", "people")  # which leaves the digests
    change(size // 100)
    measure("all read, 1% changed", "sync", "people")

    measure("a new segment and computation", "apply", settings_file(**DERIVED), "-m", "Derive")
    results_of_both = "SELECT count_if(in_segment('paying')) AS members, sum(arr) * 100 AS cents FROM users"
    expect_same(hubs[WITH_WORKERS].row(results_of_both), hubs["hull"].row(results_of_both))
    _expect_workers_did_their_share(hubs[WITH_WORKERS])


def _expect_workers_did_their_share(hull):
    if "workers' share" in subprocess.check_output([*hull.command, "logs"], text=True):
        sys.exit("The workers failed, and the writer did their share.")


def _cpu_meter(cluster):
    """A function for the CPU seconds of ended commands, the scheduler and the workers, less what Dask uses idle."""
    time.sleep(2)  # for their start
    before = cluster.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    idle = [(after - each) / IDLE_SECONDS for each, after in zip(before, cluster.cpu_seconds(), strict=True)]

    def cpu_seconds():
        of_dask = (used - rate * time.monotonic() for used, rate in zip(cluster.cpu_seconds(), idle, strict=True))
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), *of_dask

    return cpu_seconds
