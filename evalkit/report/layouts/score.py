"""The layout of `score`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from evalkit.errors import counted
from evalkit.metrics import REGISTRY
from evalkit.report.cells import (
    bar,
    count,
    extreme,
    marked,
    number,
    numeric,
    span,
    titled,
    value_of,
)
from evalkit.report.document import Cell, Table
from evalkit.results import Result, Row, slice_name

DIRECTIONS = "↑ higher is better, ↓ lower is better"
_MOST_MATRIX_CLASSES = 20

ByMetric = dict[str, Row]


def score(result: Result) -> tuple[list[str], list[Table]]:
    overall: dict[str, ByMetric] = {}
    by_slice: dict[tuple[str, tuple[str, ...]], dict[str, ByMetric]] = {}
    for row in result.results:
        if row.slice is None:
            overall.setdefault(row.model, {})[row.metric] = row
        else:
            slices = by_slice.setdefault((row.model, tuple(row.slice)), {})
            slices.setdefault(slice_name(row.slice), {})[row.metric] = row
    tables = [
        _one_model(result, *overall.values()) if len(overall) == 1 else _models(result, overall)
    ]
    for (model, columns), slices in by_slice.items():
        title = f"By {' and '.join(columns)}" + (f": {model}" if len(overall) > 1 else "")
        tables.append(_slices(result, title, slices))
    # Unless they were asked for, matrices for many models would bury the scores.
    if len(overall) == 1 or len(result._asked) < 4:
        tables += _class_tables(result.details, named=len(overall) > 1)
    return _answer(result, overall), tables


def _answer(result: Result, overall: Mapping[str, ByMetric]) -> list[str]:
    metric, direction = next(iter(result.directions.items()))
    rows = [by_metric[metric] for by_metric in overall.values()]
    best = extreme((row.value for row in rows), direction)
    top = next((r for r in rows if r.value is not None and best in (None, r.value)), rows[0])
    value = value_of(metric, top.value)
    if top.low is not None:
        value += f" ({span(top.low, top.high)})"
    if len(rows) == 1:
        lines = [f"{top.model}: {metric} {value}"]
    elif sum(row.value == top.value for row in rows) > 1:
        lines = [f"{sum(row.value == top.value for row in rows)} models tie on {metric}: {value}"]
    else:
        lines = [f"{top.model} is the best of {len(rows)} on {metric}: {value}"]
    sliced = [r for r in result.results if r.slice and (r.model, r.metric) == (top.model, metric)]
    worst = extreme((row.value for row in sliced), direction, best=False)
    if worst is not None:
        row = next(row for row in sliced if row.value == worst)
        where = f"{slice_name(row.slice)} ({counted(row.n, 'row')})"
        lines.append(f"Its worst slice is {where}: {value_of(metric, worst)}.")
    return lines


def _one_model(result: Result, rows: ByMetric) -> Table:
    level = result.details.get("level")
    header = ["metric", "value", *([f"{100 * level:g}% interval", "method"] if level else []), ""]
    body = [
        [
            Cell(titled(name, result.directions)),
            numeric(value_of(name, row.value)),
            *(
                [numeric(span(row.low, row.high)), Cell(row.interval or "", "faint")]
                if level
                else []
            ),
            bar(row.value if _is_share(name) else None),
        ]
        for name, row in rows.items()
    ]
    return Table("", header, body, [DIRECTIONS, *undefined_notes(rows.values())])


def _is_share(name: str) -> bool:
    """A bar suits a metric that rises to 1."""
    bare = name.partition("@")[0]
    return any(
        m.name == bare and m.direction == "higher" and m.bounds[1] == 1 for m in REGISTRY.values()
    )


def _models(result: Result, overall: Mapping[str, ByMetric]) -> Table:
    header, body, notes = _grid(result, overall, worst=False)
    return Table("", ["model", *header], body, [f"* best. {DIRECTIONS}", *notes])


def _slices(result: Result, title: str, slices: Mapping[str, ByMetric]) -> Table:
    metric, direction = next(iter(result.directions.items()))
    sign = 1 if direction == "higher" else -1
    if len(slices) > 20:
        title += f", worst {metric} first"
        values = {name: rows[metric].value for name, rows in slices.items()}
        order = sorted(slices, key=lambda name: (values[name] is None, sign * (values[name] or 0)))
        slices = {name: slices[name] for name in order}
    header, body, notes = _grid(result, slices, worst=True)
    for cells, rows in zip(body, slices.values(), strict=True):
        cells.insert(1, numeric(count(rows[metric].n)))
    return Table(title, ["slice", "rows", *header], body, ["! worst", *notes])


def _grid(
    result: Result, named: Mapping[str, ByMetric], worst: bool
) -> tuple[list[str], list[list[Cell]], list[str]]:
    """A row for each name, and a column for each metric and its interval."""
    level = result.details.get("level")
    header, body = [], [[Cell(name)] for name in named]
    for metric, direction in result.directions.items():
        rows = [by_metric[metric] for by_metric in named.values()]
        target = extreme((row.value for row in rows), direction, best=not worst)
        header += [
            titled(metric, result.directions),
            *([f"{100 * level:g}% interval"] if level else []),
        ]
        for cells, row in zip(body, rows, strict=True):
            cells.append(marked(metric, row.value, target, "worst" if worst else "best"))
            cells += [numeric(span(row.low, row.high), "faint")] if level else []
    everything = [row for by_metric in named.values() for row in by_metric.values()]
    notes = list(undefined_notes(everything))
    if methods := dict.fromkeys(f"{r.metric} by {r.interval}" for r in everything if r.interval):
        notes.append(f"Intervals: {', '.join(methods)}.")
    return header, body, notes


def undefined_notes(rows: Iterable[Row]) -> Iterator[str]:
    reasons = dict.fromkeys((row.metric, row.undefined) for row in rows if row.undefined)
    return (f"{metric} is undefined where {reason}." for metric, reason in reasons)


def _class_tables(details: Mapping[str, Any], named: bool) -> Iterator[Table]:
    matrices = details.get("confusions") or (
        [details["confusion"]] if "confusion" in details else []
    )
    for matrix in matrices:
        if len(matrix["labels"]) <= _MOST_MATRIX_CLASSES:
            yield _confusion(matrix, f": {matrix['model']}" if named else "")
    by_model: dict[str, list[Mapping[str, Any]]] = {}
    for entry in details.get("per_class", ()):
        by_model.setdefault(entry["model"], []).append(entry)
    for model, entries in by_model.items():
        hidden = bool(matrices) and len(entries) > _MOST_MATRIX_CLASSES
        yield _per_class(entries, f": {model}" if named else "", hidden)


def _confusion(matrix: Mapping[str, Any], suffix: str) -> Table:
    body = [
        [Cell(label)]
        + [
            numeric(count(n), "good" if i == j else "plain" if n else "faint")
            for j, n in enumerate(counts)
        ]
        for i, (label, counts) in enumerate(zip(matrix["labels"], matrix["counts"], strict=True))
    ]
    return Table(f"Confusion matrix{suffix}", ["true \\ predicted", *matrix["labels"]], body)


def _per_class(entries: Sequence[Mapping[str, Any]], suffix: str, matrix_hidden: bool) -> Table:
    names = ("precision", "recall", "f1")
    body = [
        [
            Cell(entry["label"]),
            numeric(count(entry["support"])),
            *(numeric(number(entry[name])) for name in names),
            bar(entry["f1"]),
        ]
        for entry in entries
    ]
    notes = ["The confusion matrix is too wide to show. --json has it."] if matrix_hidden else []
    return Table(f"By class{suffix}", ["class", "rows", *names, ""], body, notes)
