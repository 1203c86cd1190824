"""Twenty members browse on one server, while it imports a change to every user."""

import random
import statistics
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks import sample
from benchmarks.imports import importer
from benchmarks.timer import ENVIRONMENT, Hull, expect_same
from hull_tui.api import Cancel
from hull_tui.api.remote import connect
from hull_tui.api.values import ProfileList
from hull_tui.api.workspace import Workspace

MEMBERS = 20
LOOKING_SECONDS = (1, 5)  # how long a member looks at a profile before opening the next
SEGMENTS = {"paying": {"where": "plan <> 'free'"}, "recent": {"where": "updated_at > now() - INTERVAL 90 DAY"}}


def browsing(source, results):
    with tempfile.TemporaryDirectory() as name:
        hull = Hull(Path(name), connectors={"people": importer(source)}, segments=SEGMENTS)
        hull.timed("sync", "people")
        [users] = hull.row("SELECT count(*) FROM users")
        source.sql("UPDATE people SET seats = seats + 1, updated_at = '2026-06-01 00:00:00'")
        sample.warm(source)
        with closing(Workspace(Path(name) / "workspace")) as workspace:
            tokens = [workspace.members.add(f"member{number}", "operator") for number in range(MEMBERS)]
        with _server(hull) as url:
            run, seconds = _browse_during_import([connect(url, token) for token in tokens], users)
        expect_same([run.counts["updated"]], [users])
        expect_same(hull.row(sample.checksum("users")), *source.sql(sample.checksum("people")))
    results.add("the import", "hull", (run.seconds,))
    for job, samples in seconds.items():
        print(f"{job}: {len(samples)} samples")
        results.add(f"{job}, median", "hull", (statistics.median(samples),))
        results.add(f"{job}, 95th percentile", "hull", (sorted(samples)[len(samples) * 95 // 100],))
        results.add(f"{job}, slowest", "hull", (max(samples),))


@contextmanager
def _server(hull):
    command = [*hull.command, "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(line for line in server.stderr if line.startswith("Listening on")).split()[-1]
        finally:
            server.terminate()


def _browse_during_import(laptops, users):
    """The import's run, and the seconds of each call that began while it was going."""
    seconds, done = defaultdict(list), threading.Event()

    def timed(job, call, *arguments):
        started = time.perf_counter()
        result = call(*arguments)
        seconds[job].append(time.perf_counter() - started)
        return result

    def browse(number, laptop):
        chance = random.Random(number)
        done.wait(chance.uniform(0, statistics.mean(LOOKING_SECONDS)))
        while not done.is_set():
            hull_id = chance.randint(1, users)
            if chance.random() < 0.2:
                timed("a page of the list", laptop.profiles.search, ProfileList("users"), Cancel(), hull_id)
            assert timed("opening a profile", laptop.profiles.get, "users", hull_id, Cancel()).attributes
            until = time.monotonic() + chance.uniform(*LOOKING_SECONDS)
            while not done.wait(min(1, until - time.monotonic())) and time.monotonic() < until:
                laptop.version()  # as the TUI does, to notice changes

    for laptop in laptops:
        laptop.profiles.get("users", 1, Cancel())
    with ThreadPoolExecutor(len(laptops)) as pool:
        members = [pool.submit(browse, *each) for each in enumerate(laptops)]
        try:
            run = laptops[0].sync("people", Cancel(), "everything")
        finally:
            done.set()
        for member in members:
            member.result()
    for laptop in laptops:
        laptop.close()
    return run, seconds
