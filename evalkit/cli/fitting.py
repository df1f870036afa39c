"""The commands that fit steps on stored predictions: `threshold`, `calibrate` and `tune`."""

from typing import Annotated

import evalkit
from evalkit.cli.arguments import (
    Confidence,
    Cost,
    Files,
    MetricsToOptimise,
    Require,
    SubjectTo,
    takes,
)
from evalkit.cli.jobs import run_job
from evalkit.cli.output import FitOutput
from evalkit.options import Columns, FileFormat, Folding

CALIBRATORS = (
    "auto, none, platt (or sigmoid), power, clip, beta, isotonic, temperature, matrix, "
    "stack-logistic, stack-gbdt or stack-mlp."
)


def threshold(
    files: Files,
    *,
    metric: MetricsToOptimise = None,
    method: Annotated[str, takes("NAME", "exact, grid or nelder-mead.")] = "exact",
    subject_to: SubjectTo = None,
    confidence: Confidence = None,
    cost: Cost = None,
    require: Require = None,
    output: FitOutput,
    folding: Folding,
    columns: Columns,
    layout: FileFormat,
) -> bool:
    """Where do I cut?

    Tunes a threshold (binary, for f1), cut points (ordinal, for qwk), or a value for each class
    or label (for f1_macro), and scores it on held-out folds.

    \b
    Examples:
      evalkit threshold oof.csv --method nelder-mead
      evalkit threshold oof.csv -m precision --subject-to 'recall>=0.9'
      evalkit threshold oof.csv --cost fp=1,fn=5 --save recipe.json
    """
    return run_job(evalkit.threshold, **locals())


def calibrate(
    files: Files,
    *,
    metric: MetricsToOptimise = None,
    method: Annotated[str, takes("NAME", CALIBRATORS)] = "auto",
    prior: Annotated[
        str | None, takes("RATE", "Move to this base rate, or to CLASS=RATE,CLASS=RATE.")
    ] = None,
    require: Require = None,
    output: FitOutput,
    folding: Folding,
    columns: Columns,
    layout: FileFormat,
) -> bool:
    """Make the probabilities true.

    Fits a calibrator, for logloss by default, and scores it on held-out folds against leaving
    them alone.

    \b
    Examples:
      evalkit calibrate oof.csv -o calibrated.csv
      evalkit calibrate oof_*.csv --method stack-logistic --save recipe.json
    """
    return run_job(evalkit.calibrate, **locals())


def _stage(command: str, usual: str) -> object:
    text = f"A method of `{command}`, or none (default: {usual}, if it helps)."
    return takes("NAME", text)


def tune(
    files: Files,
    *,
    metric: MetricsToOptimise = None,
    blend: Annotated[str | None, _stage("prune", "caruana")] = None,
    calibrate: Annotated[str | None, _stage("calibrate", "auto")] = None,
    threshold: Annotated[str | None, _stage("threshold", "exact")] = None,
    subject_to: SubjectTo = None,
    confidence: Confidence = None,
    cost: Cost = None,
    require: Require = None,
    output: FitOutput,
    folding: Folding,
    columns: Columns,
    layout: FileFormat,
) -> bool:
    """Blend, calibrate and decide, all at once.

    Picks the stages that can matter for the metric, and refits the whole chain inside each fold.

    \b
    Examples:
      evalkit tune oof_*.csv --metric f1 --save recipe.json
      evalkit tune oof.csv -m logloss --blend bagged --calibrate platt
    """
    return run_job(evalkit.tune, **locals())
