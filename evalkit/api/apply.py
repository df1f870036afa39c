"""Replay a recipe on new predictions."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit.errors import InputError
from evalkit.evaluation import curves
from evalkit.evaluation.common import result_fields
from evalkit.evaluation.frames import frame_of, id_values, label_values, output_columns
from evalkit.options import Columns, FileFormat, Label, Names
from evalkit.predictions import BINARY, MULTILABEL, Array, Output, Predictions
from evalkit.reading import Input, Inputs
from evalkit.reading.submission import Submission
from evalkit.reading.unlabelled import read_unlabelled
from evalkit.results import Notice, Result
from evalkit.steps.base import apply_steps
from evalkit.steps.recipe import Recipe

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class Applied(Result):
    """The result of `apply`. Its rows, `to_frame()`, are the new predictions."""

    _frame: "pd.DataFrame" = field(repr=False, compare=False)

    def to_frame(self) -> "pd.DataFrame":
        return self._frame.copy()


def apply(
    recipe: Recipe | str | os.PathLike[str],
    predictions: Inputs,
    *,
    like: "Input | None" = None,
    y_pred: Names | None = None,
    proba: Names | None = None,
    labels: str | Sequence[Label] | None = None,
    id: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    na: Names | None = None,
    drop_missing: bool = False,
) -> Applied:
    """Run a recipe's steps on predictions that need no truth. Members are found by name.

    `like` is a sample submission whose header and order of ids the output takes. Raises InputError
    on bad input.
    """
    recipe = recipe if isinstance(recipe, Recipe) else Recipe.load(recipe)
    expects, layout = recipe._expects, FileFormat(sep, decimal, encoding, na, drop_missing)
    sample = None if like is None else Submission.read(like, layout, id or expects.id)
    id_names = [sample.id.name] if sample and sample.id else []
    columns = Columns(y_pred=y_pred, proba=proba, labels=labels, id=id)
    reading, sheets = read_unlabelled(predictions, columns, layout, expects, id_names)
    output = apply_steps(recipe._steps, reading.data)
    notices: list[Notice] = []
    if sample is None:
        frame = frame_of(reading, output_columns(reading, output))
    else:
        order, notices = sample.order(sheets.role("id"), len(reading.data))
        frame = _like(sample, reading.data, output if order is None else output.take(order))
    return Applied(
        **result_fields("apply", reading, [], notices),
        results=(),
        steps=tuple(step.to_dict() for step in recipe._steps),
        details={"inputs": list(expects.inputs), "columns": list(frame.columns)},
        _frame=frame,
        _curves=lambda: curves.of_output(reading.data, output),
    )


def _like(sample: Submission, data: Predictions, output: Output) -> "pd.DataFrame":
    import pandas as pd

    classes = sample.classes(data.labels)
    columns: dict[int, Any] = {
        at: _column(sample, data, output, number)
        for at, number in zip(sample.value_columns, classes, strict=True)
    }
    if sample.id:
        columns[sample.id.position] = id_values(sample.id.as_given())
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
            "each class. For one label a row, tune for a metric of decisions, such as accuracy."
        )
    return scores[:, number]
