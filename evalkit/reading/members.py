"""Find a recipe's inputs among new models: by name, and never by position."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.options import Columns, each
from evalkit.predictions import MULTILABEL
from evalkit.reading.class_columns import ClassNames
from evalkit.reading.classes import Classes
from evalkit.reading.models import ModelColumns, find_models
from evalkit.reading.sheets import Sheets
from evalkit.results import Notice
from evalkit.steps.recipe import Expectations
from evalkit.tables.names import name_key, path_words


def class_names(classes: Classes, expects: Expectations) -> ClassNames:
    spellings = {key: [label] for key, label in classes.spellings.items()}
    return ClassNames(spellings, expects.task == MULTILABEL)


def find_members(
    sheets: Sheets, columns: Columns, classes: Classes, expects: Expectations
) -> tuple[dict[str, ModelColumns], list[Notice]]:
    named = bool(each(columns.y_pred) or each(columns.proba))
    columns = columns if named else _as_when_fitted(columns, sheets, expects)
    models = find_models(sheets, columns, class_names(classes, expects) if classes.labels else None)
    by_path = _names_in_paths(models, (*expects.inputs, *expects.unused))
    members = {}
    for name in expects.inputs:
        found = [*_namesakes(name, models, by_path, expects)]
        if not (named or expects.class_columns) and len(sheets.all) == 1:
            found += _own_column(name, models, sheets)
        if found:
            members[name] = found[0]
    absent = [name for name in expects.inputs if name not in members]
    if not absent:
        return members, []
    if len(expects.inputs) == len(models) == 1:
        (model,), (name,) = models, absent
        if named or by_path.get(model.name, model.name) not in expects.unused:
            message = f"Took {quoted(model.name)} for the recipe's input {quoted(name)}."
            return {name: model}, [Notice("renamed_input", message)]
    offered = [model.name for model in models]
    raise InputError(
        f"The recipe needs the model {listed(absent)}, but the input has only {listed(offered)}."
        f"{suggestion(absent[0], offered)} Name a file's model as in {absent[0]}=FILE, or rename "
        "its column."
    )


def _as_when_fitted(columns: Columns, sheets: Sheets, expects: Expectations) -> Columns:
    """Where every table has the columns that the recipe was fitted on, they are the ones."""
    tables = [sheet.table for sheet in sheets.all]
    lacking = any(table.find(name) is None for table in tables for name in expects.columns)
    # y_pred may hold decisions beside class columns, which the usual search sorts out.
    if lacking or expects.columns in ((), ("y_pred",)):
        return columns
    if len(expects.columns) == 1:
        return replace(columns, y_pred=expects.columns)
    return replace(columns, proba=expects.columns, labels=expects.labels)


def _namesakes(
    name: str, models: Sequence[ModelColumns], by_path: dict[str, str], expects: Expectations
) -> Iterator[ModelColumns]:
    """The models that bear a member's name, surest first."""
    yield from (model for model in models if model.name == name)
    free = [model for model in models if model.name not in (*expects.inputs, *expects.unused)]
    alike = [model for model in free if name_key(model.name) == name_key(name)]
    for found in (alike, [model for model in free if by_path.get(model.name) == name]):
        yield from found if len(found) == 1 else ()


def _own_column(name: str, models: Sequence[ModelColumns], sheets: Sheets) -> list[ModelColumns]:
    """A column of that name which the usual search passed over, as it does beside y_pred."""
    at = sheets.anchor.table.find(name)
    if at is None or any(at in model.by_class.values() for model in models):
        return []
    return [ModelColumns(name, sheets.anchor, at)]


def _names_in_paths(models: Sequence[ModelColumns], known: Sequence[str]) -> dict[str, str]:
    """The known name that each file's path holds, if the paths are alike in all else.

    Fewer files share more words: of lgb_a, lgb_b and lr, the first two alone are named a and b.
    """
    names, rests = {}, set()
    for model in models:
        source = model.sheet.source
        alone = sum(other.sheet is model.sheet for other in models) == 1
        if source.path is None or source.model is not None or not alone:
            continue
        path = _spaced(str(source.path))
        if name := max((name for name in known if _spaced(name) in path), key=len, default=None):
            names[model.name] = name
            rests.add(path.replace(_spaced(name), " ", 1))
    return names if len(rests) == 1 else {}


def _spaced(path: str) -> str:
    return f" {' '.join(path_words(path))} "
