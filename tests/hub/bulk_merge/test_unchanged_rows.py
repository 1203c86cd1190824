import pytest

from hull_tui.cancel import Cancel
from hull_tui.hub.bulk_merge import digested_pieces
from hull_tui.spool import writer
from tests import lakes
from tests.driver import Driver, erase, values

PEOPLE = [[f"u{n}", f"p{n}@x.example", "free"] for n in range(6)]


def load(space, rows, name="app", columns="external_id email plan", **settings):
    return space.load("users", values(columns, *rows), name, **settings)


def stored_digests(space):
    with space.workspace._hub.session(Cancel()) as session:
        return session.column("SELECT digest::VARCHAR FROM store.digests ORDER BY hull_id")


def test_changed_rows_are_picked_from_several_pieces(space, skips, monkeypatch):
    for module in (writer, digested_pieces):
        monkeypatch.setattr(module, "PIECE_ROWS", 2)
        monkeypatch.setattr(module, "PIECE_BYTES", 1)
    notes = ['two\n"lines"\n', "", None, "a,b", "\r", "last"]
    load(space, [[n, note] for n, note in enumerate(notes, 1)], columns="external_id note")
    notes[:3] = 'two\n"lines"\n!', None, ""
    rows = [[n, note] for n, note in enumerate([*notes, "new"], 1)]

    assert load(space, rows, columns="external_id note") == {"created": 1, "updated": 3, "unchanged": 3}
    assert skips == [3]
    assert space.rows("SELECT hull_id, note FROM users ORDER BY 1") == [(n + 6 * (n > 6), note) for n, note in rows]


@pytest.mark.parametrize("query", ["", "SELECT * FROM file"])
def test_a_file_skips_its_unchanged_rows(space, skips, tmp_path, query):
    file = tmp_path / "people.csv"
    space.save("people", kind="file_importer", path=str(file), query=query)
    for last in ("u3,,x,3", "u3,x,,3", "u3,x,,3"):
        file.write_text(f"external_id,a,b,seats\nu1,x,y,1\nu2,x,y,2\n{last}\n")
        assert space.workspace.sync("people", Cancel()).status == "ok"

    assert skips == [2, 3]
    assert space.rows("SELECT a, b, seats FROM users WHERE external_id = 'u3'") == [("x", None, 3)]


def test_two_systems_both_skip_and_still_correct_each_other(space, skips):
    theirs = [*PEOPLE[:5], ["u5", "p5@x.example", "team"]]
    for _ in range(2):
        load(space, PEOPLE)
        load(space, theirs, "crm", id_prefix="crm:")

    assert load(space, PEOPLE) == load(space, theirs, "crm", id_prefix="crm:") == {"updated": 1, "unchanged": 5}
    assert skips[-2:] == [5, 5]


def test_segments_and_computations_do_not_end_the_skipping(space, skips):
    load(space, PEOPLE)
    space.segment("free", "plan = 'free'")
    space.compute("shouted", "SELECT hull_id, upper(plan) AS loud FROM users")

    assert load(space, PEOPLE) == {"unchanged": 6}
    assert skips == [6]


def test_an_unchanged_row_joins_once_another_is_out_of_its_way(space, skips):
    rows = [["u0", "a@x.example", "free"], ["u1", "a@x.example", "free"], PEOPLE[2]]
    load(space, [["c1", "a@x.example", "free"]], "crm", id_prefix="crm:")
    load(space, rows)
    rows[1][1] = "b@x.example"

    assert load(space, rows)["merged"] == 1
    assert skips == [1]


def test_faulty_rows_are_counted_by_every_run(pg_space, skips):
    sql = """SELECT *, DATE '2026-01-01' AS day
             FROM (VALUES ('u1', 'a@x.example'), ('u2', 'none@none.com'), (NULL, NULL)) t(external_id, email)"""
    pg_space.load("users", sql)

    assert pg_space.load("users", sql) == {"unchanged": 2, "rejected": 1, "placeholders": 1}
    assert skips == [1]


def test_a_hold_is_judged_on_all_rows(space, skips):
    people = [[f"u{n}", f"p{n}@x.example", "free"] for n in range(30)]
    load(space, people)
    load(space, people, "site")
    people[:10] = [[f"u{n}", f"new{n}@x.example", "free"] for n in range(10)]

    assert load(space, people, "site") == {"updated": 10, "unchanged": 20}
    assert skips == [20]


def test_a_value_that_changes_how_its_column_is_read_bears_on_skipped_rows(pg_space, skips):
    def sql(last):
        return f"SELECT * FROM (VALUES ('u1', 1.50), ('u2', '{last}'::numeric)) t(external_id, amount)"

    pg_space.load("users", values("external_id amount", ["u9", "unknown"]), "notes")
    amounts = []
    for last in ("2", "1e60", "2"):
        pg_space.load("users", sql(last) + " UNION ALL SELECT 'u3', 0.12345678901234567891")
        amounts += pg_space.column("SELECT amount FROM users WHERE external_id = 'u1'")

    assert amounts == ["1.5", "1.50", "1.5"]  # as without the filter


def test_an_erasure_leaves_no_digest_and_an_unblock_brings_the_person_back(space, skips):
    load(space, PEOPLE)
    erase(space, "u0")
    assert stored_digests(space) == []
    load(space, PEOPLE)
    assert load(space, PEOPLE) == {"unchanged": 5, "blocked": 1}

    space.workspace.removals.unblock("u0", Cancel())

    assert load(space, PEOPLE) == {"created": 1, "unchanged": 5}
    assert skips == [5, 5]


@pytest.mark.skipif(lakes.IS_ON, reason="it reads the hub's file")
def test_no_file_holds_an_erased_persons_digest(space, skips):
    def is_in_a_file(digest):
        low = bytes.fromhex(digest.replace("-", ""))[:7:-1]  # as DuckDB stores a UUID's second half
        return any(low in file.read_bytes() for file in space.workspace.folder.glob("hub.duckdb*"))

    load(space, PEOPLE)
    digest = stored_digests(space)[0]
    assert is_in_a_file(digest)

    erase(space, "u0")
    load(space, PEOPLE)

    assert len(stored_digests(space)) == 5
    assert not is_in_a_file(digest)


def test_a_backup_has_the_digests_of_its_own_time(space, skips, tmp_path):
    load(space, PEOPLE)
    (tmp_path / "restored").mkdir()
    space.workspace.back_up(str(tmp_path / "restored" / "workspace"), Cancel())
    changed = [*PEOPLE[:5], ["u5", "p5@x.example", "team"]]
    load(space, changed)
    restored = Driver(tmp_path / "restored")
    restored.workspace.settings.set_active("app", True)

    assert load(restored, changed) == {"updated": 1, "unchanged": 5}
    assert skips == ([5] if lakes.IS_ON else [5, 5])  # a lake's backup is a file, for which rows are cleaned otherwise
    restored.workspace.close()


def test_a_digest_is_xxh3_of_the_spooled_row(space, skips):
    load(space, [["u1"]], columns="external_id")

    assert stored_digests(space) == ["0cbfa1c2-9df2-eeee-b35f-b4c0b2b981ff"]
