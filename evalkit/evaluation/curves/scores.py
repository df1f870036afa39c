"""The curves that show how well predictions match their truth."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalkit.evaluation.curves.lines import LINE_POINTS, bin_edges, curve_of, histogram, thinned
from evalkit.evaluation.sections.class_tables import per_class
from evalkit.metrics import Scorer, parse_metric
from evalkit.metrics.summaries.confusion import Confusion
from evalkit.predictions import (
    BINARY,
    DEFAULT_THRESHOLD,
    MULTILABEL,
    ORDINAL,
    RANKING,
    REGRESSION,
    Array,
    Output,
    Predictions,
)
from evalkit.results import Curve
from evalkit.sections import ReliabilityBin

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
    from evalkit.steps.pooling import by_score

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
    each = np.ones(len(data)) if data.weights is None else data.weights
    x, y = (np.bincount(bins, each * of) / np.bincount(bins, each) for of in (predicted, residuals))
    yield curve_of("bias", name, x, y)
    yield histogram("errors", name, residuals, data.weights, bin_edges(residuals))


def _of_lists(name: str, data: Predictions) -> Iterator[Curve]:
    depths = [k for k in _DEPTHS if k <= max(data.output.scores.shape[1], 3)]
    for kind in ("ndcg", "recall"):
        values = [Scorer(data, data.output).value(parse_metric(f"{kind}@{k}")) for k in depths]
        yield curve_of(kind, name, depths, values)
