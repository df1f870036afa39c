"""The points behind each chart, thinned until they are small enough to keep in a result.

| kind      | x                 | y                                 |
| gains     | share of the rows | share of the positives            |
| benefit   | threshold         | net benefit                       |
| treat_all | threshold         | net benefit of acting on all rows |

A curve with the label `asked` holds the points of that model's line that the metrics name.

| kind         | x                   | y                          | weights |
| roc          | false positive rate | true positive rate         |         |
| precision    | recall              | precision                  |         |
| reliability  | mean prediction     | observed rate              | rows    |
| spread       | a bin's left edge   | rows; the last closes it   |         |
| confusion    | decided class       | true class                 | rows    |
| f1           | class               | its F1                     |         |
| tally        | class               | rows given that class      |         |
| sample       | prediction          | truth                      |         |
| residuals    | prediction          | truth minus prediction     |         |
| bias         | mean prediction     | mean residual              |         |
| errors       | a bin's left edge   | rows, by residual          |         |
| ndcg, recall | depth               | the metric                 |         |
| sweep        | threshold           | the metric of that name    |         |
| broken       | threshold           | 1 if it breaks that rule   |         |
| mapping      | score               | its calibrated probability |         |
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evalkit.commands.class_tables import per_class
from evalkit.findings import Curve
from evalkit.metrics import Metric, Scorer, parse_metric
from evalkit.metrics.summaries.confusion import Confusion
from evalkit.predictions import (
    BINARY,
    DEFAULT_THRESHOLD,
    MULTILABEL,
    ORDINAL,
    RANKING,
    REGRESSION,
    VALUES,
    Array,
    Output,
    Predictions,
)
from evalkit.sections import ReliabilityBin
from evalkit.stats.gates import Rule

LINE_POINTS = 200
_BINS = 40
# Larger values would overflow when a chart works out the span of its axis.
_LARGEST = 1e300


def curve_of(
    kind: str, name: str, x: Any, y: Any, weights: Any = None, label: str | None = None
) -> Curve:
    """A Curve of plain lists, without the points that are undefined."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    kept = _drawable(x) & _drawable(y)
    behind = [] if weights is None else np.asarray(weights, float)[kept].tolist()
    return Curve(kind, name, x[kept].tolist(), y[kept].tolist(), behind, label)


def thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """A line's ends and extremes, and the points around even steps along its length."""
    drawable = _drawable(x) & _drawable(y)
    x, y = x[drawable], y[drawable]
    if len(x) <= 2 * LINE_POINTS:
        return x, y
    steps = sum(np.abs(np.diff(axis)) / (np.ptp(axis) or 1) for axis in (x, y))
    length = np.append(0, np.cumsum(steps))
    after = np.searchsorted(length, np.linspace(0, length[-1], LINE_POINTS)[1:-1])
    # Both ends of a long segment stay, or a jump would be drawn as a slope.
    kept = np.concatenate(
        [after, np.maximum(after - 1, 0), [0, len(x) - 1, y.argmin(), y.argmax()]]
    )
    kept = np.unique(kept)
    return x[kept], y[kept]


def bin_edges(values: Array) -> Array:
    low, high = np.clip([values.min(), values.max()], -_LARGEST, _LARGEST)
    margin = 0 if low < high else max(abs(low), 1) / 2
    return np.linspace(low - margin, high + margin, _BINS + 1)


def histogram(
    kind: str,
    name: str,
    values: Array,
    weights: Array | None,
    edges: Array,
    label: str | None = None,
) -> Curve:
    rows = np.bincount(np.searchsorted(edges[1:-1], values, side="right"), weights, _BINS + 1)
    return curve_of(kind, name, edges, rows, label=label)


def _drawable(values: Array) -> Array:
    return np.abs(values) <= _LARGEST


_SAMPLE_POINTS = 800
_OUTLIERS = 20
_RELIABILITY_BINS = 10
_CLASS_LINES = 20
_SPREAD_CLASSES = 12
_CONFUSION_CELLS = 1000
_DRAWN_TARGETS = 6
_DEPTHS = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 100)


def curves_of_scores(data: Predictions) -> list[Curve]:
    """Each model's curves, as far as its task and its kind of output allow."""
    if data.task == VALUES:
        return []
    if data.targets:
        drawn = enumerate(data.targets[:_DRAWN_TARGETS])
        return [
            replace(c, target=name)
            for at, name in drawn
            for c in curves_of_scores(data.one_target(at))
        ]
    data = data.drop_zero_weights()
    curves: list[Curve] = []
    with np.errstate(all="ignore"):
        for name, output in data.models.items() if len(data) else ():
            of_task = {REGRESSION: _of_numbers, RANKING: _of_lists}.get(data.task, _of_classes)
            curves += of_task(name, data.only(output))
    return curves


def reliability(data: Predictions, output: Output, stage: str = "") -> list[ReliabilityBin]:
    """The bins that hold any rows. A multilabel task pools its labels."""
    if not output.probabilities:
        return []
    bins = Scorer(data, output).totals(parse_metric(f"ece@{_RELIABILITY_BINS}"))
    sums = (part.sum(axis=0).tolist() for part in (bins.weight, bins.predicted, bins.observed))
    return [
        ReliabilityBin(
            stage,
            at / _RELIABILITY_BINS,
            (at + 1) / _RELIABILITY_BINS,
            n,
            predicted / n,
            observed / n,
        )
        for at, (n, predicted, observed) in enumerate(zip(*sums, strict=True))
        if n
    ]


def _of_classes(name: str, data: Predictions) -> Iterator[Curve]:
    output = data.output
    scored = output.scores is not None and (
        data.task == ORDINAL or not np.isin(output.scores, (0, 1)).all()
    )
    if scored and (data.task == BINARY or output.scores.ndim == 2):
        yield from _rankings(name, data)
        if bins := reliability(data, output):
            *_, rows, predicted, observed = zip(*bins, strict=True)
            yield curve_of("reliability", name, predicted, observed, rows)
    if scored and data.task in (BINARY, ORDINAL):
        yield from spreads(name, data)
    # A cut at 0.5 that nobody asked for means nothing on raw scores.
    raw = output.decisions is None and not output.probabilities and data.raw_cut is None
    if not (raw and data.task in (BINARY, MULTILABEL) and data.threshold == DEFAULT_THRESHOLD):
        yield from _decisions(name, data)


def _rankings(name: str, data: Predictions) -> Iterator[Curve]:
    """ROC and precision curves. Several classes give their mean, and then the weakest ones."""
    if data.task == BINARY:
        if points := _operating_points(data):
            yield from _ranking_lines(name, *points)
        return
    grid = np.linspace(0, 1, LINE_POINTS + 1)
    found, heights = [], []
    for number, label in enumerate(data.labels):
        if points := _operating_points(data.one_class(number)):
            alarms, recall, precision = points
            found.append((np.trapezoid(recall, alarms), _ranking_lines(name, *points, label)))
            reached = np.minimum(np.searchsorted(recall, grid), len(recall) - 1)
            heights.append((np.interp(grid, alarms, recall), precision[reached]))
    if found:
        mean_recall, mean_precision = np.mean(heights, axis=0)
        yield curve_of("roc", name, np.append(0, grid), np.append(0, mean_recall))
        yield curve_of("precision", name, grid, mean_precision)
    for _, lines in sorted(found, key=lambda entry: entry[0])[:_CLASS_LINES]:
        yield from lines


def _operating_points(data: Predictions) -> tuple[Array, Array, Array] | None:
    """False positive rate, recall and precision at each cut, from the highest down."""
    from evalkit.steps.sorted_scores import by_score

    _, weight, positives = by_score(data.output.scores, data.truth, data.weights)
    hits, alarms = positives[::-1].cumsum(), (weight - positives)[::-1].cumsum()
    if hits[-1] <= 0 or alarms[-1] <= 0:
        return None
    precision = hits / (hits + alarms)
    return (
        np.append(0, alarms / alarms[-1]),
        np.append(0, hits / hits[-1]),
        np.append(precision[0], precision),
    )


def _ranking_lines(
    name: str, alarms: Array, recall: Array, precision: Array, label: str | None = None
) -> list[Curve]:
    return [
        curve_of("roc", name, *thinned(alarms, recall), label=label),
        curve_of("precision", name, *thinned(recall, precision), label=label),
    ]


def _decisions(name: str, data: Predictions) -> Iterator[Curve]:
    scorer, accuracy = Scorer(data, data.output), parse_metric("accuracy")
    f1 = [entry.f1 for entry in per_class(name, scorer.totals(accuracy), data.labels)]
    yield curve_of("f1", name, np.arange(len(f1)), f1)
    if data.task == MULTILABEL:
        return
    summary = scorer.summary(accuracy)
    assert isinstance(summary, Confusion)
    rows = np.bincount(summary.codes, data.weights, len(summary.true))
    # Where there are too many cells, the commonest mistakes are the ones to keep.
    kept = np.lexsort((-rows, summary.true == summary.decided, rows == 0))[:_CONFUSION_CELLS]
    kept = kept[rows[kept] > 0]
    yield curve_of("confusion", name, summary.decided[kept], summary.true[kept], rows[kept])


def spreads(name: str, data: Predictions) -> Iterator[Curve]:
    """A histogram of the scores of each true class, or one of all rows if there are many."""
    if data.output.scores.ndim == 2 and not data.output.probabilities:
        return
    scores = data.values(data.output)
    edges = bin_edges(scores)
    if len(data.labels) > _SPREAD_CLASSES:
        yield histogram("spread", name, scores, data.weights, edges)
        return
    for number, label in enumerate(data.labels):
        own = data.truth == number
        weights = None if data.weights is None else data.weights[own]
        yield histogram("spread", name, scores[own], weights, edges, label)


def _of_numbers(name: str, data: Predictions) -> Iterator[Curve]:
    predicted, truth = data.output.scores, data.truth
    if predicted is None:
        return
    residuals = truth - predicted
    groups: dict[str | None, Array] = {None: np.arange(len(data))}
    if len(data) > _SAMPLE_POINTS:
        # A sample alone would miss the outliers, which are what one looks for.
        worst = np.argpartition(-np.abs(residuals), _OUTLIERS)[:_OUTLIERS]
        drawn = np.random.default_rng(0).choice(len(data), _SAMPLE_POINTS, replace=False)
        groups = {f"{_SAMPLE_POINTS} random rows": drawn, f"{_OUTLIERS} largest errors": worst}
    for label, rows in groups.items():
        yield curve_of("sample", name, predicted[rows], truth[rows], label=label)
        yield curve_of("residuals", name, predicted[rows], residuals[rows], label=label)
    bins = np.searchsorted(np.quantile(predicted, np.arange(1, 10) / 10), predicted)
    each = data.row_weights()
    x, y = (np.bincount(bins, each * of) / np.bincount(bins, each) for of in (predicted, residuals))
    yield curve_of("bias", name, x, y)
    yield histogram("errors", name, residuals, data.weights, bin_edges(residuals))


def _of_lists(name: str, data: Predictions) -> Iterator[Curve]:
    depths = [k for k in _DEPTHS if k <= max(data.output.scores.shape[1], 3)]
    for kind in ("ndcg", "recall"):
        values = [Scorer(data, data.output).value(parse_metric(f"{kind}@{k}")) for k in depths]
        yield curve_of(kind, name, depths, values)


_THRESHOLDS = 200


def benefit_curves(data: Predictions, metrics: Sequence[Metric]) -> Iterator[Curve]:
    """Each model's curves, on all rows together."""
    from evalkit.steps.sorted_scores import by_score

    shares, thresholds = _arguments(metrics, "gain", "lift"), _arguments(metrics, "net_benefit")
    if not (shares or thresholds):
        return
    data = data.drop_zero_weights()
    for name, output in data.models.items():
        if output.scores is None or not len(data):
            continue
        levels, weight, positives = by_score(output.scores, data.truth, data.weights)
        # Both sums run from the highest score down, and are shares of all rows.
        taken, hits = (np.append(0, w[::-1].cumsum()) / weight.sum() for w in (weight, positives))
        if shares and hits[-1] > 0:
            found = hits / hits[-1]
            yield _curve("gains", name, *thinned(taken, found))
            yield _curve("gains", name, np.array(shares), np.interp(shares, taken, found), "asked")
        if thresholds and output.probabilities:
            yield from _decision_curves(name, levels, taken, hits, thresholds)


def _decision_curves(
    name: str, levels: Array, taken: Array, hits: Array, asked: list[float]
) -> Iterator[Curve]:
    def benefit(cuts: Array, reached: Array | int) -> Array:
        return hits[reached] - (taken - hits)[reached] * cuts / (1 - cuts)

    # The thresholds that were named lie well inside the range that is drawn.
    grid = np.union1d(np.linspace(0, np.clip(2.5 * max(asked), 0.05, 0.99), _THRESHOLDS), asked)
    for cuts, label in ((grid, None), (np.array(asked), "asked")):
        reached = len(levels) - np.searchsorted(levels, cuts)
        yield _curve("benefit", name, cuts, benefit(cuts, reached), label)
    yield _curve("treat_all", name, grid, benefit(grid, -1))


def _arguments(metrics: Sequence[Metric], *families: str) -> list[float]:
    named = (m for m in metrics if m.arguments and m.name.partition("@")[0] in families)
    return sorted({metric.arguments[0] for metric in named})


def _curve(kind: str, name: str, x: Array, y: Array, label: str | None = None) -> Curve:
    return Curve(kind, name, x.tolist(), y.tolist(), label=label)


def curves_of_fit(
    command: str,
    name: str,
    inputs: Predictions,
    fitted: Output,
    metric: Metric,
    constraints: Sequence[Rule] = (),
) -> list[Curve]:
    """What the steps fitted on all rows do to those rows."""
    # A step that decides passes on the scores that it cut.
    data = inputs.only(fitted).drop_zero_weights()
    with np.errstate(all="ignore"):
        if command == "calibrate":
            alone = len(inputs.models) == 1 and data.task == BINARY
            return [_mapping(name, inputs.drop_zero_weights(), data)] if alone else []
        if data.output.decisions is None or data.task not in (BINARY, ORDINAL):
            return []
        sweeps = _sweeps(data, metric, constraints) if data.task == BINARY else ()
        return [*sweeps, *spreads(name, data)]


def curves_of_output(data: Predictions, output: Output) -> list[Curve]:
    """How predictions that have no truth are spread."""
    curves, decisions = [], output.decisions
    if output.scores is not None and output.scores.ndim == 1:
        with np.errstate(all="ignore"):
            curves.append(histogram("spread", "", output.scores, None, bin_edges(output.scores)))
    elif decisions is None and data.task not in (MULTILABEL, REGRESSION):
        decisions = data.decisions(output)
    if decisions is not None:
        classes = len(data.labels)
        rows = decisions.sum(0) if decisions.ndim == 2 else np.bincount(decisions, None, classes)
        curves.append(curve_of("tally", "", np.arange(classes), rows))
    return curves


def _sweeps(data: Predictions, metric: Metric, constraints: Sequence[Rule]) -> Iterator[Curve]:
    """The metric at every threshold, with the precision and recall that it trades."""
    from evalkit.steps.decisions.binary import values_at_cuts
    from evalkit.steps.decisions.goal import can_sweep

    traded = [parse_metric(name) for name in ("precision", "recall") if name != metric.name]
    levels, values = np.unique(data.output.scores), values_at_cuts(data)
    for each in [metric, *traded] if can_sweep(metric) else traded:
        yield curve_of("sweep", each.name, *thinned(levels, values(each)[:-1]))
    for rule in (rule for rule in constraints if can_sweep(rule.metric)):
        broken = ~rule.holds(values(rule.metric)[:-1])
        yield curve_of("broken", rule.text, *thinned(levels, broken.astype(float)))


def _mapping(name: str, before: Predictions, after: Predictions) -> Curve:
    scores, first = np.unique(before.output.scores, return_index=True)
    return curve_of("mapping", name, *thinned(scores, after.output.scores[first]))
