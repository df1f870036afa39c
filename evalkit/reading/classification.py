"""Build the Predictions of a task with classes or label columns."""

from collections.abc import Sequence

import numpy as np

from evalkit.errors import InputError, listed, quoted
from evalkit.options import Columns
from evalkit.predictions import BINARY, MULTICLASS, MULTILABEL, ORDINAL, Predictions
from evalkit.reading import suspicions
from evalkit.reading.classes import (
    Classes,
    binary_classes,
    given_labels,
    graded_classes,
    plain_classes,
    seen_in,
)
from evalkit.reading.models import ModelColumns
from evalkit.reading.needs import Reading, ReadRequirements
from evalkit.reading.outputs import Conversion, indicator
from evalkit.reading.strays import refuse_stray_words
from evalkit.tables.column import Column
from evalkit.tables.labels import ONE, ZERO, Key, all_numbers, all_whole, label_key


def read_classes(
    task: str,
    truth: Column,
    models: Sequence[ModelColumns],
    columns: Columns,
    needs: ReadRequirements,
) -> Reading:
    """A binary, multiclass or ordinal task."""
    given = given_labels(columns)
    named = {key: str(key) for model in models for key in model.by_class}
    vouched = {*named, *given, *([] if columns.positive is None else [label_key(columns.positive)])}
    known = {*truth.labels.spellings, *vouched}
    if task == MULTICLASS and columns.task is None:
        _refuse_measurements(truth)
    singles = {m.name: m.sheet.column(m.single) for m in models if m.single is not None}
    decided = {name: c for name, c in singles.items() if _holds_labels(c, task, known, needs)}
    label_columns = [truth, *decided.values()]
    for column in decided.values():
        _refuse_other_vocabulary(truth, column)
    if columns.task is None:
        way_out = (
            "Correct the cell, name it with --na and --drop-missing or, if it is a class, set "
            "--task or --labels."
        )
        refuse_stray_words(label_columns, vouched, way_out)

    if task == BINARY:
        lone = {key for m in models if len(m.by_class) == 1 for key in m.by_class}
        classes = binary_classes(
            label_columns, named, columns, lone.pop() if len(lone) == 1 else None
        )
        if not classes.positive_known:
            _require_positive(classes, models, decided, needs)
        for name in singles.keys() - decided.keys():
            _refuse_other_coding(singles[name], classes)
    elif task == ORDINAL:
        continuous = not named and len(decided) < len(models)
        classes = graded_classes(named | seen_in(label_columns), given, fill_gaps=continuous)
    else:
        classes = plain_classes(named | seen_in(label_columns), given)

    conversion = conversion_for(task, classes, needs)
    outputs = {model.name: conversion.output(model, model.name in decided) for model in models}
    data = Predictions(task, classes.encode(truth), outputs, classes.labels, classes.grades)
    notices = tuple(suspicions.about_labels(label_columns))
    labelled = tuple(m.name for m in models if m.name in decided and not m.by_class)
    return Reading(data, notices, classes.positive_known, labelled=labelled)


def read_indicators(
    truth: Sequence[Column], models: Sequence[ModelColumns], needs: ReadRequirements
) -> Reading:
    """A multilabel task with a truth column for each label."""
    classes = Classes({label_key(column.name): column.name for column in truth})
    conversion = conversion_for(MULTILABEL, classes, needs)
    outputs = {model.name: conversion.output(model, decided=False) for model in models}
    matrix = np.stack([indicator(column) for column in truth], axis=1)
    data = Predictions(MULTILABEL, matrix, outputs, classes.labels)
    return Reading(data, tuple(suspicions.about_indicators(matrix)))


def conversion_for(task: str, classes: Classes, needs: ReadRequirements) -> Conversion:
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


def _holds_labels(column: Column, task: str, known: set[Key], needs: ReadRequirements) -> bool:
    """Whether a prediction column holds class labels rather than scores."""
    if not column.numeric:
        return True
    if task == ORDINAL and needs.fitting:
        return False
    if column.fractional:
        numbers = {key for key in known if not isinstance(key, str)}
        # Fractions are labels only where the classes are fractions too, like half stars.
        shared = not all_whole(numbers) and (column.few_values or task == MULTICLASS)
        if task != MULTICLASS:
            return shared and {*column.labels.spellings} <= known
        if not (shared and known.intersection(column.labels.spellings)):
            values = column.numbers()
            column.fail(
                values > np.floor(values),
                "{} is a score, not a class. Several classes need a column each (--proba); for "
                "measurements or grades, set --task regression or ordinal.",
            )
        return True
    if task == BINARY:
        return column.few_values and _whole_labels({*column.labels.spellings}, known, needs)
    return task == MULTICLASS or all_numbers(known) or {*column.labels.spellings} <= known


def _whole_labels(values: set[Key], known: set[Key], needs: ReadRequirements) -> bool:
    """Whole numbers beyond two numbered classes: scores, or labels with a third class?"""
    if values <= known:
        return True
    wants_scores = needs.fitting or needs.threshold is not None
    if wants_scores or values <= {ZERO, ONE} or not all_numbers(known):
        return False
    if needs.metrics:
        return needs.first("decisions") is not None
    return len(values - known) == 1 and len(values) > 1


def _refuse_other_coding(scores: Column, classes: Classes) -> None:
    """Predictions of 0 and 1 pass for scores, but not where a 1 might mean either class."""
    negative, _ = classes.order
    if negative == ONE and scores.whole and np.isin(scores.numbers(), (0, 1)).all():
        scores.fail(
            scores.numbers() == 0,
            f"{{}} is not one of the classes {listed(classes.labels)}. Spell the classes alike in "
            "both columns.",
        )


def _refuse_other_vocabulary(truth: Column, column: Column) -> None:
    true, predicted = truth.labels.spellings, column.labels.spellings
    if len(true) > 1 and true.keys().isdisjoint(predicted) and not all_numbers({*true, *predicted}):
        column.fail(
            0,
            f"{{}} is not a class of the truth ({listed(seen_in([truth]).values())}), nor is any "
            "other prediction. Spell the classes alike in both, and write scores as bare numbers.",
        )


def _refuse_measurements(truth: Column) -> None:
    """Fractions as classes are fine while they recur, like half stars."""
    if truth.fractional and not truth.few_values:
        raise InputError(
            f"{truth.table.name}, column {quoted(truth.name)} holds measurements, not classes. Use "
            "a regression metric such as rmse or, if they are classes, --task multiclass."
        )


def _require_positive(
    classes: Classes,
    models: Sequence[ModelColumns],
    decided: dict[str, Column],
    needs: ReadRequirements,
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
            f"{dependent} depends on it. Name it with --positive"
            + (
                ", or for measurements set --task regression."
                if all_numbers(classes.order)
                else "."
            )
        )
