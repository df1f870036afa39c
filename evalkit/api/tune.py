"""Blend, calibrate and decide, cross-fitted as one chain."""

from typing import Unpack

from evalkit.errors import one_of
from evalkit.evaluation.decision_options import DecisionOptions
from evalkit.evaluation.ensemble import METHODS
from evalkit.evaluation.fitting import FitResult
from evalkit.evaluation.tune import tune_chain
from evalkit.options import Folding, Names, ReadOptions, read_options
from evalkit.reading import Inputs, ReadRequirements, read
from evalkit.stats.gates import Amounts
from evalkit.steps import calibration, decisions


def tune(
    predictions: Inputs,
    metrics: Names | None = None,
    *,
    blend: str | None = None,
    calibrate: str | None = None,
    threshold: str | None = None,
    subject_to: Names | None = None,
    confidence: float | None = None,
    cost: Amounts | None = None,
    require: Names | None = None,
    folds: int | None = None,
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> FitResult:
    """Fit the stages that can matter for the first metric, refitting them all inside each fold.

    Left alone, a stage tries its usual method (caruana, auto, exact) and changes nothing unless
    that helps. Naming a method pins it, and "none" skips the stage. Raises InputError on bad input.
    """
    blend = blend and one_of(blend, (*METHODS, "none"), "--blend")
    calibrate = calibrate and one_of(calibrate, calibration.CHOICES, "--calibrate")
    threshold = threshold and one_of(threshold, (*decisions.METHODS, "none"), "--threshold")
    folding = Folding(folds, seed)
    decision = DecisionOptions.parse(metrics, require, subject_to, confidence, cost)
    needs = ReadRequirements(
        decision.mentioned, fitting=True, raw_scores=calibrate != "none", cuts=decision.decides
    )
    reading = read(predictions, *read_options(options), needs)
    return tune_chain(reading, blend, calibrate, threshold, decision, folding)
