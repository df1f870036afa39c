"""Is the new model really worse?"""

from evalkit.api.public import takes
from evalkit.api.reading import read_predictions, scoring_requirements
from evalkit.api.signatures import CompareOptions
from evalkit.errors import InputError
from evalkit.evaluation.jobs.compare import compare_models, parse_margins
from evalkit.evaluation.options.default_metrics import usual_metrics
from evalkit.evaluation.options.prices import cost_metrics
from evalkit.evaluation.outputs.shown import Result
from evalkit.flags import Flag
from evalkit.metrics import distinct, parse_metrics
from evalkit.options import Uncertainty, part, slicings
from evalkit.stats.gates import parse_rules


@takes(CompareOptions)
def compare(options: CompareOptions) -> Result:
    """Compare each model with the baseline on the same rows, overall and by slice.

    The baseline is the model called baseline, prod, production, champion, control or old, or else
    the first.

    `max_drop`, such as {"auc": 0.005}, fails a gate when a drop is significantly larger than that;
    with `strict`, unless it is shown to be smaller. Raises InputError on bad input.

    Example:
        >>> import evalkit
        >>> models = {"prod": [1, 0, 1, 0] * 50, "new": [1, 0, 0, 0] * 50}
        >>> result = evalkit.compare(y_true=[1, 0, 1, 0] * 50, y_pred=models, max_drop={"f1": 0.01})
        >>> result.comparisons[0].verdict, result.passed
        ('worse', False)
    """
    priced = cost_metrics(options.cost)
    asked = parse_metrics(options.metrics, priced)
    guarded, margins = parse_margins(options.max_drop, asked + priced)
    asked = distinct((asked or guarded) + priced)
    if options.strict and not margins:
        raise InputError(
            f"{Flag('--strict')} needs a margin to hold to, such as "
            f"{Flag('--max-drop', 'auc=0.005')}."
        )
    # A function's direction may just have been forgotten, and a drop always needs one.
    for metric in [metric for metric in asked if metric.function] + guarded:
        metric.require_direction()
    rules = parse_rules(options.require, "--require", asked + guarded, fitting=False)
    gated = guarded + [rule.metric for rule in rules]
    uncertainty = part(options, Uncertainty)
    needs = scoring_requirements(options, asked + gated, bool(gated), resampled=True)
    reading = read_predictions(options, needs)
    asked = asked or usual_metrics(reading, options.threshold is not None)[0][:1]
    baseline, by = options.baseline, slicings(options.by)
    return compare_models(
        reading, baseline, asked, gated, rules, margins, options.strict, by, uncertainty
    )
