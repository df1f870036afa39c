"""The one choice of how to measure chance, for a model's value or for the difference of two."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.parts import MeanOverGroups
from evalkit.metrics.summaries.means import RowMeans
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, Array
from evalkit.stats import calibration_error, cut_noise, influence, strata
from evalkit.stats.resampling import (
    class_units,
    is_independent_and_unweighted,
    resample,
    resamples_by_cell,
    scarce_class,
    units,
    units_behind,
)

WILSON, MCNEMAR, DELONG, DELTA = "wilson", "mcnemar", "delong", "delta"
ROUNDING = 1e-12
"""A spread under this share of the value comes from arithmetic, and not from the rows."""
FEWEST_UNITS = 2_000
"""From so many rows or groups on, resamples would take long and only add their own noise."""
FEWEST_PAIRED_UNITS = 1_000
"""The same for a difference, where every pair of models would be resampled anew."""
FEWEST_GROUPS = 1_000
"""The same for a mean over the groups of --per."""
FEW_OF_A_CLASS = 30
"""With fewer, a class's rows can easily look more alike than they are."""
_FEWEST_CARRIERS, _FEWEST_PAIRED_CARRIERS = 100, 30


class SamplingError(NamedTuple):
    """How a value varies by chance. Exact methods and `bin_noise` need no standard error."""

    method: str
    error: float = math.nan
    freedom: float = math.inf
    skew: float = 0.0
    withheld: str | None = None
    """Why the rows cannot tell, if they cannot."""
    resampled: bool = False
    few_of_class: int | None = None
    """The units of the rarest class that the metric rests on, if they are few."""


def sampling_errors(
    scorers: Sequence[Scorer],
    metrics: Sequence[Metric],
    uncertainty: Uncertainty,
    linearise: bool = False,
) -> dict[str, SamplingError]:
    """For one scorer's values, or for the first's minus the second's. All must be defined.

    With `linearise`, a mean over rows is never resampled, however few they are. Of a model with
    several runs, this is the error over rows of their mean.
    """
    all_units = units(scorers[0].data)
    counts = {m.name: min(units_behind(s, m, all_units) for s in scorers) for m in metrics}
    found = {m.name: _choose(scorers, m, counts[m.name], linearise) for m in metrics}
    resampled = [metric for metric in metrics if found[metric.name].resampled]
    draws = resample(_runs(scorers), resampled, uncertainty)
    for metric in resampled:
        chance = found[metric.name]
        error = _bootstrap_error(_contrast(scorers, [*draws[metric.name]]), counts[metric.name])
        reason = None if math.isfinite(error) else "most resamples have no value"
        firsts = [scorer.runs[0] for scorer in scorers]
        error = math.hypot(error, cut_noise.unseen_decisions(firsts, metric, chance.few_of_class))
        found[metric.name] = chance._replace(error=error, withheld=reason)
    return found


def _choose(
    scorers: Sequence[Scorer], metric: Metric, count: int, linearise: bool
) -> SamplingError:
    """The quickest sound method. `count` is the number of units that the value rests on."""
    data, paired = scorers[0].data, len(scorers) > 1
    bootstrap, unit = ("bootstrap", "row") if data.groups is None else ("group_bootstrap", "group")
    if reason := calibration_error.why_no_interval(metric) or scarce_class(data, metric):
        return SamplingError(bootstrap, withheld=reason)
    runs = _runs(scorers)
    counts_marks = len(runs) == len(scorers) and is_independent_and_unweighted(data)
    if counts_marks and (_marks_rows(scorers, metric) if paired else metric.proportion):
        return SamplingError(MCNEMAR if paired else WILSON)
    if count < 2:
        return SamplingError(bootstrap, withheld=f"too few {unit}s to resample")
    # Only the rarest class's units tell how a metric that rests on it varies.
    of_class = class_units(data, metric)
    freedom: float = min(count, of_class or count) - 1
    if data.stratified:
        if not (within := strata.freedom(data)):
            return SamplingError(bootstrap, withheld=f"a stratum has only one {unit}")
        freedom = min(freedom, within)
    # A class that is in most of the groups is not what limits them.
    limit = FEW_OF_A_CLASS if data.groups is None else min(FEW_OF_A_CLASS, count / 2)
    few = of_class if of_class and of_class < limit else None
    if metric.placements and data.task == BINARY and is_independent_and_unweighted(data):
        placements = _contrast(scorers, [metric.placements(run, metric) for run in runs])
        error = influence.delong_error(placements, data.truth)
        return SamplingError(DELONG, error, freedom if few else math.inf, few_of_class=few)
    if calibration_error.is_binned(metric):
        return SamplingError(calibration_error.METHOD)
    by_cell = resamples_by_cell(metric, data)
    effects = [None if by_cell else influence.of_units(run, metric) for run in runs]
    if len(known := [each for each in effects if each is not None]) < len(runs):
        return SamplingError(bootstrap, freedom=freedom, resampled=True, few_of_class=few)
    skew, carriers = influence.skew_and_effective_units(effect := _contrast(scorers, known))
    if not paired and of_class is None and 0 < carriers < count:
        # Satterthwaite's count: an error that a few units carry is itself unsure.
        freedom = min(freedom, 2 / (1 / carriers - 1 / count))
    if metric.summary is MeanOverGroups:
        first_order = count >= FEWEST_GROUPS
    elif data.stratified and metric.part and metric.part.summary is RowMeans:
        first_order = True
    else:
        # If a few units carry the error, as a rare class or an outlier may, first order is rough.
        first_order = (linearise and metric.summary is RowMeans) or (
            count >= (FEWEST_PAIRED_UNITS if paired else FEWEST_UNITS)
            and carriers >= (_FEWEST_PAIRED_CARRIERS if paired else _FEWEST_CARRIERS)
            and (of_class or count) >= _FEWEST_CARRIERS
        )
    if first_order:
        unseen = cut_noise.unseen_decisions([scorer.runs[0] for scorer in scorers], metric, None)
        error = math.hypot(influence.standard_error(effect, count), unseen)
        return SamplingError(DELTA, error, freedom, skew)
    return SamplingError(bootstrap, freedom=freedom, skew=skew, resampled=True, few_of_class=few)


def _runs(scorers: Sequence[Scorer]) -> list[Scorer]:
    return [run for scorer in scorers for run in scorer.runs]


def _marks_rows(scorers: Sequence[Scorer], metric: Metric) -> bool:
    """Whether each row is plainly right or wrong. A tie in a ranking earns part of a mark."""
    if not (metric.marks_rows and metric.needs == "ranking" and metric.per_row):
        return metric.marks_rows
    marks = (metric.per_row(s.data, s.output, *metric.arguments) for s in scorers)
    return all(np.isin(each, (0, 1)).all() for each in marks)


def _contrast(scorers: Sequence[Scorer], of_runs: Sequence[Array]) -> Array:
    """The mean over the first scorer's runs, less that over the second's if there is one."""
    count = len(scorers[0].runs)
    with np.errstate(invalid="ignore"):
        sides = filter(None, (of_runs[:count], of_runs[count:]))
        first, *second = (side[0] if len(side) == 1 else np.mean(side, axis=0) for side in sides)
        return first - second[0] if second else first


def _bootstrap_error(draws: Array, count: int) -> float:
    """The standard error from the resamples that are defined; NaN if most are not."""
    defined = draws[np.isfinite(draws)]
    if 2 * len(defined) < len(draws):
        return math.nan
    # A power of two scales exactly, and keeps the squares of a wild value from overflowing.
    scale = 2.0 ** (math.frexp(np.abs(defined).max())[1] - 1)
    return float((defined / scale).std(ddof=1)) * scale * math.sqrt(count / (count - 1))


def skewed_margins(t: float, skew: float) -> tuple[float, float]:
    """How many standard errors an interval reaches down and up.

    A sample that lacks its share of a long tail has both a low value and a small error. So that
    side gains the Cornish-Fisher term of a studentised mean, and the other side keeps Student's t.
    """
    longer = skew * (2 * t * t + 1) / 6
    return t + max(-longer, 0), t + max(longer, 0)


def unskewed(errors: float, skew: float) -> float:
    """The inverse of `skewed_margins`: the t whose upper margin is `errors` standard errors."""
    if skew <= 0:
        return errors
    rest = max(errors - skew / 6, 0)
    return 2 * rest / (1 + math.sqrt(1 + 4 * skew * rest / 3))
