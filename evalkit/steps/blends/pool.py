"""Blend class scores through their logarithms, where a weight may be negative.

Each member is first calibrated alone, and weighted means of the members are the prior of the
weights. A ridge is in units of summed log loss, so its pull fades as the rows grow.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evalkit.errors import listed
from evalkit.predictions import Array, Output, Predictions, clipped, sigmoid, softmax
from evalkit.steps import terms
from evalkit.steps.base import Step
from evalkit.steps.blends.sample import BlendRows
from evalkit.steps.blends.signed import SignedBlend, in_blocks, mix, nonnegative_minimum
from evalkit.steps.blends.vote import Vote, fit_vote
from evalkit.steps.logistic import (
    LogisticProblem,
    Solution,
    log_odds,
    log_odds_terms,
    to_probabilities,
)


class _Caution(NamedTuple):
    """How firmly a fit is held to plain means."""

    mean_ridge: float
    weight_ridge: float
    root_ridge: float
    hedge_power: int
    """The higher it is, the sooner the hedge fades as the pool shows a gain."""


# On two classes a plain mean is hard to beat. On more, a row says more, and a pool gains more.
_ON_TWO_CLASSES = _Caution(50.0, 50.0, 1.0, 1)
_ON_MORE_CLASSES = _Caution(25.0, 20.0, 0.25, 2)
_SLOPE_RIDGE = 10.0
_BIAS_RIDGE = 20.0
_MATRIX_RIDGE = 50.0
_DISSENT_RIDGE = 4.0
_ANCHOR_PRIOR = 0.3
"""The weight in the pool at which the anchor starts."""
_MOST_HEDGE = 0.35
"""The anchor's share of the output, where the pool shows no gain over it."""
_MARGIN = 0.5
"""How far a member may leave its fitted range of logits, as a share of that range."""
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

    def in_words(self, most: int = 8) -> str:
        return f"{super().in_words(most)}, in log odds"

    def apply(self, data: Predictions) -> Output:
        def blend(scores: Array) -> Array:
            logits = _as_logits(scores, [name in self.raw for name in self.weights])
            return to_probabilities(
                mix(logits, self.weights.values()) + np.squeeze(self.intercepts)
            )

        return Output(in_blocks(data, self.weights, blend), probabilities=True)

    def expression(self, data: Predictions) -> Output:
        raw = [name in self.raw for name in self.weights]
        logits = _logit_terms(terms.members(data, self.weights), raw)
        pooled = terms.mix(logits, self.weights.values()) + np.squeeze(self.intercepts)
        return Output(terms.probabilities(pooled), probabilities=True)


@dataclass(frozen=True)
class _BentPool(SignedBlend):
    """A log-linear blend of calibrated members, with terms that let it bend."""

    intercepts: tuple[float, ...]
    scales: tuple[MemberScale, ...]
    vote: tuple[float, ...]
    """The shares of a plain weighted mean of the calibrated members."""
    roots: tuple[float, ...]
    """Weights on square roots, which heed a member more where it is unsure."""
    matrix: tuple[tuple[float, ...], ...]
    """For a few classes, how the voted logarithm of each class bears on each other."""

    def in_words(self, most: int = 8) -> str:
        """A member has several coefficients, and any one of them would mislead."""
        return f"pool of {listed(self.weights, most, str)}"

    @cached_property
    def _calibration(self) -> tuple[Array, Array]:
        return _slopes_and_biases(self.scales)

    @cached_property
    def _intercepts(self) -> Array:
        return np.squeeze(self.intercepts)[()]

    @cached_property
    def _matrix(self) -> Array:
        return np.array(self.matrix)

    def _logits(self, chances: Array, logs: Array) -> Array:
        logits = mix(logs, self.weights.values()) + mix(_roots(chances), self.roots)
        if self.matrix:
            voted = np.ascontiguousarray(mix(logs, self.vote))
            logits += np.einsum("nk,ck->nc", voted, self._matrix)
        return logits + self._intercepts

    def _pooled_terms(self, chances: Array, logs: Array, voted: Array) -> Array:
        roots = terms.sqrt(chances) - (terms.sqrt(1 - chances) if chances.ndim == 2 else 0)
        logits = terms.mix(logs, self.weights.values()) + terms.mix(roots, self.roots)
        if self.matrix:
            logits = logits + np.stack([terms.mix(voted, line) for line in self.matrix], axis=1)
        return logits + np.squeeze(self.intercepts)


@dataclass(frozen=True)
class Pool(_BentPool):
    """The pool as recipes of version 2 hold it."""

    kind = "pool"
    vote_weight: float
    """For two classes, the weight of the vote's log odds, less the vote of the log odds."""

    def apply(self, data: Predictions) -> Output:
        def blend(scores: Array) -> Array:
            raw = [scale.raw for scale in self.scales]
            chances = _calibrated(_as_logits(scores, raw), *self._calibration)
            logits = self._logits(chances, logs := log_odds(chances))
            if self.vote_weight:
                voted = _log_odds_of_mean(chances, self.vote)
                logits += self.vote_weight * (voted - mix(logs, self.vote))
            return to_probabilities(logits)

        return Output(in_blocks(data, self.weights, blend), probabilities=True)

    def expression(self, data: Predictions) -> Output:
        scores, raw = terms.members(data, self.weights), [scale.raw for scale in self.scales]
        chances = _calibrated_terms(_logit_terms(scores, raw), self.scales)
        voted = terms.mix(logs := log_odds_terms(chances), self.vote)
        logits = self._pooled_terms(chances, logs, voted)
        logits = logits + self.vote_weight * (_log_odds_of_mean_terms(chances, self.vote) - voted)
        return Output(terms.probabilities(logits), probabilities=True)


@dataclass(frozen=True)
class Anchor:
    """A weighted mean of the members' own probabilities, calibrated once it is taken."""

    __pydantic_config__ = Step.__pydantic_config__

    shares: tuple[float, ...]
    slope: float
    biases: tuple[float, ...]

    @cached_property
    def _biases(self) -> Array:
        return np.squeeze(self.biases)[()]

    def logits(self, given: Array) -> Array:
        return self.slope * _log_odds_of_mean(given, self.shares) + self._biases


@dataclass(frozen=True)
class Dissent:
    """How the logits change in rows where the members disagree more or less than usual."""

    __pydantic_config__ = Step.__pydantic_config__

    usual: float
    """The fitted rows' mean spread."""
    damping: float
    """The weight of the voted logits times 1/(1 + the row's spread) - 1/(1 + `usual`)."""
    shift: float
    """The weight of a class's spread less `usual`."""

    def __post_init__(self) -> None:
        if self.usual < 0:
            raise ValueError("the usual spread cannot be negative")


class _Spreads(NamedTuple):
    """How far the members' logits lie from their vote, on average."""

    voted: Array
    of_class: Array
    of_row: Array
    """Among several classes, the likelier ones count for more."""

    @classmethod
    def of(cls, chances: Array, logs: Array, vote: Iterable[float]) -> "_Spreads":
        voted = mix(logs, vote)
        spreads = mix(np.abs(logs - voted[..., None]), vote)
        if logs.ndim < 3:
            return cls(voted, spreads, spreads)
        return cls(voted, spreads, mix(mix(chances, vote) * spreads, [1] * logs.shape[1])[:, None])

    def terms(self, usual: float) -> tuple[Array, Array]:
        return self.voted * (1 / (1 + self.of_row) - 1 / (1 + usual)), self.of_class - usual


@dataclass(frozen=True)
class AnchoredPool(_BentPool):
    """A pool of members that are held near their fitted ranges, and mixed with a plain mean."""

    kind = "anchored-pool"
    lowest: tuple[tuple[float, ...], ...]
    """For each class, or for the positive one, the lowest logit that each member may give."""
    highest: tuple[tuple[float, ...], ...]
    anchor: Anchor
    anchor_weight: float
    """The weight of the anchor's logits among the pool's."""
    dissent: Dissent
    hedge: float
    """The anchor's share of the final probabilities."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.hedge <= 1:
            raise ValueError("the hedge must be from 0 to 1")

    @cached_property
    def _ranges(self) -> tuple[Array, Array]:
        return _by_class(self.lowest), _by_class(self.highest)

    def apply(self, data: Predictions) -> Output:
        raw = [scale.raw for scale in self.scales]

        def blend(scores: Array) -> Array:
            if scores.shape[:-1] == (1,):
                # Without its axis, a lone row's values are scalars, which are far quicker.
                return np.array([blend(scores[0])])
            logits = _centred_logits(scores, raw)
            held = clipped(logits, *self._ranges)
            chances = _calibrated(held, *self._calibration)
            if np.count_nonzero(strayed := held != logits):
                # The anchor must not follow a member out of its range either.
                strayed = strayed if held.ndim < 3 else strayed.any(axis=1, keepdims=True)
                scores = np.where(strayed, _probabilities_of_members(held), scores)
            anchor = self.anchor.logits(_given(scores, chances, raw))
            pooled = self._logits(chances, logs := log_odds(chances)) + self.anchor_weight * anchor
            damped, shifted = _Spreads.of(chances, logs, self.vote).terms(self.dissent.usual)
            pooled += self.dissent.damping * damped + self.dissent.shift * shifted
            hedged = (1 - self.hedge) * to_probabilities(pooled)
            return np.minimum(hedged + self.hedge * to_probabilities(anchor), 1)

        return Output(in_blocks(data, self.weights, blend), probabilities=True)

    def expression(self, data: Predictions) -> Output:
        scores, raw = terms.members(data, self.weights), [scale.raw for scale in self.scales]
        logits, classes = _logit_terms(scores, raw), scores.ndim == 3
        if classes and any(raw):
            logits = logits - logits.mean(axis=1, keepdims=True)
        held = terms.clip(logits, np.array(self.lowest), np.array(self.highest))
        chances = _calibrated_terms(held, self.scales)
        strayed = abs(held - logits).sum(axis=1, keepdims=True) if classes else abs(held - logits)
        scores = terms.where(terms.above(strayed, 0), _member_probability_terms(held), scores)
        mean = _log_odds_of_mean_terms(_given(scores, chances, raw), self.anchor.shares)
        anchor = self.anchor.slope * mean + np.squeeze(self.anchor.biases)

        voted = terms.mix(logs := log_odds_terms(chances), self.vote)
        of_row = of_class = terms.mix(abs(logs - voted[..., None]), self.vote)
        if classes:
            of_row = (terms.mix(chances, self.vote) * of_class).sum(axis=1, keepdims=True)
        damped, shifted = _Spreads(voted, of_class, of_row).terms(self.dissent.usual)
        pooled = self._pooled_terms(chances, logs, voted) + self.anchor_weight * anchor
        pooled = pooled + (self.dissent.damping * damped + self.dissent.shift * shifted)
        hedged = (1 - self.hedge) * terms.probabilities(pooled)
        hedged = hedged + self.hedge * terms.probabilities(anchor)
        return Output(terms.minimum(hedged, 1), probabilities=True)


def _as_logits(scores: Array, raw: list[bool]) -> Array:
    return np.where(raw, scores, log_odds(scores.clip(0, 1))) if any(raw) else log_odds(scores)


def _logit_terms(scores: Array, raw: list[bool]) -> Array:
    return np.where(raw, scores, log_odds_terms(scores))


def _centred_logits(scores: Array, raw: list[bool]) -> Array:
    """Among several classes only differences count, so a row's level is taken out."""
    logits = _as_logits(scores, raw)
    return logits - logits.mean(axis=1, keepdims=True) if logits.ndim == 3 and any(raw) else logits


def _by_class(values: Any) -> Array:
    """An array of (classes, members), or of (members,) where only the positive class has values."""
    return np.array(values[0] if len(values) == 1 else values)


def _slopes_and_biases(scales: tuple[MemberScale, ...]) -> tuple[Array, Array]:
    biases = np.column_stack([scale.biases for scale in scales])
    return np.array([scale.slope for scale in scales]), _by_class(biases)


def _calibrated(logits: Array, slopes: Array, biases: Array) -> Array:
    logits = logits * slopes
    logits += biases
    return _probabilities_of_members(logits)


def _calibrated_terms(logits: Array, scales: tuple[MemberScale, ...]) -> Array:
    biases = np.column_stack([scale.biases for scale in scales])
    return _member_probability_terms(logits * [scale.slope for scale in scales] + biases)


def _probabilities_of_members(logits: Array) -> Array:
    return sigmoid(logits) if logits.ndim < 3 else softmax(logits)


def _member_probability_terms(logits: Array) -> Array:
    return terms.sigmoid(logits) if logits.ndim == 2 else terms.softmax(logits)


def _given(scores: Array, chances: Array, raw: list[bool]) -> Array:
    """Each member's own probabilities or, if its scores are raw, its calibrated ones."""
    return np.where(raw, chances, scores) if any(raw) else scores


def _roots(chances: Array) -> Array:
    return np.sqrt(chances) - np.sqrt(1 - chances) if chances.ndim < 3 else np.sqrt(chances)


def _log_odds_of_mean(chances: Array, shares: tuple[float, ...]) -> Array:
    mean = clipped(mix(chances, shares), 0.0, 1.0)
    return log_odds(mean) if mean.ndim < 2 else log_odds(mean[..., None])[..., 0]


def _log_odds_of_mean_terms(chances: Array, shares: tuple[float, ...]) -> Array:
    return log_odds_terms(terms.clip(terms.mix(chances, shares), 0, 1)[..., None])[..., 0]


def _caution(sample: BlendRows) -> _Caution:
    return _ON_TWO_CLASSES if sample.scores.ndim == 2 else _ON_MORE_CLASSES


def _bias_column(sample: BlendRows) -> Array:
    """A column of ones gives each class a bias. With too many classes there is no column."""
    affordable = sample.scores.ndim == 2 or sample.scores.shape[1] <= _MOST_CLASSES_FOR_BIASES
    return np.ones((len(sample.truth), int(affordable)))


def _standardised(sample: BlendRows, logits: Array, raw: list[bool]) -> tuple[Array, Array, Array]:
    """Return the members' logits with raw scores standardised, and the centre and spread used."""
    centre = sample.mean(logits).reshape(-1, len(raw)) * raw
    spread = np.sqrt(sample.mean((logits - centre) ** 2).reshape(-1, len(raw)).mean(axis=0))
    spread = np.where(raw & (spread > 0), spread, 1)
    return (logits - centre) / spread, centre, spread


def _bias_ridges(sample: BlendRows, chances: Array) -> Array:
    """A class's ridge lets go as its predicted rate misses the true one by more than noise.

    Otherwise a rare class would keep the inflated rate of a model that was trained in balance.
    """
    shares = np.column_stack([1 - chances, chances]) if chances.ndim == 1 else chances
    seen = np.bincount(sample.truth, sample.weights, shares.shape[1]) + 0.5
    misses, noise = np.log(seen / (sample.weights @ shares + 0.5)), 1 / seen
    if chances.ndim == 1:
        misses, noise = np.diff(misses), noise.sum()
    return 1 / (1 / _BIAS_RIDGE + np.maximum(misses**2 - 2 * noise, 0))[:, None]


def _recalibration(sample: BlendRows, logits: Array, chances: Array | None) -> Solution:
    """A slope and biases. Probabilities, if given, are likely to be nearly calibrated."""
    ridges = (0.1, 0.1) if chances is None else (_SLOPE_RIDGE, _bias_ridges(sample, chances))
    problem = LogisticProblem(sample.truth, sample.weights, logits[..., None], _bias_column(sample))
    return problem.solve(np.ones(1), *ridges)


def _fit_scales(sample: BlendRows, logits: Array, raw: list[bool]) -> tuple[MemberScale, ...]:
    logits, centre, spread = _standardised(sample, logits, raw)
    scales = []
    for at, is_raw in enumerate(raw):
        found = _recalibration(sample, logits[..., at], None if is_raw else sample.scores[..., at])
        slope = float(found.shared[0] / spread[at])
        biases = found.own.sum(axis=1) - slope * centre[:, at]
        scales.append(MemberScale(is_raw, slope, tuple(biases.tolist())))
    return tuple(scales)


def _fit_mean(sample: BlendRows, chances: Array) -> Array:
    """The shares that minimise the log loss of a weighted mean. The problem is convex."""
    truth, weights, ridge = sample.truth, sample.weights, _caution(sample).mean_ridge
    if chances.ndim == 2:
        of_truth = np.where(truth[:, None] == 1, chances, 1 - chances) + 1e-6
    else:
        of_truth = chances[np.arange(len(truth)), truth] + 1e-6

    def cost(shares: Array) -> float:
        # At the optimum the first term makes the shares sum to about 1, with no constraint.
        likelihood = weights @ np.log(of_truth @ shares + 1e-300)
        return weights.sum() * shares.sum() - likelihood + ridge * shares @ shares / 2

    shares = np.full(len(sample.names), 1 / len(sample.names))
    for _ in range(50):
        ratios = of_truth / (of_truth @ shares)[:, None]
        slope = weights.sum() - weights @ ratios + ridge * shares
        curvature = (ratios.T * weights) @ ratios + ridge * np.eye(len(shares))
        step = nonnegative_minimum(curvature, curvature @ shares - slope) - shares
        if -slope @ step < 1e-3:
            break
        current, sizes = cost(shares), 0.5 ** np.arange(20)
        shares += step * next((size for size in sizes if cost(shares + size * step) <= current), 0)
    return shares / shares.sum()


def _raw_members(sample: BlendRows, data: Predictions) -> list[bool]:
    return [not data.models[name].probabilities for name in sample.names]


def _fit_anchor(sample: BlendRows, given: Array) -> tuple[Anchor, Solution]:
    shares = tuple(_fit_mean(sample, given).tolist())
    found = _recalibration(sample, _log_odds_of_mean(given, shares), mix(given, shares))
    return Anchor(shares, float(found.shared[0]), tuple(found.own.sum(axis=1).tolist())), found


def _hedge(pool: Solution, anchor: Solution, power: int) -> float:
    """As in James-Stein shrinkage, it falls as the pool's gain outweighs its extra parameters."""
    extra_parameters = max(pool.effective_parameters - anchor.effective_parameters, 0)
    gain = max(2 * (anchor.loss - pool.loss), 1e-9)
    return _MOST_HEDGE * min(extra_parameters / gain, 1) ** power


def _as_table(values: Array) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, np.atleast_2d(values).tolist()))


def fit_pool(sample: BlendRows, data: Predictions) -> AnchoredPool | Vote:
    """The pool or, for members that only name a class, their vote."""
    if data.has_only_votes():
        return fit_vote(sample, _bias_column(sample))
    raw, caution = _raw_members(sample, data), _caution(sample)
    logits = _centred_logits(sample.scores, raw)
    scales = _fit_scales(sample, logits, raw)
    chances = _calibrated(logits, *_slopes_and_biases(scales))
    given = _given(sample.scores, chances, raw)
    anchor, anchor_fit = _fit_anchor(sample, given)

    vote, own, logs = _fit_mean(sample, chances), _bias_column(sample), log_odds(chances)
    spreads = _Spreads.of(chances, logs, vote)
    usual = float(sample.mean(spreads.of_row.ravel()))
    joint = np.stack([anchor.logits(given), *spreads.terms(usual)], axis=-1)
    features = np.concatenate([logs, _roots(chances), joint], axis=-1)
    has_matrix = logs.ndim == 3 and logs.shape[1] <= _MOST_CLASSES_FOR_A_MATRIX
    own = np.column_stack([own, spreads.voted]) if has_matrix else own
    found = LogisticProblem(sample.truth, sample.weights, features, own).solve(
        np.concatenate([(1 - _ANCHOR_PRIOR) * vote, np.zeros(len(vote)), [_ANCHOR_PRIOR, 0, 0]]),
        np.repeat(
            [caution.weight_ridge, caution.root_ridge, _SLOPE_RIDGE, _DISSENT_RIDGE],
            [len(vote), len(vote), 1, 2],
        ),
        np.where(np.arange(own.shape[1]), _MATRIX_RIDGE, _BIAS_RIDGE),
    )
    weights, roots = np.split(found.shared[:-3], 2)
    anchor_weight, damping, shift = found.shared[-3:].tolist()
    margin = _MARGIN * np.ptp(logits, axis=0)
    return AnchoredPool(
        weights=dict(zip(sample.names, weights.tolist(), strict=True)),
        intercepts=tuple(found.own[:, :1].sum(axis=1).tolist()),
        scales=scales,
        vote=tuple(vote.tolist()),
        roots=tuple(roots.tolist()),
        matrix=_as_table(found.own[:, 1:]) if has_matrix else (),
        lowest=_as_table(logits.min(axis=0) - margin),
        highest=_as_table(logits.max(axis=0) + margin),
        anchor=anchor,
        anchor_weight=anchor_weight,
        dissent=Dissent(usual, damping, shift),
        hedge=_hedge(found, anchor_fit, caution.hedge_power),
    )


def fit_log_linear(sample: BlendRows, data: Predictions) -> tuple[LogLinear, Array]:
    """The step, and the columns that its weights multiply."""
    raw = _raw_members(sample, data)
    logits, centre, spread = _standardised(sample, _as_logits(sample.scores, raw), raw)
    # The ridge is light, because those who name this method want to read its weights.
    found = LogisticProblem(sample.truth, sample.weights, logits, _bias_column(sample)).solve(
        np.full(len(raw), 1 / len(raw)), 5.0, 1.0
    )
    weights = found.shared / spread
    step = LogLinear(
        dict(zip(sample.names, weights.tolist(), strict=True)),
        tuple((found.own.sum(axis=1) - centre @ weights).tolist()),
        tuple(name for name, is_raw in zip(sample.names, raw, strict=True) if is_raw),
    )
    return step, logits * spread
