"""Choose the stages of `tune`, and the method of each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evalkit.choices import one_of
from evalkit.commands.default_metrics import loss_for
from evalkit.commands.fitting.decision_options import (
    DecisionOptions,
)
from evalkit.commands.fitting.members import METHODS, check_blendable
from evalkit.commands.fitting.run import Fitting
from evalkit.errors import InputError
from evalkit.flags import Flag
from evalkit.metrics import Metric, parse_metric
from evalkit.predictions import BINARY, MULTICLASS, Predictions
from evalkit.steps import calibration, decisions
from evalkit.steps.base import Fit, Fitter, chain
from evalkit.steps.blends.default import flexible_blend, has_known_loss
from evalkit.steps.blends.mean import mean_of_all
from evalkit.steps.blends.sample import ignores_levels
from evalkit.steps.blends.selection import SelectionOptions, selector
from evalkit.steps.crossfit import best_of
from evalkit.steps.decisions.goal import Goal
from evalkit.steps.per_column import for_each_target


class StageMethods(NamedTuple):
    """The method that the user named for each stage. None leaves the choice to evalkit."""

    blend: str | None
    calibrate: str | None
    threshold: str | None

    @classmethod
    def parse(
        cls, blend: str | None, calibrate: str | None, threshold: str | None
    ) -> "StageMethods":
        return cls(
            blend and one_of(blend, (*METHODS, "none"), "--blend"),
            calibrate and one_of(calibrate, calibration.CHOICES, "--calibrate"),
            threshold and one_of(threshold, (*decisions.METHODS, "none"), "--threshold"),
        )


def metric_for_members(job: Fitting, options: DecisionOptions) -> Metric:
    """The metric to select members by. It uses no fixed cut, and suits their kind of scores."""
    raw = not all(output.probabilities for output in job.data.models.values())
    unsuited = options.decides or (raw and job.metrics[0].needs == "probabilities")
    return loss_for(job.data) if unsuited else job.loss


def choose_stages(
    job: Fitting,
    methods: StageMethods,
    asked: Sequence[Metric],
    member_metric: Metric,
    goal: Goal | None,
) -> dict[str, Fitter]:
    """The stages that can matter, by name and in order. `goal` is given if the last one decides."""
    blend, calibrate, threshold = methods
    data, seed = job.data, job.seed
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
    if threshold == decisions.BY_ROW and not (calibrate or calibrated) and data.task == BINARY:
        stages["calibrate"] = calibration.SMOOTH
    elif calibrate or (not calibrated and _calibration_matters(asked, data, threshold)):
        blended = data.only(mean_of_all().fit(data).apply(data)) if blends else data
        if linear:
            blended = blended.only(replace(blended.output, probabilities=True))
        stages["calibrate"] = _calibration_stage(calibrate, blended, job.loss, seed)
    if goal:
        goal.check_evidence(data)
        stages["decide"] = _decision_stage(threshold, data, goal, calibrated, seed)
    return {name: stage for name, stage in stages.items() if stage}


def chain_stages(job: Fitting, stages: dict[str, Fitter], methods: StageMethods) -> Fitter:
    """One fitter for all the stages. A calibrator that nobody asked for must earn its place."""
    tuned = chain("tuned", list(stages.values()))
    only_decides = "decide" in stages and all(each.needs == "decisions" for each in job.metrics)
    if only_decides and "calibrate" in stages and not methods.calibrate:
        return _without_idle_calibration(tuned, decisions.untuned(job.data))
    return tuned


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
    """Whether calibration can change a result. It keeps rankings, and a tuned cut undoes it."""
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
        # The blend is already a model on top of the members, so none is stacked on it.
        names = calibration.auto_candidates(data, stackers=False)
        return calibration.automatic(names, data, metric, seed)
    return calibration.calibrator(method, data, metric, seed)


def _decision_stage(
    method: str | None, data: Predictions, goal: Goal, calibrated: bool, seed: int
) -> Fitter:
    if method == "none":
        if goal.constraints:
            raise InputError(
                f"{Flag('--subject-to')} needs a tuned decision. Leave out "
                f"{Flag('--threshold', 'none')}."
            )
        return decisions.untuned(data)
    if method:
        return decisions.decider(method, data, goal)
    return decisions.default_decider(data, goal, calibrated, seed)
