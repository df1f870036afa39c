"""The charts of `score`, as the task and the models' outputs allow."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from evalkit.findings import Curve, Findings, Row, is_band, slice_name, slicing_of
from evalkit.report.cells import best_first, class_noun, interval_name, number, value_of
from evalkit.report.charts import classes, forecasts, scores
from evalkit.report.charts.base import COLOURS, Chart, axis_name, curves_of_kind
from evalkit.report.charts.leaderboard import leaderboard
from evalkit.report.charts.residuals import regression
from evalkit.report.charts.rows import MOST_ROWS, Dot, dots
from evalkit.report.layouts.score import ranked_models
from evalkit.report.wrapping import clipped
from evalkit.sections import Confusions, Leaderboard, PerClass

_MOST_SLICED_MODELS = 4
_MOST_SLICINGS = 4


def score(result: Findings) -> Iterator[Chart]:
    ranked, curves = ranked_models(result), result._curves()
    models = [row.model for row in ranked]
    # A chart with room for only one model shows the best, which comes first.
    own = [curve for curve in curves if curve.name == models[0]]
    suffix = f": {clipped(models[0], 20)}" if len(models) > 1 else ""
    lines = list(_lines(result, curves, models))
    decisions = list(_decisions(result, own, models[0], suffix))
    spreads = curves_of_kind(own, "spread")
    spread = [scores.spread(f"Scores by true class{suffix}", spreads)] if spreads else []
    of_forecasts = list(forecasts.by_model(curves, models))
    fans = list(forecasts.fans(own, suffix))
    charts = [
        *of_forecasts,
        *fans,
        *scores.requested_charts(result, models),
        *lines,
        *decisions,
        *spread,
        *_errors(own, suffix),
    ]
    if result.task in ("multiclass", "ordinal"):
        charts = [*decisions, *spread, *lines]
    # The line by horizon says all that its slices would, unless those have intervals.
    drawn = {(c.label, ("horizon",)) for c in curves_of_kind(curves, "horizon") if not result.level}
    slicings = list(_slicings(result, models[:_MOST_SLICED_MODELS], drawn))
    if any(row.runs for row in ranked):
        charts = [replace(chart, title=f"{chart.title} (first run)") for chart in charts]
    if result.entries(Leaderboard):
        charts.insert(0, leaderboard(result))
    # A few bare values read as well in the table, or in the lines' legends.
    elif len(models) > (1 if result.level else 2) or not (charts or slicings):
        charts.insert(0 if len(models) > 3 else len(charts), _by_model(result, ranked))
    # Slices were asked for, so they come early enough to be in --plot.
    early = 2 if fans else 3
    yield from (*charts[:early], *slicings, *charts[early:])


def _errors(curves: Sequence[Curve], suffix: str) -> list[Chart]:
    """A regression's charts. With several targets, those of one kind stand side by side."""
    targets = dict.fromkeys(curve.target for curve in curves)
    each = [
        regression(
            [curve for curve in curves if curve.target == target],
            suffix if target is None else f"{suffix}{',' if suffix else ':'} {clipped(target, 20)}",
        )
        for target in targets
    ]
    return [chart for alike in zip_longest(*each) for chart in alike if chart]


def _lines(result: Findings, curves: Sequence[Curve], models: Sequence[str]) -> Iterator[Chart]:
    """The charts with a line for each of the best models."""
    # A line is of one run, so the mean of several would not describe it.
    values = {(r.model, r.metric): r.value for r in result.results if not (r.slice or r.runs)}
    alone, averaged = len(models) == 1, result.task != "binary"

    def of_models(kind: str) -> dict[str, Curve]:
        found = {curve.name: curve for curve in curves_of_kind(curves, kind) if curve.label is None}
        return {name: found[name] for name in models[: len(COLOURS)] if name in found}

    def named(kind: str, metric: str = "", short: str = "") -> scores.NamedCurves:
        entries = []
        for name, curve in of_models(kind).items():
            value = values.get((name, metric))
            text = "mean" if alone and averaged else clipped(name, 18)
            entries.append((text if value is None else f"{text}, {short} {number(value)}", curve))
        return entries

    def by_class(kind: str) -> list[Curve]:
        return [
            curve for curve in curves_of_kind(curves, kind) if alone and curve.label is not None
        ]

    charts = []
    if lines := named("roc", "auc", "AUC"):
        charts.append(scores.roc(lines, by_class("roc"), averaged))
    # Precision is of the positive class, which is never guessed.
    if (averaged or result.positive) and (lines := named("precision", "average_precision", "AP")):
        charts.append(scores.precision_recall(lines, by_class("precision"), averaged))
    if lines := named("reliability"):
        charts.append(scores.reliability(lines, result.task))
    charts += [scores.by_depth(kind, at) for kind in ("ndcg", "recall") if (at := of_models(kind))]
    best = f" (best {len(COLOURS)} of {len(models):,})" if len(models) > len(COLOURS) else ""
    return (replace(chart, title=chart.title + best) for chart in charts)


def _decisions(result: Findings, own: Sequence[Curve], model: str, suffix: str) -> Iterator[Chart]:
    """The confusion and F1 charts, from the curves or, if there are none, from the sections."""
    cells = {
        (int(true), int(guess)): rows
        for curve in curves_of_kind(own, "confusion")
        for guess, true, rows in zip(curve.x, curve.y, curve.weights, strict=True)
    } or {
        (true, guess): rows
        for matrix in result.entries(Confusions)
        if matrix.model == model
        for true, line in enumerate(matrix.counts)
        for guess, rows in enumerate(line)
    }
    f1 = {
        result.labels[int(at)]: value
        for curve in curves_of_kind(own, "f1")
        for at, value in zip(curve.x, curve.y, strict=True)
    } or {
        entry.label: entry.f1
        for entry in result.entries(PerClass)
        if entry.model == model and entry.f1 is not None
    }
    if cells:
        yield from classes.confusion(result.labels, cells, suffix)
    if f1 and result.task != "binary":
        yield classes.f1_by_class(f1, class_noun(result), suffix)


def _dot(row: Row | None) -> Dot:
    return Dot(row.value, row.low, row.high) if row else Dot(None)


def _intervals(result: Findings) -> str:
    return f" Lines are {interval_name(result)}s." if result.level else ""


def _by_model(result: Findings, ranked: Sequence[Row]) -> Chart:
    metric, direction = result.first_metric
    return dots(
        f"{metric} by model",
        ("The best first." if len(ranked) > 1 and direction != "none" else "On all rows.")
        + _intervals(result),
        [row.model for row in ranked],
        {metric: [_dot(row) for row in ranked]},
        axis_name(metric, direction),
        remarks=[value_of(metric, row.value) for row in ranked],
    )


def _slicings(result: Findings, models: Sequence[str], drawn: Container[object]) -> Iterator[Chart]:
    """`drawn` has the pairs of a metric and a slicing that another chart shows."""
    metric, direction = result.first_metric
    found: dict[tuple[str, ...], dict[str, dict[str, Row]]] = {}
    for row in result.results:
        if row.slice and row.metric == metric and row.model in models:
            slices = found.setdefault(slicing_of(row.slice), {})
            slices.setdefault(slice_name(row.slice), {})[row.model] = row
    for columns, slices in list(found.items())[:_MOST_SLICINGS]:
        if (metric, columns) in drawn:
            continue
        values = {name: rows[models[0]].value for name, rows in slices.items()}
        names = best_first(slices, values.get, direction, reverse=True)
        banded = is_band(slices[names[0]][models[0]].slice) and len(names) <= MOST_ROWS
        names = list(slices) if banded else names
        worst = "Worst " if len(names) > MOST_ROWS and direction != "none" else ""
        order = (
            "Each slice."
            if direction == "none" or banded
            else f"The worst slice of {clipped(models[0])} first."
        )
        yield dots(
            f"{worst}{metric} by {clipped(' and '.join(columns), 20)}",
            order + _intervals(result),
            names,
            {model: [_dot(slices[name].get(model)) for name in names] for model in models},
            axis_name(metric, direction),
            remarks=[value_of(metric, values[name]) for name in names if len(models) == 1],
        )
