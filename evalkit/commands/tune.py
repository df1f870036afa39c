"""Blend, calibrate and decide, cross-fitted as one chain."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evalkit.commands.default_metrics import decision_metrics, loss_for
from evalkit.commands.fitting.claims import gains_over
from evalkit.commands.fitting.conformal import check_coverable, fit_regions, of_intervals
from evalkit.commands.fitting.decision_options import (
    DecisionOptions,
    check_constraints,
    search_notices,
)
from evalkit.commands.fitting.leaking_folds import safe_methods
from evalkit.commands.fitting.members import ablations, members_to_ablate, search_sections
from evalkit.commands.fitting.methods import FittedMethod, member_of, only_member
from evalkit.commands.fitting.options import TuneOptions
from evalkit.commands.fitting.quantile_blend import blend_quantiles, quantile_metrics
from evalkit.commands.fitting.run import FitResult, Fitting
from evalkit.commands.fitting.stages import (
    StageMethods,
    chain_stages,
    choose_stages,
    metric_for_members,
)
from evalkit.commands.inputs import read_predictions
from evalkit.commands.public import takes
from evalkit.commands.result import facts_of
from evalkit.errors import InputError, quoted
from evalkit.findings import BEST_SINGLE, CANDIDATE, Notice, Section
from evalkit.flags import Flag
from evalkit.metrics import Metric, distinct
from evalkit.metrics.regions import REGION_METRICS
from evalkit.options import Covering, Folding, part, split_names
from evalkit.reading import Reading, ReadRequirements
from evalkit.sections import Ladder, StageScore
from evalkit.steps import calibration, decisions
from evalkit.steps.base import Fit, Fitter, chain
from evalkit.steps.blends.mean import mean_of_all
from evalkit.steps.blends.quantiles import quantile_blender
from evalkit.steps.blends.selection import SelectionOptions

_NO_COVERAGE = Covering()


@takes(TuneOptions)
def tune(options: TuneOptions) -> FitResult:
    """Fit the stages that can matter for the first metric, refitting them all inside each fold.

    Left alone, a stage tries its usual method (caruana, auto, exact) and changes nothing unless
    that helps. Naming a method pins it, and "none" skips the stage. Raises InputError on bad input.

    Example:
        >>> import evalkit
        >>> members = {"shy": [0.1, 0.2, 0.3, 0.4] * 25, "noise": [0.6, 0.4, 0.4, 0.6] * 25}
        >>> fit = evalkit.tune(y_true=[0, 0, 1, 1] * 25, y_pred=members, metrics="f1")
        >>> fit.value("f1")
        1.0
        >>> fit.recipe.predict({"shy": [0.1, 0.4], "noise": [0.6, 0.6]}).tolist()
        [0, 1]
    """
    methods = StageMethods.parse(options.blend, options.calibrate, options.threshold)
    folding, covering = part(options, Folding), part(options, Covering)
    decision = DecisionOptions.of(options, REGION_METRICS)
    cuts = decision.decides or bool(decision.constraints)
    needs = ReadRequirements(
        decision.mentioned, fitting=True, raw_scores=methods.calibrate != "none", cuts=cuts
    )
    reading = read_predictions(options, needs)
    ablate = split_names(options.ablate)
    if asked := quantile_metrics(decision.asked, reading.data):
        if decision.constraints or {methods.calibrate, methods.threshold} - {None, "none"}:
            raise InputError(
                f"Quantiles are only blended. Leave out {Flag('--calibrate')}, "
                f"{Flag('--threshold')} and {Flag('--subject-to')}."
            )
        search = SelectionOptions(asked[0], seed=folding.seed)
        fitter = quantile_blender(methods.blend, search)
        rules = decision.rules
        return blend_quantiles("tune", reading, fitter, asked, rules, folding, covering, ablate)
    return tune_chain(reading, methods, decision, folding, covering, ablate)


def tune_chain(
    reading: Reading,
    methods: StageMethods,
    options: DecisionOptions,
    folding: Folding,
    covering: Covering = _NO_COVERAGE,
    ablate: Sequence[str] = (),
) -> FitResult:
    """Fit and judge the chain on rows that are already read. The estimators start here."""
    threshold = methods.threshold
    names_rule = (
        threshold not in (None, "none") or options.constraints or options.confidence is not None
    )
    if names_rule and not options.asked:
        options = replace(options, asked=decision_metrics(reading.data.task)[:1])
    if not options.asked and reading.data.has_only_votes():
        options = replace(options, asked=[loss_for(reading.data)])
    asked = options.asked or [loss_for(reading.data)]
    # A lone model that nothing changes keeps its own bounds, for --coverage to repair.
    repairs = covering.coverage is not None and len(reading.data.models) == 1 and not names_rule
    repairs &= methods.blend != "linear"
    later = of_intervals([each for each in options.mentioned if each != asked[0]], covering)
    metrics = [each for each in distinct(asked + options.mentioned) if each not in later]
    job = Fitting("tune", reading, metrics, folding, keeps_spread=repairs)
    methods, about_folds = safe_methods(methods, reading.data)
    job.notices += about_folds
    data, metric, seed = job.data, asked[0], folding.seed
    check_coverable(data, covering, options.rules)
    goal = options.goal(metric) if options.decides or names_rule else None

    member_metric = metric_for_members(job, options)
    stages = choose_stages(job, methods, asked, member_metric, goal)
    ablated = members_to_ablate(ablate, data)
    tuned_chain = chain_stages(job, stages, methods)
    selected = job.select(tuned_chain)

    # A member on its own is not calibrated, so a search finds its cut.
    cut = stages.get("decide")
    if goal and threshold != "none":
        cut = decisions.decider("exact", data, goal)
    doing_nothing = [mean_of_all()] + ([decisions.untuned(data)] if goal else [])
    baseline = job.baseline(chain("mean" if len(data.models) > 1 else "as given", doing_nothing))
    has_probabilities = any(output.probabilities for output in data.models.values())
    best_single = job.best_single(
        job.loss if has_probabilities else member_metric, cut if len(data.models) > 1 else None
    )

    if "blend" in stages and not methods.blend:
        single = only_member(member_of(best_single), member_metric)
        fallbacks = [
            (baseline, _stages_of_rival(stages, methods, doing_nothing, bool(options.constraints))),
            (best_single, _stages_of_rival(stages, methods, [single, cut] if cut else [single])),
        ]
        if found := _better_fallback(job, selected, fallbacks):
            stages, tuned_chain, selected = found

    if goal:
        method = threshold if threshold in decisions.METHODS else "exact"
        job.notices += check_constraints(goal, method, selected)
        job.notices += search_notices(selected.fit.stages[-1].method, data, goal)
    sections: list[Section[Any]] = [_ladder(best_single, selected, list(stages), metric)]
    tested = dict(ablations(ablated, tuned_chain, selected, metric, seed))
    if "blend" in stages or len(data.models) > 1:
        sections += search_sections(selected, tested)
    result = job.result(
        selected,
        baseline,
        best_single=best_single,
        asked=asked,
        rules=options.rules,
        constraints=options.constraints,
        sections=sections,
        regions=fit_regions(tuned_chain, selected, covering, seed, later),
    )
    return replace(result, blend_metric=facts_of(member_metric)) if "blend" in stages else result


def _better_fallback(
    job: Fitting, blend: FittedMethod, fallbacks: Sequence[tuple[FittedMethod, dict[str, Fitter]]]
) -> tuple[dict[str, Fitter], Fitter, FittedMethod] | None:
    """The stages, chain and fit of a rival that takes the place of a blend which lost to it."""
    best, found, notices, metric = blend, None, [], job.metrics[0]
    for rival, stages in fallbacks:
        if _loses(job, best, rival):
            simpler = chain(blend.name, list(stages.values()))
            if _trails(best, other := job.select(simpler), metric):
                best, found = other, (stages, simpler, other)
                notices = [_replacement_notice(blend, rival, metric)]
    job.notices += notices
    return found


def _stages_of_rival(
    stages: Mapping[str, Fitter],
    methods: StageMethods,
    rival: Sequence[Fitter],
    keep_rule: bool = False,
) -> dict[str, Fitter]:
    """A rival's blend and rule as stages. Those that the user asked for stay as they are."""
    blend, *rule = rival
    simpler = {"blend": blend}
    if methods.calibrate and "calibrate" in stages:
        simpler["calibrate"] = stages["calibrate"]
    elif methods.threshold == decisions.BY_ROW and not methods.calibrate:
        simpler["calibrate"] = calibration.SMOOTH
    if rule:
        simpler["decide"] = stages["decide"] if methods.threshold or keep_rule else rule[0]
    return simpler


def _loses(job: Fitting, method: FittedMethod, rival: FittedMethod) -> bool:
    """Whether the report would call the method worse than the rival."""
    if not job.data.folds or not _trails(method, rival, job.metrics[0]):
        return False
    return gains_over([rival], method, job.metrics[0], job.loss, job.seed)[0].verdict == "worse"


def _trails(method: FittedMethod, rival: FittedMethod, metric: Metric) -> bool:
    """Whether the rival has the better held-out value, by however little."""
    ours, theirs = (each.held_out.measure(metric).value for each in (method, rival))
    return ours is not None and theirs is not None and metric.sign * (ours - theirs) < 0


def _replacement_notice(blend: FittedMethod, rival: FittedMethod, metric: Metric) -> Notice:
    name = quoted(member_of(rival)) + " alone" if rival.name == BEST_SINGLE else "the mean of all"
    ours, theirs = (each.held_out.measure(metric).value for each in (blend, rival))
    message = (
        f"On held-out folds the blend was worse than {name} ({metric.name} {ours:.4g} against "
        f"{theirs:.4g}), so the recipe takes that instead. A method named with {Flag('--blend')} "
        "is kept."
    )
    return Notice("blend_replaced", message)


def _ladder(
    best_single: FittedMethod, selected: FittedMethod, stages: Sequence[str], metric: Metric
) -> Ladder:
    """The best member's held-out value, then the value after each stage that changes the output."""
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


def _first_stages(chain: FittedMethod, count: int) -> FittedMethod:
    if count == len(chain.fit.stages):
        return chain

    def shortened(fit: Fit) -> Fit:
        return Fit(fit.method, tuple(step for stage in fit.stages[:count] for step in stage.steps))

    folds = [replace(fold, fit=shortened(fold.fit)) for fold in chain.folds]
    return FittedMethod(chain.name, CANDIDATE, chain.data, shortened(chain.fit), folds)


def _same_output(before: FittedMethod, after: FittedMethod) -> bool:
    data, old, new = after.data, before.in_sample, after.in_sample
    if new.decisions is None:
        return np.array_equal(old.scores, new.scores)
    has_default = old.probabilities or not data.has_class_scores()
    return has_default and np.array_equal(data.decisions(old), new.decisions)
