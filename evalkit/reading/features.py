"""Read a table to train on: its truth, and its features as numbers or categories."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from evalkit.errors import InputError, counted, listed, quoted
from evalkit.options import Columns, FileFormat
from evalkit.predictions import (
    BINARY,
    MULTICLASS,
    MULTILABEL,
    ORDINAL,
    RANKING,
    REGRESSION,
    Predictions,
)
from evalkit.reading import suspicions
from evalkit.reading.classes import given_labels, graded_classes, seen_in
from evalkit.reading.classification import read_classes
from evalkit.reading.context import context_cells, context_forms, with_context
from evalkit.reading.joining import Cell, join, settle_missing
from evalkit.reading.labelled import with_ids
from evalkit.reading.needs import Reading, ReadRequirements
from evalkit.reading.sheets import Sheet, Sheets, open_sheets
from evalkit.reading.strays import refuse_stray_rows
from evalkit.reading.task import checked, own_tasks, stated_task
from evalkit.results import Notice
from evalkit.tables.column import Column
from evalkit.tables.names import name_key, tidy
from evalkit.tables.numbers import MISSING_WORDS, readings, without_point_zero
from evalkit.tables.source import Input
from evalkit.tables.table import Strings

# Among numbers, words that are rarer than this are bad cells. Commoner ones, like the '3+' in
# 0, 1, 2, 3+, show that the column holds categories.
_WORD_SHARE_OF_VALUES = 0.1
_WORD_SHARE_OF_ROWS = 0.05
_FEWEST_WORD_ROWS = 3


@dataclass(frozen=True)
class FeatureChoice:
    """Names or globs of columns, each with where the user wrote it."""

    drop: Mapping[str, str]
    categorical: Mapping[str, str]


@dataclass(frozen=True)
class Examples:
    reading: Reading
    """The rows, with no model yet."""
    features: pd.DataFrame
    """Floats and categories, with NaN for gaps."""


def read_examples(
    source: Input,
    columns: Columns,
    layout: FileFormat,
    needs: ReadRequirements,
    choice: FeatureChoice,
    classify: bool,
) -> Examples:
    """`classify` says whether the truth is to be classes."""
    sheets = open_sheets(source, columns, layout, needs)
    (sheet,) = sheets.predictions
    positions = _feature_positions(sheet, choice)
    for each in sheets.all:
        used = [*each.truth, *(positions if each is sheet else ())]
        forms = {at: each.table.preview(at).form for at in used}
        each.table.fetch(forms | context_forms(each, len(sheets.all) > 1, needs))
        refuse_stray_rows(each)
    required: list[Cell] = [(sheets.anchor, at, None) for at in sheets.anchor.truth]
    notices = join(sheets.all)
    notices += settle_missing(
        sheets.all, required + context_cells(sheets, needs), layout.drop_missing
    )

    reading = _read_truth(sheets.truth, columns, needs, classify)
    data = with_context(reading.data, sheets, needs)
    forced = _selected(sheet, choice.categorical, "categorical")
    features = {}
    for column in map(sheet.column, positions):
        as_text = column.position in forced or _holds_categories(column, notices)
        features[column.name] = _values(column, as_text)
    frame = pd.DataFrame(features)
    if empty := list(frame.columns[frame.isna().all()]):
        notices.append(Notice("empty_feature", f"Left out {listed(empty)}: every cell is empty."))
        frame = frame.drop(columns=empty)
    if frame.empty:
        raise InputError(
            f"{sheet.table.name} has no feature: every column is the target, the id, a fold, a "
            "weight or a group, or is dropped or empty."
        )
    notices += [*reading.notices, *_about_rows(data, sheets, frame)]
    return Examples(replace(with_ids(reading, sheets), data=data, notices=tuple(notices)), frame)


def read_new_rows(source: Input, layout: FileFormat, like: Examples) -> Examples:
    """Unlabelled rows with the same features, found by name."""
    known = like.reading
    names = (*like.features.columns, known.id_name or "id")
    sheets = open_sheets(
        source, Columns(), layout, ReadRequirements(), labelled=False, other_names=names
    )
    sheet, table = sheets.anchor, sheets.anchor.table
    if known.id_name and (at := table.find(known.id_name)) is not None:
        sheet.roles["id"] = at
    positions = {}
    for name in like.features.columns:
        if (at := table.find(name)) is None:
            raise table.lacks(name, "for the feature of that name", "Add it, or list it in drop.")
        positions[name] = at
    table.fetch({at: table.preview(at).form for at in positions.values()})
    refuse_stray_rows(sheet)
    text = text_features(like.features)
    frame = pd.DataFrame(
        {name: _values(sheet.column(at), name in text) for name, at in positions.items()}
    )
    data = Predictions(known.data.task, np.empty((len(frame), 0)), {}, known.data.labels)
    reading = Reading(data, tuple(_unseen_categories(frame, like.features)), known.positive_known)
    return Examples(with_ids(reading, sheets), frame)


def text_features(features: pd.DataFrame) -> list[str]:
    return [name for name, kind in features.dtypes.items() if kind == "category"]


def _selected(sheet: Sheet, names: Mapping[str, str], key: str) -> set[int]:
    select = sheet.table.select
    return {at for name, where in names.items() for at in select(name, f"{key} ({where})")}


def _feature_positions(sheet: Sheet, choice: FeatureChoice) -> list[int]:
    # Unless --weight names it, a column called `weight` is as likely to be in kilograms.
    measured = {at for at, name in enumerate(sheet.table.header) if name_key(name) == "weight"}
    measured -= {*sheet.roles.values(), *sheet.truth}
    return sorted(measured.union(sheet.free) - _selected(sheet, choice.drop, "drop"))


def _read_truth(
    truth: Sequence[Column], columns: Columns, needs: ReadRequirements, classify: bool
) -> Reading:
    stated = stated_task(columns, ReadRequirements(), len(truth))
    if stated in (MULTILABEL, RANKING):
        raise InputError(
            f"Training from a YAML file takes one target column, and no {stated} task. Train the "
            "members yourself, and prune their out-of-fold predictions."
        )
    (column,) = truth
    allowed = (BINARY, MULTICLASS, ORDINAL) if classify else (REGRESSION, ORDINAL)
    kind = "classifiers" if classify else "regressors"
    preview = column.preview
    if classify and preview.fractional and not preview.few_values:
        raise InputError(
            f"{column.table.name}, column {quoted(column.name)} holds measurements, and the "
            "members are classifiers. Use regressors, or another target."
        )
    task = stated or _task_of(column, columns, needs, classify)
    if task not in allowed:
        raise InputError(f"The members are {kind}, which cannot learn a {task} task.")
    for metric in () if classify else needs.metrics:
        if task not in metric.tasks or metric.needs in ("scores", "probabilities", "ranking"):
            raise InputError(
                f"{metric.name} judges classes, and the members are regressors. Use classifiers, "
                "or a metric such as rmse."
            )
    checked(task, needs.metrics)
    if task == REGRESSION:
        return Reading(Predictions(task, column.numbers("Use classifiers for classes"), {}))
    if classify:
        return read_classes(task, column, [], columns, needs)
    grades = graded_classes(seen_in(truth), given_labels(columns), fill_gaps=True)
    return Reading(Predictions(task, grades.encode(column), {}, grades.labels, grades.grades))


def _task_of(truth: Column, columns: Columns, needs: ReadRequirements, classify: bool) -> str:
    if not classify:
        return ORDINAL if ORDINAL in own_tasks(needs) else REGRESSION
    if len({*truth.labels.spellings, *given_labels(columns)}) <= 2:
        return BINARY
    return ORDINAL if own_tasks(needs) & {ORDINAL, REGRESSION} else MULTICLASS


def _holds_categories(column: Column, notices: list[Notice]) -> bool:
    """Judged on every cell. A few words among numbers are an error."""
    own = column.table.own_values(column.position, None)
    if isinstance(own, pd.Categorical):
        return True
    if not isinstance(column.table.cells(column.position, column.preview.form), Strings):
        return False
    cells = column.table.cells(column.position, "coded")
    texts = [text.strip() for text in cells.values.to_pylist()]
    gaps = {*column.table.na_words(column.position)}
    present = np.array([t not in gaps and t.casefold() not in MISSING_WORDS for t in texts])
    word = present & [not (readings(t) or t.casefold() in ("true", "false")) for t in texts]
    if not word.any():
        return False
    counts = np.bincount(cells.codes, minlength=len(texts))
    word_rows, rows = counts[word].sum(), counts[present].sum()
    varied = word.sum() >= _WORD_SHARE_OF_VALUES * present.sum()
    if varied and word_rows > rows / 2:
        return True
    if not varied or word_rows < max(_WORD_SHARE_OF_ROWS * rows, _FEWEST_WORD_ROWS):
        Column(column.table, column.position).fail(
            cells.spread(word),
            "{} is not a number. Correct the cell, name it with --na if it marks a gap, or list "
            "the column under `categorical` in the YAML file.",
        )
    message = (
        f"The feature {quoted(column.name)} mixes numbers with text such as "
        f"{quoted(texts[word.argmax()])}, so it is read as categories. If the text marks a gap, "
        "name it with --na."
    )
    notices.append(Notice("mixed_feature", message))
    return True


def _values(column: Column, as_text: bool) -> Any:
    if not as_text:
        return column.numbers()
    # One gap makes pandas write the code 20 as 20.0.
    labels = column.coded(lambda text: without_point_zero(tidy(text)), numbers_only=False)
    names = sorted(map(str, labels.spellings))
    codes = labels.positions({name: at for at, name in enumerate(names)})
    return pd.Categorical.from_codes(codes, names)


def _about_rows(data: Predictions, sheets: Sheets, features: pd.DataFrame) -> Iterator[Notice]:
    weight = next((name for name in features.columns if name_key(name) == "weight"), None)
    for notice in suspicions.about_rows(data, sheets, ReadRequirements()):
        if notice.code == "unused_weights" and weight:
            message = f"{quoted(weight)} is a feature. If it holds row weights, pass --weight."
            notice = replace(notice, message=message)
        yield notice


def _unseen_categories(new: pd.DataFrame, known: pd.DataFrame) -> Iterator[Notice]:
    unseen = {
        name: rows
        for name in text_features(known)
        if (rows := (new[name].notna() & ~new[name].isin(known[name].cat.categories))).any()
    }
    if unseen:
        count = int(np.logical_or.reduce(list(unseen.values())).sum())
        yield Notice(
            "unseen_categories",
            f"In {counted(count, 'test row')}, {listed(unseen)} has a category that training "
            "never saw. It counts as none of the known ones.",
        )
