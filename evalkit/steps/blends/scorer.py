"""Score candidate means of the members' predictions, and find the best without scoring them all.

Nothing is subtracted from a total: the rounding would break ties between rows, and one vast member
would wipe out the digits of the others.

A convex loss lies above each of its tangents, and a tangent is linear. So once it is taken near the
candidates, one dot product for each says how good that candidate can be at most. A loss of
squares is above its tangent by a known amount, which makes that bound all but exact.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.summaries.base import tally
from evalkit.metrics.summaries.ranks import RankCounts, Ranks
from evalkit.parallel import thread_map
from evalkit.predictions import BINARY, Array, Output, Predictions

_NOTHING = np.zeros(())


def sums_without_one(scores: Mapping[str, Array], names: Sequence[str]) -> Callable[[str], Array]:
    """Running sums from both ends, for when every member is to be left out in turn."""
    arrays = [scores[name] for name in names]
    before = dict(zip(names, accumulate(arrays[:-1], initial=_NOTHING), strict=True))
    after = dict(zip(names[::-1], accumulate(arrays[:0:-1], initial=_NOTHING), strict=True))
    return lambda name: before[name] + after[name]


class SumTree:
    """Sums of pairs, of pairs of those and so on, for when only a few members are left out.

    Node 1 is the total, node n is the sum of nodes 2n and 2n + 1, and the members come last.
    """

    def __init__(self, scores: Mapping[str, Array]) -> None:
        self._leaves = {name: node for node, name in enumerate(scores, len(scores))}
        self._nodes = [_NOTHING] * len(scores) + list(scores.values())
        for node in range(len(scores) - 1, 0, -1):
            self._add_up(node)

    @property
    def total(self) -> Array:
        return self._nodes[1]

    def without(self, name: str) -> Array:
        node, others = self._leaves[name], np.zeros_like(self.total)
        while node > 1:
            if (sibling := self._nodes[node ^ 1]) is not _NOTHING:
                others += sibling
            node //= 2
        return others

    def remove(self, name: str) -> None:
        node = self._leaves.pop(name)
        self._nodes[node] = _NOTHING
        while node := node // 2:
            self._add_up(node)

    def _add_up(self, node: int) -> None:
        left, right = self._nodes[2 * node : 2 * node + 2]
        self._nodes[node] = (
            right if left is _NOTHING else left if right is _NOTHING else left + right
        )


# With fewer members, a tangent costs as much as the scoring that it saves.
FEWEST_MEMBERS = 5
# This many of the likeliest candidates always get their tightest ceiling.
_LEADERS = 12
# Far more, as a share of the terms' size, than rounding can move a sum over the rows. So no choice
# depends on how BLAS splits a dot product among its threads.
_ROUNDING_ALLOWANCE = 1e-11


def has_tangents(data: Predictions, metric: Metric) -> bool:
    """Whether the metric is a convex loss of the very scores that are averaged."""
    if metric.slope is None or data.per or data.targets or len(data.models) < FEWEST_MEMBERS:
        return False
    outputs = data.models.values()
    if metric.needs == "values":
        return all(output.scores.ndim == 1 for output in outputs)
    return data.has_class_scores() and all(output.probabilities for output in outputs)


class Tangents:
    """Ceilings for the steps of one search.

    The slope changes little from step to step. So each member's product with it is carried along,
    with a bound on how far off it may be, and is only redone when the member may be a leader.
    """

    @np.errstate(all="ignore")
    def __init__(self, data: Predictions, metric: Metric) -> None:
        self._data, self._metric = data, metric
        self._places = {name: at for at, name in enumerate(data.models)}
        self._scores = [output.scores for output in data.models.values()]
        self._centre = np.asarray(sum(self._scores)) / len(self._scores)
        self._sizes = np.array([_size(scores) for scores in self._scores])
        self._distances = np.array([_size(scores - self._centre) for scores in self._scores])
        self._distances += _ROUNDING_ALLOWANCE * (self._sizes + _size(self._centre))
        curvature = metric.curvature(data) if metric.curvature else 0.0
        self._curvature = self._weighted(np.full(self._centre.shape, curvature))
        self._bends = np.array([self._bend(scores - self._centre) for scores in self._scores])
        self._slope = np.zeros_like(self._centre)
        self._products, self._doubts = np.zeros((2, len(self._scores)))

    def after_adding(self, total: Array, count: int, names: Sequence[str]) -> Array | None:
        """The ceilings when each name joins a sum, which then has `count` members."""
        return self.ceilings((total + self._centre) / count, total / count, 1 / count, names)

    @np.errstate(all="ignore")
    def ceilings(
        self, near: Array, base: Array, share: float, names: Sequence[str]
    ) -> Array | None:
        """For each name, a merit that the blend `base + share * its scores` cannot exceed.

        They hold wherever the tangent is taken, and are tighter the closer `near` is to the blends.
        """
        data, metric, output = self._data, self._metric, Output(near, None, True)
        assert metric.slope is not None
        totals = Scorer(data, output).totals(metric)
        slope = self._weighted(metric.slope(data, output, *metric.arguments))
        # A blend lies at `offset + share * (its scores - the centre)` from `near`.
        offset = base + share * self._centre - near
        shared = totals.total + np.vdot(slope, offset) + self._bend(offset)
        steepness = _size(slope)
        if metric.curvature:
            slope += 2 * self._curvature * offset
        places = np.fromiter(map(self._places.get, names), np.intp, len(names))
        least = shared + self._own_terms(slope, share, places)
        reaches = _size(offset) + abs(share) * self._distances[places]
        sizes = _size(base) + _size(near) + _size(self._centre) + self._sizes[places]
        least -= _ROUNDING_ALLOWANCE * (
            totals.total + (steepness + self._curvature.max() * reaches) * sizes
        )
        if totals.missing or not np.isfinite(least).all():
            return None
        return metric.merit(metric.of(replace(totals, total=least.clip(0))))

    def _own_terms(self, slope: Array, share: float, places: Array) -> Array:
        """For these members, the least that their differing from the centre adds to the loss."""
        # By Cauchy and Schwarz, no product has moved further than this.
        self._doubts += _size(slope - self._slope) * self._distances
        self._slope, bends = slope, share**2 * self._bends[places]

        def ends() -> tuple[Array, Array]:
            terms = share * self._products[places] + bends
            doubts = abs(share) * self._doubts[places]
            return terms - doubts, terms + doubts

        least, most = ends()
        stale = places[~(least > np.sort(most)[:_LEADERS][-1])]
        products = [np.vdot(slope, self._scores[at]) for at in stale.tolist()]
        self._products[stale], self._doubts[stale] = products - np.vdot(slope, self._centre), 0
        return ends()[0]

    def _bend(self, distance: Array) -> float:
        """What the loss is known to exceed its tangent by, so far from where they touch."""
        return float(np.vdot(self._curvature * distance, distance)) if self._metric.curvature else 0

    def _weighted(self, values: Array) -> Array:
        return values if self._data.weights is None else (values.T * self._data.weights).T


def _size(values: Array) -> float:
    return float(np.vdot(values, values)) ** 0.5


# A change that is only rounding is no gain.
_ROUNDING = 1e-13
# On fewer rows, sorting every candidate costs no more than ruling some out by `ceiling`.
SCREENED_ROWS = 20_000
_BINS = 1 << 14
# Keeps a ceiling above the merit, however the two were rounded.
_SAFETY = 1e-9


def better(merit: float, than: float) -> bool:
    return merit > than and (than == -math.inf or merit - than > _ROUNDING * abs(than))


class BlendScorer:
    """Scores blends by one metric. Its own copy of the rows may be in another order."""

    def __init__(self, data: Predictions, metric: Metric) -> None:
        sorts = data.task == BINARY and metric.summary is Ranks and not data.per
        if sorts:
            # With each class's rows together, splitting a candidate by class is a plain copy.
            data = data.take(np.argsort(data.truth, kind="stable"))
        self.data, self.metric = data, metric
        self._screens = sorts and len(data) >= SCREENED_ROWS and not metric.is_maximum
        self._negatives = int((data.truth == 0).sum()) if sorts else 0
        self._probabilities = all(output.probabilities for output in data.models.values())

    def merit(self, output: Output) -> float:
        return float(self.metric.merit(Scorer(self.data, output).value(self.metric)))

    def best(
        self,
        names: Sequence[str],
        total: Callable[[str], Array],
        count: int,
        ceilings: Array | None = None,
    ) -> tuple[str, float]:
        """The first name with the best blend. `total(name)` is a new sum of `count` members.

        No blend's merit is above its ceiling, so only those that could win are scored.
        """

        def merit(name: str) -> float:
            mean = total(name)
            mean /= count
            return self.merit(Output(mean, None, self._probabilities))

        rows, merits = len(self.data), {}
        if self._screens and len(names) > 2:
            ceilings = np.fromiter(thread_map(lambda n: self.ceiling(total(n)), names, rows), float)
        if ceilings is not None:
            likeliest = names[int(np.argmax(ceilings))]
            floor = merits[likeliest] = merit(likeliest)
            names = [names[at] for at in np.flatnonzero(~(ceilings < floor)).tolist()]
        rest = [name for name in names if name not in merits]
        merits.update(zip(rest, thread_map(merit, rest, rows), strict=True))
        top = max(merits.values())
        return next((name, merits[name]) for name in names if not better(top, merits[name]))

    def ceiling(self, scores: Array) -> float:
        """What a metric of ranks would be if, within each narrow bin, the positives came first.

        The true value is no higher, so most candidates are ruled out without being sorted.
        Overwrites the scores.
        """
        lowest, highest = scores.min(), scores.max()
        if not 1e-200 < highest - lowest < math.inf:
            return math.inf
        np.subtract(highest, scores, out=scores)
        scores *= (_BINS - 1) / (highest - lowest)
        bins, weights, split = scores.astype(np.intp), self.data.weights, self._negatives
        negatives, positives = (
            tally(bins[part], None if weights is None else weights[part], _BINS)
            for part in (slice(split), slice(split, None))
        )
        up_to = negatives.cumsum()
        counts = RankCounts(positives, np.zeros(1), up_to - negatives, positives.sum(), up_to[-1])
        return float(self.metric.merit(self.metric.of([counts]))) + _SAFETY
