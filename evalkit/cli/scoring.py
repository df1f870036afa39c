"""The commands that only measure: `score` and `compare`."""

from typing import Annotated

import typer

import evalkit
from evalkit.cli.arguments import By, Files, Item, Metrics, Query, Require, Threshold, takes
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
        str | None, takes("ADDRESS", "Score the shards on this Dask cluster, or 'local'.")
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


def compare(
    files: Files,
    *,
    metric: Metrics = None,
    baseline: Annotated[
        str | None, takes("NAME", "The model to beat (default: the first).")
    ] = None,
    max_drop: Annotated[
        list[str] | None, takes("METRIC=X", "Exit 1 if a drop is significantly larger than X.")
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
