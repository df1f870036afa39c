"""A plain weighted sum that neither a broken member nor its own intercept can lead far off."""

from collections.abc import Mapping
from dataclasses import dataclass

from evalkit.predictions import Array, Output, Predictions
from evalkit.steps.blends.bounds import (
    MemberRange,
    TruthLimits,
    check_members,
    fit_truth_limits,
    members_as_given,
    read_members,
)
from evalkit.steps.blends.ridge import Linear, from_logs, to_logs
from evalkit.steps.blends.signed import BlendRows, in_blocks


@dataclass(frozen=True)
class BoundedLinear(Linear):
    kind = "bounded-linear"
    members: Mapping[str, MemberRange]
    limits: TruthLimits

    def __post_init__(self) -> None:
        check_members(self.members, self.weights)

    def apply(self, data: Predictions) -> Output:
        members = [self.members[name] for name in self.weights]

        def blend(scores: Array) -> Array:
            read = read_members(members, (to_logs(scores) if self.log1p else scores).T)
            values = self.combine(read.T)
            return self.limits.hold(from_logs(values) if self.log1p else values, scores)

        return Output(in_blocks(data, self.weights, blend))


def bounded(line: Linear, sample: BlendRows, data: Predictions) -> BoundedLinear:
    """The line that was fitted on this sample of the data, within the ranges of both."""
    members = dict(zip(sample.names, members_as_given(sample), strict=True))
    limits = fit_truth_limits(data.drop_zero_weights())
    return BoundedLinear(line.weights, line.intercept, line.log1p, members, limits)
