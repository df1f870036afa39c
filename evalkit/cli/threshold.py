"""evalkit threshold"""

from typing import Annotated

import typer

import evalkit
from evalkit.cli.output import FitOutput
from evalkit.cli.shared import Confidence, Cost, Files, Require, SubjectTo, Targets
from evalkit.options import Columns, FileFormat, Folding


def threshold(
    files: Files,
    *,
    metric: Targets = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="exact, grid or nelder-mead.")
    ] = "exact",
    subject_to: SubjectTo = None,
    confidence: Confidence = None,
    cost: Cost = None,
    require: Require = None,
    out: FitOutput,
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
    out.check([*files, columns.truth])
    result = evalkit.threshold(
        files,
        metric,
        method=method,
        subject_to=subject_to,
        confidence=confidence,
        cost=cost,
        require=require,
        **vars(folding) | vars(columns) | vars(layout),
    )
    return out.emit_fit(result)
