"""Parts of a file, as untyped rows that DuckDB can read, and what was noticed while making them."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from hull_tui.hub.sql.literals import literal

_MOST_REJECTS_KEPT = 10_000
_MOST_REJECTED_CHARACTERS = 1000


@dataclass(frozen=True)
class Part:
    path: Path
    table: str  # SQL for its rows, as the text columns r0, r1 and so on
    names: tuple[str, ...]  # of those columns
    rows: int
    longest_row: int  # in bytes, or an upper bound
    separator: str = ""  # if the file is regular CSV
    is_like_spool: bool = False  # whether the spool's reader would get the same cells from that

    def select(self, names: list[str]) -> str:
        """These columns as t0, t1 and so on. One that the part lacks is NULL."""
        own = {name: f"r{number}" for number, name in enumerate(self.names)}
        cells = (f"{own.get(name, 'NULL::VARCHAR')} AS t{number}" for number, name in enumerate(names))
        return f"SELECT {', '.join(cells)} FROM {self.table}"


@dataclass
class Findings:
    """What the readers noticed in all files together."""

    warnings: list[str] = field(default_factory=list)
    rejected: int = 0
    rejects: list[tuple[str, str]] = field(default_factory=list)  # reason and JSON
    names: dict[Path, tuple[str, ...]] = field(default_factory=dict)
    unnamed: set[str] = field(default_factory=set)  # columns whose name is made up
    repeated: set[str] = field(default_factory=set)  # names that one file has twice
    # By column, the types that the format itself gave to values: number, text or json.
    native: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def reject(self, file: Path, line: int, fault: str, values: Mapping[str, str]) -> None:
        """`values` are by column, as far as that is known. An erasure knows such a reject by how its reason starts."""
        self.rejected += 1
        if len(self.rejects) < _MOST_REJECTS_KEPT:
            data = {name: value[:_MOST_REJECTED_CHARACTERS] for name, value in values.items()}
            self.rejects.append((f"line {line} of {file.name} {fault}", json.dumps(data, ensure_ascii=False)))


def new_path(folder: Path) -> Path:
    """A file name that neither another part nor a cleaned piece has."""
    return folder / f"{uuid4().hex}.rows"


def parquet_table(path: Path | str) -> str:
    return f"read_parquet({literal(str(path))}, hive_partitioning = false)"


def union(selects: list[str], operator: str = "UNION ALL") -> str:
    """Their rows in order. Halving keeps a thousand files within the parser's depth."""
    if len(selects) == 1:
        return selects[0]
    half = len(selects) // 2
    return f"({union(selects[:half], operator)}) {operator} ({union(selects[half:], operator)})"
