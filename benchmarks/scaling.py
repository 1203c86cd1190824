"""The processor time of small jobs in a large hub, beside the same jobs in a hub a tenth of its size."""

import random
import resource
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path
from urllib.request import Request, urlopen

import tomli_w

from benchmarks import sample
from benchmarks.firehose import _cpu_seconds
from benchmarks.http_api import _receiver
from benchmarks.imports import importer
from benchmarks.timer import ENVIRONMENT, Hull, expect_same, timed
from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.hub.queries.profiles import ProfileList
from tests.connectors.sources.firehose.sender import SECRET, body_of, headers_of, hull_serve, op, track, traits

CHANGES, EVENTS_A_USER, KINDS = 100, 3, 20
REPEATS = 3  # of a job that is over too soon to be timed once

# The events are in the order of time, and so each user's are all over the table.
_VISITS = f"""
CREATE OR REPLACE VIEW visits AS SELECT
    n * 7919 % {{users}} + 1 AS external_id, n AS event_id, concat('Kind ', n % 23 % {KINDS}) AS event,
    {{time}} AS timestamp, n * 37 % 500 AS total, concat('/page/', n % 1000) AS path
FROM generate_series({{first}}::bigint, {{last}}) n"""
_SITE = {"kind": "firehose", "secret_env": "SITE_SECRET"}
_THEIRS = "FROM events WHERE event = 'Kind {}'"
_CONDITIONS = [
    f"hull_id IN (SELECT hull_user_id {_THEIRS})",
    f"plan = 'team' AND NOT EXISTS (SELECT 1 {_THEIRS} AND hull_user_id = users.hull_id)",
    f"hull_id IN (SELECT hull_user_id {_THEIRS} GROUP BY 1 HAVING sum((properties->>'total')::INT) > 400)",
    f"(SELECT count(*) {_THEIRS} AND hull_user_id = users.hull_id) > seats",
    f"hull_id IN (SELECT hull_user_id {_THEIRS} AND timestamp > now() - INTERVAL 30 DAY)",
]
_SEGMENTS = {f"kind_{n}": {"where": _CONDITIONS[n % len(_CONDITIONS)].format(n)} for n in range(KINDS)}
_COMPUTED = {
    "spending": {
        "query": """SELECT hull_user_id AS hull_id, count(*) AS orders, sum((properties->>'total')::INT) AS spent,
                    current_date - max(timestamp)::DATE AS idle_days FROM events GROUP BY 1"""
    },
    "per_seat": {"query": "SELECT hull_id, spent // nullif(seats, 0) AS spent_per_seat FROM users"},
}


def small_changes(server, rows, rounds):
    """Print each case's median at both sizes. The large hub has three times `rows` users, and each has three events."""
    with ExitStack() as stack:
        port, hubs = stack.enter_context(_receiver()), []
        for users in (rows * 3 // 10, rows * 3):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            source, warehouse = (stack.enter_context(server.new_database()) for _ in range(2))
            hubs.append(SizedHub(folder, source, users))
            hubs[-1].fill(warehouse, f"http://127.0.0.1:{port}/")
        samples = defaultdict(lambda: ([], []))
        for stage in (SizedHub.with_segments, SizedHub.with_computations):
            # The two take turns, so that both meet the machine in the same mood.
            for pair in zip(*(stage(hub, rounds) for hub in hubs), strict=True):
                for size, (case, seconds) in enumerate(pair):
                    samples[case][size].append(seconds)
        for hub in hubs:
            hub.check()
    print(f"CPU seconds with {hubs[0].users:,} and with {hubs[1].users:,} users")
    for case, each in samples.items():
        small, large = map(statistics.median, each)
        print(f"{case}: {small:.3f} s; {large:.3f} s; {large / small:.2f}x", flush=True)


class SizedHub:
    def __init__(self, folder, source, users):
        self.users = users
        self._folder, self._source, self._hull = folder, source, Hull(folder, connectors={"site": _SITE})
        self._events = count(users * EVENTS_A_USER + 1, CHANGES)
        self._chance = random.Random(1)

    def fill(self, warehouse, url):
        source, events = self._source, self.users * EVENTS_A_USER
        sample.create_people(source, self.users)
        a_year = f"date_trunc('day', now()) - (1 - n / {events}.0) * INTERVAL '365 days'"
        source.sql(_VISITS.format(users=self.users, time=a_year, first=1, last=events))
        people = importer(source, f"{sample.QUERY} WHERE updated_at >= :last_updated_at")
        visits = importer(source, "SELECT * FROM visits WHERE timestamp >= :import_start_date", entity="events")
        self._apply(connectors={"people": people, "visits": visits})
        self._hull.timed("sync", "people")
        self._hull.timed("sync", "visits", "--everything")
        source.sql("ALTER TABLE people RENAME TO everyone; CREATE TABLE people (LIKE everyone)")
        on_change = {"url": url, "body": "{'id': external_id, 'seats': seats}"}
        self._apply(segments=_SEGMENTS)
        self._apply(
            connectors={
                "warehouse": {"kind": "postgres_exporter", "database": warehouse.settings, "events": ["Kind 5"]},
                "webhook": {"kind": "webhook", "url": url, "secret_env": "SITE_SECRET"},
                "http": {"kind": "http", "on_change": on_change, "user_segments": ["kind_0", "kind_4"]},
            }
        )
        for name in ("warehouse", "webhook", "http"):
            self._timed("sync", name)

    def with_segments(self, rounds):
        """Yields each case and its processor time."""
        for _ in range(rounds):
            yield f"{CHANGES} new events, with {KINDS} segments on events", self._add_events()
            yield f"{CHANGES} changed users", self._change_users()
            for name in ("warehouse", "webhook", "http"):
                yield f"delivering those, {name}", self._timed("sync", name)
            yield "hull profile", self._timed("profile", str(self._someone()))
        yield from self._browsing(rounds)
        yield from self._firehose(rounds)

    def with_computations(self, rounds):
        self._apply(computed=_COMPUTED)
        for _ in range(rounds):
            yield f"{CHANGES} new events, with computed attributes too", self._add_events()
            yield f"{CHANGES} changed users, with computed attributes too", self._change_users()

    def check(self):
        """Stop unless what was evaluated bit by bit is what the whole hub gives."""
        wrong = [f"count_if(in_segment('{name}') != ({each['where']}))" for name, each in [*_SEGMENTS.items()][:4]]
        expect_same(self._hull.row(f"SELECT {' + '.join(wrong)} FROM users"), [0])
        expect_same(self._hull.row("SELECT sum(orders) - (SELECT count(*) FROM events) FROM users"), [0])

    def _add_events(self):
        first = next(self._events)
        self._source.sql(_VISITS.format(users=self.users, time="now()", first=first, last=first + CHANGES - 1))
        return self._timed("sync", "visits")

    def _change_users(self):
        ids = tuple(self._someone() for _ in range(CHANGES))
        self._source.sql(f"""TRUNCATE people; INSERT INTO people SELECT * FROM everyone WHERE id IN {ids};
                             UPDATE people SET seats = seats + 1, updated_at = now()""")
        return self._timed("sync", "people")

    def _browsing(self, rounds):
        """As the TUI does it: in a process that is running already, and that opens the hub each time."""
        profiles, everyone = Workspace(self._folder / "workspace").profiles, ProfileList("users")
        jobs = {
            "opening a profile in a running process": lambda: profiles.get("users", self._someone(), Cancel()),
            "a page of profiles in a running process": lambda: profiles.search(everyone, Cancel(), self._someone()),
        }
        for case, job in [*jobs.items()] * rounds * REPEATS:
            before = time.process_time()
            job()
            yield case, time.process_time() - before

    def _firehose(self, rounds):
        with (
            hull_serve(self._hull.command, env=ENVIRONMENT | {"SITE_SECRET": SECRET}) as (process, url),
            closing(sqlite3.connect(self._folder / "workspace/journal.sqlite")) as journal,
        ):
            [(app_id,)] = journal.execute("SELECT id FROM connectors WHERE name = 'site'")
            for number in range(rounds * REPEATS + 1):
                items = [traits(self._someone(), {"logins": op("inc", 1)}) for _ in range(CHANGES // 2)]
                items += [track(self._someone(), "Kind 0", properties={"total": 1}) for _ in range(CHANGES // 2)]
                before = _idle(process)
                urlopen(Request(f"{url}/api/v1/firehose", body_of(app_id, items), headers_of(app_id))).close()
                while journal.execute("SELECT 1 FROM inbox").fetchall():
                    time.sleep(0.05)
                if number:  # the first loads the code, and adds an attribute
                    yield f"a Firehose batch of {CHANGES} items, in a running server", _idle(process) - before

    def _someone(self):
        return self._chance.randint(1, self.users)

    def _apply(self, **sections):
        (self._folder / "more.toml").write_text(tomli_w.dumps(sections))
        self._hull.timed("apply", str(self._folder / "more.toml"), "-m", "Benchmark")

    def _timed(self, *arguments):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        timed(*self._hull.command, *arguments, SITE_SECRET=SECRET)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def _idle(process):
    """The processor time of a process, once that has stopped growing."""
    last = None
    while (used := _cpu_seconds(process)) != last:
        last = used
        time.sleep(0.2)
    return used
