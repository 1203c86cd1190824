"""Alerts from the command line, for workspaces that cron runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hull_tui.api import Cancel, CancelledError, HullError, explained
from hull_tui.cli.common import cancellable, command, open_workspace
from hull_tui.cli.output import say
from hull_tui.cli.remedies import worded

if TYPE_CHECKING:
    from hull_tui.api.backend import Backend


@command
def test_alert() -> None:
    """Post a test message to the alert URL."""
    say(cancellable(open_workspace().alerts.send_test))


def send_alerts(backend: "Backend", cancel: Cancel, about_to_run: Sequence[str] = (), post: bool = True) -> bool:
    """Queue the alerts that are due, and post them. A failure is only a warning, and gives False."""
    try:
        failure = backend.send_alerts(cancel, about_to_run, post)
    except CancelledError:
        return False
    except (HullError, OSError) as error:
        failure = explained(error).prefixed("Cannot send alerts. ").as_message()
    if failure:
        say(f"Warning: {worded(failure)}")
    return post and not failure


COMMANDS = [test_alert]
