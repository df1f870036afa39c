"""Score candidate means of the members' predictions, and find the best of them.

The sum of all members but one is always added up, and never subtracted from the total. Rounding
would otherwise break ties between rows, and one vast member would wipe out the others' digits.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.parts import over_parts
from evalkit.metrics.summaries.base import tally
from evalkit.metrics.summaries.ranks import RankCounts, Ranks, hopeful_counts
from evalkit.parallel import thread_map
from evalkit.predictions import BINARY, Array, Output, Predictions, Quantiles

_EMPTY_SUM = np.zeros(())
# A change that is only rounding is no gain.
_ROUNDING = 1e-13
# From so many rows on, a histogram gives a ceiling sooner than a sort does.
BINNED_ROWS = 20_000
# A batch of blends is small enough for the processor's cache.
_BATCH_CELLS = 1 << 17
_TRIAL_BLENDS = 200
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
        spreads = {name: o.quantiles for name, o in data.models.items() if o.quantiles}
        self.levels = next(iter(spreads.values())).levels if spreads and metric.levels else ()
        if self.levels:
            # A member's quantiles are summed as its scores would be, a column a level.
            data = replace(data, models={name: Output(q.values) for name, q in spreads.items()})
        self.data, self.metric = data, metric
        self._judged = over_parts(metric, data)
        numbers = all(np.ndim(output.scores) == 1 for output in data.models.values())
        suits = numbers and (data.task == BINARY or self._judged.needs == "values")
        self._side_by_side = self._judged.summary.side_by_side(data) if suits else None
        cheap = data.weights is None or len(data) >= BINNED_ROWS
        self._has_ceilings = sorts and cheap and not metric.is_maximum
        self._screened = self._passed = 0
        # Once a block this large is freed, glibc keeps the memory of each batch for the next.
        # Otherwise the system clears it anew every time, which takes longer than the sorting.
        np.empty(16 * _BATCH_CELLS)
        self._negatives = int((data.truth == 0).sum()) if sorts else 0
        self._probabilities = all(output.probabilities for output in data.models.values())

    def merit(self, output: Output) -> float:
        if self.levels:
            output = Output(quantiles=Quantiles(self.levels, output.scores))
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

        def scored(chosen: Sequence[str]) -> dict[str, float]:
            found = self._in_batches(lambda sums: self.merits(sums, count), chosen, total)
            return dict(zip(chosen, found.tolist(), strict=True))

        merits: dict[str, float] = {}
        screens = self._screens and len(names) > 2
        if screens:
            ceilings = self._in_batches(self.ceilings, names, total)
        if ceilings is not None:
            merits = scored([names[int(np.argmax(ceilings))]])
            hopeful = np.flatnonzero(~(ceilings < max(merits.values()))).tolist()
            if screens:
                self._screened += len(names)
                self._passed += len(hopeful)
            names = [names[at] for at in hopeful]
        if rest := [name for name in names if name not in merits]:
            merits |= scored(rest)
        top = max(merits.values())
        return next((name, merits[name]) for name in names if not better(top, merits[name]))

    @property
    def _screens(self) -> bool:
        """Among many ties the ceilings rule out too few blends to be worth their time."""
        return self._has_ceilings and 2 * self._passed <= max(self._screened, _TRIAL_BLENDS)

    def _in_batches(
        self, judge: Callable[[Array], Array], names: Sequence[str], total: Callable[[str], Array]
    ) -> Array:
        """What `judge` makes of each name's sum. It takes several sums at once, as lines."""
        size = max(_BATCH_CELLS // len(self.data), 1) if self._side_by_side else 1
        batches = [names[at : at + size] for at in range(0, len(names), size)]

        def judged(batch: Sequence[str]) -> Array:
            sums = total(batch[0])[None] if len(batch) == 1 else np.array([*map(total, batch)])
            with np.errstate(all="ignore"):
                return judge(sums)

        return np.concatenate([*thread_map(judged, batches, size * len(self.data))])

    def merits(self, sums: Array, count: int) -> Array:
        """The merit of each line's mean. Overwrites the sums."""
        sums /= count
        if self._side_by_side and np.isfinite(sums.sum()):
            return self._judged.merit(self._judged.of(self._side_by_side(sums)))
        return np.array([self.merit(Output(mean, None, self._probabilities)) for mean in sums])

    def ceilings(self, sums: Array) -> Array:
        """What a metric of ranks would be if, among nearly equal scores, the positives came first.

        The true value is no higher, so most candidates are ruled out without being fully sorted.
        Overwrites the sums.
        """
        if len(self.data) >= BINNED_ROWS:
            return np.array([*map(self._binned_ceiling, sums)])
        values = self.metric.of([hopeful_counts(sums, self.data.truth == 1)])
        return self.metric.merit(values) + _SAFETY

    def _binned_ceiling(self, scores: Array) -> float:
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


def sums_without_one(scores: Mapping[str, Array], names: Sequence[str]) -> Callable[[str], Array]:
    """Running sums from both ends, for when every member is to be left out in turn."""
    arrays = [scores[name] for name in names]
    before = dict(zip(names, accumulate(arrays[:-1], initial=_EMPTY_SUM), strict=True))
    after = dict(zip(names[::-1], accumulate(arrays[:0:-1], initial=_EMPTY_SUM), strict=True))
    return lambda name: before[name] + after[name]


class SumTree:
    """Sums of pairs, of pairs of those and so on, for when only a few members are left out.

    Node 1 is the total, node n is the sum of nodes 2n and 2n + 1, and the members come last.
    """

    def __init__(self, scores: Mapping[str, Array]) -> None:
        self._leaves = {name: node for node, name in enumerate(scores, len(scores))}
        self._nodes = [_EMPTY_SUM] * len(scores) + list(scores.values())
        for node in range(len(scores) - 1, 0, -1):
            self._add_up(node)

    @property
    def total(self) -> Array:
        return self._nodes[1]

    def without(self, name: str) -> Array:
        node, others = self._leaves[name], np.zeros_like(self.total)
        while node > 1:
            if (sibling := self._nodes[node ^ 1]) is not _EMPTY_SUM:
                others += sibling
            node //= 2
        return others

    def remove(self, name: str) -> None:
        node = self._leaves.pop(name)
        self._nodes[node] = _EMPTY_SUM
        while node := node // 2:
            self._add_up(node)

    def _add_up(self, node: int) -> None:
        left, right = self._nodes[2 * node : 2 * node + 2]
        self._nodes[node] = (
            right if left is _EMPTY_SUM else left if right is _EMPTY_SUM else left + right
        )
