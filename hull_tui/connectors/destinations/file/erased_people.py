"""Saying which files may still hold an erased person."""

import os
from pathlib import Path

from hull_tui.connectors.destinations.erased_people import deletion_waits
from hull_tui.connectors.destinations.file import FileExporter
from hull_tui.connectors.destinations.file.file_names import located
from hull_tui.connectors.destinations.file.written_files import WrittenFiles
from hull_tui.connectors.kind import Advice
from hull_tui.journal import Journal
from hull_tui.messages import Message


def outdated_file(journal: Journal, name: str) -> str:
    """The path of the exporter's last file, if that is still there and older than an erasure."""
    last = journal.runs.bookmark(name)
    is_older = "path" in last and last["erasures"] != journal.outbox.erasures()
    return last["path"] if is_older and os.path.lexists(last["path"]) else ""


def advise_on_erasures(advice: Advice, journal: Journal, name: str, settings: FileExporter) -> None:
    if path := outdated_file(journal, name):
        is_replaced = path == str(located(settings.path))
        cure = "The next run that succeeds replaces it." if is_replaced else "Delete it yourself."
        advice.warnings.append(
            Message("holds_erased", f"{path} is older than an erasure, and may hold that data. {cure}")
        )


def files_that_may_hold_people(journal: Journal, workspace: Path) -> list[Message]:
    """A message for each file that hull wrote and that is still there, which says how an erased person leaves it."""
    exporters = journal.revisions.current(FileExporter)
    writers = {
        path: each.connector for path, each in WrittenFiles(workspace).entries().items() if os.path.lexists(path)
    }
    for name, settings in exporters.items():
        # A first run that is under way may have read the person, and has no file yet.
        if any(not run.finished for run in journal.runs.own(name, 1, dry_too=False)):
            writers.setdefault(str(located(settings.path)), name)
    told = []
    for path, name in sorted(writers.items()):
        if name in exporters and path == str(located(exporters[name].path)):
            told.append(_until_next_run(journal, name, exporters[name], path))
        else:
            text = f"{name} once wrote {path}." if name else f"A result was saved to {path}."
            told.append(Message("delete_by_hand", f"{text} Delete the person there yourself.", facts={"name": name}))
    return told


def _until_next_run(journal: Journal, name: str, settings: FileExporter, path: str) -> Message:
    text, facts = f"{path} may hold them until the next run of {name}, which replaces it.", {"name": name}
    if any(run.status == "failed" for run in journal.runs.own(name, 1, dry_too=False)):
        return Message(
            "deletion_waits", f"{text} Its last run failed: mend it, or delete the file.", "read_logs", facts
        )
    return deletion_waits(journal, name, settings, text)
