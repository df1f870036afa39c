"""Which members earn their place?"""

import os
from pathlib import Path
from typing import Unpack

from evalkit.errors import one_of
from evalkit.evaluation.ensemble import METHODS
from evalkit.evaluation.prune import PruneResult, load_members, select_members
from evalkit.evaluation.training_options import Training
from evalkit.metrics import parse_metric, parse_metrics
from evalkit.options import Folding, Names, ReadOptions
from evalkit.reading import Input, Inputs
from evalkit.stats.gates import parse_rules
from evalkit.steps.selection import SelectionOptions


def prune(
    predictions: Inputs,
    data: "Input | None" = None,
    *,
    metrics: Names | None = None,
    method: str = "backward",
    tolerance: float | None = None,
    max_size: int | None = None,
    require: Names | None = None,
    folds: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    cache: str | os.PathLike[str] | None = None,
    test: "Input | None" = None,
    allow_import: Names | None = None,
    scheduler: str | None = None,
    **options: Unpack[ReadOptions],
) -> PruneResult:
    """Select the members of a soft-voting ensemble, and judge the selection on held-out folds.

    Takes out-of-fold predictions, or the path of a models.yaml and the `data` to train its members
    on. `tolerance` takes the smallest ensemble within that much of the best. Raises InputError on
    bad input.
    """
    method, folding = one_of(method, METHODS, "--method"), Folding(folds, seed)
    training = Training(jobs, None if cache is None else Path(cache), test, allow_import, scheduler)
    asked, rules = parse_metrics(metrics), parse_rules(require, "--require")
    # Made now, with a stand-in metric, so that a bad option is refused before any training.
    search = SelectionOptions(parse_metric("logloss"), tolerance, max_size, seed)
    members = load_members(predictions, data, asked, rules, training, folding, options)
    return select_members(members, method, search, rules, folding)
