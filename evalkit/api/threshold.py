"""Where do I cut?"""

from evalkit.api.public import takes
from evalkit.api.reading import read_predictions
from evalkit.api.signatures import ThresholdOptions
from evalkit.choices import one_of
from evalkit.evaluation.fitting.decision_options import DecisionOptions
from evalkit.evaluation.fitting.run import FitResult
from evalkit.evaluation.jobs.threshold import tune_decisions
from evalkit.options import Folding, part
from evalkit.reading import ReadRequirements
from evalkit.steps import decisions


@takes(ThresholdOptions)
def threshold(options: ThresholdOptions) -> FitResult:
    """Tune one model's decisions for the first metric, and judge that on held-out folds.

    That is a threshold (binary), one for each label (multilabel), cut points (ordinal) or class
    multipliers (multiclass). Raises InputError on bad input.

    Example:
        >>> import evalkit
        >>> y, p = [0, 0, 1, 1] * 25, [0.1, 0.2, 0.3, 0.4] * 25
        >>> fit = evalkit.threshold(y_true=y, y_pred=p, metrics="f1")
        >>> fit.value("f1"), fit.recipe.predict([0.15, 0.35]).tolist()
        (1.0, [0, 1])
    """
    method, folding = one_of(options.method, decisions.METHODS, "--method"), part(options, Folding)
    decision = DecisionOptions.parse(
        options.metrics, options.require, options.subject_to, options.confidence, options.cost
    )
    if decision.asked:
        # Before any reading, this refuses a metric that no threshold changes.
        decision.goal(decision.asked[0])
    needs = ReadRequirements(decision.mentioned, fitting=True, cuts=True)
    reading = read_predictions(options, needs)
    return tune_decisions(reading, method, decision, folding)
