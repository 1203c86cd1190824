"""Running the workspace's scheduler, or following a server's, for as long as the interface is open."""

import asyncio

from textual.dom import DOMNode

from hull_tui.api.backend import Backend
from hull_tui.api.scheduler import ScheduleEvent
from hull_tui.api.values import SCHEDULER, Member
from hull_tui.tui.state.active_runs import Running
from hull_tui.tui.state.jobs import Job

HEAD_START_SECONDS = 2.0  # its upkeep loads the hub, which would hold up the first screen


async def keep_scheduling(owner: DOMNode, backend: Backend, running: Running, me: Member) -> None:
    """As a worker of `owner`, have the header show the runs. Each failure of a scheduled one interrupts once."""
    told: set[tuple[str, str]] = set()

    def take(event: ScheduleEvent) -> None:
        running.follow(event, me)
        run = event.run if event.run and event.run.author == SCHEDULER.name else None
        name, failure = (run.connector, run.failure) if run and run.status != "cancelled" else ("", event.problem)
        if failure and (name, failure.text) not in told:
            told.add((name, failure.text))
            running.report_failure("Scheduled run", name, failure)

    def on_event(event: ScheduleEvent) -> None:
        owner.call_later(take, event)

    await asyncio.sleep(HEAD_START_SECONDS)
    job = Job(owner)
    job.start(lambda cancel: backend.attend(cancel, on_event), lambda _: None)
    try:
        await asyncio.Event().wait()
    finally:
        job.drop()
