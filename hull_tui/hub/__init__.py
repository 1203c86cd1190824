"""The hub: users, accounts and events in DuckDB. It knows nothing of where rows come from."""

from hull_tui.hub.access import Hub

__all__ = ["Hub"]
