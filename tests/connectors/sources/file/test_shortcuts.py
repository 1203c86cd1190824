"""The quick check of a whole part, and handing a part on unparsed, change no result."""

import random

import pytest

from hull_tui.connectors.sources.file import type_scan
from hull_tui.connectors.sources.file.column_types import ColumnType
from hull_tui.errors import HullError

USUAL = [["7", "-12"], ["Ann", "é b"], ["1,5", "2"], ["1.25", "3"], ["true", "false"], ["2024-02-29"], ["1,234.5"]]
ODD = ["", " x", "x\u00a0", "a\n", "a\nb", 'q"', ",", ";", "007", "1,2,3", "n/a", "1.2E+15", "7 ", "TRUE", "2024-13-01"]


def a_file(chance):
    """Its last row, which the examples do not reach, has one odd value."""
    separator, quotes_all = chance.choice(",,;"), chance.random() < 0.3
    columns = chance.sample(USUAL, 2)
    rows = [[f"u{number}", *map(chance.choice, columns)] for number in range(6)]
    rows[-1][chance.choice([1, 2])] = chance.choice(ODD)

    def cell(value):
        return '"' + value.replace('"', '""') + '"' if quotes_all or set(value) & {separator, '"', "\n"} else value

    return "".join(separator.join(map(cell, row)) + "\n" for row in [["external_id", "a", "b"], *rows])


def outcome(read, content):
    try:
        result = read(content)
    except HullError as error:
        return str(error)
    return result.kinds, result.rows, result.warnings


def test_files_read_alike_with_and_without_the_shortcuts(read, monkeypatch):
    monkeypatch.setattr(type_scan, "_EXAMPLE_ROWS", 4)
    files = [a_file(random.Random(seed)) for seed in range(40)]
    quick = [outcome(read, content) for content in files]
    monkeypatch.setattr(type_scan, "surely_fits", lambda *_: False)
    monkeypatch.setattr(ColumnType, "is_spelled_already", False)
    assert quick == [outcome(read, content) for content in files]


@pytest.mark.parametrize(
    "row, is_proven, is_plain",
    [('u2,"a, ""b""\nc",', True, True), ('u2,"",2', True, False), ("u2,b ,2", False, False), ("u2,b,2.5", False, True)],
)
def test_which_files_take_the_shortcuts(read, monkeypatch, row, is_proven, is_plain):
    proofs, surely_fits = [], type_scan.surely_fits
    monkeypatch.setattr(type_scan, "_EXAMPLE_ROWS", 1)
    monkeypatch.setattr(type_scan, "surely_fits", lambda *given: proofs.append(surely_fits(*given)) or proofs[-1])
    result = read(f"external_id,name,seats\nu1,Ann,1\n{row}\n")
    assert (proofs[0], not result.spool.pieces[0].select) == (is_proven, is_plain)
