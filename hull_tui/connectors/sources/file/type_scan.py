"""Finding the type that every value of a column has.

The first rows suggest one. DuckDB then looks through all rows for values that do not fit it, and those join the
examples for the next suggestion. So the whole column decides, and most files are scanned once.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from hull_tui.connectors.sources.file.column_types import ColumnType, column_type
from hull_tui.connectors.sources.file.options import FileOptions
from hull_tui.connectors.sources.file.parts import Findings, Part, union
from hull_tui.connectors.sources.file.whole_part_check import surely_fits
from hull_tui.hub.store.session import Session

_EXAMPLE_ROWS = 200
_PARTS_AT_ONCE = 12  # each keeps a buffer until the statement ends


def read_and_judge(
    session: Session, unread: Iterator[Part], options: FileOptions, findings: Findings
) -> tuple[list[Part], list[ColumnType]]:
    """All parts, and the types of all their columns."""
    examples: dict[str, list[str]] = {}

    def suggested(name: str) -> ColumnType:
        return column_type(name, examples.setdefault(name, []), options, findings.native[name])

    parts: list[Part] = []
    unscanned: list[Part] = []
    early = []
    if first := next(unread, None):
        rows = session.run(f"FROM {first.table} LIMIT {_EXAMPLE_ROWS}")
        for name, cells in zip(first.names, zip(*rows, strict=True), strict=True):
            examples[name] = [value for value in cells if value is not None]
        early = list(map(suggested, first.names))
        parts, unscanned = _read_while_scanning(session, first, unread, early)
    types = {name: suggested(name) for names in findings.names.values() for name in names}
    unsure = list(types.values())
    misfits = _misfits(session, unscanned if unsure == early else parts, unsure)
    while misfits:
        for name, values in misfits.items():
            examples[name] += values
            before, types[name] = types[name], suggested(name)
            assert types[name] != before, "Python and DuckDB read a pattern differently"
        misfits = _misfits(session, parts, [types[name] for name in misfits])
    return parts, list(types.values())


def _read_while_scanning(
    session: Session, first: Part, unread: Iterator[Part], types: list[ColumnType]
) -> tuple[list[Part], list[Part]]:
    """All parts, and those not known to fit the types. Reading takes one core, so another can begin the scan."""
    parts, scans = [first], {}
    with session.cursor.cursor() as cursor:
        worker = ThreadPoolExecutor(1, "hull-type-scan")
        try:
            for part in unread:
                scans[parts[-1]] = worker.submit(_misfits, Session(cursor, session.cancel), parts[-1:], types)
                parts.append(part)
        finally:
            worker.shutdown(cancel_futures=True)
    fitting = {part for part, scan in scans.items() if not scan.cancelled() and not scan.result()}
    return parts, [part for part in parts if part not in fitting]


def _misfits(session: Session, parts: list[Part], types: list[ColumnType]) -> dict[str, list[str]]:
    """By column, two values that speak against its type, if it has any."""
    tests = {at: test for at, each in enumerate(types) if (test := each.misfit(f"t{at}"))}
    if not tests:
        return {}
    values = [f"CASE WHEN {test} THEN t{at} END" for at, test in tests.items()]
    extremes = ", ".join(f"[min({each}), max({each})]" for each in values)
    names = [each.name for each in types]
    parts = [part for part in parts if not surely_fits(session, part, types)]
    misfits: dict[str, list[str]] = {}
    for start in range(0, len(parts), _PARTS_AT_ONCE):
        rows = union([part.select(names) for part in parts[start : start + _PARTS_AT_ONCE]])
        [found] = session.run(f"SELECT {extremes} FROM ({rows}) WHERE {' OR '.join(tests.values())}")
        misfits |= {names[at]: pair for at, pair in zip(tests, found, strict=True) if pair[0] is not None}
    return misfits
