"""The journal: revisions, runs and logs in SQLite, available even while an import holds the hub."""

from pathlib import Path

from hull_tui.journal import alerts, audit, inbox, members, outbox, recent_messages, request_keys
from hull_tui.journal.ledger import Ledger
from hull_tui.journal.logs import Logs
from hull_tui.journal.retention import Retention
from hull_tui.journal.revisions import Restore, Revisions
from hull_tui.journal.runs import Runs
from hull_tui.journal.store import Store
from hull_tui.journal.traffic import Traffic
from hull_tui.settings.declaration import flatten


class Journal:
    def __init__(self, path: Path, restore: Restore, may_be_new: bool = False) -> None:
        new_tables = "; ".join(each.SCHEMA for each in (recent_messages, alerts, members, audit, request_keys))
        store = Store(path, f"{inbox.SCHEMA}; {outbox.SCHEMA}", new_tables, may_be_new)
        self.transaction = store.transaction
        self.close = store.close
        self.copy_to = store.copy_to
        self.checkpoint = store.checkpoint
        self.version = store.version
        self.revisions = Revisions(store, restore)
        self.runs = Runs(store)
        self.logs = Logs(store)
        self.retention = Retention(store)
        self.traffic = Traffic(store)
        self.inbox = inbox.Inbox(store)
        self.recent_messages = recent_messages.RecentMessages(store)
        self.alerts = alerts.AlertQueue(store)
        self.outbox = outbox.Outbox(store)
        self.ledger = Ledger(store)
        self.members = members.MemberTable(store)
        self.audit = audit.AuditTable(store)
        self.request_keys = request_keys.RequestKeys(store)

    def importers(self) -> dict[tuple[str, int], tuple[str, str]]:
        """The entity and id prefix of every revision of every importer, by name and number."""
        every = {(each.name, each.number): flatten(each.settings) for each in self.revisions.recent() if each.settings}
        return {
            key: (each["entity"], each["id_prefix"])
            for key, each in every.items()
            if {"entity", "id_prefix"} <= each.keys()
        }

    def has_used_the_hub(self) -> bool:
        return self.runs.any_succeeded() or self.inbox.any_merged()
