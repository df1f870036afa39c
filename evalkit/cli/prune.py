"""evalkit prune"""

from typing import Annotated

import typer

import evalkit
from evalkit.cli.output import FitOutput
from evalkit.cli.shared import Files, Require, Targets
from evalkit.options import Columns, FileFormat, Folding


def prune(
    files: Files,
    *,
    metric: Targets = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="backward, forward, caruana, bagged or auto.")
    ] = "backward",
    tolerance: Annotated[
        float | None,
        typer.Option(metavar="X", help="Take the smallest ensemble within X of the best."),
    ] = None,
    max_size: Annotated[
        int | None, typer.Option(metavar="N", help="Keep at most N members.")
    ] = None,
    require: Require = None,
    out: FitOutput,
    folding: Folding,
    columns: Columns,
    layout: FileFormat,
) -> bool:
    """Which members earn their place?

    Selects a soft-voting ensemble, for logloss or rmse by default, from out-of-fold predictions
    or from models.yaml and a data file.

    \b
    Examples:
      evalkit prune models.yaml data.csv
      evalkit prune oof_*.csv --metric auc --method caruana
    """
    out.check([*files, columns.truth])
    result = evalkit.prune(
        files,
        metrics=metric,
        method=method,
        tolerance=tolerance,
        max_size=max_size,
        require=require,
        **vars(folding) | vars(columns) | vars(layout),
    )
    return out.emit_fit(result)
