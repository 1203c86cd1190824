"""A connector in a few words."""

from hull_tui.connectors.health import Connector
from hull_tui.settings.model import Settings, SqlImporter


def purpose(settings: Settings) -> str:
    return settings.entity if isinstance(settings, SqlImporter) else settings.kind.replace("_", " ")


def status_of(connector: Connector) -> str:
    if connector.last_run and connector.last_run.status == "running":
        return "running"
    return connector.status if connector.active else "inactive"
