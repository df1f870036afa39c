"""Columns as dates, however people spell them, and as the bands of `--by age@4` or `day@month`."""

import math
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from decimal import ROUND_CEILING, Context, Decimal
from itertools import pairwise

import numpy as np

from evalkit import limits
from evalkit.errors import InputError, quoted, suggestion
from evalkit.flags import Flag
from evalkit.predictions import Array, Categories
from evalkit.schema import Banding
from evalkit.tables.arrow import to_numpy
from evalkit.tables.column import Column

# As in 03/04/2025 or 3.4.25, where only the rest of the column can say which number is the day.
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
# The parser would make up a year for a cell such as "March 4" or "12:30".
_HAS_YEAR = re.compile(r"\d{4}|\d[ /.-]\w+[ /.-]\d\d(?![\d:])|[a-z] \d\d?, \d\d(?![\d:])")
# A word and a count, as in era12. In Dec-99 the number is a year or a day, which may start again.
_NUMBERED = re.compile(
    r"(?i)(?!(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))([^\W\d]+[ #-]?)(\d{1,18})"
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?)?")
# Unix time from 2001 to 2096, in seconds or with three, six or nine more digits.
_UNIX_TIME = r"[1-3]\d{9}(\d{3}){0,3}(\.\d*)?"
_DIGITS_OF_AN_HOUR = r"(19|20)\d\d(0[1-9]|1[012])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])"
_INSTANT = "datetime64[us]"
_USE_ISO = "Write dates as 2025-03-04, with the year first."


def time_order(column: Column) -> Array:
    """Each row's place among the different times, from 0."""
    return np.unique(moments(column), return_inverse=True)[1]


def moments(column: Column, beside: Sequence[Column] = ()) -> Array:
    """Each row's time: a float for a number or a numbered period, and else a datetime64.

    The columns `beside` it tell the day from the month, where its own cells do not.
    """
    if (plain := _iso_dates(column)) is not None:
        return plain
    if np.isnan(column.values()).mean() < 0.5:
        return column.numbers()
    counts = _numbered_periods(column)
    return dates(column, beside).astype(_INSTANT) if counts is None else counts.astype(float)


def _iso_dates(column: Column) -> Array | None:
    """The usual spelling needs no pandas, which takes longer to load than most files to score."""
    if not _ISO.fullmatch(next(iter(column.table.preview(column.position).cells), "")):
        return None
    cells = column.table.cells(column.position, "coded")
    texts = cells.values.to_pylist()
    if all(map(_ISO.fullmatch, texts)) and not column.table.na_words(column.position):
        with suppress(ValueError):
            return column.in_use(cells.spread(np.array(texts, _INSTANT)))
    return None


def _numbered_periods(column: Column) -> Array | None:
    """The numbers in era1, era2, ... era120, or None if the first cell is not of that kind."""
    cells = column.text().dictionary_encode()
    matches = [_NUMBERED.fullmatch(text) for text in cells.dictionary.to_pylist()]
    if not (first := matches[0]):
        return None
    numbers = np.array([int(m[2]) if m and m[1] == first[1] else -1 for m in matches])
    numbers = numbers[to_numpy(cells.indices)]
    if (unlike := numbers < 0).any():
        problem = f"is not numbered as {quoted(first[0])} is, so it has no place in time."
        column.fail(unlike, f"{{}} {problem} Name all periods alike, or use numbers or dates.")
    return numbers


def dates(column: Column, beside: Sequence[Column] = ()) -> Array:
    """The cells as datetime64, with offsets moved to UTC and NaT where a cell is missing."""
    import pandas as pd

    cells = column.text().dictionary_encode()
    texts, codes = cells.dictionary.to_pylist(), to_numpy(cells.indices)
    month_first = map(_week_as_day, _month_first(column, texts, codes, beside))
    with warnings.catch_warnings(action="ignore"):
        parsed = pd.to_datetime(
            [text if _HAS_YEAR.search(text) else None for text in month_first],
            format="mixed",
            utc=True,
            errors="coerce",
        )
    found = parsed.tz_localize(None).to_numpy()[codes]
    gaps = column.missing(is_text=False)
    if (faulty := np.isnat(found) & (True if gaps is None else ~gaps)).any():
        column.fail(faulty, f"{{}} is not a date with a year. {_USE_ISO}")
    return found


def _week_as_day(text: str) -> str:
    """An ISO week such as 2025-W10 stands for its Monday."""
    with suppress(ValueError):
        return date.fromisoformat(text.upper()).isoformat() if "W" in text.upper() else text
    return text


def ends_in_year(column: Column) -> Array:
    """A mask of the dates such as 03/04/2025, whose meaning rests on the column's other cells."""
    return column.matching(r"(.*[^\d:./-])?\d\d?[/.-] ?\d\d?[/.-] ?\d\d.*")


def _largest_parts(columns: Sequence[Column]) -> tuple[int, int]:
    """Over the dates that end in their year, the largest first number and the largest second."""
    texts = (text for column in columns for text in column.text().unique().to_pylist())
    found = [(int(m[1]), int(m[3])) for m in map(_YEAR_LAST.search, texts) if m]
    first, second = np.max(found or [(0, 0)], axis=0)
    return first, second


def _month_first(
    column: Column, texts: list[str], codes: Array, beside: Sequence[Column]
) -> list[str]:
    """The texts with the month before the day, so that the parser need not guess cell by cell."""
    matches = [_YEAR_LAST.search(text) for text in texts]
    if not any(matches):
        return texts
    parts = [(int(m[1]), int(m[3]), int(m[4]), m[2] == ".") if m else (0,) * 4 for m in matches]
    first, second, year, dotted = np.array(parts)[codes].T
    if (second > 12).any():
        if (first > 12).any():
            column.fail(first > 12, f"{{}} has the day first, and others the month. {_USE_ISO}")
        return texts
    # Nobody writes the month first with dots.
    if not (first > 12).any() and (unclear := (first != second) & (dotted == 0)).any():
        day_first, month_first = (largest > 12 for largest in _largest_parts(beside))
        if day_first == month_first:
            column.fail(unclear, f"{{}} could have the day or the month first. {_USE_ISO}")
        if month_first:
            return texts
    if year.max() <= 31 and (unclear := (first != year) & (dotted == 0)).any():
        column.fail(unclear, f"{{}} could have the day or the year first. {_USE_ISO}")
    return [_YEAR_LAST.sub(r"\3/\1/\4", text) for text in texts]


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
        unix = _unix_times(column)
        days = (dates(column) if unix is None else unix).astype("datetime64[D]")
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


def _unix_times(column: Column) -> Array | None:
    """None unless every cell counts from 1970, as in a log. 2025030412 may be a date and hour."""
    if column.has_words:
        return None
    counts = column.values()
    gaps = np.isnan(counts)
    counted, spelt = (column.matching(form) | gaps for form in (_UNIX_TIME, _DIGITS_OF_AN_HOUR))
    if spelt.all() or not counted.all():
        return None
    return np.floor(counts / 1000 ** (np.log10(counts) // 3 - 3)).astype("datetime64[s]")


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
