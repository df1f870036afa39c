"""What calibrators share: links between scores and logits, and logistic regression."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from evalkit.metrics import Metric
from evalkit.metrics.scores import EPSILON
from evalkit.predictions import Array, Output, Predictions
from evalkit.steps.base import Step

SEARCH_ROWS = 100_000
"""Methods that search, boost or train a network learn from a sample of at most this many rows."""
_WARM_UP_ROWS = 10_000


@dataclass(frozen=True)
class Settings:
    metric: Metric
    seed: int


@dataclass(frozen=True)
class Link:
    """How a model's scores become a feature: the logit of a probability, or else standardised."""

    __pydantic_config__: ClassVar[Any] = Step.__pydantic_config__

    logit: bool
    centre: float = 0.0
    spread: float = 1.0

    def __post_init__(self) -> None:
        if self.spread <= 0:
            raise ValueError("a spread must be positive")

    @classmethod
    def of(cls, output: Output, weights: Array | None) -> "Link":
        if output.probabilities:
            return cls(logit=True)
        centre = float(np.average(output.scores, weights=weights))
        spread = float(np.sqrt(np.average((output.scores - centre) ** 2, weights=weights)))
        return cls(False, centre, spread if np.ptp(output.scores) > 0 and spread else 1.0)

    def apply(self, scores: Array) -> Array:
        return ((logit(scores) if self.logit else scores) - self.centre) / self.spread


def logit(probabilities: Array) -> Array:
    clipped = probabilities.clip(EPSILON, 1 - EPSILON)
    return np.log(clipped / (1 - clipped))


def sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-logits.clip(-700, 700)))


def softmax(logits: Array) -> Array:
    raised = np.exp(logits - logits.max(axis=1, keepdims=True))
    return raised / raised.sum(axis=1, keepdims=True)


def effective_rows(data: Predictions) -> float:
    """How much evidence there is. Whole weights count as repeats; small ones as a row each."""
    return max(len(data), 0.0 if data.weights is None else float(data.weights.sum()))


def row_weights(data: Predictions) -> Array:
    """Weights that sum to the effective number of rows."""
    if data.weights is None:
        return np.ones(len(data))
    return data.weights * (effective_rows(data) / data.weights.sum())


def sample(data: Predictions, seed: int, rows: int = SEARCH_ROWS) -> Predictions:
    if len(data) <= rows:
        return data
    return data.take(np.sort(np.random.default_rng(seed).choice(len(data), rows, replace=False)))


def fit_logistic(features: Array, truth: Array, weights: Array, ridge: float = 1e-6) -> Array:
    """The intercept, then a coefficient for each row of (features, rows), by Newton's method.

    The faint default ridge only keeps separable classes finite.
    """
    design = np.vstack([np.ones(len(truth)), features])
    penalty = np.array([1e-6, *[ridge] * len(features)])
    start = np.zeros(len(design))
    if len(truth) > 4 * _WARM_UP_ROWS:
        some = np.random.default_rng(0).integers(len(truth), size=_WARM_UP_ROWS)
        start = _newton(design[:, some], truth[some], weights[some], penalty + 1, start)
    return _newton(design, truth, weights, penalty, start)


def _newton(design: Array, truth: Array, weights: Array, penalty: Array, beta: Array) -> Array:
    signs = 1.0 - 2 * truth

    def evaluate(beta: Array) -> tuple[float, Array]:
        """The loss, and each row's probability of the wrong class."""
        against = (beta @ design) * signs
        odds = np.exp(against.clip(-700, 700))
        loss = weights @ (np.log1p(odds) + np.maximum(against - 700, 0))
        return float(loss + penalty @ beta**2 / 2), odds / (1 + odds)

    loss, wrong = evaluate(beta)
    for _ in range(100):
        pull = weights * wrong
        gradient = design @ (pull * signs) + penalty * beta
        hessian = (design * (pull * (1 - wrong))) @ design.T + np.diag(penalty)
        step = np.linalg.lstsq(hessian, gradient, rcond=None)[0]
        # This near the optimum a full step doubles the correct digits, and needs no check.
        if gradient @ step <= 1e-9 * loss:
            return beta - step
        for _ in range(40):
            tried, tried_wrong = evaluate(beta - step)
            if tried <= loss:
                break
            step /= 2
        else:
            break
        beta, loss, wrong = beta - step, tried, tried_wrong
    return beta
