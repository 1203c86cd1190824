"""The hub in a lake beside the hub in its file: a first import, and a small change at two sizes."""

import tempfile
from pathlib import Path

from benchmarks import sample
from benchmarks.imports import importer
from benchmarks.timer import Hull, expect_same
from tests import lakes

CHANGED = 100


def beside_the_file(source, results):
    """The larger hub has all the sample's people, and the smaller one a tenth. Both use the same DuckDB."""
    [(everyone,)] = source.sql("SELECT count(*) FROM people")
    source.sql("CREATE INDEX ON people (updated_at)")  # or the source's scan would pass for the hub's
    for size in (everyone // 10, everyone):
        with tempfile.TemporaryDirectory() as name, source.server.new_database() as catalog:
            hubs = {storage: _workspace(Path(name) / storage, source, size) for storage in ("hull", "lake")}
            hubs["lake"].timed("move-to-lake", lakes.url_of(catalog), f"{name}/parquet", "--yes")
            for job in ("first import", f"{CHANGED} changed"):
                [wanted] = source.sql(sample.checksum(f"people WHERE id <= {size}"))
                for storage, hull in hubs.items():
                    results.add(f"{size:,} users, {job}", storage, hull.timed("sync", "people"))
                    expect_same(hull.row(sample.checksum("users")), wanted)
                spread = f"id <= {size} AND id % {size // CHANGED} = 0"
                source.sql(f"UPDATE people SET seats = seats + 1, updated_at = now() WHERE {spread}")


def _workspace(folder, source, size):
    folder.mkdir()
    query = f"{sample.QUERY} WHERE id <= {size} AND updated_at >= :last_updated_at"
    return Hull(folder, connectors={"people": importer(source, query)})
