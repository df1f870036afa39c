"""The difference between two models on the same rows, and how sure it is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.parts import over_parts
from evalkit.options import Uncertainty
from evalkit.predictions import Array
from evalkit.stats import calibration_error, cut_noise
from evalkit.stats.distributions import quantile, upper_tail
from evalkit.stats.intervals import limiting_units
from evalkit.stats.methods import (
    MCNEMAR,
    ROUNDING,
    SamplingError,
    sampling_errors,
    skewed_margins,
    unskewed,
)
from evalkit.stats.resampling import resamples_by_cell
from evalkit.stats.runs import with_spread

_POWER = 0.8
_MOST_RESAMPLED_VALUES = 10_000_000
# Enough for a standard error that is right to about 7%.
_FEWEST_RESAMPLES = 100
# Each resample calls a user's function twice, and this many give the error to about 5%.
_RESAMPLES_OF_A_FUNCTION = 200


@dataclass(frozen=True)
class Difference:
    """A model's value minus its baseline's. The error is NaN if the rows cannot give one."""

    value: float
    error: float
    method: str
    freedom: float = math.inf
    exact_p: float | None = None
    skew: float = 0.0
    withheld: str | None = None
    """Why there is no error, if there is none."""
    of_rows: "Difference | None" = None
    """The same before the spread of the runs was counted, if it was."""

    def interval(self, level: float) -> tuple[float, float]:
        down, up = skewed_margins(quantile((1 + level) / 2, self.freedom), self.skew)
        return self.value - down * self.error, self.value + up * self.error

    def widened(self, *errors: float) -> "Difference":
        """With further, independent errors, which an exact test would not count."""
        if not self.error or not any(errors):
            return self
        return replace(self, error=math.hypot(self.error, *errors), exact_p=None)

    @property
    def p(self) -> float:
        """The two-sided p-value against no difference."""
        return self._p(abs(self.value)) if self.exact_p is None else self.exact_p

    def p_of_drop(self, sign: int, margin: float) -> float:
        """The p-value against a drop of at most the margin, two-sided like `p`."""
        excess = -sign * self.value - margin
        if excess <= 0:
            return 1.0
        return self.p if margin == 0 else max(self._p(excess), self.p)

    def detectable(self, alpha: float) -> float:
        """The difference that a test at this size finds with 80% power."""
        return (quantile(1 - alpha / 2, self.freedom) + quantile(_POWER, self.freedom)) * self.error

    def _p(self, distance: float) -> float:
        if distance == 0 or self.error == 0:
            return float(distance == 0)
        towards_zero = self.skew if self.value < 0 else -self.skew
        return 2 * upper_tail(unskewed(distance / self.error, towards_zero), self.freedom)


def difference(
    model: Scorer, baseline: Scorer, metric: Metric, uncertainty: Uncertainty
) -> Difference | None:
    """One metric's difference, by the quickest sound method. None if a value is undefined."""
    if not resamples_by_cell(metric, model.data):
        affordable = max(_MOST_RESAMPLED_VALUES // model.data.truth.size, _FEWEST_RESAMPLES)
        if metric.function:
            affordable = min(affordable, _RESAMPLES_OF_A_FUNCTION)
        uncertainty = replace(uncertainty, resamples=min(uncertainty.resamples, affordable))
    found = differences(model, baseline, [metric], uncertainty, linearise=True)
    return found.get(metric.name)


def differences(
    model: Scorer,
    baseline: Scorer,
    metrics: Sequence[Metric],
    uncertainty: Uncertainty,
    linearise: bool = False,
) -> dict[str, Difference]:
    """The difference in each metric that is defined for both models.

    On many rows, most metrics get the error that the bootstrap would converge to, in one pass.
    With `linearise`, a mean over rows gets it however few they are.
    """
    pair = (model, baseline)
    gaps = {metric.name: model.value(metric) - baseline.value(metric) for metric in metrics}
    metrics = [over_parts(m, model.data) for m in metrics if math.isfinite(gaps[m.name])]
    same = len(model.runs) == len(baseline.runs) and all(
        map(_same_output, model.runs, baseline.runs)
    )
    if same:
        # No resample can part them, so a few serve as well as many.
        uncertainty = replace(uncertainty, resamples=20)
    chosen = sampling_errors(pair, metrics, uncertainty, linearise)
    found = {
        m.name: _difference(gaps[m.name], chosen[m.name], pair, m, uncertainty) for m in metrics
    }
    if same:
        return {name: replace(each, error=0.0, withheld=None) for name, each in found.items()}
    return {m.name: _across_runs(found[m.name], pair, m) for m in metrics}


def _across_runs(found: Difference, pair: Sequence[Scorer], metric: Metric) -> Difference:
    if found.withheld or not any(scorer.output.runs for scorer in pair):
        return found
    error, freedom = with_spread(found.error, found.freedom, pair, metric)
    if error == found.error:
        return found
    skew = found.skew * (found.error / error) ** 3
    return Difference(found.value, error, found.method, freedom, skew=skew, of_rows=found)


def _difference(
    gap: float,
    chance: SamplingError,
    pair: tuple[Scorer, Scorer],
    metric: Metric,
    uncertainty: Uncertainty,
) -> Difference:
    if chance.withheld:
        return Difference(gap, math.nan, chance.method, withheld=chance.withheld)
    if chance.method == MCNEMAR:
        return _mcnemar(gap, *(_mistakes(scorer, metric) for scorer in pair))
    # The allowances for noise are much the same in every run.
    firsts = pair[0].runs[0], pair[1].runs[0]
    if chance.method == calibration_error.METHOD:
        error = _binned_error(*firsts, metric, uncertainty)
    else:
        error = cut_noise.paired_error(chance.error, firsts, metric, uncertainty)
    found = Difference(gap, error, chance.method, chance.freedom, skew=chance.skew)
    noise = ROUNDING * max(abs(scorer.value(metric)) for scorer in pair)
    if error <= noise:
        return _unvarying(replace(found, skew=0.0), *pair, metric, noise)
    return found


def _binned_error(
    model: Scorer, baseline: Scorer, metric: Metric, uncertainty: Uncertainty
) -> float:
    """The standard error of a difference in a binned metric, such as ECE.

    It allows for one model being measured too high while the other is measured too low.
    """
    (our_below, our_above), (their_below, their_above) = (
        calibration_error.bin_noise_margins(scorer, metric, uncertainty)
        for scorer in (model, baseline)
    )
    reach = max(math.hypot(our_below, their_above), math.hypot(our_above, their_below))
    return reach / quantile((1 + uncertainty.level) / 2)


def _unvarying(
    found: Difference, model: Scorer, baseline: Scorer, metric: Metric, noise: float
) -> Difference:
    """Give an error or a p-value to a difference that does not vary over these rows.

    Two models that agree here, or are both perfect here, may still differ on other rows.
    """
    data = model.data
    if metric.is_count:
        return replace(found, error=math.sqrt(2) * cut_noise.row_weight(data))
    at_bound = any(scorer.value(metric) in metric.bounds for scorer in (model, baseline))
    coarse = metric.needs in ("decisions", "ranking") or (metric.needs == "scores" and at_bound)
    if (coarse or metric.averages_marks) and math.isfinite(metric.bounds[1]):
        return replace(found, error=math.sqrt(2) / (limiting_units(data) + 2))
    # With no spread to go by, the sign test is left: every unit leans the same way.
    p = 1.0 if abs(found.value) <= noise else min(1.0, 0.5 ** (limiting_units(data) - 1))
    return replace(found, error=0.0, exact_p=p)


def _same_output(model: Scorer, baseline: Scorer) -> bool:
    def same(ours: Any, theirs: Any) -> bool:
        # Ties may be a sparse array, which np.any does not take.
        return np.shape(ours) == np.shape(theirs) and not np.sum(ours != theirs)

    ours, theirs, data = model.output, baseline.output, model.data
    if not same(ours.scores, theirs.scores) or not same(ours.ties, theirs.ties):
        return False
    if not (same(ours.levels, theirs.levels) and same(ours.spread, theirs.spread)):
        return False
    undecided = ours.decisions is None and theirs.decisions is None
    return undecided or same(data.decisions(ours), data.decisions(theirs))


def mean_of(parts: Sequence[Difference]) -> Difference:
    """The mean of differences on disjoint sets of rows."""
    return Difference(
        sum(part.value for part in parts) / len(parts),
        math.hypot(*(part.error for part in parts)) / len(parts),
        parts[0].method,
        sum(part.freedom for part in parts),
        withheld=next((part.withheld for part in parts if part.withheld), None),
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment."""
    order = np.argsort(p_values)
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted.tolist()


def _mistakes(scorer: Scorer, metric: Metric) -> Array:
    """For each row that the metric counts, whether it was decided wrongly."""
    if metric.averages_marks and metric.per_row:
        return metric.per_row(scorer.data, scorer.output, *metric.arguments) == 0
    truth = scorer.data.truth
    wrong = scorer.data.decisions(scorer.output) != truth
    if metric.counted_class is not None:
        return wrong[truth == metric.counted_class]
    return wrong if wrong.ndim == 1 else wrong.sum(axis=1) > 0


def _mcnemar(gap: float, ours: Array, theirs: Array) -> Difference:
    """The exact test, with Bonett and Price's error, which adds a disagreement each way."""
    from scipy.special import bdtr

    rows, lost, won = len(ours) + 2, int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
    error = math.sqrt(lost + won + 2 - (lost - won) ** 2 / rows) / rows
    exact = min(1.0, 2 * float(bdtr(min(lost, won), lost + won, 0.5)))
    return Difference(gap, error, MCNEMAR, exact_p=exact)
