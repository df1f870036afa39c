"""Replay a recipe on new predictions."""

import os
from collections.abc import Sequence

from evalkit.evaluation.apply import Applied, applied, like_sample
from evalkit.evaluation.frames import frame_of, output_columns
from evalkit.options import Columns, FileFormat, Label, Names, each
from evalkit.reading import Input, Inputs, ReadRequirements, read
from evalkit.reading.submission import Submission
from evalkit.results import Notice
from evalkit.steps.base import apply_steps
from evalkit.steps.recipe import Recipe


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
    needs = ReadRequirements(recipe=expects, id_names=[*each(expects.id), *id_names])
    reading = read(predictions, columns, layout, needs)
    output = apply_steps(recipe._steps, reading.data)
    notices: list[Notice] = []
    if sample is None:
        frame = frame_of(reading, output_columns(reading, output))
    else:
        order, notices = sample.order(reading.id_column, len(reading.data))
        frame = like_sample(sample, reading.data, output if order is None else output.take(order))
    return applied(recipe, reading, output, frame, notices)
