"""Find the models, and fetch their columns and the truth in one pass over each table."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from evalkit.errors import InputError
from evalkit.options import Columns
from evalkit.predictions import BINARY, MULTILABEL, RANKING, REGRESSION
from evalkit.reading.class_columns import ClassNames, ClassWithoutColumn
from evalkit.reading.classes import given_labels
from evalkit.reading.context import context_forms
from evalkit.reading.models import ModelColumns, find_models
from evalkit.reading.needs import ReadRequirements
from evalkit.reading.sheets import Sheets
from evalkit.reading.strays import refuse_stray_rows
from evalkit.reading.task import allowed_tasks, own_tasks
from evalkit.tables.labels import Key, label_key
from evalkit.tables.numbers import MISSING_WORDS
from evalkit.tables.table import FEW_VALUES, Form, Preview


def fetch_models(
    sheets: Sheets, columns: Columns, needs: ReadRequirements, task: str | None
) -> list[ModelColumns]:
    """Class columns are known only once the truth is read. A guess lets one pass fetch both."""
    truth = sheets.truth[0]

    def models_for(seen: Mapping[Key, Sequence[str]]) -> list[ModelColumns]:
        classes = _class_names(sheets, columns, needs, task, seen)
        return find_models(sheets, columns, classes, truth_in_lists(sheets, [], needs, task))

    cells = (cell for cell in truth.preview.cells if cell.casefold() not in MISSING_WORDS)
    first_labels = {label_key(cell, truth.table.decimal): [cell] for cell in cells}
    guess: list[ModelColumns] = []
    with suppress(InputError):
        guess = models_for(first_labels)
    _fetch(sheets, guess, needs, task)
    for sheet in sheets.all:
        refuse_stray_rows(sheet)
    try:
        models = models_for(_all_labels(sheets, needs, task) or first_labels)
    except ClassWithoutColumn as error:
        if task == MULTILABEL or error.key not in truth.labels.spellings:
            raise
        truth.fail(truth.labels.rows_of([error.key]), f"{{}} has no column{error.detail}")
    _fetch(sheets, models, needs, task)
    return models


def _fetch(
    sheets: Sheets, models: Sequence[ModelColumns], needs: ReadRequirements, task: str | None
) -> None:
    """Each table's needed columns in one pass, each in the form that the task will ask for."""
    in_lists = truth_in_lists(sheets, models, needs, task)
    of_classes = _may_be_classes(sheets, needs, task)
    many_labels = of_classes and task != BINARY and needs.first("decisions") is not None

    def form(preview: Preview) -> Form:
        if in_lists:
            return "text"
        if preview.numeric and not of_classes:
            return "number"
        return "coded" if many_labels and preview.whole else preview.form

    for sheet in sheets.all:
        table, own = sheet.table, [model for model in models if model.sheet is sheet]
        sheet.predicting = [at for model in own for at in model.positions]
        forms = {at: form(table.preview(at)) for at in (*sheet.truth, *sheet.predicting)}
        if of_classes and not in_lists:
            forms |= dict.fromkeys(sheet.truth, "coded")
        for model in own:
            scores = (at for at in model.by_class.values() if table.preview(at).numeric)
            forms |= dict.fromkeys(scores, "number")
        # A row of nothing but empty lists is a row all the same.
        table.keeps_empty_rows = in_lists and len(forms) == len(table.header)
        table.fetch(forms | context_forms(sheet, len(sheets.all) > 1, needs))


def _all_labels(
    sheets: Sheets, needs: ReadRequirements, task: str | None
) -> Mapping[Key, Sequence[str]]:
    """The truth's labels, if it may be classes."""
    truth = sheets.truth[0]
    if task == MULTILABEL and len(sheets.truth) == 1:
        from evalkit.reading.lists import ListCells

        labels = ListCells([truth]).as_labels({})[0].spellings
        return {key: [text] for key, text in labels.items()}
    if _may_be_classes(sheets, needs, task) and truth.has_few_labels():
        return truth.labels.spellings
    return {}


def _may_be_classes(sheets: Sheets, needs: ReadRequirements, task: str | None) -> bool:
    """False where the options or the first rows rule them out."""
    preview = sheets.truth[0].preview
    if task == REGRESSION or needs.query:
        return False
    if not preview.numeric or preview.few_values:
        return True
    # Many whole numbers are prices or counts, unless a metric or the columns say otherwise.
    widest = max(len(sheet.table.header) for sheet in sheets.predictions)
    asked = task is not None or REGRESSION not in allowed_tasks(needs.metrics) or needs.cuts
    return preview.whole and (asked or widest > FEW_VALUES)


def _class_names(
    sheets: Sheets,
    columns: Columns,
    needs: ReadRequirements,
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


def truth_in_lists(
    sheets: Sheets, models: Sequence[ModelColumns], needs: ReadRequirements, task: str | None
) -> bool:
    """Whether the truth's cells are lists."""
    if len(sheets.truth) > 1 or needs.query:
        return False
    ranks = task == RANKING or (task is None and RANKING in own_tasks(needs))
    return task == MULTILABEL or (ranks and not any(model.by_class for model in models))
