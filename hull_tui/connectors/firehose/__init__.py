"""The incoming Firehose API: batches go to the inbox over HTTP, and from there into the hub."""

from contextlib import AbstractContextManager

from hull_tui.cancel import Cancel
from hull_tui.hub import Hub
from hull_tui.journal import Journal

__all__ = ["drain", "serving"]


def serving(journal: Journal, hub: Hub, host: str, port: int) -> AbstractContextManager[str]:
    """Accept and merge batches in background threads for the length of the block. Yields the base URL."""
    from hull_tui.connectors.firehose import server

    return server.serving(journal, hub, host, port)


def drain(journal: Journal, hub: Hub, cancel: Cancel) -> None:
    """Merge what waits in the inbox. Any number of processes may do so at once."""
    if journal.inbox.newest():
        from hull_tui.connectors.firehose import draining

        draining.drain(journal, hub, cancel)
