"""Work out the task from the options, the metrics and the data, in that order."""

from collections.abc import Sequence

import numpy as np

from evalkit.errors import InputError, one_of
from evalkit.metrics import REGISTRY, Metric
from evalkit.options import Columns
from evalkit.predictions import BINARY, MULTICLASS, MULTILABEL, ORDINAL, RANKING, REGRESSION, TASKS
from evalkit.reading.classes import given_labels
from evalkit.reading.column import Column
from evalkit.reading.labels import EVIDENT_PAIRS, Key, all_numbers, all_whole
from evalkit.reading.models import ModelColumns
from evalkit.reading.needs import Needs

_MOST_INFERRED_CLASSES = 20


def stated_task(columns: Columns, needs: Needs, truth_columns: int) -> str | None:
    """The task, if it is settled before any value is read."""
    task = None if columns.task is None else one_of(columns.task, TASKS, "--task")
    if needs.query or needs.item:
        if not (needs.query and needs.item) or task not in (None, RANKING):
            raise InputError("Ranking in long form needs both --query and --item.")
        task = RANKING
    if truth_columns > 1:
        if task not in (None, MULTILABEL):
            raise InputError(f"Several --y-true columns mean multilabel, not {task}. Name one.")
        task = MULTILABEL
    if task:
        return checked(task, needs.metrics)
    allowed = _allowed(needs.metrics)
    if own_tasks(needs) == {REGRESSION} and not (needs.cuts or columns.labels or columns.positive):
        return REGRESSION
    if len(allowed) == 1:
        return allowed[0]
    return BINARY if columns.positive is not None and BINARY in allowed else None


def own_tasks(needs: Needs) -> set[str]:
    return {metric.tasks[0] for metric in needs.metrics}


def task_of_data(
    truth: Column, models: Sequence[ModelColumns], columns: Columns, needs: Needs
) -> str:
    """The task that the values suggest, among those that the metrics allow."""
    allowed, given = _allowed(needs.metrics), given_labels(columns)
    by_class = {key for model in models for key in model.by_class}
    singles = [m.sheet.column(m.single) for m in models if m.single is not None]
    countable = truth.glimpse.few_values or not truth.glimpse.numeric
    keys = {*truth.labels.spellings} if countable and truth.has_few_labels() else None
    known = {*(keys or ()), *by_class, *given}
    # One bad cell among measurements does not make them class names.
    measured = truth.glimpse.numeric and (keys is None or not truth.glimpse.whole)
    text = not measured and (keys is None or not all_numbers(keys))
    whole = not text and truth.glimpse.whole and all_whole(keys or ())
    evident = any(known <= set(pair) for pair in EVIDENT_PAIRS)
    graded = ORDINAL in own_tasks(needs) or (needs.cuts and whole and not by_class)

    if keys is not None and (len(known) == 2 or evident):
        ordered = ORDINAL in own_tasks(needs) and not (evident or text)
        preference = [ORDINAL, BINARY] if ordered else [BINARY, MULTICLASS, ORDINAL]
    elif graded:
        preference = [ORDINAL, MULTICLASS, BINARY]
    elif text or by_class or given:
        rounded = not (text or by_class or all(map(is_whole, singles)))
        preference = [ORDINAL] if rounded else [MULTICLASS, ORDINAL, BINARY]
    elif whole and all(map(is_whole, singles)):
        few = keys is not None and _count_with(keys, singles) <= _MOST_INFERRED_CLASSES
        preference = [MULTICLASS, ORDINAL] if few else [REGRESSION, MULTICLASS, ORDINAL]
        if needs.first("scores", "probabilities"):
            preference = [BINARY]
    elif whole:
        preference = [BINARY] if needs.first("scores", "probabilities") else [REGRESSION, ORDINAL]
    else:
        preference = [REGRESSION, MULTICLASS, BINARY]
    task = next((task for task in preference if task in allowed), preference[0])
    return checked(task, needs.metrics)


def is_whole(column: Column) -> bool:
    """Whether a column holds only whole numbers."""
    if not (column.glimpse.numeric and column.glimpse.whole):
        return False
    if column.glimpse.few_values and column.has_few_labels():
        return all_whole(column.labels.spellings)
    values = column.numbers()
    return bool((values == np.floor(values)).all())


def _count_with(keys: set[Key], columns: Sequence[Column]) -> float:
    if not all(column.glimpse.few_values and column.has_few_labels() for column in columns):
        return np.inf
    return len(keys.union(*(column.labels.spellings for column in columns)))


def checked(task: str, metrics: Sequence[Metric]) -> str:
    for metric in metrics:
        if task not in metric.tasks:
            average = REGISTRY.get(f"{metric.name}_macro")
            way_out = (
                f"Use {metric.name}_macro, {metric.name}_micro or {metric.name}_weighted."
                if average and task in average.tasks
                else "Choose another metric (see `evalkit metrics`), or set --task."
            )
            raise InputError(
                f"{metric.name} is for {' or '.join(metric.tasks)} tasks, and this one is {task}. "
                + way_out
            )
    return task


def _allowed(metrics: Sequence[Metric]) -> list[str]:
    allowed = [task for task in TASKS if all(task in metric.tasks for metric in metrics)]
    if not allowed:
        owners = ", ".join(f"{metric.name} ({metric.tasks[0]})" for metric in metrics)
        raise InputError(f"No one task has all of these metrics: {owners}. Ask for them apart.")
    return allowed
