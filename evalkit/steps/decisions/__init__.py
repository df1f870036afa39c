"""From scores to decisions: a threshold, one for each label, cut points, or class multipliers."""

from collections.abc import Callable
from typing import NamedTuple

from evalkit.errors import InputError
from evalkit.metrics.cost import row_prices
from evalkit.predictions import BINARY, MULTICLASS, MULTILABEL, ORDINAL, Predictions
from evalkit.steps.base import Fitter, Step, one_step
from evalkit.steps.crossfit import best_of
from evalkit.steps.decisions import binary, cuts, expected, labels, multipliers
from evalkit.steps.decisions.by_row import by_row_decider
from evalkit.steps.decisions.goal import Goal

BY_ROW = "by-row"
METHODS_OF_ANY_TASK = ("exact", "grid", "nelder-mead", "expected")
METHODS = (*METHODS_OF_ANY_TASK, BY_ROW)


class _Decider(NamedTuple):
    fit: Callable[[Predictions, Goal, str], Step]
    untuned: Callable[[Predictions], Step]
    untuned_name: str
    is_exact: Callable[[Goal], bool]


_BY_TASK = {
    BINARY: _Decider(
        binary.fit_threshold, binary.untuned, "cut at {:g}", lambda goal: goal.on_counts_or_prices
    ),
    MULTILABEL: _Decider(labels.fit_thresholds, labels.untuned, "cut at {:g}", labels.is_exact),
    ORDINAL: _Decider(cuts.fit_cuts, cuts.untuned, "rounding", cuts.is_exact),
    MULTICLASS: _Decider(
        multipliers.fit_multipliers, multipliers.untuned, "top class", lambda goal: False
    ),
}


def _decider_for(data: Predictions, goal: Goal | None = None) -> _Decider:
    """With a score for each grade, cutting the expected grade suits QWK alone."""
    by_class = data.task == ORDINAL and data.has_class_scores()
    return _BY_TASK[
        MULTICLASS if by_class and not (goal and goal.metric.cuts_expected_grade) else data.task
    ]


def decider(method: str, data: Predictions, goal: Goal) -> Fitter:
    """The fitter for a name in METHODS. A limit on a count is meant for all of `data`."""
    if method == "expected":
        return _expected(data, goal)
    if method == BY_ROW:
        return by_row_decider(data, goal)
    learn = _decider_for(data, goal).fit

    def fit(rows: Predictions) -> Step:
        return learn(rows, goal.scaled_to(rows, data).tightened_for(rows), method)

    return one_step(method, fit)


def _expected(data: Predictions, goal: Goal) -> Fitter:
    if reason := expected.why_unsuited(data, goal):
        raise InputError(f"The expected rule {reason}. Use the method exact.")

    def learn(rows: Predictions) -> Step:
        if rows.has_class_scores() and not rows.output.probabilities:
            raise InputError(
                "The expected rule needs probabilities, and these scores leave 0 to 1. Calibrate "
                "them first, as `evalkit tune` does, or use the method exact."
            )
        return expected.fit_expected(rows, goal)

    return one_step("expected", learn)


def default_decider(data: Predictions, goal: Goal, calibrated: bool, seed: int) -> Fitter:
    """`calibrated` says whether an earlier stage fits the scores to the truth."""
    exact = decider("exact", data, goal)
    if goal.constraints or row_prices(goal.metric):
        return exact
    if calibrated and not expected.why_unsuited(data, goal):
        return exact if expected.has_rows_for_a_search(data, goal) else _expected(data, goal)
    shared = one_step("one threshold", lambda rows: labels.fit_shared_threshold(rows, goal))
    candidates = [untuned(data), *[shared] * (data.task == MULTILABEL), exact]
    return best_of("decide", candidates, goal.metric, seed)


def untuned(data: Predictions) -> Fitter:
    """The default decision rule, as a step that a recipe can store."""
    rule = _decider_for(data)
    return one_step(rule.untuned_name.format(binary.untuned_cut(data)), rule.untuned)


def is_exact(data: Predictions, goal: Goal) -> bool:
    """Whether `exact` finds the optimum, rather than trying some cuts, or one at a time."""
    return _decider_for(data, goal).is_exact(goal)
