"""evalkit tune"""

from typing import Annotated

import typer

import evalkit
from evalkit.cli.arguments import Confidence, Cost, Files, MetricsToOptimise, Require, SubjectTo
from evalkit.cli.jobs import run_job
from evalkit.cli.output import FitOutput
from evalkit.options import Columns, FileFormat, Folding


def _stage(command: str, usual: str) -> object:
    text = f"A method of `{command}`, or none (default: {usual}, if it helps)."
    return typer.Option(metavar="NAME", help=text)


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
