"""Each row's first-order effect on a metric: the metric's derivative in the row's weight."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evalkit.metrics.registry import Metric
from evalkit.metrics.scoring import Scorer
from evalkit.metrics.summaries.base import weighted_sum
from evalkit.metrics.summaries.means import RowMeans, TwoSums
from evalkit.metrics.summaries.ranks import RankCounts, Ranks
from evalkit.metrics.summaries.slope import LogisticSlope
from evalkit.predictions import Array


def of_rows(scorer: Scorer, metric: Metric) -> Array | None:
    """The derivative in each row's weight, or None if the metric has no formula for it."""
    derivative = of_mean if metric.summary is RowMeans else metric.influence
    return derivative(scorer, metric) if derivative else None


def of_mean(scorer: Scorer, metric: Metric) -> Array:
    """The derivative in each row's weight, for a function of a mean over rows."""
    summary, totals = scorer.summary(metric), scorer.totals(metric)
    assert isinstance(summary, RowMeans)
    nudge = 1e-6 * (abs(totals.total) or 1.0)
    slope = (metric.of(replace(totals, total=totals.total + nudge)) - metric.of(totals)) / nudge
    found = slope * (summary.values - totals.total / totals.weight)
    return found if summary.counted is None else found * summary.counted


def of_ratio(scorer: Scorer, metric: Metric) -> Array:
    summary, totals = scorer.summary(metric), scorer.totals(metric)
    assert isinstance(summary, TwoSums)
    top, bottom = summary.terms
    return (top - totals.value * bottom) / totals.bottom


def of_r2(scorer: Scorer, metric: Metric) -> Array:
    data, totals = scorer.data, scorer.totals(metric)
    true = data.true_values()
    deviations = (true - totals.true_centre.origin) - totals.true_centre.offset
    expected = totals.squared_errors / totals.true_squares * deviations**2
    return (expected - (true - data.values(scorer.output)) ** 2) / totals.true_squares


def of_slope(scorer: Scorer, metric: Metric) -> Array:
    summary = scorer.summary(metric)
    assert isinstance(summary, LogisticSlope)
    return summary.derivatives(scorer.data.weights)


def _over_classes(of_cells: Callable[[RankCounts], Array]) -> Callable[..., Array | None]:
    """For a mean over classes, from the derivative in each cell of a class's Ranking."""

    def derivative(scorer: Scorer, metric: Metric) -> Array | None:
        summary = scorer.summary(metric)
        assert isinstance(summary, Ranks)
        found = np.zeros(len(scorer.data))
        for ranking, counts in zip(summary.rankings, scorer.totals(metric), strict=True):
            if not (counts.all_positives and counts.all_negatives):
                return None
            found += of_cells(counts)[ranking.codes]
        low, high = metric.bounds
        return found * ((high - low) / len(summary.rankings))

    return derivative


def _auc_cells(counts: RankCounts) -> Array:
    of_positives, of_negatives = _cell_placements(counts)
    value = weighted_sum(of_positives, counts.positives) / counts.all_positives
    return np.append(
        (of_positives - value) / counts.all_positives, (of_negatives - value) / counts.all_negatives
    )


def _average_precision_cells(counts: RankCounts) -> Array:
    """A row moves the precision of its own block, and of every block below it."""
    found = counts.positives.cumsum()
    flagged = np.maximum(found + counts.above + counts.tied, np.finfo(float).tiny)
    precision, shares = found / flagged, counts.positives / flagged
    value = weighted_sum(precision, counts.positives) / counts.all_positives
    raised, lowered = ((shares * part)[::-1].cumsum()[::-1] for part in (1 - precision, precision))
    cells = np.concatenate([precision - value + raised, -lowered, -lowered, [0]])
    return cells / counts.all_positives


of_auc = _over_classes(_auc_cells)
of_average_precision = _over_classes(_average_precision_cells)


def placements(scorer: Scorer, metric: Metric) -> Array:
    """For each row, its metric against all rows of the other class."""
    summary = scorer.summary(metric)
    assert isinstance(summary, Ranks)
    (ranking,), (counts,) = summary.rankings, scorer.totals(metric)
    low, high = metric.bounds
    return low + (high - low) * np.append(*_cell_placements(counts))[ranking.codes]


def _cell_placements(counts: RankCounts) -> tuple[Array, Array]:
    """The AUC of a row in each cell of a Ranking: the cells of positives, and of negatives."""
    of_positives = 1 - (counts.above + counts.tied / 2) / counts.all_negatives
    higher = np.append(0, counts.positives.cumsum())
    return of_positives, np.append(
        higher[:-1] + counts.positives / 2, higher
    ) / counts.all_positives
