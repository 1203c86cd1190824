"""Writing the audit log, as operations are called. It starts with a workspace's first member."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

from hull_tui.api.audit_text import LONGEST_SUBJECT, described
from hull_tui.errors import CancelledError, HullError, NotAllowedError
from hull_tui.journal import Journal
from hull_tui.journal.audit import Act, AuditEntry, AuditKind
from hull_tui.journal.revisions import Revision
from hull_tui.journal.runs import Run
from hull_tui.roles import SCHEDULER, Member, current_member, is_remote

_HOUR = timedelta(hours=1)
_MOST_REFUSALS = 60  # entries in an hour, for each member and for all without a token
_ONE_EDIT = timedelta(minutes=10)


class AuditTrail:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._table = journal.audit
        self._next_pruning = 0.0

    def follow(
        self, action: str, kind: AuditKind | None, arguments: Callable[[], dict[str, Any]], call: Callable[[], Any]
    ) -> Any:
        """Make a call and audit it. Without a `kind`, only a refusal counts."""
        if not (self._journal.members.exist() or action == "members.add"):
            return call()

        def act(kind: AuditKind) -> Act:
            via = "server" if is_remote() else "shell"
            return Act(current_member().name, via, kind, action, *described(arguments(), with_sql=kind == "query"))

        # The entry comes first, so that nothing happens unrecorded, even if the process is killed.
        entry = self._begin(act(kind)) if kind else None
        try:
            with self._noting_failure(entry):
                result = call()
        except NotAllowedError as error:
            if entry:
                self._table.remove(entry)
            self._refuse(replace(act("refusal"), detail=error.message))
            raise
        if entry and isinstance(result, Iterator):
            return self._streamed(entry, result)
        self._finish(entry, _outcome(result))
        return result

    def refuse_request(self, action: str, reason: str, address: str, member: Member | None) -> None:
        action, address, reason = (each[:LONGEST_SUBJECT] for each in (action, address, reason))
        self._refuse(Act(member.name if member else "", "server", "refusal", action, address, reason))

    def note_scheduled(self, run: Run) -> None:
        """A delivery may run every few seconds, so a connector's runs of one outcome share an entry for an hour."""
        act = Act(SCHEDULER.name, "schedule", "run", "sync", run.connector, f"latest: run {run.id}")
        with suppress(HullError):
            if self._journal.members.exist():
                self._prune_if_due()
                recent = self._table.latest(act.member, "run", _HOUR, -1)
                if same := [each for each in recent if each.subject == act.subject and each.outcome == run.status]:
                    self._table.repeat(same[0].id, act.detail)
                else:
                    self._table.add(act, run.status)

    def _prune_if_due(self) -> None:
        if time.monotonic() >= self._next_pruning:
            self._next_pruning = time.monotonic() + _HOUR.total_seconds()
            self._table.prune(self._journal.revisions.limits().audit_days)

    def _begin(self, act: Act) -> int:
        self._prune_if_due()
        if act.kind == "query":
            for last in self._table.latest(act.member, "query", _ONE_EDIT, 1):
                if _is_of_same_call(last, act) and _is_covered(last, act):
                    self._table.repeat(last.id, act.detail)
                    return last.id
        return self._table.add(act, "started")

    def _refuse(self, act: Act) -> None:
        with suppress(HullError), self._journal.transaction():  # on a full disk, the refusal is still the answer
            self._prune_if_due()
            recent = self._table.latest(act.member, "refusal", _HOUR, _MOST_REFUSALS + 1)
            if len(recent) >= _MOST_REFUSALS:
                act = replace(act, action="(various)", subject="", detail="Too many refusals to list each.")
            if same := [each for each in recent if _is_of_same_call(each, act) and each.detail == act.detail]:
                self._table.repeat(same[0].id, act.detail)
            else:
                self._table.add(act, "refused")

    def _streamed(self, entry: int, pieces: Iterator[Any]) -> Iterator[Any]:
        with self._noting_failure(entry):
            yield from pieces
        self._finish(entry, "ok")

    @contextmanager
    def _noting_failure(self, entry: int | None) -> Iterator[None]:
        """An error's text is left out, since it may quote data."""
        try:
            yield
        except Exception as error:
            self._finish(entry, "cancelled" if isinstance(error, CancelledError) else "failed")
            raise

    def _finish(self, entry: int | None, outcome: str) -> None:
        if entry:
            with suppress(HullError):  # the work is done, and a full disk must not say otherwise
                self._table.finish(entry, outcome)


def _outcome(result: object) -> str:
    if isinstance(result, Run):
        return f"run {result.id}: {result.status}"
    if isinstance(result, dict):  # the changes of an apply, by name
        return f"{len(result):,} changed"
    return f"revision {result.number}" if isinstance(result, Revision) else "ok"


def _is_of_same_call(entry: AuditEntry, act: Act) -> bool:
    return (entry.via, entry.action, entry.subject) == (act.via, act.action, act.subject)


def _is_covered(last: AuditEntry, act: Act) -> bool:
    """Whether a query's entry may replace the last: it is the same, or the next live preview of one being typed.

    No word of a preview that gave rows is lost, so a harmless query cannot hide the one before it.
    """
    if last.detail == act.detail:
        return True
    if not act.action.endswith(("preview", "first_rows")):
        return False
    words = set(re.findall(r"\w+|\*", act.detail))
    return last.outcome in ("failed", "cancelled") or set(re.findall(r"\w+|\*", last.detail)) <= words
