"""The terminal interface as a user meets it, beside Harlequin. Each time runs from a key to its effect on screen."""

import itertools
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks import sample
from benchmarks.imports import importer, url
from benchmarks.shapes import every_shape
from benchmarks.terminal import Terminal, pasted
from benchmarks.timer import ENVIRONMENT, HULL, PEERS, Hull
from tests.slow_link import slow_link

REPEATS = 5
KEYS = 200
ROUND_TRIP_SECONDS = 0.05
IMPORT_SECONDS = 1800
CTRL_J, CTRL_R, CTRL_U, F3, SELECT_ALL, DOWN = "\n", "\x12", "\x15", "\x1bOR", "\x1b[18~", "\x1b[B"
ESCAPE = "\x1b"


def beside_harlequin(source, results):
    engine = source.server.type
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        hull = Hull(home, connectors={"people": importer(source)}, segments={"paying": {"where": "mrr > 0"}})
        launches = {"hull": (hull.command, "never run"), "harlequin": (_harlequin(source), source.name)}
        for turn, contestant in itertools.product(range(REPEATS + 1), launches):
            command, listed = launches[contestant]
            with Terminal(command, home) as terminal:
                seconds = terminal.wait_for(listed)
            if turn:  # the first fills the caches
                results.add(f"{engine}, launch to the first list", contestant, (seconds,))

        with Terminal(hull.command, home) as terminal:
            terminal.wait_for("Recent revisions")
            figures = {
                "preview rows after the database's answer": _previewing(terminal, source),
                "key to paint during an import, 95th percentile": _typing_while_importing(terminal),
            }
        _record(results, engine, figures)
        with Terminal(hull.command, home) as terminal:
            terminal.wait_for("Recent revisions")
            figures = {
                "open a profile": _opening(terminal, source),
                "profile search": _searching(terminal, source),
                "count a segment": _counting(terminal, source),
            }
        _record(results, engine, figures)


def shapes(source, results):
    """Each shape's import, and then the first look at its preview and at its profiles."""
    for shape in every_shape(source):
        with shape.prepared(source) as (hull, home):
            with Terminal(hull.command, home) as terminal:
                terminal.wait_for("Recent revisions")
                terminal.press(CTRL_R, until="Ready to import")
                terminal.rest(0.5)
                figures = {"import": terminal.press("e", until="Import finished", patience=IMPORT_SECONDS)}
                terminal.rest(1)
                figures["preview"] = terminal.press("e", until="Ready to import")
                terminal.press(ESCAPE, until="Delete")
                terminal.rest(0.5)
                figures["Profiles area"] = terminal.press("2", until="Identifiers")
            shape.check(hull)
        _record(results, f"interface, {shape.title}", figures)


def over_a_slow_link(source, results):
    """Typing in the query editor while its live preview and completions go to a server, with and without latency."""
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        hull = Hull(home, connectors={"people": importer(source)})
        token = subprocess.check_output([*hull.command, "members", "add", "ada", "--role", "analyst"], text=True)
        with _serving(hull) as url:
            for delay in (0, ROUND_TRIP_SECONDS):
                (laptop := home / f"laptop-{delay}").mkdir()
                with (
                    slow_link(url, delay) as link,
                    Terminal([HULL], laptop, HULL_SERVER=link.url, HULL_TOKEN=token) as terminal,
                ):
                    terminal.wait_for("Recent revisions")
                    figures = {"first preview": terminal.press("e", until="Ready to import")}
                    samples = sorted(_typing_with_pauses(terminal))
                figures["key to paint, median"] = statistics.median(samples)
                figures["key to paint, 95th percentile"] = samples[int(len(samples) * 0.95)]
                _record(results, f"server, {delay * 1000:.0f} ms added", figures)


@contextmanager
def _serving(hull):
    command = [*hull.command, "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT) as server:
        try:
            yield next(line for line in server.stderr if line.startswith("Listening on")).split()[-1]
        finally:
            server.terminate()


def _typing_with_pauses(terminal):
    """Each pause is just long enough to start a preview, so the next keys come while it is on its way."""
    terminal.press(pasted(" -- "), until="--")
    for number in range(KEYS):
        key = chr(0x4E00 + number)
        yield terminal.press(key, until=key)
        terminal.rest(0.03 if number % 5 else 0.41)


def _record(results, subject, figures):
    for job, seconds in figures.items():
        results.add(f"{subject}, {job}", "hull", (seconds,))


def _harlequin(source):
    server, program = source.server, [PEERS / "bin/harlequin", "--no-download-tzdata", "--adapter", source.server.type]
    if server.type == "postgres":
        return [*program, url(source)]
    return [
        *program,
        "--host",
        "127.0.0.1",
        "--port",
        str(server.port),
        "--user",
        server.user,
        "--database",
        source.name,
    ]


def _previewing(terminal, source):
    """From the key to the rows, less what a bare client takes to connect and fetch them."""
    terminal.press("e", until="Ready to import")
    terminal.press(F3, until="live off")
    samples = []
    for first in range(200, 200 + 101 * REPEATS, 101):
        query = f"{sample.QUERY} WHERE id >= {first} ORDER BY id"
        started = time.perf_counter()
        email = source.sql(f"{query} LIMIT 101")[0][1]
        bare = time.perf_counter() - started
        terminal.press(SELECT_ALL, until="")
        terminal.rest(0.1)
        terminal.press(pasted(query), until=str(first))
        terminal.rest(0.7)
        samples.append(terminal.press(CTRL_J, until=email) - bare)
    return statistics.median(samples)


def _typing_while_importing(terminal):
    """Each key is a character of its own, so that no other repaint can pass for its echo."""
    terminal.press(pasted(" -- "), until="--")
    terminal.press(CTRL_R, until="Ready to import")
    terminal.rest(1)
    terminal.press("e", until="Run without your changes?")
    terminal.rest(1)
    terminal.press("\t\r", until="^c cancel")
    samples = []
    while not terminal.has_shown("Import finished"):
        key = chr(0x4E00 + len(samples))
        samples.append(terminal.press(key, until=key))
        terminal.rest(0.05)
        if terminal.has_shown("Import failed"):
            raise SystemExit("The import failed.")
    return sorted(samples)[int(len(samples) * 0.95)]


def _opening(terminal, source):
    first, *others = source.sql(f"SELECT company FROM people ORDER BY id LIMIT {REPEATS + 1}")
    terminal.press("2", until=first[0])
    samples = []
    for (company,) in others:
        terminal.rest(0.5)
        samples.append(terminal.press(DOWN, until=company))
    return statistics.median(samples)


def _searching(terminal, source):
    """A whole email from the end of the table, so that every profile has to be looked at."""
    terminal.press("/", until="")
    samples = []
    for email, name in source.sql(f"SELECT email, last_name FROM people ORDER BY id DESC LIMIT {REPEATS}"):
        terminal.rest(0.5)
        samples.append(terminal.press(pasted(email), until=name))
        terminal.press(CTRL_U, until="1–100 of")
    terminal.press("\r", until="Erase")
    return statistics.median(samples)


def _counting(terminal, source):
    terminal.press("3", until="first 50")
    terminal.press("\r", until="Back")
    samples = []
    for seats in range(100, 100 + REPEATS):
        condition = f"plan = 'team' AND mrr > 100 AND seats > {seats}"
        [(count,)] = source.sql(f"SELECT count(*) FROM people WHERE {condition}")
        terminal.press(SELECT_ALL, until="")
        terminal.rest(0.5)
        terminal.press(pasted(condition), until=f"seats > {seats}")
        terminal.rest(0.05)
        samples.append(terminal.press(CTRL_J, until=f"{count:,} user"))
    return statistics.median(samples)
