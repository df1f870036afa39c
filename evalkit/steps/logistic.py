"""Ridge logistic regression, for blends and calibrators alike."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalkit.parallel import row_blocks
from evalkit.predictions import Array, sigmoid, softmax
from evalkit.steps import terms

_FLOOR = 1e-4
"""This is added before a logarithm, so that a member that says 0 or 1 cannot outvote the rest."""
_SMALLEST_GAIN = 0.01
"""A blend's fit stops when a step promises less than this much summed loss."""
_SMALLEST_RELATIVE_GAIN = 1e-9
"""An exact fit stops when a step promises less than this share of the loss."""
_STEP_SIZES = 0.5 ** np.arange(40)
_BLOCK_ROWS = 8192
_FEW_FEATURES = 8


def log_odds(probabilities: Array) -> Array:
    """Logits of (rows, members), or logarithms of (rows, classes, members) less their mean."""
    if probabilities.ndim < 3:
        return np.log((probabilities + _FLOOR) / (1 + _FLOOR - probabilities))
    logs = np.log(probabilities + _FLOOR)
    return logs - np.add.reduce(logs, axis=1, keepdims=True) / logs.shape[1]


def log_odds_terms(probabilities: Array) -> Array:
    if probabilities.ndim == 2:
        return terms.log((probabilities + _FLOOR) / (1 + _FLOOR - probabilities))
    logs = terms.log(probabilities + _FLOOR)
    return logs - logs.mean(axis=1, keepdims=True)


def to_probabilities(logits: Array) -> Array:
    return sigmoid(logits) if logits.ndim < 2 else softmax(np.ascontiguousarray(logits))


class Solution(NamedTuple):
    shared: Array
    own: Array
    """It has a row for each class, but only one row when there are two classes."""
    loss: float
    """The summed cross-entropy, without the ridge."""
    effective_parameters: float
    """A weight that the ridge holds back counts as less than one."""


class LogisticProblem:
    """Each `shared` feature has one weight, and each class has its own on each of `own`.

    `shared` is (rows, features) for two classes, else (rows, classes, features), and `own` is
    (rows, features). Inside, the rows are the last axis of every array.
    """

    def __init__(self, truth: Array, weights: Array, shared: Array, own: Array) -> None:
        self.truth, self.weights = truth, weights
        self.shared, self.own = rows_last(shared), rows_last(own)
        self.outputs = 1 if shared.ndim == 2 else shared.shape[1]

    def solve(
        self,
        prior: Array,
        shared_ridge: Array | float,
        own_ridge: Array | float,
        start: Array | None = None,
        exact: bool = False,
    ) -> Solution:
        """Newton's method. Shared weights are drawn toward the prior, and the others toward 0."""
        own_shape = (self.outputs, len(self.own))
        centre = np.concatenate([prior, np.zeros(own_shape).ravel()])
        parts = (
            np.broadcast_to(shared_ridge, prior.shape),
            np.broadcast_to(own_ridge, own_shape).ravel(),
        )
        ridge, point = np.concatenate(parts), centre if start is None else start

        def penalty(point: Array) -> float:
            return float(ridge @ (point - centre) ** 2 / 2)

        loss, slope, curvature = self._evaluate(point)
        cost, stiffness = loss + penalty(point), np.diag(ridge)
        for _ in range(100):
            pull = slope + ridge * (point - centre)
            step = np.linalg.solve(curvature + stiffness, -pull)
            # This near the optimum a full step doubles the correct digits, and needs no check.
            if -pull @ step <= (_SMALLEST_RELATIVE_GAIN * cost if exact else _SMALLEST_GAIN):
                point, loss = point + step, loss + slope @ step + step @ curvature @ step / 2
                break
            for size in _STEP_SIZES:
                tried = self._evaluate(moved := point + size * step)
                if (lower := tried[0] + penalty(moved)) <= cost:
                    point, cost, (loss, slope, curvature) = moved, lower, tried
                    break
            else:
                break
        effective = np.trace(np.linalg.solve(curvature + stiffness, curvature))
        shared, own = point[: len(prior)], point[len(prior) :].reshape(own_shape)
        return Solution(shared, own, float(loss), float(effective))

    def _evaluate(self, point: Array) -> tuple[float, Array, Array]:
        """The loss, its slope and its curvature, summed over blocks that stay in the cache."""
        size = len(self.truth)
        if self.outputs == 1:
            blocks = [slice(at, at + _BLOCK_ROWS) for at in range(0, size, _BLOCK_ROWS)]
        else:
            blocks = row_blocks(size, self.shared[..., 0].size)
        of_rows = self._of_two_classes if self.outputs == 1 else self._of_several_classes
        loss, slope, curvature = of_rows(point, blocks[0])
        for rows in blocks[1:]:
            more_loss, more_slope, more_curvature = of_rows(point, rows)
            loss += more_loss
            slope += more_slope
            curvature += more_curvature
        return loss, slope, curvature

    @cached_property
    def _against_truth(self) -> Array:
        """For two classes, the features with signs that make a logit that of the wrong class."""
        features = np.concatenate([self.shared, self.own], dtype=float)
        features *= 1 - 2 * self.truth
        return features

    def _of_two_classes(self, point: Array, rows: slice) -> tuple[float, Array, Array]:
        features, weights = self._against_truth[:, rows], self.weights[rows]
        against = point @ features
        odds = np.exp(held := against.clip(-700, 700))
        loss = weights @ np.log1p(odds)
        if against.max() > 700:
            loss += weights @ np.maximum(against - held, 0)
        right = 1 / (1 + odds)
        pull = weights * (odds * right)
        scaled = features * (pull * right)
        # On a few features, a dot product for each pair is quicker than one product of matrices.
        few = len(features) < _FEW_FEATURES
        curvature = np.vecdot(scaled[:, None], features) if few else scaled @ features.T
        return loss, features @ pull, curvature

    def _of_several_classes(self, point: Array, rows: slice) -> tuple[float, Array, Array]:
        truth, weights = self.truth[rows], self.weights[rows]
        shared, own = self.shared[..., rows], self.own[:, rows]
        in_common, by_class = np.split(point, [shared.shape[1]])
        logits = np.einsum("f,cfn->cn", in_common, shared)
        logits += np.dot(by_class.reshape(self.outputs, len(own)), own)
        logits -= logits.max(axis=0)
        chance = np.exp(logits)
        totals = chance.sum(axis=0)
        chance /= totals
        loss = weights @ (np.log(totals) - logits[truth, np.arange(len(truth))])
        mass = chance * weights
        errors = mass.copy()
        errors[truth, np.arange(len(truth))] -= weights
        slope = np.append(np.einsum("cfn,cn->f", shared, errors), errors @ own.T)

        # The curvature is the features' covariance over the classes: E[xx'] less E[x]E[x]'.
        squares, first = np.zeros((len(slope), len(slope))), shared.shape[1]
        scaled, weighted = shared * np.sqrt(mass)[:, None], own * mass[:, None]
        squares[:first, :first] = (scaled @ scaled.mT).sum(axis=0)
        squares[first:, :first] = (weighted @ shared.mT).reshape(-1, first)
        squares[:first, first:] = squares[first:, :first].T
        places = np.arange(first, len(slope)).reshape(self.outputs, len(own), 1)
        squares[places, places.mT] = weighted @ own.T
        chance *= np.sqrt(weights)
        own_means = (chance[:, None] * own).reshape(-1, len(truth))
        means = np.concatenate([np.einsum("cfn,cn->fn", shared, chance), own_means])
        return loss, slope, squares - means @ means.T


def rows_last(values: Array) -> Array:
    """The rows as the last axis, in which they lie side by side. What is stacked needs no copy."""
    return np.ascontiguousarray(np.moveaxis(values, 0, -1))
