"""The default blend for regression: the median of three fits.

They are a robust mean, the same mean corrected by trees, and a ridge fit whose weights may be
negative. Each fails in its own way on rows unlike the fitted ones, and a median ignores the one
that fails. The blend moves from the median toward a single fit only as far as held-out rows
support.
"""

from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass, replace

import numpy as np

from evalkit.errors import listed
from evalkit.predictions import Array, Categories, Output, Predictions, clipped
from evalkit.steps import terms
from evalkit.steps.base import Step
from evalkit.steps.blends.member_ranges import (
    MemberRange,
    check_members,
    fit_members,
    rescale_member_terms,
    rescale_members,
    without_flat_members,
)
from evalkit.steps.blends.ridge import (
    Bend,
    fit_linear,
    from_log_terms,
    from_logs,
    to_log_terms,
    to_logs,
)
from evalkit.steps.blends.robust_mean import RobustMean, fit_robust_mean
from evalkit.steps.blends.sample import BlendRows, draw_sample
from evalkit.steps.blends.shortlist import shortlist
from evalkit.steps.blends.signed import SignedBlend, in_blocks, mix, stacked
from evalkit.steps.blends.trees import Disagreement, fit_disagreement
from evalkit.steps.folds import splits, with_reused_folds
from evalkit.steps.truth_limits import TruthLimits, fit_truth_limits

_TAPER_QUANTILES = (0.005, 0.03, 0.97, 0.995)
_ROBUST_ROWS = 8_000
_TREE_ROWS = 16_000
_INNER_FOLD_ROWS = 16_000
_VALIDATION_ROWS = 6_000
_MOST_INNER_FOLDS = 5
_SERIAL_CORRELATION = 0.3
_MEMBER_LIMITS = (40, 100)
"""The limit on members grows with the rows, from the first of these to the second."""
_ROWS_PER_MEMBER = 20
_MIX_FRACTIONS = np.linspace(0, 1, 11)


@dataclass(frozen=True)
class SignedFit:
    """The ridge fit: a weighted sum whose weights may be negative, plus a smooth correction."""

    __pydantic_config__ = Step.__pydantic_config__

    weights: tuple[float, ...]
    intercept: float
    bend: Bend | None
    levels: tuple[float, float, float, float]
    """Four values of the sum, across which the correction (`bend`) fades in and out.

    It counts fully between the inner two and not at all past the outer two. Few fitted rows lie out
    there, and what they taught would do harm if new rows moved that way.
    """
    reach: float
    """A cap on the correction: the largest on a fitted row. Between such rows it can overshoot."""

    def at(self, members: Array) -> Array:
        straight = mix(members.T, self.weights) + self.intercept
        if self.bend is None:
            return straight
        correction = clipped(self.bend.at(members.T), -self.reach, self.reach)
        return straight + np.interp(straight, self.levels, (0, 1, 1, 0)) * correction

    def expression(self, members: Array) -> Array:
        straight = terms.mix(members.T, self.weights) + self.intercept
        if self.bend is None:
            return straight
        correction = terms.clip(self.bend.expression(members.T), -self.reach, self.reach)
        return straight + terms.interpolate(straight, self.levels, (0, 1, 1, 0)) * correction


@dataclass(frozen=True)
class Shares:
    """How much of the output each estimate makes."""

    __pydantic_config__ = Step.__pydantic_config__

    median: float = 1.0
    robust: float = 0.0
    corrected: float = 0.0
    signed: float = 0.0


@dataclass(frozen=True)
class Consensus(SignedBlend):
    """Mixes the three fits and their median by `shares`.

    `weights` is only for reports: it holds the slopes where members agree, without the corrections.
    """

    kind = "consensus"
    members: Mapping[str, MemberRange]
    log1p: bool
    """Whether all is done on log(1 + x), and turned back."""
    robust: RobustMean
    disagreement: Disagreement | None
    signed: SignedFit
    shares: Shares
    limits: TruthLimits

    def __post_init__(self) -> None:
        check_members(self.members, self.weights)
        if {len(part.weights) for part in (self.robust, self.signed)} != {len(self.members)}:
            raise ValueError("each member needs a weight in each fit")

    def in_words(self, most: int = 8) -> str:
        shares = asdict(self.shares)
        leader = {
            "median": "the median of three fits",
            "robust": "a robust mean",
            "corrected": "a robust mean with trees",
            "signed": "a signed fit",
        }[max(shares, key=shares.__getitem__)]
        mostly = "" if max(shares.values()) == 1 else "led by "
        names = sorted(self.weights, key=lambda name: -abs(self.weights[name]))
        return f"consensus of {listed(names, most, str)} ({mostly}{leader})"

    def apply(self, data: Predictions) -> Output:
        def blend(scores: Array) -> Array:
            values = mix(self.estimates(scores).T, vars(self.shares).values())
            return self.limits.hold(from_logs(values) if self.log1p else values, scores)

        return Output(in_blocks(data, self.members, blend))

    def expression(self, data: Predictions) -> Output:
        scores = terms.members(data, self.members)
        read = to_log_terms(scores) if self.log1p else scores
        members = rescale_member_terms(list(self.members.values()), read.T)
        robust = corrected = self.robust.expression(members)
        if self.disagreement:
            corrected = robust + self.disagreement.expression(members, robust)
        signed = self.signed.expression(members)
        median = terms.median(np.stack([robust, corrected, signed], axis=1))
        values = terms.mix(np.stack([median, robust, corrected, signed], 1), astuple(self.shares))
        values = from_log_terms(values) if self.log1p else values
        return Output(self.limits.hold_terms(values, scores))

    def estimates(self, scores: Array) -> Array:
        """An array of (estimates, rows), with the estimates in the order of `Shares`."""
        scores = to_logs(scores) if self.log1p else scores
        members = rescale_members(list(self.members.values()), scores.T)
        robust = corrected = self.robust.at(members)
        if self.disagreement:
            corrected = robust + self.disagreement.at(members, robust)
        signed = self.signed.at(members)
        median = clipped(signed, np.minimum(robust, corrected), np.maximum(robust, corrected))
        return np.array([median, robust, corrected, signed])


def fit_consensus(data: Predictions, absolute: bool, log1p: bool, seed: int) -> Consensus:
    data = data.drop_zero_weights()
    most = int(np.clip(len(data) // _ROWS_PER_MEMBER, *_MEMBER_LIMITS))
    data = data.with_models({name: data.models[name] for name in shortlist(data, most, seed)})
    limits = fit_truth_limits(data)
    transform = to_logs if log1p else np.asarray

    def fit(rows: Predictions, shares: Shares) -> Consensus:
        sample = without_flat_members(draw_sample(rows, seed, transform))
        members = fit_members(sample)
        sample = replace(sample, scores=rescale_members(members, sample.scores.T).T)
        robust = fit_robust_mean(_subsample(sample, _ROBUST_ROWS, seed), absolute)
        trees = None
        if shares.median or shares.corrected:
            fewer = _subsample(sample, _TREE_ROWS, seed)
            trees = fit_disagreement(fewer, robust.at(fewer.scores.T), absolute, seed)
        named = dict(zip(sample.names, members, strict=True))
        signed = _fit_signed(sample, absolute)
        share = shares.signed + shares.median / 3
        weights = {
            name: member.slope * ((1 - share) * robust.weights[at] + share * signed.weights[at])
            for at, (name, member) in enumerate(named.items())
        }
        return Consensus(weights, named, log1p, robust, trees, signed, shares, limits)

    trial = _in_inner_folds(data.sample(_INNER_FOLD_ROWS, seed), seed)
    ends = transform(np.array(limits.ends))
    errors: list[Array] = []
    judged: list[Array] = []
    for split in reversed(splits(trial)):
        if sum(map(len, judged)) < _VALIDATION_ROWS and len(rows := split.training_rows()):
            step, held_out = fit(trial.take(rows), Shares()), trial.take(split.held_out)
            estimates = step.estimates(stacked(held_out, step.members)).clip(*ends)
            errors.append(estimates - transform(held_out.true_values()))
            judged.append(split.held_out)
    if not judged:
        return fit(data, Shares())
    weights = trial.relative_weights()
    return fit(data, _fit_shares(np.hstack(errors), weights[np.concatenate(judged)], absolute))


def _in_inner_folds(data: Predictions, seed: int) -> Predictions:
    """The rows, in the inner folds that decide each fit's share of the output."""
    if data.times is None and data.groups is None and _errors_are_autocorrelated(data):
        # Shuffled folds would reward a fit for recalling the errors of a row's neighbours.
        runs = np.arange(len(data)) * _MOST_INNER_FOLDS // len(data)
        return replace(data, folds=Categories(runs, tuple(map(str, range(_MOST_INNER_FOLDS)))))
    return with_reused_folds(data, _MOST_INNER_FOLDS, seed)


def _errors_are_autocorrelated(data: Predictions) -> bool:
    """Whether the rows seem to be in order of time. Rows that are sorted by the truth are not."""
    truth = data.true_values()
    if (truth[1:] >= truth[:-1]).all() or (truth[1:] <= truth[:-1]).all():
        return False
    errors = np.median(stacked(data, data.models), axis=1) - truth
    sides = np.sign(errors - np.median(errors))
    return bool(np.mean(sides[1:] * sides[:-1]) > max(_SERIAL_CORRELATION, 4 / len(data) ** 0.5))


def _fit_shares(errors: Array, weights: Array, absolute: bool) -> Shares:
    """Start at the median, and mix in each fit in turn as far as it lowers the loss.

    Each mix is charged half a standard error, so that noise alone seldom moves the blend.
    """
    errors, weights = errors / (np.abs(errors).max() or 1), weights / weights.sum()
    shares, *fits = np.eye(len(errors))
    for only_this_fit in fits:
        tried = shares + _MIX_FRACTIONS[:, None] * (only_this_fit - shares)
        losses = np.abs(tried @ errors) ** (1 if absolute else 2)
        changes = losses - losses[0]
        means = changes @ weights
        standard_errors = np.sqrt(np.square(changes - means[:, None]) @ weights**2)
        # The last term keeps a gain that is mere rounding from moving the blend.
        shares = tried[
            (means + standard_errors / 2 + 1e-9 * _MIX_FRACTIONS * (losses[0] @ weights)).argmin()
        ]
    return Shares(*shares.round(6).tolist())


def _fit_signed(sample: BlendRows, absolute: bool) -> SignedFit:
    line, bend = fit_linear(sample, absolute, log1p=False, bend=True)
    rare_low, low, high, rare_high = np.quantile(
        line.combine(sample.scores), _TAPER_QUANTILES, weights=sample.weights, method="inverted_cdf"
    ).tolist()
    # Widen the levels a little, so that many rows tied at an extreme keep their correction.
    margin = 1e-6 * (rare_high - rare_low)
    levels = (rare_low - 2 * margin, low - margin, high + margin, rare_high + 2 * margin)
    reach = float(np.abs(bend.at(sample.scores)).max()) if bend else 0.0
    return SignedFit(tuple(line.weights.values()), line.intercept, bend, levels, reach)


def _subsample(sample: BlendRows, most: int, seed: int) -> BlendRows:
    """Keep the rows with the largest errors, and a reweighted sample of the rest: `most` in all.

    The largest errors are what sets a member's weight, so sampling must not lose them.
    """
    if len(sample.truth) <= most:
        return sample
    worst = np.abs(sample.scores - sample.truth[:, None]).max(axis=1)
    order = np.argsort(-worst, kind="stable")
    outliers, ordinary = order[: most // 8], order[most // 8 :]
    drawn = np.random.default_rng(seed).choice(ordinary, most - len(outliers), replace=False)
    rows = np.concatenate([outliers, drawn])
    weights = sample.weights[rows] * np.repeat(
        [1, len(ordinary) / len(drawn)], [len(outliers), len(drawn)]
    )
    weights *= sample.weights.sum() / weights.sum() * most / len(order)
    return BlendRows(sample.names, sample.scores.T[:, rows].T, sample.truth[rows], weights)
