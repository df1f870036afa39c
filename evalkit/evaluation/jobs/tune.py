"""Cross-fit the stages of `tune` as one chain, and judge it against doing nothing."""

from dataclasses import replace
from typing import Any

from evalkit.evaluation.fitting.conformal import check_coverable, fit_regions
from evalkit.evaluation.fitting.decision_options import (
    DecisionOptions,
    check_constraints,
    search_notices,
)
from evalkit.evaluation.fitting.ensemble import search_sections
from evalkit.evaluation.fitting.ladder import ladder
from evalkit.evaluation.fitting.run import FitResult, Fitting
from evalkit.evaluation.fitting.stages import (
    StageMethods,
    chain_stages,
    choose_stages,
    metric_for_members,
)
from evalkit.evaluation.options.default_metrics import decision_metrics, loss_for
from evalkit.evaluation.result_parts import facts_of
from evalkit.metrics import distinct
from evalkit.options import Covering, Folding
from evalkit.reading import Reading
from evalkit.results import Section
from evalkit.steps import decisions
from evalkit.steps.base import chain
from evalkit.steps.blend import mean_of_all

_NO_COVERAGE = Covering()


def tune_chain(
    reading: Reading,
    methods: StageMethods,
    options: DecisionOptions,
    folding: Folding,
    covering: Covering = _NO_COVERAGE,
) -> FitResult:
    threshold = methods.threshold
    tuned = threshold not in (None, "none") or options.constraints or options.confidence is not None
    if tuned and not options.asked:
        options = replace(options, asked=decision_metrics(reading.data.task)[:1])
    asked = options.asked or [loss_for(reading.data)]
    job = Fitting("tune", reading, distinct(asked + options.mentioned), folding)
    data, metric, seed = job.data, asked[0], folding.seed
    check_coverable(data, covering, options.rules)
    goal = options.goal(metric) if options.decides or tuned else None

    member_metric = metric_for_members(job, options)
    stages = choose_stages(job, methods, asked, member_metric, goal)
    tuned_chain = chain_stages(job, stages, methods)
    selected = job.select(tuned_chain)
    if goal:
        method = threshold if threshold in decisions.METHODS else "exact"
        job.notices += check_constraints(goal, method, selected)
        job.notices += search_notices(selected.fit.stages[-1].method, data, goal)
    doing_nothing = [mean_of_all()] + ([decisions.untuned(data)] if goal else [])
    baseline = job.baseline(chain("mean" if len(data.models) > 1 else "as given", doing_nothing))
    has_probabilities = any(output.probabilities for output in data.models.values())
    best_single = job.best_single(selected, job.loss if has_probabilities else member_metric)
    sections: list[Section[Any]] = [ladder(best_single, selected, list(stages), metric)]
    sections += search_sections(selected) if "blend" in stages else []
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
