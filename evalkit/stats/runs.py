"""The chance that lies between the runs of a model, beside that between its rows."""

import math
from collections.abc import Sequence

from evalkit.metrics import Metric, Scorer

_UNDERRATED = {1: 16, 2: 3, 3: 2}
"""By the runs' degrees of freedom, how many times their variance counts in Welch's formula.

So few runs often agree by luck. Their small share of the variance would then give t the rows' many
degrees of freedom just when it needs few, and the interval would be too short.
"""


def with_spread(
    error: float, freedom: float, scorers: Sequence[Scorer], metric: Metric
) -> tuple[float, float]:
    """The rows' standard error and degrees of freedom, with the runs of each model counted in."""
    spreads = [runs for scorer in scorers if (runs := scorer.run_spread(metric))]
    parts = [((runs.sd or 0) / math.sqrt(runs.count), runs.count - 1) for runs in spreads]
    if not any(own for own, _ in parts):
        return error, freedom
    total = math.hypot(error, *(own for own, _ in parts))
    times = _UNDERRATED.get(sum(degrees for _, degrees in parts), 1)
    shares = [((error / total) ** 2, max(freedom, 1))]
    shares += [(times * (own / total) ** 2, degrees) for own, degrees in parts]
    inverse = sum(share**2 / degrees for share, degrees in shares)
    return total, sum(share for share, _ in shares) ** 2 / inverse if inverse else freedom
