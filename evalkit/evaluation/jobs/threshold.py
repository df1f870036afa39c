"""Tune one model's decisions, and judge them against the untuned ones."""

from dataclasses import replace

from evalkit.errors import InputError, listed
from evalkit.evaluation.fitting.decision_options import (
    DecisionOptions,
    check_constraints,
    search_notices,
)
from evalkit.evaluation.fitting.run import FitResult, Fitting
from evalkit.evaluation.options.default_metrics import decision_metrics
from evalkit.flags import Flag
from evalkit.metrics import Scorer, distinct
from evalkit.options import Folding
from evalkit.reading import Reading
from evalkit.steps import decisions


def tune_decisions(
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
    selected = job.select(decisions.decider(method, job.data, goal))
    job.notices += check_constraints(goal, method, selected)
    job.notices += search_notices(method, job.data, goal)
    solvable = decisions.is_exact(job.data, goal)
    candidates, shortfall = [], None
    if method != "exact" and solvable:
        candidates = [job.candidate(decisions.decider("exact", job.data, goal), selected)]
        best, found = (
            Scorer(job.data, each.in_sample).value(goal.metric) for each in (*candidates, selected)
        )
        shortfall = float(abs(best - found))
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
