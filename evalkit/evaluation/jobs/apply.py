"""Run a recipe's steps on new predictions."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from evalkit.errors import InputError, listed
from evalkit.evaluation.curves.fits import curves_of_output
from evalkit.evaluation.notices.shift import shift_notice, shifts
from evalkit.evaluation.outputs.frames import (
    frame_of,
    output_columns,
    region_columns,
    with_regions,
)
from evalkit.evaluation.outputs.recipe import Recipe
from evalkit.evaluation.outputs.shown import Result
from evalkit.evaluation.outputs.submissions import like_sample
from evalkit.evaluation.outputs.top_classes import top_classes
from evalkit.evaluation.result_parts import result_fields
from evalkit.flags import Flag
from evalkit.predictions import MULTILABEL, Array, Output, Predictions
from evalkit.reading import Reading
from evalkit.reading.submission import Submission
from evalkit.results import Notice
from evalkit.steps.base import apply_steps

if TYPE_CHECKING:
    import pandas as pd

    from evalkit.report.document import Document


@dataclass(frozen=True, kw_only=True, repr=False)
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
        raise InputError(
            f"This recipe makes no decisions: it writes its scores without {Flag('--scores')}."
        )
    if top and decides:
        message = f"{Flag('--top')} goes by the scores, and leaves out the recipe's tuned decision."
        notices.append(Notice("decision_left_out", message))
    lists = top_classes(data, output, top) if top else None
    if sample is None:
        columns = output_columns(reading, output) if lists is None else {"y_pred": lists}
        added = _score_columns(data, output) if scores else {}
        if taken := added.keys() & {*columns, *reading.ids}:
            raise InputError(
                f"{Flag('--scores')} would write a second column {listed(taken)}. Rename it."
            )
        frame = frame_of(reading, with_regions(columns | added, reading, output))
    else:
        frame, about_sample = like_sample(sample, reading, output, regions, lists)
        notices += about_sample
    moved = shifts(recipe._expects, data)
    notices += [shift_notice(moved)] if moved.entries else []
    return Applied(
        **result_fields("apply", reading, [], notices, recipe._steps),
        results=(),
        sections=(moved,) if moved.entries else (),
        inputs=tuple(recipe._expects.inputs),
        columns=tuple(frame.columns),
        _frame=frame,
        _curves=lambda: curves_of_output(reading.data, output),
    )


def _score_columns(data: Predictions, output: Output) -> dict[str, Array]:
    """The score that was cut, that of the class that was chosen, or one for each label."""
    scores, decisions = output.scores, output.decisions
    if data.task == MULTILABEL:
        return {f"score_{label}": scores[:, at] for at, label in enumerate(data.labels)}
    return {"score": scores if scores.ndim == 1 else scores[np.arange(len(scores)), decisions]}
