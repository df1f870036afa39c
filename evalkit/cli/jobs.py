"""The commands that only call their function and show its result."""

from collections.abc import Callable
from typing import Any

import evalkit
from evalkit.api.signatures import (
    CalibrateOptions,
    CompareOptions,
    ScoreOptions,
    ThresholdOptions,
    TuneOptions,
)
from evalkit.cli.output import FitOutput, Output


def _run(job: "Callable[..., evalkit.Result]", options: Any, output: Output) -> bool:
    """Check the outputs before the work. Returns whether every gate passed."""
    with output.guarding():
        result = job(**vars(options))
    return output.emit(result)


def score(output: Output, options: ScoreOptions) -> bool:
    """How good are these predictions?

    With no --metric, shows the task's usual set. A directory of shards is one table.

    \b
    Examples:
      evalkit score preds.csv --metric auc
      evalkit score submission.csv --truth solution.csv -m rmse,mae
      evalkit score preds.csv --by region --interval --require 'auc>=0.9'
      evalkit score clicks/ -m logloss,auc --scheduler local
    """
    return _run(evalkit.score, options, output)


def compare(output: Output, options: CompareOptions) -> bool:
    """Is the new model really worse?

    Paired tests against a baseline, overall and by slice, corrected for their number.

    \b
    Examples:
      evalkit compare prod.csv new.csv --max-drop auc=0.005
      evalkit compare both.csv --y-pred prod,new -m auc,logloss --by region
    """
    return _run(evalkit.compare, options, output)


def threshold(output: FitOutput, options: ThresholdOptions) -> bool:
    """Where do I cut?

    Tunes a threshold (binary, for f1), cut points (ordinal, for qwk), or a value for each class
    or label (for f1_macro), and scores it on held-out folds.

    \b
    Examples:
      evalkit threshold oof.csv --method nelder-mead
      evalkit threshold oof.csv -m precision --subject-to 'recall>=0.9'
      evalkit threshold oof.csv --cost fp=1,fn=5 --save recipe.json
    """
    return _run(evalkit.threshold, options, output)


def calibrate(output: FitOutput, options: CalibrateOptions) -> bool:
    """Make the probabilities true.

    Fits a calibrator, for logloss by default, and scores it on held-out folds against leaving
    them alone.

    \b
    Examples:
      evalkit calibrate oof.csv -o calibrated.csv
      evalkit calibrate oof_*.csv --method stack-logistic --save recipe.json
    """
    return _run(evalkit.calibrate, options, output)


def tune(output: FitOutput, options: TuneOptions) -> bool:
    """Blend, calibrate and decide, all at once.

    Picks the stages that can matter for the metric, and refits the whole chain inside each fold.

    \b
    Examples:
      evalkit tune oof_*.csv --metric f1 --save recipe.json
      evalkit tune oof.csv -m logloss --blend bagged --calibrate platt
    """
    return _run(evalkit.tune, options, output)
