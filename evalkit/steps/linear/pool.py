"""Blend class scores through their logarithms, where a weight may be negative.

Each member is first calibrated alone, and a vote of the results is the prior of the weights. A
ridge is in units of summed log loss, so its pull fades as the rows grow.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalkit.predictions import Array, Output, Predictions, sigmoid, softmax
from evalkit.steps.base import Step
from evalkit.steps.linear.logistic import LogisticProblem, log_odds, to_probabilities
from evalkit.steps.linear.sample import Sample, in_blocks, mix, nonnegative_minimum
from evalkit.steps.linear.signed import SignedBlend

# Tripling any of these, or dividing it by three, moves the test loss by under half a percent.
_VOTE_RIDGE = 20.0
_WEIGHT_RIDGE = 30.0
_ROOT_RIDGE = 1.0
_BIAS_RIDGE = 10.0
_MATRIX_RIDGE = 50.0
# Fitting time grows with the classes: as their fourth power for a matrix, their square for biases.
_MOST_CLASSES_FOR_A_MATRIX = 20
_MOST_CLASSES_FOR_BIASES = 100


@dataclass(frozen=True)
class MemberScale:
    """A member's logits times `slope`, plus a bias for each class, are calibrated logits."""

    __pydantic_config__ = Step.__pydantic_config__

    raw: bool
    """Whether the member's scores are logits already."""
    slope: float
    biases: tuple[float, ...]


@dataclass(frozen=True)
class LogLinear(SignedBlend):
    """The sigmoid or softmax of a weighted sum of the members' log odds, plus the intercepts."""

    kind = "log-linear"
    intercepts: tuple[float, ...]
    raw: tuple[str, ...]
    """The members whose scores are taken as log odds."""

    @classmethod
    def describe(cls, form: Mapping[str, Any], most: int) -> str:
        return f"{super().describe(form, most)}, in log odds"

    def apply(self, data: Predictions) -> Output:
        def blend(scores: Array) -> Array:
            logits = _as_logits(scores, [name in self.raw for name in self.weights])
            return to_probabilities(
                mix(logits, self.weights.values()) + np.squeeze(self.intercepts)
            )

        return Output(in_blocks(data, self.weights, blend), probabilities=True)


@dataclass(frozen=True)
class Pool(SignedBlend):
    """A log-linear blend of calibrated members, with terms that let it bend."""

    kind = "pool"
    intercepts: tuple[float, ...]
    scales: tuple[MemberScale, ...]
    vote: tuple[float, ...]
    """The shares of a plain weighted mean of the calibrated members."""
    roots: tuple[float, ...]
    """Weights on square roots, which heed a member more where it is unsure."""
    vote_weight: float
    """For two classes, the weight of the vote's log odds, less the vote of the log odds."""
    matrix: tuple[tuple[float, ...], ...]
    """For a few classes, how the voted logarithm of each class bears on each other."""

    @classmethod
    def describe(cls, form: Mapping[str, Any], most: int) -> str:
        return f"pool of {super().describe(form, most)}"

    def apply(self, data: Predictions) -> Output:
        def blend(scores: Array) -> Array:
            chances = _calibrated(scores, self.scales)
            logs = log_odds(chances)
            logits = mix(logs, self.weights.values()) + mix(_roots(chances), self.roots)
            if self.vote_weight:
                logits += self.vote_weight * (
                    _vote_log_odds(chances, self.vote)[:, 0] - mix(logs, self.vote)
                )
            if self.matrix:
                voted = np.ascontiguousarray(mix(logs, self.vote))
                logits += np.einsum("nk,ck->nc", voted, np.array(self.matrix))
            return to_probabilities(logits + np.squeeze(self.intercepts))

        return Output(in_blocks(data, self.weights, blend), probabilities=True)


def _as_logits(scores: Array, raw: list[bool]) -> Array:
    return np.where(raw, scores, log_odds(scores.clip(0, 1))) if any(raw) else log_odds(scores)


def _calibrated(scores: Array, scales: tuple[MemberScale, ...]) -> Array:
    logits = _as_logits(scores, [scale.raw for scale in scales])
    logits *= [scale.slope for scale in scales]
    logits += np.column_stack([scale.biases for scale in scales])
    return sigmoid(logits) if logits.ndim == 2 else softmax(logits)


def _roots(chances: Array) -> Array:
    return np.sqrt(chances) - np.sqrt(1 - chances) if chances.ndim == 2 else np.sqrt(chances)


def _vote_log_odds(chances: Array, vote: tuple[float, ...]) -> Array:
    """The log odds of a vote on two classes, as one column."""
    return log_odds(mix(chances, vote).clip(0, 1)[:, None])


def _bias_column(sample: Sample) -> Array:
    """A column of ones gives each class a bias. With too many classes there is no column."""
    affordable = sample.scores.ndim == 2 or sample.scores.shape[1] <= _MOST_CLASSES_FOR_BIASES
    return np.ones((len(sample.truth), int(affordable)))


def _standardised(sample: Sample, raw: list[bool]) -> tuple[Array, Array, Array]:
    """Return the members' logits with raw scores standardised, and the centre and spread used."""
    logits = _as_logits(sample.scores, raw)
    centre = sample.mean(logits).reshape(-1, len(raw)) * raw
    spread = np.sqrt(sample.mean((logits - centre) ** 2).reshape(-1, len(raw)).mean(axis=0))
    spread = np.where(raw & (spread > 0), spread, 1)
    return (logits - centre) / spread, centre, spread


def _fit_scales(sample: Sample, raw: list[bool]) -> tuple[MemberScale, ...]:
    logits, centre, spread = _standardised(sample, raw)
    scales = []
    for at, is_raw in enumerate(raw):
        # A probability is likely to be nearly calibrated, and nothing is known of a raw score.
        ridges = (0.1, 0.1) if is_raw else (1.0, _BIAS_RIDGE)
        found = LogisticProblem(sample, logits[..., at : at + 1], _bias_column(sample)).solve(
            np.ones(1), *ridges
        )
        slope = float(found.shared[0] / spread[at])
        biases = found.own.sum(axis=1) - slope * centre[:, at]
        scales.append(MemberScale(is_raw, slope, tuple(biases.tolist())))
    return tuple(scales)


def _fit_vote(sample: Sample) -> Array:
    """The shares that minimise the log loss of a weighted mean. The problem is convex."""
    chances, truth, weights = sample.scores, sample.truth, sample.weights
    if chances.ndim == 2:
        of_truth = np.where(truth[:, None] == 1, chances, 1 - chances) + 1e-6
    else:
        of_truth = chances[np.arange(len(truth)), truth] + 1e-6

    def cost(shares: Array) -> float:
        # At the optimum the first term makes the shares sum to about 1, with no constraint.
        likelihood = weights @ np.log(of_truth @ shares + 1e-300)
        return weights.sum() * shares.sum() - likelihood + _VOTE_RIDGE * shares @ shares / 2

    shares = np.full(len(sample.names), 1 / len(sample.names))
    for _ in range(50):
        ratios = of_truth / (of_truth @ shares)[:, None]
        slope = weights.sum() - weights @ ratios + _VOTE_RIDGE * shares
        curvature = (ratios.T * weights) @ ratios + _VOTE_RIDGE * np.eye(len(shares))
        step = nonnegative_minimum(curvature, curvature @ shares - slope) - shares
        if -slope @ step < 1e-3:
            break
        current, sizes = cost(shares), 0.5 ** np.arange(20)
        shares += step * next((size for size in sizes if cost(shares + size * step) <= current), 0)
    return shares / shares.sum()


def _raw_members(sample: Sample, data: Predictions) -> list[bool]:
    return [not data.models[name].probabilities for name in sample.names]


def fit_pool(sample: Sample, data: Predictions) -> Pool:
    scales = _fit_scales(sample, _raw_members(sample, data))
    sample = replace(sample, scores=_calibrated(sample.scores, scales))
    vote, own = _fit_vote(sample), _bias_column(sample)
    features = np.concatenate([log_odds(sample.scores), _roots(sample.scores)], axis=-1)
    logs = features[..., : len(vote)]
    has_matrix = logs.ndim == 3 and logs.shape[1] <= _MOST_CLASSES_FOR_A_MATRIX
    own = np.column_stack([own, mix(logs, vote)]) if has_matrix else own
    found = LogisticProblem(sample, features, own).solve(
        np.concatenate([vote, np.zeros(len(vote))]),
        np.repeat([_WEIGHT_RIDGE, _ROOT_RIDGE], len(vote)),
        np.where(np.arange(own.shape[1]), _MATRIX_RIDGE, _BIAS_RIDGE),
    )
    (weights, roots), vote_weight = np.split(found.shared, 2), 0.0
    intercepts = found.own[:, :1].sum(axis=1)
    if logs.ndim == 2:
        # On two classes the vote is about as good as the pool, so the two are averaged. As in
        # James-Stein shrinkage, the pool's share grows as its gain outweighs its extra parameters.
        voted = LogisticProblem(sample, _vote_log_odds(sample.scores, tuple(vote)), own).solve(
            np.ones(1), 1.0, _BIAS_RIDGE
        )
        gain = 2 * (voted.loss - found.loss)
        extra_parameters = max(found.effective_parameters - voted.effective_parameters, 0)
        share = max(0.5, 1 - extra_parameters / max(gain, 1e-9))
        vote_weight = float((1 - share) * voted.shared[0])
        weights, roots = share * weights + vote_weight * vote, share * roots
        intercepts = share * intercepts + (1 - share) * voted.own[0]
    return Pool(
        dict(zip(sample.names, weights.tolist(), strict=True)),
        tuple(intercepts.tolist()),
        scales,
        tuple(vote.tolist()),
        tuple(roots.tolist()),
        vote_weight,
        tuple(map(tuple, found.own[:, 1:].tolist())) if has_matrix else (),
    )


def fit_log_linear(sample: Sample, data: Predictions) -> tuple[LogLinear, Array]:
    """The step, and the columns that its weights multiply."""
    raw = _raw_members(sample, data)
    logits, centre, spread = _standardised(sample, raw)
    # The ridge is light, because those who name this method want to read its weights.
    found = LogisticProblem(sample, logits, _bias_column(sample)).solve(
        np.full(len(raw), 1 / len(raw)), 5.0, 1.0
    )
    weights = found.shared / spread
    step = LogLinear(
        dict(zip(sample.names, weights.tolist(), strict=True)),
        tuple((found.own.sum(axis=1) - centre @ weights).tolist()),
        tuple(name for name, is_raw in zip(sample.names, raw, strict=True) if is_raw),
    )
    return step, logits * spread
