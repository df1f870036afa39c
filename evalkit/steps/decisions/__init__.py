"""From scores to decisions: a threshold, one for each label, cut points, or class multipliers."""

from collections.abc import Callable
from typing import NamedTuple

from evalkit.predictions import BINARY, MULTICLASS, MULTILABEL, ORDINAL, Predictions
from evalkit.steps.base import Fitter, Step, one_step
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


def _decider_for(data: Predictions, goal: Goal | None = None) -> _Decider:
    """With a score for each grade, cutting the expected grade suits QWK alone."""
    by_class = data.task == ORDINAL and data.has_class_scores()
    return _BY_TASK[
        MULTICLASS if by_class and not (goal and goal.metric.name == "qwk") else data.task
    ]


def decider(method: str, data: Predictions, goal: Goal) -> Fitter:
    """The fitter for a name in METHODS. A limit on a count is meant for all of `data`."""
    learn = _decider_for(data, goal).fit
    return one_step(method, lambda rows: learn(rows, goal.share(rows, data).on(rows), method))


def untuned(data: Predictions) -> Fitter:
    """The default decision rule, as a step that a recipe can store."""
    return one_step(_decider_for(data).untuned_name, _decider_for(data).untuned)


def is_exact(data: Predictions, goal: Goal) -> bool:
    """Whether `exact` finds the optimum, rather than ascending one coordinate at a time."""
    return _decider_for(data, goal).is_exact(goal)
