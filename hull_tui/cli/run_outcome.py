"""Carrying out a run for a terminal: a progress bar, then its outcome."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from hull_tui.api import AlreadyRunningError, Cancel, HullError, UsageError, printable
from hull_tui.cli.common import open_workspace
from hull_tui.cli.output import say, show, show_json
from hull_tui.cli.remedies import worded
from hull_tui.cli.reports import report_as_json, show_report
from hull_tui.cli.requests import show_requests

if TYPE_CHECKING:
    from hull_tui.api.values import Progress, Run
    from hull_tui.api.workspace import Workspace

OnProgress = Callable[["Progress"], None]


@contextmanager
def before_a_run(name: str | None, as_json: bool) -> Iterator[None]:
    """With --json, a failure in the block prints an object, as a run's does."""
    try:
        yield
    except HullError as error:
        if as_json:
            show_json({"connector": name, "run": None, "status": "failed", "error": worded(error)})
        raise


def workspace_for_run(name: str | None, as_json: bool) -> "Workspace":
    with before_a_run(name, as_json):
        return open_workspace()


def perform(
    workspace: "Workspace",
    name: str,
    start: Callable[[OnProgress], "Run"],
    as_json: bool,
    counted: Sequence[str] = (),
    cancel: Cancel | None = None,
) -> int:
    """Do a run, print its outcome and return the exit status. `counted` replaces the connector's usual counts."""
    from dataclasses import asdict

    from hull_tui.api.values import LogFilter

    result: dict[str, object] = {"connector": name or None, "run": None, "status": "failed"}
    context = name and f"{name}: "
    try:
        with progress_bar(name) as on_progress:
            run = start(on_progress)
        requests = workspace.destinations.due_requests(run.id, cancel or Cancel()) if run.dry else []
    except HullError as error:
        result["error"], exit_status = worded(error), error.exit_status
        # A refusal names what it is about.
        context = "" if isinstance(error, UsageError | AlreadyRunningError) else context
    else:
        result |= report_as_json(run) | ({"requests": [asdict(each) for each in requests]} if requests else {})
        exit_status = int(run.status != "ok")
        for line in workspace.activity.logs(LogFilter(run=run.id, level="warning")):
            if line.message != run.failure:
                say(f"Warning: {worded(line.message)}")
        if not as_json and not exit_status:
            show(f"{name}: {run.summary}. {'Dry run' if run.dry else 'Run'} {run.id} took {run.seconds:.1f} s.")
            if run.dry:
                show_report(run)
                show_requests(requests)
    if exit_status:
        with suppress(HullError):  # the name may be no connector's
            result |= dict.fromkeys(counted or workspace.connector(name).counted, 0)
        say(f"Error: {context}{result['error']}")
    if as_json:
        show_json(result)
    return exit_status


@contextmanager
def progress_bar(name: str, unit: str = "rows") -> Iterator[OnProgress]:
    if not sys.stderr.isatty():
        yield lambda progress: say(f"{name}: {progress.phase}…") if progress.is_waiting else None
        return
    from rich import progress as rich
    from rich.console import Console

    label, rows = rich.TextColumn("{task.description}", markup=False), rich.TextColumn("{task.completed:,.0f} " + unit)
    columns = (rich.SpinnerColumn(), label, rich.BarColumn(), rows, rich.TimeElapsedColumn())
    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(printable(name), total=None)

        def update(progress: "Progress") -> None:
            # Only a guess that still holds is shown; otherwise the bar pulses.
            bar.tasks[0].total = progress.expected if (progress.expected or 0) > progress.rows else None
            bar.update(task, description=f"{printable(name)}: {progress.phase}", completed=progress.rows)

        yield update
