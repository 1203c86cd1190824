import struct
from datetime import date
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from hull_tui.spool.cells import as_csv, quoted_where_needed
from hull_tui.spool.values import ValueColumn, shortest_singles
from tests.databases.conftest import on_writable
from tests.databases.harness import parse_csv


@on_writable
def test_a_value_of_many_megabytes(subject):
    long = "replace(hex(zeroblob(3000000)), '00', 'é\"')" if subject.type == "sqlite" else "repeat('é\"', 3000000)"
    assert subject.read(f"SELECT {long}").values == ['é"' * 3_000_000]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.floats(width=32, allow_nan=False)))
def test_shortened_singles_are_the_same_singles(values):
    layout = f"{len(values)}f"
    assert struct.pack(layout, *map(float, shortest_singles(values))) == struct.pack(layout, *values)


_TEXTS = st.none() | st.text('a",\r\n \0%é', max_size=3)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(_TEXTS, st.sampled_from([None, "0", "-1.5"]), _TEXTS), min_size=1))
def test_rows_of_bytes_read_back_and_are_spelled_alike_in_any_batch(rows):
    spellings = [quoted_where_needed, None, quoted_where_needed]
    encoded = [[None if value is None else value.encode() for value in row] for row in rows]
    block = as_csv(spellings, encoded)
    assert parse_csv(block.decode(), len(block)) == rows
    assert block == b"".join(as_csv(spellings, [row]) for row in encoded)


def test_a_column_of_mixed_values_keeps_their_order():
    values = [1, 2, None, "a", 'b"', Decimal("1E+2"), Decimal("0.50"), None, True, date(2024, 2, 29), 3.0]
    assert ValueColumn().spell(values) == ["1", "2", "", '"a"', '"b"""', "100", "0.50", "", "t", "2024-02-29", "3"]
