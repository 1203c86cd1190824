"""The journal: revisions, runs and logs in SQLite, available even while an import holds the hub."""

from pathlib import Path

from hull_tui.journal.logs import Logs
from hull_tui.journal.revisions import Revisions
from hull_tui.journal.runs import Runs
from hull_tui.journal.store import Store


class Journal:
    def __init__(self, path: Path) -> None:
        store = Store(path)
        self.transaction = store.transaction
        self.close = store.close
        self.revisions = Revisions(store)
        self.runs = Runs(store)
        self.logs = Logs(store)
