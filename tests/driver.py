"""Driving a workspace from tests: through its API, or through the real command."""

import json
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from decimal import Decimal

from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.cli.remedies import worded
from hull_tui.connectors.registry import parse_connector
from hull_tui.journal.logs import LogFilter
from hull_tui.settings.model import Computation, Segment

HULL = [sys.executable, "-m", "hull_tui"]


def hull(*arguments, status=0, stdin=""):
    done = subprocess.run([*HULL, *map(str, arguments)], input=stdin, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


class Driver:
    """A workspace with one source database, by default an empty SQLite file."""

    prepare = staticmethod(lambda workspace: None)  # tests/lakes.py has it move the hub

    def __init__(self, folder, database=None):
        self.workspace = Workspace(folder / "workspace")
        self.prepare(self.workspace)
        self.file = folder / "source.sqlite"
        self.source("CREATE TABLE IF NOT EXISTS nothing_ (x)")
        self.database = database or {"type": "sqlite", "name": str(self.file)}

    def source(self, script):
        with closing(sqlite3.connect(self.file)) as connection:
            connection.executescript(f"PRAGMA synchronous = off; {script}")

    def save(self, name, **table):
        self.workspace.settings.apply({name: parse_connector(table)}, f"Save {name}")

    def segment(self, name, where, entity="users"):
        self.workspace.settings.apply({name: Segment(entity=entity, where=where)}, f"Save {name}")

    def compute(self, name, query, entity="users"):
        self.workspace.settings.apply({name: Computation(entity=entity, query=query)}, f"Save {name}")

    def save_importer(self, entity, sql, name=None, **settings):
        self.save(
            name or entity, kind="sql_importer", entity=entity, query=sql, **{"database": self.database} | settings
        )

    def attempt(self, entity, sql, name=None, force=False, mode="sync", dry=False, **settings):
        self.save_importer(entity, sql, name, **settings)
        return self.workspace.sync(name or entity, Cancel(), mode, force, dry=dry)

    def load(self, entity, sql, name=None, **settings):
        """Import, and return the counts that are not zero, without the rows read and those missing."""
        run = self.attempt(entity, sql, name, **settings)
        assert run.status == "ok", run.error
        return {key: count for key, count in run.counts.items() if count and key not in ("read", "missing")}

    def rows(self, sql):
        cells = [row for page in self.workspace.queries.run(sql, Cancel(), json=True) for row in page.rows]
        return [tuple(json.loads(cell or "null", parse_float=Decimal) for cell in row) for row in cells]

    def column(self, sql):
        return [value for (value,) in self.rows(sql)]

    def warnings(self):
        return [worded(line.message) for line in self.workspace.activity.logs(LogFilter(level="warning"))]


def values(names, *rows):
    """A SELECT of literal rows that SQLite and PostgreSQL both take."""

    def spelled(value):
        if value is None:
            return "NULL"
        return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else repr(value)

    columns = ", ".join(f'column{number} AS "{name}"' for number, name in enumerate(names.split(), 1))
    listed = ", ".join(f"({', '.join(map(spelled, row))})" for row in rows)
    return f"SELECT {columns} FROM (VALUES {listed}) AS t"


def erase(space, key):
    removals = space.workspace.removals
    return removals.erase(removals.find_erasable(key, Cancel()), Cancel())


def scheduling(workspace, cancel, runs, problems):
    """A thread for the workspace's scheduler, which adds to the two lists."""

    def on_event(event):
        runs.extend(filter(None, [event.run]))
        problems.extend(filter(None, [event.problem]))

    return threading.Thread(target=workspace.scheduler.run, args=[cancel, on_event])


def files_holding(text, folder):
    """By another process: closing the journal's file in this one would drop SQLite's locks on it."""
    found = subprocess.run(["grep", "-rlaF", "--", text, folder], capture_output=True, text=True)
    assert found.returncode in (0, 1), found.stderr
    return found.stdout.splitlines()


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
