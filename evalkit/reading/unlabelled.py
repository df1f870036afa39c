"""Read new predictions for a recipe: no truth, and members found by name."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.options import Columns, FileFormat, each
from evalkit.predictions import BINARY, MULTILABEL, ORDINAL, Output
from evalkit.reading.class_columns import ClassNames
from evalkit.reading.classes import Classes
from evalkit.reading.joining import Cell, join, settle_missing
from evalkit.reading.labelled import with_ids
from evalkit.reading.labels import label_key
from evalkit.reading.models import ModelColumns, find_models
from evalkit.reading.names import name_key, path_words
from evalkit.reading.needs import Needs, Reading
from evalkit.reading.outputs import Conversion
from evalkit.reading.sheets import Sheets, open_sheets
from evalkit.reading.source import Inputs
from evalkit.reading.strays import refuse_stray_rows
from evalkit.reading.table import Form
from evalkit.results import Notice
from evalkit.steps.recipe import Expectations


def read_unlabelled(
    inputs: Inputs,
    columns: Columns,
    layout: FileFormat,
    expects: Expectations,
    id_names: Sequence[str] = (),
) -> tuple[Reading, Sheets]:
    """`id_names` are what the id column may be called, besides `id` and the recipe's name."""
    id_names = [*filter(None, [expects.id]), *id_names]
    likely = (*expects.inputs, *id_names)
    sheets = open_sheets(inputs, columns, layout, Needs(), labelled=False, other_names=likely)
    for sheet in sheets.all:
        truth = sheet.table.find("y_true")
        sheet.truth = [] if truth is None else [truth]
        for at in map(sheet.table.find, id_names[::-1]):
            if columns.id is None and at is not None:
                sheet.roles["id"] = at
    classes = Classes({label_key(label): label for label in expects.labels})
    members, notices = _members(sheets, columns, classes, expects)
    for sheet in sheets.all:
        sheet.predicting = [at for m in members.values() if m.sheet is sheet for at in m.positions]
        forms: dict[int, Form] = dict.fromkeys(sheet.predicting, "number")
        sheet.table.fetch(forms | {at: "text" for r, at in sheet.roles.items() if r == "id"})
        refuse_stray_rows(sheet)
    notices += join(sheets.all)
    required: list[Cell] = [(m.sheet, at, None) for m in members.values() for at in m.positions]
    notices += settle_missing(sheets.all, required, layout.drop_missing)
    outputs = {name: _output(name, model, classes, expects) for name, model in members.items()}
    reading = Reading(expects.predictions(outputs), tuple(notices), expects.positive is not None)
    return with_ids(reading, sheets), sheets


def _output(name: str, model: ModelColumns, classes: Classes, expects: Expectations) -> Output:
    if model.by_class:
        model = replace(model, single=None)
    if expects.class_columns and not model.by_class:
        raise InputError(
            f"{model.sheet.table.name}: the recipe needs a column for each class "
            f"({listed(expects.labels)}) of the model {quoted(name)}. Name them with --proba."
        )
    if expects.task == BINARY and expects.positive is None and not model.by_class:
        raise InputError(
            f"{model.sheet.table.name}: the recipe has no positive class, so name the column "
            f"{quoted(model.columns[0].name)} after the class that it scores: "
            f"{listed(expects.labels)}."
        )
    raw = name in expects.raw
    conversion = Conversion(expects.task, classes, None if raw else "the recipe", raw=raw)
    if expects.task == ORDINAL and model.by_class and not expects.class_columns:
        raise InputError(f"The recipe takes one score a row for {quoted(name)}. Pass --y-pred.")
    return conversion.output(model, decided=False)


def _members(
    sheets: Sheets, columns: Columns, classes: Classes, expects: Expectations
) -> tuple[dict[str, ModelColumns], list[Notice]]:
    spellings = {key: [label] for key, label in classes.spellings.items()}
    names = ClassNames(spellings, expects.task == MULTILABEL) if spellings else None
    models = find_models(sheets, columns, names)
    chosen = each(columns.y_pred) or each(columns.proba)
    members = {}
    for name in expects.inputs:
        if match := next(_matches(name, models, sheets, expects, bool(chosen)), None):
            members[name] = match
    absent = [name for name in expects.inputs if name not in members]
    if not absent:
        return members, []
    if len(expects.inputs) == len(models) == 1:
        (model,), (name,) = models, absent
        known_as = _named_by_path(model, expects) or model.name
        if chosen or known_as not in expects.unused:
            message = f"Took {quoted(model.name)} for the recipe's input {quoted(name)}."
            return {name: model}, [Notice("renamed_input", message)]
    offered = [model.name for model in models]
    raise InputError(
        f"The recipe needs the model {listed(absent)}, but the input has only {listed(offered)}."
        f"{suggestion(absent[0], offered)} Name a file's model as in {absent[0]}=FILE, or rename "
        "its column."
    )


def _matches(
    name: str, models: Sequence[ModelColumns], sheets: Sheets, expects: Expectations, chosen: bool
) -> Iterator[ModelColumns]:
    """The models that could be a member, surest first."""
    yield from (model for model in models if model.name == name)
    alike = [model for model in models if name_key(model.name) == name_key(name)]
    by_path = [model for model in models if _named_by_path(model, expects) == name]
    if any(sum(other.sheet is model.sheet for other in models) > 1 for model in by_path):
        by_path = []
    for found in (alike, by_path):
        if len(found) == 1 and found[0].name not in (*expects.inputs, *expects.unused):
            yield found[0]
    if not (chosen or expects.class_columns) and len(sheets.all) == 1:
        at = sheets.anchor.table.find(name)
        named_after_class = any(at in model.by_class.values() for model in models)
        if at is not None and not named_after_class:
            yield ModelColumns(name, sheets.anchor, at)


def _named_by_path(model: ModelColumns, expects: Expectations) -> str | None:
    """The longest known name in a file's path. Fewer files share more words, and so lose them."""
    source = model.sheet.source
    if source.path is None or source.model is not None:
        return None
    path = f" {' '.join(path_words(str(source.path)))} "
    known = [
        name
        for name in (*expects.inputs, *expects.unused)
        if f" {' '.join(path_words(name))} " in path
    ]
    return max(known, key=len, default=None)
