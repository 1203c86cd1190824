"""A workspace on a team's server. Files go up and come down, and this machine keeps only drafts."""

import hashlib
import os
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import cast

from hull_tui.api.backend import Backend
from hull_tui.api.calls import OnProgress, OnWait, ignore
from hull_tui.api.drafts import Mentions, blank_in_drafts, forget_histories
from hull_tui.api.folder import default_folder
from hull_tui.api.queries import Ending, SavedFile
from hull_tui.api.remote import connect
from hull_tui.api.remote.connection import checked_url
from hull_tui.api.removals import Erasure
from hull_tui.api.scheduler import OnEvent, ScheduleEvent
from hull_tui.api.uploads import PIECE_BYTES, Upload, UploadedFile, check_limits
from hull_tui.cancel import Cancel
from hull_tui.connectors.destinations.file.target import Target
from hull_tui.connectors.runner import Progress
from hull_tui.connectors.sources.file.paths import fingerprint, format_of, matching_files
from hull_tui.errors import CancelledError, HullError, NotAllowedError, SettingsError, UsageError
from hull_tui.hub.queries.profiles import ProfileList
from hull_tui.journal.runs import Run
from hull_tui.messages import Message
from hull_tui.settings.declaration import build, declared, flatten
from hull_tui.settings.model import Settings
from hull_tui.settings.readers import FilePath, expanded

POLL_SECONDS = 1.0
ON_SERVER = "server:"  # before a path to import, says that the file is there already
_IN_FULL = "That path is on the server, so write it in full, starting with /."


class ServerBackend(Backend):
    outlives_front = True

    def __init__(self, url: str, token: str) -> None:
        self.server = self.place = checked_url(url)
        self.workspace = connect(self.server, token)
        self.drafts = default_folder().with_name("drafts") / hashlib.sha256(self.server.encode()).hexdigest()[:16]
        self._uploading = threading.Lock()  # a preview and its completions want the same file at once

    def file_to_import(self, path: str, cancel: Cancel, on_progress: OnProgress = ignore) -> str:
        if path.startswith(ON_SERVER):
            return _in_full(path.removeprefix(ON_SERVER))
        try:
            files = matching_files(path)
        except HullError as error:
            where = f"It is looked for on this machine. For a path on the server, write {ON_SERVER} before it."
            raise HullError(error.message, f"{error.hint} {where}") from None
        format_of(files)
        uploads, upload = self.workspace.uploads, Upload(os.path.normpath(expanded(path).absolute()), fingerprint(path))
        with self._uploading:
            if there := uploads.find(upload):
                return there
            self._send(upload, files, cancel, on_progress)
            if fingerprint(path) != upload.version:
                raise HullError(f"{path} changed while it was being uploaded.", "Try again.")
            return uploads.finish(upload)

    def from_file(self, named: Mapping[str, Settings], file: Path) -> dict[str, Settings]:
        for name, settings in named.items():
            try:
                _check_paths(settings)
            except SettingsError as error:
                raise error.prefixed(f"{file}: [{settings.section}.{name}] ") from None
        return dict(named)

    def with_files(
        self, settings: Settings, saved: Settings, cancel: Cancel, on_progress: OnProgress = ignore
    ) -> Settings:
        values, before = flatten(settings), flatten(saved)
        for each in declared(type(settings)):
            is_read = isinstance(each.reader, FilePath) and each.reader.endings
            if is_read and values[each.key] not in ("", before.get(each.key)):
                values[each.key] = self.file_to_import(values[each.key], cancel, on_progress)
        ready = build(type(settings), values)
        _check_paths(ready)
        return ready

    def save_result(
        self, what: str | ProfileList, path: str, cancel: Cancel, replace: bool, bom: bool, on_wait: OnWait
    ) -> SavedFile:
        self.drafts.mkdir(0o700, parents=True, exist_ok=True)
        target = Target(self.drafts, path, replace=replace)
        target.check()
        descriptor, partial = tempfile.mkstemp(".partial", ".hull-", target.path.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                for piece in self.workspace.queries.download(what, cast(Ending, target.ending), cancel, bom, on_wait):
                    file.write(piece.data)
                if file.tell() != piece.size:
                    raise HullError("The download is incomplete, so nothing was saved.", "Try again.")
                file.flush()
                os.fsync(file)
            target.check()  # again, since downloading takes a while
            Path(partial).replace(target.path)
        finally:
            Path(partial).unlink(missing_ok=True)
        return SavedFile(str(target.path), piece.rows, piece.warnings)

    def back_up(self, folder: str, cancel: Cancel, on_wait: OnWait) -> str:
        self.workspace.back_up(_in_full(folder), cancel, on_wait)
        return f"{folder} on the server"

    def erase(self, hull_id: int, cancel: Cancel, on_wait: OnWait = ignore) -> Erasure:
        erasure = self.workspace.removals.erase(hull_id, cancel, on_wait=on_wait)
        blank_in_drafts(self.drafts, Mentions(erasure.spellings, erasure.own_values))
        return erasure

    def attend(self, cancel: Cancel, on_event: OnEvent) -> None:
        """The server has the scheduler. A lost connection is left for the front's own readings to report."""
        followed: dict[int, Run] = {}
        with suppress(CancelledError, NotAllowedError):
            while True:
                try:
                    self._follow_runs(followed, on_event)
                    self._follow_erasures()
                except NotAllowedError:
                    raise
                except (HullError, OSError):
                    pass
                cancel.sleep(POLL_SECONDS)

    def send_alerts(self, cancel: Cancel, about_to_run: Sequence[str], post: bool) -> Message | None:
        return None  # the server's scheduler does

    def _send(self, upload: Upload, files: list[Path], cancel: Cancel, on_progress: OnProgress) -> None:
        """Send what the server lacks, so that an upload which was cut short goes on where it stopped."""
        uploads, listed = self.workspace.uploads, [UploadedFile(file.name, file.stat().st_size) for file in files]
        check_limits(listed)
        arrived, total = uploads.begin(upload, listed), sum(each.size for each in listed)
        sent = sum(arrived)
        for number, (path, each) in enumerate(zip(files, listed, strict=True)):
            with path.open("rb") as file:
                file.seek(arrived[number])
                for offset in range(arrived[number], each.size, PIECE_BYTES):
                    cancel.check()
                    on_progress(Progress("Uploading", sent, total))
                    if len(piece := file.read(wanted := min(PIECE_BYTES, each.size - offset))) < wanted:
                        return  # it has shrunk, which the caller's check reports
                    uploads.put(upload, number, offset, piece)
                    sent += len(piece)

    def _follow_runs(self, followed: dict[int, Run], on_event: OnEvent) -> None:
        activity = self.workspace.activity
        now = {each.run.id: each for each in activity.under_way() if not each.run.dry}
        for number in followed.keys() - now.keys():
            ended = activity.run(number)
            on_event(ScheduleEvent(ended.connector, run=ended))
            del followed[number]
        for number, each in now.items():
            followed[number] = each.run
            on_event(ScheduleEvent(each.run.connector, each.progress, each.run))

    def _follow_erasures(self) -> None:
        """The server no longer knows whom it erased, so any history of queries may name them."""
        mark, count = self.drafts / "erasures", str(self.workspace.removals.count())
        if not mark.exists() or mark.read_text() != count:
            self.drafts.mkdir(0o700, parents=True, exist_ok=True)
            if count != "0":
                forget_histories(self.drafts)
            mark.write_text(count)


def _check_paths(settings: Settings) -> None:
    """A relative path would count from a folder of this machine, which the server does not have."""
    values = flatten(settings)
    for key, anchored in flatten(settings.anchored(Path("/"))).items():
        if Path(str(anchored)) != Path(str(values[key])):
            raise SettingsError(f"{values[key]} is a relative path.", _IN_FULL, key)


def _in_full(path: str) -> str:
    if not (PurePosixPath(path).is_absolute() or path.startswith("~")):
        raise UsageError(f"{path} is a relative path.", _IN_FULL)
    return path
