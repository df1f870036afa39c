"""The best of several fitters is a fitter, so the choice is cross-fitted like any other."""

import math
from collections.abc import Sequence
from dataclasses import replace

from evalkit.metrics import Metric
from evalkit.options import Uncertainty
from evalkit.predictions import Predictions
from evalkit.steps.base import Fit, Fitter
from evalkit.steps.crossfit import HeldOut, fit_folds, pooled
from evalkit.steps.folds import splits, with_inner_folds

# Enough for a standard error that is right to about 5%.
_RESAMPLES = 200
# Nested folds cost the square of their number.
_MOST_INNER_FOLDS = 10


def best_of(name: str, candidates: Sequence[Fitter], metric: Metric, seed: int) -> Fitter:
    """Takes the earliest candidate within one paired standard error of the best: simplest first."""

    def fit(data: Predictions) -> Fit:
        # The outer folds that remain serve again, if their number suits.
        inner = (
            data if 3 <= len(splits(data)) <= _MOST_INNER_FOLDS else with_inner_folds(data, seed)
        )
        if not (folds := splits(inner)):
            return candidates[0].fit(data)
        trials = {each.name: pooled(fit_folds(each, inner, folds), inner) for each in candidates}
        scored = [HeldOut(inner, output) for output in trials.values()]
        values = [each.measure(metric).value for each in scored]
        merits = [-math.inf if value is None else metric.sign * value for value in values]
        best = merits.index(max(merits))

        def good_enough(at: int) -> bool:
            if at == best or merits[at] == -math.inf:
                return at == best
            gain = scored[best].minus(
                scored[at], metric, Uncertainty(resamples=_RESAMPLES, seed=seed)
            )
            return gain is None or not metric.sign * gain.value > gain.error

        chosen = next(filter(good_enough, range(len(candidates))))
        return replace(candidates[chosen].fit(data), trials=trials if inner is data else {})

    return Fitter(name, fit)
