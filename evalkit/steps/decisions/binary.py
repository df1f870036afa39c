"""One threshold: a row is positive when its score is at least that."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evalkit.metrics.summaries.confusion import Counts
from evalkit.predictions import BINARY, DEFAULT_THRESHOLD, Array, Output, Predictions
from evalkit.steps.base import Step
from evalkit.steps.decisions.goal import Goal
from evalkit.steps.decisions.line import ANYWHERE, UNIT, CutCandidates
from evalkit.steps.pooling import by_score

# Places scored at once: the formula's temporary arrays then stay in the processor's cache.
_CHUNK = 1 << 15


@dataclass(frozen=True)
class Threshold(Step):
    kind = "threshold"
    threshold: float

    def apply(self, data: Predictions) -> Output:
        if data.task != BINARY:
            raise ValueError("a threshold is for a binary task")
        output = data.output
        decisions = (output.scores >= self.threshold).view(np.int8)
        return Output(output.scores, decisions, output.probabilities)


def untuned(data: Predictions) -> Threshold:
    return Threshold(DEFAULT_THRESHOLD)


def binary_line(data: Predictions, merit: Callable[[Counts], Array]) -> CutCandidates:
    """The confusion counts at every distinct score, from one sort."""
    levels, weight, positives = by_score(data.output.scores, data.truth, data.weights)
    tn, tp, fn, fp = cells = np.empty((4, len(levels) + 1))
    weight -= positives
    for under, over, amounts in ((tn, fp, weight), (fn, tp, positives)):
        under[0] = 0
        np.cumsum(amounts, out=under[1:])
        np.subtract(under[-1], under, out=over)
    chunks = (cells[:, at : at + _CHUNK] for at in range(0, len(tn), _CHUNK))
    merits = np.concatenate([merit(Counts.binary(chunk)) for chunk in chunks])
    bounds = UNIT if data.output.probabilities else ANYWHERE
    return CutCandidates(levels, levels, merits, lambda places: fn[places] + fp[places], bounds)


def starts(data: Predictions) -> tuple[float, ...]:
    """From 0.5 alone, Nelder-Mead often stays where no row is positive."""
    rate = np.average(data.truth, weights=data.weights)
    return DEFAULT_THRESHOLD, float(np.quantile(data.output.scores, 1 - rate))


def choose(line: CutCandidates, data: Predictions, method: str) -> float:
    return line.choose(method, starts(data) if method == "nelder-mead" else ())


def fit_threshold(data: Predictions, goal: Goal, method: str) -> Threshold:
    return Threshold(choose(binary_line(data, goal.merits), data, method))
