"""Find the rows that a model was trained on, where a column marks them, and leave them out."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from evalkit.errors import InputError, counted, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Columns
from evalkit.predictions import Array
from evalkit.reading.evidence import Evidence
from evalkit.reading.infer import column_names
from evalkit.reading.infer.roles import assign_roles, keys_named
from evalkit.reading.infer.truth import with_truth
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.reading.selection import Condition, conditions_of, filter_rows, rows_by_value
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import Place
from evalkit.tables.column import Column
from evalkit.tables.names import name_key
from evalkit.tables.table import Table

_PART = r"(\d\.?_?|([xy]|df)_)?({})(_?(set|data|df|[xy]|split|(fold_?)?\d+))?"
"""A part's name as in `train_set`, `X_test`, or SPSS Modeler's `1_Training`."""
_TRAINING = re.compile(_PART.format("train(ing)?|trn") + "|in_?sample")
_TRAINING_WORDS = (
    *(start + end for start in ("train", "training") for end in ("", "set", "data", "split")),
    *("sample", "insample", "trn"),
)
"""Every cell that marks a training row has one of these as a word."""
_HELD_OUT = re.compile(
    _PART.format(
        r"test(ing)?|tst|val(id(ation|ate)?)?|dev|eval(uation)?|h[oe]ld_?out|oo[fst]|out_of_\w+"
        r"|calib(ration)?"
    )
)
_SPLIT = re.compile(r"(.*_)?(data)?(split|partition)(_?(name|type))?")
_MAYBE_SPLIT = re.compile(
    r"(data_?)?(set|subset|type)(_?(name|type))?|phase|stage|mode|sample|_role_"
)
"""A `type` may have train as one of its kinds, beside bus, so some rows must be held out too."""
_IS_TRAINING = re.compile(r"(is|in)_?train(ing)?(_?(set|data))?|(is_)?in_sample|train_(mask|flag)")
_IS_HELD_OUT = re.compile(r"(is|in)_?(test|val(idation)?|h[oe]ld_?out)(_?set)?")
_OF_SAS = ("_partind_", "_role_")
"""SAS numbers the parts in these, and gives the training rows a 1."""
_USAGE, _IGNORED = "usage", "ignored"
"""A Kaggle solution marks the rows that count for neither leaderboard so."""
_YES, _NO = {"1", "true", "t", "yes", "y"}, {"0", "false", "f", "no", "n"}
_LEAST_HELD_OUT = 0.05
"""An `is_test` that is rarer than this marks test accounts or the like, and not a test set."""
_COLUMNS_TO_TRY = 100


class TrainingRows(NamedTuple):
    others: Condition
    """What the rows meet that are to be judged."""
    notice: Notice


def without_training_rows(rows: Rows, columns: Columns, needs: ReadRequirements) -> Rows:
    found = find_training_rows(rows, columns, needs)
    if not (found and (others := filter_rows(rows, [found.others], needs.query or columns.id))):
        return rows
    others.notices.append(found.notice)
    return others


def find_training_rows(
    evidence: Evidence, columns: Columns, needs: ReadRequirements
) -> TrainingRows | None:
    where = [condition.column for condition in conditions_of(evidence.tables[0].layout.where)]
    flags = (
        columns.y_true,
        columns.y_pred,
        columns.proba,
        columns.model,
        columns.time,
        needs.by_columns,
        where,
    )
    named = keys_named(flags)
    for place, values, lost in training_marks(evidence, named):
        others = Condition(place.name, values, True)
        if _leaves_a_truth(evidence, columns, needs, place, others):
            trained = name_key(place.name) != _USAGE or values[0].casefold() != _IGNORED
            message = (
                f"Left out {counted(lost, 'training row' if trained else 'row')}, where "
                f"{quoted(place.name)} is {listed(values)}. To see them too, score with "
                f"{Flag('--by', shlex.quote(place.name))}."
            )
            code = "training_rows" if trained else "dropped_rows"
            return TrainingRows(others, Notice(code, message))
    return None


def training_marks(
    evidence: Evidence, skipped: Collection[str] = ()
) -> Iterator[tuple[Place, tuple[str, ...], int]]:
    """Each column that marks some rows as training rows, the values that do, and how many rows."""
    for place in _columns_that_may_mark_parts(evidence, skipped):
        counts = evidence.ask(rows_by_value, place)
        is_flag = _is_flag(evidence.tables[place.table], place.position)
        values = _training_values(name_key(place.name), counts, is_flag)
        if 0 < (marked := sum(counts[value] for value in values)) < counts.total():
            yield place, values, marked


def _columns_that_may_mark_parts(evidence: Evidence, skipped: Collection[str]) -> Iterator[Place]:
    for number, table in enumerate(evidence.tables):
        for at, name in enumerate(table.header):
            if (key := name_key(name)) in skipped:
                continue
            named = key == _USAGE or _SPLIT.fullmatch(key) or _MAYBE_SPLIT.fullmatch(key)
            words = (*_TRAINING_WORDS, _IGNORED) if key == _USAGE else _TRAINING_WORDS
            # A directory cannot be searched for a word without opening every shard.
            if _is_flag(table, at) or (
                (named or _names_parts(table, at))
                and not table.preview(at).numeric
                and (not isinstance(evidence, Rows) or table.may_mention(words))
            ):
                yield Place(number, at, name)


def _is_flag(table: Table, at: int) -> bool:
    if (key := name_key(table.header[at])) == "train":
        # A numeric column called `train` may be the score of a class, beside `bus` and `car`.
        return {cell.casefold() for cell in table.preview(at).cells} <= {"true", "false"}
    if key in _OF_SAS:
        return table.preview(at).numeric
    return bool(_IS_TRAINING.fullmatch(key) or _IS_HELD_OUT.fullmatch(key))


def _names_parts(table: Table, at: int) -> bool:
    """Whether a column of any name starts with nothing but words such as train and test."""
    if len(table.header) > _COLUMNS_TO_TRY or column_names.read_name(table.header[at]).predicts:
        return False
    return table.preview(at).wordy and all(map(_is_part, {*table.preview(at).cells}))


def _is_part(cell: str) -> bool:
    return bool(_TRAINING.fullmatch(name_key(cell)) or _HELD_OUT.fullmatch(name_key(cell)))


def _training_values(key: str, counts: Mapping[str, int], is_flag: bool) -> tuple[str, ...]:
    if is_flag:
        yes, no = ((*(v for v in counts if v.casefold() in words),) for words in (_YES, _NO))
        if not _IS_HELD_OUT.fullmatch(key):
            return yes
        held_out = sum(counts[value] for value in yes) / sum(counts.values())
        return no if held_out >= _LEAST_HELD_OUT else ()
    if key == _USAGE and {*map(str.casefold, counts)} <= {"public", "private", _IGNORED}:
        return tuple(value for value in counts if value.casefold() == _IGNORED)
    trained = tuple(value for value in counts if _TRAINING.fullmatch(name_key(value)))
    others = [_is_part(value) for value in counts if value not in trained]
    enough = any if _MAYBE_SPLIT.fullmatch(key) else all
    return trained if _SPLIT.fullmatch(key) or key == "phase" or enough(others) else ()


def _leaves_a_truth(
    evidence: Evidence, columns: Columns, needs: ReadRequirements, mark: Place, others: Condition
) -> bool:
    """Whether the rows not marked as training have a truth.

    If they have none, the marked rows hold out-of-fold predictions, and are the ones to score.
    """
    if needs.values:
        return True
    with suppress(InputError):
        job = with_truth(assign_roles(evidence, columns, needs), columns, needs)
        truth = job.truth[0]
        if truth.place.table == mark.table:
            arguments = (truth.place, truth.holds_text, mark, others)
            return truth.place != mark and evidence.count(_has_truth, *arguments) > 0
    return True


def _has_truth(truth: Column, is_text: bool, mark: Column, others: Condition) -> Array:
    gaps = truth.missing(is_text)
    return others.met_in(mark) & np.logical_not(False if gaps is None else gaps)


def without_filter_columns(job: JobRoles) -> JobRoles:
    """A column that chooses rows is no model, unless its name says that it is a prediction."""
    for roles in job.all:
        table = roles.table
        where = {table.find(condition.column) for condition in conditions_of(table.layout.where)}
        for at, name in enumerate(table.header):
            if at in where and at not in roles.truth and not column_names.read_name(name).predicts:
                roles.left_out[at] = f"{Flag('--where')} chooses rows by it"
            elif at not in roles.truth and _is_flag(table, at):
                roles.left_out[at] = "its name says that it marks training rows"
    return job
