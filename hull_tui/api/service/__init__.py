"""Serving a workspace: the Firehose, the monitors' routes, and its operations as a JSON API for members."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from hull_tui.api.backlog_counts import BacklogCounts
from hull_tui.api.current_hub import CurrentHub
from hull_tui.api.service.call_table import CallTable
from hull_tui.api.service.routes import Api
from hull_tui.api.workspace import Workspace
from hull_tui.server import serving
from hull_tui.server.listener import Tls
from hull_tui.server.monitoring import Monitoring
from hull_tui.settings.readers import is_loopback

__all__ = ["Tls", "is_exposed", "served"]

_OPEN_SECONDS = 2.0  # opening the hub's file takes as long as reading a profile


@contextmanager
def served(workspace: Workspace, host: str, port: int, tls: Tls | None = None) -> Iterator[str]:
    """Answer requests for the length of the block, and yield the base URL. The caller runs the scheduler."""
    journal, hub, scheduler = workspace._journal, workspace._hub, workspace.scheduler
    scheduler.backlogs = backlogs = BacklogCounts(journal, hub, CurrentHub(journal, hub))
    calls = CallTable(workspace)
    api = Api(workspace, calls)
    monitoring = Monitoring(journal, hub, backlogs.of, lambda: not scheduler.is_stuck, api.refusal_of_metrics)
    routes = [*monitoring.routes(), *api.routes()]
    # The calls end first, so that their callers still hear how.
    with hub.file.kept_open(_OPEN_SECONDS), serving(journal, hub, host, port, routes, tls) as url, calls.watched():
        yield url


def is_exposed(url: str) -> bool:
    """Whether it is plain HTTP beyond loopback."""
    return url.startswith("http:") and not is_loopback(urlsplit(url).hostname or "")
