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
_WARM_UP_ROWS = (5_000, 60_000)
_BLOCK_ROWS = 8192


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
        # If all probabilities are tiny, the logit's clipping would make them equal.
        if output.probabilities and output.scores.max() > 1e-9:
            return cls(logit=True)
        return cls(False, *_centre_and_spread(output.scores, weights))

    def apply(self, scores: Array) -> Array:
        return ((logit(scores) if self.logit else scores) - self.centre) / self.spread


def _centre_and_spread(values: Array, weights: Array | None) -> tuple[float, float]:
    reach = float(np.ptp(values))
    if reach == 0:
        return float(values[0]), 1.0
    unit = (values - values[0]) / reach  # so that no square overflows
    mean = np.average(unit, weights=weights)
    deviation = np.sqrt(np.average((unit - mean) ** 2, weights=weights))
    return float(values[0] + reach * mean), float(reach * deviation) or 1.0


def logit(probabilities: Array) -> Array:
    clipped = probabilities.clip(EPSILON, 1 - EPSILON)
    return np.log(clipped / (1 - clipped))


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


def fit_logistic(features: Array, truth: Array, weights: Array, ridge: float = 0) -> Array:
    """The intercept, then a coefficient for each row of (features, rows), by Newton's method."""
    design = np.vstack([np.ones(len(truth)), features])
    centres, spreads = np.zeros(len(features)), np.ones(len(features))
    for at, feature in enumerate(design[1:]):
        centres[at], spreads[at] = _centre_and_spread(feature[:: len(truth) // 1000 + 1], None)
        feature -= centres[at]
        feature /= spreads[at]
    # A faint penalty on the standardised scale keeps separable classes finite.
    penalty = 1e-6 + np.append(0, ridge / np.maximum(spreads, 1e-50) ** 2)
    start = np.zeros(len(design))
    # Each sample brings the start nearer, so that all rows take only two or three steps.
    for size in (size for size in _WARM_UP_ROWS if len(truth) > 4 * size):
        some = np.sort(np.random.default_rng(0).integers(len(truth), size=size))
        start = _newton(design.take(some, 1), truth[some], weights[some], penalty + 1, start)
    beta = _newton(design, truth, weights, penalty, start)
    slopes = beta[1:] / spreads
    return np.append(beta[0] - slopes @ centres, slopes)


def _newton(design: Array, truth: Array, weights: Array, penalty: Array, beta: Array) -> Array:
    signs = 1.0 - 2 * truth

    def evaluate(beta: Array) -> tuple[float, Array, Array]:
        """The loss, its gradient and its Hessian, summed over blocks that stay in the cache."""
        loss, gradient, hessian = penalty @ beta**2 / 2, penalty * beta, np.diag(penalty)
        for start in range(0, len(truth), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            block = design[:, rows]
            against = (beta @ block) * signs[rows]
            odds = np.exp(against.clip(-700, 700))
            loss += weights[rows] @ (np.log1p(odds) + np.maximum(against - 700, 0))
            wrong = odds / (1 + odds)
            pull = weights[rows] * wrong
            gradient += block @ (pull * signs[rows])
            hessian += (block * (pull * (1 - wrong))) @ block.T
        return float(loss), gradient, hessian

    loss, gradient, hessian = evaluate(beta)
    for _ in range(100):
        step = np.linalg.lstsq(hessian, gradient, rcond=None)[0]
        # This near the optimum a full step doubles the correct digits, and needs no check.
        if gradient @ step <= 1e-9 * loss:
            return beta - step
        for _ in range(40):
            tried = evaluate(beta - step)
            if tried[0] <= loss:
                break
            step /= 2
        else:
            break
        beta, (loss, gradient, hessian) = beta - step, tried
    return beta
