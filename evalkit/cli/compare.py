"""evalkit compare"""

from typing import Annotated

import typer

import evalkit
from evalkit.cli.arguments import By, Files, Item, Metrics, Query, Require, Threshold
from evalkit.cli.jobs import run_job
from evalkit.cli.output import Output
from evalkit.options import Columns, FileFormat, Uncertainty


def compare(
    files: Files,
    *,
    metric: Metrics = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model to beat (default: the first).")
    ] = None,
    max_drop: Annotated[
        list[str] | None,
        typer.Option(metavar="METRIC=X", help="Exit 1 if a drop is significantly larger than X."),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 1 unless every drop is shown to be under X.")
    ] = False,
    by: By = None,
    require: Require = None,
    threshold: Threshold = None,
    query: Query = None,
    item: Item = None,
    output: Output,
    columns: Columns,
    uncertainty: Uncertainty,
    layout: FileFormat,
) -> bool:
    """Is the new model really worse?

    Paired tests against a baseline, overall and by slice, corrected for their number.

    \b
    Examples:
      evalkit compare prod.csv new.csv --max-drop auc=0.005
      evalkit compare both.csv --y-pred prod,new -m auc,logloss --by region
    """
    return run_job(evalkit.compare, **locals())
