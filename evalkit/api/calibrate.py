"""Make the probabilities true."""

from evalkit.api.public import takes
from evalkit.api.signatures import CalibrateOptions
from evalkit.errors import one_of
from evalkit.evaluation.calibrate import calibration_metrics, fit_calibrator
from evalkit.evaluation.fitting import FitResult
from evalkit.metrics import parse_metrics
from evalkit.options import Columns, FileFormat, Folding, part
from evalkit.reading import ReadRequirements, read
from evalkit.stats.gates import parse_rules
from evalkit.steps import calibration


@takes(CalibrateOptions)
def calibrate(options: CalibrateOptions) -> FitResult:
    """Fit a calibrator, or a stack of several models, and judge it on held-out folds.

    `prior` moves the output to another base rate: the positive class's, or one for each class.
    Raises InputError on bad input.

    Example:
        >>> import evalkit
        >>> y, p = [0, 0, 0, 1, 0, 1, 1, 1] * 25, ([0.01] * 4 + [0.99] * 4) * 25
        >>> fit = evalkit.calibrate(y_true=y, y_pred=p, method="platt")
        >>> fit.recipe.predict([0.01, 0.99]).round(2).tolist()
        [0.25, 0.75]
    """
    method, folding = (
        one_of(options.method, calibration.CHOICES, "--method"),
        part(options, Folding),
    )
    asked = parse_metrics(options.metrics) or parse_metrics("logloss")
    rules = parse_rules(options.require, "--require", asked)
    needs = ReadRequirements(calibration_metrics(asked, rules), fitting=True, raw_scores=True)
    reading = read(options.predictions, part(options, Columns), part(options, FileFormat), needs)
    return fit_calibrator(reading, method, options.prior, asked, rules, folding)
