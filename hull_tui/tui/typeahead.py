"""Keys that arrive faster than they are handled, from a macro, a slow link or a quick typist."""

import asyncio
from collections import deque
from contextlib import suppress

from textual import events
from textual.app import App
from textual.dom import DOMNode

_PATIENCE_SECONDS = 1.0  # a widget that is busy or closing must not hold the keyboard
_MOST_ROUNDS = 8


class KeysInOrder(App[None], inherit_bindings=False):
    """Holds each key back until the one before has had its effect.

    Textual sends a key to whatever has the focus when it arrives, while the key that moves the focus or opens a
    dialog may still be on its way up to its binding.
    """

    def __init__(self) -> None:
        super().__init__()
        self._held: deque[events.Event] = deque()
        self._arrivals = asyncio.Semaphore(0)
        self._released: events.Event | None = None

    @property
    def next_key(self) -> str:
        """The one that waits behind the key being handled, if any."""
        return self._held[0].key if self._held and isinstance(self._held[0], events.Key) else ""

    def on_mount(self) -> None:
        self.run_worker(self._release_keys())

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded and event is not self._released:
            self._held.append(event)
            self._arrivals.release()
        elif event is not self._released or self.screen_stack:  # a held key may outlast the last screen
            await super().on_event(event)

    async def _release_keys(self) -> None:
        while True:
            await self._arrivals.acquire()
            self._released = self._held.popleft()
            self.post_message(self._released)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._settle(), _PATIENCE_SECONDS)
            self._released = None

    async def _settle(self) -> None:
        """Follow the key up from the focus, and then whatever it has set off, until the focus rests."""
        await _caught_up(self)
        for _ in range(_MOST_ROUNDS):
            chain = self._focus_chain()
            for node in chain:
                await _caught_up(node)
            await asyncio.sleep(0)
            if chain == self._focus_chain() and not any(node.message_queue_size for node in chain):
                return

    def _focus_chain(self) -> list[DOMNode]:
        return (self.focused or self.screen).ancestors_with_self if self.screen_stack else []


async def _caught_up(node: DOMNode) -> None:
    """Wait until it has handled every message that it has now."""
    reached = asyncio.Event()
    if node.call_later(reached.set):
        await reached.wait()
