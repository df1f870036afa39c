"""Make the probabilities true."""

from evalkit.api.public import takes
from evalkit.api.reading import read_predictions
from evalkit.api.signatures import CalibrateOptions
from evalkit.choices import one_of
from evalkit.errors import InputError
from evalkit.evaluation.fitting.run import FitResult
from evalkit.evaluation.jobs.calibrate import calibration_metrics, fit_calibrator, fit_intervals
from evalkit.evaluation.sections.coverage import metrics_to_score
from evalkit.flags import Flag
from evalkit.metrics import parse_metrics
from evalkit.metrics.regions import REGION_METRICS
from evalkit.options import Covering, Folding, part
from evalkit.reading import ReadRequirements
from evalkit.stats.gates import parse_rules
from evalkit.steps import calibration


@takes(CalibrateOptions)
def calibrate(options: CalibrateOptions) -> FitResult:
    """Fit a calibrator, or a stack of several models, and judge it on held-out folds.

    `prior` moves the output to another base rate: the positive class's, or one for each class.
    `coverage` adds sets of classes or, for predicted numbers, intervals. Raises InputError on
    bad input.

    Example:
        >>> import evalkit
        >>> y, p = [0, 0, 0, 1, 0, 1, 1, 1] * 25, ([0.01] * 4 + [0.99] * 4) * 25
        >>> fit = evalkit.calibrate(y_true=y, y_pred=p, method="platt")
        >>> fit.recipe.predict([0.01, 0.99]).round(2).tolist()
        [0.25, 0.75]
    """
    method = one_of(options.method, calibration.CHOICES, "--method")
    folding, covering = part(options, Folding), part(options, Covering)
    named = parse_metrics(options.metrics)
    asked = named or parse_metrics("logloss")
    rules = parse_rules(options.require, "--require", [*asked, *REGION_METRICS])
    covers = covering.coverage is not None
    if covers and options.prior is not None:
        raise InputError(
            f"{Flag('--coverage')} holds for rows drawn like these, and {Flag('--prior')} is for "
            "rows with another base rate. Leave out one of the two."
        )
    # Metrics of probabilities would rule out a regression, which --coverage takes too.
    may_be_numbers = covers and method in ("auto", "none")
    metrics = (
        named + metrics_to_score(rules) if may_be_numbers else calibration_metrics(asked, rules)
    )
    needs = ReadRequirements(metrics, fitting=True, raw_scores=True)
    reading = read_predictions(options, needs)
    if may_be_numbers and not reading.data.has_class_scores():
        return fit_intervals(reading, method, named, rules, folding, covering)
    return fit_calibrator(reading, method, options.prior, asked, rules, folding, covering)
