"""A column of numbers or dates as a few named bands, for `--by age@4` and `--by day@month`."""

import math
from collections.abc import Callable
from datetime import date
from decimal import ROUND_CEILING, Context, Decimal
from itertools import pairwise

import numpy as np

from evalkit import limits
from evalkit.errors import InputError, quoted, suggestion
from evalkit.flags import Flag
from evalkit.predictions import Array, Categories
from evalkit.schema import Banding
from evalkit.tables.column import Column
from evalkit.tables.dates import dates

_PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: "{:04}-W{:02}".format(*day.isocalendar()),
    "month": lambda day: f"{day.year:04}-{day.month:02}",
    "quarter": lambda day: f"{day.year:04}-Q{(day.month + 2) // 3}",
    "year": lambda day: f"{day.year:04}",
}


def parse_banding(text: str) -> Banding:
    column, _, how = (part.strip() for part in text.rpartition("@"))
    if how.casefold() in _PERIODS:
        return Banding(column, period=how.casefold())
    try:
        edges = tuple(map(float, how.removesuffix("/").split("/")))
    except ValueError:
        edges = (math.nan,)
    if all(map(math.isfinite, edges)):
        if any(low >= high for low, high in pairwise(edges)):
            raise InputError(
                f"{Flag('--by', quoted(text))}: each edge must be above the one before."
            )
        if "/" in how or "." in how:
            return Banding(column, edges=edges)
        if how.isdecimal() and 2 <= edges[0] <= limits.SLICES:
            return Banding(column, quantiles=int(how))
    raise InputError(
        f"{Flag('--by', quoted(text))} cannot be read.{suggestion(how, _PERIODS)} After the @ "
        f"comes a number of quantiles from 2 to {limits.SLICES:,} (age@4), edges (age@18/40/65, "
        f"or age@18/ for one), or a period: {', '.join(_PERIODS)}."
    )


def bands(column: Column, banding: Banding, weights: Array | None = None) -> Categories:
    """The bands in rising order, and then '' for the missing cells."""
    if banding.period:
        days = dates(column).astype("datetime64[D]")
        missing = np.isnat(days)
        found, names = _periods(days[~missing], _PERIODS[banding.period])
    else:
        values = column.numbers("Only numbers have edges, and dates take a period such as @month")
        missing = np.isnan(values)
        if banding.quantiles:
            counted = values[~missing if weights is None else ~missing & (weights > 0)]
            edges = _quantile_edges(np.sort(counted), banding.quantiles)
            found = np.searchsorted(edges, values[~missing], side="left")
            names = _names(edges, "up to {}", "over {} up to {}", "over {}")
        else:
            found = np.searchsorted(banding.edges, values[~missing], side="right")
            names = _names([*banding.edges], "under {}", "{} to under {}", "{} or more")
    codes = np.full(len(missing), len(names), np.int32)
    codes[~missing] = found
    return Categories(codes, (*names, *[""] * bool(missing.any())), banding.column)


def _periods(days: Array, name_of: Callable[[date], str]) -> tuple[Array, list[str]]:
    distinct, day_of_row = np.unique(days, return_inverse=True)
    names, period_of_day = np.unique([*map(name_of, distinct.tolist())], return_inverse=True)
    return period_of_day[day_of_row], names.tolist()


def _quantile_edges(ordered: Array, count: int) -> list[float]:
    """The upper end of each band but the last. Equal values stay together, so bands may merge."""
    if not len(ordered) or ordered[0] == ordered[-1]:
        return []
    # Nothing lies above the largest value, so an edge that falls on it moves just below.
    below_largest = np.searchsorted(ordered, ordered[-1]) - 1
    places = np.minimum(np.arange(1, count) * (len(ordered) - 1) // count, below_largest)
    edges = np.unique(ordered[places])
    following = ordered[np.searchsorted(ordered, edges, side="right")]
    return list(map(_short_edge, edges.tolist(), following.tolist()))


def _short_edge(value: float, following: float) -> float:
    """A number with few digits that parts the two values, so that a band's name is exact."""
    exact = Decimal(repr(value))
    lengths = range(max(4, exact.adjusted() + 1), 18)
    rounded = (float(Context(digits, ROUND_CEILING).plus(exact)) for digits in lengths)
    return next((edge for edge in rounded if edge < following), value)


def _names(edges: list[float], first: str, between: str, last: str) -> list[str]:
    if not edges:
        return ["any value"]
    ends = [repr(edge + 0.0).removesuffix(".0") for edge in edges]
    inner = (between.format(low, high) for low, high in pairwise(ends))
    return [first.format(ends[0]), *inner, last.format(ends[-1])]
