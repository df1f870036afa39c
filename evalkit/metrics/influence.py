"""Each row's first-order effect on a metric: the metric's derivative in the row's weight."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evalkit.metrics.registry import Metric
from evalkit.metrics.scoring import Scorer
from evalkit.metrics.summaries.base import weight_above, weighted_sum
from evalkit.metrics.summaries.confusion import SUMS, Confusion
from evalkit.metrics.summaries.means import RowMeans, TwoSums
from evalkit.metrics.summaries.moments import OrderedErrors, RankPairs
from evalkit.metrics.summaries.ranks import ClassPairs, RankCounts, Ranks
from evalkit.metrics.summaries.slope import LogisticSlope
from evalkit.predictions import Array, Predictions

# The slope of a curve at a cut is only known well enough with so many rows on each side.
_FEWEST_BESIDE_CUT = 100
# Fewer units are quickly resampled, and the slopes of more classes take their number squared.
_FEWEST_DECIDED, _MOST_CLASSES = 1_000, 1_000


def of_rows(scorer: Scorer, metric: Metric) -> Array | None:
    """The derivative in each row's weight, or None if the metric has no formula for it."""
    of_any_formula = {RowMeans: of_mean, Confusion: of_counts}
    derivative = metric.influence or of_any_formula.get(metric.summary)
    return derivative(scorer, metric) if derivative else None


def weights_of(data: Predictions) -> Array:
    return np.ones(len(data)) if data.weights is None else data.weights


def of_mean(scorer: Scorer, metric: Metric) -> Array:
    """The derivative in each row's weight, for a function of a mean over rows."""
    summary, totals = scorer.summary(metric), scorer.totals(metric)
    assert isinstance(summary, RowMeans)
    nudge = 1e-6 * (abs(totals.total) or 1.0)
    slope = (metric.of(replace(totals, total=totals.total + nudge)) - metric.of(totals)) / nudge
    found = slope * (summary.values - totals.total / totals.weight)
    return found if summary.counted is None else found * summary.counted


def of_counts(scorer: Scorer, metric: Metric) -> Array | None:
    """The derivative in each row's weight, for a function of the counts of decisions."""
    summary, counts, data = scorer.summary(metric), scorer.totals(metric), scorer.data
    assert isinstance(summary, Confusion)
    sizes = data.weights if data.groups is None else np.bincount(data.groups, data.weights)
    units = len(data) if sizes is None else np.count_nonzero(sizes)
    if units < _FEWEST_DECIDED or len(counts.scale) > _MOST_CLASSES:
        return None

    def rates(name: str) -> Array:
        """The metric's slope in each of the field's counts. No row adds to a count of 0."""
        own = getattr(counts, name)
        nudges = 1e-5 * np.diag(np.ravel(own)).reshape(-1, *np.shape(own))
        lines = {each: getattr(counts, each) * np.ones((len(nudges), 1)) for each in SUMS[:3]}
        lines |= {each: np.full(len(nudges), getattr(counts, each)) for each in SUMS[3:]}
        up, down = (
            metric.of(replace(counts, **lines | {name: own + n})) for n in (nudges, -nudges)
        )
        return np.where(own > 0, (up - down).reshape(np.shape(own)) / (2e-5 * own), 0)

    found = summary.along_rows(replace(counts, **{name: rates(name) for name in SUMS}))
    # A count grows with every row, whereas a resample keeps the number of units.
    excess = weighted_sum(found, data.weights) / units
    if sizes is not None:
        excess = excess / np.where(sizes > 0, sizes, np.inf)
    found -= excess if data.groups is None else excess[data.groups]
    return found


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


def of_pearson(scorer: Scorer, metric: Metric) -> Array:
    data = scorer.data
    return _of_correlation(data.true_values(), data.values(scorer.output), weights_of(data))[0]


def of_spearman(scorer: Scorer, metric: Metric) -> Array:
    """A row counts in the correlation of the ranks, and raises the rank of every row above it."""
    summary, weights = scorer.summary(metric), weights_of(scorer.data)
    assert isinstance(summary, RankPairs)
    true, predicted = (-weight_above(codes, weights) for codes in summary.codes)
    own, slopes = _of_correlation(true, predicted, weights)
    return own + sum(map(weight_above, summary.codes, slopes))


def _of_correlation(first: Array, second: Array, weights: Array) -> tuple[Array, list[Array]]:
    """A correlation's derivative in each row's weight, and in each of the row's two values."""
    gaps = [each - weighted_sum(each, weights) / weights.sum() for each in (first, second)]
    sizes = [np.sqrt(weighted_sum(each**2, weights)) for each in gaps]
    x, y = gaps[0] / sizes[0], gaps[1] / sizes[1]
    value = weighted_sum(x * y, weights)
    slopes = [weights * (y - value * x) / sizes[0], weights * (x - value * y) / sizes[1]]
    return x * y - value * (x**2 + y**2) / 2, slopes


def of_median(scorer: Scorer, metric: Metric) -> Array | None:
    """A row pulls the median its way, by as much as the errors around it are spaced."""
    summary, errors = scorer.summary(metric), scorer.totals(metric)
    assert isinstance(summary, OrderedErrors)
    rows, total = len(scorer.data), errors.cumulative[-1]
    if rows < 2 * _FEWEST_BESIDE_CUT:
        return None
    reach = _window(0.5, rows)
    first, last = np.searchsorted(errors.cumulative, total * np.array([0.5 - reach, 0.5 + reach]))
    near = errors.values[first : last + 1]
    # Among ties or across a gap the median moves in jumps, which no slope describes.
    if not np.diff(near).max(initial=0) < (near[-1] - near[0]) / (4 * reach * rows**0.5):
        return None
    sides = np.sign(summary.unordered - scorer.value(metric))
    return sides * ((near[-1] - near[0]) / (4 * reach * total))


def _window(share: float, rows: int) -> float:
    """The share of the rows on each side of a cut over which a slope is taken there.

    It shrinks with the cube root of the rows, as Hall and Sheather's does.
    """
    nearer = min(share, 1 - share)
    return nearer / (nearer * rows) ** (1 / 3)


def of_class_pairs(scorer: Scorer, metric: Metric) -> Array:
    """A row beats rows of other classes on its own class's score, and loses to them on theirs."""
    summary, totals = scorer.summary(metric), scorer.totals(metric)
    assert isinstance(summary, ClassPairs)
    truth, weights, met = summary.truth, weights_of(scorer.data), totals.sizes > 0
    shares = np.where(met, 1 / totals.sizes, 0)
    areas = totals.wins * np.outer(shares, shares)
    np.fill_diagonal(areas, 0)
    found = -(areas.sum(axis=0) + areas.sum(axis=1))[truth]
    for share, (codes, own) in zip(shares, summary.columns, strict=True):
        others = np.where(own, 0, weights * shares[truth])
        beaten = others.sum() - weight_above(codes, others)
        found += np.where(own, beaten, share * weight_above(codes, weights * own))
    return found * shares[truth] / (met.sum() * (met.sum() - 1))


def of_slope(scorer: Scorer, metric: Metric) -> Array:
    summary = scorer.summary(metric)
    assert isinstance(summary, LogisticSlope)
    return summary.derivatives(scorer.data.weights)


def _over_classes(of_cells: Callable[..., Array]) -> Callable[..., Array | None]:
    """For a mean over classes, from the derivative in each cell of a class's Ranking."""

    def derivative(scorer: Scorer, metric: Metric) -> Array | None:
        summary = scorer.summary(metric)
        assert isinstance(summary, Ranks)
        found = np.zeros(len(scorer.data))
        for ranking, counts in zip(summary.rankings, scorer.totals(metric), strict=True):
            if not (counts.all_positives and counts.all_negatives):
                return None
            found += of_cells(counts, *metric.arguments)[ranking.codes]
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


def _partial_auc_cells(counts: RankCounts, f: float) -> Array:
    """A negative row widens the range for every block, and takes room from those below it."""
    allowed = f * counts.all_negatives
    room = np.maximum(allowed - counts.above, 0)
    inside = np.where(room > counts.tied, 1, room / np.where(counts.tied > 0, counts.tied, 1))
    width = room - inside * counts.tied * (1 - inside / 2)
    height = weighted_sum(width, counts.positives) / (counts.all_positives * allowed)
    shares = counts.positives * inside / (counts.all_positives * allowed)
    below = np.append(shares[::-1].cumsum()[::-1], 0)
    of_any = f * below[0] - height / counts.all_negatives
    of_positives = (width / allowed - height) / counts.all_positives
    cells = [of_positives, of_any - below[1:] - shares * inside / 2, of_any - below]
    return np.concatenate(cells) / (2 - f)


def _ks_cells(counts: RankCounts) -> Array:
    """The best cut stays where it is, since moving it changes the gap only to second order."""
    gaps, blocks = counts.rate_gaps(), len(counts.positives)
    best = int(np.abs(gaps).argmax())
    after, block = divmod(best, blocks)
    flagged = np.arange(blocks) < block + after
    hits = counts.positives[flagged].sum() / counts.all_positives
    alarms = np.append(flagged, np.arange(blocks + 1) <= block) - (hits - gaps[best])
    cells = np.append((flagged - hits) / counts.all_positives, -alarms / counts.all_negatives)
    return np.sign(gaps[best]) * cells


def of_gain(scorer: Scorer, metric: Metric) -> Array | None:
    """A row among the top ones pushes out a row at the cut, which may have been positive."""
    summary, (counts,), (q,) = scorer.summary(metric), scorer.totals(metric), metric.arguments
    assert isinstance(summary, Ranks)
    (ranking,), rows = summary.rankings, len(scorer.data)
    if min(q, 1 - q) * rows < _FEWEST_BESIDE_CUT:
        return None
    # The corners of the curve of gains: where each block starts, and where it ends.
    found = np.repeat(np.append(0, counts.positives.cumsum()), 2)
    passed = np.column_stack([counts.above, counts.above + counts.tied])
    places = found + np.concatenate([[0], passed.ravel(), [counts.all_negatives]])
    cut, reach = q * places[-1], _window(q, rows) * places[-1]
    before, caught, beyond = np.interp([cut - reach, cut, cut + reach], places, found)
    sizes = np.diff(places)
    taken = np.clip((cut - places[:-1]) / np.where(sizes > 0, sizes, 1), 0, 1)
    of_blocks, of_gaps = taken[1::2], taken[::2]
    cells = (q - np.concatenate([of_blocks, of_blocks, of_gaps])) * (beyond - before) / (2 * reach)
    cells[: len(of_blocks)] += of_blocks - caught / counts.all_positives
    return cells[ranking.codes] * (metric.bounds[1] / counts.all_positives)


of_ks = _over_classes(_ks_cells)
of_partial_auc = _over_classes(_partial_auc_cells)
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
