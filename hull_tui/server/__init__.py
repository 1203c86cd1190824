"""The HTTP server that runs beside the scheduler."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from starlette.routing import Route

from hull_tui.cancel import Cancel
from hull_tui.connectors.sources.firehose.merge_thread import merging
from hull_tui.connectors.sources.firehose.routes import routes
from hull_tui.hub import Hub
from hull_tui.journal import Journal
from hull_tui.server.listener import Tls, listening


@contextmanager
def serving(
    journal: Journal, hub: Hub, host: str, port: int, more_routes: Sequence[Route] = (), tls: Tls | None = None
) -> Iterator[str]:
    """Serve the Firehose, and merge what it accepts, for the length of the block. Yields the base URL."""
    cancel = Cancel()
    with (
        merging(journal, hub, cancel) as on_accepted,
        listening([*routes(journal, cancel, on_accepted), *more_routes], host, port, tls) as url,
    ):
        try:
            yield url
        finally:
            cancel.request()  # first, or the server would wait for a request that waits for the keyring
