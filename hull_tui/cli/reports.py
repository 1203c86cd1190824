"""A run's report, for a terminal."""

from typing import TYPE_CHECKING, Any

from hull_tui.api import Message
from hull_tui.cli.output import show, show_table
from hull_tui.cli.remedies import worded

if TYPE_CHECKING:
    from hull_tui.api.values import Run


def run_as_json(run: "Run") -> dict[str, object]:
    keys = ("connector", "revision", "mode", "status", "started", "finished", "author")
    plain = {key: getattr(run, key) for key in keys}
    return {"run": run.id, **plain, "dry_run": run.dry, **run.counts, "error": run.failure and worded(run.failure)}


def report_as_json(run: "Run") -> dict[str, object]:
    advice = {
        key: [worded(Message.of(each)) for each in run.report[key]]
        for key in ("warnings", "hints")
        if key in run.report
    }
    return run_as_json(run) | {"report": run.report | advice}


def summary(run: "Run") -> str:
    return worded(run.failure) if run.failure else run.summary


def show_report(run: "Run") -> None:
    from hull_tui.api.reports import report_of

    report = report_of(run)
    if profiles := report.profiles:
        show("")
        names = dict.fromkeys(name for each in profiles for name in each["values"])
        headings = [f"{each['role']}: {each['entity']}/{each['hull_id']}" for each in profiles]
        show_table(["", *headings], [[name, *(each["values"].get(name, "") for each in profiles)] for name in names])
    elif lines := report.values:
        show("")
        show_table(
            ["attribute", "set", "replaced", "cleared", "for example"],
            [
                (
                    f"{line['entity']}.{line['name']}",
                    *(f"{line[key]:,}" for key in ("set", "replaced", "cleared")),
                    _samples(line),
                )
                for line in lines
            ],
        )
    types = [f"{entity}.{name} {change}." for entity, name, change in report.types]
    segments = [f"Segment {name}: {moves}." for name, moves in report.segments]
    for text in (*report.notes, *types, *segments, *report.statements):
        show(text)


def _samples(line: dict[str, Any]) -> str:
    def spelled(value: str | None) -> str:
        return "NULL" if value is None else repr(value)

    return "; ".join(f"{spelled(each['old'])} → {spelled(each['new'])}" for each in line["samples"])
