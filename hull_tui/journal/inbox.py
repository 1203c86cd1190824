from hull_tui.journal.store import Store

SCHEMA = ""


class Inbox:
    def __init__(self, store: Store) -> None:
        self._store = store
