"""Fill a competition's sample submission with predictions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit.errors import InputError, counted, listed
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.predictions import BINARY, MULTILABEL, Array, Output, Predictions
from evalkit.reading import Reading
from evalkit.reading.inputs.submission import Submission
from evalkit.tables.column import Column

if TYPE_CHECKING:
    import pandas as pd
from evalkit.commands.frames import id_values, label_values


def like_sample(
    sample: Submission,
    reading: Reading,
    others: Sequence[Column],
    output: Output,
    regions: dict[str, Array],
    lists: Array | None,
) -> "tuple[pd.DataFrame, list[Notice]]":
    """`regions` are the columns of --coverage, and `lists` each row's classes under --top."""
    data = reading.data
    order, about_order = sample.order(reading.id_columns, others, len(data))
    notices = list(about_order)
    filled = {at: regions[name] for name, at in sample.set_aside.items()}
    if sample.value_columns or not filled:
        values = _fillings(sample, data, output) if lists is None else _one_column(sample, lists)
        filled |= zip(sample.value_columns, values, strict=True)
    if missing := [name for name in regions if name not in sample.set_aside]:
        message = f"{sample.table.name} has no column for {listed(missing)}, so none is written."
        notices.append(Notice("coverage_left_out", message))
    return _frame(sample, filled, order), notices


def _frame(sample: Submission, filled: dict[int, Array], order: Array | None) -> "pd.DataFrame":
    import pandas as pd

    columns: dict[int, Any] = {at: x if order is None else x[order] for at, x in filled.items()}
    columns |= {column.position: id_values(column.as_given()) for column in sample.ids}
    return pd.DataFrame({sample.table.header[at]: columns[at] for at in sorted(columns)})


def _one_column(sample: Submission, lists: Array) -> list[Array]:
    if (count := len(sample.value_columns)) != 1:
        raise InputError(
            f"{Flag('--top')} fills one column, and {sample.table.name} has {count}. Leave out "
            f"{Flag('--top')}."
        )
    return [lists]


def _fillings(sample: Submission, data: Predictions, output: Output) -> list[Array]:
    """The values of each of the sample's columns to fill."""
    if data.targets and len(sample.value_columns) != len(data.targets):
        raise InputError(
            f"{sample.table.name} has {counted(len(sample.value_columns), 'column')} to fill; the "
            f"recipe gives one for each of {listed(data.targets)}."
        )
    classes = sample.classes(data.labels or data.targets)
    return [_column(sample, data, output, number) for number in classes]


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
            "each class. For a metric such as map@3, list the likeliest with "
            f"{Flag('--top', '3')}. Only if one label a row is judged, tune for accuracy."
        )
    return scores[:, number]
