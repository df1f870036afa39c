"""Which members earn their place?"""

from typing import Unpack

import numpy as np

from evalkit.api.fitting import FitResult, Fitting, ensemble_details
from evalkit.errors import InputError, listed, one_of
from evalkit.metrics import Metric, Scorer, distinct, parse_metric, parse_metrics
from evalkit.options import Folding, Names, ReadOptions, read_options
from evalkit.predictions import ORDINAL, REGRESSION, Predictions
from evalkit.reading import Inputs, Needs, read
from evalkit.results import Notice
from evalkit.stats.gates import parse_rules
from evalkit.steps import selection
from evalkit.steps.blend import mean_of_all

METHODS = (*selection.METHODS, "auto")


def prune(
    predictions: Inputs,
    *,
    metrics: Names | None = None,
    method: str = "backward",
    tolerance: float | None = None,
    max_size: int | None = None,
    require: Names | None = None,
    folds: int | None = None,
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> FitResult:
    """Select the members of a soft-voting ensemble, and judge the selection on held-out folds.

    `tolerance` takes the smallest ensemble within that much of the best. Raises InputError on
    bad input.
    """
    method, folding = one_of(method, METHODS, "--method"), Folding(folds, seed)
    asked, rules = parse_metrics(metrics), parse_rules(require, "--require")
    gated = [rule.metric for rule in rules]
    reading = read(predictions, *read_options(options), Needs(asked + gated, fitting=True))
    asked = asked or [loss_for(reading.data)]

    job = Fitting("prune", reading, distinct(asked + gated), folding)
    job.notices += check_blendable(job.data, asked[0])
    wish = selection.Preferences(asked[0], tolerance, max_size, seed)
    selected = job.select(selection.selector(method, wish))
    tried = ["best single", *(selection.METHODS if method == "auto" else ())]
    candidates = [job.candidate(selection.selector(name, wish), selected) for name in tried]
    details = ensemble_details(selected.fit, selected.folds, job.data.models)
    baseline = job.baseline(mean_of_all())
    return job.result(selected, baseline, candidates, asked=asked, rules=rules, details=details)


def loss_for(data: Predictions) -> Metric:
    """What members are judged on by default: a smooth loss, or AUC where scores are raw."""
    outputs = data.models.values()
    if all(output.probabilities for output in outputs):
        return parse_metric("logloss")
    numeric = data.task in (REGRESSION, ORDINAL) and all(np.ndim(o.scores) < 2 for o in outputs)
    return parse_metric("rmse" if numeric else "auc")


def check_blendable(data: Predictions, metric: Metric) -> list[Notice]:
    """Refuse a metric that no member has, and tell of scores on unlike scales."""
    reasons = []
    for output in data.models.values():
        reasons.append(Scorer(data, output).measure(metric).undefined)
        if reasons[-1] is None:
            break
    else:
        raise InputError(f"{metric.name} is undefined for every model: {reasons[0]}.")
    raw = [name for name, output in data.models.items() if not output.probabilities]
    if not raw or data.task in (REGRESSION, ORDINAL) or len(data.models) == 1:
        return []
    message = (
        f"The scores of {listed(raw)} are not probabilities, and a mean follows the widest scale. "
        "`evalkit calibrate --method stack-logistic` weighs scores of any scale."
    )
    return [Notice("raw_scores", message)]
