"""Read new predictions for a recipe: no truth, and members found by name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evalkit.errors import InputError, listed, quoted
from evalkit.options import Columns, FileFormat, each
from evalkit.predictions import BINARY, ORDINAL, Output
from evalkit.reading.classes import Classes
from evalkit.reading.joining import Cell, join, settle_missing
from evalkit.reading.labelled import with_ids
from evalkit.reading.members import class_names, find_members
from evalkit.reading.models import ModelColumns
from evalkit.reading.needs import Reading, ReadRequirements
from evalkit.reading.outputs import Conversion
from evalkit.reading.sheets import Sheet, Sheets, open_sheets
from evalkit.reading.strays import refuse_stray_rows
from evalkit.results import Notice
from evalkit.steps.recipe import Expectations
from evalkit.tables.labels import label_key
from evalkit.tables.names import looks_like_id
from evalkit.tables.source import Inputs
from evalkit.tables.table import Form


def read_unlabelled(
    inputs: Inputs,
    columns: Columns,
    layout: FileFormat,
    expects: Expectations,
    id_names: Sequence[str] = (),
) -> tuple[Reading, Sheets]:
    """`id_names` are what the id column may be called, besides `id` and the recipe's name."""
    id_names = [*filter(None, [expects.id]), *id_names]
    likely = (*expects.inputs, *expects.columns, *id_names)
    sheets = open_sheets(
        inputs, columns, layout, ReadRequirements(), labelled=False, other_names=likely
    )
    named = bool(each(columns.y_pred) or each(columns.proba))
    for sheet in sheets.all:
        truths = map(sheet.table.find, ("y_true", *(() if named else expects.truth)))
        sheet.truth = [at for at in dict.fromkeys(truths) if at is not None]
        if columns.id is None:
            _find_id(sheet, id_names, expects)
    classes = Classes({label_key(label): label for label in expects.labels})
    members, notices = find_members(sheets, columns, classes, expects)
    for sheet in sheets.all:
        sheet.predicting = [at for m in members.values() if m.sheet is sheet for at in m.positions]
        forms: dict[int, Form] = dict.fromkeys(sheet.predicting, "number")
        sheet.table.fetch(forms | {at: "text" for r, at in sheet.roles.items() if r == "id"})
        refuse_stray_rows(sheet)
    notices += join(sheets.all)
    required: list[Cell] = [(m.sheet, at, None) for m in members.values() for at in m.positions]
    notices += settle_missing(sheets.all, required, layout.drop_missing)
    outputs = {name: _output(name, model, classes, expects) for name, model in members.items()}
    notices += _look_like_probabilities(outputs, expects)
    reading = Reading(expects.predictions(outputs), tuple(notices), expects.positive is not None)
    return with_ids(reading, sheets), sheets


def _find_id(sheet: Sheet, names: Sequence[str], expects: Expectations) -> None:
    """By a known name; or else the only column named like one, so that the output keeps it."""
    header = sheet.table.header
    known = [at for at in map(sheet.table.find, names) if at is not None]
    alike = [at for at in sheet.free if looks_like_id(header[at]) and sheet.like_id(at)]
    if known:
        sheet.roles["id"] = known[0]
    elif len(alike) == 1 and header[alike[0]] not in (*expects.inputs, *expects.columns):
        sheet.roles.setdefault("id", alike[0])


def _look_like_probabilities(outputs: Mapping[str, Output], expects: Expectations) -> list[Notice]:
    scored = expects.task == BINARY or expects.class_columns
    names = [
        n
        for n in expects.raw
        if scored and 0 <= outputs[n].scores.min() <= outputs[n].scores.max() <= 1
    ]
    message = f"The recipe was fitted on raw scores, but those of {listed(names)} lie from 0 to 1."
    return [Notice("raw_scores", message)] if names else []


def _output(name: str, model: ModelColumns, classes: Classes, expects: Expectations) -> Output:
    if model.by_class:
        model = replace(model, single=None)
    if expects.class_columns and not model.by_class:
        raise InputError(
            f"{model.sheet.table.name}: the recipe needs a column for each class "
            f"({listed(expects.labels)}) of the model {quoted(name)}. Name them with --proba."
        )
    if expects.task == BINARY and not model.by_class and not _scores_positive(classes, expects):
        raise InputError(
            f"{model.sheet.table.name}: which class does {quoted(model.columns[0].name)} score? "
            f"The recipe was fitted on {listed(expects.columns) or 'class columns'}. Name the "
            f"column after one of {listed(expects.labels)}."
        )
    raw = name in expects.raw
    needed_by = None if raw else "the recipe"
    conversion = Conversion(expects.task, classes, needed_by, scores_only=True, raw=raw)
    if expects.task == ORDINAL and model.by_class and not expects.class_columns:
        raise InputError(f"The recipe takes one score a row for {quoted(name)}. Pass --y-pred.")
    return conversion.output(model, decided=name in expects.labelled)


def _scores_positive(classes: Classes, expects: Expectations) -> bool:
    """Whether a column that names no class can be taken for the positive class's."""
    lone = (
        class_names(classes, expects).class_of(expects.columns[0])
        if len(expects.columns) == 1
        else None
    )
    return expects.positive is not None and (lone is None or classes.order[lone] == 1)
