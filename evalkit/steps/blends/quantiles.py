"""Blend quantile forecasts level by level, into quantiles that never cross."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise

import numpy as np

from evalkit.errors import InputError, listed
from evalkit.predictions import Array, Output, Predictions, Quantiles
from evalkit.steps import terms
from evalkit.steps.base import Fit, Fitter, one_step
from evalkit.steps.blends.mean import Blend
from evalkit.steps.blends.selection import METHODS, SelectionOptions, selector
from evalkit.steps.crossfit import best_of
from evalkit.steps.truth_limits import LARGEST, NO_LIMITS, TruthLimits, fit_limits_of_ends

_MOST_ROWS = 10_000
"""A search for weights in steps of 4% gains nothing from more rows."""


@dataclass(frozen=True)
class QuantileBlend(Blend):
    kind = "quantile-blend"
    levels: tuple[float, ...]
    median: bool = False
    """Whether it takes the members' median, in place of their weighted mean."""
    shifts: tuple[float, ...] = ()
    """What is added at each level, as a share of the row's span from its first to its last."""
    limits: TruthLimits = NO_LIMITS

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.levels or any(a >= b for a, b in pairwise((0, *self.levels, 1))):
            raise ValueError("the levels must rise, and lie between 0 and 1")
        if len(self.shifts) not in (0, len(self.levels)):
            raise ValueError("there must be a shift for each level, or none")

    @property
    def quantiles_read(self) -> tuple[float, ...]:
        return self.levels

    def apply(self, data: Predictions) -> Output:
        members = [data.models[name] for name in self.weights]
        point = self._pool([member.scores for member in members])
        values = np.sort(self._pool([m.quantiles_at(self.levels).values for m in members]))
        if self.shifts:
            values = np.sort(values + np.array(self.shifts) * _spans(values)[:, None])
        held = [self.limits.hold(each, point[:, None]) for each in (point, *values.T)]
        quantiles = Quantiles(self.levels, np.stack(held[1:], axis=1))
        return Output(quantiles.at(0.5) if 0.5 in self.levels else held[0], quantiles=quantiles)

    def expression(self, data: Predictions) -> Output:
        def pool(members: list[Array]) -> Array:
            stacked = terms.clip(np.stack(members, axis=-1), -LARGEST, LARGEST)
            if self.median:
                return terms.median(stacked)
            return terms.mix(stacked, self.weights.values())

        members = [data.models[name] for name in self.weights]
        point = pool([member.scores for member in members])
        values = terms.sort(pool([m.quantiles_at(self.levels).values for m in members]))
        if self.shifts:
            values = terms.sort(values + np.array(self.shifts) * _spans(values)[:, None])
        held = [self.limits.hold_terms(each, point[:, None]) for each in (point, *values.T)]
        quantiles = Quantiles(self.levels, np.stack(held[1:], axis=1))
        return Output(quantiles.at(0.5) if 0.5 in self.levels else held[0], quantiles=quantiles)

    def _pool(self, members: list[Array]) -> Array:
        stacked = np.clip(members, -LARGEST, LARGEST)
        if self.median:
            return np.median(stacked, axis=0)
        return np.einsum("m,m...->...", [*self.weights.values()], stacked)

    def in_words(self, most: int = 8) -> str:
        members = f"the {'median' if self.median else 'mean'} of {super().in_words(most)}"
        moved = ", moved to fit their levels" if self.shifts else ""
        whose = members if len(self.weights) > 1 else listed(self.weights, show=str)
        return f"quantiles from {whose}{moved}"


def _spans(values: Array) -> Array:
    """A single level has no span, so it moves by as much in every row."""
    return values[:, -1] - values[:, 0] if values.shape[1] > 1 else np.ones(len(values))


def _levels(data: Predictions) -> tuple[float, ...]:
    quantiles = next(iter(data.models.values())).quantiles
    assert quantiles
    return quantiles.levels


def _mean(data: Predictions) -> QuantileBlend:
    weights = Blend.of(dict.fromkeys(data.models, 1), data.models).weights
    return QuantileBlend(weights, _levels(data))


def _median(data: Predictions) -> QuantileBlend:
    return replace(_mean(data), median=True)


def _weighted(options: SelectionOptions, data: Predictions) -> QuantileBlend:
    if len(data) > _MOST_ROWS:
        data = data.take(np.random.default_rng(0).choice(len(data), _MOST_ROWS, replace=False))
    (step,) = selector("caruana", options).fit(data).steps
    return QuantileBlend(step.member_weights, _levels(data))


def _shifted(learn: Callable[[Predictions], QuantileBlend], data: Predictions) -> QuantileBlend:
    """The blend with each level's shift of least pinball loss.

    A mean of members errs less than they do, so the mean of their quantiles is often too wide.
    """
    blend, data = learn(data), data.with_equal_groups()
    output = blend.apply(data)
    values = output.quantiles_at(blend.levels).values
    spans = _spans(values)
    if not (wide := spans > 0).any():
        return blend
    weights = (spans if data.weights is None else spans * data.weights)[wide]
    errors = (data.true_values()[wide] - values[wide].T) / spans[wide]
    shifts = []
    for level, own in zip(blend.levels, errors, strict=True):
        order = np.argsort(own)
        reached = weights[order].cumsum()
        shifts.append(float(own[order[np.searchsorted(reached, level * reached[-1])]]))
    return replace(blend, shifts=tuple(shifts), limits=fit_limits_of_ends(data, output.scores))


def mean_of_quantiles() -> Fitter:
    return one_step("mean", _mean)


def quantile_selector(method: str, options: SelectionOptions) -> Fitter:
    """A search among the members, as `selector` names them. All must have the same levels."""
    if method == "linear":
        raise InputError(
            "Signed weights would make quantiles cross, so they have no linear blend. Choose one "
            f"of {', '.join(METHODS)} or auto."
        )
    if method == "auto":
        candidates = [quantile_selector(name, options) for name in METHODS]
        return best_of("auto", candidates, options.metric, options.seed)

    def fit(data: Predictions) -> Fit:
        found = selector(method, options).fit(data)
        return replace(found, steps=(QuantileBlend(found.steps[0].member_weights, _levels(data)),))

    return Fitter(method, fit)


def quantile_blender(method: str | None, options: SelectionOptions) -> Fitter:
    """The method that is named, or else the plainest blend that is within noise of the best."""
    if method:
        return mean_of_quantiles() if method == "none" else quantile_selector(method, options)

    def choice(members: int) -> Fitter:
        ways: dict[str, Callable[[Predictions], QuantileBlend]] = {"mean": _mean}
        if members > 1:
            ways["caruana"] = partial(_weighted, options)
        if members > 2:
            ways["median"] = _median
        ways |= {f"{name}, shifted": partial(_shifted, learn) for name, learn in ways.items()}
        candidates = [one_step(name, learn) for name, learn in ways.items()]
        return best_of("tuned", candidates, options.metric, options.seed)

    def sharing_work() -> Fitter:
        for_members = cache(lambda members: choice(members).for_one_set_of_rows())
        return Fitter("tuned", lambda data: for_members(len(data.models)).fit(data))

    return Fitter("tuned", lambda data: choice(len(data.models)).fit(data), sharing_work)
