"""Turn a model's columns into its Output."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalkit import limits
from evalkit.errors import InputError, listed, quoted
from evalkit.flags import Flag
from evalkit.predictions import (
    BINARY,
    DEFAULT_THRESHOLD,
    MULTILABEL,
    REGRESSION,
    Array,
    Output,
    Quantiles,
    as_probabilities,
)
from evalkit.reading.rows import Rows
from evalkit.schema import Classes, Key, Model, Schema
from evalkit.tables.column import Column
from evalkit.tables.labels import ONE, ZERO
from evalkit.tables.profile import within_unit

_SWITCHES: dict[Key, int] = {ZERO: 0, ONE: 1, "no": 0, "yes": 1, -ONE: 0}
BFLOAT16_ERROR = 2.0**-7
"""How far from 1 a softmax may sum that was worked out in the coarsest float in common use."""


def model_output(rows: Rows, schema: Schema, model: Model) -> Output:
    single = rows.column(model.single) if model.single else None
    scores = decisions = None
    if model.by_class:
        scores = _class_scores(rows, schema, model)
    if single and model.confidence and schema.task != REGRESSION:
        decisions, column = class_numbers(single, schema.classes), rows.column(model.confidence)
        sureness = column.numbers() / (100 if model.scale == "percent" else 1)
        if not within_unit(sureness.min(initial=0), sureness.max(initial=1)):
            _refuse_outside(sureness, [column], "a confidence", model.scale)
        sureness = sureness.clip(0, 1)
        if schema.task != BINARY:
            return Output(None, decisions, confidence=sureness)
        scores = np.where(decisions, sureness, 1 - sureness)
    elif single and model.holds_labels:
        decisions = class_numbers(single, schema.classes, model.shift)
        if scores is None and model.probabilities:
            scores = _as_votes(decisions, schema, single)
    elif single and scores is None:
        hint = f", set {Flag('--task')} if these are classes" if schema.task == REGRESSION else ""
        scores = _on_scale(single.numbers(f"Correct the cell{hint}"), [single], schema, model)
    elif single and schema.task == BINARY:
        decisions = (single.numbers() >= DEFAULT_THRESHOLD).view(np.int8)
    output = Output(scores, decisions, model.probabilities)
    if model.spread_places:
        spread = stack_targets([rows.column(place) for place in model.spread_places])
        if model.quantiles:
            output = replace(output, quantiles=Quantiles(tuple(model.quantiles), spread))
        else:
            output = replace(output, region=spread)
    if model.saturates:
        as_given = replace(model, probabilities=False, saturates=False)
        output = replace(output, logits=model_output(rows, schema, as_given).scores)
    return replace(output, decisions=None) if schema.scores_only and scores is not None else output


def _as_votes(decisions: Array, schema: Schema, column: Column) -> Array:
    """A probability of 1 for the class that each row names."""
    if schema.task == BINARY:
        return decisions.astype(float)
    classes = len(schema.classes.order)
    if len(decisions) * classes > limits.VOTE_CELLS:
        raise InputError(
            f"{quoted(column.name)} votes on {len(decisions):,} rows and {classes:,} classes, and "
            f"their product is over the limit of {limits.VOTE_CELLS:,}. Give fewer rows at a time."
        )
    return (decisions[:, None] == np.arange(classes)).astype(float)


def class_numbers(column: Column, classes: Classes, shift: int = 0) -> Array:
    order = classes.order
    if shift:
        order = {key if isinstance(key, str) else key - shift: at for key, at in order.items()}
    codes = column.among(order)
    if codes.min(initial=0) < 0:
        column.fail(
            codes < 0,
            f"{{}} is not one of the classes {listed(classes.labels)}. Correct it, or add it to "
            f"{Flag('--labels')}.",
        )
    return codes


def indicator(column: Column) -> Array:
    """A multilabel column as 0 and 1."""
    codes = column.labels.positions(_SWITCHES)
    if codes.min(initial=0) < 0:
        column.fail(
            codes < 0,
            f"{{}} is not 0 or 1, as each of several {Flag('--y-true')} columns must be for "
            "labels. Several numeric targets take metrics of numbers, such as rmse.",
        )
    return codes


def stack_targets(columns: Sequence[Column]) -> Array:
    """(rows, targets), with each target's values together in memory, as they are used."""
    return np.stack([column.numbers() for column in columns]).T


def _class_scores(rows: Rows, schema: Schema, model: Model) -> Array:
    """A score for each class or, of two classes, for the positive one."""
    keys = [key for key in schema.classes.order if key in model.by_class]
    columns = [rows.column(model.by_class[key]) for key in keys]
    if schema.targets:
        return stack_targets(columns)
    if schema.task == MULTILABEL:
        return np.stack([_label_scores(column, schema, model) for column in columns], axis=1)
    if len(columns) == 1:
        scores = _on_scale(columns[0].numbers(), columns, schema, model)
        whole = 1 if model.probabilities else 100 if model.scale == "percent" else 0
        return scores if schema.classes.order[keys[0]] else whole - scores
    scores = _on_scale(np.stack([c.numbers() for c in columns], axis=1), columns, schema, model)
    if model.probabilities:
        scores = _normalised(scores, columns)
    if schema.task == BINARY:
        return scores[:, 1].copy() if model.probabilities else scores[:, 1] - scores[:, 0]
    return scores


def _label_scores(column: Column, schema: Schema, model: Model) -> Array:
    if column.has_words and column.labels.spellings.keys() <= _SWITCHES.keys():
        return indicator(column).astype(float)
    return _on_scale(column.numbers(), [column], schema, model)


def _on_scale(scores: Array, columns: Sequence[Column], schema: Schema, model: Model) -> Array:
    """Make probabilities, and hold them to the range from 0 to 1. Other scores pass as they are."""
    if not model.probabilities:
        return scores
    scores = as_probabilities(scores, model.scale)
    low, high = scores.min(initial=0), scores.max(initial=1)
    if not within_unit(low, high):
        _refuse_outside(
            scores, columns, schema.probabilities_for or str(Flag("--scale")), model.scale
        )
    return scores if (low, high) == (0, 1) else scores.clip(0, 1)


def _refuse_outside(scores: Array, columns: Sequence[Column], needed_by: str, scale: str) -> None:
    outside = ~np.isclose(scores, scores.clip(0, 1), rtol=0, atol=1e-6)
    row, at = np.argwhere(outside.reshape(len(scores), -1))[0]
    if scale == "percent":
        columns[at].fail(int(row), "{} is not a percentage from 0 to 100. Correct the cell.")
    problem = f"{{}} is not a probability from 0 to 1, which {needed_by} needs."
    if scores.min() >= 0 and 10 < scores.max() <= 100:
        advice, scale = f"For percentages, pass {Flag('--scale', 'percent')}.", "percent"
    else:
        advice = (
            "Correct the cell, or turn raw scores into probabilities with `evalkit calibrate`. "
            f"For log odds, pass {Flag('--scale', 'logit')}."
        )
        scale = "logit"
    columns[at].fail(int(row), f"{problem} {advice}", [["--scale", scale]])


def _normalised(scores: Array, columns: Sequence[Column]) -> Array:
    """Class probabilities that sum to 1 up to their rounding, made to sum to 1 exactly."""
    sums = scores.sum(axis=1)
    gaps = np.abs(sums - 1)
    if gaps.max(initial=0) <= 1e-12:
        return scores
    if len(wrong := rows_off_one(scores)):
        raise InputError(
            f"{columns[0].locate(wrong[0])}: the class probabilities sum to {sums[wrong[0]]:.6g}, "
            f"not 1, in {listed(column.name for column in columns)}. Add any missing class's "
            "column, or divide each row by its sum. If these are separate models, name them with "
            f"{Flag('--y-pred')}."
        )
    return scores / np.where(gaps > 1e-12, sums, 1)[:, None]


def rows_off_one(scores: Array, slack: float = BFLOAT16_ERROR) -> Array:
    """The rows whose sum is further from 1 than the slack, and than rounding explains."""
    gaps = np.abs(scores.sum(axis=1) - 1)
    far = np.flatnonzero(gaps > slack)
    return far[gaps[far] > _rounding(scores[far]) + 1e-12]


def _rounding(scores: Array) -> Array:
    """For each row, how far rounding to the decimals that it shows could have moved its sum."""
    slack = np.zeros(len(scores))
    # With fewer than two decimals, a sum like 0.9 is more likely a mistake than rounding.
    for decimals in range(6, 1, -1):
        rounded = np.isclose(scores.round(decimals), scores, rtol=0, atol=1e-9).all(axis=1)
        slack[rounded] = scores.shape[1] * 0.5 * 10.0**-decimals
    return np.minimum(slack, 0.1)
