"""evalkit score"""

from typing import Annotated

import typer

import evalkit
from evalkit.cli.arguments import By, Files, Item, Metrics, Query, Require, Threshold
from evalkit.cli.jobs import run_job
from evalkit.cli.output import Output
from evalkit.options import Columns, FileFormat, Uncertainty


def score(
    files: Files,
    *,
    metric: Metrics = None,
    require: Require = None,
    threshold: Threshold = None,
    confusion: Annotated[
        bool, typer.Option("--confusion", help="Add the confusion matrix and a per-class table.")
    ] = False,
    by: By = None,
    interval: Annotated[
        bool, typer.Option("--interval", help="Add a confidence interval to every value.")
    ] = False,
    query: Query = None,
    item: Item = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Score the shards on this Dask cluster, or 'local'."),
    ] = None,
    output: Output,
    columns: Columns,
    uncertainty: Uncertainty,
    layout: FileFormat,
) -> bool:
    """How good are these predictions?

    With no --metric, shows the task's usual set. A directory of shards is one table.

    \b
    Examples:
      evalkit score preds.csv --metric auc
      evalkit score submission.csv --truth solution.csv -m rmse,mae
      evalkit score preds.csv --by region --interval --require 'auc>=0.9'
      evalkit score clicks/ -m logloss,auc --scheduler local
    """
    return run_job(evalkit.score, **locals())
