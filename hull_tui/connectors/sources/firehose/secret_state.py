"""Whether the server can read a Firehose's secret. Other processes have other variables, so they go by its log."""

from hull_tui.cancel import Cancel
from hull_tui.connectors.credentials import login_of, secret_of
from hull_tui.errors import CancelledError, HullError, SettingsError
from hull_tui.journal import Journal
from hull_tui.journal.logs import NO_RUN, LogFilter
from hull_tui.messages import Message
from hull_tui.settings.model import Settings

_START = "The server can"  # of both lines, by which they are found
_UNREADABLE, _READABLE = "secret_unreadable", "secret_readable"


class NoSecretError(HullError):
    """The connector names no variable, and has no entry in the keyring."""


def read_secret(journal: Journal, name: str, settings: Settings, cancel: Cancel) -> bytes:
    """The secret. The log gets a line when reading it starts to fail, and one when it works again.

    Raises NoSecretError if it was never given one. Any other error can be mended, so its senders should try again.
    """
    try:
        secret = secret_of(journal, name, settings, cancel)
    except CancelledError:
        raise
    except HullError as error:
        login = login_of(journal, name, settings)
        is_set_up = login and (login.variable or journal.revisions.has_login(login.account))
        if isinstance(error, SettingsError) and not is_set_up:
            raise NoSecretError(error.message, error.hint, remedy=error.remedy, name=name) from None
        if is_set_up and not secret_failure(journal, name):
            text = f"{_START}not read its secret, and so refuses every request. {error}"
            journal.logs.add(name, NO_RUN, "error", Message(_UNREADABLE, text))
        raise
    if secret_failure(journal, name):
        journal.logs.add(name, NO_RUN, "info", Message(_READABLE, f"{_START} read its secret again."))
    return secret.encode(errors="surrogateescape")


def secret_failure(journal: Journal, name: str) -> Message | None:
    """Why the server's last try to read the secret failed, if it did."""
    since = journal.revisions.creation(name).time
    lines = journal.logs.find(LogFilter(name, run=NO_RUN, since=since, text=_START), limit=1)
    return next((line.message for line in lines if line.message.code == _UNREADABLE), None)
