"""Gather what a recipe promises: its held-out values with their noise, and its constraints."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from evalkit.commands.fitting.conformal import Regions, region_scorer
from evalkit.commands.fitting.methods import FittedMethod
from evalkit.findings import Row, finite
from evalkit.metrics import Metric, Scorer, parse_metrics
from evalkit.metrics.parts import over_parts
from evalkit.predictions import BINARY, Output, Predictions, Unavailable
from evalkit.schema import Schema
from evalkit.stats import influence
from evalkit.stats.gates import Rule
from evalkit.stats.resampling import units
from evalkit.steps.folds import held_out_part
from evalkit.steps.promises import Promise, Promises

_ALSO_PROMISED = {
    "regression": "rmse,mae",
    "binary": "auc,logloss,brier",
    "multiclass": "accuracy,logloss",
    "ordinal": "mae",
    "multilabel": "f1_micro",
}
_OF_A_CUT = "flag_rate,precision,recall,auc"
_ROLES: tuple[Any, ...] = ("weight", "group", "per", "strata")
_CALIBRATING_MODULES = ("evalkit.steps.calibration", "evalkit.steps.blends.pool")

_BIN_EDGES = (0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.99)
_MOST_CELLS = 100_000
_MOST_MISCOUNTED = 0.1
"""The share of the positives that true probabilities may miscount, beyond chance."""


def promises_of(
    selected: FittedMethod,
    judged: Sequence[Row],
    metrics: Sequence[Metric],
    constraints: Sequence[Rule],
    schema: Schema,
    *,
    regions: Regions | None,
    sought_probabilities: bool,
    new_prior: bool,
) -> Promises:
    """`judged` holds the reported values of `metrics`, to which a few usual ones are added.

    `sought_probabilities` says that calibrators were tried, even if none was needed.
    """
    scorer = selected.held_out.whole
    data, count = scorer.data, units(scorer.data)
    scorers = dict.fromkeys((metric.name for metric in metrics), scorer)
    if regions:
        with_regions = held_out_part(selected.data).only(regions.output)
        of_regions = region_scorer(with_regions, regions.step.coverage)
        scorers |= dict.fromkeys((metric.name for metric in regions.metrics), of_regions)
    cuts = data.task == BINARY and scorer.output.decisions is not None
    usual = parse_metrics(_OF_A_CUT if cuts else _ALSO_PROMISED[data.task])
    reported = {row.metric: row.value for row in judged}
    values, own = {}, {metric.name for metric in metrics}
    for metric in (*metrics, *(each for each in usual if each.name not in own)):
        name = metric.name
        # A count grows with the rows, and a new base rate changes all but the order of the classes.
        if metric.is_count or (new_prior and not metric.placements):
            continue
        value = reported[name] if name in reported else selected.reported(metric).value
        if value is not None:
            error = _error(scorers[name], metric, count) if name in scorers else None
            values[name] = Promise(value, error)
    calibrates = sought_probabilities or any(
        type(step).__module__.startswith(_CALIBRATING_MODULES) for step in selected.fit.steps
    )
    named = (*metrics, *(rule.metric for rule in constraints))
    return Promises(
        values,
        "cross_fitted" if selected.data.folds else "in_sample",
        count,
        tuple(rule.text for rule in constraints),
        calibrates and _probabilities_hold(data, scorer.output),
        {cell: price for metric in metrics for cell, price in metric.prices},
        {role: place.name for role in _ROLES if (place := schema.role(role))},
        tuple(dict.fromkeys(metric.name for metric in named if metric.function)),
    )


def _error(scorer: Scorer, metric: Metric, count: int) -> float | None:
    """The first-order error, where a formula gives it. Resamples would slow every fit."""
    if count > 1 and metric.built_in and scorer.measure(metric).value is not None:
        with suppress(Unavailable), np.errstate(all="ignore"):
            if (effects := influence.of_units(scorer, over_parts(metric, scorer.data))) is not None:
                return finite(influence.standard_error(effects, count)) or None
    return None


def _probabilities_hold(data: Predictions, output: Output) -> bool:
    """Whether each band of probabilities has about as many positives as it implies."""
    if not (output.probabilities and data.only(output).has_class_scores()):
        return False
    some = data.only(output).take(slice(None, None, 1 + output.scores.size // _MOST_CELLS))
    truth, scores = some.indicators(), some.output.scores
    truth = truth.toarray() if hasattr(truth, "toarray") else truth
    weights = np.ones(len(some)) if some.weights is None else some.weights / some.weights.max()
    weights, scores = np.repeat(weights, scores.size // len(some)), scores.ravel()
    bins = np.searchsorted(_BIN_EDGES, scores)
    gaps = np.abs(np.bincount(bins, weights * (truth.ravel() - scores)))
    noise = np.sqrt(np.bincount(bins, weights**2 * scores * (1 - scores)))
    rarer = min((weights * scores).sum(), (weights * (1 - scores)).sum())
    return bool(np.maximum(gaps - 3 * noise, 0).sum() <= _MOST_MISCOUNTED * rarer)
