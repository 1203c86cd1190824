"""One call of an operation: the thread that does it, and the lines of its answer, which requests follow."""

import logging
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

from hull_tui.api.service import limits
from hull_tui.api.service.arguments import read_arguments
from hull_tui.api.wire import KEY_SECONDS
from hull_tui.api.wire.catalog import Operation, model_of, to_json
from hull_tui.api.wire.errors import BugError, GoneError, error_json, status_of
from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.errors import CancelledError, HullError, NotAllowedError, explained
from hull_tui.roles import Member, acting_as

_log = logging.getLogger("hull.server")
_NO_TOKEN = "The token is no longer valid.", "Ask an admin for a new one."


@dataclass(frozen=True)
class Caller:
    member: Member
    token: str = field(repr=False)


@dataclass(frozen=True)
class Line:
    number: int
    kind: Literal["news", "page", "result", "error"]
    json: bytes
    status: int = 200

    @classmethod
    def of_error(cls, number: int, error: HullError) -> "Line":
        return cls(number, "error", error_json(error), status_of(error))

    @property
    def is_last(self) -> bool:
        return self.kind in ("result", "error")


class Call:
    def __init__(self, workspace: Workspace, operation: Operation, caller: Caller, key: str, digest: bytes) -> None:
        self._workspace, self._journal = workspace, workspace._journal
        self.operation, self.member, self.key, self.digest = operation, caller.member, key, digest
        self._token = caller.token  # the one that may hear the answer, if any still does
        self._erasures: int | None = None  # their number when it began
        self.began = self.alone_since = time.monotonic()
        self.working_since: float | None = None  # not while it waits for its reader
        self.is_done = False
        self.was_refused = False  # so nothing happened, and its key may be used again
        self._has_claimed_key = False
        self._cancel = Cancel()
        self._reason: HullError | None = None
        self._changed = threading.Condition()
        self._lines: deque[Line] = deque()
        self._count = self._bytes = self._sent = 0
        self._wakers: list[Callable[[], object]] = []

    def start(self, body: bytes) -> threading.Thread:
        thread = threading.Thread(target=self._work, args=[body], name="hull-call", daemon=True)
        thread.start()
        return thread

    def stop(self, reason: HullError | None = None) -> None:
        """Cancel it. Its caller hears the reason in place of a bare cancellation."""
        if not self._cancel.requested:
            self._reason = reason
            self._cancel.request()

    def check_access(self) -> None:
        """Stop it if its token has gone, or if its member's role is lower than the one that it may rely on.

        A run outlasts a new token, as it does a laptop that closes, but the old token hears no more of it.
        """
        was, token, members = self.member, self._token, self._journal.members
        now = self._workspace.members.authenticate(token)
        if now is None and self.operation.declaration.effect == "run" and (now := members.named(was.name)):
            with self._changed:
                if token and token == self._token:
                    self._token = ""
                    self._wake()
        if now is None:
            reason = NotAllowedError(*_NO_TOKEN)
        elif not now.may(was.role) and self.operation.declaration.role != "viewer":
            reason = NotAllowedError(
                f"This began with the role {was.role}, and {was.name} now has {now.role}.", role=was.role
            )
        else:
            return
        self._reason = reason
        self._cancel.request()

    def answer_to(self, token: str) -> None:
        """Let its member's present token hear the answer."""
        with self._changed:
            self._token = token

    @property
    def has_begun(self) -> bool:
        return self._erasures is not None

    def began_before(self, erasures: int) -> bool:
        """Whether somebody has been erased since it began, so that its answer may hold them."""
        return self._erasures is not None and self._erasures < erasures

    @property
    def keeps_others_waiting(self) -> bool:
        return self._workspace._hub.file.seconds_blocked_by(self._cancel) > limits.BLOCKING_SECONDS

    @property
    def is_followed(self) -> bool:
        return bool(self._wakers)

    @contextmanager
    def followed(self, wake: Callable[[], object]) -> Iterator[None]:
        """Call `wake`, from any thread, for each new line."""
        with self._changed:
            self._wakers.append(wake)
        try:
            yield
        finally:
            with self._changed:
                self.alone_since = time.monotonic()
                self._wakers.remove(wake)

    def line_after(self, number: int, token: str) -> Line | None:
        """The next line that is still kept, if there is one yet. An error takes the place of missing pages."""
        with self._changed:
            if token != self._token:
                hint = "What it had started goes on. Use your new token."
                return Line.of_error(number + 1, NotAllowedError("The token was replaced.", hint))
            self._sent = max(self._sent, number)
            self._changed.notify_all()
            index = max(0, len(self._lines) - (self._count - number))
            if index >= len(self._lines) and not self.is_done:
                return None
            line = self._lines[min(index, len(self._lines) - 1)]
        if self.operation.is_paged and line.number not in (number + 1, number if line.is_last else None):
            return Line.of_error(number + 1, GoneError("The connection was lost, and with it a part of the result."))
        return line

    def keep_only_outcome(self) -> None:
        with self._changed:
            while len(self._lines) > 1:
                self._lines.popleft()

    def _work(self, body: bytes) -> None:
        try:
            with acting_as(self.member):
                outcome = self._perform(body)
            self._add("result", outcome)
        except Exception as fault:
            error = self._explained(fault)
            is_refusal = isinstance(error, GoneError) or error.code in ("already_running", "not_allowed")
            self.was_refused = is_refusal and not self._cancel.requested
            if self.was_refused and self._has_claimed_key:
                with suppress(HullError):
                    self._journal.request_keys.release(self.member.name, self.key)
            self._add("error", error_json(error), status_of(error))

    def _perform(self, body: bytes) -> bytes:
        operation = self.operation
        arguments = read_arguments(self._workspace, operation, body)
        arguments |= {name: partial(self._tell, name) for name in operation.callbacks}
        if "cancel" in operation.signature.parameters:
            arguments["cancel"] = self._cancel
        self._erasures = self._journal.outbox.erasures()
        if self.key and operation.alters:
            if not self._journal.request_keys.claim(self.member.name, self.key, KEY_SECONDS):
                raise answer_gone()
            self._has_claimed_key = True
        self.working_since = time.monotonic()
        result = operation.bound_to(self._workspace)(**arguments)
        if not operation.is_paged:
            # A change is reported whatever has happened since, as it may be the very one that ended the token.
            if operation.declaration.effect != "change":
                self._raise_without_access()
            return to_json(operation.result, result)
        with closing(result):
            for page in result:
                self._wait_for_reader()
                self._raise_without_access()
                self._add("page", to_json(operation.result, page))
        return b"null"

    def _raise_without_access(self) -> None:
        self.check_access()
        if isinstance(self._reason, NotAllowedError):
            raise self._reason

    def _wait_for_reader(self) -> None:
        self.working_since = None
        with self._changed:
            while not self._changed.wait_for(lambda: self._count - self._sent < 2, 0.1):
                self._cancel.check()
        self.working_since = time.monotonic()

    def _tell(self, callback: str, *values: Any) -> None:
        if not isinstance(self._reason, NotAllowedError):
            written = to_json(model_of(self.operation.callbacks[callback]), values)
            self._add("news", b'"%s","values":%s' % (callback.encode(), written))

    def _add(self, kind: Literal["news", "page", "result", "error"], json: bytes, status: int = 200) -> None:
        with self._changed:
            self._count += 1
            self._bytes += len(json)
            self._lines.append(line := Line(self._count, kind, json, status))
            while self._bytes > limits.RESENDABLE_BYTES and self._lines[0].number <= self._sent:
                self._bytes -= len(self._lines.popleft().json)
            if line.is_last:
                self.is_done, self.alone_since = True, time.monotonic()
            self._wake()

    def _wake(self) -> None:
        for wake in self._wakers:
            wake()

    def _explained(self, fault: Exception) -> HullError:
        if isinstance(fault, CancelledError) and self._reason:
            return self._reason
        if isinstance(fault, HullError | OSError):
            return explained(fault)
        # Its text may quote a secret or a customer's data, so only its class and its place are told.
        places = [f"{Path(each.filename).name}:{each.lineno}" for each in traceback.extract_tb(fault.__traceback__)]
        message = f"{self.operation.title} failed unexpectedly: {type(fault).__name__} at {' < '.join(places[:-4:-1])}."
        _log.error("Error: %s", message)
        return BugError(message, "This is a bug in hull; please report it.")


def answer_gone() -> GoneError:
    message = "This request was begun before, and the server no longer has its answer, as after a restart."
    return GoneError(message, "It was not run again. Check what was done before you try with a new key.")
