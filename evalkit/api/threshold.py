"""Where do I cut?"""

from typing import Any, Unpack

from evalkit.errors import InputError, one_of
from evalkit.evaluation.deciding import DecisionOptions, check_constraints, search_notices
from evalkit.evaluation.fitting import FitResult, Fitting, one_model
from evalkit.evaluation.tables import finite
from evalkit.metrics import Scorer, distinct, parse_metrics
from evalkit.options import Folding, Names, ReadOptions, read_options
from evalkit.predictions import BINARY, MULTICLASS, MULTILABEL, ORDINAL
from evalkit.reading import Inputs, ReadRequirements, read
from evalkit.stats.gates import Amounts
from evalkit.steps import decisions

_USUAL = {
    BINARY: "f1,precision,recall",
    ORDINAL: "qwk,accuracy",
    MULTICLASS: "f1_macro,accuracy",
    MULTILABEL: "f1_macro,f1_micro",
}


def threshold(
    predictions: Inputs,
    metrics: Names | None = None,
    *,
    method: str = "exact",
    subject_to: Names | None = None,
    confidence: float | None = None,
    cost: Amounts | None = None,
    require: Names | None = None,
    folds: int | None = None,
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> FitResult:
    """Tune one model's decisions for the first metric, and judge that on held-out folds.

    That is a threshold (binary), one for each label (multilabel), cut points (ordinal) or class
    multipliers (multiclass). Raises InputError on bad input.
    """
    method, folding = one_of(method, decisions.METHODS, "--method"), Folding(folds, seed)
    wishes = DecisionOptions.parse(metrics, require, subject_to, confidence, cost)
    if wishes.asked:
        wishes.goal(wishes.asked[0])  # refuses a metric that no threshold changes, before reading
    needs = ReadRequirements(wishes.mentioned, fitting=True, cuts=True)
    reading = read(predictions, *read_options(options), needs)
    task = reading.data.task
    if task not in _USUAL:
        raise InputError(f"A {task} task has no classes to cut. For grades, pass --task ordinal.")
    one_model(reading.data, "threshold")
    shown = wishes.asked or parse_metrics(_USUAL[task])
    goal = wishes.goal(shown[0])
    goal.check_evidence(reading.data)

    job = Fitting("threshold", reading, distinct(shown + wishes.mentioned), folding)
    selected = job.select(decisions.decider(method, job.data, goal))
    job.notices += [
        *check_constraints(goal, method, selected),
        *search_notices(method, job.data, goal),
    ]
    details: dict[str, Any] = {"exact": method == "exact" and decisions.is_exact(job.data, goal)}
    candidates = []
    if method != "exact" and decisions.is_exact(job.data, goal):
        candidates = [job.candidate(decisions.decider("exact", job.data, goal), selected)]
        best, found = (
            Scorer(job.data, each.in_sample).value(goal.metric) for each in (*candidates, selected)
        )
        details["short_of_exact"] = finite(abs(best - found))
    baseline = job.baseline(decisions.untuned(job.data))
    asked = wishes.asked or shown[:1]
    return job.result(
        selected, baseline, candidates, asked=asked, rules=wishes.rules, details=details
    )
