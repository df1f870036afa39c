"""Cross-fit the stages of `tune` as one chain, and judge it against doing nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evalkit.errors import quoted
from evalkit.evaluation.fitting.best_single import member_of, only_member
from evalkit.evaluation.fitting.conformal import check_coverable, fit_regions
from evalkit.evaluation.fitting.contributions import ablations, members_to_ablate
from evalkit.evaluation.fitting.decision_options import (
    DecisionOptions,
    check_constraints,
    search_notices,
)
from evalkit.evaluation.fitting.ensemble import search_sections
from evalkit.evaluation.fitting.fitted_method import FittedMethod
from evalkit.evaluation.fitting.gains import gains_over
from evalkit.evaluation.fitting.ladder import ladder
from evalkit.evaluation.fitting.leaking_folds import safe_methods
from evalkit.evaluation.fitting.run import FitResult, Fitting
from evalkit.evaluation.fitting.stages import (
    StageMethods,
    chain_stages,
    choose_stages,
    metric_for_members,
)
from evalkit.evaluation.options.default_metrics import decision_metrics, loss_for
from evalkit.evaluation.result_parts import facts_of
from evalkit.flags import Flag
from evalkit.metrics import Metric, distinct
from evalkit.options import Covering, Folding
from evalkit.reading import Reading
from evalkit.results import BEST_SINGLE, Notice, Section
from evalkit.steps import decisions
from evalkit.steps.base import Fitter, chain
from evalkit.steps.blend import mean_of_all

_NO_COVERAGE = Covering()


def tune_chain(
    reading: Reading,
    methods: StageMethods,
    options: DecisionOptions,
    folding: Folding,
    covering: Covering = _NO_COVERAGE,
    ablate: Sequence[str] = (),
) -> FitResult:
    threshold = methods.threshold
    tuned = threshold not in (None, "none") or options.constraints or options.confidence is not None
    if tuned and not options.asked:
        options = replace(options, asked=decision_metrics(reading.data.task)[:1])
    if not options.asked and reading.data.has_only_votes():
        options = replace(options, asked=[loss_for(reading.data)])
    asked = options.asked or [loss_for(reading.data)]
    job = Fitting("tune", reading, distinct(asked + options.mentioned), folding)
    methods, about_folds = safe_methods(methods, reading.data)
    job.notices += about_folds
    data, metric, seed = job.data, asked[0], folding.seed
    check_coverable(data, covering, options.rules)
    goal = options.goal(metric) if options.decides or tuned else None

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
        stand_ins = [
            (baseline, _stand_in(stages, methods, doing_nothing, bool(options.constraints))),
            (best_single, _stand_in(stages, methods, [single, cut] if cut else [single])),
        ]
        blend, replaced = selected, []
        for rival, simpler in stand_ins:
            if _loses(job, selected, rival):
                simpler_chain = chain(tuned_chain.name, list(simpler.values()))
                if _trails(selected, other := job.select(simpler_chain), metric):
                    replaced = [_replaced(blend, rival, metric)]
                    stages, tuned_chain, selected = simpler, simpler_chain, other
        job.notices += replaced

    if goal:
        method = threshold if threshold in decisions.METHODS else "exact"
        job.notices += check_constraints(goal, method, selected)
        job.notices += search_notices(selected.fit.stages[-1].method, data, goal)
    sections: list[Section[Any]] = [ladder(best_single, selected, list(stages), metric)]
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
        regions=fit_regions(tuned_chain, selected, covering, seed),
    )
    return replace(result, blend_metric=facts_of(member_metric)) if "blend" in stages else result


def _stand_in(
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
    if rule:
        simpler["decide"] = stages["decide"] if methods.threshold or keep_rule else rule[0]
    return simpler


def _trails(method: FittedMethod, rival: FittedMethod, metric: Metric) -> bool:
    """Whether the rival has the better held-out value, by however little."""
    ours, theirs = (each.held_out.measure(metric).value for each in (method, rival))
    return ours is not None and theirs is not None and metric.sign * (ours - theirs) < 0


def _loses(job: Fitting, method: FittedMethod, rival: FittedMethod) -> bool:
    """Whether the report would call the method worse than the rival."""
    if not job.data.folds or not _trails(method, rival, job.metrics[0]):
        return False
    return gains_over([rival], method, job.metrics[0], job.loss, job.seed)[0].verdict == "worse"


def _replaced(blend: FittedMethod, rival: FittedMethod, metric: Metric) -> Notice:
    name = quoted(member_of(rival)) + " alone" if rival.name == BEST_SINGLE else "the mean of all"
    ours, theirs = (each.held_out.measure(metric).value for each in (blend, rival))
    message = (
        f"On held-out folds the blend was worse than {name} ({metric.name} {ours:.4g} against "
        f"{theirs:.4g}), so the recipe takes that instead. A method named with {Flag('--blend')} "
        "is kept."
    )
    return Notice("blend_replaced", message)
