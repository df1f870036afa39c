"""The layout of `metrics`."""

from collections.abc import Sequence

from evalkit.errors import counted
from evalkit.report.cells import arrow_legend, with_arrow
from evalkit.report.document import Cell, Document, Table
from evalkit.results import MetricFacts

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
        name = Cell(with_arrow(metric.name, {metric.name: metric.direction}))
        groups.setdefault(title, []).append(
            [name, Cell(range_of(metric), "faint"), Cell(metric.definition)]
        )
    tables = [
        Table(title, ["metric", "range", "definition"], rows) for title, rows in groups.items()
    ]
    answer = [
        counted(len(metrics), "metric") + (f" for {task}" if task else ""),
        "Name them with --metric, as in -m auc,f1 or -m map@3."
        + ("" if task else " --task shortens this list."),
    ]
    used = {metric.direction for metric in metrics}
    return Document(answer, ", ".join(arrow_legend(used)), tables)
