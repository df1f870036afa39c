"""From a command's options to what it reads and measures: cuts, prices and the usual metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np

from evalkit.commands.options import (
    CalibrateOptions,
    CompareOptions,
    ScoreOptions,
    ThresholdOptions,
    TuneOptions,
)
from evalkit.errors import InputError, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.metrics import USUAL, Metric, parse_metric, parse_metrics
from evalkit.metrics.cost import Price, cost_metric, row_prices
from evalkit.metrics.decisions import CELLS
from evalkit.metrics.registry import Extra
from evalkit.options import (
    Columns,
    Costs,
    FileFormat,
    Rates,
    each,
    part,
    slice_columns,
    split_names,
)
from evalkit.predictions import (
    BINARY,
    MULTICLASS,
    MULTILABEL,
    ORDINAL,
    REGRESSION,
    Output,
    Predictions,
)
from evalkit.reading import Reading, ReadRequirements, read
from evalkit.schema import Model
from evalkit.stats.gates import parse_amounts, to_number

_EXAMPLE = "prod=0.25,new=0.4"


def parse_threshold(given: Rates | None) -> float | dict[str, float] | None:
    """One cut for all models, or a cut for each by its name."""
    if isinstance(given, Mapping) or (isinstance(given, str) and "=" in given):
        return parse_amounts(given, "--threshold", _EXAMPLE)
    try:
        return None if given is None else float(given)
    except (TypeError, ValueError):
        raise InputError(
            f"{Flag('--threshold')} takes a number, or one for each model, as in {_EXAMPLE}; it "
            f"is {quoted(str(given))}."
        ) from None


_WRONG_AND_RIGHT = (("fp", "tn"), ("fn", "tp"))
_NO_PENALTY = "must make some mistake cost more than the right decision."


def cost_metrics(cost: Costs | None) -> list[Metric]:
    """The metric `cost`, if there are prices."""
    prices: dict[str, Any] = {}
    for name, given in _pairs(cost):
        cell, price = str(name).strip().casefold(), _price(given)
        if not cell or price is None or cell in prices:
            raise InputError(
                f"{Flag('--cost')} takes NAME=NUMBER or NAME=COLUMN, each name once, as in "
                f"fp=5,fn=amount; it has {quoted(f'{name}={given}'.strip('='))}."
            )
        prices[cell] = price
    if not prices:
        return []
    if unknown := [cell for cell in prices if cell not in CELLS]:
        raise InputError(f"{Flag('--cost')} prices fp, fn, tp and tn, not {listed(unknown)}.")
    metric = cost_metric(prices)
    penalties = (prices.get(wrong, 0) > prices.get(right, 0) for wrong, right in _WRONG_AND_RIGHT)
    if not row_prices(metric) and not any(penalties):
        raise InputError(f"{Flag('--cost')} {_NO_PENALTY}")
    return [metric]


def check_penalties(metric: Metric, data: Predictions) -> None:
    """Refuse columns of prices under which the cheapest rule is to be wrong."""
    prices, positive = row_prices(metric), data.truth == 1
    if prices and not (prices.of_rows(data, ~positive) > prices.of_rows(data, positive)).any():
        raise InputError(
            f"{Flag('--cost')} {_NO_PENALTY} In these rows none does: a negative price is a gain."
        )


def _pairs(cost: Costs | None) -> list[tuple[Any, Any]]:
    if isinstance(cost, Mapping):
        return list(cost.items())
    if not all(map(split_names, each(cost))):
        raise InputError(f"{Flag('--cost')} is empty. Give it a value, or leave it out.")
    return [text.partition("=")[::2] for text in split_names(cost)]


def _price(given: Any) -> Price | None:
    if isinstance(given, Extra):
        return given
    if not isinstance(given, str | Number):
        return None
    text = str(given).strip()
    try:
        float(text)
    except ValueError:
        return Extra(text, numeric=True) if text and isinstance(given, str) else None
    return to_number(text)


_OF_DECISIONS = {
    BINARY: "f1,precision,recall",
    ORDINAL: "qwk,accuracy",
    MULTICLASS: "f1_macro,accuracy",
    MULTILABEL: "f1_macro,f1_micro",
}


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


def has_no_cut(model: Model, data: Predictions) -> bool:
    cuts = data.task in (BINARY, MULTILABEL)
    return cuts and model.scale == "raw" and not model.label_beside_score


def _is_raw(output: Output, data: Predictions) -> bool:
    return _scores_classes(output, data) and not output.probabilities


def _scores_classes(output: Output, data: Predictions) -> bool:
    if output.scores is None or not data.labels:
        return False
    return data.task != ORDINAL or output.scores.ndim == 2


def _suits(metric: Metric, model: Model, data: Predictions) -> bool:
    output = data.models[model.name]
    if metric.needs in ("scores", "probabilities"):
        graded = _scores_classes(output, data) and not model.hard
        return graded and (output.probabilities or metric.needs == "scores")
    return metric.needs != "values" or not _is_raw(output, data)


def decision_metrics(task: str) -> list[Metric]:
    """What a decision rule is tuned for, and then what else is shown of it."""
    if task not in _OF_DECISIONS:
        raise InputError(
            f"A {task} task has no classes to cut. For grades, pass {Flag('--task', 'ordinal')}."
        )
    return parse_metrics(_OF_DECISIONS[task])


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


def read_predictions(
    options: CalibrateOptions | CompareOptions | ThresholdOptions | TuneOptions,
    needs: ReadRequirements,
) -> Reading:
    needs = replace(needs, gated=needs.gated or bool(each(options.require)))
    return read(options.predictions, part(options, Columns), part(options, FileFormat), needs)


def scoring_requirements(
    options: ScoreOptions | CompareOptions, metrics: Sequence[Metric], gated: bool, resampled: bool
) -> ReadRequirements:
    """What must be read to judge predictions as they are, with nothing fitted."""
    return ReadRequirements(
        metrics,
        by=slice_columns(options.by),
        query=options.query,
        item=options.item,
        threshold=parse_threshold(options.threshold),
        gated=gated,
        resampled=resampled,
    )
