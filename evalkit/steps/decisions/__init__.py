"""From scores to decisions: a threshold, one for each label, cut points, or class multipliers."""

from collections.abc import Callable
from typing import NamedTuple

from evalkit.predictions import BINARY, MULTICLASS, MULTILABEL, ORDINAL, Predictions
from evalkit.steps.base import Fit, Fitter, Step, one_step
from evalkit.steps.decisions import binary, cuts, labels, multipliers
from evalkit.steps.decisions.goal import Goal

METHODS = ("exact", "grid", "nelder-mead")


class _Decider(NamedTuple):
    fit: Callable[[Predictions, Goal, str], Step]
    untuned: Callable[[Predictions], Step]
    untuned_name: str
    is_exact: Callable[[Goal], bool]


_BY_TASK = {
    BINARY: _Decider(binary.fit_threshold, binary.untuned, "cut at 0.5", lambda goal: True),
    MULTILABEL: _Decider(labels.fit_thresholds, labels.untuned, "cut at 0.5", labels.is_exact),
    ORDINAL: _Decider(cuts.fit_cuts, cuts.untuned, "rounding", cuts.is_exact),
    MULTICLASS: _Decider(
        multipliers.fit_multipliers, multipliers.untuned, "top class", lambda goal: False
    ),
}


def decider(method: str, task: str, goal: Goal) -> Fitter:
    """The fitter for a name in METHODS."""
    learn = _BY_TASK[task].fit
    return Fitter(method, lambda data: Fit(method, (learn(data, goal.on(data), method),)))


def untuned(task: str) -> Fitter:
    """Doing nothing, as a step that a recipe can store."""

    def learn(data: Predictions) -> Step:
        by_class = task == ORDINAL and data.output.scores.ndim == 2
        return _BY_TASK[MULTICLASS if by_class else task].untuned(data)

    return one_step(_BY_TASK[task].untuned_name, learn)


def is_exact(task: str, goal: Goal) -> bool:
    """Whether `exact` finds the optimum, rather than ascending one coordinate at a time."""
    return _BY_TASK[task].is_exact(goal)
