"""The models whose scores come as one list a row, so that only their order names the classes."""

from collections.abc import Sequence
from dataclasses import replace

from evalkit.errors import quoted
from evalkit.options import Columns, each, split_names
from evalkit.reading.evidence import Field
from evalkit.reading.infer.by_position import classes_in_order
from evalkit.reading.infer.class_columns import ClassNames
from evalkit.reading.infer.class_order import in_order_of_label
from evalkit.reading.infer.classes import given_labels
from evalkit.reading.infer.label_and_score import predicted_labels
from evalkit.reading.infer.relations import first_class_number
from evalkit.reading.table_roles import TableRoles
from evalkit.schema import Key, Model
from evalkit.tables.labels import label_key
from evalkit.tables.table import ListColumn


def models_in_lists(roles: TableRoles, columns: Columns, classes: ClassNames) -> list[Model]:
    """There are none where the usual search can match a list of probabilities to the classes."""
    lists, label = _chosen(roles, columns)
    evident = all(each.shares and len(each.positions) == len(classes.keys) for each in lists)
    stated = roles.table.class_names or classes.multilabel or given_labels(columns)
    apart = classes.truth and classes.truth.place.table != roles.number
    if not lists or (evident and not (stated or apart)):
        return []
    models = [_model(roles, each, columns, classes) for each in lists]
    if label is None or classes.multilabel or len(models) > 1:
        return models
    return [replace(models[0], name=roles.table.header[label], single=roles.place(label))]


def _chosen(roles: TableRoles, columns: Columns) -> tuple[Sequence[ListColumn], int | None]:
    """The lists that the options name, or else all, and the column of decisions beside them."""
    table = roles.table
    if not (each(columns.proba) or each(columns.y_pred)):
        label = table.find("y_pred", as_typed=False)
        return table.lists, label if label in roles.free else None
    if not each(columns.proba):
        by_name = {column.name: column for column in table.lists}
        names = split_names(columns.y_pred)
        return [by_name[name] for name in names] if {*names} <= by_name.keys() else [], None
    scores = table.select(each(columns.proba), "--proba")
    labels = table.select(each(columns.y_pred), "--y-pred")
    whole = [column for column in table.lists if [*column.positions] == scores]
    return whole if len(labels) < 2 else [], next(iter(labels), None)


def _model(roles: TableRoles, column: ListColumn, columns: Columns, classes: ClassNames) -> Model:
    table, width = roles.table, len(column.positions)
    fields, stated = [*map(roles.field, column.positions)], None
    if not (given_labels(columns) or classes.multilabel):
        stated = _saved_order(table.class_names, width, classes) or _numbered(fields, classes)
    has = f"{table.name}: {quoted(column.name)} has {width:,} values a row"
    order = stated or classes_in_order(width, has, columns, classes)
    places = map(roles.place, column.positions)
    model = Model(column.name, by_class=dict(zip(order, places, strict=True)))
    if stated or given_labels(columns) or classes.multilabel or not classes.truth:
        return model
    return in_order_of_label(model, fields, [*predicted_labels(roles, classes)], classes)


def _numbered(fields: Sequence[Field], classes: ClassNames) -> list[Key] | None:
    """The classes of a truth that lacks some of them, such as 0, and numbers them all the same."""
    if not (classes.truth and classes.numbered and len(classes.keys) < len(fields)):
        return None
    if (first := first_class_number(classes.truth, fields)) is None:
        return None
    return _saved_order([str(first + at) for at in range(len(fields))], len(fields), classes)


def _saved_order(names: Sequence[str], width: int, classes: ClassNames) -> list[Key] | None:
    """Names that the truth does not use, as when it numbers its classes, say nothing of order."""
    order = [label_key(name) if (key := classes.find(name)) is None else key for name in names]
    return order if len(order) == width and {*classes.keys} <= {*order} else None
