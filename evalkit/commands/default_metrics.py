"""The metrics that a command shows or fits for when the user names none."""

from collections.abc import Sequence

import numpy as np

from evalkit.errors import InputError, listed
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.metrics import USUAL, Metric, parse_metric, parse_metrics
from evalkit.predictions import (
    BINARY,
    MULTICLASS,
    MULTILABEL,
    ORDINAL,
    REGRESSION,
    Output,
    Predictions,
    central_coverages,
)
from evalkit.reading import Reading
from evalkit.schema import Model

_DECISION_METRICS = {
    BINARY: "f1,precision,recall",
    ORDINAL: "qwk,accuracy",
    MULTICLASS: "f1_macro,accuracy",
    MULTILABEL: "f1_macro,f1_micro",
}
_MOST_INTERVALS = 3
_USUAL_COVERAGES = (0.5, 0.9, 0.8, 0.95)
"""Of a model's many intervals, the first two of these are shown."""


def usual_metrics(reading: Reading, cut_given: bool = False) -> tuple[list[Metric], list[Notice]]:
    """The task's usual set, less the metrics that no model can honestly give."""
    data, notices = reading.data, []
    models = reading.schema.models
    uncut = [model for model in models if not cut_given and has_no_cut(model, data)]
    usual = [
        metric
        for metric in parse_metrics(USUAL[data.task])
        if any(_suits(metric, model, data) for model in models)
        if not (uncut and metric.needs == "decisions")
    ]
    if any(model.spread_places for model in models):
        usual = _with_quantile_metrics(usual, models)
        if len({(*model.quantiles,) for model in models if model.quantiles}) > 1:
            message = "The models have different levels, so wis, a mean over levels, is left out."
            notices.append(Notice("unlike_levels", message))
    if data.history and (1, 1) in data.history.scales and "mae" in (m.name for m in usual):
        usual.append(parse_metric("mase@1"))
    if data.task == BINARY and reading.positive is None:
        usual = [metric for metric in usual if not metric.needs_positive]
        message = (
            f"Name the positive class with {Flag('--positive')} to get precision, recall and F1 "
            "too."
        )
        notices.append(Notice("no_positive", message))
    raw = [name for name, output in data.models.items() if _is_raw(output, data)]
    if raw:
        cuts = f", and {Flag('--threshold')} those that need a cut" if uncut else ""
        message = (
            f"The scores of {listed(raw, show=str)} are not probabilities. {Flag('--scale')} "
            f"logit or {Flag('--scale')} percent adds the metrics that need those{cuts}."
        )
        notices.append(Notice("raw_scores", message))
    return usual, notices


def _with_quantile_metrics(of_point: list[Metric], models: Sequence[Model]) -> list[Metric]:
    """Add the metrics of quantiles and bounds. They lead if no model has a point of its own."""
    levels = {(*model.quantiles,) for model in models if model.quantiles}
    coverages = sorted({c for own in levels for c in central_coverages(own)})
    if len(coverages) > _MOST_INTERVALS:
        common = [c for c in _USUAL_COVERAGES if c in coverages]
        coverages = sorted(common[:2]) or coverages[-2:]
    names = ["wis"] * (len(levels) == 1)
    names += [f"{name}@{c}" for c in coverages for name in ("interval_score", "coverage", "width")]
    if any(model.bounds for model in models):
        names += ["coverage", "width"]
    if len(levels) > 1 and not coverages:
        names += [f"pinball@{q}" for q in sorted({q for own in levels for q in own})]
    added = parse_metrics(names)
    of_point = of_point * any(model.single for model in models)
    own_point = any(model.single not in (None, *model.spread_places) for model in models)

    def lacking(metric: Metric) -> int:
        if metric.levels is None:
            return sum(model.single is None for model in models)
        needed = {*metric.levels(*metric.arguments)}
        return sum(not (m.spread_places and needed <= m.quantiles.keys()) for m in models)

    # The first metric ranks the models, so it is one that the most of them have.
    usual = of_point + added if own_point else added + of_point
    first = min(usual, key=lacking)
    return [first, *(metric for metric in usual if metric is not first)]


def has_no_cut(model: Model, data: Predictions) -> bool:
    cuts = data.task in (BINARY, MULTILABEL)
    return cuts and model.scale == "raw" and not model.label_beside_score


def _suits(metric: Metric, model: Model, data: Predictions) -> bool:
    output = data.models[model.name]
    if metric.needs in ("scores", "probabilities"):
        graded = _scores_classes(output, data) and not model.hard
        return graded and (output.probabilities or metric.needs == "scores")
    return metric.needs != "values" or not _is_raw(output, data)


def _scores_classes(output: Output, data: Predictions) -> bool:
    if output.scores is None or not data.labels:
        return False
    return data.task != ORDINAL or output.scores.ndim == 2


def _is_raw(output: Output, data: Predictions) -> bool:
    return _scores_classes(output, data) and not output.probabilities


def decision_metrics(task: str) -> list[Metric]:
    """The default metrics of a decision rule. It is tuned for the first, and all are shown."""
    if task not in _DECISION_METRICS:
        raise InputError(
            f"A {task} task has no classes to cut. For grades, pass {Flag('--task', 'ordinal')}."
        )
    return parse_metrics(_DECISION_METRICS[task])


def proper_loss(metric: Metric) -> Metric:
    """What to fit on. Flat probabilities win a metric such as ECE, so log loss stands in for it."""
    # Log loss, Brier and net benefit, the means over rows, are all won by true probabilities.
    improper = metric.needs == "probabilities" and metric.per_row is None
    return parse_metric("logloss") if improper and not metric.function else metric


def loss_for(data: Predictions) -> Metric:
    """What members are judged on by default: a smooth loss, unless they are labels or raw."""
    outputs = data.models.values()
    if data.has_only_votes():
        return parse_metric("accuracy")
    if all(output.probabilities for output in outputs):
        return parse_metric("logloss")
    numeric = data.task in (REGRESSION, ORDINAL) and all(np.ndim(o.scores) < 2 for o in outputs)
    return parse_metric("rmse" if numeric or data.targets else "auc")
