"""Ridge logistic regression for blends: some weights serve all classes, and some only one."""

from typing import NamedTuple

import numpy as np

from evalkit.parallel import row_blocks
from evalkit.predictions import Array, sigmoid, softmax
from evalkit.steps.linear.sample import Sample, rows_last

_FLOOR = 1e-4
"""This is added before a logarithm, so that a member that says 0 or 1 cannot outvote the rest."""
_SMALLEST_GAIN = 0.01
"""Newton's method stops when a step promises less than this much summed loss."""


def log_odds(probabilities: Array) -> Array:
    """Logits of (rows, members), or logarithms of (rows, classes, members) less their mean."""
    if probabilities.ndim == 2:
        return np.log((probabilities + _FLOOR) / (1 + _FLOOR - probabilities))
    logs = np.log(probabilities + _FLOOR)
    return logs - logs.mean(axis=1, keepdims=True)


def to_probabilities(logits: Array) -> Array:
    return sigmoid(logits) if logits.ndim == 1 else softmax(np.ascontiguousarray(logits))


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

    def __init__(self, sample: Sample, shared: Array, own: Array) -> None:
        self.sample, self.shared, self.own = sample, rows_last(shared), rows_last(own)
        self.outputs = 1 if shared.ndim == 2 else shared.shape[1]

    def solve(
        self, prior: Array, shared_ridge: Array | float, own_ridge: Array | float
    ) -> Solution:
        """The shared weights are drawn toward the prior, and the classes' own toward 0."""
        own_shape = (self.outputs, len(self.own))
        centre = np.concatenate([prior, np.zeros(own_shape).ravel()])
        parts = (
            np.broadcast_to(shared_ridge, prior.shape),
            np.broadcast_to(own_ridge, own_shape).ravel(),
        )
        ridge, weights = np.concatenate(parts), centre
        logits = self._logits(weights)
        cost = self._loss(logits)
        # Each Newton step is halved until it lowers the cost.
        for _ in range(50):
            slope, curvature = self._derivatives(logits)
            slope = slope + ridge * (weights - centre)
            ridged_curvature = curvature + np.diag(ridge)
            step = np.linalg.solve(ridged_curvature, -slope)
            change = self._logits(step)
            for size in 0.5 ** np.arange(30):
                moved = weights + size * step
                tried = self._loss(logits + size * change) + ridge @ (moved - centre) ** 2 / 2
                if tried <= cost:
                    weights, logits, cost = moved, logits + size * change, tried
                    break
            if -slope @ step < _SMALLEST_GAIN:
                break
        effective_parameters = float(np.trace(np.linalg.solve(ridged_curvature, curvature)))
        shared, own = np.split(weights, [len(prior)])
        return Solution(shared, own.reshape(own_shape), self._loss(logits), effective_parameters)

    def _logits(self, weights: Array) -> Array:
        shared, own = np.split(weights, [self.shared.shape[-2]])
        by_class = np.dot(own.reshape(self.outputs, len(self.own)), self.own)
        in_common = np.einsum("f,...fn->...n", shared, self.shared)
        return in_common + (by_class[0] if self.outputs == 1 else by_class)

    def _loss(self, logits: Array) -> float:
        truth, weights = self.sample.truth, self.sample.weights
        if logits.ndim == 1:
            softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
            return float(weights @ (softplus - truth * logits))
        shifted = logits - logits.max(axis=0)
        true = shifted[truth, np.arange(len(truth))]
        return float(weights @ (np.log(np.exp(shifted).sum(axis=0)) - true))

    def _derivatives(self, logits: Array) -> tuple[Array, Array]:
        """The slope and curvature of the loss."""
        of_rows = self._of_two_classes if self.outputs == 1 else self._of_several_classes
        blocks = row_blocks(logits.shape[-1], self.shared[..., 0].size)
        slope, curvature = of_rows(logits, blocks[0])
        for rows in blocks[1:]:
            more_slope, more_curvature = of_rows(logits, rows)
            slope += more_slope
            curvature += more_curvature
        return slope, curvature

    def _of_two_classes(self, logits: Array, rows: slice) -> tuple[Array, Array]:
        truth, weights = self.sample.truth[rows], self.sample.weights[rows]
        features = np.concatenate([self.shared[:, rows], self.own[:, rows]])
        chance = sigmoid(logits[rows])
        scaled = features * np.sqrt(weights * chance * (1 - chance))
        return features @ (weights * (chance - truth)), scaled @ scaled.T

    def _of_several_classes(self, logits: Array, rows: slice) -> tuple[Array, Array]:
        truth, weights = self.sample.truth[rows], self.sample.weights[rows]
        shared, own = self.shared[..., rows], self.own[:, rows]
        chance = softmax(logits[:, rows].T).T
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
        return slope, squares - means @ means.T
