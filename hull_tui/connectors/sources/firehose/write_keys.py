"""Which connector a request of Segment's API is for. It names none, so the secret alone must tell."""

import base64
import hashlib
import hmac
import threading
import time
from dataclasses import dataclass, field

from hull_tui.cancel import Cancel
from hull_tui.connectors.sources.firehose import Firehose
from hull_tui.connectors.sources.firehose.refusals import RequestError
from hull_tui.connectors.sources.firehose.secret_state import NoSecretError, read_secret
from hull_tui.connectors.sources.firehose.sender_warnings import complain
from hull_tui.connectors.sources.firehose.senders import PATIENCE_SECONDS, SECRET_SECONDS, Sender
from hull_tui.errors import HullError
from hull_tui.journal import Journal
from hull_tui.messages import Message

_UNREADABLE = "A connector's secret cannot be read just now."


@dataclass(frozen=True)
class _Keys:
    """The secrets of all Firehose connectors, as of a number of revisions."""

    revisions: int
    read_at: float = 0
    senders: list[tuple[bytes, Sender]] = field(default_factory=list)  # each with its secret's digest
    unreadable: dict[str, Message] = field(default_factory=dict)

    def matching(self, key: bytes) -> list[Sender]:
        # Digests are of one length, and every one is compared, so the time taken says nothing of any secret.
        given = hashlib.sha256(key).digest()
        return [sender for digest, sender in self.senders if hmac.compare_digest(given, digest)]


def key_in_header(authorization: str) -> bytes:
    """The user of Basic authentication, or nothing for any other header."""
    scheme, _, encoded = authorization.partition(" ")
    try:
        login = base64.b64decode(encoded + "==") if scheme.lower() == "basic" else b""
    except ValueError:
        return b""
    return login.rpartition(b":")[0] or login  # the last colon, since a secret may hold one


class WriteKeys:
    """Admits requests by their write key. Admitting may wait for the journal or the keyring."""

    def __init__(self, journal: Journal, cancel: Cancel) -> None:
        self._journal = journal
        self._cancel = cancel
        self._keys = _Keys(revisions=-1)
        self._reading = threading.Lock()

    def remembers(self, key: bytes) -> bool:
        """Whether the key was right a moment ago. This never waits, and is reason enough to read a body."""
        return any(sender.is_fresh for sender in self._keys.matching(key))

    def admit(self, key: bytes) -> Sender:
        keys = self._current()
        found = keys.matching(key)
        active = [sender for sender in found if sender.revision.active]
        if len(active) == 1:
            return active[0]
        # Clients try again after a 503, so what is mended soon loses nothing.
        if active:
            names = [sender.revision.name for sender in active]
            fault = f"{' and '.join(names)} have the same secret, so a write key cannot tell them apart."
            for name in names:
                complain(self._journal, name, [f"Refused a request: {fault} Give each its own."], "error")
            raise RequestError(503, "Several connectors have this write key.")
        if keys.unreadable:
            for name, reason in keys.unreadable.items():
                complain(self._journal, name, [reason], "error")
            raise RequestError(503, _UNREADABLE)
        if found:
            raise RequestError(403, f"{found[0].revision.name} is inactive.")
        raise RequestError(401, "The write key is not the secret of a Firehose connector.")

    def _current(self) -> _Keys:
        revisions = self._journal.revisions.count()
        is_unedited = self._keys.revisions >= revisions
        # A locked keyring keeps one thread waiting. The others go by what was read before, unless that was edited.
        if self._reading.acquire(timeout=0 if is_unedited else PATIENCE_SECONDS):
            try:
                if self._keys.revisions < revisions or self._keys.read_at < time.monotonic() - SECRET_SECONDS:
                    self._keys = self._read(revisions)
            finally:
                self._reading.release()
        elif not is_unedited:
            raise RequestError(503, _UNREADABLE)
        return self._keys

    def _read(self, revisions: int) -> _Keys:
        senders, unreadable, extra = [], {}, self._journal.revisions.limits().extra_placeholders
        for revision, settings in self._journal.revisions.newest_of(Firehose):
            name = revision.name
            try:
                secret = read_secret(self._journal, name, settings, self._cancel)
            except HullError as error:
                if revision.active and not isinstance(error, NoSecretError):
                    unreadable[name] = error.prefixed("Refused a request that may be for it: ").as_message()
                continue
            sender = Sender(self._journal.revisions.connector_id(name), revision, secret, time.monotonic(), extra)
            senders.append((hashlib.sha256(secret).digest(), sender))
        return _Keys(revisions, time.monotonic(), senders, unreadable)
