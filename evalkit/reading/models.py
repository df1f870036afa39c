"""Find each model's columns, and name the models."""

from collections import Counter
from dataclasses import dataclass, field, replace

from evalkit.errors import InputError, quoted
from evalkit.options import Columns, each
from evalkit.reading.class_columns import (
    ClassColumns,
    ClassNames,
    find_class_columns,
    match_named_columns,
)
from evalkit.reading.classes import given_labels
from evalkit.reading.column import Column
from evalkit.reading.labels import ONE, ZERO, label_key
from evalkit.reading.names import looks_like_id, name_key, names_from_paths
from evalkit.reading.sheets import Sheet, Sheets


@dataclass(frozen=True)
class ModelColumns:
    """Where one model's predictions are: in one column, in a column a class, or both."""

    name: str
    sheet: Sheet
    single: int | None = None
    by_class: ClassColumns = field(default_factory=dict)
    inferred: bool = False
    """Taken for a model only because nothing else claimed the column."""

    @property
    def positions(self) -> list[int]:
        return [*([] if self.single is None else [self.single]), *self.by_class.values()]

    @property
    def columns(self) -> list[Column]:
        return [self.sheet.column(at) for at in self.positions]


def find_models(sheets: Sheets, columns: Columns, classes: ClassNames | None) -> list[ModelColumns]:
    """`classes` is None when the truth cannot be classes."""
    if each(columns.y_pred) and each(columns.proba) and classes is None:
        raise InputError("--proba needs a truth of classes. For numbers, use --y-pred alone.")
    found = [_in_sheet(sheet, sheets, columns, classes) for sheet in sheets.predictions]
    names = _file_names(sheets.predictions)
    models = [
        replace(model, name=name if len(of_file) == 1 else f"{name}:{model.name}")
        if name
        else model
        for name, of_file in zip(names, found, strict=True)
        for model in of_file
    ]
    for name, count in Counter(model.name for model in models).items():
        if count > 1:
            raise InputError(
                f"Two models are called {quoted(name)}. Give each file once, or name them, as in "
                "old=a.csv new=b.csv."
            )
    return models


def _file_names(sheets: list[Sheet]) -> list[str | None]:
    names = [sheet.source.model for sheet in sheets]
    unnamed = [at for at, name in enumerate(names) if name is None]
    if len(sheets) > 1 and unnamed:
        paths = [sheets[at].table.name if sheets[at].source.path else f"{at + 1}" for at in unnamed]
        for at, name in zip(unnamed, names_from_paths(paths), strict=True):
            names[at] = name
    return names


def _in_sheet(
    sheet: Sheet, sheets: Sheets, columns: Columns, classes: ClassNames | None
) -> list[ModelColumns]:
    # Outside the truth file, a column with the truth's name may be the prediction.
    namesakes = sheet.truth if columns.truth is not None else []
    if each(columns.y_pred) or each(columns.proba):
        models = _named(sheet, columns, classes)
        if not namesakes and (both := [a for m in models for a in m.positions if a in sheet.truth]):
            raise InputError(
                f"{sheet.table.name}: the column {quoted(sheet.table.header[both[0]])} is named "
                "as both the truth and a prediction."
            )
        return models
    models = _by_convention(sheet, classes) or _remaining(sheet, sheets, classes)
    if namesakes and not models:
        if classes and classes.multilabel:
            by_class = match_named_columns(sheet.table, namesakes, classes, None)
            return [ModelColumns("y_pred", sheet, by_class=by_class)]
        return [ModelColumns(sheet.table.header[namesakes[0]], sheet, namesakes[0])]
    if not models:
        way_out = "Name the predictions with --y-pred, or the class columns with --proba."
        raise sheet.table.lacks("y_pred", "and no other column of predictions", way_out)
    return models


def _named(sheet: Sheet, columns: Columns, classes: ClassNames | None) -> list[ModelColumns]:
    table, spared = sheet.table, sheet.reserved.union(sheet.truth)
    if classes and classes.multilabel:
        spared = sheet.reserved if columns.truth is not None else spared
    elif classes and each(columns.y_pred) and not each(columns.proba):
        # A model with a column a class is named by its prefix.
        wanted = [
            name_key(name) for value in each(columns.y_pred) for name in str(value).split(",")
        ]
        if all(table.find(name) is None and "*" not in name for name in wanted):
            groups = {name_key(m.name): m for m in _grouped(sheet, classes)}
            if all(name in groups for name in wanted):
                return [groups[name] for name in wanted]
    singles = table.select(each(columns.y_pred), "--y-pred", spared)
    proba = table.select(each(columns.proba), "--proba", spared)
    if classes and classes.multilabel:
        by_label = match_named_columns(table, proba or singles, classes, classes.keys)
        return [ModelColumns("y_pred", sheet, by_class=by_label)]
    if len(proba) == 1 and not singles:
        singles, proba = proba, []
    if not proba:
        return [_single(sheet, at, classes, singles) for at in singles]
    if classes is None:
        raise InputError("--proba needs a truth of classes. For numbers, use --y-pred.")
    if len(singles) > 1:
        raise InputError("--proba describes one model, so --y-pred can name only its decisions.")
    order = list(given_labels(columns)) or None
    by_class = match_named_columns(table, proba, classes, order)
    name = table.header[singles[0]] if singles else "y_pred"
    return [ModelColumns(name, sheet, singles[0] if singles else None, by_class)]


def _single(sheet: Sheet, at: int, classes: ClassNames | None, among: list[int]) -> ModelColumns:
    """A column named after one of two classes holds that class's probability."""
    header = sheet.table.header
    key = classes.class_of(header[at]) if classes and len(classes.keys) <= 2 else None
    if classes and key is not None and sheet.table.glimpse(at).numeric:
        stem = header[at].rstrip("0123456789")
        numbered = stem != header[at] and any(
            header[other].rstrip("0123456789") == stem and classes.class_of(header[other]) is None
            for other in (*among, *sheet.free)
        )
        if not numbered:
            return ModelColumns(header[at], sheet, by_class={key: at})
    return ModelColumns(header[at], sheet, at)


def _grouped(sheet: Sheet, classes: ClassNames) -> list[ModelColumns]:
    header = sheet.table.header
    return [
        ModelColumns(name if len(group) > 1 else header[min(group.values())], sheet, None, group)
        for name, group in find_class_columns(sheet.table, sheet.free, classes).items()
    ]


def _by_convention(sheet: Sheet, classes: ClassNames | None) -> list[ModelColumns]:
    y_pred = sheet.table.find("y_pred", as_typed=False)
    grouped = _grouped(sheet, classes) if classes else []
    if y_pred is None or y_pred in sheet.truth or (classes and classes.multilabel):
        return grouped
    by_class = grouped[0].by_class if len(grouped) == 1 else {}
    return [ModelColumns(sheet.table.header[y_pred], sheet, y_pred, by_class)]


def _remaining(sheet: Sheet, sheets: Sheets, classes: ClassNames | None) -> list[ModelColumns]:
    """Every free column of numbers or, failing those, of class names."""
    table, anchor = sheet.table, sheets.anchor
    if classes and classes.multilabel:
        return []
    free = sheet.free
    if anchor not in sheets.predictions:
        # What the truth file also has describes the rows, and is no prediction.
        free = [at for at in free if anchor.table.find(table.header[at]) is None]
    if len(sheets.all) > 1:
        free = [at for at in free if not looks_like_id(table.header[at])]
    chosen = [at for at in free if table.glimpse(at).numeric or _fills_later(sheet, at)]
    if not chosen and classes:
        known = {*classes.keys, ZERO, ONE}
        chosen = [
            at
            for at in free
            if 2 * sum(label_key(cell) in known for cell in table.glimpse(at).cells)
            > len(table.glimpse(at).cells)
        ]
    return [ModelColumns(table.header[at], sheet, at, inferred=True) for at in chosen]


def _fills_later(sheet: Sheet, at: int) -> bool:
    """Whether a column that starts empty holds numbers further down."""
    if any(sheet.table.glimpse(at).cells):
        return False
    values = sheet.table.cells(at, "coded").values[:100].to_pylist()
    return any(not isinstance(label_key(value, sheet.table.decimal), str) for value in values)
