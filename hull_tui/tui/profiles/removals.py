"""Taking a person or an attribute out of the hub for good, and lifting the block that an erasure leaves."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from rich.console import Group
from rich.text import Text
from textual.widget import Widget

from hull_tui.api import Cancel
from hull_tui.api.removals import DroppedAttribute, Erasure
from hull_tui.api.values import AttributeSummary
from hull_tui.tui.profiles.key_prompt import KeyPrompt
from hull_tui.tui.state import State
from hull_tui.tui.state.jobs import Job
from hull_tui.tui.text import advice, block, cell, counted, heading
from hull_tui.tui.theme import WARN
from hull_tui.tui.widgets.dialog import Confirm, Interruption, Notice
from hull_tui.tui.widgets.frame import HUB_IS_BUSY

Result = TypeVar("Result", Erasure, DroppedAttribute)


def offer_erasing(widget: Widget, state: State, hull_id: int, name: str) -> None:
    removals = state.workspace.removals

    def ask(plan: Erasure) -> None:
        question = Group(
            block(f"This removes the profile, its history and {counted(plan.events, 'event')}. It cannot be undone."),
            *_warning(plan),
            *_listed("Later imports will refuse", [cell(each) for each in plan.identifiers]),
            *_destinations(plan),
        )
        # It opens when the hub has answered, by which time other keys may be on their way.
        Interruption(f"Erase {name}?", question, "Erase", danger=True).ask(widget.app, erase)

    def erase() -> None:
        _remove(widget, state, f"Erasing {name}", "Erased", partial(state.backend.erase, hull_id), outcome)

    def outcome(done: Erasure) -> list[Text]:
        gone = block(f"The person is gone from the hub, with {counted(done.events, 'event')}.")
        return [gone, *_warning(done), *_destinations(done)]

    Job(widget).start(
        lambda cancel: removals.erase(hull_id, cancel, dry=True, on_wait=lambda: widget.notify(HUB_IS_BUSY)), ask
    )


def offer_erasing_by_key(widget: Widget, state: State) -> None:
    def find(key: str, cancel: Cancel, on_wait: Callable[[], None]) -> tuple[int, str]:
        return state.workspace.removals.find_erasable(key, cancel, on_wait), key[:60]

    purpose = "This also finds a person whom an import has removed, and whose past is still kept for an undo."
    prompt = KeyPrompt("Erase whom?", purpose, "find", find)
    widget.app.push_screen(prompt, lambda found: offer_erasing(widget, state, *found) if found else None)


def offer_unblocking(widget: Widget, state: State) -> None:
    def tell(left_to_do: str | None) -> None:
        if left_to_do:
            widget.notify(left_to_do, title="Unblocked")

    purpose = "Imports and the Firehose will accept an erased person again, under all their ids and addresses."
    widget.app.push_screen(KeyPrompt("Unblock whom?", purpose, "unblock", state.workspace.removals.unblock), tell)


def offer_dropping(widget: Widget, state: State, entity: str, attribute: AttributeSummary) -> None:
    removals, name = state.workspace.removals, attribute.name

    def drop() -> None:
        _remove(widget, state, f"Dropping {name}", "Dropped", partial(removals.drop_attribute, entity, name), outcome)

    def outcome(done: DroppedAttribute) -> list[Text]:
        return [block(done.summary), *_warning(done)]

    question = block(
        f"This removes {counted(attribute.filled, 'value')} from all {entity}, and the attribute's history."
        " It cannot be undone."
    )
    Confirm(f"Drop {name}?", question, "Drop", danger=True).ask(widget.app, drop)


def _remove(
    widget: Widget,
    state: State,
    doing: str,
    title: str,
    work: Callable[[Cancel], Result],
    outcome: Callable[[Result], list[Text]],
) -> None:
    def report(result: Result) -> None:
        traces = [Text(), advice(result.traces, WARN, "▲ ")] if result.traces else []
        widget.app.push_screen(Notice(title, Group(*outcome(result), *traces)))
        state.refresh()

    widget.notify("Removing it, and writing the hub's file anew…", timeout=2)
    job = state.removals[doing] = Job(widget, state.backend.outlives_front)
    job.start(work, report)


def _warning(result: Erasure | DroppedAttribute) -> list[Text]:
    return [block(f"\n▲ {result.warning}", WARN)] if result.warning else []


def _destinations(erasure: Erasure) -> list[Text]:
    return _listed("Elsewhere", [*map(advice, erasure.destinations)] or [block("Nothing has been delivered anywhere.")])


def _listed(title: str, lines: list[Text]) -> list[Text]:
    return [Text(), heading(title), *lines] if lines else []
