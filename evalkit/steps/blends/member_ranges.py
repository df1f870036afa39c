"""Hold the members of a blend of numbers near their fitted ranges, and on the truth's scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalkit.predictions import Array, Output, Predictions, clipped
from evalkit.steps import terms
from evalkit.steps.base import Step
from evalkit.steps.blends.ridge import Linear, from_log_terms, from_logs, to_log_terms, to_logs
from evalkit.steps.blends.sample import BlendRows
from evalkit.steps.blends.signed import in_blocks
from evalkit.steps.truth_limits import LARGEST, TruthLimits

_LEEWAY = 2.0
"""A member may always go this many radii from the middle of its fitted range."""
_FLAT = 1e-3
"""A member hardly varies if its standard deviation is under this share of the truth's."""


@dataclass(frozen=True)
class MemberRange:
    """The range in which a member was fitted, and its map to the truth's scale."""

    __pydantic_config__ = Step.__pydantic_config__

    middle: float
    radius: float
    """The fit saw predictions within `radius` of `middle`."""
    witness: bool
    """Whether it follows the truth well enough to show that the level has moved."""
    slope: float
    intercept: float
    """They are 1 and 0, unless the model is on another scale than the truth."""


def check_members(members: Mapping[str, MemberRange], weights: Mapping[str, float]) -> None:
    if members.keys() != weights.keys():
        raise ValueError("each member needs a weight")
    radii = [each.radius for each in members.values()]
    if not any(each.witness for each in members.values()) or min(radii) <= 0:
        raise ValueError("the members need a witness, and each a positive radius")


def rescale_members(members: Sequence[MemberRange], scores: Array) -> Array:
    """Put scores of (members, rows) on the truth's scale, and near their fitted ranges.

    A member may go twice as many radii from its middle as most witnesses do, and always two. So
    the blend follows a level that has moved, and does not follow one member that has broken.
    """
    middle, radius, witness, slope, intercept = np.array(
        [(m.middle, m.radius, m.witness, m.slope, m.intercept) for m in members]
    ).T[..., None]
    scores = clipped(scores, -LARGEST, LARGEST)
    radii = np.abs(scores - middle) / radius
    if np.count_nonzero(beyond := radii > _LEEWAY):
        far = np.flatnonzero(beyond.any(axis=0))
        shown = np.sort(radii[witness[:, 0] > 0][:, far], axis=0)
        reach = _LEEWAY * radius * np.maximum(shown[(len(shown) - 1) // 2], 1)
        scores[:, far] = np.clip(scores[:, far], middle - reach, middle + reach)
    return clipped(slope * scores + intercept, -LARGEST, LARGEST)


def rescale_member_terms(members: Sequence[MemberRange], scores: Array) -> Array:
    middle, radius, witness, slope, intercept = np.array(
        [(m.middle, m.radius, m.witness, m.slope, m.intercept) for m in members]
    ).T[..., None]
    scores = terms.clip(scores, -LARGEST, LARGEST)
    shown = terms.sort((abs(scores - middle) / radius)[witness[:, 0] > 0], axis=0)
    reach = _LEEWAY * radius * terms.maximum(shown[(len(shown) - 1) // 2], 1)
    scores = terms.clip(scores, middle - reach, middle + reach)
    return terms.clip(slope * scores + intercept, -LARGEST, LARGEST)


def members_as_given(sample: BlendRows) -> list[MemberRange]:
    """Each member with its range, and on its own scale."""
    low, high = sample.scores.min(axis=0), sample.scores.max(axis=0)
    radii = np.where(high > low, (high - low) / 2, 1)
    columns = ((low + high) / 2, radii, _witnesses(_likeness_to_truth(sample)[0]))
    rows = zip(*(each.tolist() for each in columns), strict=True)
    return [MemberRange(middle, radius, witness, 1.0, 0.0) for middle, radius, witness in rows]


def fit_members(sample: BlendRows) -> list[MemberRange]:
    """Each member with its range, and with a map to the truth's scale if it is on another."""
    correlations, ratios = _likeness_to_truth(sample)
    slopes = correlations / np.where(ratios > 0, ratios, 1)
    intercepts = sample.mean(sample.truth) - slopes * sample.mean(sample.scores)
    # Medians, because a member that is only now and then far off is on the right scale.
    raw, mapped = (
        np.median(np.abs(scores - sample.truth[:, None]), axis=0)
        for scores in (sample.scores, slopes * sample.scores + intercepts)
    )
    off_scale = raw > 2 * mapped
    if (peers := _witnesses(correlations) & ~off_scale).any():
        # Members that are compared row by row must vary alike.
        slopes = np.sign(correlations) * np.median(ratios[peers]) / np.where(ratios > 0, ratios, 1)
        intercepts = sample.mean(sample.truth) - slopes * sample.mean(sample.scores)
    members = members_as_given(sample)
    for at in np.flatnonzero(off_scale):
        members[at] = replace(members[at], slope=float(slopes[at]), intercept=float(intercepts[at]))
    return members


def without_flat_members(sample: BlendRows) -> BlendRows:
    """Drop members that hardly vary and say little: any weight that mattered would be huge."""
    correlations, ratios = _likeness_to_truth(sample)
    flat = (ratios < _FLAT) & ~_witnesses(correlations)
    return sample.of_members(np.flatnonzero(~flat)) if flat.any() else sample


def _witnesses(correlations: Array) -> Array:
    """Which members follow the truth at least half as closely as the best one does."""
    return np.abs(correlations) >= np.abs(correlations).max() / 2


def _likeness_to_truth(sample: BlendRows) -> tuple[Array, Array]:
    """Each member's correlation with the truth, and its standard deviation over the truth's."""
    truth = sample.truth - sample.mean(sample.truth)
    members = (sample.scores - sample.mean(sample.scores)) * (np.ptp(sample.scores, axis=0) > 0)
    spread = float(np.sqrt(sample.mean(truth**2))) or 1.0
    spreads = np.sqrt(sample.mean(members**2))
    covariances = sample.mean(members * (truth / spread)[:, None])
    return covariances / np.where(spreads > 0, spreads, 1), spreads / spread


@dataclass(frozen=True)
class BoundedLinear(Linear):
    """A weighted sum that neither a broken member nor its own intercept can lead far off."""

    kind = "bounded-linear"
    members: Mapping[str, MemberRange]
    limits: TruthLimits

    def __post_init__(self) -> None:
        check_members(self.members, self.weights)

    def apply(self, data: Predictions) -> Output:
        members = [self.members[name] for name in self.weights]

        def blend(scores: Array) -> Array:
            read = rescale_members(members, (to_logs(scores) if self.log1p else scores).T)
            values = self.combine(read.T)
            return self.limits.hold(from_logs(values) if self.log1p else values, scores)

        return Output(in_blocks(data, self.weights, blend))

    def expression(self, data: Predictions) -> Output:
        members = [self.members[name] for name in self.weights]
        scores = terms.members(data, self.weights)
        read = rescale_member_terms(members, (to_log_terms(scores) if self.log1p else scores).T)
        values = self.combine_terms(read.T)
        values = from_log_terms(values) if self.log1p else values
        return Output(self.limits.hold_terms(values, scores))


def bounded(line: Linear, sample: BlendRows, limits: TruthLimits) -> BoundedLinear:
    """The line, with its members held near their ranges in the sample."""
    members = dict(zip(sample.names, members_as_given(sample), strict=True))
    return BoundedLinear(line.weights, line.intercept, line.log1p, members, limits)
