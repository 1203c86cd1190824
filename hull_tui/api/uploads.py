"""Files that members send from their own machines, to import them.

An upload is the folder uploads/SOURCE/VERSION, with a numbered folder for each of its files. SOURCE stands for the
member and the path that they typed, so a newer version of a file finds the connector of the older one.
"""

import hashlib
import json
import os
import re
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from hull_tui.api.folder import DEMO_MARK, UPLOADS
from hull_tui.api.operations import operation
from hull_tui.connectors.health import Connector
from hull_tui.connectors.sources.source import Source
from hull_tui.errors import IF_FULL, HullError, UsageError
from hull_tui.journal import Journal
from hull_tui.messages import Message
from hull_tui.roles import current_member
from hull_tui.settings.declaration import flatten

MOST_BYTES, MOST_FILES = 2_000_000_000, 1000
PIECE_BYTES = 1 << 20
UNUSED_SECONDS = 3600  # long enough for the import that follows a dry run or a preview
_LONGEST_NAME = 255
_MANIFEST = ".files"


@dataclass(frozen=True)
class Upload:
    """Names an upload."""

    source: str  # the path or glob on the sender's machine
    version: str  # any text that differs once those files do


@dataclass(frozen=True)
class UploadedFile:
    name: str
    size: int


class Uploads:
    def __init__(self, folder: Path, journal: Journal) -> None:
        self._folder, self._journal = folder / UPLOADS, journal

    @operation("analyst")
    def find(self, upload: Upload) -> str:
        """The path for a file importer, if the upload is here and whole. Otherwise empty."""
        folder = self._place(upload)
        try:
            paths = _paths(folder, _manifest(folder))
            os.utime(folder)
        except FileNotFoundError:
            return ""
        pattern = Path(upload.source).name  # kept where it still fits, since a new connector is named after it
        if len(paths) == 1 and (paths[0].name == pattern or not fnmatchcase(paths[0].name, pattern)):
            return str(paths[0])
        return str(folder / "*" / (pattern if all(fnmatchcase(each.name, pattern) for each in paths) else "*"))

    @operation("analyst", "change")
    def begin(self, upload: Upload, files: list[UploadedFile]) -> list[int]:
        """Make room for the files. Returns how many bytes of each are here from an earlier try."""
        check_limits(files)
        if (self._folder.parent / DEMO_MARK).exists():
            raise UsageError("This is the demo workspace, which takes no files.", remedy="leave_demo")
        if shutil.disk_usage(self._folder.parent).free < 2 * sum(file.size for file in files):
            raise HullError("The server's disk has too little room for that upload.", IF_FULL)
        folder = self._partial(upload)
        with suppress(FileNotFoundError):
            if _manifest(folder) == files:
                return [path.stat().st_size for path in _paths(folder, files)]
        shutil.rmtree(folder, ignore_errors=True)
        for path in _paths(folder, files):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        (folder / _MANIFEST).write_text(json.dumps([[file.name, file.size] for file in files]))
        return [0] * len(files)

    # It counts as a read since it is safe to repeat, and nothing changes for others until the upload is finished.
    @operation("analyst")
    def put(self, upload: Upload, number: int, offset: int, data: bytes) -> None:
        """Write a piece of a file, which `number` counts from 0. Pieces come in order, and may be repeated."""
        folder, files = self._begun(upload)
        if not 0 <= number < len(files):
            raise UsageError(f"The upload has no file {number}.")
        path = _paths(folder, files)[number]
        if not 0 <= offset <= path.stat().st_size or offset + len(data) > files[number].size:
            raise UsageError("That piece leaves a gap, or goes past the end of its file.")
        with path.open("r+b") as file:
            file.seek(offset)
            file.write(data)
        os.utime(folder)

    @operation("analyst", "change")
    def finish(self, upload: Upload) -> str:
        """Check that all has arrived, and return the path for a file importer."""
        if not self.find(upload):
            folder, files = self._begun(upload)
            for path, file in zip(_paths(folder, files), files, strict=True):
                with path.open("r+b") as written:
                    if written.seek(0, os.SEEK_END) != file.size:
                        raise UsageError(f"Not all of {file.name} has arrived.")
                    os.fsync(written)
            folder.rename(self._place(upload))
        return self.find(upload)

    def _place(self, upload: Upload) -> Path:
        return self._folder / _digest(current_member().name, upload.source) / _digest(upload.version)

    def _partial(self, upload: Upload) -> Path:
        place = self._place(upload)
        return place.with_name(f".{place.name}")  # hidden from globs

    def _begun(self, upload: Upload) -> tuple[Path, list[UploadedFile]]:
        try:
            return self._partial(upload), _manifest(self._partial(upload))
        except FileNotFoundError:
            raise UsageError("That upload was not begun, or has been deleted meanwhile.", "Try again.") from None


def check_limits(files: list[UploadedFile]) -> None:
    if not 0 < len(files) <= MOST_FILES or sum(file.size for file in files) > MOST_BYTES:
        limit = f"An upload has 1 to {MOST_FILES:,} files, of up to {MOST_BYTES / 1e9:g} GB in all."
        raise UsageError(limit, "Compress or split them, or have an admin import them from the server's disk.")
    for file in files:
        is_plain = file.name.strip(".") and file.name.isprintable() and not set(file.name) & set("/\\")
        if not is_plain or len(file.name.encode()) > _LONGEST_NAME or file.size < 0:
            raise UsageError(f"A file cannot be uploaded as {file.name[:80]!r}.", "Give it a plain name.")


def is_upload(path: str) -> bool:
    """Whether the path is an upload's, in any workspace. Its folder is then not on the member's machine."""
    return re.search(rf"/{UPLOADS}(/[0-9a-f]{{16}}){{2}}/", path) is not None


def source_of(workspace: Path, path: str) -> str:
    """What all versions of an upload have in common. Any other path stands for itself."""
    folder = _upload_of(workspace, path)
    return str(folder.parent) if folder else path


def delete_unused(workspace: Path, journal: Journal) -> None:
    """Delete the uploads that no connector has named and nobody has touched for an hour."""
    used = set(_in_use(workspace, journal).values())
    for folder in list((workspace / UPLOADS).glob("*/*")):
        with suppress(FileNotFoundError):
            if folder in used:
                os.utime(folder)  # so a run that is reading it outlasts a newer version
            elif time.time() - folder.stat().st_mtime > UNUSED_SECONDS:
                shutil.rmtree(folder)


def delete_all(workspace: Path, journal: Journal, dry: bool) -> list[Message]:
    """For an erasure, since any upload may hold the person. Returns a message for each connector that loses one."""
    names = [name for name, folder in _in_use(workspace, journal).items() if folder.exists()]
    if not dry and (workspace / UPLOADS).exists():
        shutil.rmtree(workspace / UPLOADS)
    text = "The file uploaded for {} may hold them, so it is deleted too. Upload it again to run that connector."
    return [Message("upload_deleted", text.format(name), facts={"name": name}) for name in names]


def with_advice(workspace: Path, connector: Connector) -> Connector:
    """Say so if it reads an upload, which does not follow the member's own file, and may have been deleted."""
    if not (folder := _upload_of(workspace, str(flatten(connector.settings).get("path", "")))):
        return connector
    name = {"name": connector.name}
    if folder.exists():
        note = Message("upload_read", "It reads an uploaded copy, not the file as it is now.", "upload_again", name)
        return replace(connector, messages=[*connector.messages, note])
    note = Message("upload_gone", "Its uploaded file is gone, as after an erasure or a restore.", "upload_again", name)
    status = "warning" if connector.status == "ok" else connector.status
    return replace(connector, status=status, messages=[note, *connector.messages])


def _in_use(workspace: Path, journal: Journal) -> dict[str, Path]:
    paths = {name: str(flatten(each).get("path", "")) for name, each in journal.revisions.current(Source).items()}
    return {name: folder for name, path in paths.items() if (folder := _upload_of(workspace, path))}


def _upload_of(workspace: Path, path: str) -> Path | None:
    return next((each for each in Path(path).parents if each.parent.parent == workspace / UPLOADS), None)


def _manifest(folder: Path) -> list[UploadedFile]:
    try:
        return [UploadedFile(*each) for each in json.loads((folder / _MANIFEST).read_text())]
    except ValueError:  # a kill cut it short
        raise FileNotFoundError from None


def _paths(folder: Path, files: list[UploadedFile]) -> list[Path]:
    """Numbered, so that they keep their order, and files of one name stay apart. A glob would skip a leading dot."""
    return [folder / f"{number:04}" / file.name.lstrip(".") for number, file in enumerate(files)]


def _digest(*texts: str) -> str:
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:16]
