"""`hull query` with its three formats, or into a file."""

import csv
import json
import sys
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING, TextIO

import click

from hull_tui.api import Cancel, UsageError, defused
from hull_tui.cli.common import cancellable, command, open_backend, say_waiting
from hull_tui.cli.output import say, table_lines

if TYPE_CHECKING:
    from hull_tui.api.queries import ResultPage

Rows = Iterable[tuple[str | None, ...]]

_STYLE = click.Choice(["table", "csv", "jsonl"], case_sensitive=False)


@command
@click.argument("sql")
@click.option("--format", "style", type=_STYLE, help="For reading (the default), a spreadsheet or a program.")
@click.option("-o", "--output", metavar="FILE", help="Write a .csv, .jsonl or .parquet file instead.")
@click.option("--force", is_flag=True, help="Replace that file if it exists.")
@click.option("--bom", is_flag=True, help="Start a CSV with the mark by which Excel knows UTF-8.")
def query(sql: str, style: str | None, output: str | None, force: bool, bom: bool) -> None:
    """Run read-only SQL on the views users, accounts and events."""
    if output is not None:
        ending = output.rpartition(".")[2].lower().replace("ndjson", "jsonl")
        if style not in (None, ending):
            raise UsageError("The file's ending sets the format.", "Leave out --format.")
        style = ending
    elif force:
        raise UsageError("--force is only for --output.")
    if bom and style != "csv":
        raise UsageError("--bom is only for CSV.", "Add --format csv." if output is None else "Name a .csv file.")
    backend = open_backend()
    if output is not None:
        saved = cancellable(lambda cancel: backend.save_result(sql, output, cancel, force, bom, say_waiting))
        for warning in saved.warnings:
            say(f"Warning: {warning}")
        say(f"Wrote {saved.rows:,} row{'s' * (saved.rows != 1)} to {saved.path}.")
        return
    write = {"table": _write_table, "csv": _write_csv, "jsonl": _write_jsonl}[style or "table"]

    def work(cancel: Cancel) -> None:
        pages = backend.workspace.queries.run(sql, cancel, style == "jsonl", say_waiting)
        first = next(pages)
        if first.problem:
            say(f"Warning: {first.problem}")
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as file:
            file.write("\ufeff" * bom)
            write(first, chain(first.rows, (row for page in pages for row in page.rows)), file)
        for warning in first.warnings:
            say(f"Warning: {warning}")

    cancellable(work)


def _write_table(result: "ResultPage", rows: Rows, file: TextIO) -> None:
    file.writelines(f"{line}\n" for line in table_lines(result.names, rows))


def _write_csv(result: "ResultPage", rows: Rows, file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(map(defused, result.names))
    texts = [number for number, kind in enumerate(result.kinds) if kind == "text"]
    for row in rows:
        cells = list(row)
        for number in texts:
            cells[number] = defused(cells[number])
        writer.writerow(cells)


def _write_jsonl(result: "ResultPage", rows: Rows, file: TextIO) -> None:
    line = ", ".join(json.dumps(name, ensure_ascii=False).replace("%", "%%") + ": %s" for name in result.names)
    file.writelines(f"{{{line}}}\n" % tuple(cell or "null" for cell in row) for row in rows)


COMMANDS = [query]
