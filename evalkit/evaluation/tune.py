"""Choose the stages of `tune`, and cross-fit them as one chain."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evalkit.errors import InputError, one_of
from evalkit.evaluation.conformal import check_coverable, fit_regions
from evalkit.evaluation.decision_options import DecisionOptions, check_constraints, search_notices
from evalkit.evaluation.default_metrics import decision_metrics, loss_for
from evalkit.evaluation.ensemble import METHODS, check_blendable, search_sections
from evalkit.evaluation.fitting import FitResult, Fitting
from evalkit.evaluation.ladder import ladder
from evalkit.evaluation.result_parts import facts_of
from evalkit.metrics import Metric, distinct, parse_metric
from evalkit.options import Covering, Folding
from evalkit.predictions import MULTICLASS, Predictions
from evalkit.reading import Reading
from evalkit.results import Section
from evalkit.steps import calibration, decisions
from evalkit.steps.base import Fit, Fitter, chain
from evalkit.steps.best_of import best_of
from evalkit.steps.blend import mean_of_all
from evalkit.steps.decisions.goal import Goal
from evalkit.steps.linear.fitters import flexible_blend, has_known_loss
from evalkit.steps.linear.levels import ignores_levels
from evalkit.steps.selection import SelectionOptions, selector
from evalkit.steps.targets import for_each_target

_NO_COVERAGE = Covering()


def stage_methods(
    blend: str | None, calibrate: str | None, threshold: str | None
) -> tuple[str | None, str | None, str | None]:
    """The method that each of these words spells."""
    return (
        blend and one_of(blend, (*METHODS, "none"), "--blend"),
        calibrate and one_of(calibrate, calibration.CHOICES, "--calibrate"),
        threshold and one_of(threshold, (*decisions.METHODS, "none"), "--threshold"),
    )


def tune_chain(
    reading: Reading,
    blend: str | None,
    calibrate: str | None,
    threshold: str | None,
    options: DecisionOptions,
    folding: Folding,
    covering: Covering = _NO_COVERAGE,
) -> FitResult:
    """A stage's method is None when the user left the choice to evalkit."""
    tuned = threshold not in (None, "none") or options.constraints or options.confidence is not None
    if tuned and not options.asked:
        options = replace(options, asked=decision_metrics(reading.data.task)[:1])
    asked = options.asked or [loss_for(reading.data)]
    job = Fitting("tune", reading, distinct(asked + options.mentioned), folding)
    data, metric, seed = job.data, asked[0], folding.seed
    check_coverable(data, covering, options.rules)
    goal = options.goal(metric) if options.decides or tuned else None

    # Members are never judged at a fixed cut, nor raw scores as probabilities.
    raw = not all(output.probabilities for output in data.models.values())
    unsuited = options.decides or (raw and metric.needs == "probabilities")
    member_metric = loss_for(data) if unsuited else job.loss
    search = SelectionOptions(member_metric, seed=seed)
    about_scales = check_blendable(data, member_metric)
    stacks = calibrate in calibration.METHODS and calibration.METHODS[calibrate].stacks
    # Even for a single model, a linear blend has a slope and an intercept to fit.
    blends = (len(data.models) > 1 or blend == "linear") and not (
        stacks and blend in (None, "none")
    )
    # A linear blend puts its members on one scale.
    linear = blends and (blend == "linear" or (not blend and has_known_loss(member_metric, data)))
    job.notices += [] if linear else about_scales
    calibrated = linear and not ignores_levels(member_metric, data)

    stages = {"blend": for_each_target(_blend_stage(blend, data, search)) if blends else None}
    if calibrate or (not calibrated and _calibration_matters(asked, data, threshold)):
        blended = data.only(mean_of_all().fit(data).apply(data)) if blends else data
        if linear:
            blended = blended.only(replace(blended.output, probabilities=True))
        stages["calibrate"] = _calibration_stage(calibrate, blended, job.loss, seed)
    if goal:
        goal.check_evidence(data)
        stages["decide"] = _decision_stage(threshold, data, goal, calibrated, seed)
    used = {name: stage for name, stage in stages.items() if stage}

    tuned_chain = chain("tuned", list(used.values()))
    only_decides = all(each.needs == "decisions" for each in job.metrics)
    if goal and only_decides and "calibrate" in used and not calibrate:
        tuned_chain = _without_idle_calibration(tuned_chain, decisions.untuned(data))
    selected = job.select(tuned_chain)
    if goal:
        method = threshold if threshold in decisions.METHODS else "exact"
        job.notices += check_constraints(goal, method, selected)
        job.notices += search_notices(selected.fit.stages[-1].method, data, goal)
    doing_nothing = [mean_of_all()] + ([decisions.untuned(data)] if goal else [])
    baseline = job.baseline(chain("mean" if len(data.models) > 1 else "as given", doing_nothing))
    has_probabilities = any(output.probabilities for output in data.models.values())
    best_single = job.best_single(selected, job.loss if has_probabilities else member_metric)
    sections: list[Section[Any]] = [ladder(best_single, selected, list(used), metric)]
    sections += search_sections(selected) if "blend" in used else []
    result = job.result(
        selected,
        baseline,
        best_single=best_single,
        asked=asked,
        rules=options.rules,
        constraints=options.constraints,
        sections=sections,
        regions=fit_regions(tuned_chain, selected, covering, seed),
    )
    return replace(result, blend_metric=facts_of(member_metric)) if "blend" in used else result


def _blend_stage(method: str | None, data: Predictions, search: SelectionOptions) -> Fitter:
    if method:
        return mean_of_all() if method == "none" else selector(method, search)
    flexible = flexible_blend(search.metric, data, search.seed)
    if has_known_loss(search.metric, data):
        return flexible
    # No loss is known to serve this metric, so held-out folds choose. A search on the metric
    # overfits few rows or groups, so near ties go to the linear blend.
    candidates = [flexible, selector("caruana", search)]
    return best_of("blend", candidates, search.metric, search.seed)


def _calibration_matters(
    metrics: Sequence[Metric], data: Predictions, threshold: str | None
) -> bool:
    """A rising map changes no ranking, and nothing that a tuned threshold would not undo."""
    undone = threshold not in ("none", "expected") and data.task != MULTICLASS
    decides = metrics[0].needs == "decisions" and not undone
    return data.has_class_scores() and (decides or any(m.needs == "probabilities" for m in metrics))


def _without_idle_calibration(tuned: Fitter, default_rule: Fitter) -> Fitter:
    """Leave out a calibrator that is followed by the default rule and changes no decision."""

    def fit(data: Predictions) -> Fit:
        full = tuned.fit(data)
        *earlier, calibrator, rule = full.stages
        if rule.steps != default_rule.fit(data).steps or not calibrator.steps:
            return full
        stages = (*earlier, Fit("none"), rule)
        steps = tuple(step for stage in stages for step in stage.steps)
        short = replace(full, steps=steps, stages=stages)
        same = np.array_equal(data.decisions(short.apply(data)), data.decisions(full.apply(data)))
        return short if same else full

    return Fitter(tuned.name, fit)


def _calibration_stage(
    method: str | None, data: Predictions, metric: Metric, seed: int
) -> Fitter | None:
    if method == "none":
        return None
    metric = metric if metric.needs == "probabilities" else parse_metric("logloss")
    if method is None:
        # The blend already is a second level.
        names = calibration.auto_candidates(data, stackers=False)
        return calibration.automatic(names, data, metric, seed)
    return calibration.calibrator(method, data, metric, seed)


def _decision_stage(
    method: str | None, data: Predictions, goal: Goal, calibrated: bool, seed: int
) -> Fitter:
    if method == "none":
        if goal.constraints:
            raise InputError("--subject-to needs a tuned decision. Leave out --threshold none.")
        return decisions.untuned(data)
    if method:
        return decisions.decider(method, data, goal)
    return decisions.default_decider(data, goal, calibrated, seed)
