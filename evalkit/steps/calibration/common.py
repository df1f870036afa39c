"""What calibrators share: links between scores and logits, and logistic regression."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from evalkit.metrics import Metric
from evalkit.metrics.scores import EPSILON
from evalkit.predictions import Array, Output, Predictions, clipped
from evalkit.steps import terms
from evalkit.steps.base import Step
from evalkit.steps.logistic import LogisticProblem

SEARCH_ROWS = 100_000
"""Methods that search, boost or train a network learn from a sample of at most this many rows."""
_WARM_UP_ROWS = (5_000, 60_000)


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

    def expression(self, scores: Array) -> Array:
        return ((logit_terms(scores) if self.logit else scores) - self.centre) / self.spread


def _centre_and_spread(values: Array, weights: Array | None) -> tuple[float, float]:
    reach = float(np.ptp(values))
    if reach == 0:
        return float(values[0]), 1.0
    unit = (values - values[0]) / reach  # so that no square overflows
    mean = np.average(unit, weights=weights)
    deviation = np.sqrt(np.average((unit - mean) ** 2, weights=weights))
    return float(values[0] + reach * mean), float(reach * deviation) or 1.0


def logit(probabilities: Array) -> Array:
    held = clipped(probabilities, EPSILON, 1 - EPSILON)
    return np.log(held / (1 - held))


def logit_terms(probabilities: Array) -> Array:
    clipped = terms.clip(probabilities, EPSILON, 1 - EPSILON)
    return terms.log(clipped / (1 - clipped))


def row_weights(data: Predictions) -> Array:
    """Weights that sum to the number of rows, so that their scale changes no fit."""
    return np.ones(len(data)) if data.weights is None else data.weights / data.weights.mean()


def sample(data: Predictions, seed: int) -> Predictions:
    return data.sample(SEARCH_ROWS, seed)


def fit_logistic(features: Array, truth: Array, weights: Array, ridge: float = 0) -> Array:
    """The intercept, then a coefficient for each row of (features, rows)."""
    design = np.vstack([np.ones(len(truth)), features])
    centres, spreads = np.zeros(len(features)), np.ones(len(features))
    for at, feature in enumerate(design[1:]):
        centres[at], spreads[at] = _centre_and_spread(feature[:: len(truth) // 1000 + 1], None)
        feature -= centres[at]
        feature /= spreads[at]
    # A faint penalty on the standardised scale keeps separable classes finite.
    penalty = 1e-6 + np.append(0, ridge / np.maximum(spreads, 1e-50) ** 2)
    origin = start = np.zeros(len(design))

    def solved(rows: Array | slice, penalty: Array) -> Array:
        columns = design[:, rows].T
        problem = LogisticProblem(truth[rows], weights[rows], columns, columns[:, :0])
        return problem.solve(origin, penalty, 0.0, start, exact=True).shared

    # Each sample brings the start nearer, so that all rows take only two or three steps.
    for size in (size for size in _WARM_UP_ROWS if len(truth) > 4 * size):
        some = np.sort(np.random.default_rng(0).integers(len(truth), size=size))
        start = solved(some, penalty + 1)
    beta = solved(slice(None), penalty)
    slopes = beta[1:] / spreads
    return np.append(beta[0] - slopes @ centres, slopes)
