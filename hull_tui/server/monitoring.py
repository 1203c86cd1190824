"""The routes for monitors: /healthz and /metrics. Neither opens the hub."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from hull_tui.connectors.health import Connector, examine
from hull_tui.connectors.kind import ConnectorSettings
from hull_tui.connectors.trouble import STATES
from hull_tui.errors import HullError
from hull_tui.hub import Hub
from hull_tui.journal import Journal

# By name, after hull_connector_: what it says, and its labels beside the connector's name.
_OF_CONNECTORS: dict[str, tuple[str, list[str]]] = {
    "active": ("1 if the connector is active.", ["kind"]),
    "trouble": ("1 if it is in this state.", ["state"]),
    "last_success_timestamp_seconds": ("When its last successful run ended, or 0 if none has.", []),
    "last_success_duration_seconds": ("How long that run took.", []),
    "last_success_records": ("What that run counted.", ["count"]),
    "day_records": ("Records that it took in or sent in this hour and the 23 before.", []),
    "backlog_records": ("Records that wait to be sent, or items that wait to be merged.", []),
}
_UNREADABLE = "The journal cannot be read.\n"  # the error itself names paths


@dataclass(frozen=True)
class Monitoring:
    journal: Journal
    hub: Hub
    backlog_of: Callable[[str], int | None]
    is_scheduling: Callable[[], bool]
    refusal_of: Callable[[Request], Response | None]  # the answer to one who may not see the metrics

    def routes(self) -> list[Route]:
        return [Route("/healthz", self._health), Route("/metrics", self._metrics)]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """The metrics, as prometheus-client asks for them."""
        journal, hub = self.journal, self.hub
        families = {
            name: GaugeMetricFamily(f"hull_connector_{name}", text, labels=["connector", *labels])
            for name, (text, labels) in _OF_CONNECTORS.items()
        }
        for revision, settings in journal.revisions.newest_of(ConnectorSettings):
            for name, labels, value in self._samples(examine(journal, revision, settings, hub)):
                families[name].add_metric([revision.name, *labels], value)
        yield from families.values()
        yield GaugeMetricFamily("hull_inbox_items", "Items that wait to be merged.", journal.inbox.depth())
        yield GaugeMetricFamily("hull_alerts_waiting", "Alerts that wait to be posted.", journal.alerts.waiting())

    def _samples(self, connector: Connector) -> Iterator[tuple[str, list[str], float]]:
        name, features, trouble = connector.name, connector.settings.features, connector.trouble
        yield "active", [connector.settings.kind], connector.active
        for state in STATES:
            yield "trouble", [state], trouble is not None and trouble.state == state
        yield "day_records", [], sum(rows for rows, _ in self.journal.traffic.hourly(name, 24))
        if "receive" in features:
            yield "backlog_records", [], self.journal.inbox.waiting(name)
        elif "send" in features and (backlog := self.backlog_of(name)) is not None:
            yield "backlog_records", [], backlog
        if (run := self.journal.runs.last_success(name)) and run.finished:
            yield "last_success_timestamp_seconds", [], run.finished.timestamp()
            yield "last_success_duration_seconds", [], run.seconds
            for count, value in run.counts.items():
                yield "last_success_records", [count], value
        elif features & {"import", "send", "export"}:
            yield "last_success_timestamp_seconds", [], 0

    def _health(self, _: Request) -> Response:
        try:
            self.journal.revisions.count()
        except HullError:
            return PlainTextResponse(_UNREADABLE, 503)
        return (
            PlainTextResponse("ok\n") if self.is_scheduling() else PlainTextResponse("The scheduler is stuck.\n", 503)
        )

    def _metrics(self, request: Request) -> Response:
        try:
            return self.refusal_of(request) or Response(generate_latest(self), media_type=CONTENT_TYPE_LATEST)
        except HullError:
            return PlainTextResponse(_UNREADABLE, 503)
