"""Telling a settings file that is older than a colleague's change, and would take it back."""

from itertools import pairwise

from hull_tui.api.concealment import concealed
from hull_tui.journal.revisions import Revision
from hull_tui.settings.diff import Change, diff, line_diff, shown
from hull_tui.settings.model import Limits, Settings

_DEFINING = {"Kind", "Query", "Condition", "URL"}  # with another of these, it is not what was removed


def taken_back(revisions: list[Revision], settings: Settings, author: str) -> list[str]:
    """A sentence for each change by someone else that saving `settings` would undo. `revisions` are newest first."""
    if not revisions:
        return []
    if (current := revisions[0].settings) is None:
        removal, removed = revisions[0], [each.settings for each in revisions if each.settings]
        is_namesake = all(_DEFINING & {change.setting for change in diff(each, settings)} for each in removed)
        return [] if is_namesake or removal.author == author else [_told(removal, f"removed {removal.name}")]
    past = _changes([each for each in revisions if each.settings])
    sentences = []
    for wanted in diff(current, settings):
        for revision, change in past:
            if change.setting != wanted.setting:
                continue
            if revision.author == author:  # who had then seen what came before
                break
            if change.old == wanted.new:
                told = concealed(change)
                values = "" if line_diff(change) else f" from {shown(told.old)} to {shown(told.new)}"
                sentences.append(_told(revision, f"changed {revision.name}'s {change.setting}{values}"))
                break
    return sentences


def _changes(revisions: list[Revision]) -> list[tuple[Revision, Change]]:
    found = [(new, change) for new, old in pairwise(revisions) for change in diff(old.settings, new.settings)]
    first = revisions[-1]
    # The workspace had its default limits before anyone saved them.
    defaults = diff(Limits(), first.settings) if isinstance(first.settings, Limits) else []
    return found + [(first, change) for change in defaults]


def _told(revision: Revision, what: str) -> str:
    return f"{revision.author} {what} in revision {revision.number} ({revision.message})."
