"""Find each model's columns, and name the models."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from evalkit.errors import InputError, listed, quoted
from evalkit.options import Columns, each, split_names
from evalkit.reading.infer.class_columns import (
    ClassNames,
    find_class_columns,
    match_named_columns,
    named_by_chance,
    prefix_of,
    sum_to_one,
)
from evalkit.reading.infer.classes import given_labels
from evalkit.reading.infer.fixed import models_by_position
from evalkit.reading.infer.roles import is_row_number
from evalkit.reading.sheets import Sheet, Sheets
from evalkit.schema import Key, Model
from evalkit.tables.labels import ONE, ZERO, label_key
from evalkit.tables.names import name_key, names_from_paths
from evalkit.tables.table import Preview


def find_models(
    sheets: Sheets, columns: Columns, classes: ClassNames | None, lists: bool = False
) -> list[Model]:
    """`classes` is None when the truth cannot be classes. With `lists`, cells may hold them."""
    find = _flagged if each(columns.y_pred) or each(columns.proba) else _unflagged
    found = [
        models_by_position(sheet, columns, classes)
        or find(_Search(sheet, sheets, columns, classes, lists))
        for sheet in sheets.predictions
    ]
    models = [
        replace(model, name=name if len(of_file) == 1 else f"{name}:{model.name}")
        if name
        else model
        for name, of_file in zip(_file_names(sheets.predictions), found, strict=True)
        for model in of_file
    ]
    for place in (place for model in models for place in model.places):
        sheets.field(place).table.refuse_twin(place.position)
    for name, count in Counter(model.name for model in models).items():
        if count > 1:
            raise InputError(
                f"Two models are called {quoted(name)}. Give each file once, or name them, as in "
                "old=a.csv new=b.csv."
            )
    return models


def _file_names(sheets: Sequence[Sheet]) -> list[str | None]:
    names = [sheet.source.model for sheet in sheets]
    unnamed = [at for at, name in enumerate(names) if name is None]
    if len(sheets) > 1 and unnamed:
        paths = [sheets[at].table.name for at in unnamed]
        for at, name in zip(unnamed, names_from_paths(paths), strict=True):
            names[at] = name
    return names


@dataclass(frozen=True)
class _Search:
    """One table to find models in, and what is known by then."""

    sheet: Sheet
    sheets: Sheets
    columns: Columns
    classes: ClassNames | None
    lists: bool

    @property
    def named_like_truth(self) -> list[int]:
        """Outside the truth file, a column with the truth's name may be the prediction."""
        return self.sheet.truth if self.columns.truth is not None else []


def _in_column(sheet: Sheet, at: int, inferred: bool = False) -> Model:
    return Model(sheet.table.header[at], sheet.place(at), inferred=inferred)


def _in_class_columns(sheet: Sheet, group: Mapping[Key, int], name: str = "y_pred") -> Model:
    return Model(name, by_class={key: sheet.place(at) for key, at in group.items()})


def _flagged(search: _Search) -> list[Model]:
    """The models that --y-pred and --proba name."""
    sheet, columns, classes = search.sheet, search.columns, search.classes
    if models := _flagged_by_prefix(search):
        return models
    table, multilabel = sheet.table, classes is not None and classes.multilabel
    spared = sheet.reserved.union([] if multilabel and search.named_like_truth else sheet.truth)
    singles = table.select(each(columns.y_pred), "--y-pred", spared)
    proba = table.select(each(columns.proba), "--proba", spared)
    if not search.named_like_truth and (both := {*singles, *proba}.intersection(sheet.truth)):
        raise InputError(
            f"{table.name}: the column {quoted(table.header[min(both)])} is named as both the "
            "truth and a prediction."
        )
    if classes and multilabel:
        by_label = match_named_columns(table, proba or singles, classes, classes.keys)
        return [_in_class_columns(sheet, by_label)]
    if len(proba) + bool(singles) == 1:
        return [_single(sheet, at, classes, singles) for at in singles or proba]
    if classes is None:
        raise InputError("--proba needs a truth of classes. For numbers, use --y-pred alone.")
    if len(singles) > 1:
        raise InputError("--proba describes one model, so --y-pred can name only its decisions.")
    names_no_class = len(proba) == 1 and classes.split(table.header[proba[0]]) is None
    if names_no_class and (positive := classes.positive(columns.positive)) is not None:
        by_class = {positive: proba[0]}
    else:
        by_class = match_named_columns(table, proba, classes, [*given_labels(columns)] or None)
    scores = _in_class_columns(sheet, by_class)
    return [replace(_in_column(sheet, singles[0]), by_class=scores.by_class) if singles else scores]


def _flagged_by_prefix(search: _Search) -> list[Model]:
    """--y-pred rf names the model in rf_cat, rf_dog and rf_fox."""
    sheet, wanted = search.sheet, split_names(search.columns.y_pred)
    literal = any("*" in name or sheet.table.find(name) is not None for name in wanted)
    if search.classes is None or literal or each(search.columns.proba):
        return []
    groups = {name_key(model.name): model for model in _grouped(sheet, search.classes)}
    found = [groups[name_key(name)] for name in wanted if name_key(name) in groups]
    return found if len(found) == len(wanted) else []


def _unflagged(search: _Search) -> list[Model]:
    """The models of a table, when no option names them."""
    sheet, classes = search.sheet, search.classes
    if models := _by_convention(sheet, classes) or _remaining(search):
        return models
    if not search.named_like_truth:
        way_out = "Name the predictions with --y-pred, or the class columns with --proba."
        raise sheet.table.lacks("y_pred", "and no other column of predictions", way_out)
    if classes and classes.multilabel:
        by_label = match_named_columns(sheet.table, search.named_like_truth, classes, None)
        return [_in_class_columns(sheet, by_label)]
    return [_in_column(sheet, sheet.truth[0])]


def _single(sheet: Sheet, at: int, classes: ClassNames | None, among: list[int]) -> Model:
    """A column named after one of two classes holds that class's probability."""
    header = sheet.table.header
    key = classes.class_of(header[at]) if classes and len(classes.keys) <= 2 else None
    if classes and key is not None and sheet.field(at).holds_numbers:
        stem = header[at].rstrip("0123456789")
        numbered = stem != header[at] and any(
            header[other].rstrip("0123456789") == stem and classes.class_of(header[other]) is None
            for other in (*among, *sheet.free)
        )
        if not numbered:
            return _in_class_columns(sheet, {key: at}, header[at])
    return _in_column(sheet, at)


def _grouped(sheet: Sheet, classes: ClassNames) -> list[Model]:
    header = sheet.table.header
    return [
        _in_class_columns(sheet, group, name if len(group) > 1 else header[min(group.values())])
        for name, group in find_class_columns(sheet, classes).items()
    ]


def _by_convention(sheet: Sheet, classes: ClassNames | None) -> list[Model]:
    y_pred = sheet.table.find("y_pred", as_typed=False)
    y_pred = None if y_pred in sheet.truth else y_pred
    if classes and classes.multilabel:
        return _grouped(sheet, classes)
    grouped = _likely_groups(sheet, classes, y_pred) if classes else []
    if y_pred is None:
        return grouped
    scores = grouped[0] if len(grouped) == 1 else Model("")
    return [replace(scores, name=sheet.table.header[y_pred], single=sheet.place(y_pred))]


def _likely_groups(sheet: Sheet, classes: ClassNames, y_pred: int | None) -> list[Model]:
    """The class columns that can be taken for scores although no option names them."""
    grouped, likely = _grouped(sheet, classes), []
    rivals = {*sheet.free} - {*sheet.predicting(grouped)}
    for model in grouped:
        group = {key: place.position for key, place in model.by_class.items()}
        prefix = prefix_of(sheet.table, group, classes)
        usual = classes.is_class_prefix(prefix)
        if (usual and prefix) or not named_by_chance(sheet, group, prefix, y_pred, rivals):
            likely.append(replace(model, inferred=not usual))
    return likely


def _remaining(search: _Search) -> list[Model]:
    """Every free column of numbers or, failing those, of class names."""
    sheet, classes, anchor = search.sheet, search.classes, search.sheets.anchor
    table = sheet.table
    if classes and classes.multilabel:
        return []
    free = [at for at in sheet.free if not (is_row_number(sheet, at) or table.is_partition(at))]
    if anchor not in search.sheets.predictions:
        # What the truth file also has describes the rows, and is no prediction.
        free = [at for at in free if anchor.table.find(table.header[at]) is None]
    numeric = [at for at in free if sheet.field(at).holds_numbers]
    if search.lists:
        chosen = [at for at in free if table.preview(at).wordy] or numeric
    elif classes is None:
        chosen = numeric
        _refuse_class_columns_as_values(sheet, search.sheets)
    else:
        named = (at for at in free if _names_classes(table.preview(at), classes))
        # One number a row cannot choose among several named classes.
        names_first = len(classes.keys) > 2 and not classes.numbered
        chosen = ([*named] or numeric) if names_first else (numeric or [*named])
        _refuse_unmatched_class_columns(sheet, chosen, classes)
    return [_in_column(sheet, at, inferred=True) for at in chosen]


def _names_classes(preview: Preview, classes: ClassNames) -> bool:
    switches = {ZERO, ONE} if len(classes.keys) <= 2 else set()
    named = sum(classes.find(c) is not None or label_key(c) in switches for c in preview.cells)
    return 2 * named > len(preview.cells)


def _refuse_unmatched_class_columns(sheet: Sheet, chosen: list[int], classes: ClassNames) -> None:
    if len(chosen) >= len(classes.keys) > 2 and sum_to_one(sheet, chosen):
        raise InputError(
            f"{sheet.table.name}: {listed(sheet.table.header[at] for at in chosen)} sum to 1, but "
            f"are not named after the classes ({listed(classes.shown.values())}). Name them with "
            "--proba and the class of each with --labels or, if they are models, with --y-pred."
        )


def _refuse_class_columns_as_values(sheet: Sheet, sheets: Sheets) -> None:
    """A metric of numbers would score each class's probability as a model of its own."""
    truth = next(iter(sheets.truth), None)
    if truth is None or not (truth.profile.whole and truth.few_values):
        return
    groups = {}
    with suppress(InputError):
        groups = find_class_columns(sheet, ClassNames({k: t[0] for k, t in truth.labels.items()}))
    for group in groups.values():
        if len(group) > 1 and sum_to_one(sheet, group.values()):
            raise InputError(
                f"{sheet.table.name}: {listed(sheet.table.header[at] for at in group.values())} "
                "are probabilities of classes, not predicted numbers. Use a metric of classes, "
                "pass --task ordinal if they are grades, or name the models with --y-pred."
            )
