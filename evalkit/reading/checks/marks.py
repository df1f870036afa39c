"""Values that mark a row as unlabelled, tied or never predicted, and would pass for real ones."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from evalkit import limits
from evalkit.doubts import Doubt, refuse_doubts
from evalkit.errors import InputError, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.predictions import REGRESSION, Array
from evalkit.reading.checks.cells import refuse_stray_words
from evalkit.reading.checks.labels import (
    ROWS_TO_TELL,
    check_labels,
    flags_to_drop_marks,
    missing_words,
)
from evalkit.reading.checks.scales import LOGIT_NAME
from evalkit.reading.evidence import Field
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import Classes, Key, Model, Schema
from evalkit.tables.column import Column
from evalkit.tables.labels import BINARY_WITH_TIES, ONE, ZERO, all_numbers, look_alikes

_IGNORE_MARKS = (-9, -99, -100, -999, -9999)
_FAR_MARKS = (
    -99,
    -99.9,
    -100,
    -999,
    -999.9,
    -9999,
    -99999,
    -999999,
    -32768,
    999,
    999.9,
    9999,
    99999,
    999999,
)
"""These are suspect in any truth that has nothing else near them."""
_CLASS_MARKS = (99, 255)
_COLUMNS_TO_NAME = 20
_SHORT_SCALE = 7


def _leave_out(field: Field, mark: Key) -> str:
    return f"{Flag('--na', quoted(f'{field.name}={mark}'))} {Flag('--drop-missing')}"


def _doubt(truth: Field, mark: Key, cause: str, *other_ways: list[str]) -> Doubt:
    return Doubt(
        "marked_truth",
        f"{truth.where} has {quoted(mark)}, {cause}. If it marks rows that are unlabelled or tied, "
        f"leave them out with {_leave_out(truth, mark)}.",
        ways_out=[flags_to_drop_marks(truth, mark), *other_ways],
    )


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


def is_one_hot(truth: Sequence[Field]) -> bool:
    """Whether every row has exactly one of the labels, in enough rows to rule out chance."""
    evidence, places = truth[0].evidence, [field.place for field in truth]
    return evidence.count(_has_one_label, *places) == truth[0].profile.rows >= ROWS_TO_TELL


def _has_one_label(*columns: Column) -> Array:
    return np.sum([column.has_label(ONE, "yes") for column in columns], axis=0) == 1


def refuse_ignore_mark(job: JobRoles, task: str | None, given: Collection[Key]) -> None:
    """Among the classes 0, 1, 2 and so on, -100 is a doubt before it can pass for a class."""
    if task is None and len(job.truth) == 1 and (truth := job.truth[0]).profile.whole:
        mark = _lone_negative(truth)
        if mark is not None and mark <= -99 and mark not in given and _counts_classes(truth):
            doubt = _doubt(truth, mark, "which usually marks a row to ignore")
            refuse_doubts([doubt], truth.table.layout.accept)


def _counts_classes(truth: Field) -> bool:
    return truth.few_values and 0 <= truth.profile.high <= 2 * truth.label_count


def check_marks(
    job: JobRoles, schema: Schema, given: Collection[Key], stated_task: str | None
) -> Iterator[Notice]:
    _check_folds(job, schema)
    if schema.role("query") or not schema.truth:
        return
    yield from _about_truth(job, schema, given, stated_task)
    if not schema.lists:
        yield from _about_predictions(job, schema)


def _about_truth(
    job: JobRoles, schema: Schema, given: Collection[Key], stated_task: str | None
) -> Iterator[Notice]:
    if len(job.truth) == 1:
        if not schema.lists:
            yield from _about_marks(job.truth[0], job, schema, given, stated_task)
        yield from check_labels(job, schema, given, stated_task)
        return
    if not schema.targets:
        _refuse_unknown_indicators(job)
        return
    for truth, key in zip(job.truth, schema.classes.order, strict=True):
        models = tuple(Model(model.name, model.by_class[key]) for model in schema.models)
        alone = replace(schema, classes=Classes(), models=models)
        yield from _about_marks(truth, job, alone, given, schema.task)


def _about_marks(
    truth: Field, job: JobRoles, schema: Schema, given: Collection[Key], stated_task: str | None
) -> Iterator[Notice]:
    third = _beside_zero_and_one(truth)
    undecided = stated_task is None and not given and schema.task == REGRESSION
    if third is not None and undecided and _all_score_one_class(job, schema):
        cause = "beside 0 and 1, and only that makes the task regression"
        yield _doubt(truth, third, cause, ["--task", "regression"])
        return
    for mark in _suspects(truth, schema, third):
        if mark not in given and not _is_predicted(job, schema, mark):
            verb = "predicts" if schema.classes.labels else "comes near"
            cause = f"which no model {verb}" if schema.models else "which is often no real value"
            yield _doubt(truth, mark, cause)
            return
        if isinstance(mark, str) and mark not in given:
            message = f"{quoted(mark)} counted as a class, since it is predicted too."
            yield Notice("na_as_class", message)


def _suspects(truth: Field, schema: Schema, third: Key | None) -> Iterator[Key]:
    """The truth's values that people use as marks, where the other values set them apart."""
    values, count, classes = truth.profile, truth.evidence.count, schema.classes.labels
    if not values.numeric:
        words = missing_words(truth.labels) if classes else []
        # "None" is an ordinary class in a training table, where no model can show otherwise.
        yield from (word for word in words if schema.models or word.casefold() != "none")
        return
    if third in BINARY_WITH_TIES and classes:
        yield Decimal("0.5")
    lone = _lone_negative(truth)
    if lone == -1:
        # Labels of -1 and 1 are two classes, and among measurements a single -1 is just low.
        repeats = classes or third is not None or count(_between, truth.place, -np.inf, 0) > 2
        two_classes = values.whole and values.high == 1 and truth.label_count == 2
        if repeats and not two_classes and len(classes) != 2:
            yield -ONE
    elif lone is not None:
        yield lone
    far = (*_FAR_MARKS, *(_CLASS_MARKS if classes and values.whole else ()))
    yield from (mark for mark in _far_ends(truth, far) if mark != lone)


def _far_ends(field: Field, marks: Sequence[float] = _FAR_MARKS) -> Iterator[Decimal]:
    """The least and the greatest value, if each is a mark that has nothing else near it."""
    low, high = float(field.profile.low), float(field.profile.high)
    for end in (low, high) if low < high else ():
        mark = _mark_at(end, marks)
        if mark and not field.evidence.count(_between, field.place, *sorted((end, end / 3))):
            yield Decimal(str(mark))


def doubt_marked_values(fields: Iterable[Field]) -> Iterator[Doubt]:
    """Doubt a mark among the values of each example."""
    for field in (field for field in fields if field.profile.high > field.profile.low):
        if mark := _negative_off_scale(field) or next(_far_ends(field), None):
            yield _doubt_no_value("marked_truth", field, mark, "far from its other values")


def _negative_off_scale(field: Field) -> Decimal | None:
    """A lone negative, unless it is the -1 of a short scale such as losses, ties and wins."""
    mark = _lone_negative(field)
    if mark == -1 and field.few_values and len(field.labels) <= _SHORT_SCALE:
        return None if ZERO in field.labels or field.profile.high == 1 else mark
    return mark


def _doubt_no_value(code: str, field: Field, mark: Key, cause: str) -> Doubt:
    return Doubt(
        code,
        f"{field.where} has {quoted(mark)}, {cause}. If it marks rows that got no value, fill them "
        f"in, or leave them out with {_leave_out(field, mark)}.",
        ways_out=[flags_to_drop_marks(field, mark)],
    )


def _about_predictions(job: JobRoles, schema: Schema) -> Iterator[Doubt]:
    """Doubt a value that stands where a model gave no answer."""
    truths = dict(zip(schema.classes.order, job.truth, strict=True)) if schema.targets else {}
    for model in (model for model in schema.models if not model.holds_labels):
        of_target = {place: truths[key] for key, place in model.by_class.items() if key in truths}
        for field in map(job.field, model.score_places):
            if schema.task == REGRESSION:
                yield from _about_amounts(field, of_target.get(field.place, job.truth[0]))
            elif not model.probabilities and field.profile.fractional:
                # Among signed scores, a far end may be a logit that was masked or clipped.
                far = next(_far_ends(field), None) if field.profile.low >= 0 else None
                if mark := _negative_off_scale(field) or far:
                    cause = "far from its other scores"
                    yield _doubt_no_value("marked_predictions", field, mark, cause)


def _about_amounts(field: Field, truth: Field) -> Iterator[Doubt]:
    own, true = field.profile, truth.profile
    # A forecast that was rounded to whole numbers may well be -1.
    lone = _lone_negative(field) if own.fractional and true.low >= 0 else None
    if lone and field.evidence.count(_between, field.place, -np.inf, 0) <= 2:
        lone = None
    for mark in filter(None, (lone, *_far_ends(field))):
        if true.low > float(mark) / 2 if mark < 0 else true.high < float(mark) / 2:
            yield _doubt_no_value("marked_predictions", field, mark, "far from every truth")
            return
    out_of_fold = own.low < 0 < own.high and "oof" in field.name.casefold()
    if own.fractional and (own.low == 0 or out_of_fold):
        zeros = field.evidence.ask(_zeros_of, truth.place, field.place)
        count, _, rows, size, _ = zeros
        # Predictions that were clipped at 0 come close to it too.
        near_zero = field.place, 0, 0.1 * size / rows
        if _look_unfilled(zeros) and (
            out_of_fold or not field.evidence.count(_between, *near_zero)
        ):
            cause = f"in {count:,.0f} rows whose truth is like that of the others"
            yield _doubt_no_value("marked_predictions", field, ZERO, cause)


def _zeros_of(truth: Column, predicted: Column) -> Array:
    return _about_zeros(truth.values(), predicted.values())


def _about_zeros(truth: Array, predicted: Array) -> Array:
    """The count and the truth's size of the rows predicted as 0 and of all, and the true zeros."""
    zero = predicted == 0
    there, everywhere = np.abs(truth[zero]), np.abs(truth)
    true_zeros = len(truth) - np.count_nonzero(truth)
    return np.array([len(there), there.sum(), len(truth), everywhere.sum(), true_zeros])


def _look_unfilled(about_zeros: Array) -> bool:
    """A real forecast of 0 goes with a truth that is often 0, or that is small in those rows."""
    zeros, size_there, rows, size, true_zeros = about_zeros.tolist()
    if not ROWS_TO_TELL <= zeros < rows or 10 * true_zeros >= zeros:
        return False
    return bool(3 * size_there / zeros > (size - size_there) / (rows - zeros))


def may_be_unfilled(truth: Array, predicted: Array) -> bool:
    """Whether predictions whose least value is 0 need a closer look."""
    return _look_unfilled(_about_zeros(truth, predicted))


def may_be_mark(value: float) -> bool:
    """Whether a column of amounts that ends at this value needs a closer look."""
    return _mark_at(float(value), (-1, *_IGNORE_MARKS, *_FAR_MARKS)) is not None


def _mark_at(value: float, marks: Sequence[float]) -> float | None:
    """The mark that a value is, up to the precision of float32."""
    return next((mark for mark in marks if abs(value - mark) <= 1e-7 * abs(mark)), None)


def _beside_zero_and_one(truth: Field) -> Key | None:
    """The third of exactly three values, if the others are 0 and 1."""
    if not (truth.profile.numeric and truth.few_values and len(truth.labels) == 3):
        return None
    others = truth.labels.keys() - {ZERO, ONE}
    return others.pop() if len(others) == 1 and all_numbers(others) else None


def _all_score_one_class(job: JobRoles, schema: Schema) -> bool:
    """Whether every model has one probability or logit a row, as in a binary task."""
    fields = [job.field(model.places[0]) for model in schema.models]
    return bool(fields) and all(f.profile.within_unit or LOGIT_NAME.search(f.name) for f in fields)


def _is_predicted(job: JobRoles, schema: Schema, mark: Key) -> bool:
    """Whether some model has the mark as a class, or comes more than half way to it."""
    for model in schema.models:
        field = job.field(model.places[0])
        if mark in model.by_class:
            return True
        if model.holds_labels:
            if mark in field.labels or (
                isinstance(mark, str) and look_alikes({mark, *missing_words(field.labels)})
            ):
                return True
        elif not (model.by_class or isinstance(mark, str)):
            half = float(mark) / 2
            if field.profile.low < half if half < 0 else field.profile.high > half:
                return True
    return False


def _refuse_unknown_indicators(job: JobRoles) -> None:
    """A truth may spell 'no' as 0 or as -1. With both, -1 means 'not known'."""
    marked = [field for field in job.truth if -ONE in field.labels]
    if marked and any(ZERO in field.labels for field in job.truth):
        # A bare --na=-1 would also cost the rows in which a raw score is -1.
        each = " ".join(str(Flag("--na", quoted(f"{field.name}=-1"))) for field in marked)
        na = each if len(marked) <= _COLUMNS_TO_NAME else Flag("--na", -1)
        marked[0].refuse_labels(
            "{} stands beside 0 and 1, so it cannot mean 'no'. If it marks a label that is not "
            f"known, leave such rows out with {na} {Flag('--drop-missing')}; otherwise write it "
            "as 0.",
            -ONE,
        )


def _check_folds(job: JobRoles, schema: Schema) -> None:
    for fold in map(job.field, job.playing("fold")):
        if fold.place == schema.role("fold"):
            if fold.label_count > limits.FOLDS:
                raise InputError(
                    f"{fold.where}: {fold.label_count:,} different values are over the limit of "
                    f"{limits.FOLDS:,} folds. Name a coarser column with {Flag('--fold')}."
                )
            way_out = (
                f"Correct the cell, or name it with {Flag('--na')} and {Flag('--drop-missing')}."
            )
            refuse_stray_words([fold], (), way_out)
        if fold.profile.low == -1 and not (schema.lists or schema.role("query")):
            for model in schema.models:
                _refuse_unfilled(fold, [job.field(place) for place in model.score_places])


def _refuse_unfilled(fold: Field, scores: list[Field]) -> None:
    """Refuse rows in no fold whose scores all still hold an out-of-fold array's starting value."""
    first, places = scores[0].profile, [field.place for field in scores]
    if not first.numeric or first.low == first.high:
        return
    rows = fold.evidence.count(_in_no_fold, fold.place)
    # A model of labels may well give one answer to a few rows.
    if first.whole and rows < ROWS_TO_TELL:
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
