"""Weights, groups, folds, times, slices, and the further columns that metrics read."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evalkit.errors import InputError, quoted
from evalkit.flags import Flag
from evalkit.predictions import Array, Grouping, Predictions
from evalkit.reading.convert.series import series_of
from evalkit.reading.ids import id_codes
from evalkit.schema import HORIZON, OBSERVATION, TRUTH_TIME, Place, Schema
from evalkit.stats.time_blocks import time_blocks
from evalkit.tables.column import Column
from evalkit.tables.dates import bands, time_order


def with_context(
    data: Predictions, column: Callable[[Place], Column], schema: Schema
) -> Predictions:
    weight, group, fold, time = map(schema.role, ("weight", "group", "fold", "time"))
    weights = _weights(column(weight)) if weight else None
    data = replace(
        data,
        weights=weights,
        groups=codes_of_groups(column(group)) if group else None,
        groups_inferred=schema.group_inferred,
        folds=column(fold).labels.categories() if fold else None,
        times=time_order(column(time)) if time else None,
        series=series_of(column, schema, len(data)),
        slices={
            name: bands(column(place), schema.bands[name], weights)
            if name in schema.bands
            else column(place).slices()
            for name, place in schema.slices.items()
        },
        extras={
            name: texts_of(column(place)) if is_text else column(place).numbers()
            for name, (place, is_text) in schema.extras.items()
        },
    )
    if key := schema.roles.get(OBSERVATION):
        data = replace(data, groups=id_codes([*map(column, key)]))
    if HORIZON in schema.roles and data.series:
        from evalkit.reading.horizons import horizon_slices

        names, steps = (place.name for place in schema.roles[HORIZON]), horizon_slices(data.series)
        data = replace(data, slices={**data.slices, **dict.fromkeys(names, steps)})
    if per := schema.role("per"):
        data = _with_per(data, column(per))
    if strata := schema.role("strata"):
        codes = column(strata).slices().codes
        data = replace(data, per=Grouping(strata.name, codes, stands_in=False, fixed=True))
    period = schema.role("period")
    if when := schema.role(TRUTH_TIME):
        truth_times = time_order(column(when))
        if period:
            return _with_periods(data, time_blocks(truth_times, codes_of_groups(column(period))))
        return replace(data, truth_times=truth_times)
    return _with_periods(data, codes_of_groups(column(period))) if period else data


def codes_of_groups(column: Column) -> Array:
    """A number for each group. A row with no value is a group of its own."""
    codes = column.text_codes()
    if (absent := column.missing(is_text=True)) is None:
        return codes
    alone = np.where(absent, len(codes) + np.arange(len(codes)), codes)
    return np.unique(alone, return_inverse=True)[1]


def _with_per(data: Predictions, column: Column) -> Predictions:
    """Add the groups of --per. Where --group is given too, the larger groups are kept whole."""
    codes, groups = column.group_codes(), data.groups
    if groups is None or _lie_within(groups, codes):
        groups = codes
    elif not _lie_within(codes, groups):
        raise InputError(
            f"The groups of {Flag('--per', quoted(column.name))} and those of {Flag('--group')} "
            "cut across each other, so no fold or resample can keep both whole. Leave out "
            f"{Flag('--group')}."
        )
    return replace(data, groups=groups, per=Grouping(column.name, codes, data.groups is None))


def _with_periods(data: Predictions, periods: Array) -> Predictions:
    """Resample by period, unless there are no more groups than periods or --per spans them."""
    others = len(data) if data.groups is None else len(np.unique(data.groups))
    if periods.max(initial=0) + 1 >= others or (
        data.per and not data.per.fixed and not _lie_within(data.per.codes, periods)
    ):
        return data
    return replace(data, groups=periods)


def _lie_within(inner: Array, outer: Array) -> bool:
    home = np.zeros(inner.max(initial=0) + 1, outer.dtype)
    home[inner] = outer
    return bool((home[inner] == outer).all())


def texts_of(column: Column) -> Array:
    cells = column.categories()
    return np.array(cells.names, dtype=object)[cells.codes]


def _weights(column: Column) -> Array:
    weights = column.numbers()
    if weights.min(initial=0) < 0:
        column.fail(weights < 0, "the weight {} is negative. Weights must be 0 or more.")
    if weights.max(initial=0) > 1e100:
        column.fail(weights > 1e100, "the weight {} is over 1e100. Divide all by a constant.")
    return weights
