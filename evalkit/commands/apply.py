"""Replay a recipe on new predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from evalkit.commands.curves import curves_of_output
from evalkit.commands.frames import (
    frame_of,
    output_columns,
    region_columns,
    top_classes,
    with_regions,
)
from evalkit.commands.moved_inputs import check_inputs, shift_notice
from evalkit.commands.public import takes
from evalkit.commands.recipe import Recipe, check_series
from evalkit.commands.recipe_options import ApplyOptions
from evalkit.commands.result import Result, result_fields
from evalkit.commands.submission import like_sample
from evalkit.errors import InputError, listed
from evalkit.files import protect
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import FileFormat, part
from evalkit.predictions import MULTILABEL, Array, Output, Predictions
from evalkit.reading import Reading
from evalkit.reading.inputs.new_rows import rows_for_recipe
from evalkit.reading.inputs.submission import Submission
from evalkit.reading.rows import Rows
from evalkit.schema import Place
from evalkit.steps.base import Step, apply_steps
from evalkit.steps.conformal import Conformal
from evalkit.tables.column import Column
from evalkit.tables.source import only_match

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


@takes(ApplyOptions)
def apply(options: ApplyOptions) -> Applied:
    """Run a recipe's steps on predictions that need no truth. Members are found by name.

    `like` is a sample submission whose header and order of ids the output takes. Raises InputError
    on bad input.

    Example:
        >>> import evalkit
        >>> fit = evalkit.threshold(y_true=["no", "yes"] * 25, y_pred=[0.1, 0.3] * 25)
        >>> evalkit.apply(fit.recipe, y_pred=[0.35, 0.05]).to_frame()["y_pred"].tolist()
        ['yes', 'no']
    """
    if options.top is not None and options.top < 1:
        raise InputError(f"{Flag('--top')} must be 1 or more, not {options.top}.")
    if options.scores and (options.top or options.like is not None):
        raise InputError(
            f"{Flag('--scores')} adds a column to the decisions, and {Flag('--top')} and "
            f"{Flag('--like')} write other columns. Run apply once for each."
        )
    recipe = opened_recipe(options.recipe)
    like, ids = options.like, options.id or recipe._expects.id
    sample = None if like is None else Submission.read(like, part(options, FileFormat), ids)
    reading, rows = _read(recipe, options, [c.name for c in sample.ids] if sample else [])
    keys = [*_like_keys(reading, rows)] if sample and not reading.id_columns else []
    return apply_recipe(recipe, reading, sample, keys, options.top, options.scores)


def opened_recipe(given: "Recipe | str | PathLike[str]") -> Recipe:
    """The recipe of an option, whose files no output may then replace."""
    found = only_match(given, "The recipe")
    recipe = found if isinstance(found, Recipe) else Recipe.load(found)
    for path in recipe._files:
        protect(path)
    return recipe


def _read(recipe: Recipe, options: ApplyOptions, ids: Sequence[str]) -> tuple[Reading, Rows]:
    """`ids` names further columns that may be the id."""
    columns, layout = options.input_columns(), part(options, FileFormat)
    return rows_for_recipe(options.predictions, columns, layout, recipe._expects, ids)


def _like_keys(reading: Reading, rows: Rows) -> Iterator[Column]:
    """The further columns whose first cells could tell the rows apart."""
    predicting = {place for model in reading.schema.models for place in model.places}
    for number, table in enumerate(rows.tables):
        for place in (Place(number, at, name) for at, name in enumerate(table.header)):
            if place not in predicting and table.preview(place.position).like_keys:
                yield rows.column(place)


def apply_recipe(
    recipe: Recipe,
    reading: Reading,
    sample: Submission | None,
    keys: Sequence[Column],
    top: int | None,
    scores: bool,
) -> Applied:
    data, notices = reading.data, list[Notice]()
    check_series(recipe._expects, data)
    output = apply_steps(recipe._steps, data)
    notices += _unseen_series(recipe._steps, data)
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
        frame, about_sample = like_sample(sample, reading, keys, output, regions, lists)
        notices += about_sample
    moved = check_inputs(recipe._expects, data).moved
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


def _unseen_series(steps: Sequence[Step], data: Predictions) -> Iterator[Notice]:
    for step in steps:
        if isinstance(step, Conformal) and (known := step.known_series) and data.series:
            names = (data.series.names[code] for code in np.unique(data.series.codes))
            if unseen := [name for name in names if name not in known]:
                yield Notice(
                    "unseen_series",
                    f"The fit never saw the series {listed(unseen)}, so the intervals there are "
                    "as wide as those of the least predictable series that it did see.",
                )


def _score_columns(data: Predictions, output: Output) -> dict[str, Array]:
    """The score that was cut, that of the class that was chosen, or one for each label."""
    scores, decisions = output.scores, output.decisions
    if data.task == MULTILABEL:
        return {f"score_{label}": scores[:, at] for at, label in enumerate(data.labels)}
    return {"score": scores if scores.ndim == 1 else scores[np.arange(len(scores)), decisions]}
