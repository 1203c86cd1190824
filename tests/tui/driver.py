"""Using the app as a person does: keys go in, and text comes out on the screen."""

import asyncio
import threading
import time
from contextlib import asynccontextmanager, closing, contextmanager

from textual import events
from textual.keys import _character_to_key

from hull_tui.api.backend import LocalBackend
from hull_tui.api.server_backend import ServerBackend
from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.tui.app import HullApp
from hull_tui.tui.state import scheduler
from tests.ways import Guard, as_oneself

PATIENCE_SECONDS = 30
WAY = "local"  # the fixture `way` sets it
SMALL, LARGE = (80, 24), (160, 48)


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        for key in keys:
            await self._catch_up()
            # Pilot's own press waits for the processor to idle, which on a busy machine takes long.
            self.app.post_message(events.Key(_character_to_key(key), key) if len(key) == 1 else events.Key(key, None))
            await self._settle()

    async def _catch_up(self):
        """A save's toast shows before the lists are read again, and no person is quick enough to act in between."""
        deadline = time.monotonic() + 1  # a test may have stalled the server
        while self.app.main and self.app.main.state._reading.running and time.monotonic() < deadline:
            await asyncio.sleep(0.002)

    async def _settle(self):
        """Until a key has bubbled all the way up, the next one could overtake it."""
        await self.pilot.pause(0)
        while self.app.is_running and not self.app._exception and self._is_busy():
            await asyncio.sleep(0.001)
        await self.pilot.pause(0)

    def _is_busy(self):
        holds_keys = self.app._released is not None or bool(self.app._held)
        return holds_keys or any(node.message_queue_size for node in (self.app, *self._focus_chain()))

    def _focus_chain(self):
        return (self.app.focused or self.app.screen).ancestors_with_self

    async def type(self, text):
        await self.press(*text)

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self._settle()

    async def click(self, text):
        await self.sees(text)
        y, line = next((y, line) for y, line in enumerate(self.screen.splitlines()) if text in line)
        await self.pilot.click(offset=(line.index(text), y))

    async def write_query(self, text):
        await self.press("f7")  # selects all
        await self.paste(text)

    async def until(self, condition, what="the condition"):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if self.app._exception:
                raise self.app._exception
            assert time.monotonic() < deadline, f"Waited in vain for {what}:\n{self.screen}"
            await asyncio.sleep(0.03)

    async def add(self, title):
        """Open the gallery, and choose the tile with this title."""
        await self.press("n")
        await self.sees("Add a connector")
        for _ in range(50):
            if self.app.focused.template.title == title:
                break
            await self.press("right")
        await self.press("enter")

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts), texts)

    async def sees_no(self, text):
        await self.until(lambda: text not in self.screen, f"{text!r} to go")

    async def save(self, message):
        await self.sees("^s Save")
        await self.press("ctrl+s")
        await self.sees("enter save")
        await self.paste(message)
        await self.press("enter")


@asynccontextmanager
async def using(workspace, size=SMALL):
    """The app on that workspace, in the test's way. A connection from `team.connect` is used as it is."""
    with _backend_of(workspace) as backend:
        async with using_backend(backend, size) as user:
            yield user


@asynccontextmanager
async def using_backend(backend, size=SMALL, signs=("Last run", "Recent revisions", "Welcome")):
    faults = []
    app = HullApp(Guard(backend, faults))
    async with app.run_test(size=size, notifications=True) as pilot:
        user = User(app, pilot)
        await user.until(lambda: any(each in user.screen for each in signs), "the first screen")
        yield user
    assert faults == []


@contextmanager
def _backend_of(workspace):
    if not isinstance(workspace, Workspace):
        with closing(ServerBackend(workspace.url, "unused")) as backend:
            backend.workspace.close()
            backend.workspace = workspace
            yield backend
    elif WAY == "local":
        yield LocalBackend(workspace)
    else:
        with as_oneself(workspace) as login, _scheduling(workspace), closing(ServerBackend(*login)) as backend:
            backend.drafts = workspace.folder.with_name("laptop")  # the same after a restart, though the port is not
            yield backend


@contextmanager
def _scheduling(workspace):
    """The server's scheduler, which starts as late as the TUI's own."""
    cancel = Cancel()
    timer = threading.Timer(scheduler.HEAD_START_SECONDS, workspace.scheduler.run, [cancel, lambda event: None])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        cancel.request()
        timer.join()
