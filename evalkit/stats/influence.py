"""The delta method: each row's first-order effect on a metric, which gives its error in one pass.

A row's influence is its weight times the metric's derivative in that weight.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.summaries.base import weighted_sum
from evalkit.metrics.summaries.means import RowMeans
from evalkit.metrics.summaries.ranks import RankCounts, Ranks
from evalkit.metrics.summaries.slope import LogisticSlope
from evalkit.predictions import Array, Predictions
from evalkit.stats import delong, many_groups

FEWEST_UNITS = 20_000
"""From so many rows or groups on, resamples would take long and only add their own noise."""
FEWEST_PAIRED_UNITS = 1_000
"""The same for a difference, where every pair of models would be resampled anew."""
_FEWEST_THAT_MATTER = 100
_FEWEST_PAIRED_THAT_MATTER = 30


def standard_error(scorer: Scorer, metric: Metric, units: int) -> float | None:
    """What the bootstrap's error tends to, or None where resampling is the sounder way."""
    if units < FEWEST_UNITS or (influence := of_units(scorer, metric)) is None:
        return None
    return _error_if_spread_out(influence, units, _FEWEST_THAT_MATTER)


def paired_error(model: Scorer, baseline: Scorer, metric: Metric, units: int) -> float | None:
    """`standard_error`, for the model's value minus the baseline's."""
    if units < FEWEST_PAIRED_UNITS:
        return None
    ours, theirs = of_units(model, metric), of_units(baseline, metric)
    if ours is None or theirs is None:
        return None
    return _error_if_spread_out(ours - theirs, units, _FEWEST_PAIRED_THAT_MATTER)


def _error_if_spread_out(influence: Array, units: int, fewest: int) -> float | None:
    squares = influence**2
    # If a few units carry the error, as a rare class or an outlier may, first order is too rough.
    with np.errstate(all="ignore"):
        spread_out = squares.sum() ** 2 / (squares**2).sum() >= fewest
    return many_groups.standard_error(influence, units) if spread_out else None


def of_units(scorer: Scorer, metric: Metric) -> Array | None:
    """The influence of each row, or of each group if there are any. None if it has no formula."""
    derivative = of_mean if metric.summary is RowMeans else _FORMULAS.get(metric.known_as)
    if derivative is None or metric.part or (found := derivative(scorer, metric)) is None:
        return None
    return by_unit(found, scorer.data)


def by_unit(derivatives: Array, data: Predictions) -> Array:
    found = derivatives if data.weights is None else derivatives * data.weights
    return found if data.groups is None else np.bincount(data.groups, found)


def of_mean(scorer: Scorer, metric: Metric) -> Array:
    """The derivative in each row's weight, for a function of a mean over rows."""
    summary, totals = scorer.summary(metric), scorer.totals(metric)
    assert isinstance(summary, RowMeans)
    nudge = 1e-6 * (abs(totals.total) or 1.0)
    slope = (metric.of(replace(totals, total=totals.total + nudge)) - metric.of(totals)) / nudge
    found = slope * (summary.values - totals.total / totals.weight)
    return found if summary.counted is None else found * summary.counted


def _of_r2(scorer: Scorer, metric: Metric) -> Array:
    data, totals = scorer.data, scorer.totals(metric)
    true = data.true_values()
    deviations = (true - totals.true_centre.origin) - totals.true_centre.offset
    expected = totals.squared_errors / totals.true_squares * deviations**2
    return (expected - (true - data.values(scorer.output)) ** 2) / totals.true_squares


def _of_slope(scorer: Scorer, metric: Metric) -> Array:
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
            positives = np.count_nonzero(ranking.positive)
            # Resamples can lose so rare a class, which no derivative shows.
            if min(positives, len(found) - positives) < _FEWEST_THAT_MATTER:
                return None
            found += of_cells(counts)[ranking.codes]
        low, high = metric.bounds
        return found * ((high - low) / len(summary.rankings))

    return derivative


def _auc_cells(counts: RankCounts) -> Array:
    of_positives, of_negatives = delong.cell_placements(counts)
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


_FORMULAS: dict[str | None, Callable[[Scorer, Metric], Array | None]] = {
    "auc": _over_classes(_auc_cells),
    "gini": _over_classes(_auc_cells),
    "average_precision": _over_classes(_average_precision_cells),
    "calibration_slope": _of_slope,
    "r2": _of_r2,
}
