"""What a table's kind settles without a name: its query and item, or columns that go by place."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from evalkit.errors import InputError, counted, listed, quoted
from evalkit.flags import Flag
from evalkit.options import Columns, each
from evalkit.predictions import MULTILABEL
from evalkit.reading.evidence import Evidence
from evalkit.reading.infer.class_columns import ClassNames, match_named_columns
from evalkit.reading.infer.classes import given_labels
from evalkit.reading.infer.column_names import may_have_quantiles, read_name
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import TableRoles
from evalkit.schema import Key, Model, Place
from evalkit.tables.labels import ZERO, label_key

if TYPE_CHECKING:
    from evalkit.steps.recipe import Expectations


def with_implied_columns(
    evidence: Evidence, columns: Columns, needs: ReadRequirements
) -> tuple[Columns, ReadRequirements]:
    """The options as if the user had named the columns that need no naming."""
    for table in (table for table in evidence.tables if table.fixed_roles):
        needs = replace(needs, query=needs.query or "query", item=needs.item or "item")
        for role, position in table.fixed_roles.items():
            table.also_call(position, getattr(needs, role))
    first = evidence.tables[0]
    if columns.truth is not None and first.fixed_roles and "y_pred" in first.header:
        raise InputError(f"{first.name} is a run. Give the judgements to {Flag('--truth')}.")
    if columns.truth is not None and first.positional:
        width, labels = len(first.header), list(given_labels(columns).values())
        if width == 1:
            first.rename(["y_true"])
        else:
            first.rename(labels if len(labels) == width else [f"y_true_{n}" for n in range(width)])
        columns = replace(columns, y_true=columns.y_true or first.header)
    elif not columns.y_true and (parts := _parts_of_truth(first.header)):
        columns = replace(columns, y_true=parts)
    return columns, needs


def _parts_of_truth(header: Sequence[str]) -> list[str]:
    """The columns of one matrix of labels or targets: labels[0], labels[1] and so on."""
    parts = [name for name in header if name.endswith("]") and is_positional_name(name)]
    parts = [name for name in parts if read_name(name).kind in ("truth", "weak truth")]
    return parts if len({name.rpartition("[")[0] for name in parts}) == 1 < len(parts) else []


def refuse_rankings(evidence: Evidence) -> None:
    for table in evidence.tables:
        if table.fixed_roles:
            raise InputError(f"{table.name} holds rankings, which only score and compare take.")


def with_fitted_order(evidence: Evidence, columns: Columns, recipe: "Expectations") -> Columns:
    """Give an array's columns the classes of the fit's array, or else the usual order."""
    by_place = (t.positional or any(m.positional for m in t.given_models) for t in evidence.tables)
    if columns.labels is None and any(by_place):
        return replace(columns, labels=_order_when_fitted(recipe))
    return columns


def is_positional_name(name: str) -> bool:
    """Whether a column's name was made up from its place in an array."""
    return bool(re.fullmatch(r"#\d+|.*\[\d+\]", name))


def usual_order(labels: Sequence[str]) -> Sequence[str]:
    """The classes of an array's columns, given a recipe's. --positive may have swapped two."""
    if len(labels) > 2:
        return labels
    classes = ClassNames({label_key(label): label for label in labels})
    return [classes.shown[key] for key in _sorted(classes)]


def _order_when_fitted(recipe: "Expectations") -> Sequence[str] | None:
    for source in recipe.sources.values():
        if len(source.by_class) > 1 and all(map(is_positional_name, source.by_class.values())):
            return list(source.by_class)
    return recipe.labels if recipe.task == MULTILABEL else usual_order(recipe.labels) or None


def models_by_position(
    roles: TableRoles, columns: Columns, classes: ClassNames | None
) -> list[Model]:
    """The model of an array, whose columns have no names to match. Other tables give none."""
    table = roles.table
    if not table.positional or (len(table.header) > 1 and each(columns.y_pred)):
        return []
    if len(table.header) == 1:
        return [Model("y_pred", roles.place(0))]
    positions = table.select(each(columns.proba), "--proba") or range(len(table.header))
    if len(positions) == 1:
        return []
    has = f"{table.name} has {counted(len(table.header), 'column')}"
    if classes is None:
        raise InputError(
            f"{has}, but the truth is one number a row. Save each model's column on its own, or "
            f"pick some, as in {Flag('--y-pred', quoted('#0'))}."
        )
    return [Model("y_pred", by_class=_by_place(roles, positions, has, columns, classes))]


def given_models(roles: TableRoles, columns: Columns, classes: ClassNames | None) -> list[Model]:
    """The models that were passed as arrays."""
    table, models = roles.table, []
    for name, positions, positional in table.given_models:
        argument = "y_pred" if name == "y_pred" else f"y_pred[{name!r}]"
        has = f"{argument} has {counted(len(positions), 'column')}"
        if len(positions) == 1 and not (classes and classes.multilabel):
            models.append(Model(name, roles.place(positions[0])))
            continue
        if not positional and may_have_quantiles(table.header[at] for at in positions):
            from evalkit.reading.infer.quantiles import model_in_columns

            if model := model_in_columns(roles, positions, columns, classes):
                models.append(replace(model, name=name))
                continue
        if classes is None:
            raise InputError(
                f"{has}, but the truth is one number a row. Pass several models as a dict, as in "
                "y_pred={'a': a, 'b': b}, or the columns' levels, as in quantiles=[0.1, 0.9]."
            )
        if positional or len(positions) == 1:
            by_class = _by_place(roles, positions, has, columns, classes)
        else:
            order = classes.keys if classes.multilabel else [*given_labels(columns)] or None
            named = match_named_columns(table, positions, classes, order)
            by_class = {key: roles.place(at) for key, at in named.items()}
        labels = table.select(each(columns.y_pred), "--y-pred")
        models.append(Model(name, roles.place(labels[0]) if labels else None, by_class))
    return models


def _by_place(
    roles: TableRoles, positions: Sequence[int], has: str, columns: Columns, classes: ClassNames
) -> dict[Key, Place]:
    width = len(roles.table.header) if roles.table.positional else len(positions)
    order = classes_in_order(width if width == len(positions) else 0, has, columns, classes)
    return {key: roles.place(at) for key, at in zip(order, positions, strict=True)}


def classes_in_order(width: int, has: str, columns: Columns, classes: ClassNames) -> list[Key]:
    """The class of each of so many columns that have no names. `has` begins the refusal."""
    order = classes.keys if classes.multilabel else [*given_labels(columns)] or _sorted(classes)
    counts = not (classes.multilabel or given_labels(columns)) and len(order) < width
    if counts and _counts_from_zero(order, width):
        return [label_key(str(number)) for number in range(width)]
    if len(order) != width:
        way_out = (
            ""
            if classes.multilabel
            else f" Give each column's class, in order, with {Flag('--labels')}."
        )
        names = listed(classes.shown.get(key, key) for key in order)
        raise InputError(f"{has}, and needs one for each of {names}.{way_out}")
    return order


def _counts_from_zero(found: Sequence[Key], width: int) -> bool:
    """Whether the truth numbers the columns, and its rows merely lack some of the classes.

    Without a 0 it might count from 1. Beside 0 and 1 alone, the columns might be several models.
    """
    return len(found) > 2 and ZERO in found and {*found} <= {*range(width)}


def _sorted(classes: ClassNames) -> list[Key]:
    """As NumPy and scikit-learn sort: numbers by value, and text with capitals first."""
    return sorted(classes.keys, key=None if classes.numbered else classes.shown.__getitem__)
