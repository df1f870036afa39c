"""Run a recipe's steps, and lay out the new predictions, as a sample submission if given."""

from dataclasses import field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit.errors import InputError, counted, listed
from evalkit.evaluation import curves
from evalkit.evaluation.frames import (
    frame_of,
    id_values,
    label_values,
    output_columns,
    region_columns,
    with_regions,
)
from evalkit.evaluation.recipe import Recipe
from evalkit.evaluation.result_parts import result_fields
from evalkit.evaluation.shift import shift_notice, shifts
from evalkit.evaluation.shown import Result
from evalkit.evaluation.top_classes import top_classes
from evalkit.frozen import frozen
from evalkit.predictions import BINARY, MULTILABEL, Array, Output, Predictions
from evalkit.reading import Reading
from evalkit.reading.submission import Submission
from evalkit.results import Notice
from evalkit.steps.base import apply_steps

if TYPE_CHECKING:
    import pandas as pd

    from evalkit.report.document import Document


@frozen(kw_only=True, repr=False)
class Applied(Result):
    """The result of `apply` or `blend`. Its rows, `to_frame()`, are the new predictions."""

    _frame: "pd.DataFrame" = field(repr=False, compare=False)

    def to_frame(self) -> "pd.DataFrame":
        return self._frame.copy()

    def _document(self, most_rows: int | None = None) -> "Document":
        from evalkit.report.layouts.applied import first_rows

        document = super()._document(most_rows)
        return replace(document, tables=[*document.tables, first_rows(self._frame)])


def apply_recipe(
    recipe: Recipe, reading: Reading, sample: Submission | None, top: int | None, scores: bool
) -> Applied:
    data, notices = reading.data, list[Notice]()
    output = apply_steps(recipe._steps, data)
    decides = output.decisions is not None
    regions = region_columns(data, output)
    if sample:
        sample = sample.setting_aside(regions)
    if sample and len(sample.value_columns) == 1 and not decides:
        top = top or recipe._expects.top
    if scores and not decides:
        raise InputError("This recipe makes no decisions: it writes its scores without --scores.")
    if top and decides:
        message = "--top goes by the scores, and leaves out the recipe's tuned decision."
        notices.append(Notice("decision_left_out", message))
    lists = top_classes(data, output, top) if top else None
    if sample is None:
        columns = output_columns(reading, output) if lists is None else {"y_pred": lists}
        added = _score_columns(data, output) if scores else {}
        if taken := added.keys() & {*columns, *reading.ids}:
            raise InputError(f"--scores would write a second column {listed(taken)}. Rename it.")
        frame = frame_of(reading, with_regions(columns | added, reading, output))
    else:
        order, about_order = sample.order(reading.id_columns, len(data))
        notices += about_order
        filled = {at: regions[name] for name, at in sample.set_aside.items()}
        if sample.value_columns or not filled:
            values = _fillings(sample, data, output) if lists is None else _only(sample, lists)
            filled |= zip(sample.value_columns, values, strict=True)
        if missing := [name for name in regions if name not in sample.set_aside]:
            message = (
                f"{sample.table.name} has no column for {listed(missing)}, so none is written."
            )
            notices.append(Notice("coverage_left_out", message))
        frame = _like_sample(sample, filled, order)
    moved = shifts(recipe._expects, data)
    notices += [shift_notice(moved)] if moved.entries else []
    return Applied(
        **result_fields("apply", reading, [], notices, recipe._steps),
        results=(),
        sections=(moved,) if moved.entries else (),
        inputs=tuple(recipe._expects.inputs),
        columns=tuple(frame.columns),
        _frame=frame,
        _curves=lambda: curves.of_output(reading.data, output),
    )


def _score_columns(data: Predictions, output: Output) -> dict[str, Array]:
    """The score that was cut, that of the class that was chosen, or one for each label."""
    scores, decisions = output.scores, output.decisions
    if data.task == MULTILABEL:
        return {f"score_{label}": scores[:, at] for at, label in enumerate(data.labels)}
    return {"score": scores if scores.ndim == 1 else scores[np.arange(len(scores)), decisions]}


def _like_sample(
    sample: Submission, filled: dict[int, Array], order: Array | None
) -> "pd.DataFrame":
    import pandas as pd

    columns: dict[int, Any] = {at: x if order is None else x[order] for at, x in filled.items()}
    columns |= {column.position: id_values(column.as_given()) for column in sample.ids}
    return pd.DataFrame({sample.table.header[at]: columns[at] for at in sorted(columns)})


def _only(sample: Submission, lists: Array) -> list[Array]:
    if (count := len(sample.value_columns)) != 1:
        raise InputError(
            f"--top fills one column, and {sample.table.name} has {count}. Leave out --top."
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
            "each class. For a metric such as map@3, list the likeliest with --top 3. Only if one "
            "label a row is judged, tune for accuracy."
        )
    return scores[:, number]
