"""Merging and splitting by hand: choose whom, see a dry run, and agree."""

from collections.abc import Callable
from functools import partial

from rich.text import Text
from textual.widget import Widget

from hull_tui.api import Cancel
from hull_tui.api.calls import OnProgress
from hull_tui.api.values import Identifier, ProfileRow, Run
from hull_tui.tui.activity.dry_run import DryRunDialog
from hull_tui.tui.profiles.detail import Link, known_as
from hull_tui.tui.profiles.picker import ProfilePicker
from hull_tui.tui.state import State
from hull_tui.tui.text import cell, dotted
from hull_tui.tui.theme import MUTED
from hull_tui.tui.widgets.chooser import Choose


def offer_merging(widget: Widget, state: State, profile: Link) -> None:
    def picked(other: ProfileRow | None) -> None:
        if other:
            offer_merging_among(
                widget, state, profile.entity, {row.hull_id: known_as(row) for row in (profile.row, other)}
            )

    widget.app.push_screen(ProfilePicker(f"Merge {profile.title} with whom?", state.workspace, profile), picked)


def offer_merging_among(widget: Widget, state: State, entity: str, profiles: dict[int, Text]) -> None:
    """Merge two of these profiles, each given by its hull_id."""
    entries = {str(hull_id): dotted(text, f"{entity}/{hull_id}", style=MUTED) for hull_id, text in profiles.items()}

    def choose_loser(survivor: str) -> None:
        others = {key: text for key, text in entries.items() if key != survivor}
        if len(others) == 1:
            rehearse(survivor, *others)
        else:
            Choose("Which one merges into it?", others).ask(widget.app, partial(rehearse, survivor))

    def rehearse(survivor: str, loser: str) -> None:
        merge = partial(state.workspace.repairs.merge, entity, int(survivor), int(loser))
        _rehearse(widget, state, "Merge", f"Merge {entity}/{loser} into {entity}/{survivor}", "merges them", merge)

    Choose("Which profile survives?", entries).ask(widget.app, choose_loser)


def offer_splitting(widget: Widget, state: State, profile: Link, ids: list[Identifier]) -> None:
    def rehearse(external_id: str) -> None:
        split = partial(state.workspace.repairs.split, profile.entity, profile.row.hull_id, external_id)
        _rehearse(widget, state, "Split", f"Split {external_id} off {profile.title}", "splits it off", split)

    # The leading id comes last, since it is the one that usually stays.
    entries = {
        each.value: dotted(cell(each.value, 40), f"from {each.suppliers}", each.note, style=MUTED)
        for each in sorted(ids, key=lambda each: each.role == "leading")
    }
    Choose("Which id gets a profile of its own?", entries).ask(widget.app, rehearse)


def _rehearse(
    widget: Widget, state: State, noun: str, title: str, verb: str, repair: Callable[[Cancel, bool, OnProgress], Run]
) -> None:
    def perform(agreed: bool | None) -> None:
        if agreed:
            state.running.repair(noun, lambda cancel, report: repair(cancel, False, report))

    dialog = DryRunDialog(title, verb, state.workspace, lambda cancel, report: repair(cancel, True, report))
    widget.app.push_screen(dialog, perform)
