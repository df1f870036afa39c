"""Read truth and predictions: the steps of the reading layer, in order."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from evalkit.errors import InputError, listed, quoted
from evalkit.options import Columns, FileFormat
from evalkit.predictions import BINARY, MULTILABEL, RANKING, REGRESSION, Predictions
from evalkit.reading import suspicions
from evalkit.reading.class_columns import ClassNames
from evalkit.reading.classes import Classes, given_labels
from evalkit.reading.classification import read_classes, read_indicators
from evalkit.reading.context import context_cells, context_forms, with_context
from evalkit.reading.joining import Cell, join, refuse_disagreement, settle_missing
from evalkit.reading.labels import Key, label_key
from evalkit.reading.models import ModelColumns, find_models
from evalkit.reading.needs import Needs, Reading
from evalkit.reading.numbers import MISSING_WORDS
from evalkit.reading.outputs import Conversion
from evalkit.reading.sheets import Sheets, open_sheets
from evalkit.reading.source import Inputs
from evalkit.reading.table import Form
from evalkit.reading.task import checked, own_tasks, stated_task, task_of_data
from evalkit.reading.totals import refuse_totals_row
from evalkit.results import Notice


def read(inputs: Inputs, columns: Columns, layout: FileFormat, needs: Needs) -> Reading:
    if needs.threshold is not None and not math.isfinite(needs.threshold):
        raise InputError(f"--threshold must be a finite number, not {needs.threshold}.")
    sheets = open_sheets(inputs, columns, layout, needs)
    task = stated_task(columns, needs, len(sheets.truth))
    models = _fetch_models(sheets, columns, needs, task)
    for sheet in sheets.all:
        refuse_totals_row(sheet)
    notices = _inferred_notice(models)
    if needs.query:
        from evalkit.reading.runs import read_runs

        data, more = read_runs(sheets, models, needs, layout.drop_missing)
        reading = Reading(data, tuple(notices + more))
    else:
        reading = _read_rows(sheets, models, columns, needs, task)
        reading = replace(reading, notices=(*notices, *reading.notices))

    data = reading.data
    if needs.threshold is not None:
        if data.task not in (BINARY, MULTILABEL):
            raise InputError(f"--threshold is for binary and multilabel tasks, not {data.task}.")
        data = replace(data, threshold=needs.threshold)
    if needs.fitting:
        _refuse_copies_of_truth(data, models)
    doubts = (*suspicions.about_models(data, needs), *suspicions.about_rows(data, sheets, needs))
    return replace(
        with_ids(reading, sheets, needs.fitting), data=data, notices=reading.notices + doubts
    )


def with_ids(reading: Reading, sheets: Sheets, wanted: bool = True) -> Reading:
    if not wanted:
        return reading
    ids, anchor = sheets.role("id"), sheets.anchor
    reading = replace(reading, index=anchor.table.index_of(anchor.rows))
    return replace(reading, ids=ids.as_given(), id_name=ids.name) if ids else reading


def _fetch_models(
    sheets: Sheets, columns: Columns, needs: Needs, task: str | None
) -> list[ModelColumns]:
    """Class columns are known only once the truth is read. A guess lets one pass fetch both."""
    truth = sheets.truth[0]
    seen: Mapping[Key, Sequence[str]] = {
        label_key(cell, truth.table.decimal): [cell]
        for cell in truth.glimpse.cells
        if cell.casefold() not in MISSING_WORDS
    }
    guess: list[ModelColumns] = []
    with suppress(InputError):
        guess = find_models(sheets, columns, _class_names(sheets, columns, needs, task, seen))
    listed_truth = _in_lists(sheets, guess, needs, task)
    for sheet in sheets.all:
        used = [*sheet.truth, *(at for m in guess if m.sheet is sheet for at in m.positions)]
        forms: dict[int, Form] = {
            at: "text" if listed_truth else sheet.table.glimpse(at).form for at in used
        }
        sheet.table.fetch(forms | context_forms(sheet, len(sheets.all) > 1, needs))
    if task == MULTILABEL and len(sheets.truth) == 1:
        from evalkit.reading.lists import ListCells

        labels = ListCells([truth]).as_labels({})[0].spellings
        seen = {key: [text] for key, text in labels.items()}
    elif _may_be_classes(sheets, needs, task) and truth.has_few_labels():
        seen = truth.labels.spellings
    return find_models(sheets, columns, _class_names(sheets, columns, needs, task, seen))


def _may_be_classes(sheets: Sheets, needs: Needs, task: str | None) -> bool:
    glimpse = sheets.truth[0].glimpse
    measured = glimpse.numeric and not (glimpse.whole or glimpse.few_values)
    return task != REGRESSION and not needs.query and not measured


def _class_names(
    sheets: Sheets,
    columns: Columns,
    needs: Needs,
    task: str | None,
    seen: Mapping[Key, Sequence[str]],
) -> ClassNames | None:
    if len(sheets.truth) > 1:
        return ClassNames({label_key(c.name): [c.name] for c in sheets.truth}, multilabel=True)
    if not _may_be_classes(sheets, needs, task):
        return None
    given = {key: [text] for key, text in given_labels(columns).items()}
    if len(seen) == 1 and columns.positive is not None:
        given.setdefault(label_key(columns.positive), [str(columns.positive)])
    return ClassNames({**given, **seen})


def _in_lists(
    sheets: Sheets, models: Sequence[ModelColumns], needs: Needs, task: str | None
) -> bool:
    """Whether the truth's cells are lists."""
    if len(sheets.truth) > 1 or needs.query:
        return False
    ranks = task == RANKING or (task is None and RANKING in own_tasks(needs))
    return task == MULTILABEL or (ranks and not any(model.by_class for model in models))


def _read_rows(
    sheets: Sheets, models: list[ModelColumns], columns: Columns, needs: Needs, task: str | None
) -> Reading:
    in_lists = _in_lists(sheets, models, needs, task)
    required: list[Cell] = (
        [] if in_lists else [(sheets.anchor, at, None) for at in sheets.anchor.truth]
    )
    for model in models:
        required += [
            (model.sheet, at, None)
            for at in (model.by_class.values() if in_lists else model.positions)
        ]
    notices = join(sheets.all)
    notices += settle_missing(
        sheets.all, required + context_cells(sheets, needs), sheets.anchor.table.layout.drop_missing
    )
    _check_copies(sheets, models, columns)

    truth = sheets.truth
    if in_lists:
        reading = _read_lists(
            checked(task or RANKING, needs.metrics), sheets, models, columns, needs
        )
    elif task == MULTILABEL:
        reading = read_indicators(truth, models, needs)
    else:
        if task in (None, RANKING):
            task = task_of_data(truth[0], models, columns, needs)
        if task == REGRESSION:
            conversion = Conversion(REGRESSION, Classes({}))
            values = truth[0].numbers()
            outputs = {model.name: conversion.output(model, False) for model in models}
            reading = Reading(Predictions(REGRESSION, values, outputs))
        else:
            reading = read_classes(task, truth[0], models, columns, needs)
    data = with_context(reading.data, sheets, needs)
    return replace(reading, data=data, notices=(*notices, *reading.notices))


def _read_lists(
    task: str, sheets: Sheets, models: list[ModelColumns], columns: Columns, needs: Needs
) -> Reading:
    from evalkit.reading.lists import read_label_scores, read_lists

    if all(len(model.by_class) > 1 for model in models):
        return Reading(read_label_scores(sheets.truth[0], models, needs))
    if needs.fitting:
        raise InputError("Lists of items hold no scores to fit. Give a column a class or label.")
    cells = {model.name: model.columns[0] for model in models}
    data, notices = read_lists(task, sheets.truth[0], cells, given_labels(columns))
    return Reading(data, tuple(notices))


def _check_copies(sheets: Sheets, models: Sequence[ModelColumns], columns: Columns) -> None:
    way_out = (
        "If that column is the prediction, name it with --y-pred."
        if columns.truth is not None
        else "Check that they describe the same rows, with an id column to join on."
    )
    fold = sheets.role("fold")
    for sheet in sheets.all[1:]:
        predicting = {at for model in models if model.sheet is sheet for at in model.positions}
        for first in sheets.truth:
            at = sheet.table.find(first.name)
            if at is not None and at in sheet.truth and at not in predicting:
                refuse_disagreement(first, sheet.column(at), "truth", way_out)
        if fold and (other := sheet.role("fold")) and other is not fold:
            refuse_disagreement(fold, other, "fold", "Models must be trained on the same folds.")


def _inferred_notice(models: Sequence[ModelColumns]) -> list[Notice]:
    names = dict.fromkeys(model.columns[0].name for model in models if model.inferred)
    if not names:
        return []
    taken = "the predictions" if len(names) == 1 else "models"
    return [
        Notice("inferred_models", f"Took {listed(names, 20)} as {taken}. Choose with --y-pred.")
    ]


def _refuse_copies_of_truth(data: Predictions, models: Sequence[ModelColumns]) -> None:
    for model in models:
        output = data.models[model.name]
        single = model.inferred and (output.scores is None or output.scores.ndim == 1)
        if single and np.array_equal(data.values(output), data.true_values()):
            raise InputError(
                f"{model.sheet.table.name}: the column {quoted(model.columns[0].name)} equals the "
                "truth, so it is no model. Name the models with --y-pred."
            )
