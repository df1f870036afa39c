"""Make the probabilities true."""

from typing import Unpack

from evalkit.errors import one_of
from evalkit.evaluation.calibrate import Rates, calibration_metrics, fit_calibrator
from evalkit.evaluation.fitting import FitResult
from evalkit.metrics import parse_metrics
from evalkit.options import Folding, Names, ReadOptions, read_options
from evalkit.reading import Inputs, ReadRequirements, read
from evalkit.stats.gates import parse_rules
from evalkit.steps import calibration


def calibrate(
    predictions: Inputs,
    metrics: Names | None = None,
    *,
    method: str = "auto",
    prior: Rates | None = None,
    require: Names | None = None,
    folds: int | None = None,
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> FitResult:
    """Fit a calibrator, or a stack of several models, and judge it on held-out folds.

    `prior` moves the output to another base rate: the positive class's, or one for each class.
    Raises InputError on bad input.
    """
    method, folding = one_of(method, calibration.CHOICES, "--method"), Folding(folds, seed)
    asked = parse_metrics(metrics) or parse_metrics("logloss")
    rules = parse_rules(require, "--require")
    needs = ReadRequirements(calibration_metrics(asked, rules), fitting=True, raw_scores=True)
    reading = read(predictions, *read_options(options), needs)
    return fit_calibrator(reading, method, prior, asked, rules, folding)
