"""A column as dates, however people spell them, or as places in time."""

import re
import warnings

import numpy as np

from evalkit.errors import quoted
from evalkit.predictions import Array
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
_USE_ISO = "Write dates as 2025-03-04, with the year first."


def time_order(column: Column) -> Array:
    """Each row's place among the different times, from 0."""
    if np.isnan(column.values()).mean() < 0.5:
        times = column.numbers()
    elif (counts := _numbered_periods(column)) is not None:
        times = counts
    else:
        times = dates(column)
    return np.unique(times, return_inverse=True)[1]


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


def dates(column: Column) -> Array:
    """The cells as datetime64, with offsets moved to UTC and NaT where a cell is missing."""
    import pandas as pd

    cells = column.text().dictionary_encode()
    texts, codes = cells.dictionary.to_pylist(), to_numpy(cells.indices)
    month_first = _month_first(column, texts, codes)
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


def ends_in_year(column: Column) -> Array:
    """A mask of the dates such as 03/04/2025, whose meaning rests on the column's other cells."""
    return column.matching(r"(.*[^\d:./-])?\d\d?[/.-] ?\d\d?[/.-] ?\d\d.*")


def _month_first(column: Column, texts: list[str], codes: Array) -> list[str]:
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
        column.fail(unclear, f"{{}} could have the day or the month first. {_USE_ISO}")
    if year.max() <= 31 and (unclear := (first != year) & (dotted == 0)).any():
        column.fail(unclear, f"{{}} could have the day or the year first. {_USE_ISO}")
    return [_YEAR_LAST.sub(r"\3/\1/\4", text) for text in texts]
