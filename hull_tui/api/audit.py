"""Reading the audit log."""

from hull_tui.api.operations import operation
from hull_tui.journal import Journal
from hull_tui.journal.audit import AuditEntry, AuditFilter


class Audit:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    @operation("admin")
    def entries(self, wanted: AuditFilter, limit: int = 100) -> list[AuditEntry]:
        """The newest entries that match, newest first."""
        return self._journal.audit.find(wanted, limit)
