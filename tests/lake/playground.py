"""Opens a shell in which `hull` has the demo's shop in a lake, on throwaway servers. `make lake` runs it."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from hull_tui.hub.storage.lake.connection import EXTENSIONS_VARIABLE
from hull_tui.hub.workers.pool import FEWEST_ROWS
from tests import lakes, servers
from tests.driver import HULL
from tests.lake.cluster import dask_cluster


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.postgres_server() as server,
        lakes.s3_server() as (s3, _),
        dask_cluster(HULL_LAKE_S3_SECRET=lakes.S3_SECRET) as cluster,
    ):
        catalog = lakes.url_of(server.empty_database())
        os.environ.pop("HULL_SERVER", None)
        os.environ["HULL_WORKSPACE"] = workspace = f"{folder}/workspace"
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        os.environ |= {EXTENSIONS_VARIABLE: str(lakes.EXTENSIONS), "S3_SECRET": lakes.S3_SECRET}
        login = ["--s3-endpoint", s3, "--s3-key-id", lakes.S3_KEY, "--s3-secret-env", "S3_SECRET"]
        subprocess.run([*HULL, "demo", "--no-tui", "--workspace", workspace], check=True, capture_output=True)
        subprocess.run([*HULL, "move-to-lake", catalog, "s3://hub/demo", *login, "--yes"], check=True)
        (settings := Path(folder) / "workers.toml").write_text(f'[workspace]\ndask_scheduler = "{cluster.address}"\n')
        subprocess.run([*HULL, "apply", settings, "-m", "Use workers"], check=True, capture_output=True)
        print(f"Two Dask workers share jobs of more than {FEWEST_ROWS:,} rows, as `hull logs` then says.")
        print("Try `hull`, or `hull status`. `exit` stops the servers and deletes everything.", flush=True)
        subprocess.run([os.environ.get("SHELL", "sh")])


if __name__ == "__main__":
    main()
