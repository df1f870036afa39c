"""The ladder of `tune`: what each stage adds to the best single model."""

from dataclasses import replace

from evalkit.evaluation.fitting import FittedMethod
from evalkit.metrics import Metric
from evalkit.results import CANDIDATE
from evalkit.sections import Ladder, StageScore
from evalkit.steps.base import Fit


def ladder(
    best_single: FittedMethod, selected: FittedMethod, stages: list[str], metric: Metric
) -> Ladder:
    """Score the chain cut short after each stage, from the fits that it already has."""
    value = best_single.held_out.measure(metric).value
    scores = [StageScore(best_single.name, str(best_single.fit.path[0].member), value, None)]
    for count, stage in enumerate(stages, 1):
        folds = [replace(fold, fit=_first_stages(fold.fit, count)) for fold in selected.folds]
        fit = _first_stages(selected.fit, count)
        shortened = FittedMethod(stage, CANDIDATE, selected.data, fit, folds)
        previous, value = value, shortened.held_out.measure(metric).value
        change = None if value is None or previous is None else value - previous
        scores.append(StageScore(stage, fit.method, value, change))
    return Ladder(scores)


def _first_stages(fit: Fit, count: int) -> Fit:
    steps = tuple(step for stage in fit.stages[:count] for step in stage.steps)
    return Fit(fit.stages[count - 1].method, steps)
