"""The calls that are under way or may be asked for again, and the limits on them."""

import hashlib
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hull_tui.api.service import limits
from hull_tui.api.service.call import Call, Caller, answer_gone
from hull_tui.api.service.refusal import RefusalError
from hull_tui.api.wire import KEY_SECONDS
from hull_tui.api.wire.catalog import Operation
from hull_tui.api.wire.errors import BusyError
from hull_tui.api.workspace import Workspace
from hull_tui.errors import ConflictError, HullError, TimedOutError, UnreachableError, UsageError

_WATCH_SECONDS = 0.2


class CallTable:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._guard = threading.Lock()
        self._active: dict[Call, threading.Thread] = {}  # at work, or with lines that somebody may still want
        self._by_key: defaultdict[str, dict[str, Call]] = defaultdict(dict)  # by member, oldest first
        self._erasures = 0
        self._closed = threading.Event()

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Enforce the limits for the length of the block, and then end all calls."""
        watcher = threading.Thread(target=self._watch, name="hull-calls", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            with self._guard:
                self._closed.set()
            watcher.join()
            for call in (active := dict(self._active)):
                call.stop(UnreachableError("The server is stopping, so this was cancelled."))
            for thread in active.values():
                thread.join()

    def begin(self, operation: Operation, caller: Caller, body: bytes, key: str, is_resumed: bool) -> Call:
        """Start a call, or find the one that has this key. One that `is_resumed` has begun for certain."""
        name, digest = caller.member.name, hashlib.sha256(operation.path.encode() + b"\0" + body).digest()
        with self._guard:
            if self._closed.is_set():
                raise RefusalError(503, UnreachableError("It is stopping."))
            if (known := self._by_key[name].get(key)) and not known.was_refused:
                if known.digest != digest:
                    raise RefusalError(422, UsageError("That idempotency key was used for another request."))
                known.answer_to(caller.token)
                return known
            if is_resumed and not known:
                raise answer_gone()
            self._check_room(operation, name)
            call = Call(self._workspace, operation, caller, key, digest)
            self._active[call] = call.start(body)
            if key:
                self._by_key[name].pop(key, None)
                self._by_key[name][key] = call
            return call

    def cancel(self, caller: Caller, key: str) -> bool:
        """Cancel a member's own call. Returns whether there is one."""
        with self._guard:
            call = self._by_key[caller.member.name].get(key)
        if call:
            call.stop()
        return call is not None

    def _check_room(self, operation: Operation, name: str) -> None:
        own = [call.operation for call in self._active if call.member.name == name and not call.is_done]
        queries = [each for each in own if each.declaration.effect == "query"]
        if len(own) >= limits.CALLS_AT_ONCE:
            raise too_many(name, f"{limits.CALLS_AT_ONCE} calls")
        if operation.declaration.effect == "query" and len(queries) >= limits.QUERIES_AT_ONCE:
            raise too_many(name, f"{limits.QUERIES_AT_ONCE} queries")

    def _watch(self) -> None:
        while not self._closed.wait(_WATCH_SECONDS):
            with suppress(HullError):
                self._erasures = self._workspace._journal.outbox.erasures()
            for call in list(self._active):
                if not call.is_done:
                    self._enforce(call)
            with self._guard:
                self._tidy()

    def _enforce(self, call: Call) -> None:
        now, effect, since = time.monotonic(), call.operation.declaration.effect, call.working_since
        with suppress(HullError):  # a journal that is busy now is asked again in a moment
            call.check_access()
        if effect == "run":
            return
        if since and now - since > (most := limits.SECONDS[effect]):
            call.stop(TimedOutError(f"This took longer than the server's limit of {most:g} seconds."))
        elif effect == "query" and call.keeps_others_waiting:
            message = "This was stopped, as a backup or a command on the server was waiting for the hub behind it."
            call.stop(TimedOutError(message, "Try again."))
        elif call.operation.is_paged and call.began_before(self._erasures):  # its file would go on holding them
            call.stop(
                ConflictError("A person or an attribute was erased meanwhile, so this was stopped.", "Try again.")
            )
        elif not call.is_followed and now - call.alone_since > (limits.GRACE_SECONDS if call.key else _WATCH_SECONDS):
            call.stop(UnreachableError("The connection was lost, so the server cancelled this."))

    def _tidy(self) -> None:
        now = time.monotonic()
        for call in list(self._active):
            # What alters nothing can be done again, but pages must go on where they broke off.
            may_come_back = call.key and (call.operation.is_paged or call.operation.alters)
            grace = limits.GRACE_SECONDS if may_come_back else _WATCH_SECONDS
            if call.is_done and not call.is_followed and now - call.alone_since > grace:
                del self._active[call]
                call.keep_only_outcome()
                if not (call.key and call.operation.alters):
                    self._forget(call)
        # The journal still knows these keys, so a repeat is refused. Any answer may quote somebody who was erased.
        for calls in self._by_key.values():
            while oldest := next((each for each in calls.values() if each not in self._active), None):
                is_old = len(calls) > limits.KEPT_ANSWERS or now - oldest.began > KEY_SECONDS
                if not (is_old or oldest.began_before(self._erasures) or not oldest.has_begun):
                    break
                self._forget(oldest)

    def _forget(self, call: Call) -> None:
        if (calls := self._by_key[call.member.name]).get(call.key) is call:
            del calls[call.key]


def too_many(name: str, what: str) -> RefusalError:
    return RefusalError(429, BusyError(f"{name} has {what} under way, which is the limit.", "Wait for one to end."))
