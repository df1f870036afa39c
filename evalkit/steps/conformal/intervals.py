"""The steps that add an interval: around the prediction, or from a model's own bounds."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import numpy as np

from evalkit.errors import listed
from evalkit.predictions import Array, Output, Predictions
from evalkit.steps import terms
from evalkit.steps.base import Step
from evalkit.steps.conformal.base import Bounded, Conformal, percent
from evalkit.steps.conformal.spreads import BySeries, BySize
from evalkit.steps.truth_limits import LARGEST, TruthLimits


@dataclass(frozen=True)
class ConformalInterval(Bounded):
    """The prediction, plus and minus its target's bound."""

    kind = "interval"

    def region(self, data: Predictions) -> Array:
        _check_targets(self.bounds, data)
        values, bounds = data.output.scores, np.array(self.bounds)
        return np.stack([values - bounds, values + bounds], axis=-1)

    def region_terms(self, data: Predictions) -> Array:
        return self.region(data)

    def in_words(self, most: int = 8) -> str:
        reach = _plus_or_minus(self.bounds, most)
        return f"{self.kind} {reach} for {percent(self.coverage)} coverage"


@dataclass(frozen=True)
class Shape:
    """What one target's interval follows, and where it must end."""

    __pydantic_config__ = Step.__pydantic_config__

    by_size: BySize | None
    by_series: BySeries | None
    limits: TruthLimits

    def ends(self, data: Predictions, bound: float) -> Array:
        values = data.output.scores.clip(-LARGEST, LARGEST)
        reach = bound * (self.by_size.of(values) if self.by_size else 1.0)
        reach = reach * (self.by_series.of(data.series) if self.by_series else 1.0)
        return _held(values - reach, values + reach, self.limits, values)

    def end_terms(self, data: Predictions, bound: float) -> Array:
        values = terms.clip(data.output.scores, -LARGEST, LARGEST)
        reach = bound * (self.by_size.expression(values) if self.by_size else 1.0)
        reach = reach * (self.by_series.expression(data.series) if self.by_series else 1.0)
        return _held_terms(values - reach, values + reach, self.limits, values)


@dataclass(frozen=True)
class ScaledInterval(Bounded):
    """The prediction, plus and minus its target's bound times the row's own spread."""

    kind = "scaled-interval"
    shapes: tuple[Shape, ...]

    def region(self, data: Predictions) -> Array:
        _check_targets(self.bounds, data)
        return self._for_each_target(Shape.ends, data)

    def region_terms(self, data: Predictions) -> Array:
        return self._for_each_target(Shape.end_terms, data)

    def _for_each_target(
        self, ends_of: Callable[[Shape, Predictions, float], Array], data: Predictions
    ) -> Array:
        ends = [
            ends_of(*own) for own in zip(self.shapes, data.each_target(), self.bounds, strict=True)
        ]
        return np.stack(ends, axis=1) if data.targets else ends[0]

    @property
    def known_series(self) -> Collection[str]:
        return by_series.factors if (by_series := self.shapes[0].by_series) else ()

    def in_words(self, most: int = 8) -> str:
        follows = ["the prediction's size"] * any(shape.by_size for shape in self.shapes)
        follows += ["series"] * bool(self.known_series)
        reach = f"by {' and by '.join(follows)}" if follows else _plus_or_minus(self.bounds, most)
        limits = _limits_in_words(self.shapes[0].limits) if len(self.shapes) == 1 else ""
        return f"interval {reach}{limits} for {percent(self.coverage)} coverage"


@dataclass(frozen=True)
class RepairedBounds(Conformal):
    """The model's own bounds, moved apart or together until they hold."""

    kind = "repaired-bounds"
    levels: tuple[float, float] | None
    """None if the model's bounds state no level."""
    margin: float
    stretch: float
    least: float
    """Half a width counts as at least this, so that bounds which coincide can be stretched."""
    series: BySeries | None
    limits: TruthLimits

    def __post_init__(self) -> None:
        super().__post_init__()
        if min(self.stretch, self.least) < 0 or (self.levels and self.levels[0] >= self.levels[1]):
            raise ValueError("the levels must rise, and the stretch and least be 0 or more")

    def region(self, data: Predictions) -> Array:
        low, high = own_bounds(data.output, self.levels)
        half, middle = (high - low) / 2, (high + low) / 2
        factor = self.series.of(data.series) if self.series else 1.0
        move = self.stretch * factor * np.maximum(half, self.least) - half + self.margin
        low, high = np.minimum(low - move, middle), np.maximum(high + move, middle)
        return _held(low, high, self.limits, middle)

    def region_terms(self, data: Predictions) -> Array:
        output = data.output
        ends = output.region if self.levels is None else output.quantiles_at(self.levels).values
        low, high = terms.sort(terms.clip(ends, -LARGEST, LARGEST)).T
        half, middle = (high - low) / 2, (high + low) / 2
        factor = self.series.expression(data.series) if self.series else 1.0
        move = self.stretch * factor * terms.maximum(half, self.least) - half + self.margin
        low, high = terms.minimum(low - move, middle), terms.maximum(high + move, middle)
        return _held_terms(low, high, self.limits, middle)

    @property
    def known_series(self) -> Collection[str]:
        return self.series.factors if self.series else ()

    @property
    def quantiles_read(self) -> tuple[float, ...]:
        return self.levels or ()

    @property
    def reads_bounds(self) -> bool:
        return self.levels is None

    @property
    def unbounded(self) -> bool:
        return self.margin == np.inf

    def in_words(self, most: int = 8) -> str:
        how = f"{'widened' if self.margin >= 0 else 'narrowed'} by {abs(self.margin):.4g} a side"
        if self.series:
            how = "stretched for each series"
        elif self.least:
            how = f"at {self.stretch:.4g} times their width"
        limits = _limits_in_words(self.limits) or ","
        return f"the model's own bounds, {how}{limits} for {percent(self.coverage)} coverage"


def own_bounds(output: Output, levels: tuple[float, float] | None) -> tuple[Array, Array]:
    """The model's quantiles at two levels, or its bounds: the smaller first, even if they cross."""
    ends = output.region if levels is None else output.quantiles_at(levels).values
    one, other = ends.clip(-LARGEST, LARGEST).T
    return np.minimum(one, other), np.maximum(one, other)


def _check_targets(bounds: tuple[float, ...], data: Predictions) -> None:
    if data.has_class_scores() or len(bounds) != max(len(data.targets), 1):
        raise ValueError("an interval is for numbers, with a bound for each target")


def _held(low: Array, high: Array, limits: TruthLimits, middle: Array) -> Array:
    return np.stack([limits.hold(end, middle[:, None]) for end in (low, high)], axis=-1)


def _held_terms(low: Array, high: Array, limits: TruthLimits, middle: Array) -> Array:
    return np.stack([limits.hold_terms(end, middle[:, None]) for end in (low, high)], axis=-1)


def _plus_or_minus(bounds: Iterable[float], most: int) -> str:
    return listed(bounds, min(most, 3), "±{:.4g}".format)


def _limits_in_words(limits: TruthLimits) -> str:
    ends = {"below": limits.low, "above": limits.high}
    parts = [f"{side} {end:.6g}" for side, end in ends.items() if end is not None]
    return f", never {' or '.join(parts)}," if parts and limits.firm else ""
