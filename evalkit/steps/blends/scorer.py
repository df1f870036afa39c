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
from evalkit.parallel import thread_map
from evalkit.predictions import BINARY, Array, Output, Predictions, Quantiles

_EMPTY_SUM = np.zeros(())
# A change that is only rounding is no gain.
_ROUNDING = 1e-13
# A batch of blends is small enough for the processor's cache.
_BATCH_CELLS = 1 << 17


def better(merit: float, than: float) -> bool:
    return merit > than and (than == -math.inf or merit - than > _ROUNDING * abs(than))


class BlendScorer:
    """Scores blends by one metric."""

    def __init__(self, data: Predictions, metric: Metric) -> None:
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
        self.batched = self._side_by_side is not None
        self.blends_offered = self.blends_scored = 0
        # Once a block this large is freed, glibc keeps the memory of each batch for the next.
        # Otherwise the system clears it anew every time, which takes longer than the sorting.
        np.empty(16 * _BATCH_CELLS)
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

        def of_batch(batch: Sequence[str]) -> Array:
            sums = total(batch[0])[None] if len(batch) == 1 else np.array([*map(total, batch)])
            return self.merits(sums, count)

        def scored(chosen: Sequence[str]) -> dict[str, float]:
            self.blends_scored += len(chosen)
            found = in_batches(of_batch, chosen, len(self.data), self.batched)
            return dict(zip(chosen, found.tolist(), strict=True))

        merits: dict[str, float] = {}
        self.blends_offered += len(names)
        if ceilings is not None:
            merits = scored([names[int(np.argmax(ceilings))]])
            hopeful = np.flatnonzero(~(ceilings < max(merits.values())))
            names = [names[at] for at in hopeful.tolist()]
        if rest := [name for name in names if name not in merits]:
            merits |= scored(rest)
        top = max(merits.values())
        return next((name, merits[name]) for name in names if not better(top, merits[name]))

    @np.errstate(all="ignore")
    def merits(self, sums: Array, count: int) -> Array:
        """The merit of each line's mean. Overwrites the sums."""
        sums /= count
        if self._side_by_side and np.isfinite(sums.sum()):
            return self._judged.merit(self._judged.of(self._side_by_side(sums)))
        return np.array([self.merit(Output(mean, None, self._probabilities)) for mean in sums])


def in_batches(
    judge: Callable[[Sequence[str]], Array], names: Sequence[str], rows: int, batched: bool = True
) -> Array:
    """A number for each name, from a judge that takes several at once, unless not `batched`."""
    size = max(_BATCH_CELLS // max(rows, 1), 1) if batched else 1
    batches = [names[at : at + size] for at in range(0, len(names), size)]
    return np.concatenate([*thread_map(judge, batches, size * rows)])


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
