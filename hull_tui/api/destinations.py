"""Operations that look into destinations, and deliver no backlog. Their settings need not be saved."""

from hull_tui.api.calls import OnWait, ignore
from hull_tui.api.concealment import restored
from hull_tui.api.configuration import Configuration
from hull_tui.api.current_hub import CurrentHub
from hull_tui.api.edit_rights import EditRights
from hull_tui.api.operations import operation
from hull_tui.cancel import Cancel
from hull_tui.connectors.credentials import secret_of
from hull_tui.connectors.destinations.destination import Destination
from hull_tui.connectors.destinations.shown_request import ShownRequest, TestAnswer
from hull_tui.errors import UsageError
from hull_tui.hub.feed import Feed
from hull_tui.journal import Journal
from hull_tui.journal.revisions import Revision
from hull_tui.journal.runs import Reject
from hull_tui.settings.model import Settings


class Destinations:
    def __init__(self, journal: Journal, current: CurrentHub, settings: Configuration, rights: EditRights) -> None:
        self._rights = rights
        self._journal = journal
        self._current = current
        self._settings = settings

    @operation("viewer")
    def backlog(self, name: str, settings: Settings, cancel: Cancel, on_wait: OnWait = ignore) -> Feed | None:
        """What the next delivery would send. None for a connector that sends nothing."""
        if "send" not in settings.features:
            return None
        settings = self._usable(name, settings)
        with self._current.session(cancel, on_wait) as session:
            return _destination(name, settings).backlog(self._journal, session, name)

    @operation("admin", "change")
    def activate_without_backlog(self, name: str, cancel: Cancel, message: str = "") -> Revision | None:
        """Skip the waiting updates and events, then activate the connector. None if it was active already."""
        destination = _destination(name, self._settings.newest(name).settings)
        with self._current.session(cancel) as session:
            destination.drop_backlog(self._journal, session, name)
        return self._settings.set_active(name, True, message, "Its backlog was dropped.")

    @operation("viewer")
    def column_map(self, name: str, settings: Settings, cancel: Cancel) -> list[tuple[str, str, str]]:
        """The entity and name of each attribute, and where in the warehouse it goes."""
        settings = self._usable(name, settings)
        with self._current.session(cancel) as session:
            return _destination(name, settings).column_map(self._journal, session, name)

    @operation("admin")
    def missing_rights(self, name: str, settings: Settings, cancel: Cancel) -> list[str]:
        """Each right that a delivery needs and the login lacks, with the statement that gives it."""
        return _destination(name, settings).missing_rights(secret_of(self._journal, name, settings, cancel), cancel)

    @operation("admin")
    def sample_requests(
        self, name: str, settings: Settings, cancel: Cancel, hull_id: int | None = None, on_wait: OnWait = ignore
    ) -> list[ShownRequest]:
        """What each trigger would send for a few profiles within the filter, or for this one."""
        with self._current.session(cancel, on_wait) as session:
            return _destination(name, settings).sample_requests(session, hull_id)

    @operation("operator")
    def due_requests(self, run: int, cancel: Cancel, on_wait: OnWait = ignore) -> list[ShownRequest]:
        """The first requests that a dry run stands for, made anew so that no run's record holds their data."""
        dry = self._journal.runs.get(run)
        revision = dry and dry.status == "ok" and self._journal.revisions.get(dry.connector, dry.revision)
        if not (dry and revision and revision.settings and "requests" in revision.settings.features):
            return []
        destination = _destination(dry.connector, revision.settings)
        with self._current.session(cancel, on_wait) as session:
            return destination.due_requests(self._journal, session, dry.connector, dry.mode == "everything")

    @operation("viewer")
    def set_aside(self, name: str, limit: int) -> list[Reject]:
        """Why the latest run that still lacks records set them aside, with the receiver's answers."""
        runs = list(self._journal.outbox.aside_by_run(name))
        return self._journal.runs.rejects(runs[0], limit) if runs else []

    @operation("admin", "change")
    def send_test(
        self,
        name: str,
        settings: Settings,
        cancel: Cancel,
        trigger: str = "",
        hull_id: int | None = None,
        secret: str = "",
    ) -> TestAnswer:
        """Send a trigger's first sample request for real. One that deletes goes only if its trigger is named."""
        if "requests" not in settings.features:
            raise UsageError(f"{name} has no test request.", "Name a connector of the kind http.")
        if not self._settings.fits_here(settings):
            raise UsageError("The demo's made-up people are sent nowhere.", remedy="leave_demo")
        settings = self._usable(name, settings)
        samples = self.sample_requests(name, settings, cancel, hull_id)
        chosen = [each for each in samples if each.trigger == trigger or not (trigger or each.removes)]
        if not (request := next((each for each in chosen if not each.problem), None)):
            hint = "A test needs a trigger with a URL, and a profile or event within the filter."
            raise UsageError(f"There is no {trigger or 'such'} request to send.", chosen[0].problem if chosen else hint)
        secret = secret or secret_of(self._journal, name, settings, cancel)
        return _destination(name, settings).send_test(self._journal, name, request, secret, cancel)

    def _usable(self, name: str, settings: Settings) -> Settings:
        settings = restored(settings, self._journal.revisions.current(Settings).get(name))
        self._rights.check_saved(name, settings)
        return settings


def _destination(name: str, settings: Settings | None) -> Destination:
    if not isinstance(settings, Destination):
        raise UsageError(f"{name} sends nothing.", "Name an exporter or a webhook.")
    return settings
