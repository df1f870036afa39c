"""Weights, groups, folds, slices, and the further columns that metrics read."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evalkit.predictions import Array, Predictions
from evalkit.schema import Place, Schema
from evalkit.tables.column import Column


def with_context(
    data: Predictions, column: Callable[[Place], Column], schema: Schema
) -> Predictions:
    weight, group, fold = map(schema.role, ("weight", "group", "fold"))
    return replace(
        data,
        weights=_weights(column(weight)) if weight else None,
        groups=column(group).text_codes() if group else None,
        folds=column(fold).labels.categories() if fold else None,
        slices={name: column(place).categories() for name, place in schema.slices.items()},
        extras={
            name: _texts(column(place)) if is_text else column(place).numbers()
            for name, (place, is_text) in schema.extras.items()
        },
    )


def _texts(column: Column) -> Array:
    cells = column.categories()
    return np.array(cells.names, dtype=object)[cells.codes]


def _weights(column: Column) -> Array:
    weights = column.numbers()
    if weights.min(initial=0) < 0:
        column.fail(weights < 0, "the weight {} is negative. Weights must be 0 or more.")
    if weights.max(initial=0) > 1e100:
        column.fail(weights > 1e100, "the weight {} is over 1e100. Divide all by a constant.")
    return weights
