"""The layouts of `inspect` and `metrics`."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from evalkit.errors import counted
from evalkit.findings import MetricFacts, Notice
from evalkit.predictions import VALUES
from evalkit.report.cells import arrow_legend, with_arrow
from evalkit.report.document import MOST_ROWS, Cell, Document, TextTable


def inspection_document(
    report: Mapping[str, Any], ways_out: Sequence[Sequence[str]], most_rows: int | None
) -> Document:
    """`ways_out` holds the arguments that would lift the report's refusal."""
    doubts, refusal = report["doubts"], report["refusal"]
    if doubts:
        answer = [f"score would stop at {counted(len(doubts), 'doubt')}."]
    else:
        answer = ["score would refuse this input." if refusal else "score can read this input."]
    for doubt in doubts:
        answer += [f"{doubt['code']}: {doubt['message']}", *_choices(doubt["ways_out"])]
    if refusal:
        answer += [refusal, *_choices(ways_out)]
    # Settling a doubt may change the reading, so there is nothing to pin yet.
    if report["flags"] and not doubts:
        answer.append(f"To pin this reading: {shlex.join(report['flags'])}")

    by_file: dict[str, list[list[Cell]]] = {}
    for column in report["columns"]:
        name, role = column["name"] or "(unnamed)", column["role"]
        role += f" of {column['model']}" if column["model"] not in (None, name) else ""
        cells = (name, role, column["why"])
        row = [Cell(text, "faint" if role == "ignored" else "plain") for text in cells]
        by_file.setdefault(column["file"], []).append(row)
    tables = [
        TextTable(file, ["column", "role", "why"], rows).shortened(most_rows or MOST_ROWS, "--json")
        for file, rows in by_file.items()
    ]
    facts = [report["task"], report["rows"] and counted(report["rows"], "row")]
    # The table already says which columns were taken.
    notices = [Notice(**n) for n in report["notices"] if not n["code"].startswith("inferred_")]
    return Document(answer, " · ".join(filter(None, facts)), tables, notices=notices)


def _choices(ways_out: Sequence[Sequence[str]]) -> list[str]:
    return [f"{'or' if at else 'Add'} {shlex.join(words)}" for at, words in enumerate(ways_out)]


_FAMILIES = {
    "values": "Predicted numbers",
    "decisions": "Decisions",
    "scores": "Scores",
    "probabilities": "Probabilities",
    "ranking": "Ranked lists",
}


def range_of(metric: MetricFacts) -> str:
    if metric.low is None:
        return "any" if metric.high is None else f"up to {metric.high:g}"
    return (
        f"{metric.low:g} or more" if metric.high is None else f"{metric.low:g} to {metric.high:g}"
    )


def metrics_document(metrics: Sequence[MetricFacts], task: str) -> Document:
    """A table for each family and set of tasks, which spares a wide column."""
    families = list(_FAMILIES)

    def place(metric: MetricFacts) -> tuple[int, int]:
        return families.index(metric.needs), 0 if task else len(metric.tasks)

    groups: dict[str, list[list[Cell]]] = {}
    for metric in sorted(metrics, key=place):
        title = _FAMILIES[metric.needs] + ("" if task else f" · {', '.join(metric.tasks)}")
        if metric.tasks == [VALUES]:
            title = "Values for each example, with --value"
        name = Cell(with_arrow(metric.name, {metric.name: metric.direction}))
        groups.setdefault(title, []).append(
            [name, Cell(range_of(metric), "faint"), Cell(metric.definition)]
        )
    tables = [
        TextTable(title, ["metric", "range", "definition"], rows) for title, rows in groups.items()
    ]
    answer = [
        counted(len(metrics), "metric") + (f" for {task}" if task else ""),
        "Name them with --metric, as in -m auc,f1 or -m map@3."
        + ("" if task else " --task shortens this list."),
    ]
    used = {metric.direction for metric in metrics}
    return Document(answer, ", ".join(arrow_legend(used)), tables)
