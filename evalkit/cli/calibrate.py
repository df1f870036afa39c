"""evalkit calibrate"""

from typing import Annotated

import typer

import evalkit
from evalkit.cli.arguments import Files, MetricsToOptimise, Require
from evalkit.cli.jobs import run_job
from evalkit.cli.output import FitOutput
from evalkit.options import Columns, FileFormat, Folding

METHODS = (
    "auto, none, platt (or sigmoid), power, clip, beta, isotonic, temperature, matrix, "
    "stack-logistic, stack-gbdt or stack-mlp."
)


def calibrate(
    files: Files,
    *,
    metric: MetricsToOptimise = None,
    method: Annotated[str, typer.Option(metavar="NAME", help=METHODS)] = "auto",
    prior: Annotated[
        str | None,
        typer.Option(metavar="RATE", help="Move to this base rate, or to CLASS=RATE,CLASS=RATE."),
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
