"""evalkit threshold"""

from typing import Annotated

import typer

import evalkit
from evalkit.cli.arguments import Confidence, Cost, Files, MetricsToOptimise, Require, SubjectTo
from evalkit.cli.jobs import run_job
from evalkit.cli.output import FitOutput
from evalkit.options import Columns, FileFormat, Folding


def threshold(
    files: Files,
    *,
    metric: MetricsToOptimise = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="exact, grid or nelder-mead.")
    ] = "exact",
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
