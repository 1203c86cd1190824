from hull_tui.journal.store import Store

SCHEMA = ""


class Outbox:
    def __init__(self, store: Store) -> None:
        self._store = store
