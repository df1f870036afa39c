"""Where do I cut?"""

from typing import Unpack

from evalkit.errors import one_of
from evalkit.evaluation.decision_options import DecisionOptions
from evalkit.evaluation.fitting import FitResult
from evalkit.evaluation.threshold import tune_decisions
from evalkit.options import Folding, Names, ReadOptions, read_options
from evalkit.reading import Inputs, ReadRequirements, read
from evalkit.stats.gates import Amounts
from evalkit.steps import decisions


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
    decision = DecisionOptions.parse(metrics, require, subject_to, confidence, cost)
    if decision.asked:
        # Before any reading, this refuses a metric that no threshold changes.
        decision.goal(decision.asked[0])
    needs = ReadRequirements(decision.mentioned, fitting=True, cuts=True)
    reading = read(predictions, *read_options(options), needs)
    return tune_decisions(reading, method, decision, folding)
