"""Which connector a request is for, and whether it knows the secret."""

import hmac
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

from hull_tui.cancel import Cancel
from hull_tui.connectors.sources.firehose import Firehose
from hull_tui.connectors.sources.firehose.refusals import RequestError
from hull_tui.connectors.sources.firehose.secret_state import NoSecretError, read_secret
from hull_tui.connectors.sources.firehose.sender_warnings import complain
from hull_tui.errors import HullError
from hull_tui.journal import Journal
from hull_tui.journal.revisions import Revision

SECRET_SECONDS = 30  # another program can change the keyring without a revision
PATIENCE_SECONDS = 2
_UNKNOWN = "Hull-App-Id and Hull-Access-Token are not the id and secret of a Firehose connector."
_UNREADABLE = "The connector's secret cannot be read just now."


@dataclass(frozen=True)
class Sender:
    id: str
    revision: Revision
    secret: bytes
    read_at: float
    extra_placeholders: Sequence[str] = ()  # only Segment's messages need them before the merge

    @property
    def is_fresh(self) -> bool:
        return self.read_at >= time.monotonic() - SECRET_SECONDS


class Senders:
    """Admits requests by their id and secret. Admitting may wait for the journal or the keyring."""

    def __init__(self, journal: Journal, cancel: Cancel) -> None:
        self._journal = journal
        self._cancel = cancel
        self._known: dict[str, Sender] = {}
        self._reading: dict[str, threading.Lock] = {}

    def remembers(self, connector_id: str, secret: bytes) -> bool:
        """Whether the secret was right a moment ago. This never waits, and is reason enough to read a body."""
        sender = self._known.get(connector_id)
        return sender is not None and sender.is_fresh and hmac.compare_digest(secret, sender.secret)

    def admit(self, connector_id: str, secret: bytes) -> Sender:
        sender = self._current(connector_id) or self._read(connector_id)
        name = sender.revision.name
        if not hmac.compare_digest(secret, sender.secret):
            complain(self._journal, name, ["Refused a request with the wrong secret."])
            raise RequestError(401, _UNKNOWN)
        if not sender.revision.active:
            raise RequestError(403, f"{name} is inactive.")
        return sender

    def _current(self, connector_id: str) -> Sender | None:
        sender = self._known.get(connector_id)
        if not sender or not sender.is_fresh:
            return None
        return None if self._journal.revisions.get(sender.revision.name, sender.revision.number + 1) else sender

    def _read(self, connector_id: str) -> Sender:
        revisions = self._journal.revisions
        for revision, settings in revisions.newest_of(Firehose):
            if revisions.connector_id(revision.name) == connector_id:
                # A locked keyring keeps one thread waiting, and no more.
                lock = self._reading.setdefault(connector_id, threading.Lock())
                if not lock.acquire(timeout=PATIENCE_SECONDS):
                    raise RequestError(503, _UNREADABLE)
                try:
                    if not (sender := self._current(connector_id)):
                        secret = self._secret(revision.name, settings)
                        sender = self._known[connector_id] = Sender(connector_id, revision, secret, time.monotonic())
                    return sender
                finally:
                    lock.release()
        raise RequestError(401, _UNKNOWN)

    def _secret(self, name: str, settings: Firehose) -> bytes:
        try:
            return read_secret(self._journal, name, settings, self._cancel)
        except HullError as error:
            complain(self._journal, name, [error.prefixed("Refused a request: ").as_message()], "error")
            if isinstance(error, NoSecretError):
                raise RequestError(401, _UNKNOWN) from None
            raise RequestError(503, _UNREADABLE) from None
