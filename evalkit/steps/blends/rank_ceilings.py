"""Rule out candidate members on rounded scores, for a metric of how two classes are ranked.

No such metric falls when a positive row moves up. So if the positives win every near tie, the value
is a ceiling. Only the blends whose ceilings could win are then scored.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from evalkit.metrics import Metric
from evalkit.metrics.summaries.base import tally
from evalkit.metrics.summaries.ranks import RankCounts, Ranks, run_starts, untied_counts
from evalkit.parallel import thread_map
from evalkit.predictions import BINARY, Array, Predictions
from evalkit.steps.blends.scorer import in_batches

# Weights call for a histogram, which on fewer rows costs as much as the scoring that it saves.
FEWEST_WEIGHTED_ROWS = 20_000
_BINS = 1 << 14
# A sum spans so many steps at most, which leaves a bit for the class.
_STEPS = 2.0**29
# A sum and a member are each rounded down by under a step, and float64 adds far less than one.
_ROUNDED_STEPS = 3
# Keeps a ceiling above the merit, however the two were rounded.
_SAFETY = 1e-9


Sums = Callable[[str], Array]
"""From a candidate's name to a new array with the sum of its blend."""


def rank_ceilings(
    data: Predictions, metric: Metric, most: int
) -> "SortedCeilings | BinnedCeilings | None":
    """Ceilings for one search, whose sums have at most `most` members, if it can have any."""
    if data.task != BINARY or metric.summary is not Ranks or metric.is_maximum or data.per:
        return None
    if not all(np.abs(output.scores).max(initial=0) < 1e200 for output in data.models.values()):
        return None
    if data.weights is None:
        return SortedCeilings(data, metric, most) if len(data) else None
    return BinnedCeilings(data, metric) if len(data) >= FEWEST_WEIGHTED_ROWS else None


class SortedCeilings:
    """Members are rounded once to 32-bit integers, which add and sort in half the time."""

    def __init__(self, data: Predictions, metric: Metric, most: int) -> None:
        self._data, self._metric = data, metric
        self._places = {name: at for at, name in enumerate(data.models)}
        members = [output.scores for output in data.models.values()]
        self._lowest = min(float(scores.min()) for scores in members)
        highest = max(float(scores.max()) for scores in members)
        # Steps stay far wider than the rounding of a sum, even for scores that are far from 0.
        span = max(highest - self._lowest, 1e-6 * most * max(highest, -self._lowest), 1e-200)
        self._scale = _STEPS / (span * most)
        self._members = np.empty((len(members), len(data)), np.int32)
        for line, scores in zip(self._members, members, strict=True):
            line[:] = self._keys(scores, 1)
        self._classes = np.where(data.truth == 1, -2 * _ROUNDED_STEPS, 1).astype(np.int32)

    def after_adding(self, total: Array, count: int, names: Sequence[str]) -> Array:
        """The ceilings when each name joins a sum, which then has `count` members."""
        return self._ceilings(self._keys(total, count - 1), np.add, names)

    def after_removing(self, without: Sums, names: Sequence[str]) -> Array:
        """The ceilings when each name leaves the sum of them all."""
        total = without(names[0]) + self._data.models[names[0]].scores
        return self._ceilings(self._keys(total, len(names)), np.subtract, names)

    def _keys(self, total: Array, count: int) -> Array:
        """Even numbers that fall as a sum of so many members rises."""
        return -2 * ((total - count * self._lowest) * self._scale).astype(np.int32)

    def _ceilings(self, base: Array, join: np.ufunc, names: Sequence[str]) -> Array:
        base += self._classes

        @np.errstate(all="ignore")
        def of_batch(batch: Sequence[str]) -> Array:
            keys = self._members.take([self._places[name] for name in batch], axis=0)
            join(base, keys, out=keys).sort()
            counts, places = untied_counts(keys)
            return self._metric.of([replace(counts, positives=_near_ties(keys.take(places)))])

        return self._metric.merit(in_batches(of_batch, names, len(base) // 2)) + _SAFETY


def _near_ties(keys: Array) -> Array:
    """A weight for each positive, where those that may be tied all count at the first of them.

    Tied positives share the precision of the last, so to part them could lower the ceiling.
    """
    weights, follows = np.ones(keys.shape), np.zeros(keys.shape, bool)
    np.less_equal(np.diff(keys), 2 * _ROUNDED_STEPS, out=follows[:, 1:])
    followers = np.flatnonzero(follows)
    firsts = np.flatnonzero(run_starts(followers - np.arange(len(followers))))
    weights.put(followers, 0)
    weights.put(followers[firsts] - 1, 1 + np.diff(firsts, append=len(followers)))
    return weights


class BinnedCeilings:
    """Weighted rows go into narrow bins, in each of which the positives come first."""

    def __init__(self, data: Predictions, metric: Metric) -> None:
        self._data, self._metric = data, metric
        self._first_bins = _BINS * data.truth.astype(np.intp)

    def after_adding(self, total: Array, count: int, names: Sequence[str]) -> Array:
        return self._ceilings(lambda name: total + self._data.models[name].scores, names)

    def after_removing(self, without: Sums, names: Sequence[str]) -> Array:
        return self._ceilings(without, names)

    def _ceilings(self, total: Sums, names: Sequence[str]) -> Array:
        found = thread_map(lambda name: self._ceiling(total(name)), names, len(self._data))
        return np.fromiter(found, float)

    def _ceiling(self, scores: Array) -> float:
        lowest, highest = scores.min(), scores.max()
        if highest - lowest < 1e-200:
            return math.inf
        np.subtract(highest, scores, out=scores)
        scores *= (_BINS - 1) / (highest - lowest)
        bins = scores.astype(np.intp)
        bins += self._first_bins
        negatives, positives = tally(bins, self._data.weights, 2 * _BINS).reshape(2, -1)
        up_to = negatives.cumsum()
        counts = RankCounts(positives, np.zeros(1), up_to - negatives, positives.sum(), up_to[-1])
        return float(self._metric.merit(self._metric.of([counts]))) + _SAFETY
