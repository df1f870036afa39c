"""Smooth losses for a booster to minimise in place of the metric that it is judged by.

Each takes the truth and the raw scores, and returns every row's gradient and Hessian.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from evalkit.predictions import Array

Derivatives = tuple[Array, Array]
Objective = Callable[[Array, Array], Derivatives]

SURROGATES = {"fair": ("c",), "pseudo_huber": ("delta",), "focal": ("gamma", "alpha")}
"""The settings that each surrogate loss takes."""

# The default c and delta, as a share of the target's mean distance from its median.
_DEFAULT_SCALE = 0.1


def fair(truth: Array, raw: Array, c: float) -> Derivatives:
    """Derivatives of c|r| - c² log(1 + |r|/c), with r the residual."""
    shrink = c / (np.abs(raw - truth) + c)
    return (raw - truth) * shrink, shrink**2


def pseudo_huber(truth: Array, raw: Array, delta: float) -> Derivatives:
    """Derivatives of delta² (sqrt(1 + (r/delta)²) - 1)."""
    shrink = 1 / np.hypot(1, (raw - truth) / delta)
    return (raw - truth) * shrink, shrink**3


def focal(truth: Array, raw: Array, gamma: float = 2, alpha: float = 0.5) -> Derivatives:
    """Derivatives of -w (1 - p)^gamma log p, with p the true class's probability.

    w is 2 alpha for positives and 2 (1 - alpha) for the rest, so the default weighs all alike.
    """
    sign = 2.0 * truth - 1
    p, q, log_p = expit(sign * raw), expit(-sign * raw), log_expit(sign * raw)
    scale = 2 * np.where(truth == 1, alpha, 1 - alpha) * q**gamma
    slope = gamma * p * log_p - q
    return sign * scale * slope, scale * p * (q * (gamma * log_p + gamma + 1) - gamma * slope)


@dataclass(frozen=True)
class SurrogateLoss:
    name: str
    settings: dict[str, float]

    @property
    def classifies(self) -> bool:
        return self.name == "focal"

    def for_boosting(self, target: Array, weights: Array | None) -> Objective:
        """The derivatives, with a floor under the Hessian.

        Far from the truth these losses are flat or concave, and a plain Newton step overshoots
        without bound. The floor is half the curvature of a parabola that stays above the loss.
        """
        if self.classifies:

            def of_classes(truth: Array, raw: Array) -> Derivatives:
                gradient, hessian = focal(truth, raw, **self.settings)
                right = expit((2.0 * truth - 1) * raw)
                return gradient, np.maximum(hessian, np.abs(gradient) * right / 2)

            return of_classes

        spread = np.average(np.abs(target - median(target, weights)), weights=weights)
        (scale,) = self.settings.values() or [_DEFAULT_SCALE * spread or 1.0]
        derivatives = fair if self.name == "fair" else pseudo_huber

        def of_values(truth: Array, raw: Array) -> Derivatives:
            gradient, hessian = derivatives(truth, raw, scale)
            secant = np.divide(gradient, raw - truth, out=hessian.copy(), where=raw != truth)
            return gradient, np.maximum(hessian, secant / 2)

        return of_values


def median(values: Array, weights: Array | None) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
