"""Read truth and predictions: the steps of the reading layer, in order."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evalkit.errors import InputError, listed, quoted
from evalkit.options import Columns, FileFormat
from evalkit.predictions import BINARY, MULTILABEL, RANKING, REGRESSION, Output, Predictions
from evalkit.reading import suspicions
from evalkit.reading.classes import given_labels
from evalkit.reading.classification import read_classes, read_indicators
from evalkit.reading.context import context_cells, with_context
from evalkit.reading.fetching import fetch_models, truth_in_lists
from evalkit.reading.joining import Cell, join, refuse_disagreement, settle_missing
from evalkit.reading.models import ModelColumns
from evalkit.reading.needs import Reading, ReadRequirements
from evalkit.reading.sheets import Sheets, open_sheets
from evalkit.reading.task import checked, stated_task, task_of_data
from evalkit.results import Notice
from evalkit.tables.column import Column
from evalkit.tables.labels import label_key
from evalkit.tables.names import name_key
from evalkit.tables.source import Inputs


def read(inputs: Inputs, columns: Columns, layout: FileFormat, needs: ReadRequirements) -> Reading:
    if needs.threshold is not None and not math.isfinite(needs.threshold):
        raise InputError(f"--threshold must be a finite number, not {needs.threshold}.")
    sheets = open_sheets(inputs, columns, layout, needs)
    task = stated_task(columns, needs, len(sheets.truth))
    models = fetch_models(sheets, columns, needs, task)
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
        reading = _with_origins(with_ids(reading, sheets), sheets, models)
    doubts = (*suspicions.about_models(data, needs), *suspicions.about_rows(data, sheets, needs))
    return replace(reading, data=data, notices=reading.notices + doubts)


def _with_origins(reading: Reading, sheets: Sheets, models: Sequence[ModelColumns]) -> Reading:
    """What a recipe must remember to read new files the same way."""
    keys = [label_key(label) for label in reading.data.labels]

    def names(model: ModelColumns) -> tuple[str, ...]:
        positions = [model.by_class[key] for key in keys if key in model.by_class]
        return tuple(model.sheet.table.header[at] for at in positions or model.positions[:1])

    columns = {model.name: names(model) for model in models}
    predicting = {name_key(name) for each in columns.values() for name in each}
    truth = tuple(c.name for c in sheets.truth if name_key(c.name) not in predicting)
    return replace(reading, columns=columns, truth_names=truth)


def with_ids(reading: Reading, sheets: Sheets) -> Reading:
    ids, anchor = sheets.role("id"), sheets.anchor
    reading = replace(reading, index=anchor.table.index_of(anchor.rows))
    return replace(reading, ids=ids.as_given(), id_name=ids.name) if ids else reading


def _read_rows(
    sheets: Sheets,
    models: list[ModelColumns],
    columns: Columns,
    needs: ReadRequirements,
    task: str | None,
) -> Reading:
    in_lists = truth_in_lists(sheets, models, needs, task)
    notices = join(sheets.all)
    required = [*_required_cells(sheets, models, in_lists), *context_cells(sheets, needs)]
    notices += settle_missing(sheets.all, required, sheets.anchor.table.layout.drop_missing)
    _check_copies(sheets, columns)

    truth = sheets.truth
    if in_lists:
        reading = _read_lists(
            checked(task or RANKING, needs.metrics), sheets, models, columns, needs
        )
    elif task == MULTILABEL:
        reading = read_indicators(truth, models, needs)
    elif task is None or task == RANKING:
        # Ranking without lists ranks a row's classes.
        inferred = task_of_data(truth[0], models, columns, needs)
        reading = _read_values(inferred, truth[0], models, columns, needs)
        notices += suspicions.about_inferred_task(reading.data, truth[0])
    else:
        reading = _read_values(task, truth[0], models, columns, needs)
    data = with_context(reading.data, sheets, needs)
    return replace(reading, data=data, notices=(*notices, *reading.notices))


def _required_cells(
    sheets: Sheets, models: Sequence[ModelColumns], in_lists: bool
) -> Iterator[Cell]:
    """The truth and the predictions, but for lists, which may be empty."""
    for model in models:
        yield from ((model.sheet, at, None) for at in model.by_class.values())
    if in_lists:
        return
    for sheet in sheets.all:
        yield from ((sheet, at, None) for at in sheet.truth)
    for model in models:
        if model.single is not None:
            # A model may say None in every row, where None is a class.
            named = not (sheets.truth[0].numeric or model.columns[0].numeric)
            yield model.sheet, model.single, "coded" if named else None


def _read_values(
    task: str, truth: Column, models: list[ModelColumns], columns: Columns, needs: ReadRequirements
) -> Reading:
    """A truth of one number or one class a row."""
    if task != REGRESSION:
        return read_classes(task, truth, models, columns, needs)
    values = truth.numbers()
    way_out = "Correct the cell, set --task if these are classes"
    outputs = {model.name: Output(model.columns[0].numbers(way_out)) for model in models}
    return Reading(Predictions(REGRESSION, values, outputs))


def _read_lists(
    task: str, sheets: Sheets, models: list[ModelColumns], columns: Columns, needs: ReadRequirements
) -> Reading:
    from evalkit.reading.lists import read_label_scores, read_lists

    if all(len(model.by_class) > 1 for model in models):
        return Reading(read_label_scores(sheets.truth[0], models, needs))
    if needs.fitting:
        raise InputError("Lists of items hold no scores to fit. Give a column a class or label.")
    cells = {model.name: model.columns[0] for model in models}
    data, notices = read_lists(task, sheets.truth[0], cells, given_labels(columns))
    return Reading(data, tuple(notices))


def _check_copies(sheets: Sheets, columns: Columns) -> None:
    same_rows = "Check that they describe the same rows, with an id column to join on."
    predicted = "If that column is the prediction, name it with --y-pred."
    ways_out = {"fold": "Models must be trained on the same folds.", "weight": same_rows}
    for sheet in sheets.all[1:]:
        copies = {*sheet.truth} - {*sheet.predicting}
        for first in sheets.truth:
            if (at := sheet.table.find(first.name)) is not None and at in copies:
                way_out = same_rows if columns.truth is None else predicted
                refuse_disagreement(first, sheet.column(at), "truth", way_out)
        for role, way_out in ways_out.items():
            ours, theirs = sheets.role(role), sheet.role(role)
            if ours and theirs and ours is not theirs:
                refuse_disagreement(ours, theirs, role, way_out)


def _inferred_notice(models: Sequence[ModelColumns]) -> list[Notice]:
    inferred = [model for model in models if model.inferred]
    names = dict.fromkeys(column.name for model in inferred for column in model.columns)
    if not names:
        return []
    taken = "the predictions" if 1 in (len(names), len(inferred)) else "models"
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
