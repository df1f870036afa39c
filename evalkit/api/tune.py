"""Blend, calibrate and decide, cross-fitted as one chain."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Unpack

from evalkit.errors import InputError, one_of
from evalkit.evaluation import prune
from evalkit.evaluation.deciding import DecisionOptions, check_constraints, search_notices
from evalkit.evaluation.fitting import FitResult, FittedMethod, Fitting, ensemble_details
from evalkit.metrics import Metric, distinct, parse_metric
from evalkit.options import Folding, Names, ReadOptions, read_options
from evalkit.predictions import MULTICLASS, Predictions
from evalkit.reading import Inputs, ReadRequirements, read
from evalkit.results import CANDIDATE
from evalkit.stats.gates import Amounts
from evalkit.steps import calibration, decisions
from evalkit.steps.base import Fit, Fitter, chain
from evalkit.steps.blend import mean_of_all
from evalkit.steps.choosing import best_of
from evalkit.steps.decisions.goal import Goal
from evalkit.steps.selection import SelectionOptions, selector


def tune(
    predictions: Inputs,
    metrics: Names | None = None,
    *,
    blend: str | None = None,
    calibrate: str | None = None,
    threshold: str | None = None,
    subject_to: Names | None = None,
    confidence: float | None = None,
    cost: Amounts | None = None,
    require: Names | None = None,
    folds: int | None = None,
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> FitResult:
    """Fit the stages that can matter for the first metric, refitting them all inside each fold.

    Left alone, a stage tries its usual method (caruana, auto, exact) and changes nothing unless
    that helps. Naming a method pins it, and "none" skips the stage. Raises InputError on bad input.
    """
    blend = blend and one_of(blend, (*prune.METHODS, "none"), "--blend")
    calibrate = calibrate and one_of(calibrate, calibration.CHOICES, "--calibrate")
    threshold = threshold and one_of(threshold, (*decisions.METHODS, "none"), "--threshold")
    folding, wishes = (
        Folding(folds, seed),
        DecisionOptions.parse(metrics, require, subject_to, confidence, cost),
    )
    decides = bool(wishes.asked) and wishes.asked[0].needs == "decisions"
    needs = ReadRequirements(
        wishes.mentioned, fitting=True, raw_scores=calibrate != "none", cuts=decides
    )
    reading = read(predictions, *read_options(options), needs)
    asked = wishes.asked or [prune.loss_for(reading.data)]
    job = Fitting("tune", reading, distinct(asked + wishes.mentioned), folding)
    data, metric = job.data, asked[0]
    tuned = threshold not in (None, "none") or wishes.constraints or confidence is not None
    goal = wishes.goal(metric) if decides or tuned else None

    # Members are never judged at a fixed cut, nor raw scores as probabilities.
    raw = not all(output.probabilities for output in data.models.values())
    member_metric = (
        prune.loss_for(data) if decides or (raw and metric.needs == "probabilities") else metric
    )
    job.notices += prune.check_blendable(data, member_metric)
    wish = SelectionOptions(member_metric, seed=seed)
    stages = {"blend": _blend_stage(blend, calibrate, data, wish)}
    blended = data.only(mean_of_all().fit(data).apply(data)) if stages["blend"] else data
    if calibrate or _calibration_matters(asked, data, threshold):
        stages["calibrate"] = _calibration_stage(calibrate, blended, metric, seed)
    if goal:
        goal.check_evidence(data)
        stages["decide"] = _decision_stage(threshold, data, goal, seed)
    used = {name: stage for name, stage in stages.items() if stage}

    selected = job.select(chain("tuned", list(used.values())))
    if goal:
        method = threshold if threshold in decisions.METHODS else "exact"
        job.notices += check_constraints(goal, method, selected)
        job.notices += search_notices(threshold or "exact", data, goal)
    nothing = [mean_of_all()] + ([decisions.untuned(data)] if goal else [])
    baseline = job.baseline(chain("mean" if len(data.models) > 1 else "as given", nothing))
    # The ladder starts from the model that looks best on the metric that it shows.
    alone = wish if raw else replace(wish, metric=metric)
    rungs = [job.candidate(selector("best single", alone), selected), *_rungs(selected, list(used))]
    details: dict[str, Any] = {"ladder": list(_ladder(rungs, metric))}
    if "blend" in used:
        details |= ensemble_details(selected.fit, selected.folds, data.models)
        details["blend_metric"] = member_metric.name
    return job.result(
        selected, baseline, rungs[:1], asked=asked, rules=wishes.rules, details=details
    )


def _blend_stage(
    method: str | None, calibrate: str | None, data: Predictions, wish: SelectionOptions
) -> Fitter | None:
    stacks = calibrate in calibration.METHODS and calibration.METHODS[calibrate].stacks
    if len(data.models) == 1 or (stacks and method in (None, "none")):
        return None
    if method is None:
        candidates = [mean_of_all(), selector("best single", wish), selector("caruana", wish)]
        return best_of("blend", candidates, wish.metric, wish.seed)
    return mean_of_all() if method == "none" else selector(method, wish)


def _calibration_matters(
    metrics: Sequence[Metric], data: Predictions, threshold: str | None
) -> bool:
    """A rising map changes no ranking, and nothing that a tuned threshold would not undo."""
    undone = threshold != "none" and data.task != MULTICLASS
    decides = metrics[0].needs == "decisions" and not undone
    return data.has_class_scores() and (decides or any(m.needs == "probabilities" for m in metrics))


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


def _decision_stage(method: str | None, data: Predictions, goal: Goal, seed: int) -> Fitter:
    if method == "none":
        if goal.constraints:
            raise InputError("--subject-to needs a tuned decision. Leave out --threshold none.")
        return decisions.untuned(data)
    tuned = decisions.decider(method or "exact", data, goal)
    if method or goal.constraints:
        return tuned
    return best_of("decide", [decisions.untuned(data), tuned], goal.metric, seed)


def _rungs(selected: FittedMethod, stages: list[str]) -> Iterator[FittedMethod]:
    """The chain cut short after each stage, from the fits that it already has."""

    def up_to(fit: Fit, count: int) -> Fit:
        steps = tuple(step for stage in fit.stages[:count] for step in stage.steps)
        return Fit(fit.stages[count - 1].method, steps)

    for count, name in enumerate(stages, 1):
        folds = [replace(fold, fit=up_to(fold.fit, count)) for fold in selected.folds]
        yield FittedMethod(name, CANDIDATE, selected.data, up_to(selected.fit, count), folds)


def _ladder(rungs: list[FittedMethod], metric: Metric) -> Iterator[dict[str, Any]]:
    previous = None
    for at, rung in enumerate(rungs):
        value = rung.held_out.measure(metric).value
        yield {
            "stage": rung.name,
            "method": rung.fit.method if at else rung.fit.path[0].member,
            "value": value,
            "change": None if value is None or previous is None else value - previous,
        }
        previous = value
