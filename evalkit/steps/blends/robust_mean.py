"""A weighted mean that heeds a member less in the rows where it stands far from the others."""

from dataclasses import dataclass

import numpy as np

from evalkit.predictions import Array
from evalkit.steps import terms
from evalkit.steps.base import Step
from evalkit.steps.blends.sample import BlendRows

_ROUNDS = 4
_RIDGE = 20.0
"""How strongly the weights are drawn toward equal ones, against a loss that is summed over rows."""
_LEAST_WEIGHT = 1e-6
_LOG_SCALES = (-4, 5)
_SMOOTHING = 0.05
"""The corner of the absolute loss is rounded over this share of the best member's error."""
_BLOCK_CELLS = 12_000
"""The fit keeps a dozen arrays of this size, which together stay in the processor's cache."""


@dataclass(frozen=True)
class RobustMean:
    """From c = the weighted mean, four rounds reweigh a member p by 1/√(1 + ((p - c)/scale)²)."""

    __pydantic_config__ = Step.__pydantic_config__

    weights: tuple[float, ...]
    scale: float

    def __post_init__(self) -> None:
        if self.scale <= 0 or min(self.weights, default=0) <= 0:
            raise ValueError("a robust mean's weights and scale must be positive")

    def at(self, members: Array) -> Array:
        """`members` is an array of (members, rows)."""
        if members.shape[1:] == (1,):
            # Without its axis, a lone row's centre is a scalar, which is far quicker.
            return np.array([self.at(members[:, 0])])
        weights = np.array(self.weights, ndmin=members.ndim).T
        centre, floor = total(weights * members), max(self.scale**2, 1e-300)
        for _ in range(_ROUNDS):
            gaps = members - centre
            pulls = weights / np.sqrt(np.square(gaps) + floor)
            centre = centre + total(pulls * gaps) / total(pulls)
        return centre

    def expression(self, members: Array) -> Array:
        weights = np.array(self.weights)[:, None]
        centre = (weights * members).sum(axis=0)
        for _ in range(_ROUNDS):
            gaps = members - centre
            pulls = weights / terms.sqrt(gaps * gaps + max(self.scale**2, 1e-300))
            centre = centre + (pulls * gaps).sum(axis=0) / pulls.sum(axis=0)
        return centre


def total(lines: Array) -> Array:
    """The sum of the lines in their order, so that a row's sum is the same in any batch."""
    if lines.size == len(lines):
        return np.add.accumulate(lines)[-1]
    result = lines[0].copy()
    for line in lines[1:]:
        result += line
    return result


def fit_robust_mean(sample: BlendRows, absolute: bool) -> RobustMean:
    from scipy.optimize import minimize

    count, errors = len(sample.names), sample.scores - sample.truth[:, None]
    sizes = sample.mean(np.abs(errors)) if absolute else np.sqrt(sample.mean(errors**2))
    unit = float(max(sizes.min(), 1e-9 * sizes.max())) or 1.0
    # A shift of all members shifts their robust mean alike, so it can be taken of the errors.
    errors = np.ascontiguousarray(errors.T / unit)
    shares, ridge = sample.weights / sample.weights.sum(), _RIDGE / sample.weights.sum()

    def objective(point: Array) -> tuple[float, Array]:
        votes = point[:-1].sum()
        weights = point[:-1] / votes
        loss, by_weight, by_scale = _log_of_error(errors, shares, weights, point[-1], absolute)
        by_weight += 2 * ridge * weights
        # Only the votes' proportions matter, so a penalty holds their sum near 1.
        by_vote = (by_weight - by_weight @ weights) / votes + 2 * (votes - 1)
        return loss + ridge * weights @ weights + (votes - 1) ** 2, np.append(by_vote, by_scale)

    start = 1 / np.maximum(sizes / unit, 1) ** 2
    point = minimize(
        objective,
        np.append(start / start.sum(), 0),
        jac=True,
        method="L-BFGS-B",
        bounds=[(_LEAST_WEIGHT, 1)] * count + [_LOG_SCALES],
        options={"maxfun": 40, "ftol": 1e-6},
    ).x
    weights = point[:-1] / point[:-1].sum()
    return RobustMean(tuple(weights.tolist()), float(unit * np.exp(point[-1])))


def _log_of_error(
    errors: Array, shares: Array, weights: Array, log_scale: float, absolute: bool
) -> tuple[float, Array, float]:
    """The logarithm of the robust mean's error, and its slopes in the weights and the log scale."""
    step = max(_BLOCK_CELLS // len(weights), 1)
    blocks = (slice(at, at + step) for at in range(0, len(shares), step))
    parts = [_loss(errors[:, rows], shares[rows], weights, log_scale, absolute) for rows in blocks]
    loss, by_weight, by_scale = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
    loss, power = (loss, 1) if absolute else (loss + 1e-12, 0.5)
    return power * float(np.log(loss)), by_weight / loss, by_scale / loss


def _loss(
    errors: Array, shares: Array, weights: Array, log_scale: float, absolute: bool
) -> tuple[float, Array, float]:
    """These rows' part of the mean loss and of its slopes, which are halved for a squared loss."""
    centre, rounds = weights @ errors, []
    gaps = errors - centre
    for _ in range(_ROUNDS):
        squares = np.square(gaps)
        squares += np.exp(2 * log_scale)
        pulls = weights[:, None] / np.sqrt(squares)
        totals = pulls.sum(axis=0)
        centre = np.einsum("mn,mn->n", pulls, errors) / totals
        earlier, gaps = gaps, errors - centre
        pulls *= gaps
        rounds.append((pulls, totals, earlier, squares))
    if absolute:
        sizes = np.sqrt(centre**2 + _SMOOTHING**2)
        loss, by_centre = shares @ sizes, shares * centre / sizes
    else:
        loss, by_centre = shares @ centre**2, shares * centre
    by_log_weight, by_scale = np.zeros(len(weights)), 0.0
    for by_log_pull, totals, gaps, squares in reversed(rounds):
        by_centre = by_centre / totals
        by_log_weight += by_log_pull @ by_centre
        by_earlier = by_log_pull * gaps / squares
        by_scale += np.einsum("mn,mn->n", by_earlier, gaps) @ by_centre
        by_centre = by_centre * by_earlier.sum(axis=0)
    return loss, by_log_weight / weights + errors @ by_centre, by_scale
