"""The layout of `score`, with its tables class by class."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from evalkit.errors import counted, listed
from evalkit.findings import Findings, MetricFacts, Row, is_band, slice_name, slicing_of
from evalkit.report.cells import (
    bar,
    best_first,
    class_noun,
    count,
    extreme,
    interval_name,
    marked,
    numeric,
    remarks,
    span,
    spreads,
    value_of,
    with_arrow,
)
from evalkit.report.document import MOST_ROWS, Cell, TextTable
from evalkit.report.layouts import leaderboard
from evalkit.report.layouts.shared import MOST_UNSORTED_SLICES, CellsByHeading, by_class, tabulate
from evalkit.report.wrapping import clipped
from evalkit.sections import ClassScore, ConfusionMatrix, Confusions, Leaderboard, PerClass

_MOST_MATRIX_CLASSES = 20


def class_tables(result: Findings, named: bool) -> Iterator[TextTable]:
    """`named` puts the model's name in each title."""
    matrix_of = {matrix.model: matrix for matrix in result.entries(Confusions)}
    by_model: dict[str, list[ClassScore]] = {model: [] for model in matrix_of}
    for entry in result.entries(PerClass):
        by_model.setdefault(entry.model, []).append(entry)
    for model, entries in by_model.items():
        suffix, matrix = f": {model}" if named else "", matrix_of.get(model)
        table = _per_class(entries, class_noun(result), suffix)
        if matrix and len(matrix.labels) <= _MOST_MATRIX_CLASSES:
            yield _confusion(matrix, suffix)
        elif matrix:
            table = table.noting("The confusion matrix is too wide to show. --json has it.")
        yield table


def _confusion(matrix: ConfusionMatrix, suffix: str) -> TextTable:
    body = [
        [Cell(label)]
        + [
            numeric(count(n), "good" if i == j else "plain" if n else "faint")
            for j, n in enumerate(counts)
        ]
        for i, (label, counts) in enumerate(zip(matrix.labels, matrix.counts, strict=True))
    ]
    # The header may clip the labels, because the rows show them whole and in the same order.
    header = ["true \\ predicted", *(clipped(label, 30) for label in matrix.labels)]
    return TextTable(f"Confusion matrix{suffix}", header, body)


def _per_class(entries: Sequence[ClassScore], noun: str, suffix: str) -> TextTable:
    title = f"By {noun}{suffix}"
    columns: CellsByHeading[ClassScore] = {
        noun: lambda entry: entry.label,
        "rows": lambda entry: numeric(count(entry.support)),
        "precision": lambda entry: entry.precision,
        "recall": lambda entry: entry.recall,
        "f1": lambda entry: entry.f1,
        "": lambda entry: bar(entry.f1),
    }
    reasons = {"precision": "never predicted", "recall": "never true"}
    notes = [
        f"{name} is undefined for a {noun} that is {reason}."
        for name, reason in reasons.items()
        if any(getattr(entry, name) is None for entry in entries)
    ]
    return by_class(title, entries, columns, "f1", notes)


# Up to this many models or slices go across the page, when the metrics would not fit there.
_MOST_ACROSS = 4
# The headline names no slice with fewer rows, since a small slice is often worst by luck.
_MOST_PROMISES = 3
_SMALLEST_NAMED_SLICE = 30
_MOST_ALIKE_NOTES = 3

ByMetric = dict[str, Row]


def score(result: Findings) -> tuple[list[str], list[TextTable]]:
    overall: dict[str, ByMetric] = {row.model: {} for row in ranked_models(result)}
    by_slice: dict[str, dict[tuple[str, ...], dict[str, ByMetric]]] = {m: {} for m in overall}
    for row in result.results:
        if row.slice is None:
            overall[row.model][row.metric] = row
        else:
            slices = by_slice[row.model].setdefault(slicing_of(row.slice), {})
            slices.setdefault(slice_name(row.slice), {})[row.metric] = row
    several = len(overall) > 1
    tables = _models(result, overall) if several else [_one_model(result, *overall.values())]
    for model, slicings in by_slice.items():
        for columns, slices in slicings.items():
            title = f"By {' and '.join(columns)}" + (f": {model}" if several else "")
            tables.append(_slices(result, title, slices))
    return _answer(result), [*tables, *class_tables(result, named=several)]


def ranked_models(result: Findings) -> list[Row]:
    """Each model's value of the first metric on all rows, the best first."""
    metric, direction = result.first_metric
    rows = [row for row in result.results if row.slice is None and row.metric == metric]
    return best_first(rows, lambda row: row.value, direction)


def _answer(result: Findings) -> list[str]:
    metric, direction = result.first_metric
    rows = ranked_models(result)
    top = rows[0]
    if top.value is None:
        whose = "every model" if len(rows) > 1 else top.model
        return [f"{metric} is undefined for {whose}: {top.undefined}"]
    value = value_of(metric, top.value)
    if aside := remarks(*spreads(top).items(), (interval_name(result), span(top.low, top.high))):
        value += f" ({aside})"
    tied = [row.model for row in rows if row.value == top.value]
    if len(rows) == 1:
        lines = [f"{top.model}: {metric} {value}"]
    elif not result._metrics[metric].ranks:
        values = [row.value for row in rows if row.value is not None]
        lines = [f"{len(rows)} models have {metric} from {span(min(values), max(values))}"]
    elif len(tied) > 1:
        lines = [f"{len(tied)} models tie on {metric}: {value}"]
    else:
        lines = [f"{top.model} is the best of {len(rows)} on {metric}: {value}"]
    # With no best model, each one's promise is the answer.
    for row in rows[: 1 if result._metrics[metric].ranks else _MOST_PROMISES]:
        lines += _promises(result, row.model)
    lines += leaderboard.answer(result) if leaderboard.standings(result) else []
    sliced = [r for r in result.results if r.slice and (r.model, r.metric) == (top.model, metric)]
    large = [row for row in sliced if row.n >= _SMALLEST_NAMED_SLICE]
    worst = extreme((row.value for row in large), direction, best=False)
    if worst is not None:
        row = next(row for row in large if row.value == worst)
        unclear = len(tied) > 1 or len(lines) > 1
        whose = f"The worst slice of {top.model}" if unclear else "Its worst slice"
        if len(large) < len(sliced):
            whose += f" with {_SMALLEST_NAMED_SLICE} rows or more"
        where = f"{slice_name(row.slice)} ({counted(row.n, 'row')})"
        lines.append(f"{whose} is {where}: {value_of(metric, worst)}.")
    return lines


def _promises(result: Findings, model: str) -> list[str]:
    """What a model's intervals promised to cover, against what they did."""
    kept = [
        f"{100 * promised:g}% and covered {row.value:.1%}"
        for row in result.results
        if row.slice is None and row.model == model and row.value is not None
        if (promised := result._metrics[row.metric].promised)
    ]
    return [f"The intervals of {model} promised {'; '.join(kept)}."] if kept else []


def _one_model(result: Findings, rows: ByMetric) -> TextTable:
    columns: dict[str, Callable[[Row], Cell]] = {
        "metric": lambda row: Cell(with_arrow(row.metric, result.directions)),
        "value": lambda row: numeric(value_of(row.metric, row.value)),
    }
    if any(row.per for row in rows.values()):
        columns["sd"] = lambda row: numeric(spreads(row).get("sd", ""))
        columns["groups"] = lambda row: numeric(count(row.per.groups if row.per else 0))
    if any(row.runs for row in rows.values()):
        columns["sd of runs"] = lambda row: numeric(spreads(row).get("sd of runs", ""))
    if result.level:
        columns[interval_name(result)] = lambda row: numeric(span(row.low, row.high))
        columns["method"] = lambda row: Cell(row.interval or "", "faint")
    columns[""] = lambda row: bar(row.value if _rises_to_one(result._metrics[row.metric]) else None)
    table = tabulate("", rows.values(), columns, list(undefined_notes(rows.values())))
    return replace(table, failed=result._broke_a_gate(rows.values()))


def _rises_to_one(metric: MetricFacts) -> bool:
    return metric.direction == "higher" and metric.high == 1


def _models(result: Findings, overall: Mapping[str, ByMetric]) -> list[TextTable]:
    tables = [leaderboard.table(result)] if leaderboard.standings(result) else []
    if not tables or len(result.directions) > 1:
        tables.append(_grid(result, "All metrics" if tables else "", overall, sliced=False))
    else:
        rows = [row for by_metric in overall.values() for row in by_metric.values()]
        notes = [*tables[0].notes, *undefined_notes(rows, lambda row: row.model)]
        tables = [replace(tables[0], notes=notes, failed=result._broke_a_gate(rows))]
    metrics_of: dict[str, dict[str, None]] = {}
    for row in result.results:
        if row.interval and row.slice is None:
            metrics_of.setdefault(row.interval, {})[row.metric] = None
    methods = "; ".join(f"{how} for {', '.join(names)}" for how, names in metrics_of.items())
    if methods:
        tables[-1] = tables[-1].noting(f"{interval_name(result)}s: {methods}.")
    return tables


def _slices(result: Findings, title: str, slices: Mapping[str, ByMetric]) -> TextTable:
    metric, direction = result.first_metric
    banded = is_band(next(iter(slices.values()))[metric].slice)
    if len(slices) > (MOST_ROWS if banded else MOST_UNSORTED_SLICES) and direction != "none":
        title += f", worst {metric} first"
        order = best_first(slices, lambda name: slices[name][metric].value, direction, reverse=True)
        slices = {name: slices[name] for name in order}
    return _grid(result, title, slices, sliced=True)


def _grid(result: Findings, title: str, named: Mapping[str, ByMetric], sliced: bool) -> TextTable:
    """Names against metrics. The best model is marked, or else the worst slice."""
    lines: list[tuple[str, list[Cell]]] = []
    if sliced:
        firsts = [next(iter(by_metric.values())) for by_metric in named.values()]
        lines.append(("rows", [numeric(count(row.n)) for row in firsts]))
        if firsts[0].positives is not None:
            lines.append(("positives", [numeric(count(row.positives or 0)) for row in firsts]))
    board = () if sliced else result.entries(Leaderboard)
    # With only one metric tested, the lack of a mark under the others would mislead.
    marks_ties = len({entry.metric for entry in board}) > 1
    tied = {(entry.model, entry.metric) for entry in board if marks_ties and entry.tied_with_best}
    for metric, direction in result.directions.items():
        rows = [by_metric[metric] for by_metric in named.values()]
        target = extreme((row.value for row in rows), direction, best=not sliced)
        if not (result._metrics[metric].ranks or sliced):
            # The widest interval covers most, and the narrowest may cover nothing.
            target = None
        cells = [marked(metric, row.value, target, "worst" if sliced else "best") for row in rows]
        for at, row in enumerate(rows):
            if (row.model, metric) in tied and cells[at].tone == "plain":
                cells[at] = replace(cells[at], tone="tied")
        spans = [span(row.low, row.high) for row in rows]
        sds = [spreads(row) for row in rows]
        beside = {name: [own.get(name, "") for own in sds] for some in sds for name in some}
        if len(result.directions) > 1:
            if len(beside) == 1:
                sds = [{"sd": text} for texts in beside.values() for text in texts]
            asides = (
                remarks(*own.items(), ("", ends)) for own, ends in zip(sds, spans, strict=True)
            )
            if beside or any(spans):
                cells = [replace(c, beneath=text) for c, text in zip(cells, asides, strict=True)]
        lines.append((with_arrow(metric, result.directions), cells))
        for name, texts in (*beside.items(), (interval_name(result), spans)):
            if len(result.directions) == 1 and any(texts):
                lines.append((name, [numeric(text, "faint") for text in texts]))
    everything = [row for by_metric in named.values() for row in by_metric.values()]
    failed = result._broke_a_gate(everything)
    notes = list(undefined_notes(everything, lambda r: slice_name(r.slice) if sliced else r.model))
    if len(named) <= _MOST_ACROSS < len(result.directions):
        body = [[Cell(name), *cells] for name, cells in lines]
        return TextTable(title, ["metric", *named], body, notes, failed=failed)
    headers, columns = zip(*lines, strict=True)
    body = [[Cell(name), *cells] for name, *cells in zip(named, *columns, strict=True)]
    header = ["slice" if sliced else "model", *headers]
    return TextTable(
        title, header, body, notes, tucked=[2] * ("positives" in headers), failed=failed
    )


def undefined_notes(rows: Iterable[Row], who: Callable[[Row], str] | None = None) -> Iterator[str]:
    """Why values or intervals are missing. `who` names the rows that a sentence is about."""
    names: dict[tuple[str, str, str], dict[str, None]] = {}
    for row in rows:
        if reason := row.undefined or row.no_interval:
            lack = "is undefined" if row.undefined else "has no interval"
            names.setdefault((row.metric, lack, reason), {})[who(row) if who else ""] = None
    alike: dict[tuple[str, str, str], list[str]] = {}
    for (metric, lack, reason), found in names.items():
        whose = f" for {listed(found, 3, str)}" if who else ""
        alike.setdefault((lack, whose, reason), []).append(metric)
    for (lack, whose, reason), metrics in alike.items():
        if len(metrics) > _MOST_ALIKE_NOTES:
            yield f"Each of {listed(metrics, 3, str)} {lack}{whose}: {reason}."
        else:
            yield from (f"{metric} {lack}{whose}: {reason}." for metric in metrics)
