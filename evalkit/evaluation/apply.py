"""Run a recipe's steps, and lay out the new predictions, as a sample submission if given."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit.errors import InputError, counted, listed
from evalkit.evaluation import curves
from evalkit.evaluation.frames import frame_of, id_values, label_values, output_columns
from evalkit.evaluation.result_parts import result_fields
from evalkit.predictions import BINARY, MULTILABEL, Array, Output, Predictions
from evalkit.reading import Reading
from evalkit.reading.submission import Submission
from evalkit.results import Notice, Result
from evalkit.steps.base import apply_steps
from evalkit.steps.recipe import Recipe

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class Applied(Result):
    """The result of `apply` or `blend`. Its rows, `to_frame()`, are the new predictions."""

    _frame: "pd.DataFrame" = field(repr=False, compare=False)

    def to_frame(self) -> "pd.DataFrame":
        return self._frame.copy()


def apply_recipe(recipe: Recipe, reading: Reading, sample: Submission | None) -> Applied:
    output = apply_steps(recipe._steps, reading.data)
    notices: list[Notice] = []
    if sample is None:
        frame = frame_of(reading, output_columns(reading, output))
    else:
        order, notices = sample.order(reading.id_columns, len(reading.data))
        frame = _like_sample(sample, reading.data, output if order is None else output.take(order))
    return Applied(
        **result_fields("apply", reading, [], notices, recipe._steps),
        results=(),
        inputs=tuple(recipe._expects.inputs),
        columns=tuple(frame.columns),
        _frame=frame,
        _curves=lambda: curves.of_output(reading.data, output),
    )


def _like_sample(sample: Submission, data: Predictions, output: Output) -> "pd.DataFrame":
    import pandas as pd

    if data.targets and len(sample.value_columns) != len(data.targets):
        raise InputError(
            f"{sample.table.name} has {counted(len(sample.value_columns), 'column')} to fill; the "
            f"recipe gives one for each of {listed(data.targets)}."
        )
    classes = sample.classes(data.labels or data.targets)
    columns: dict[int, Any] = {
        at: _column(sample, data, output, number)
        for at, number in zip(sample.value_columns, classes, strict=True)
    }
    columns |= {column.position: id_values(column.as_given()) for column in sample.ids}
    return pd.DataFrame({sample.table.header[at]: columns[at] for at in sorted(columns)})


def _column(sample: Submission, data: Predictions, output: Output, number: int | None) -> Array:
    """What a sample's column holds: the prediction, or that for the class it is named after."""
    decisions, scores = output.decisions, output.scores
    if decisions is not None and data.task == MULTILABEL:
        if number is not None:
            return decisions[:, number]
        labels = np.array(data.labels)
        return np.array([" ".join(labels[row > 0]) for row in decisions], dtype=object)
    if decisions is not None:
        return label_values(data.labels)[decisions] if number is None else (decisions == number) * 1
    if scores.ndim == 1:
        negative = data.task == BINARY and number == 0
        return float(output.probabilities) - scores if negative else scores
    if number is None or len(sample.value_columns) == 1:
        raise InputError(
            f"{sample.table.name} has one column to fill, and the recipe gives a probability for "
            "each class. Without --like, apply writes those, from which to list the top classes "
            "for a metric such as map@3. Only if one label a row is judged, tune for accuracy."
        )
    return scores[:, number]
