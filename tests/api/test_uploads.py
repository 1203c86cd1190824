import os
import random
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from hull_tui.api import server_backend, uploads
from hull_tui.api.server_backend import ServerBackend
from hull_tui.api.uploads import Upload, UploadedFile, is_upload
from hull_tui.cancel import Cancel
from hull_tui.errors import CancelledError, HullError, UsageError

UPLOAD = Upload("/home/ada/leads.csv", "1")


@pytest.fixture
def laptop(team, monkeypatch):
    monkeypatch.setattr(server_backend, "PIECE_BYTES", 1000)
    with closing(ServerBackend(team.url, team.token("analyst"))) as backend:
        yield backend


def test_an_upload_that_was_cut_short_goes_on_where_it_stopped(laptop, tmp_path):
    (file := tmp_path / "a[1].parquet").write_bytes(random.Random(1).randbytes(4500))
    cancel, sent = Cancel(), []
    with pytest.raises(CancelledError):
        laptop.file_to_import(str(file), cancel, lambda progress: progress.rows == 1000 and cancel.request())
    for _ in range(2):
        path = laptop.file_to_import(str(file), Cancel(), lambda progress: sent.append(progress.rows))
    assert (Path(path).read_bytes(), sent) == (file.read_bytes(), [2000, 3000, 4000])


def test_a_file_that_changes_on_the_way_is_not_taken(laptop, tmp_path):
    (file := tmp_path / "a.csv").write_text("1" * 2500)
    with pytest.raises(HullError, match="changed while"):
        laptop.file_to_import(str(file), Cancel(), lambda progress: file.write_text("2" * 1500))


def test_only_what_a_connector_names_is_kept(team, laptop, tmp_path):
    file, workspace, paths = tmp_path / "a.csv", team.workspace, []
    for rows in ("1", "1\n2"):
        file.write_text(f"external_id\n{rows}\n")
        paths.append(laptop.file_to_import(str(file), Cancel()))
        laptop.workspace.files.run(*laptop.workspace.files.connector_for(paths[-1], "", {}), Cancel())
    laptop.workspace.uploads.begin(UPLOAD, [UploadedFile("abandoned.csv", 5)])
    folders = list((workspace.folder / "uploads").glob("*/*"))
    uploads.delete_unused(workspace.folder, workspace._journal)
    assert [each.exists() for each in folders] == [True] * 3
    for folder in folders:
        os.utime(folder, (0, 0))
    uploads.delete_unused(workspace.folder, workspace._journal)
    assert [str(each) for each in (workspace.folder / "uploads").rglob("*.csv")] == paths[1:]


@pytest.mark.parametrize(
    "files",
    [[], [("a.csv", uploads.MOST_BYTES + 1)], [("a.csv", -1)], [("../a.csv", 1)], [("..", 1)], [("é" * 200, 1)]],
)
def test_a_bad_list_of_files_is_refused(space, files):
    with pytest.raises(UsageError):
        space.workspace.uploads.begin(UPLOAD, [UploadedFile(*each) for each in files])
    assert not (space.workspace.folder / "uploads").exists()


def test_pieces_must_fit_and_an_upload_is_its_senders(team):
    mine, theirs = team.connect("analyst").uploads, team.connect("admin").uploads
    mine.begin(UPLOAD, [UploadedFile("a.csv", 4)])
    mine.put(UPLOAD, 0, 0, b"12")
    for wrong in [(0, 3, b"4"), (0, 2, b"345"), (1, 0, b"1"), (0, -1, b"1")]:
        with pytest.raises(UsageError):
            mine.put(UPLOAD, *wrong)
    with pytest.raises(UsageError, match="Not all"):
        mine.finish(UPLOAD)
    mine.put(UPLOAD, 0, 1, b"234")
    assert (Path(mine.finish(UPLOAD)).read_text(), theirs.find(UPLOAD)) == ("1234", "")


def test_a_connector_says_that_it_reads_an_upload_and_when_that_is_gone(laptop, tmp_path):
    (file := tmp_path / "leads.csv").write_text("external_id\n1\n")
    workspace = laptop.workspace
    name, settings = workspace.files.connector_for(laptop.file_to_import(str(file), Cancel()), "", {})
    workspace.files.run(name, settings, Cancel(), False)
    assert (workspace.connector(name).status, workspace.connector(name).messages[-1].code) == ("ok", "upload_read")
    assert (is_upload(settings.path), is_upload(str(file))) == (True, False)
    shutil.rmtree(Path(settings.path).parents[1])
    assert (workspace.connector(name).status, workspace.connector(name).messages[0].code) == ("warning", "upload_gone")
