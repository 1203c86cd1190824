"""The SQL importer: a query's rows become users, accounts or events."""

from hull_tui.connectors.importer.running import run

__all__ = ["run"]
