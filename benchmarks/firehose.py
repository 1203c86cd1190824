"""Items through a real `hull serve` into a hub of imported people, with the sender on the same machine."""

import base64
import bisect
import http.client
import json
import random
import sqlite3
import subprocess
import tempfile
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.imports import importer
from benchmarks.timer import ENVIRONMENT, Hull, expect_same
from tests.connectors.sources.firehose.sender import SECRET, body_of, headers_of, hull_serve, op, track, traits

RATE, SECONDS, IDLE_SECONDS = 5000, 20, 20
BATCH, CONNECTIONS = 50, 4
VISITS = 25  # of each batch's items add one to `visits`
EVENTS = 21  # and these are events
PAYMENTS = 30  # of each batch in Segment's format; the rest identify

_visitors = count()


def sustained(source, results):
    """Its figures are not times to compare with a peer's, so it prints them itself."""
    [(people,)] = source.sql("SELECT count(*) FROM people")
    with tempfile.TemporaryDirectory() as name:
        site = {"kind": "firehose", "secret_env": "SITE_SECRET"}
        hull = Hull(Path(name), connectors={"people": importer(source), "site": site})
        hull.timed("sync", "people")
        with closing(sqlite3.connect(Path(name, "workspace/journal.sqlite"), check_same_thread=False)) as journal:
            _measure(hull, Load(journal, people), SegmentLoad(journal, people))


def _measure(hull, load, segment):
    def serve():
        return hull_serve(hull.command, env=ENVIRONMENT | {"SITE_SECRET": SECRET})

    def check():
        events = [f"(SELECT count(*) FROM events WHERE event = '{name}')" for name in ("Seen", "Paid")]
        counted = hull.row(f"SELECT sum(visits), {', '.join(events)} FROM users")
        expect_same(counted, [load.made * VISITS, load.made * EVENTS, segment.made * PAYMENTS])

    with serve() as (process, url):
        for job, sender, rate in (
            (f"offered {RATE:,} items a second", load, RATE),
            ("flat out", load, None),
            ("flat out in Segment's format", segment, None),
        ):
            bodies, used = sender.bodies(), _cpu_seconds(process)
            seconds, delays = sender.timed(url, bodies, rate)
            items, used = len(bodies) * BATCH, _cpu_seconds(process) - used
            print(
                f"firehose, {job}: {items / seconds:,.0f} items a second end to end, p99 from acknowledgement to"
                f" profile {delays[len(delays) * 99 // 100]:.2f} s, {used / items * 1e6:.0f} µs of CPU an item",
                flush=True,
            )
        check()
        used = _cpu_seconds(process)
        time.sleep(IDLE_SECONDS)
        print(f"firehose, idle: {(_cpu_seconds(process) - used) / IDLE_SECONDS:.2%} of a core", flush=True)

        bodies = load.bodies(seconds=5)
        threading.Timer(3, process.kill).start()
        acknowledged = load.send(url, bodies, RATE)
    with serve() as (process, url):
        # A client sends again only what got no answer.
        load.timed(url, [body for number, body in enumerate(bodies) if number not in acknowledged], None)
    check()
    print(f"firehose, killed after {len(acknowledged) * BATCH:,} acknowledged items: none lost or doubled", flush=True)


class Load:
    path = "/api/v1/firehose"

    def __init__(self, journal, people):
        self.made = 0
        self._journal = journal
        self._people = people
        self._chance = random.Random(1)

    def bodies(self, seconds=SECONDS):
        [(self._id,)] = self._journal.execute("SELECT id FROM connectors WHERE name = 'site'")
        bodies = [self._body() for _ in range(RATE * seconds // BATCH)]
        self.made += len(bodies)
        return bodies

    def _body(self):
        return body_of(self._id, self._batch())

    def _headers(self):
        return headers_of(self._id)

    def _batch(self):
        """Traits and events of people from all over the hub, and two visitors who sign up."""
        ids = [self._chance.randint(1, self._people) for _ in range(BATCH - 8)]
        visit = {"visits": op("inc", 1), "last_seen_at": int(time.time())}
        items = [traits(each, visit | {"plan": self._chance.choice(["free", "team"])}) for each in ids[: VISITS - 2]]
        users = ids[VISITS - 2 :]
        for visitor in (f"v{next(_visitors)}" for _ in range(2)):
            named = {"external_id": visitor, "email": f"{visitor}@example.org", "anonymous_id": visitor}
            items += [
                track({"anonymous_id": visitor}, "Seen", properties={"path": "/"}),
                traits(named, visit),
                traits(visitor, {}, account=f"a{self._chance.randrange(1000)}"),
                traits({"email": named["email"]}, {"city": op("setIfNull", "Oslo")}),
            ]
        seen = {"properties": {"path": "/pricing", "seconds": 12.5}}
        return items + [track(each, "Seen", event_id=f"e{next(_visitors)}", **seen) for each in users]

    def send(self, url, bodies, rate):
        """When each body was acknowledged, by its index. It stops when the server does."""
        acknowledged, started = {}, time.time()

        def send_some(first):
            with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
                for number in range(first, len(bodies), CONNECTIONS):
                    time.sleep(max(0, started + number * BATCH / rate - time.time()) if rate else 0)
                    connection.request("POST", self.path, bodies[number], self._headers())
                    answer = connection.getresponse()
                    expect_same([answer.status], [200])
                    answer.read()
                    acknowledged[number] = time.time()

        with ThreadPoolExecutor(CONNECTIONS) as pool:
            for sender in [pool.submit(send_some, first) for first in range(CONNECTIONS)]:
                with suppress(ConnectionError, http.client.HTTPException):
                    sender.result()
        return acknowledged

    def timed(self, url, bodies, rate):
        """Seconds until the hub had them all, and each batch's wait after its acknowledgement, sorted."""
        started, looks = time.time(), []
        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(self.send, url, bodies, rate)
            while True:
                # A batch leaves the inbox after the hub's commit, so all that came before the oldest are merged.
                is_sent, now = sending.done(), time.time()
                oldest = self._journal.execute("SELECT received FROM inbox ORDER BY id LIMIT 1").fetchall()
                looks.append((datetime.fromisoformat(oldest[0][0]).timestamp() if oldest else now, time.time()))
                if is_sent and not oldest:
                    break
                time.sleep(0.02)
        delays = [looks[bisect.bisect(looks, (when,))][1] - when for when in sending.result().values()]
        return looks[-1][1] - started, sorted(delays)


class SegmentLoad(Load):
    """Messages as Segment's library for Python sends them: random ids, a context, and values that differ."""

    path = "/v1/batch"

    def _headers(self):
        return {"Authorization": f"Basic {base64.b64encode(f'{SECRET}:'.encode()).decode()}"}

    def _body(self):
        pick = self._chance.randrange
        messages = [
            {"type": "track", "event": "Paid", "properties": {"sku": f"s{pick(1000)}", "amount": pick(10_000) / 100}}
            for _ in range(PAYMENTS)
        ]
        for new in (self._uuid(), self._uuid()):
            ids = {"userId": new, "anonymousId": self._uuid()}
            messages.append({"type": "identify", "traits": {"email": f"{new}@example.org"}} | ids)
        while len(messages) < BATCH:
            messages.append({"type": "identify", "traits": {"seats": pick(200), "firstName": f"Name{pick(5000)}"}})
        return json.dumps({"batch": [self._envelope() | each for each in messages]}).encode()

    def _envelope(self):
        return {
            "userId": str(self._chance.randint(1, self._people)),
            "messageId": self._uuid(),
            "timestamp": datetime.now(UTC).isoformat(),
            "context": {"library": {"name": "analytics-python", "version": "2.3.3"}},
        }

    def _uuid(self):
        return str(uuid.UUID(int=self._chance.getrandbits(128)))


def _cpu_seconds(process):
    with suppress(FileNotFoundError):
        user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / 100
    minutes, seconds = subprocess.check_output(["ps", "-o", "time=", "-p", str(process.pid)], text=True).split(":")
    return int(minutes) * 60 + float(seconds)
