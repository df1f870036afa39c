"""What each stage of a chain adds to the best single model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalkit.evaluation.fitting.best_single import member_of
from evalkit.evaluation.fitting.fitted_method import FittedMethod
from evalkit.metrics import Metric
from evalkit.results import CANDIDATE
from evalkit.sections import Ladder, StageScore
from evalkit.steps.base import Fit


def ladder(
    best_single: FittedMethod, selected: FittedMethod, stages: Sequence[str], metric: Metric
) -> Ladder:
    """A rung for each stage that changes the recipe's output."""
    prefixes = [_first_stages(selected, count) for count in range(1, len(stages) + 1)]
    rungs: list[tuple[str, str, FittedMethod]] = []
    for stage, fit, before, after in zip(
        stages, selected.fit.stages, [best_single, *prefixes], prefixes, strict=False
    ):
        if not _same_output(before, after):
            rungs.append((stage, fit.method, after))
        elif rungs:
            # Some folds may have used a stage that the recipe leaves out, which must still count.
            rungs[-1] = (*rungs[-1][:2], after)

    value = best_single.held_out.measure(metric).value
    scores = [StageScore(best_single.name, member_of(best_single), value, None)]
    for stage, method, reached in rungs:
        previous, value = value, reached.held_out.measure(metric).value
        change = None if value is None or previous is None else value - previous
        scores.append(StageScore(stage, method, value, change))
    return Ladder(scores)


def _same_output(before: FittedMethod, after: FittedMethod) -> bool:
    data, old, new = after.data, before.in_sample, after.in_sample
    if new.decisions is None:
        return np.array_equal(old.scores, new.scores)
    has_default = old.probabilities or not data.has_class_scores()
    return has_default and np.array_equal(data.decisions(old), new.decisions)


def _first_stages(chain: FittedMethod, count: int) -> FittedMethod:
    if count == len(chain.fit.stages):
        return chain

    def shortened(fit: Fit) -> Fit:
        return Fit(fit.method, tuple(step for stage in fit.stages[:count] for step in stage.steps))

    folds = [replace(fold, fit=shortened(fold.fit)) for fold in chain.folds]
    return FittedMethod(chain.name, CANDIDATE, chain.data, shortened(chain.fit), folds)
