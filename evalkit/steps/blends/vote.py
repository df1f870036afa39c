"""A weighted vote among members that name one of several classes, and give no scores.

Such a member is read as a score of 1 for the class that it names and 0 for the others. So the
numbers of classes are never averaged, and any weighted mean of these members is a vote too.
"""

from dataclasses import dataclass

import numpy as np

from evalkit.predictions import Array, Output, Predictions
from evalkit.steps import terms
from evalkit.steps.blends.sample import BlendRows
from evalkit.steps.blends.signed import SignedBlend, in_blocks, mix
from evalkit.steps.logistic import LogisticProblem, to_probabilities

_WEIGHT_RIDGE = 15.0
_BIAS_RIDGE = 15.0


@dataclass(frozen=True)
class Vote(SignedBlend):
    """The softmax of each class's intercept plus the weights of the members that name it."""

    kind = "vote"
    intercepts: tuple[float, ...]

    def in_words(self, most: int = 8) -> str:
        return f"vote of {super().in_words(most)}"

    def apply(self, data: Predictions) -> Output:
        def count(named: Array) -> Array:
            return to_probabilities(mix(named, self.weights.values()) + self.intercepts)

        return Output(in_blocks(data, self.weights, count), probabilities=True)

    def expression(self, data: Predictions) -> Output:
        votes = terms.mix(terms.members(data, self.weights), self.weights.values())
        return Output(terms.probabilities(votes + self.intercepts), probabilities=True)


def fit_vote(sample: BlendRows, bias_column: Array) -> Vote:
    """Weights start out equal. Members that err together end up sharing one member's weight."""
    problem = LogisticProblem(sample.truth, sample.weights, sample.scores, bias_column)
    members = len(sample.names)
    tally = sample.scores.mean(axis=-1, keepdims=True)
    equal = LogisticProblem(sample.truth, sample.weights, tally, bias_column).solve(
        np.ones(1), 0.1, _BIAS_RIDGE
    )
    found = problem.solve(np.full(members, equal.shared[0] / members), _WEIGHT_RIDGE, _BIAS_RIDGE)
    weights = dict(zip(sample.names, found.shared.tolist(), strict=True))
    return Vote(weights, tuple(found.own.sum(axis=1).tolist()))
