"""Merging and splitting profiles by hand. Each is a run of the workspace itself, so it has a dry run and an undo."""

from collections.abc import Callable
from contextlib import suppress

from hull_tui.api.calls import OnProgress, ignore
from hull_tui.api.operations import operation
from hull_tui.cancel import Cancel
from hull_tui.connectors.hub_change import change_hub
from hull_tui.connectors.runner import Job, Runner
from hull_tui.errors import UsageError
from hull_tui.hub import Hub
from hull_tui.hub.queries.provenance import profile_summary
from hull_tui.hub.repairs import merge_by_hand, split_by_hand
from hull_tui.hub.sql.literals import literal
from hull_tui.hub.store.commits import Commit, Outcome
from hull_tui.hub.store.lookup import UnknownKeyError, find_one, identifiers_sql, parse_key
from hull_tui.hub.store.schema import ENTITIES
from hull_tui.journal.runs import Run, RunMode
from hull_tui.settings.model import Incoming, Limits


class Repairs:
    def __init__(self, hub: Hub, runner: Runner) -> None:
        self._hub = hub
        self._runner = runner

    @operation("viewer")
    def find_pair(self, first: str, second: str, only: str | None, cancel: Cancel) -> tuple[str, int, int]:
        """The entity that has both keys, and their hull_ids."""
        found = []
        with self._hub.session(cancel) as session:
            for name in [only] if only else ENTITIES:
                with suppress(UnknownKeyError):
                    found.append((name, find_one(session, first, name)[1], find_one(session, second, name)[1]))
            if not found:
                find_one(session, first, only), find_one(session, second, only)
                raise UsageError("A user and an account cannot be merged.")
        if len(found) > 1:
            raise UsageError(f"Both users and accounts have {first} and {second}.", remedy="choose_entity")
        return found[0]

    @operation("viewer")
    def find_id(self, key: str, only: str | None, cancel: Cancel) -> tuple[str, int, str]:
        """The entity and the hull_id of the profile that has this id beside others, and the id's clean spelling."""
        found = []
        with self._hub.session(cancel) as session:
            for entity in [ENTITIES[only]] if only else ENTITIES.values():
                clean = literal(parse_key(session, entity, key).get("external_id"))
                held = identifiers_sql(entity, "external_id", "other_ids")
                found += session.run(
                    f"SELECT '{entity.name}', hull_id, external_id, other_ids FROM {held} WHERE external_id = {clean}"
                )
        if not found:
            raise UsageError(f"No profile has the id {key}.", "Give one of its hull_external_ids, with the prefix.")
        if len(several := [each for each in found if each[3]]) > 1:
            raise UsageError(f"Both a user and an account have the id {key}.", remedy="choose_entity")
        name, hull_id, external_id, _ = (several or found)[0]
        return name, hull_id, external_id

    @operation("analyst", "run")
    def merge(
        self,
        entity: str,
        survivor: int,
        loser: int,
        cancel: Cancel,
        dry: bool = False,
        on_progress: OnProgress = ignore,
    ) -> Run:
        def change(commit: Commit) -> Outcome:
            session, kind = commit.session, ENTITIES[entity]
            before = [
                profile_summary(session, kind, survivor, "survives"),
                profile_summary(session, kind, loser, "merges in"),
            ]
            bookmark = merge_by_hand(commit, kind, survivor, loser)
            return Outcome(
                {"merged": 1}, bookmark, {"profiles": [*before, profile_summary(session, kind, survivor, "result")]}
            )

        return self._run("merge", change, cancel, dry, on_progress)

    @operation("analyst", "run")
    def split(
        self,
        entity: str,
        hull_id: int,
        external_id: str,
        cancel: Cancel,
        dry: bool = False,
        on_progress: OnProgress = ignore,
    ) -> Run:
        def change(commit: Commit) -> Outcome:
            session, kind = commit.session, ENTITIES[entity]
            before = profile_summary(session, kind, hull_id, "before")
            bookmark = split_by_hand(commit, kind, hull_id, external_id)
            after = [
                profile_summary(session, kind, each, role)
                for each, role in zip(bookmark["split"], ("stays", "new"), strict=True)
            ]
            return Outcome({"split": 1}, bookmark, {"profiles": [before, *after]})

        return self._run("split", change, cancel, dry, on_progress)

    def _run(
        self, mode: RunMode, change: Callable[[Commit], Outcome], cancel: Cancel, dry: bool, on_progress: OnProgress
    ) -> Run:
        def work(job: Job) -> Outcome:
            def configured(commit: Commit) -> Outcome:
                commit.writers.configured("", "", job.journal.revisions.current(Incoming))
                return change(commit)

            with job.hub_turn() as session:
                return change_hub(job, session, configured)

        return self._runner.run(Limits.kind, 0, mode, dry, cancel, on_progress, work)
