"""Alerts: one message for each change in a connector's trouble, whichever process notices it."""

import socket
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from hull_tui.api.alert_receiver import post
from hull_tui.api.operations import operation
from hull_tui.cancel import Cancel
from hull_tui.connectors.credentials import login_of, secret_of
from hull_tui.connectors.health import Connector
from hull_tui.connectors.trouble import in_utc
from hull_tui.errors import HullError, SettingsError
from hull_tui.journal import Journal
from hull_tui.journal.logs import NO_RUN
from hull_tui.messages import Message
from hull_tui.settings.model import Limits
from hull_tui.settings.secrets import how_to_enter

_PATIENCE_SECONDS = 5


def are_on(journal: Journal) -> bool:
    """Whether the workspace has an alert URL, and is to use it."""
    settings = journal.revisions.limits()
    login = login_of(journal, Limits.kind, settings)
    return bool(settings.alerts and login and (login.variable or journal.revisions.has_login(login.account)))


class Alerts:
    def __init__(self, folder: Path, journal: Journal, connectors: Callable[[], list[Connector]]) -> None:
        self._folder, self._journal, self._read_connectors = folder, journal, connectors

    def note_changes(self, about_to_run: Sequence[str] = ()) -> bool:
        """Queue an alert for each change, and say whether any waits. Those about to run are not unserved."""
        queue = self._journal.alerts
        if not are_on(self._journal):
            if queue.oldest() or queue.states():
                queue.clear()
            return False
        try:
            # Connectors are read under the lock, or a process could announce what another knows to be over.
            with FileLock(self._folder / "locks" / "alert-states.lock", timeout=_PATIENCE_SECONDS):
                self._compare([each for each in self._read_connectors() if each.active], about_to_run)
        except Timeout:
            raise HullError("Alerts are held up by another process, which seems to be stopped.") from None
        return queue.oldest() is not None

    def post_waiting(self, cancel: Cancel) -> Message | None:
        """Post the queued alerts in order, unless another process is at it. Returns why some have to wait."""
        queue = self._journal.alerts
        # Looking again after each release finds what others have queued while they could not get the lock.
        while queue.oldest():
            try:
                with FileLock(self._folder / "locks" / "alerts.lock", timeout=0):
                    if (alert := queue.oldest()) and (failure := self._post(*alert, cancel)):
                        return failure
            except Timeout:
                break
        return None

    @operation("admin", "change")
    def send_test(self, cancel: Cancel, settings: Limits | None = None, url: str = "") -> str:
        """Post a test, by the saved settings or by those in a form. Returns what to tell the user."""
        settings = settings or self._journal.revisions.limits()
        url = settings.checked_secret(url) if url and not settings.alert_url_env else self._url(settings, cancel)
        post(url, self._signed("This is a test. Alerts arrive here."), cancel)
        return "The test alert was accepted." + ("" if settings.alerts else " But alerts are off in the settings.")

    def _compare(self, connectors: list[Connector], about_to_run: Sequence[str]) -> None:
        queue = self._journal.alerts
        announced = queue.states()
        for connector in connectors:
            name, trouble = connector.name, connector.trouble
            state, since = announced.pop(connector.id, (None, None))
            if trouble and trouble.state != state and not (trouble.is_unserved and name in about_to_run):
                queue.change(connector.id, trouble.state, self._signed(f"{name} {trouble.text}"))
            elif since and not trouble and self._has_recovered(connector, since):
                queue.change(connector.id, None, self._signed(f"{name} has recovered."))
        for removed_or_inactive in announced:
            queue.change(removed_or_inactive, None, None)

    def _has_recovered(self, connector: Connector, since: datetime) -> bool:
        """An overdue run that has only started may yet fail."""
        if connector.last_run and not connector.last_run.finished:
            success = self._journal.runs.last_success(connector.name)
            return bool(success and success.finished and success.finished > since)
        return connector.status != "setup_required"

    def _post(self, number: int, text: str, cancel: Cancel) -> Message | None:
        try:
            post(self._url(self._journal.revisions.limits(), cancel), text, cancel)
        except HullError as error:
            cancel.check()
            failure = error.prefixed("An alert waits, and will be tried again. ").as_message()
            if self._journal.alerts.note_failure(number, failure.text):
                self._journal.logs.add(Limits.kind, NO_RUN, "warning", failure)
            return failure
        self._journal.alerts.remove(number)
        return None

    def _url(self, settings: Limits, cancel: Cancel) -> str:
        if url := secret_of(self._journal, Limits.kind, settings, cancel):
            return settings.checked_secret(url)
        hint, remedy = how_to_enter(settings.login(""))
        raise SettingsError("There is no alert URL.", hint, remedy=remedy)

    def _signed(self, text: str) -> str:
        """With where it is from, and when, since it may be posted much later."""
        return f"{text} (hull, {self._folder.name} on {socket.gethostname()}, {in_utc(datetime.now(UTC))})"
