"""Work out the task from the options, the metrics and the data, in that order."""

from collections.abc import Sequence

from evalkit.errors import InputError, one_of
from evalkit.metrics import REGISTRY, Metric
from evalkit.options import Columns
from evalkit.predictions import BINARY, MULTICLASS, MULTILABEL, ORDINAL, RANKING, REGRESSION, TASKS
from evalkit.reading.classes import given_labels
from evalkit.reading.models import ModelColumns
from evalkit.reading.needs import ReadRequirements
from evalkit.tables.column import Column
from evalkit.tables.labels import Key, evident_pair

_MOST_INFERRED_CLASSES = 20


def stated_task(columns: Columns, needs: ReadRequirements, truth_columns: int) -> str | None:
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
    allowed = allowed_tasks(needs.metrics)
    of_classes = columns.labels is not None or columns.positive is not None
    if own_tasks(needs) == {REGRESSION} and not (needs.cuts or of_classes):
        return REGRESSION
    if len(allowed) == 1:
        return allowed[0]
    return BINARY if columns.positive is not None and BINARY in allowed else None


def own_tasks(needs: ReadRequirements) -> set[str]:
    return {metric.tasks[0] for metric in needs.metrics}


def task_of_data(
    truth: Column, models: Sequence[ModelColumns], columns: Columns, needs: ReadRequirements
) -> str:
    """The task that the values suggest, among those that the metrics allow."""
    allowed = allowed_tasks(needs.metrics)
    likely = _likely_tasks(truth, models, {*given_labels(columns)}, needs)
    return checked(next((task for task in likely if task in allowed), likely[0]), needs.metrics)


def _likely_tasks(
    truth: Column, models: Sequence[ModelColumns], given: set[Key], needs: ReadRequirements
) -> list[str]:
    """The likeliest first."""
    by_class = {key for model in models for key in model.by_class}
    singles = [m.sheet.column(m.single) for m in models if m.single is not None]
    continuous = any(column.fractional for column in singles)
    graded = ORDINAL in own_tasks(needs)

    if truth.few_values:
        classes = {*truth.labels.spellings, *by_class, *given}
        evident = evident_pair(classes)
        if len(classes) == 2 and graded and truth.numeric and not evident:
            return [ORDINAL, BINARY]
        if len(classes) == 2 or evident:
            return [BINARY, MULTICLASS, ORDINAL]
    if graded or (needs.cuts and truth.whole and not by_class):
        return [ORDINAL, MULTICLASS, BINARY]
    if by_class:
        return [MULTICLASS, ORDINAL, BINARY]
    if given and continuous:
        return [ORDINAL]
    if not truth.numeric and continuous:
        # One score a row suits two classes, so the refusal points at the third.
        return [BINARY, MULTICLASS]
    # A word among numbers is a bad cell, unless every model predicts words too.
    worded = truth.whole and all(column.has_words for column in (truth, *singles))
    if not truth.numeric or worded or given:
        return [MULTICLASS, ORDINAL, BINARY]
    if truth.fractional:
        return [REGRESSION, MULTICLASS, BINARY]
    if needs.first("scores", "probabilities"):
        return [BINARY]
    if continuous:
        return [REGRESSION, ORDINAL]
    if _few_classes([truth, *singles]):
        return [MULTICLASS, ORDINAL]
    return [REGRESSION, MULTICLASS, ORDINAL]


def _few_classes(columns: Sequence[Column]) -> bool:
    if not all(column.few_values for column in columns):
        return False
    return len({key for c in columns for key in c.labels.spellings}) <= _MOST_INFERRED_CLASSES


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


def allowed_tasks(metrics: Sequence[Metric]) -> list[str]:
    allowed = [task for task in TASKS if all(task in metric.tasks for metric in metrics)]
    if not allowed:
        owners = ", ".join(f"{metric.name} ({metric.tasks[0]})" for metric in metrics)
        raise InputError(f"No one task has all of these metrics: {owners}. Ask for them apart.")
    return allowed
