"""The connectors that post to a URL: `webhook` and `firehose_exporter`."""

from hull_tui.connectors.http.delivering import backlog, deliver, drop_backlog

__all__ = ["backlog", "deliver", "drop_backlog"]
