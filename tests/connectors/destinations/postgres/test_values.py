"""Values arrive exactly, however odd, large or many."""

import hashlib
import json

import pytest

from hull_tui.cancel import Cancel
from hull_tui.connectors.destinations.postgres import spool_files
from tests.driver import values

ODD = {
    "words": ["''", "NULL", r"E'a\r\n\\.\n\"b\", \\N'", "' '", r"'\.'", "'é🙂%s'", r"E'a\tb'"],
    "whole": ["-9223372036854775808", "9223372036854775807", "0::bigint"],
    "exact": ["12345678901234567890.123456789012345678", "-0.000000000000000001", "10.50"],
    "ratio": ["'NaN'::float8", "'-Infinity'", "'Infinity'", "5e-324", "1.7976931348623157e308", "0.30000000000000004"],
    "truth": ["true", "false"],
    "day": ["DATE '0044-03-15 BC'", "'infinity'", "'-infinity'", "'10500-01-02'", "'0009-02-03'"],
    "moment": [
        "TIMESTAMPTZ '0044-03-15 12:00:01.5Z BC'",
        "'infinity'",
        "'-infinity'",
        "'2026-01-02 03:04:05.678901+09'",
    ],
    "tree": [r"""'{"n": 0.10000000000000000001, "s": "\\u0000\n"}'::jsonb""", "'[]'", "'[null]'"],
}


@pytest.mark.parametrize("piece_rows", [3, 100])
def test_every_type_arrives_as_the_source_has_it(export, postgres, monkeypatch, piece_rows):
    monkeypatch.setattr(spool_files, "PIECE_ROWS", piece_rows)
    cells = ", ".join(f"(ARRAY[{', '.join(each)}])[n] AS {name}" for name, each in ODD.items())
    postgres.sql(f"CREATE TABLE odd AS SELECT n AS external_id, {cells} FROM generate_series(1, 7) n")
    export.space.load("users", "SELECT * FROM odd ORDER BY 1", database=postgres.settings)
    texts = ", ".join(f"trim_scale({name})::text" if name == "exact" else f"{name}::text" for name in ODD)
    wanted = postgres.sql(f"SELECT {texts} FROM odd ORDER BY external_id")
    export.deliver()
    assert export.users(texts) == wanted
    export.sql(f"UPDATE hullusers SET {', '.join(f'{name} = NULL' for name in ODD)}")
    export.deliver(mode="everything")
    assert export.users(texts) == wanted


def test_nul_is_replaced_in_text_and_inside_json(export, postgres):
    export.space.load("users", "SELECT 1 AS external_id, 'a' || char(0) || 'b' AS nick")
    tree = r"""'{"k\u0000": ["\u0000", "\\u0000", "\\\u0000"]}'::json"""
    export.space.load("users", f"SELECT 1 AS external_id, {tree} AS tree", database=postgres.settings)
    said = f"SELECT 1 AS external_id, 'Said' AS event, now() AS timestamp, {tree} AS tree"
    export.space.load("events", said, database=postgres.settings)
    export.deliver()
    cleaned = {"k\ufffd": ["\ufffd", "\\u0000", "\\\ufffd"]}
    assert export.users("nick, tree") == [("a\ufffdb", cleaned)]
    assert export.sql("SELECT properties FROM hullevents") == [({"tree": cleaned},)]


def test_lists_keep_awkward_items(export):
    ids = sorted(["NULL,", 'a"b', "c\\d", "{e,f}", "g h"])
    export.space.segment("two", "true")
    export.space.segment("one", "true")
    export.space.load("users", values("external_id anonymous_id", *((1, each) for each in ids), (2, None)))
    export.deliver()
    assert export.users("anonymous_ids") == [ids, []]
    assert json.loads(export.users("segments")[0]) == ["one", "two"]


@pytest.mark.parametrize("imports", [1, 2])
def test_a_new_table_has_the_hubs_times_whether_rows_share_them_or_not(export, imports):
    for n in range(imports):
        export.space.load("users", values("external_id", (f"a{n}",), (f"b{n}",)))
    export.deliver()
    times = export.space.rows("SELECT epoch_us(hull_created_at), epoch_us(hull_updated_at) FROM users ORDER BY hull_id")
    assert export.users("extract(epoch FROM created_at) * 1e6, extract(epoch FROM updated_at) * 1e6") == times
    defaults = "SELECT DISTINCT column_default FROM information_schema.columns WHERE table_name = 'hullusers'"
    assert set(export.sql(defaults)) == {(None,), ("now()",)}


def test_many_megabytes_are_not_cut(export):
    huge = "replace(hex(zeroblob(15000000)), '00', 'a\"') AS essay"
    export.space.load("users", f"SELECT 1 AS external_id, {huge}")
    export.space.load("events", f"SELECT 1 AS external_id, 'Wrote' AS event, 0 AS timestamp, {huge}")
    export.deliver()
    digest = hashlib.md5(b'a"' * 15_000_000).hexdigest()
    assert export.sql("SELECT md5(essay), md5(properties->>'essay') FROM hullusers, hullevents") == [(digest, digest)]


def everything_of(export, external_id):
    """A user's attributes, from their columns and from the overflow."""
    [(row,)] = export.sql(f"SELECT jsonb_strip_nulls(to_jsonb(u)) FROM hullusers u WHERE external_id = '{external_id}'")
    overflow = row.pop("overflow", {})
    assert not row.keys() & overflow.keys()
    return {name: value for name, value in (row | overflow).items() if name.startswith("f")}, overflow


def load_wide(export, attributes):
    cells = ", ".join(f"{value!r} AS {name}" for name, value in attributes.items())
    export.space.load("users", f"SELECT 'wide' AS external_id, {cells}", name="wide")


def test_attributes_past_the_column_limit_overflow(export):
    attributes = {f"f{n}": n for n in range(1650)}
    load_wide(export, attributes)
    export.space.load("users", "SELECT 'plain' AS external_id, 1 AS f0, 2 AS f1500, 3 AS f1649")
    export.deliver()
    assert everything_of(export, "wide")[0] == attributes
    assert everything_of(export, "plain") == ({"f0": 1, "f1500": 2, "f1649": 3}, {"f1649": 3})
    assert "out of columns" in export.status()[1]
    assert export.column_map()["f1649"] == "overflow → f1649"
    export.sql("ALTER TABLE hullusers ADD mine text")

    export.workspace.removals.drop_attribute("users", "f1649", Cancel())
    export.deliver()
    assert everything_of(export, "plain") == ({"f0": 1, "f1500": 2}, {})


def test_a_row_too_large_for_a_page_overflows_alone(export):
    attributes = {f"f{n}": 2**62 + n for n in range(1100)}
    load_wide(export, attributes)
    export.space.load("users", "SELECT 'plain' AS external_id, 7 AS f1099")
    export.deliver()
    assert everything_of(export, "wide")[0] == attributes
    assert everything_of(export, "plain") == ({"f1099": 7}, {})
    assert "too large" in export.status()[1]


def test_short_texts_that_cannot_be_toasted_overflow(export):
    attributes = {f"f{n}": f"{n:023}" if n % 9 else n for n in range(400)}
    export.space.load("users", "SELECT 'plain' AS external_id")
    export.deliver()
    load_wide(export, attributes)
    export.deliver()
    found, overflow = everything_of(export, "wide")
    assert found == attributes
    assert 0 < len(overflow) < 100
