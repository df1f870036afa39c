"""Summaries of paired numbers: centred moments, ranks and ordered errors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalkit.metrics.summaries.base import (
    GroupBatch,
    Summary,
    dense_ranks,
    tally,
    total_weight,
    weighted_sum,
)
from evalkit.metrics.summaries.levels import centred_ranks, level_sums
from evalkit.predictions import Array, Output, Predictions


@dataclass(frozen=True, eq=False)
class Centre:
    """A mean, kept as a value from the data plus an offset so that large targets lose no digits."""

    origin: Array
    offset: Array

    def gap_to(self, other: "Centre") -> Array:
        return (other.origin - self.origin) + (other.offset - self.offset)

    def moved(self, distance: Array) -> "Centre":
        return Centre(self.origin, self.offset + distance)


@dataclass(frozen=True, eq=False)
class Moments:
    """Sums of products about the means."""

    weight: Array
    true_centre: Centre
    predicted_centre: Centre
    true_squares: Array
    predicted_squares: Array
    products: Array
    squared_errors: Array

    def __add__(self, other: "Moments") -> "Moments":
        """Chan, Golub and LeVeque's pairwise update."""
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight = self.weight + other.weight
        share = other.weight / weight
        true_gap = self.true_centre.gap_to(other.true_centre)
        predicted_gap = self.predicted_centre.gap_to(other.predicted_centre)
        between = self.weight * share
        return Moments(
            weight,
            self.true_centre.moved(share * true_gap),
            self.predicted_centre.moved(share * predicted_gap),
            self.true_squares + other.true_squares + between * true_gap**2,
            self.predicted_squares + other.predicted_squares + between * predicted_gap**2,
            self.products + other.products + between * true_gap * predicted_gap,
            self.squared_errors + other.squared_errors,
        )


def moments(true: Array, predicted: Array, weights: Array | None) -> Moments:
    weight = total_weight(weights, true.shape[-1])

    def centred(values: Array) -> tuple[Centre, Array]:
        # Measured from a row that has weight, constant values give exactly zero.
        if weights is None:
            origin = values[..., :1]
        else:
            heaviest = weights.argmax(axis=-1, keepdims=True)
            origin = np.take_along_axis(np.broadcast_to(values, weights.shape), heaviest, -1)
        shifted = values - origin
        offset = weighted_sum(shifted, weights) / weight
        return Centre(origin[..., 0], offset), shifted - offset[..., None]

    true_centre, true_gaps = centred(true)
    predicted_centre, predicted_gaps = centred(predicted)
    return Moments(
        weight,
        true_centre,
        predicted_centre,
        weighted_sum(true_gaps**2, weights),
        weighted_sum(predicted_gaps**2, weights),
        weighted_sum(true_gaps * predicted_gaps, weights),
        weighted_sum((true - predicted) ** 2, weights),
    )


class Pairs(Summary):
    adds_up = True

    def __init__(self, data: Predictions, output: Output) -> None:
        self.true, self.predicted = data.true_values(), data.values(output)

    def totals(self, weights: Array | None) -> Moments:
        return moments(self.true, self.predicted, weights)

    def group_totals(self, batch: GroupBatch) -> Moments:
        return moments(self.true[batch.rows], self.predicted[batch.rows], batch.weights)


class RankPairs(Summary):
    """Moments of mid-ranks, which move with the weights."""

    def __init__(self, data: Predictions, output: Output) -> None:
        self.values = data.true_values(), data.values(output)

    @cached_property
    def codes(self) -> list[Array]:
        return [np.unique(values, return_inverse=True)[1] for values in self.values]

    def totals(self, weights: Array | None) -> Moments:
        def midranks(codes: Array) -> Array:
            tied = tally(codes, weights, codes.max() + 1)
            return (tied.cumsum(axis=-1) - tied / 2).take(codes, axis=-1)

        true, predicted = map(midranks, self.codes)
        return moments(true, predicted, weights)

    def group_totals(self, batch: GroupBatch) -> Moments:
        def midranks(values: Array) -> Array:
            codes = dense_ranks(values[batch.rows])
            tied = tally(codes, batch.weights, codes.shape[1])
            return np.take_along_axis(tied.cumsum(axis=1) - tied / 2, codes, 1)

        true, predicted = map(midranks, self.values)
        return moments(true, predicted, batch.weights)

    @classmethod
    def side_by_side(cls, data: Predictions) -> Callable[[Array], Moments]:
        codes, weights = np.unique(data.true_values(), return_inverse=True)[1], data.weights
        true = centred_ranks(tally(codes, weights, codes.max() + 1))[codes]
        weight, true_squares = total_weight(weights, len(true)), weighted_sum(true**2, weights)
        weighted, centre = true if weights is None else true * weights, Centre(*np.zeros(2))

        def totals(scores: Array) -> Moments:
            tied, sums = level_sums(scores, weights, weighted)
            ranks = centred_ranks(tied)
            squares, products = weighted_sum(ranks**2, tied), weighted_sum(ranks, sums)
            errors = true_squares + squares - 2 * products
            return Moments(weight, centre, centre, true_squares, squares, products, errors)

        return totals


@dataclass(frozen=True, eq=False)
class WeightedValues:
    values: Array
    """In rising order."""
    cumulative: Array
    """The weight up to and including each value."""

    def at(self, places: Array) -> Array:
        """The value at one place in each distribution."""
        values = np.broadcast_to(self.values, self.cumulative.shape)
        return np.take_along_axis(values, places[..., None], -1)[..., 0]


class OrderedErrors(Summary):
    def __init__(self, data: Predictions, output: Output) -> None:
        self.unordered = np.abs(data.true_values() - data.values(output))
        self.order = np.argsort(self.unordered)
        self.errors = self.unordered[self.order]

    def totals(self, weights: Array | None) -> WeightedValues:
        ordered = np.ones(len(self.order)) if weights is None else weights.take(self.order, -1)
        return WeightedValues(self.errors, ordered.cumsum(axis=-1))

    def group_totals(self, batch: GroupBatch) -> WeightedValues:
        errors = self.unordered[batch.rows]
        order = np.argsort(errors, axis=1)
        errors, weights = (np.take_along_axis(each, order, 1) for each in (errors, batch.weights))
        return WeightedValues(errors, weights.cumsum(axis=1))
