"""Values that mark a row as unlabelled, tied or never predicted, and would pass for real ones."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from decimal import Decimal

import numpy as np

from evalkit import limits
from evalkit.errors import InputError, quoted
from evalkit.predictions import MULTILABEL, Array
from evalkit.reading.checks.strays import refuse_stray_words
from evalkit.reading.evidence import Field
from evalkit.reading.table_roles import JobRoles
from evalkit.results import Notice
from evalkit.schema import Classes, Key, Model, Schema
from evalkit.tables.column import Column
from evalkit.tables.labels import BINARY_WITH_TIES, ONE, ZERO

_IGNORE_MARKS = (-9, -99, -100, -999, -9999)
_ROWS_TO_TELL = 10
_COLUMNS_TO_NAME = 20


def _leave_out(field: Field, mark: Key) -> str:
    return f"--na {quoted(f'{field.name}={mark}')} --drop-missing"


def _lone_negative(truth: Field) -> Decimal | None:
    """The truth's only negative value, if it is one that people use as a mark."""
    low = truth.profile.low
    if low not in (-1, *_IGNORE_MARKS) or truth.evidence.count(_between, truth.place, low, 0):
        return None
    return Decimal(int(low))


def _between(column: Column, low: float, high: float) -> Array:
    return (column.values() > low) & (column.values() < high)


def holds_amounts(truth: Field) -> bool:
    """Whether a column has numbers other than 0, 1 and the marks of a missing label."""
    if not truth.profile.numeric or truth.profile.zero_or_one:
        return False
    return bool(truth.evidence.count(_is_amount, truth.place))


def _is_amount(column: Column) -> Array:
    return np.isfinite(column.values()) & ~np.isin(column.values(), (0, 1, -1, *_IGNORE_MARKS))


def refuse_ignore_mark(job: JobRoles, task: str | None, given: Collection[Key]) -> None:
    """Among the classes 0, 1, 2 and so on, -100 is no class unless an option says so."""
    if task is None and len(job.truth) == 1 and (truth := job.truth[0]).profile.whole:
        mark = _lone_negative(truth)
        if mark is not None and mark <= -99 and mark not in given and _counts_classes(truth):
            truth.refuse_labels(
                "{} usually marks a row to ignore. Leave such rows out with "
                f"{_leave_out(truth, mark)} or, if it is a real value, set --task.",
                mark,
            )


def _counts_classes(truth: Field) -> bool:
    return truth.few_values and 0 <= truth.profile.high <= 2 * truth.label_count


def check_marks(
    job: JobRoles, schema: Schema, given: Collection[Key], stated_task: str | None
) -> Iterator[Notice]:
    _check_folds(job, schema)
    if schema.lists or schema.role("query") or not schema.truth:
        return
    if schema.task == MULTILABEL:
        _refuse_unknown_indicators(job)
        return
    if not schema.targets:
        yield from _about_marks(job.truth[0], job, schema, given, stated_task)
        return
    for truth, key in zip(job.truth, schema.classes.order, strict=True):
        models = tuple(Model(model.name, model.by_class[key]) for model in schema.models)
        alone = replace(schema, classes=Classes(), models=models)
        yield from _about_marks(truth, job, alone, given, schema.task)


def _about_marks(
    truth: Field, job: JobRoles, schema: Schema, given: Collection[Key], stated_task: str | None
) -> Iterator[Notice]:
    mark, third = _lone_negative(truth), _beside_zero_and_one(truth)
    if third is not None and stated_task is None and _all_score_one_class(job, schema):
        yield Notice(
            "almost_binary",
            f"The task is {schema.task} only because the truth has {quoted(third)} beside 0 and 1. "
            f"If that marks unlabelled rows, leave them out with {_leave_out(truth, third)}.",
        )
        return
    suspect = third if third in BINARY_WITH_TIES else mark
    if suspect is not None and suspect not in given and _is_never_predicted(job, schema, suspect):
        yield Notice(
            "marked_truth",
            f"The truth has {quoted(suspect)}, which no model predicts. If it marks rows that are "
            f"unlabelled or tied, leave them out with {_leave_out(truth, suspect)}.",
        )


def _beside_zero_and_one(truth: Field) -> Key | None:
    """The third of exactly three values, if the others are 0 and 1."""
    if not (truth.profile.numeric and truth.few_values and len(truth.labels) == 3):
        return None
    others = truth.labels.keys() - {ZERO, ONE}
    return others.pop() if len(others) == 1 else None


def _all_score_one_class(job: JobRoles, schema: Schema) -> bool:
    """Whether every model has one probability a row, as in a binary task."""
    return bool(schema.models) and all(
        not (model.by_class or model.holds_labels)
        and job.field(model.places[0]).profile.within_unit
        for model in schema.models
    )


def _is_never_predicted(job: JobRoles, schema: Schema, mark: Key) -> bool:
    """Among measurements, -1 is an ordinary value and only the other marks are suspect."""
    if not schema.classes.labels and mark not in _IGNORE_MARKS:
        return False
    if len(schema.classes.labels) == 2 and mark == -1:
        return False
    for model in schema.models:
        field = job.field(model.places[0])
        if mark in model.by_class or (model.holds_labels and mark in field.labels):
            return False
        if not (model.by_class or model.holds_labels) and field.profile.low < float(mark) / 2:
            return False
    return True


def _refuse_unknown_indicators(job: JobRoles) -> None:
    """A truth may spell 'no' as 0 or as -1. With both, -1 means 'not known'."""
    marked = [field for field in job.truth if -ONE in field.labels]
    if marked and any(ZERO in field.labels for field in job.truth):
        # A bare --na=-1 would also cost the rows in which a raw score is -1.
        each = " ".join(f"--na {quoted(f'{field.name}=-1')}" for field in marked)
        na = each if len(marked) <= _COLUMNS_TO_NAME else "--na=-1"
        marked[0].refuse_labels(
            "{} stands beside 0 and 1, so it cannot mean 'no'. If it marks a label that is not "
            f"known, leave such rows out with {na} --drop-missing; otherwise write it as 0.",
            -ONE,
        )


def _check_folds(job: JobRoles, schema: Schema) -> None:
    for fold in map(job.field, job.playing("fold")):
        if fold.place == schema.role("fold"):
            if fold.label_count > limits.FOLDS:
                raise InputError(
                    f"{fold.where}: {fold.label_count:,} different values are over the limit of "
                    f"{limits.FOLDS:,} folds. Name a coarser column with --fold."
                )
            way_out = "Correct the cell, or name it with --na and --drop-missing."
            refuse_stray_words([fold], (), way_out)
        if fold.profile.low == -1 and not (schema.lists or schema.role("query")):
            for model in schema.models:
                _refuse_unfilled(fold, [job.field(place) for place in model.score_places])


def _refuse_unfilled(fold: Field, scores: list[Field]) -> None:
    """Out-of-fold arrays start as one value, which the rows that are in no fold then keep."""
    first, places = scores[0].profile, [field.place for field in scores]
    if not first.numeric or first.low == first.high:
        return
    rows = fold.evidence.count(_in_no_fold, fold.place)
    # A model of labels may well give one answer to a few rows.
    if first.whole and rows < _ROWS_TO_TELL:
        return
    for filler in (0, -1, 0.5):
        if rows == fold.evidence.count(_unfilled, filler, fold.place, *places):
            fold.refuse(
                f"the fold is {{}}, and {quoted(scores[0].name)} is {filler} in every such row, as "
                f"if it had never been filled in. Leave them out with {_leave_out(fold, -ONE)}.",
                _in_no_fold,
            )


def _unfilled(filler: float, fold: Column, *scores: Column) -> Array:
    return np.logical_and.reduce([_in_no_fold(fold), *(c.values() == filler for c in scores)])


def _in_no_fold(fold: Column) -> Array:
    return fold.values() == -1
