"""What the saved recipe gains over a rival on new rows like these, and how sure that is."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalkit.commands.fitting import claims
from evalkit.commands.fitting.fitted_method import FittedMethod
from evalkit.errors import counted
from evalkit.findings import BEST_SINGLE, Comparison
from evalkit.metrics import Metric
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, Predictions
from evalkit.stats.paired import Difference
from evalkit.stats.verdicts import trial, verdicts

LEVEL = 0.95
# Beyond this, the disagreement of cuts and choices stops shrinking as fast as folds are added.
_MOST_FOLDS = 10
_FEWEST_OF_A_CLASS = 5


def gains_over(
    rivals: Sequence[FittedMethod], selected: FittedMethod, metric: Metric, loss: Metric, seed: int
) -> list[Comparison]:
    """The cross-fitted gain over each rival. `loss` is what was fitted in the metric's place."""
    uncertainty, ours = Uncertainty(seed=seed), selected.held_out
    fit_error = _fit_error(selected, metric, uncertainty)

    def gain_over(rival: FittedMethod) -> Comparison:
        theirs = rival.held_out
        blank = Comparison(
            model=selected.name, baseline=rival.name, metric=metric.name, n=len(ours.whole.data)
        )
        found = ours.minus(theirs, metric, uncertainty)
        if found is None:
            undefined = ours.measure(metric).undefined or theirs.measure(metric).undefined
            return replace(blank, undefined=undefined or "")
        found = found.widened(rival.refitting_error(metric, uncertainty))
        if found.error and fit_error:
            # The rows that mislead the fit also judge it, so the two errors may add up in full.
            found = replace(found, error=found.error + fit_error, exact_p=None)
        choices = len(rival.data.models) if rival.name == BEST_SINGLE else 1
        gain = _judged(blank, metric, found, choices)
        if gain.low is not None and gain.low == gain.high:
            how = "all change alike" if gain.difference else "score the same either way"
            return claims.withheld(gain, f"the held-out rows {how}, which gives no interval")
        if scarce := _scarce_class(ours.whole.data):
            return claims.withheld(gain, scarce)
        flattered = gain.verdict == "better" and loss.name != metric.name
        if flattered and ours.whole.value(loss) > theirs.whole.value(loss):
            return claims.withheld(gain, f"{loss.name} is worse")
        return gain

    return list(map(gain_over, rivals))


def _fit_error(method: FittedMethod, metric: Metric, uncertainty: Uncertainty) -> float:
    """The jackknife's standard error for the fit itself.

    A fit without one of K folds strays from the fit on all rows by only 1 / (K - 1) of the variance
    with which that strays from the ideal. Fits on earlier times alone stray by more than all of it.
    """
    folds = 2 if method.data.times is not None else min(len(method.folds), _MOST_FOLDS)
    return math.sqrt(max(folds - 1, 1)) * method.refitting_error(metric, uncertainty)


def _judged(blank: Comparison, metric: Metric, found: Difference, choices: int) -> Comparison:
    """The interval and verdict against a rival that was the best of so many choices.

    The best of several is often the luckiest, even if every fold agrees on it. That can only hide
    a gain, so Bonferroni's correction moves the hopeful end alone.
    """
    trials = [trial(blank, metric, found, "")]
    (plain,), (wide,) = (verdicts(trials, 1 - (1 - LEVEL) / each, {}) for each in (1, choices))
    low, high = (plain.low, wide.high) if metric.sign > 0 else (wide.low, plain.high)
    if plain.verdict == "worse" and plain.p is not None:
        plain = replace(plain, verdict=wide.verdict, p_adjusted=min(plain.p * choices, 1.0))
    return replace(plain, low=low, high=high)


def _scarce_class(data: Predictions) -> str | None:
    """A binary fit learns from both classes, even where the metric is a mean over all rows."""
    if data.task != BINARY:
        return None
    rows = int(np.bincount(data.truth, minlength=2).min())
    return (
        f"a class has only {counted(rows, 'held-out row')}" if rows < _FEWEST_OF_A_CLASS else None
    )
