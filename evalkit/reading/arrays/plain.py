"""The Schema of a truth and a prediction that came as two arrays of numbers, and leave no question.

A training loop scores such arrays again and again, and a table's inference would take most of each
call. This has no errors or notices of its own: whatever might earn one is left to that inference.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evalkit.metrics import Metric
from evalkit.options import Columns, FileFormat, declared
from evalkit.predictions import BINARY, DEFAULT_THRESHOLD, REGRESSION, Array, Output, Predictions
from evalkit.reading.checks.marks import may_be_mark, may_be_unfilled
from evalkit.reading.checks.totals import may_hold_totals
from evalkit.reading.infer.encodings import probabilities_for
from evalkit.reading.infer.task import stated_task
from evalkit.reading.pipeline import Reading, own_copy
from evalkit.reading.request import ReadRequirements
from evalkit.schema import Classes, Model, Place, Schema
from evalkit.tables.arrays import Arrays, plain_numbers
from evalkit.tables.labels import ONE, ZERO
from evalkit.tables.numbers import bounds_of, widened
from evalkit.tables.source import Inputs, Source

_TRUTH, _MODEL = Place(0, 0, "y_true"), Model("y_pred", Place(0, 1, "y_pred"))
_LABELS = replace(_MODEL, holds_labels=True, probabilities=True, hard=True)
_PROBABILITIES = replace(_MODEL, scale="probability", probabilities=True, cut=DEFAULT_THRESHOLD)
_NO_CLASSES, _TWO_CLASSES = Classes(), Classes({ZERO: "0", ONE: "1"})
_LARGEST = 2.0**53
"""Past this, a float cannot tell one whole number from the next."""


def read_plain_arrays(
    inputs: Inputs, columns: Columns, layout: FileFormat, needs: ReadRequirements
) -> Reading | None:
    """What `read` would give, or None unless that is plain to see."""
    if not (arrays := _two_arrays(inputs)):
        return None
    only_scored = ReadRequirements(needs.metrics, own_rows=True)
    if needs != only_scored or _given(columns) + _given(layout) != ["y_true"]:
        return None
    if not all(metric.built_in and _reads_one_column(metric) for metric in needs.metrics):
        return None
    truth, predicted = arrays
    if stated_task(columns, needs, truth_columns=1) == REGRESSION:
        return _amounts(widened(truth), widened(predicted), needs)
    if all(BINARY in metric.tasks for metric in needs.metrics):
        return _two_classes(truth, predicted, needs)
    return None


def _two_arrays(inputs: Inputs) -> Sequence[Array]:
    given = inputs[0] if isinstance(inputs, list) and len(inputs) == 1 else None
    arrays = given.origin if isinstance(given, Source) and given.model is None else None
    if not isinstance(arrays, Arrays) or arrays.frame is not None:
        return ()
    if [*arrays.columns] != [_TRUTH.name, _MODEL.name] or [*arrays.models] != [_MODEL.name]:
        return ()
    found = [plain for own in arrays.columns.values() if (plain := plain_numbers(own)) is not None]
    return found if len(found) == 2 else ()


def _given(options: Any) -> list[str]:
    entries = declared(options.__class__)
    return [entry.name for entry in entries if getattr(options, entry.name) is not entry.default]


def _reads_one_column(metric: Metric) -> bool:
    return metric.needs != "ranking" and not (
        metric.levels or metric.extras or metric.history_power
    )


def _amounts(truth: Array, predicted: Array, needs: ReadRequirements) -> Reading | None:
    (low, high), (least, most) = bounds_of(truth), bounds_of(predicted)
    # A gap makes a bound NaN, which fails each comparison.
    if not (-_LARGEST < low <= high < _LARGEST and -_LARGEST < least < most < _LARGEST):
        return None
    if any(map(may_be_mark, (low, high, least, most))) or may_hold_totals(truth, predicted):
        return None
    if least == 0 and may_be_unfilled(truth, predicted):
        return None
    data = Predictions(REGRESSION, own_copy(truth), {_MODEL.name: Output(own_copy(predicted))})
    return _reading(data, _NO_CLASSES, _MODEL, needs)


def _two_classes(truth: Array, predicted: Array, needs: ReadRequirements) -> Reading | None:
    if (classes := _zeros_and_ones(truth)) is None:
        return None
    if (decisions := _zeros_and_ones(predicted)) is not None:
        if not all(metric.needs == "decisions" for metric in needs.metrics):
            return None
        model, output = _LABELS, Output(decisions.astype(float), decisions, probabilities=True)
    else:
        low, high = bounds_of(scores := widened(predicted))
        if not 0 <= low < high <= 1:
            return None
        model, output = _PROBABILITIES, Output(own_copy(scores), probabilities=True)
    data = Predictions(BINARY, classes, {model.name: output}, _TWO_CLASSES.labels)
    return _reading(data, _TWO_CLASSES, model, needs)


def _zeros_and_ones(values: Array) -> Array | None:
    """The values as classes, if they are 0 and 1 and both occur."""
    ones = values == 1
    count = np.count_nonzero(ones)
    return ones.view(np.int8) if 0 < count == np.count_nonzero(values) < len(values) else None


def _reading(data: Predictions, classes: Classes, model: Model, needs: ReadRequirements) -> Reading:
    schema = Schema(
        task=data.task,
        classes=classes,
        truth=(_TRUTH,),
        models=(model,),
        roles={},
        ids=(),
        slices={},
        extras={},
        required=(),
        anchor=0,
        probabilities_for=probabilities_for(needs),
        scores_only=needs.scores_only,
        threshold=DEFAULT_THRESHOLD,
    )
    return Reading(data, schema)
