"""Work out the task from the options, the metrics and the data, in that order."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from evalkit import limits
from evalkit.choices import one_of
from evalkit.errors import InputError
from evalkit.flags import Flag
from evalkit.metrics import REGISTRY, Metric
from evalkit.options import Columns
from evalkit.predictions import (
    BINARY,
    MULTICLASS,
    MULTILABEL,
    ORDINAL,
    RANKING,
    REGRESSION,
    TASKS,
    Array,
)
from evalkit.reading.checks.marks import holds_amounts, is_one_hot
from evalkit.reading.evidence import Field
from evalkit.reading.infer.class_columns import ClassNames, fields_sum_to_one
from evalkit.reading.infer.classes import given_labels, listed_labels
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import Key, Model
from evalkit.tables.column import Column
from evalkit.tables.labels import BINARY_WITH_TIES, class_finder, evident_pair, label_key
from evalkit.tables.preview import FEW_VALUES

_MOST_INFERRED_CLASSES = 20


def stated_task(columns: Columns, needs: ReadRequirements, truth_columns: int) -> str | None:
    """The task, if it is settled before any value is read."""
    task = None if columns.task is None else one_of(columns.task, TASKS, "--task")
    if needs.query or needs.item:
        if not needs.query or (columns.truth is not None and not needs.item):
            raise InputError(
                f"Ranking in long form needs {Flag('--query')}, and with {Flag('--truth')} also "
                f"{Flag('--item')}."
            )
        if task not in (None, RANKING):
            raise InputError(f"{Flag('--query')} is for ranking in long form, not {task}.")
        task = RANKING
    if truth_columns > 1:
        if task not in (None, MULTILABEL, MULTICLASS, REGRESSION):
            raise InputError(
                f"Several {Flag('--y-true')} columns mean labels, one-hot classes or regression, "
                f"not {task}. Name one."
            )
        return task and checked_task(task, needs.metrics)
    if task:
        return checked_task(task, needs.metrics)
    allowed = allowed_tasks(needs.metrics)
    of_classes = columns.labels is not None or columns.positive is not None
    if native_tasks_of_metrics(needs) == {REGRESSION} and not (needs.cuts or of_classes):
        return REGRESSION
    if len(allowed) == 1:
        return allowed[0]
    return BINARY if columns.positive is not None and BINARY in allowed else None


def task_of_several(truth: Sequence[Field], needs: ReadRequirements) -> str:
    """Several truth columns are indicators, unless they hold more than 0, 1 and marks."""
    numbers = REGRESSION in allowed_tasks(needs.metrics) and any(map(holds_amounts, truth))
    allowed = allowed_tasks(needs.metrics)
    if not numbers and MULTILABEL not in allowed and MULTICLASS in allowed and is_one_hot(truth):
        return MULTICLASS
    return checked_task(REGRESSION if numbers else MULTILABEL, needs.metrics)


def _are_rival_classes(job: JobRoles, models: Sequence[Model], needs: ReadRequirements) -> bool:
    """Whether a one-hot truth meets models that share out one probability among its columns."""
    if MULTICLASS not in allowed_tasks(needs.metrics) or needs.threshold is not None:
        return False
    complete = models and all(len(model.by_class) == len(job.truth) > 2 for model in models)
    if not (complete and is_one_hot(job.truth)):
        return False
    fields = ([*map(job.field, model.score_places)] for model in models)
    return all(each[0].holds_numbers and fields_sum_to_one(each) for each in fields)


def native_tasks_of_metrics(needs: ReadRequirements) -> set[str]:
    """The tasks that the metrics were made for, as opposed to those that they also suit."""
    return {metric.tasks[0] for metric in needs.metrics if not metric.function}


def truth_in_lists(
    job: JobRoles, models: Sequence[Model], needs: ReadRequirements, task: str | None
) -> bool:
    if len(job.truth) != 1 or needs.query:
        return False
    ranks = task == RANKING or (task is None and RANKING in native_tasks_of_metrics(needs))
    return task == MULTILABEL or (ranks and not any(model.by_class for model in models))


def may_be_classes(job: JobRoles, needs: ReadRequirements, task: str | None) -> bool:
    """False where the options or the truth's values rule classes out."""
    if task == REGRESSION or needs.query or not job.truth:
        return False
    truth = job.truth[0]
    if not truth.profile.numeric or truth.few_values:
        return True
    # Many whole numbers are prices or counts, unless a metric or the columns say otherwise.
    widest = max(len(roles.table.header) for roles in job.predictions)
    asked = task is not None or REGRESSION not in allowed_tasks(needs.metrics) or needs.cuts
    return truth.profile.whole and (asked or widest > FEW_VALUES)


def class_names(
    job: JobRoles, columns: Columns, needs: ReadRequirements, task: str | None
) -> ClassNames | None:
    """The classes that columns could be named after, or None if the truth has none."""
    if len(job.truth) > 1:
        return ClassNames({label_key(f.name): f.name for f in job.truth}, multilabel=True)
    truth, given = job.truth[0], given_labels(columns)
    if task == MULTILABEL:
        return ClassNames(given | listed_labels([truth]))
    if not may_be_classes(job, needs, task):
        return None
    if truth.label_count > limits.CLASSES:
        return ClassNames(given)
    seen = truth.first_spellings
    if len(seen) == 1 and columns.positive is not None:
        given.setdefault(label_key(columns.positive), str(columns.positive))
    return ClassNames(given | seen, truth=truth)


def settle_task(
    job: JobRoles,
    models: Sequence[Model],
    columns: Columns,
    needs: ReadRequirements,
    stated: str | None,
    lists: bool,
) -> str:
    """The stated task, or else the likeliest among those that the metrics allow."""
    if lists or needs.query:
        return checked_task(stated or RANKING, needs.metrics)
    if stated == MULTILABEL and columns.task is None and _are_rival_classes(job, models, needs):
        return MULTICLASS
    # Ranking without lists ranks a row's classes, so the data still have to name the task.
    if stated not in (None, RANKING):
        return str(stated)
    allowed = allowed_tasks(needs.metrics)
    likely = _likely_tasks(job, models, {*given_labels(columns)}, needs)
    return checked_task(
        next((task for task in likely if task in allowed), likely[0]), needs.metrics
    )


def _likely_tasks(
    job: JobRoles, models: Sequence[Model], given: set[Key], needs: ReadRequirements
) -> list[str]:
    """The tasks that the values could mean, the likeliest first."""
    (truth,), by_class = job.truth, {key for model in models for key in model.by_class}
    singles = [job.field(model.single) for model in models if model.single]
    continuous = any(field.profile.fractional for field in singles)
    graded, values = ORDINAL in native_tasks_of_metrics(needs), truth.profile

    if any(model.spread_places for model in models) and not (graded or needs.cuts or given):
        return [REGRESSION, ORDINAL, MULTICLASS]
    if truth.few_values:
        find = class_finder(given)
        true = (
            key if key in given else find(text) if given else key
            for key, text in truth.first_spellings.items()
        )
        classes = {*true, *by_class, *given}
        evident = evident_pair(classes)
        if len(classes) == 2 and graded and values.numeric and not evident:
            return [ORDINAL, BINARY]
        if len(classes) == 2 or evident:
            return [BINARY, MULTICLASS, ORDINAL]
        if classes == BINARY_WITH_TIES and continuous and not (graded or by_class or given):
            # As a binary task this is refused for its third class, in an error that points at 0.5.
            return [BINARY] if needs.cuts else [REGRESSION, BINARY]
    if needs.fitting and len(models) > 1 and not graded and _name_classes(truth, singles):
        # Nothing says that the classes have an order, so their numbers must not be averaged.
        return [MULTICLASS, REGRESSION, ORDINAL]
    if graded or (needs.cuts and values.whole and not by_class):
        return [ORDINAL, MULTICLASS, BINARY]
    if by_class:
        return [MULTICLASS, ORDINAL, BINARY]
    if given and continuous and all(label_key(key) == key for key in given):
        return [ORDINAL]
    if not values.numeric and continuous:
        # One score a row suits two classes, so the refusal points at the third.
        return [BINARY, MULTICLASS]
    # A word among whole numbers is a class if every model predicts words too. Else it is a slip.
    no_fractions = values.whole and not continuous
    worded = no_fractions and all(field.profile.words for field in (truth, *singles))
    if not values.numeric or worded or given:
        return [MULTICLASS, ORDINAL, BINARY]
    if values.fractional:
        return [REGRESSION, MULTICLASS, BINARY]
    if needs.first("scores", "probabilities"):
        return [REGRESSION] if REGRESSION in allowed_tasks(needs.metrics) else [BINARY]
    if continuous:
        return [REGRESSION, ORDINAL]
    if _few_classes([truth, *singles]):
        return [MULTICLASS, ORDINAL]
    if not needs.fitting and any(_mostly_matches(truth, field) for field in singles):
        return [MULTICLASS, REGRESSION, ORDINAL]
    return [REGRESSION, MULTICLASS, ORDINAL]


def _name_classes(truth: Field, predicted: Sequence[Field]) -> bool:
    """Whether all of these columns of whole numbers give classes, rather than scores or counts."""
    fields = [truth, *predicted]
    if not (predicted and all(field.profile.numeric and field.profile.whole for field in fields)):
        return False
    if _few_classes(fields):
        return all(field.labels.keys() & truth.labels.keys() for field in predicted)
    return any(_mostly_matches(truth, field) for field in predicted)


def _few_classes(fields: Sequence[Field]) -> bool:
    if not all(field.few_values for field in fields):
        return False
    return len({key for field in fields for key in field.labels}) <= _MOST_INFERRED_CLASSES


def _mostly_matches(truth: Field, predicted: Field) -> bool:
    """Whether most predictions equal the truth, as with classes and seldom with counts.

    The commonest value is also set aside, because a count such as 0 is often hit exactly.
    """
    evidence, places = truth.evidence, (truth.place, predicted.place)
    if 2 * evidence.count(_is_match, *places) <= truth.profile.rows:
        return False
    if max(truth.label_count, predicted.label_count) > limits.CLASSES:
        return False
    rows, hits = (evidence.ask(_count_values, only_hits, *places) for only_hits in (False, True))
    commonest = max(rows, key=lambda value: (rows[value], value))
    return 2 * (hits.total() - hits[commonest]) > rows.total() - rows[commonest]


def _is_match(truth: Column, predicted: Column) -> Array:
    return truth.values() == predicted.values()


def _count_values(only_hits: bool, truth: Column, predicted: Column) -> Counter[float]:
    values = truth.values()[_is_match(truth, predicted if only_hits else truth)]
    found, counts = np.unique(values, return_counts=True)
    return Counter(dict(zip(found.tolist(), counts.tolist(), strict=True)))


def checked_task(task: str, metrics: Sequence[Metric]) -> str:
    """The task, once every metric is known to suit it."""
    for metric in metrics:
        if task not in metric.tasks:
            average = REGISTRY.get(f"{metric.name}_macro")
            way_out = (
                f"Use {metric.name}_macro, {metric.name}_micro or {metric.name}_weighted."
                if average and task in average.tasks
                else f"Choose another metric (see `evalkit metrics`), or set {Flag('--task')}."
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
