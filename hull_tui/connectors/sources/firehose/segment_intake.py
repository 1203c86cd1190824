"""Putting Segment's messages in the inbox, without repeats, and without values that newer ones have overtaken."""

import gzip
import io
import zlib
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, cast

from msgspec.structs import replace

from hull_tui.connectors.sources.firehose.intake import reading_batch, store
from hull_tui.connectors.sources.firehose.item_fields import read_body
from hull_tui.connectors.sources.firehose.refusals import RequestError
from hull_tui.connectors.sources.firehose.segment_parser import SegmentMessage, parse
from hull_tui.connectors.sources.firehose.sender_clock import is_before
from hull_tui.connectors.sources.firehose.sender_warnings import complain
from hull_tui.connectors.sources.firehose.senders import Sender
from hull_tui.hub.sql.placeholders import stands_for_nobody
from hull_tui.hub.stream_merge.items import Item, ProfileRef
from hull_tui.journal import Journal
from hull_tui.journal.recent_messages import Subject, TraitTimes
from hull_tui.settings.model import Incoming
from hull_tui.spellings import clean_email, clean_id

# No trait has these names, so they can stand among the traits' times.
_CONTACT, _LINK = "hull_contact", "hull_account"


@dataclass
class SegmentRequest:
    call: str  # batch, or the type of its one message
    body: bytes
    encoding: str
    most_bytes: int  # once unpacked
    arrived: float

    @cached_property
    def content(self) -> Any:
        encoding = self.encoding.strip().lower()
        if encoding in ("", "identity"):
            return read_body(self.body)
        if encoding != "gzip":
            raise RequestError(415, "The only Content-Encoding that is taken is gzip.")
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(self.body)).read(self.most_bytes + 1)
        except (OSError, EOFError, zlib.error):
            raise RequestError(400, "Cannot unpack the body as gzip.") from None
        if len(body) > self.most_bytes:
            raise RequestError(413, f"A body may have {self.most_bytes:,} bytes once it is unpacked.")
        return read_body(body)

    @property
    def write_key(self) -> bytes:
        """The key in the body, where some clients put it instead of in a header."""
        key = self.content.get("writeKey") if self.body and isinstance(self.content, dict) else None
        if not key or not isinstance(key, str):
            raise RequestError(401, "Give the write key as the user of Basic authentication.")
        return key.encode(errors="replace")


def accept_messages(journal: Journal, sender: Sender, request: SegmentRequest) -> None:
    """Take a request of Segment's API. What it adds to the inbox and to the memory of messages is one transaction."""
    with reading_batch(journal, sender):
        messages, rejects = parse(request.call, request.content, request.arrived)
    news = _News(journal, sender)

    def write() -> None:
        journal.recent_messages.prune()
        store(journal, sender, news.of(messages), rejects)
        if news.overtaken:
            note = f"Values left out, as later messages had already set them: {news.overtaken:,}."
            complain(journal, sender.revision.name, [note], "info")

    journal.inbox.commit(write)


class _News:
    """Tells what is new in each message, and remembers it."""

    def __init__(self, journal: Journal, sender: Sender) -> None:
        self.overtaken = 0
        self._times: dict[Subject, TraitTimes] = {}
        self._changed: dict[Subject, TraitTimes] = {}
        self._recent, self._connector = journal.recent_messages, sender.id
        self._prefix, self._placeholders = cast(Incoming, sender.revision.settings).id_prefix, sender.extra_placeholders

    def of(self, messages: list[SegmentMessage]) -> list[Item]:
        """The items of those that are no repeats, without what was overtaken."""
        about = [(each, self._user(each.item.user), self._account(each.item.account)) for each in messages]
        # One about nobody is rejected by the merge, and no erasure could find its trace here.
        ids = [
            (each.id, subject) if each.id and (subject := user or account) else None for each, user, account in about
        ]
        new = list(compress(about, self._recent.add(self._connector, ids)))
        if setting := [each for each in new if not each[0].item.event]:
            subjects = {subject for _, *both in setting for subject in both if subject}
            self._times = self._recent.trait_times(self._connector, subjects)
            for message, user, account in setting:
                self._drop_overtaken(message, user, account)
            self._recent.set_trait_times(self._connector, self._changed)
        return [message.item for message, _, _ in new]

    def _drop_overtaken(self, message: SegmentMessage, user: Subject | None, account: Subject | None) -> None:
        item = message.item
        if user and account and self._overtaken(user, [_LINK], message):
            item.user = None
        if (subject := user if item.subject == "users" else account) and (ref := item.ref(item.subject)):
            names = [trait.name for trait in item.traits]
            if (ref.contact or item.clears_contact) and subject[0] != "contact":
                names.append(_CONTACT)
            if late := self._overtaken(subject, names, message):
                item.traits = [trait for trait in item.traits if trait.name not in late]
            if _CONTACT in late:
                item.set_ref(item.subject, replace(ref, contact=None))
                item.clears_contact = False

    def _overtaken(self, subject: Subject, names: list[str], message: SegmentMessage) -> set[str]:
        """Those of the names that a later message has set. The others are remembered as set by this one."""
        if not names:
            return set()
        times = self._changed[subject] = self._times.setdefault(subject, {})
        late = {name for name in names if name in times and is_before(message.moment, times[name])}
        times |= {name: message.moment for name in names if name not in late}
        self.overtaken += len(late)
        return late

    def _user(self, ref: ProfileRef | None) -> Subject | None:
        """The strongest identifier that stands for somebody, as an erasure would name it."""
        if not ref:
            return None
        if self._is_usable(external_id := clean_id(ref.external_id or "")):
            return "external_id", self._prefix + external_id
        if self._is_usable(email := clean_email(ref.contact or "") or ""):
            return "contact", email
        anonymous_id = clean_id(ref.anonymous_id or "")
        return ("anonymous_id", anonymous_id) if self._is_usable(anonymous_id) else None

    def _account(self, ref: ProfileRef | None) -> Subject | None:
        if not ref:
            return None
        group_id = clean_id(ref.external_id or "")
        return ("account", self._prefix + group_id) if self._is_usable(group_id) else None

    def _is_usable(self, value: str) -> bool:
        return bool(value) and not stands_for_nobody(value, self._placeholders, self._prefix)
