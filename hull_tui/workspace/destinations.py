"""Looking into outgoing connectors, without delivering anything."""

from collections.abc import Callable

from hull_tui.cancel import Cancel
from hull_tui.connectors import kinds
from hull_tui.connectors.health import Connector
from hull_tui.connectors.logins import password_for
from hull_tui.errors import UsageError
from hull_tui.hub.reading.feed import Feed
from hull_tui.journal import Journal
from hull_tui.settings.model import HttpOutgoing, Outgoing, PostgresExporter
from hull_tui.workspace.segments import Segments


class Destinations:
    def __init__(self, journal: Journal, segments: Segments) -> None:
        self._journal = journal
        self._segments = segments

    def backlog(self, connector: Connector, cancel: Cancel, on_wait: Callable[[], None] = lambda: None) -> Feed | None:
        """What its next delivery would send. To ask it of unsaved settings, put those in `connector`."""
        if not isinstance(connector.settings, Outgoing):
            return None
        with self._segments.session(cancel, on_wait) as session:
            return kinds.backlog(self._journal, session, connector)

    def drop_backlog(self, connector: Connector, cancel: Cancel) -> None:
        import hull_tui.connectors.http as http

        if not isinstance(connector.settings, HttpOutgoing):
            raise UsageError(
                "Only a webhook or a Firehose exporter can skip its backlog.", "A warehouse must mirror the hub."
            )
        with self._segments.session(cancel) as session:
            http.drop_backlog(self._journal, session, connector.name, connector.settings)

    def column_map(self, name: str, settings: PostgresExporter, cancel: Cancel) -> list[tuple[str, str, str]]:
        """Entity, attribute, and where in the warehouse it goes."""
        import hull_tui.connectors.exporter as exporter

        with self._segments.session(cancel) as session:
            return exporter.column_map(self._journal, session, name, settings)

    def missing_rights(
        self, settings: PostgresExporter, cancel: Cancel, typed_password: str | None = None
    ) -> list[str]:
        import hull_tui.connectors.exporter as exporter

        password = typed_password or password_for(self._journal, settings.database, cancel)
        return exporter.check_permissions(settings, password, cancel)
