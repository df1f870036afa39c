"""The strongest evidence of a drop that is left when a model's losses may be lowered.

A model is at least as bad as any that has smaller losses. So the test takes the smallest p-value
among those, which more damage can only lower. Of all ways to lower losses by a given total, capping
the largest leaves the least variance, over units and over runs alike, and one search along that
total finds the best.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalkit.predictions import Array
from evalkit.stats.distributions import quantile

_LARGEST = 1e140
"""Squares of this still add up without overflow."""
_STEPS_AN_OCTAVE = 8
_LEAST_P = 1e-30


class Lowered(NamedTuple):
    """Rising totals to which some terms can be lowered, and the least standard error of each."""

    totals: Array
    errors: Array
    freedom: float

    @classmethod
    def of(cls, strata: Sequence[Array], freedom: float) -> "Lowered":
        """For the sum of independent terms, each of which varies about its stratum's mean."""
        rising = [np.sort(terms.clip(-_LARGEST, _LARGEST)) for terms in strata]
        sizes = np.abs(np.concatenate(rising))
        least, most = np.log2(sizes[sizes > 0].min(initial=1)), np.log2(sizes.max() or 1)
        octaves = np.arange(max(math.floor(least) - 10, -400), most + 3, 1 / _STEPS_AN_OCTAVE)
        shortfalls = np.append(0, 2.0**octaves)
        totals, variances = np.zeros((2, len(shortfalls)))
        for terms in rising:
            total, variance = _capped(terms, shortfalls)
            totals, variances = totals + total, variances + variance
        return cls(totals, np.sqrt(variances), freedom)

    @classmethod
    def fixed(cls, total: float, error: float, freedom: float) -> "Lowered":
        """For a total whose error stays as it is."""
        return cls(np.array([total]), np.array([error]), freedom)

    def at(self, totals: Array) -> Array:
        return np.interp(totals, self.totals, self.errors)


def _capped(rising: Array, shortfalls: Array) -> tuple[Array, Array]:
    """The sum and its variance, for each cap that the terms fall short of by so much on average.

    The variance of all strata together is least when they have the same shortfall.
    """
    count, above = len(rising), rising - rising[0]
    sums, squares = above.cumsum(), np.square(above).cumsum()
    at_each_term = (np.arange(1, count + 1) * above - sums) / (count - 1)
    under = np.searchsorted(at_each_term, shortfalls, side="right").clip(1)
    caps = np.minimum((shortfalls * (count - 1) + sums[under - 1]) / under, above[-1])
    total = sums[under - 1] + (count - under) * caps
    spread = squares[under - 1] + (count - under) * caps**2 - total**2 / count
    return total + count * rising[0], spread.clip(0) * count / (count - 1)


def least_p(rows: Lowered, runs: Array, baseline_runs: Array) -> float:
    """The two-sided p-value of an excess. `runs` holds each run's, and `rows` how it is made up."""
    count, others = len(runs), len(baseline_runs)
    totals, variances = rows.totals, np.zeros(1)
    spread = float(baseline_runs.var(ddof=1)) if others > 1 else 0.0
    if count > 1:
        capped = Lowered.of([runs / count], count - 1)
        totals = np.append(totals, capped.totals)
        # A cap at the best run leaves no variance, so the runs vary no less than the baseline's.
        variances = np.maximum(capped.at(totals) ** 2, spread / count)
    of_rows, of_runs = rows.at(totals) ** 2, variances + spread / others

    def is_shown(p: float) -> bool:
        # Each part has its own t, after Banerjee. With Welch's, a smaller error could raise p.
        t_rows, t_runs = quantile(p / 2, rows.freedom), quantile(p / 2, count + others - 2)
        with np.errstate(over="ignore"):
            return bool((totals > np.sqrt(t_rows**2 * of_rows + t_runs**2 * of_runs)).any())

    low, high = math.log(_LEAST_P), 0.0
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (low, middle) if is_shown(math.exp(middle)) else (middle, high)
    return math.exp(high)
