"""The weighted mean of several models: soft voting."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from evalkit.errors import listed
from evalkit.predictions import Output, Predictions
from evalkit.steps import terms
from evalkit.steps.base import Fitter, Step, one_step


@dataclass(frozen=True)
class Blend(Step):
    kind = "blend"
    weights: Mapping[str, float]

    def __post_init__(self) -> None:
        shares = self.weights.values()
        if abs(sum(shares) - 1) > 1e-6 or min(shares) <= 0:
            raise ValueError("a blend's weights must be positive and sum to 1")

    @classmethod
    def of(cls, votes: Mapping[str, float], order: Iterable[str]) -> "Blend":
        total = sum(votes.values())
        return cls({name: votes[name] / total for name in order if votes.get(name)})

    @property
    def member_weights(self) -> Mapping[str, float]:
        return self.weights

    def in_words(self, most: int = 8) -> str:
        weights = sorted(self.weights.items(), key=lambda item: -item[1])
        equal = weights[0][1] == weights[-1][1]
        return listed((name if equal else f"{name} {w:.2f}" for name, w in weights), most, str)

    def apply(self, data: Predictions) -> Output:
        outputs = [data.models[name] for name in self.weights]
        # Equal weights divide once, so that a mean such as 0.5 comes out exactly.
        equal = len(set(self.weights.values())) == 1
        scores = np.zeros(outputs[0].scores.shape)
        for output, weight in zip(outputs, self.weights.values(), strict=True):
            scores += output.scores if equal else weight * output.scores
        if equal:
            scores /= len(outputs)
        probabilities = all(output.probabilities for output in outputs)
        return Output(np.minimum(scores, 1) if probabilities else scores, None, probabilities)

    def expression(self, data: Predictions) -> Output:
        members, weights = terms.members(data, self.weights), self.weights.values()
        scores = members.mean(axis=-1) if len(set(weights)) == 1 else terms.mix(members, weights)
        probabilities = all(data.models[name].probabilities for name in self.weights)
        return Output(terms.minimum(scores, 1) if probabilities else scores, None, probabilities)


def mean_of_all(name: str = "mean") -> Fitter:
    return one_step(name, lambda data: Blend.of(dict.fromkeys(data.models, 1), data.models))
