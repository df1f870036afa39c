"""Build the Predictions of a task with classes or label columns."""

from collections.abc import Sequence

import numpy as np

from evalkit.errors import InputError, listed, quoted
from evalkit.options import Columns
from evalkit.predictions import BINARY, MULTILABEL, ORDINAL, Predictions
from evalkit.reading import suspicions
from evalkit.reading.classes import (
    Classes,
    binary_classes,
    given_labels,
    graded_classes,
    plain_classes,
    seen_in,
)
from evalkit.reading.column import Column
from evalkit.reading.labels import all_numbers, label_key
from evalkit.reading.models import ModelColumns
from evalkit.reading.names import name_key
from evalkit.reading.needs import Needs, Reading
from evalkit.reading.outputs import Conversion, holds_labels, indicator
from evalkit.reading.task import is_whole


def read_classes(
    task: str, truth: Column, models: Sequence[ModelColumns], columns: Columns, needs: Needs
) -> Reading:
    """A binary, multiclass or ordinal task."""
    given = given_labels(columns)
    named = {key: str(key) for model in models for key in model.by_class}
    known = {*truth.labels.spellings, *named, *given}
    if columns.positive is not None:
        known.add(label_key(columns.positive))
    singles = {m.name: m.sheet.column(m.single) for m in models if m.single is not None}
    decided = {
        name: column
        for name, column in singles.items()
        if not (task == ORDINAL and needs.fitting and column.glimpse.numeric)
        and (holds_labels(column, task, known) or _third_class(column, task, truth, needs))
    }
    label_columns = [truth, *decided.values()]
    _refuse_stray_rows(label_columns)

    if task == BINARY:
        lone = {key for m in models if len(m.by_class) == 1 for key in m.by_class}
        classes = binary_classes(
            label_columns, named, columns, lone.pop() if len(lone) == 1 else None
        )
        if not classes.positive_known:
            _require_positive(classes, models, decided, needs)
    elif task == ORDINAL:
        continuous = not named and len(decided) < len(models)
        classes = graded_classes(named | seen_in(label_columns), given, fill_gaps=continuous)
    else:
        _refuse_measurements(truth)
        classes = plain_classes(named | seen_in(label_columns), given)

    conversion = conversion_for(task, classes, needs)
    outputs = {model.name: conversion.output(model, model.name in decided) for model in models}
    data = Predictions(task, classes.encode(truth), outputs, classes.labels, classes.grades)
    return Reading(data, tuple(suspicions.about_labels(label_columns)), classes.positive_known)


def read_indicators(
    truth: Sequence[Column], models: Sequence[ModelColumns], needs: Needs
) -> Reading:
    """A multilabel task with a truth column for each label."""
    classes = Classes({label_key(column.name): column.name for column in truth})
    conversion = conversion_for(MULTILABEL, classes, needs)
    outputs = {model.name: conversion.output(model, decided=False) for model in models}
    matrix = np.stack([indicator(column) for column in truth], axis=1)
    return Reading(Predictions(MULTILABEL, matrix, outputs, classes.labels))


def conversion_for(task: str, classes: Classes, needs: Needs) -> Conversion:
    probabilities = None if needs.raw_scores else needs.first("probabilities")
    scores = needs.first("scores", "probabilities", "ranking")
    fitting = "fitting" if needs.fitting and task != ORDINAL else None
    return Conversion(
        task,
        classes,
        probabilities_for=probabilities.name if probabilities else None,
        scores_for=scores.name if scores else fitting,
        scores_only=needs.fitting or needs.threshold is not None,
    )


def _third_class(column: Column, task: str, truth: Column, needs: Needs) -> bool:
    """Whole numbers beyond two numbered classes are a score only to a job that wants scores."""
    wants_labels = not (needs.fitting or needs.threshold is not None) and (
        needs.first("decisions") or not needs.metrics
    )
    if task != BINARY or not wants_labels or not column.glimpse.few_values or not is_whole(column):
        return False
    keys = set(column.labels.spellings)
    return all_numbers(truth.labels.spellings) and not keys <= {label_key(0), label_key(1)}


def _refuse_stray_rows(columns: Sequence[Column]) -> None:
    truth = columns[0]
    for key, texts in truth.labels.spellings.items():
        if name_key(texts[0]) == name_key(truth.name) and isinstance(key, str):
            rows = truth.labels.positions({key: 0}) == 0
            row, table = int(rows.argmax()), truth.table
            others = [Column(table, at, truth.rows) for at in range(min(len(table.header), 3))]
            if all(name_key(other.cell(row)) == name_key(other.name) for other in others):
                truth.refuse_header_row(row)
    true = truth.labels.spellings
    for column in columns[1:]:
        predicted = column.labels.spellings
        if (
            len(true) > 1
            and not true.keys() & predicted.keys()
            and not all_numbers({*true, *predicted})
        ):
            column.fail(
                0,
                f"{{}} is not a class of the truth ({listed(seen_in([truth]).values())}), nor is "
                "any other prediction. Spell the classes alike in both.",
            )


def _refuse_measurements(truth: Column) -> None:
    """Fractions as classes are fine while they recur, like half stars."""
    if truth.glimpse.numeric and not truth.glimpse.whole and not truth.glimpse.few_values:
        raise InputError(
            f"{truth.table.name}, column {quoted(truth.name)} holds measurements, not classes. "
            "Use a regression metric such as rmse."
        )


def _require_positive(
    classes: Classes, models: Sequence[ModelColumns], decided: dict[str, Column], needs: Needs
) -> None:
    """Go on without a positive class only when no value could depend on it."""
    dependent = next((metric.name for metric in needs.metrics if metric.needs_positive), None)
    for model in models:
        if len(model.by_class) < 2 and model.name not in decided:
            dependent = dependent or f"the score in {quoted(model.columns[0].name)}"
    if needs.cuts or needs.threshold is not None:
        dependent = dependent or "a threshold"
    if dependent:
        first, second = classes.labels
        raise InputError(
            f"Which class is positive, {quoted(first)} or {quoted(second)}? The meaning of "
            f"{dependent} depends on it. Name it with --positive."
        )
