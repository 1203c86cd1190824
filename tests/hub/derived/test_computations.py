import json
from decimal import Decimal
from random import Random

import duckdb
import pytest

from hull_tui.api.workspace import Workspace
from hull_tui.cancel import Cancel
from hull_tui.errors import SettingsError, UsageError
from hull_tui.hub.derived import evaluation, refresh
from hull_tui.hub.store import parts
from hull_tui.settings.model import Computation
from tests.driver import erase, files_holding, hull, values
from tests.hub.segments.test_segments import RUNAWAY, members
from tests.hub.segments.test_segments import status as segment_status

SPENDING = "SELECT hull_user_id AS hull_id, sum((properties->>'total')::INT) AS ltv FROM events GROUP BY 1"


def status(space, name):
    return next(each for each in space.workspace.computations.statuses(Cancel()) if each.name == name)


def paid(*rows):
    return values("external_id event_id total event timestamp", *((*row, "Paid", "2026-01-05") for row in rows))


def load(space, select):
    """Import users through a table, so that no saved query quotes them."""
    space.source(f"DROP TABLE IF EXISTS people; CREATE TABLE people AS {select}")
    space.load("users", "SELECT * FROM people")


def last_run(space):
    return space.workspace.activity.runs()[0].id


def test_values_follow_imports_and_undo_and_say_where_they_are_from(space):
    space.compute("spending", SPENDING)
    space.load("users", values("external_id", ["u1"], ["u2"]))
    space.load("events", paid(("u1", 1, 10)))
    untouched = space.rows("SELECT hull_updated_at FROM users WHERE external_id = 'u2'")
    space.segment("vip", "ltv > 12")
    for dry in (True, False):
        report = space.attempt("events", paid(("u1", 2, 5)), dry=dry).report
        [line] = report["attributes"]
        assert (line["name"], line["samples"]) == ("ltv", [{"hull_id": 1, "old": "10", "new": "15"}])
        assert report["segments"] == {"vip": {"entered": 1, "left": 0}}
        assert space.column("SELECT ltv FROM users ORDER BY hull_id") == [10 if dry else 15, None]
    _, profile = space.workspace.profiles.look_up("u1", Cancel())
    told = [(each.value, each.source.connector, each.source.revision) for each in profile.versions["ltv"]]
    assert told == [("15", "spending", 1), ("10", "spending", 1)]

    space.workspace.undo(last_run(space), Cancel())
    assert (space.column("SELECT max(ltv) FROM users"), members(space, "vip")) == ([10], [])
    assert space.rows("SELECT hull_updated_at FROM users WHERE external_id = 'u2'") == untouched
    head = space.workspace.version()[-1]
    space.compute("spending", f"{SPENDING}; -- the same")
    assert (space.workspace.version()[-1], status(space, "spending").error) == (head, "")


def test_values_follow_a_merge_and_a_split_by_hand(space):
    space.load("events", paid(("u1", 1, 10)))
    space.load("events", paid(("c1", 2, 5)), "crm", id_prefix="crm:")
    space.compute("spending", SPENDING)
    space.workspace.repairs.merge("users", 1, 2, Cancel())
    assert space.column("SELECT ltv FROM users") == [15]
    space.workspace.repairs.split("users", 1, "crm:c1", Cancel())
    assert space.column("SELECT ltv FROM users ORDER BY hull_id") == [10, 5]


@pytest.mark.parametrize(
    ("sql", "kind", "value"),
    [
        ("sum(2) OVER ()", "integer", 2),
        ("1.50", "decimal", Decimal("1.5")),
        ("0.1::FLOAT", "float", Decimal("0.1")),
        ("n > 0", "boolean", True),
        ("DATE '2026-01-02'", "date", "2026-01-02"),
        ("TIMESTAMP '2026-01-02 03:04:05'", "timestamp", "2026-01-02T03:04:05Z"),
        ("[n, 2]", "json", [1, 2]),
        ("{'a': 'b'}", "json", {"a": "b"}),
        ("INTERVAL 2 DAY", "text", "2 days"),
        ("NULL", "integer" if duckdb.__version__.startswith("1.") else "text", None),
    ],
)
def test_an_attribute_has_its_columns_type_whatever_it_had_before(space, sql, kind, value):
    space.load("users", "SELECT 1 AS external_id, 1 AS n")
    space.compute("typed", "SELECT hull_id, 7 AS x FROM users")
    space.compute("typed", f"SELECT hull_id, {sql} AS x, {sql} AS y FROM users")
    assert status(space, "typed").attributes == {"x": kind, "y": kind}
    assert space.rows("SELECT x, y FROM users") == [(value, value)]
    space.compute("typed", "SELECT hull_id, 8 AS x FROM users")
    assert (status(space, "typed").attributes, space.column("SELECT x FROM users")) == ({"x": "integer"}, [8])


def test_a_dry_run_has_the_attributes_and_types_that_the_import_would_bring(space):
    space.load("users", "SELECT 1 AS external_id, 1 AS n")
    space.compute("a", "SELECT hull_id, n AS same FROM users")
    space.compute("b", "SELECT hull_id, same + extra AS more FROM users")
    space.segment("many", "more > 3")
    dry, real = (space.attempt("users", "SELECT 1 AS external_id, 1.5 AS n, 2 AS extra", dry=d) for d in (True, False))
    assert dry.report == real.report
    assert [(each["name"], each["old"]) for each in dry.report["types"]][2:] == [("same", "integer"), ("more", None)]
    assert (space.column("SELECT more FROM users"), members(space, "many")) == ([Decimal("3.5")], ["1"])


def test_an_import_first_catches_up_with_an_edit(space):
    space.load("users", "SELECT 1 AS external_id, 1 AS n")
    cancelled = Cancel()
    cancelled.request()
    space.workspace.settings.apply(
        {"a": Computation(query="SELECT hull_id, n AS x FROM users")}, "Add", cancel=cancelled
    )
    space.load("users", values("external_id n", [1, 2], [1, 3], [2, 4]))
    assert space.column("SELECT x FROM users ORDER BY 1") == [3, 4]


def test_many_profiles_are_written_in_slices(space, monkeypatch):
    space.load("users", values("external_id n", *([n, n] for n in range(1, 21))))
    monkeypatch.setattr(parts, "FEW_ROWS", 3)
    monkeypatch.setattr(parts, "SLICE_ROWS", 6)
    for factor in (2, 3):
        space.compute("scaled", f"SELECT hull_id, n * {factor} AS x FROM users")
        assert space.column("SELECT x FROM users ORDER BY n") == [n * factor for n in range(1, 21)]


def test_many_attributes_and_the_noise_of_floats(space):
    space.load("users", "SELECT 1 AS external_id, 1 AS n")
    columns = ", ".join(f"n + {number} AS c{number}" for number in range(60))
    space.compute("wide", f"SELECT hull_id, {columns}, 0.3::DOUBLE AS f FROM users")
    space.load("users", "SELECT 1 AS external_id, 2 AS n")
    assert space.rows("SELECT c0, c59 FROM users") == [(2, 61)]
    head = space.workspace.version()[-1]
    space.compute("wide", f"SELECT hull_id, {columns}, 0.1::DOUBLE + 0.2::DOUBLE AS f FROM users")
    assert space.workspace.version()[-1] == head


@pytest.mark.parametrize(
    ("query", "why"),
    [
        ("", "has no query"),
        ("SELECT hull_id, FROM WHERE", "syntax error"),
        ("DELETE FROM store.users_0", "only be read"),
        ("SELECT 1 AS hull_id, content FROM read_text('x')", "not available"),
        ("SELECT n AS m FROM users", "needs a column named hull_id"),
        ("SELECT hull_id FROM users", "one for each attribute"),
        ("FROM users", "must name its columns"),
        ("SELECT hull_id, n + 1 FROM users", "Column 2 has no name"),
        ('SELECT hull_id, 1 AS a, 2 AS " A" FROM users', "2 columns are named a"),
        ("SELECT hull_id, 'x' AS Email FROM users", "email is reserved"),
        ("SELECT hull_id, 1 AS hull_score FROM users", "hull_score is reserved"),
        ("SELECT hull_id, n + 1 AS n FROM users", "from itself"),
        ("SELECT hull_id, count(*) AS n FROM events GROUP BY 1", "that of events"),
        ("SELECT hull_account_id AS hull_id, count(*) AS n FROM users GROUP BY 1", "that of accounts"),
        ("SELECT hull_id, hull_updated_at AS seen FROM users", "cannot refer to hull_updated_at"),
        ("SELECT hull_id, len(hull_segments) AS n FROM users", "Use in_segment"),
    ],
)
def test_a_query_that_can_never_work_is_not_saved(space, query, why):
    with pytest.raises(SettingsError, match=why):
        space.compute("odd", query)


@pytest.mark.parametrize(
    ("query", "why"),
    [
        ("SELECT hull_id, n AS x FROM users, range(2)", "2 rows for users/1 ('u1')"),
        ("SELECT hull_id, nope AS y FROM users", "no attribute nope"),
        ("SELECT hull_id, external_id::INT AS x FROM users", "Conversion Error"),
        ("SELECT external_id AS hull_id, 1 AS x FROM users", "hull_id is text"),
        ("SELECT hull_id, 9223372036854775807::HUGEINT + n AS x FROM users", "out of range"),
        (f"SELECT hull_id, {RUNAWAY} AS x FROM users", "too slow"),
    ],
)
def test_a_broken_one_keeps_its_values_holds_back_its_dependents_and_fails_no_import(space, monkeypatch, query, why):
    monkeypatch.setattr(evaluation, "LIMIT_SECONDS", 1)
    space.load("users", "SELECT 'u1' AS external_id, 1 AS n")
    space.compute("first", "SELECT hull_id, n AS x FROM users")
    space.compute("first", query)
    space.compute("second", "SELECT hull_id, x + n AS z FROM users")
    space.segment("large", "z > 2")
    space.segment("other", "n = 2")
    for dry in (True, False):
        report = space.attempt("users", "SELECT 'u1' AS external_id, 2 AS n", dry=dry).report
        assert report["segments"] == {"other": {"entered": 1, "left": 0}}
    assert why in status(space, "first").error
    assert space.column("SELECT x FROM users") == [1]
    assert status(space, "second").waits_for == "first"
    assert any("The computation first keeps its values" in each for each in space.warnings())
    space.compute("first", "SELECT hull_id, n AS x FROM users")
    assert (space.rows("SELECT x, z FROM users"), members(space, "large")) == ([(2, 4)], ["u1"])


def test_retrying_a_segment_retries_the_slow_computation_behind_it(space, monkeypatch):
    monkeypatch.setattr(evaluation, "LIMIT_SECONDS", 1)
    space.load("users", "SELECT 'u1' AS external_id, 1 AS n")
    space.compute("slow", f"SELECT hull_id, {RUNAWAY} AS done FROM users")
    space.segment("finished", "done")
    space.load("users", "SELECT 'u1' AS external_id, 0 AS n")
    assert segment_status(space, "finished").too_slow
    space.workspace.segments.retry(["finished"], Cancel())
    assert members(space, "finished") == ["u1"]


def test_it_never_sees_its_own_last_values(space):
    space.load("users", "SELECT 1 AS external_id, 1 AS n")
    space.compute("twice", "SELECT hull_id, n * 2 AS a, a * 2 AS b FROM users")
    space.load("users", "SELECT 1 AS external_id, 5 AS n")
    assert space.rows("SELECT a, b FROM users") == [(10, 20)]


def test_a_computed_name_belongs_to_its_computation(space):
    space.compute("spending", SPENDING)
    space.compute("waiting", "SELECT hull_id, not_yet AS score FROM users")
    for name, owner in [("LTV", "spending"), ("score", "waiting")]:
        run = space.attempt("users", f"SELECT 1 AS external_id, 9 AS {name}", force=True)
        assert (run.status, f"computed by {owner}" in run.error) == ("failed", True)
    with pytest.raises(UsageError, match="computed by spending"):
        space.workspace.removals.drop_attribute("users", "ltv", Cancel())
    with pytest.raises(SettingsError, match="other and spending would both compute the users' ltv"):
        space.compute("other", SPENDING)

    space.compute("spending", "SELECT hull_id, 1 AS ltv FROM accounts", "accounts")
    space.load("users", "SELECT 1 AS external_id, 9 AS ltv, 'a1' AS account_id")
    assert space.rows("SELECT u.ltv, a.ltv FROM users u, accounts a") == [(9, 1)]
    space.workspace.settings.remove("spending")
    assert space.workspace.profiles.attributes("accounts", Cancel()) == []


def test_an_imported_name_stays_imported(space, monkeypatch):
    space.load("users", "SELECT 'u1' AS external_id, 1 AS n")
    space.segment("two", "n = 2")
    with pytest.raises(SettingsError, match="imported attribute n"):
        space.compute("clash", "SELECT hull_id, 5 AS n FROM users")
    with monkeypatch.context() as busy:
        busy.setattr(space.workspace._hub, "attributes_if_free", lambda entity: None)
        space.compute("clash", "SELECT hull_id, 5 AS n FROM users")
    space.load("users", "SELECT 'u1' AS external_id, 2 AS n")
    assert ("imported attribute n" in status(space, "clash").error, members(space, "two")) == (True, ["u1"])
    space.workspace.settings.remove("clash")
    assert space.column("SELECT n FROM users") == [2]


def test_a_query_on_time_is_evaluated_again_as_time_passes(space, monkeypatch):
    space.load("users", "SELECT 1 AS external_id")
    space.compute("clock", "SELECT hull_id, now() AS seen FROM users")
    first = space.column("SELECT seen FROM users")
    assert space.column("SELECT seen FROM users") == first
    for module in (evaluation, refresh):
        monkeypatch.setattr(module, "CLOCK_SECONDS", 0)
    assert space.column("SELECT seen FROM users") != first


@pytest.mark.parametrize("is_broken", [False, True])
def test_an_erased_person_leaves_the_computed_values_of_others_and_their_past(space, is_broken):
    names = "external_id email name account_id"
    load(space, values(names, ("u1", "zelda@x.example", "Quixote", "a1"), ("u2", "bo@x.example", "Bo", "a2")))
    team = "SELECT hull_account_id AS hull_id, list(upper(email) ORDER BY 1) AS team FROM users GROUP BY 1"
    space.compute("teams", team, "accounts")
    space.compute("firsts", "SELECT hull_id, first(name) OVER (ORDER BY hull_id) AS oldest FROM users")
    space.compute("coded", "SELECT hull_id, reverse(first(name) OVER (ORDER BY hull_id)) AS code FROM users")
    load(space, values(names, ("u1", "zelda@x.example", "Quixote", "a2"), ("u3", "cy@x.example", "Cy", "a1")))
    if is_broken:
        space.compute("teams", "SELECT hull_id, nope AS team FROM accounts", "accounts")
        space.compute("firsts", "SELECT hull_id, nope AS oldest FROM users")
    erase(space, "u1")
    for text in ("ZELDA", "zelda", "Quixote", "etoxiuQ"):
        assert files_holding(text, space.workspace.folder) == []
    teams = [None, None] if is_broken else [["CY@X.EXAMPLE"], ["BO@X.EXAMPLE"]]
    assert space.column("SELECT team FROM accounts ORDER BY hull_id") == teams
    assert space.rows("SELECT DISTINCT oldest, code FROM users") == [(None if is_broken else "Bo", "oB")]


def test_an_error_that_names_a_person_goes_with_them(space):
    space.compute("twice", "SELECT hull_id, 1 AS x FROM users, range(2)")
    load(space, "SELECT 'zelda-7' AS external_id")
    assert "zelda-7" in status(space, "twice").error
    erase(space, "zelda-7")
    assert files_holding("zelda-7", space.workspace.folder) == []


@pytest.mark.parametrize("value", ["strptime(name, '%Y')", "name::DECIMAL(9, 2)", "error(name)"])
def test_a_logged_error_that_gives_their_value_goes_with_them(space, value):
    space.compute("odd", f"SELECT hull_id, {value} AS x FROM users")
    load(space, "SELECT 'u1' AS external_id, 'Quixote' AS name")
    assert any("Quixote" in each for each in space.warnings())
    erase(space, "u1")
    assert files_holding("Quixote", space.workspace.folder) == []


def test_a_backup_has_the_values_and_goes_on_computing(space, tmp_path):
    space.load("events", paid(("u1", 1, 10)))
    space.compute("spending", SPENDING)
    space.workspace.back_up(str(tmp_path / "copy"), Cancel())
    space.workspace = Workspace(tmp_path / "copy")
    space.load("events", paid(("u1", 2, 5)), "more")
    assert space.column("SELECT ltv FROM users") == [15]


def test_the_commands_list_preview_and_warn(space, tmp_path):
    space.load("events", paid(("u1", 1, 10)))
    file, here = tmp_path / "computed.toml", ("--workspace", space.workspace.folder)
    file.write_text(f'''computed.spending.query = "{SPENDING}"
                        computed.odd.query = "SELECT hull_id, nope AS x FROM users"''')
    assert "The computation odd cannot be evaluated" in hull("apply", file, "-m", "Add", *here).stderr
    odd, spending = json.loads(hull("computed", "--json", *here).stdout)
    assert (spending["attributes"], spending["profiles"], "nope" in odd["error"]) == (["ltv"], 1, True)
    assert hull("preview", "spending", *here).stdout.split()[-3:] == ["integer", "u1", "10"]
    assert "^" in hull("preview", "odd", *here, status=1).stderr


@pytest.mark.parametrize("seed", range(3))
def test_a_chain_always_equals_its_definition(space, seed):
    random, undoable = Random(seed), []
    with space.workspace._hub.session(Cancel()):
        space.load("users", values("external_id n account_id", ["u0", 0, "a0"]))
        space.compute("z_double", "SELECT hull_id, n * 2 AS double FROM users WHERE n > 0")
        space.segment("y_large", "double > 2")
        rollup = "SELECT hull_account_id AS hull_id, sum(double) AS total FROM users WHERE in_segment('y_large')"
        space.compute("x_totals", f"{rollup} GROUP BY 1", "accounts")
        space.segment("w_rich", "account.total > 4 AND NOT in_segment('y_large')")
        for _ in range(10):
            pick = random.randrange
            if undoable and not pick(3):
                assert space.workspace.undo(undoable.pop(pick(len(undoable))), Cancel()).status == "ok"
            else:
                rows = [
                    [random.choice([None, f"u{pick(4)}"]), f"{pick(4)}@x.example", pick(4), f"a{pick(2)}"] for _ in "ab"
                ]
                query = values("external_id email n account_id", *rows)
                dry, real = (space.attempt("users", query, dry=each) for each in (True, False))
                assert (dry.status, dry.report) == ("ok", real.report)
                undoable.append(real.id)
            total = "(SELECT sum(n * 2) FROM users o WHERE n > 1 AND o.hull_account_id = u.hull_account_id)"
            assert not space.rows(f"""
                FROM users u LEFT JOIN accounts a ON a.hull_id = u.hull_account_id
                WHERE double IS DISTINCT FROM nullif(n * 2, 0) OR total IS DISTINCT FROM {total}
                   OR in_segment('w_rich') != coalesce({total} > 4 AND coalesce(n, 0) < 2, false)""")


def test_untouched_profiles_follow_a_decimal_that_gets_more_places(space, tmp_path):
    file = tmp_path / "prices.csv"
    space.save("prices", kind="file_importer", path=str(file), entity="users")
    space.compute("labels", "SELECT hull_id, price || ' EUR' AS label FROM users")
    for rows in ("a,1.50\nb,2.25", "b,2.1255"):
        file.write_text(f"external_id,price\n{rows}\n")
        assert space.workspace.sync("prices", Cancel()).status == "ok"
    assert space.column("SELECT label FROM users ORDER BY 1") == ["1.5000 EUR", "2.1255 EUR"]


def test_erasure_finds_text_that_is_long_escaped_or_one_of_thousands(space):
    note, name = "Quixote " + "wrote " * 50, 'Zelda "Z" Zorn'
    load(space, values("external_id note name", ("u1", note, name), ("u2", "", "Bo")))
    both = "max(note) OVER () AS longest, list(name) OVER () AS names"
    space.compute("quotes", f"SELECT hull_id, {both} FROM users")
    space.compute("quotes", "SELECT hull_id, nope AS longest, nope AS names FROM users")
    with space.workspace._hub.session(Cancel(), writing=True) as session:  # as thousands of updates leave it
        session.run("""INSERT INTO store.history SELECT 'users', 1, 1, 1, 'a0', repeat(md5(range::TEXT), 5), 1, 1, NULL
                       FROM range(5000)""")
    erase(space, "u1")
    assert [files_holding(text, space.workspace.folder) for text in ("Quixote", "Zorn")] == [[], []]


def test_whoever_reads_kept_values_is_warned(space, tmp_path):
    space.load("users", "SELECT 'u1' AS external_id, 1 AS n")
    space.compute("price", "SELECT hull_id, n AS mrr FROM users")
    space.compute("price", "SELECT hull_id, nope AS mrr FROM users")
    warning, queries = "The computation price fails, so these may be out of date: mrr.", space.workspace.queries
    for columns, expected in [("*", [warning]), ("n", []), ("count(*)", [])]:
        sql = f"SELECT {columns} FROM users"
        assert next(queries.run(sql, Cancel())).warnings == expected
        assert queries.save(sql, str(tmp_path / "out.csv"), Cancel(), replace=True).warnings == expected
    assert (
        "price fails, so mrr may be out of date"
        in hull("query", "SELECT mrr FROM users", "--workspace", space.workspace.folder).stderr
    )
