import os

import pytest

from hull_tui.cancel import Cancel
from hull_tui.connectors.sources.file import table_writer
from hull_tui.connectors.sources.file.options import FileOptions
from hull_tui.connectors.sources.file.paths import fingerprint
from hull_tui.connectors.sources.file.reader import file_columns, read_files
from hull_tui.errors import CancelledError, HullError, QueryError

CRM = "Contact,Mail,Won,Met\n7,zoe@example.com,true,03/04/2026\n8,olaf@example.com,false,04/04/2026\n"


@pytest.fixture
def many(tmp_path, monkeypatch):
    """A file of several parts."""
    monkeypatch.setattr(table_writer, "PIECE_BYTES", 1)
    (tmp_path / "leads.csv").write_text("external_id,n\n" + "".join(f"{n},{n}\n" for n in range(70_000)))
    return tmp_path / "leads.csv"


def test_a_query_shapes_the_file_and_may_ignore_an_ambiguous_column(read):
    query = "WITH won AS (FROM file WHERE Won) SELECT Contact AS external_id, Mail AS email FROM won; -- only these"
    assert read(CRM, query=query).rows == [("7", "zoe@example.com")]


def test_a_query_can_read_values_as_written(read):
    assert read(CRM, query="SELECT met FROM file_text").column("met") == ["03/04/2026", "04/04/2026"]


def test_a_query_without_rows(read):
    result = read(CRM, query="SELECT contact FROM file WHERE contact > 8")
    assert (result.kinds, result.rows) == ({"contact": "integer"}, [])


@pytest.mark.parametrize(
    ("query", "says"),
    [
        ("FROM read_text('{here}/other.csv')", "not available"),
        ("FROM '{here}/other.csv'", "not available"),
        ("FROM duckdb_settings()", "not available"),
        ("FROM pg_settings", "not available here"),
        ("SELECT current_setting('temp_directory')", "not available"),
        ("COPY file TO '{here}/out.csv'", "The file can only be read"),
        ("WITH d AS (COPY file TO '{here}/out.csv') FROM d", "Use one SELECT on the table file|A CTE needs a SELECT"),
        ("FROM file; FROM file", "Use one SELECT on the table file"),
        ("SELECT contakt FROM file", "There is no column contakt. Did you mean contact"),
        ("SELECT mail::INT FROM file", "zoe@example.com"),
        ("SELEC 1", "syntax error"),
    ],
)
def test_a_query_reads_only_the_file(read, tmp_path, query, says):
    (tmp_path / "other.csv").write_text(CRM)
    with pytest.raises(QueryError, match=says):
        read(CRM, query=query.format(here=tmp_path))
    assert not (tmp_path / "out.csv").exists()


def test_a_rounded_id_is_refused_under_any_header(read):
    with pytest.raises(HullError, match="has rounded"):
        read("contact\n1.23457E+15\n", query="SELECT contact AS external_id FROM file")


@pytest.mark.parametrize("query", ["", "FROM file"])
def test_pieces_keep_the_order(read, many, query):
    result = read(query=query)
    assert len(result.spool.pieces) > 1
    assert result.column("n") == [str(n) for n in range(70_000)]


@pytest.mark.parametrize(
    ("query", "first", "truncated"),
    [
        ("", ["0", "1"], True),
        ("SELECT n FROM file WHERE n > 69997", ["69998", "69999"], False),
        ("SELECT n FROM file ORDER BY n DESC", ["69999", "69998"], True),
        ("SELECT count(*) OVER () AS n FROM file", ["70000", "70000"], True),
        ("SELECT (SELECT max(n) FROM file) AS n FROM file", ["69999", "69999"], True),
    ],
)
def test_a_preview_agrees_with_the_import(read, many, query, first, truncated):
    for _ in ("surveyed", "remembered"):
        result = read(query=query, limit=2)
        assert (result.column("n"), result.spool.truncated) == (first, truncated)


@pytest.mark.parametrize("query", ["", "SELECT n + 1 AS m FROM file WHERE n > 5"])
def test_a_second_preview_reads_only_the_start(many, folder, query):
    counts = []
    for _ in range(2):
        counts.clear()
        read_files(FileOptions(str(many), query), folder=folder, cancel=Cancel(), limit=2, on_rows=counts.append)
    assert counts == [30_720]


@pytest.mark.parametrize("at", [500, 40_000, 69_999])
def test_a_value_in_any_part_changes_the_type(read, many, at):
    many.write_text(many.read_text().replace(f"\n{at},{at}\n", f"\n{at},0.5\n"))
    assert read().column("n")[at] == "0.5"


def test_a_preview_notices_a_change(read):
    assert read("external_id,x\n1,2\n", limit=1).kinds["x"] == "integer"
    assert read("external_id,x\n1,two\n", limit=1).kinds["x"] == "text"


def test_files_of_a_glob_are_matched_by_column_name(read, tmp_path):
    (tmp_path / "a.csv").write_text("email,seats\nzoe@example.com,3\n")
    (tmp_path / "b.csv").write_text("Plan;Seats;E-mail\nteam;1,5;olaf@example.com\n")
    result = read(name="*.csv")
    assert result.rows == [("zoe@example.com", "3", None), ("olaf@example.com", "1.5", "team")]
    assert result.warnings == ["a.csv has no column plan, so its rows have NULL there."]


@pytest.mark.parametrize(("name", "says"), [("gone.csv", "No file"), ("*.csv", "No file"), ("spool", "is a folder")])
def test_no_file_is_an_error(read, name, says):
    with pytest.raises(HullError, match=says):
        read(name=name)


def test_a_file_that_changes_while_it_is_read(many, folder):
    with pytest.raises(HullError, match="changed while it was read"):
        read_files(FileOptions(str(many)), folder=folder, cancel=Cancel(), on_rows=lambda _: os.utime(many, (1, 1)))


def test_a_cancel_leaves_nothing(many, folder):
    cancel = Cancel()
    with pytest.raises(CancelledError):
        read_files(FileOptions(str(many)), folder=folder, cancel=cancel, on_rows=lambda _: cancel.request())
    assert not list(folder.iterdir())


def test_columns_for_completion(tmp_path, folder):
    (tmp_path / "crm.csv").write_text(CRM)
    columns = file_columns(FileOptions(str(tmp_path / "crm.csv"), "SELEC"), folder=folder, cancel=Cancel())
    assert columns == [("contact", "BIGINT"), ("mail", "VARCHAR"), ("won", "BOOLEAN"), ("met", "DATE")]


def test_the_fingerprint_follows_the_matching_files(tmp_path):
    path = str(tmp_path / "*.csv")
    (tmp_path / "a.csv").write_text("a")
    first = fingerprint(path)
    (tmp_path / "notes.txt").write_text("a")
    assert fingerprint(path) == first
    (tmp_path / "a.csv").write_text("ab")
    second = fingerprint(path)
    (tmp_path / "b.csv").write_text("a")
    assert len({first, second, fingerprint(path)}) == 3
