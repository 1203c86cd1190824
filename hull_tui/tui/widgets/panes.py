"""What areas and tabs are made of."""

import asyncio
from collections.abc import Callable
from typing import ClassVar

from textual import events
from textual.binding import Binding
from textual.containers import Container
from textual.widget import AwaitMount, Widget

from hull_tui.tui.keys import Bindings, applies
from hull_tui.tui.state import State

_LOOKS, _LOOK_SECONDS = 20, 0.05
_MOST_KEPT = 6  # a hidden pane still costs its share of every change of style


class Pane(Container):
    """A part of the screen that keeps itself current while it is on view."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state

    def on_mount(self) -> None:
        self.state.refreshed.subscribe(self, lambda _: self._reload_if_on_view())

    def on_show(self) -> None:
        self._reload_if_on_view()

    def reload(self) -> None:
        """Read the pane's data again. Called when it comes into view, and then about once a second."""

    def enter(self) -> None:
        """Take the focus."""
        focus_within(self)

    def at_stake(self) -> list[str]:
        """What it holds that quitting would lose."""
        return []

    def perform_when_ready(self, action: str) -> None:
        """Run an action once the pane has loaded.

        A pane that has just come into view may still be reading what the action applies to.
        """

        async def perform() -> None:
            for _ in range(_LOOKS):
                if not self.has_focus_within:  # the user has gone on
                    return
                if applies(self, action):
                    await self.app.run_action(action, self)
                    return
                await asyncio.sleep(_LOOK_SECONDS)
            self.notify("That does not apply to what is chosen here.", timeout=3)

        self.run_worker(perform())

    def _reload_if_on_view(self) -> None:
        if self.is_attached and self.state.readings and all(node.display for node in self.ancestors_with_self):
            self.reload()


class Split(Pane):
    """A `.master` list beside a `.detail`, which has a narrow screen to itself while it has the focus."""

    BINDINGS: ClassVar[Bindings] = [Binding("escape", "back", "Back", tooltip="Back to the list")]

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self.set_class(self.query_children(".detail").first() in event.widget.ancestors_with_self, "-open")
        self.refresh_bindings()

    def enter(self) -> None:
        self.remove_class("-open")
        focus_within(self.query_children(".master").first())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "back" or self.has_class("-open")

    def action_back(self) -> None:
        self.enter()


class Deck(Container):
    """Shows one pane of several. Each is built when first asked for, and the latest few keep their place."""

    def __init__(self) -> None:
        super().__init__()
        self.current: Pane | None = None
        self._panes: dict[str, tuple[Pane, AwaitMount]] = {}

    async def show(self, key: str, build: Callable[[], Pane]) -> Pane:
        """While the screen is closing, nothing is mounted any more, and the pane stays detached."""
        if key not in self._panes:
            pane = build()
            self._panes[key] = pane, self.mount(pane) if self.is_attached else AwaitMount(self, [])
        pane, mounted = self._panes[key] = self._panes.pop(key)
        if len(self._panes) > _MOST_KEPT:
            self._panes.pop(next(iter(self._panes)))[0].remove()
        self.current = pane
        for each, _ in self._panes.values():
            each.display = each is pane
        await mounted
        return pane


def focus_within(container: Widget) -> None:
    """Focus the first widget on view that is not a list's filter, where the next command would be typed as text."""
    for widget in container.walk_children(Widget, with_self=True):
        if widget.has_class("filter"):
            continue
        if widget.focusable and all(node.display for node in widget.ancestors_with_self):
            # At once, unlike `focus`, so that the next key already goes there.
            container.screen.set_focus(widget)
            return
