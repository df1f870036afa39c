"""Ridge logistic regression for blends: some weights serve all classes, and some only one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.predictions import Array, softmax
from evalkit.steps.linear.sample import Sample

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


def sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-np.maximum(logits, -700)))


def to_probabilities(logits: Array) -> Array:
    return sigmoid(logits) if logits.ndim == 1 else softmax(logits)


class Solution(NamedTuple):
    shared: Array
    own: Array
    """It has a row for each class, but only one row when there are two classes."""
    loss: float
    """The summed cross-entropy, without the ridge."""
    effective_parameters: float
    """A weight that the ridge holds back counts as less than one."""


@dataclass(frozen=True)
class LogisticProblem:
    sample: Sample
    shared: Array
    """(rows, features) for two classes, else (rows, classes, features). Each has one weight."""
    own: Array
    """(rows, features). Each class has its own weight on each."""

    @property
    def outputs(self) -> int:
        return 1 if self.shared.ndim == 2 else self.shared.shape[1]

    def solve(
        self, prior: Array, shared_ridge: Array | float, own_ridge: Array | float
    ) -> Solution:
        """The shared weights are drawn toward the prior, and the classes' own toward 0."""
        own_shape = (self.outputs, self.own.shape[1])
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
        shared, own = np.split(weights, [self.shared.shape[-1]])
        by_class = self.own @ own.reshape(self.outputs, self.own.shape[1]).T
        return self.shared @ shared + (by_class[:, 0] if self.outputs == 1 else by_class)

    def _loss(self, logits: Array) -> float:
        truth, weights = self.sample.truth, self.sample.weights
        if logits.ndim == 1:
            softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
            return float(weights @ (softplus - truth * logits))
        shifted = logits - logits.max(axis=1, keepdims=True)
        true = shifted[np.arange(len(truth)), truth]
        return float(weights @ (np.log(np.exp(shifted).sum(axis=1)) - true))

    def _derivatives(self, logits: Array) -> tuple[Array, Array]:
        truth, weights, chance = self.sample.truth, self.sample.weights, to_probabilities(logits)
        if self.outputs == 1:
            features = np.column_stack([self.shared, self.own])
            scaled = features * np.sqrt(weights * chance * (1 - chance))[:, None]
            return features.T @ (weights * (chance - truth)), scaled.T @ scaled
        (rows, classes, shared), own = self.shared.shape, self.own.shape[1]
        mass = chance * weights[:, None]
        errors = mass.copy()
        errors[np.arange(rows), truth] -= weights
        flat = self.shared.reshape(-1, shared)
        slope = np.concatenate([errors.ravel() @ flat, (errors.T @ self.own).ravel()])

        # The curvature is the features' covariance over the classes: E[xx'] less E[x]E[x]'.
        squares, scaled = np.zeros((len(slope), len(slope))), flat * np.sqrt(mass).reshape(-1, 1)
        squares[:shared, :shared] = scaled.T @ scaled
        for at in range(classes if own else 0):
            block = slice(shared + at * own, shared + (at + 1) * own)
            weighted = self.own.T * mass[:, at]
            squares[block, block] = weighted @ self.own
            squares[block, :shared] = weighted @ self.shared[:, at]
            squares[:shared, block] = squares[block, :shared].T
        own_means = (chance[:, :, None] * self.own[:, None]).reshape(rows, classes * own)
        means = np.column_stack([(chance[:, None] @ self.shared)[:, 0], own_means])
        means *= np.sqrt(weights)[:, None]
        return slope, squares - means.T @ means
