"""evalkit tune"""

from typing import Annotated

import typer

import evalkit
from evalkit.cli.output import FitOutput
from evalkit.cli.shared import Confidence, Cost, Files, Require, SubjectTo, Targets
from evalkit.options import Columns, FileFormat, Folding


def _stage(command: str, usual: str) -> object:
    text = f"A method of `{command}`, or none (default: {usual}, if it helps)."
    return typer.Option(metavar="NAME", help=text)


def tune(
    files: Files,
    *,
    metric: Targets = None,
    blend: Annotated[str | None, _stage("prune", "caruana")] = None,
    calibrate: Annotated[str | None, _stage("calibrate", "auto")] = None,
    threshold: Annotated[str | None, _stage("threshold", "exact")] = None,
    subject_to: SubjectTo = None,
    confidence: Confidence = None,
    cost: Cost = None,
    require: Require = None,
    out: FitOutput,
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
    out.check([*files, columns.truth])
    result = evalkit.tune(
        files,
        metric,
        blend=blend,
        calibrate=calibrate,
        threshold=threshold,
        subject_to=subject_to,
        confidence=confidence,
        cost=cost,
        require=require,
        **vars(folding) | vars(columns) | vars(layout),
    )
    return out.emit_fit(result)
