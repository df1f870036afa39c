"""The layout of `metrics`."""

from evalkit.api.listing import MetricFacts, MetricList
from evalkit.errors import counted
from evalkit.report.cells import ARROWS
from evalkit.report.document import Cell, Document, Table
from evalkit.report.layouts.score import DIRECTIONS


def range_of(metric: MetricFacts) -> str:
    if metric.low is None:
        return f"up to {metric.high:g}"
    return (
        f"{metric.low:g} or more" if metric.high is None else f"{metric.low:g} to {metric.high:g}"
    )


def metrics_document(listing: MetricList) -> Document:
    """A table for each set of tasks, which spares a wide column."""
    by_tasks: dict[str, list[list[Cell]]] = {}
    for metric in listing.metrics:
        cells = [f"{metric.name} {ARROWS[metric.direction]}", range_of(metric), metric.definition]
        by_tasks.setdefault(", ".join(metric.tasks), []).append(list(map(Cell, cells)))
    header = ["metric", "range", "definition"]
    tables = [Table(f"For {tasks}", header, rows) for tasks, rows in by_tasks.items()]
    return Document([counted(len(listing.metrics), "metric")], DIRECTIONS, tables)
