"""Test whether a model is worse than its baseline, so that an outlier cannot hide the drop.

One huge loss widens a standard error as fast as it moves the mean, so a plain paired test passes
the model that has it. The tests here cap such a loss, or judge it by the other model's noise. Their
p-values are two-sided, like the plain test's. A unit is an independent row, or a group of rows. The
excess is how much more a unit loses under the worse model, beyond what the margin allows.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, SupportsInt

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.parts import over_parts
from evalkit.metrics.summaries.means import RowMeans
from evalkit.options import Uncertainty
from evalkit.predictions import REGRESSION, VALUES, Array, Output, Predictions
from evalkit.stats import strata
from evalkit.stats.distributions import upper_tail
from evalkit.stats.losses import Harm, Losses, harm_of, losses_of, sums_by_unit
from evalkit.stats.lowering import Lowered, least_p
from evalkit.stats.methods import MCNEMAR, sampling_errors
from evalkit.stats.paired import Difference, differences
from evalkit.stats.resampling import units

FEWEST_UNITS_FOR_T_TEST = 20
"""Fewer rows, or groups, get an exact test."""
NO_VALUE, BEYOND_NOISE = "no_value", "beyond_noise"
CAPPED_RUNS = "capped_runs"
"""Values of `PValue.method`."""
_FEWEST_FOR_SIGNS_ALONE = 12
_MOST_FLIPS = 1 << 13
_MOST_FLIPS_FOR_CUSTOM_METRIC = 1 << 8
# An equal model with heavy-tailed errors can by chance be this many times as noisy.
_NOISE_ALLOWANCE = 8
_ROUNDING = 1e-12


class PValue(NamedTuple):
    p: float
    method: str | None = None
    """The name of the test, unless it is the plain one that goes with the interval."""


class DropTest(NamedTuple):
    differs: PValue
    """The test of the hypothesis that the two models are equal."""
    drops: PValue
    """The test of the hypothesis that the model is worse by no more than the margin."""


_NO_EVIDENCE = PValue(1.0)


def run_drop_test(
    pair: Sequence[Scorer],
    on_all_rows: Sequence[Scorer],
    metric: Metric,
    found: Difference,
    margin: float,
    uncertainty: Uncertainty,
) -> DropTest:
    """Test whether a model differs from its baseline, and whether it is worse by over `margin`.

    `pair` is the model and the baseline on one slice, `on_all_rows` the same two without slicing,
    and `found` their measured difference.
    """
    sign = -1 if metric.direction == "lower" else 1
    drop = -sign * found.value
    if drop == 0:
        return DropTest(_NO_EVIDENCE, _NO_EVIDENCE)
    # A gain is tested as the baseline's drop, so that the two models are treated alike.
    step = 1 if drop > 0 else -1
    worse, better = pair[::step]
    overall = on_all_rows[::step][1]
    if worse.output.runs or better.output.runs:
        # Capping is for gates alone. It would call a model worse for merely varying more.
        differs = PValue(found.p) if math.isfinite(found.error) else _NO_EVIDENCE
        if drop <= margin:
            return DropTest(differs, _NO_EVIDENCE)
        drops = _test_of_parts(worse, better, overall, metric, margin)
        drops = drops or _test_of_runs(worse, better, metric, found, margin, uncertainty)
        return DropTest(differs, drops._replace(method=drops.method or CAPPED_RUNS))
    if worse.data.stratified and (in_strata := _test_of_parts(worse, better, overall, metric, 0)):
        if drop <= margin:
            return DropTest(in_strata, _NO_EVIDENCE)
        beyond = _test_of_parts(worse, better, overall, metric, margin) if margin else None
        return DropTest(in_strata, beyond or in_strata)
    # Marks have an exact test, and none of them can be wild. Losses do not add up across strata.
    plain = found.method == MCNEMAR or worse.data.stratified
    test = None if plain else _test_of_losses(worse, better, overall, metric)
    test = test or _test_of_values(worse, better, metric, found, uncertainty)
    differs = test(0)
    if drop <= margin:
        return DropTest(differs, _NO_EVIDENCE)
    return DropTest(differs, test(margin) if margin else differs)


def lost_value_test(model: Scorer, baseline: Scorer, metric: Metric) -> DropTest | None:
    """Test a model whose metric is undefined where its baseline's is not. Otherwise None."""
    if metric.direction == "none" or baseline.measure(metric).undefined:
        return None
    model = min(model.runs, key=lambda run: not run.measure(metric).undefined)
    data, may_be_luck = model.data, metric.needs == "decisions" or metric.compares_rows
    ours, theirs = model.groups(metric), baseline.groups(metric)
    lost_groups = ours and theirs and ours.undefined > theirs.undefined and not may_be_luck
    if not (model.measure(metric).undefined or lost_groups):
        return None
    p = 0.0
    if may_be_luck:
        # On few rows an equally good model can be constant by luck, if every row on which the two
        # differ happens to fall the same way.
        predicted = data.decisions if metric.needs == "decisions" else data.values
        differ = (
            (predicted(model.output) != predicted(baseline.output))
            .reshape(len(data), -1)
            .sum(axis=1)
        )
        p = _p_all_same_sign(np.count_nonzero(sums_by_unit(np.ravel(differ), data.groups)))
    return DropTest(*[PValue(p, NO_VALUE)] * 2)


def _test_of_parts(
    worse: Scorer, better: Scorer, overall: Scorer, metric: Metric, margin: float
) -> PValue | None:
    """The test of a sum of losses that has runs or strata. A larger loss never raises its p."""
    if (harm := harm_of(worse, better, metric, margin)) is None:
        return None
    baseline_runs = np.array([run.value(metric) for run in better.runs])
    excess, p = np.concatenate(harm.of_units), 1.0
    if min(map(len, harm.of_units)) > 1:
        freedom = strata.freedom(worse.data) if worse.data.stratified else len(excess) - 1
        p = least_p(Lowered.of(harm.of_units, freedom), harm.of_runs, baseline_runs)
    paired = PValue(max(p, _p_all_same_sign(np.count_nonzero(excess > 0))))
    if worse.data.task != REGRESSION or metric.direction == "none":
        return paired
    return _smallest_p(paired, _against_better_runs(harm, baseline_runs, overall, metric))


def _against_better_runs(harm: Harm, values: Array, overall: Scorer, metric: Metric) -> PValue:
    """As `_against_better_losses`, where the spread of the better model's runs is noise too."""
    excess, own = float(harm.of_runs.mean()), harm.of_baseline
    noise = float(np.linalg.norm(own))
    if excess <= _NOISE_ALLOWANCE * noise or not (every := harm_of(overall, overall, metric, 0)):
        return _NO_EVIDENCE
    usual = np.linalg.norm(every.of_baseline) * math.sqrt(len(every.of_baseline) / len(own))
    freedom = (_effective_count(own) * _effective_count(every.of_baseline)) ** 0.25
    return _beyond_noise(excess, math.hypot(max(noise, float(usual)), values.std()), freedom)


def _test_of_runs(
    worse: Scorer,
    better: Scorer,
    metric: Metric,
    found: Difference,
    margin: float,
    uncertainty: Uncertainty,
) -> PValue:
    """The test of any other metric, in which the worst runs are capped."""
    rows = found.of_rows or found
    if not math.isfinite(error := rows.error):
        return _NO_EVIDENCE
    sign = -1 if metric.direction == "lower" else 1
    runs = sorted(worse.runs, key=lambda run: -sign * run.value(metric))
    excess = np.array([sign * (better.value(metric) - run.value(metric)) - margin for run in runs])
    if len(runs) > 1:
        # A ruined run widens the error over rows as well, so that of the others may stand for it.
        rest = Scorer(worse.data, Output.of_runs([run.output for run in runs[:-1]]))
        without = differences(rest, better, [metric], uncertainty)[metric.name]
        error = min(error, (without.of_rows or without).error or error)
    baseline_runs = np.array([run.value(metric) for run in better.runs])
    return PValue(least_p(Lowered.fixed(excess.mean(), error, rows.freedom), excess, baseline_runs))


def _test_of_losses(
    worse: Scorer, better: Scorer, overall: Scorer, metric: Metric
) -> Callable[[float], PValue] | None:
    """The test for a metric that rests on a sum of losses. A larger loss never raises its p."""
    worse_losses, better_losses = losses_of(worse, metric), losses_of(better, metric)
    if (
        worse_losses is None
        or better_losses is None
        or not np.array_equal(worse_losses.weights, better_losses.weights)
    ):
        return None
    harm = worse_losses.sums - better_losses.sums
    harm[np.abs(harm) <= _ROUNDING * np.abs(better_losses.sums)] = 0
    if not (total := harm.sum()):
        return lambda margin: _NO_EVIDENCE
    kept = worse_losses.weights > 0

    def test(margin: float) -> PValue:
        allowed = margin and _share_allowed(worse, better, metric, margin) * abs(total)
        excess = np.sign(total) * harm
        if allowed:
            excess -= allowed * worse_losses.weights / worse_losses.weights.sum()
        excess = excess if kept.all() else excess[kept]
        paired = _sign_flips(excess) if len(excess) < FEWEST_UNITS_FOR_T_TEST else _capped_t(excess)
        if not may_be_wild(overall, metric) or metric.direction == "none":
            return paired
        by_magnitude = _against_better_losses(excess.sum(), better_losses, overall, metric)
        if len(excess) < _FEWEST_FOR_SIGNS_ALONE:
            by_magnitude = _joined_with_signs(by_magnitude, paired)
        return _smallest_p(paired, by_magnitude)

    return test


def may_be_wild(scorer: Scorer, metric: Metric) -> bool:
    """Whether one row can be off by any amount, and the scorer's own rows give that a scale."""
    if scorer.data.task == VALUES:
        return not metric.averages_marks and scorer.value(metric) != 0
    return scorer.data.task == REGRESSION


def _share_allowed(worse: Scorer, better: Scorer, metric: Metric, margin: float) -> float:
    """The fraction of the rise in total loss that would move the metric by exactly `margin`."""
    start, metric = better.value(metric), over_parts(metric, better.data)
    if metric.summary is not RowMeans:
        return margin / abs(worse.value(metric) - start)
    totals = better.totals(metric)
    rise = worse.totals(metric).total - totals.total
    # A metric such as RMSE is not linear in the sum, so bisect. Do it in logarithms, because one
    # huge loss can make the share tiny. exp(-700) is near the smallest float.
    low, high = -700.0, 0.0
    for _ in range(50):
        middle = (low + high) / 2
        value = metric.of(replace(totals, total=totals.total + math.exp(middle) * rise))
        low, high = (middle, high) if abs(value - start) < margin else (low, middle)
    return math.exp(high)


def _capped_t(excess: Array) -> PValue:
    """A paired t test, with large values capped where that makes t largest.

    A loss above Σx²/Σx adds more to the standard error than to the mean, so that is the cap.
    Ordinary rows lie under it, and get the plain paired t test.
    """
    if excess.sum() <= 0:
        return _NO_EVIDENCE
    count, cap = len(excess), _cap(excess)
    scaled = np.minimum(excess, cap) / cap
    total = scaled.sum()
    spread = max(count * np.square(scaled).sum() - total**2, 0) / (count - 1)
    p = 2 * upper_tail(total / math.sqrt(spread), count - 1) if spread else 0.0
    p = max(p, _p_all_same_sign(np.count_nonzero(excess > 0)))
    return PValue(p, "capped" if cap < excess.max() else None)


def _cap(excess: Array) -> float:
    """Solve c = Σx²/Σx, with both sums over the values up to c. It is at most the largest value."""
    largest = float(excess.max())
    if np.square(excess / largest).sum() >= excess.sum() / largest:
        return largest
    rising = np.sort(excess)
    with np.errstate(all="ignore"):
        sums, squares = rising.cumsum(), np.square(rising).cumsum()
        last = np.flatnonzero((rising <= 0) | (squares >= rising * sums))
    at = last[-1] if len(last) else 0
    return float(squares[at] / sums[at]) if sums[at] > 0 else float(rising[at + 1])


def _p_all_same_sign(count: SupportsInt) -> float:
    return min(1.0, 2 * 0.5 ** int(count))


def _flips(count: int, most: int = _MOST_FLIPS) -> Array:
    """Every subset of the units as 0s and 1s, or a fixed sample of them. The first is empty."""
    if 1 << count <= most:
        chosen = np.arange(1 << count)
    else:
        chosen = np.append(0, np.random.default_rng(0).integers(1 << count, size=most - 1))
    return chosen[:, None] >> np.arange(count) & 1


def _sign_flips(excess: Array) -> PValue:
    """The exact permutation test that flips the signs of the values.

    A flip gives a sum at least as large just when the flipped values add up to 0 or less.
    """
    half = len(excess) // 2
    # Each subset's sum is a sum from each half, so only the halves' subsets need listing.
    left, right = ((_flips(len(part)) * part).sum(axis=1) for part in np.split(excess, [half]))
    slack = _ROUNDING * np.median(np.abs(excess))
    as_large = np.searchsorted(np.sort(right), slack - left, side="right").sum()
    return PValue(min(1.0, 2 * int(as_large) / 2 ** len(excess)), "sign_flips")


def _against_better_losses(excess: float, own: Losses, overall: Scorer, metric: Metric) -> PValue:
    """Compare the excess with the better model's noise, which the other's outliers cannot move.

    A small slice may be quiet by luck, so its noise is taken to be at least that of all rows.
    """
    noise = np.linalg.norm(own.sums)
    if excess <= _NOISE_ALLOWANCE * noise or (every := losses_of(overall, metric)) is None:
        return _NO_EVIDENCE
    usual = np.linalg.norm(every.sums) / np.linalg.norm(every.weights)
    # If a few losses make up most of the noise, allow a heavier tail: fewer degrees of freedom.
    freedom = (_effective_count(own.sums) * _effective_count(every.sums)) ** 0.25
    return _beyond_noise(excess, float(max(noise, usual * np.linalg.norm(own.weights))), freedom)


def _effective_count(losses: Array) -> float:
    """In effect, how many of the losses make up their sum of squares."""
    if not losses.any():
        return 1.0
    squares = np.square(losses / np.abs(losses).max())
    return float(squares.sum() ** 2 / np.square(squares).sum())


def _beyond_noise(excess: float, noise: float, freedom: float) -> PValue:
    p = 2 * upper_tail(excess / (_NOISE_ALLOWANCE * noise), freedom) if noise else 0.0
    return PValue(p, BEYOND_NOISE)


def _joined_with_signs(by_size: PValue, signs: PValue) -> PValue:
    """Join two tests by Fisher's rule, as on few rows the signs alone cannot show a large drop."""
    product = by_size.p * signs.p
    joined = product * (1 - math.log(product)) if product else 0.0
    return by_size._replace(p=min(by_size.p, joined))


def _smallest_p(*tests: PValue) -> PValue:
    return min(tests, key=lambda test: test.p)


def _test_of_values(
    worse: Scorer, better: Scorer, metric: Metric, found: Difference, uncertainty: Uncertainty
) -> Callable[[float], PValue]:
    """The test for any other metric. It is repeated with far-off predictions clipped to range."""
    test = _paired_test(worse, better, metric, found)
    clipped = _within_range(worse, better, metric)
    clipped_difference = clipped and differences(clipped, better, [metric], uncertainty).get(
        metric.name
    )
    drop = worse.value(metric) - better.value(metric)
    if not (clipped and clipped_difference and math.isfinite(clipped_difference.error)):
        return test
    # If clipping makes the drop larger, the unclipped drop is the one that is tested.
    smaller_drop = min(abs(drop), max(math.copysign(1, drop) * clipped_difference.value, 0))
    clipped_test = _paired_test(
        clipped, better, metric, replace(clipped_difference, value=smaller_drop)
    )
    # On few rows even a clipped value widens the paired error, so the better model's own standard
    # error is used if that is smaller.
    alone = sampling_errors([better], [over_parts(metric, better.data)], uncertainty)
    own_error = alone[metric.name].error
    noise = min((error for error in (clipped_difference.error, own_error) if error > 0), default=0)

    def with_outliers(margin: float) -> PValue:
        by_magnitude = (
            _beyond_noise(abs(drop) - margin, noise, freedom=2) if noise else _NO_EVIDENCE
        )
        return _smallest_p(test(margin), PValue(clipped_test(margin).p, "capped"), by_magnitude)

    return with_outliers


def _within_range(model: Scorer, other: Scorer, metric: Metric) -> Scorer | None:
    """Clip a model to the range of the truth and the other model. None if no score is far out."""
    data, output = model.data, model.output
    if data.task != REGRESSION:
        return None

    def read(own: Output) -> list[Array]:
        spread = [*own.spread.T] if metric.levels and own.spread is not None else []
        return spread if own.scores is None else [own.scores, *spread]

    known = [data.truth, *read(other.output)]
    low = np.min([each.min(axis=0) for each in known], axis=0)
    high = np.max([each.max(axis=0) for each in known], axis=0)
    if all(np.all((own >= 2 * low - high) & (own <= 2 * high - low)) for own in read(output)):
        return None
    scores = None if output.scores is None else output.scores.clip(low, high)
    spread = None if output.spread is None else output.spread.clip(low, high)
    return Scorer(data, replace(output, scores=scores).with_spread(spread))


def _paired_test(
    worse: Scorer, better: Scorer, metric: Metric, found: Difference
) -> Callable[[float], PValue]:
    data, drop = worse.data, abs(found.value)
    few = found.exact_p is None and units(data) < FEWEST_UNITS_FOR_T_TEST
    if (
        few
        and _can_swap(data)
        and (not metric.levels or _spread_alike(worse.output, better.output))
    ):
        return partial(_p_among_swaps, _swapped_differences(worse, better, metric), drop)
    if not math.isfinite(found.error):
        return lambda margin: _NO_EVIDENCE
    return lambda margin: PValue(replace(found, value=drop).p_of_drop(-1, margin))


def _can_swap(data: Predictions) -> bool:
    """Whether the models' predictions can be swapped by unit: not under --per or a sparse truth."""
    return data.per is None and isinstance(data.truth, np.ndarray)


def _spread_alike(first: Output, second: Output) -> bool:
    return first.levels == second.levels and (first.spread is None) == (second.spread is None)


def _swapped_differences(model: Scorer, other: Scorer, metric: Metric) -> Array:
    """The absolute difference in the metric, for each way to swap the two models' predictions."""
    data, rows = model.data, np.arange(len(model.data))
    unit = rows if data.groups is None else np.unique(data.groups, return_inverse=True)[1]
    most = _MOST_FLIPS_FOR_CUSTOM_METRIC if metric.function else _MOST_FLIPS
    # Large groups get fewer choices, which bounds the memory.
    flips = _flips(int(unit.max()) + 1, min(most, max((1 << 21) // len(rows), 256)))
    stacked = Scorer(data.take(np.tile(rows, 2)), _stacked(data, model.output, other.output))
    metric, own = over_parts(metric, data), 1.0 if data.weights is None else data.weights
    summary, sizes = stacked.summary(metric), []
    for batch in np.array_split(flips, min(len(flips), 1 + len(flips) * len(rows) // (1 << 18))):
        kept, moved = (1 - batch[:, unit]) * own, batch[:, unit] * own
        with np.errstate(all="ignore"):
            ours, theirs = (
                metric.of(summary.totals(np.hstack(halves)))
                for halves in ((kept, moved), (moved, kept))
            )
            sizes.append(np.abs(ours - theirs))
    return np.concatenate(sizes)


def _stacked(data: Predictions, first: Output, second: Output) -> Output:
    def both(ours: Array | None, theirs: Array | None) -> Array | None:
        return None if ours is None or theirs is None else np.concatenate([ours, theirs])

    alike = np.ndim(first.scores) == np.ndim(second.scores)
    stacked = Output(
        both(first.scores, second.scores) if alike else None,
        both(data.decisions(first), data.decisions(second)) if data.task != REGRESSION else None,
        first.probabilities and second.probabilities,
        confidence=both(first.confidence, second.confidence),
        quantiles=first.quantiles,
    )
    return stacked.with_spread(
        both(first.spread, second.spread) if _spread_alike(first, second) else None
    )


def _p_among_swaps(sizes: Array, drop: float, margin: float) -> PValue:
    """A swap that leaves the metric undefined counts as a difference that is no smaller."""
    smaller = sizes < (drop - margin) * (1 - 1e-9)
    return PValue(1 - float(smaller.mean()), "sign_flips")
