"""Score candidate means of the members' predictions, and find the best quickly."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.summaries.base import tally
from evalkit.metrics.summaries.ranks import RankCounts, Ranks
from evalkit.parallel import thread_map
from evalkit.predictions import BINARY, Array, Output, Predictions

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
