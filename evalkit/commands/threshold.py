"""Where do I cut? Tune one model's decisions, and judge them against the untuned ones."""

from collections.abc import Iterator
from dataclasses import replace

from evalkit.choices import one_of
from evalkit.commands.default_metrics import decision_metrics
from evalkit.commands.fitting.decision_options import (
    DecisionOptions,
    check_constraints,
    search_notices,
)
from evalkit.commands.fitting.methods import FittedMethod
from evalkit.commands.fitting.options import ThresholdOptions
from evalkit.commands.fitting.run import FitResult, Fitting
from evalkit.commands.inputs import read_predictions
from evalkit.commands.public import takes
from evalkit.errors import InputError, listed
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.metrics import Scorer, distinct
from evalkit.metrics.cost import row_prices
from evalkit.options import Folding, part
from evalkit.predictions import Predictions
from evalkit.reading import Reading, ReadRequirements
from evalkit.steps import calibration, decisions
from evalkit.steps.base import Fitter, chain
from evalkit.steps.decisions.goal import Goal


@takes(ThresholdOptions)
def threshold(options: ThresholdOptions) -> FitResult:
    """Tune one model's decisions for the first metric, and judge that on held-out folds.

    That is a threshold (binary), one for each label (multilabel), cut points (ordinal) or class
    multipliers (multiclass). `method="by-row"` calibrates, and flags each row for which that is
    cheaper at its own prices in `cost`. Raises InputError on bad input.

    Example:
        >>> import evalkit
        >>> y, p = [0, 0, 1, 1] * 25, [0.1, 0.2, 0.3, 0.4] * 25
        >>> fit = evalkit.threshold(y_true=y, y_pred=p, metrics="f1")
        >>> fit.value("f1"), fit.recipe.predict([0.15, 0.35]).tolist()
        (1.0, [0, 1])
    """
    method, folding = one_of(options.method, decisions.METHODS, "--method"), part(options, Folding)
    decision = DecisionOptions.of(options)
    if decision.asked:
        # Before any reading, this refuses a metric that no threshold changes.
        decision.goal(decision.asked[0])
    needs = ReadRequirements(decision.mentioned, fitting=True, cuts=True)
    reading = read_predictions(options, needs)
    return _tune_decisions(reading, method, decision, folding)


def _tune_decisions(
    reading: Reading, method: str, options: DecisionOptions, folding: Folding
) -> FitResult:
    usual, models = decision_metrics(reading.data.task), reading.data.models
    if len(models) > 1:
        raise InputError(
            f"threshold takes one model, and there are {len(models)}: {listed(models)}. Pick one "
            f"with {Flag('--y-pred')}, or blend them first with `evalkit tune`."
        )
    shown = options.asked or usual
    goal = options.goal(shown[0])
    goal.check_evidence(reading.data)

    job = Fitting("threshold", reading, distinct(shown + options.mentioned), folding)
    selected = job.select(_fitter(method, job.data, goal))
    job.notices += check_constraints(goal, method, selected)
    job.notices += search_notices(method, job.data, goal)
    solvable = decisions.is_exact(job.data, goal)
    candidates, shortfall = [], None
    if method != "exact" and solvable:
        candidates = [job.candidate(decisions.decider("exact", job.data, goal), selected)]
        best, found = (
            Scorer(job.data, each.in_sample).value(goal.metric) for each in (*candidates, selected)
        )
        # A rule by row is no cut, so the best cut is not its optimum.
        shortfall = None if method == decisions.BY_ROW else float(abs(best - found))
    if method == "exact" and row_prices(goal.metric):
        by_row = job.candidate(_fitter(decisions.BY_ROW, job.data, goal), selected)
        candidates.append(by_row)
        job.notices += _saving_notice(selected, by_row, goal)
    baseline = job.baseline(decisions.untuned(job.data))
    asked = options.asked or shown[:1]
    result = job.result(
        selected,
        baseline,
        candidates,
        asked=asked,
        rules=options.rules,
        constraints=goal.constraints,
    )
    return replace(result, exact=method == "exact" and solvable, short_of_exact=shortfall)


def _fitter(method: str, data: Predictions, goal: Goal) -> Fitter:
    rule = decisions.decider(method, data, goal)
    return chain(method, [calibration.SMOOTH, rule]) if method == decisions.BY_ROW else rule


def _saving_notice(cut: FittedMethod, by_row: FittedMethod, goal: Goal) -> Iterator[Notice]:
    """Say what by-row would save, if it keeps the constraints and saves anything."""
    ours, theirs = (each.held_out.measure(goal.metric).value for each in (cut, by_row))
    fitted = by_row.data.only(by_row.in_sample).drop_zero_weights()
    if ours is None or theirs is None or theirs >= ours:
        return
    if goal.tightened_for(fitted).is_met_by(fitted, fitted.output):
        share = f", or {1 - theirs / ours:.1%}" if theirs >= 0 else ""
        yield Notice(
            "cheaper_by_row",
            f"{Flag('--method', 'by-row')} would save {ours - theirs:.4g} a row{share}, "
            f"{'on held-out folds' if cut.folds else 'in sample'}: a cost of {theirs:.4g} against "
            f"{ours:.4g}. It weighs each row's own prices, so new rows would need "
            f"{listed(by_row.fit.steps[-1].columns_read)}.",
        )
