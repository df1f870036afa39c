"""Count the steps from each forecast's cutoff to its time, in whichever unit the times move by."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date

import numpy as np

from evalkit.predictions import Array, Categories, Series

_HOUR = 3_600_000_000
_DAY = 24 * _HOUR
_SHORTEST_MONTH = 26
"""In days, from one month's last business day to the next's."""
_DIGITS: tuple[Callable[[int], date], ...] = (
    lambda n: date(n // 10_000, n // 100 % 100, n % 100),
    lambda n: date(n // 100, n % 100, 1),
    lambda n: date.fromisocalendar(n // 100, n % 100, 1),
)
"""How a whole number may spell a date: 20250304, the month 202503 or the week 202510."""


def horizon_slices(series: Series) -> Categories:
    steps, codes = np.unique(steps_ahead(series), return_inverse=True)
    return Categories(codes, tuple(map(str, steps.tolist())))


def steps_ahead(series: Series) -> Array:
    """1 for the first time after the cutoff, and so on. The series must have times and cutoffs."""
    assert series.times is not None
    assert series.cutoffs is not None
    both = np.stack([series.times, series.cutoffs])
    if both.dtype.kind == "f":
        both = _as_dates_if_spelt(both)
    if both.dtype.kind == "f":
        ticks = (both * (1e6 if (both % 1).any() else 1)).round().astype(np.int64)
    else:
        ticks = _calendar_ticks(both.astype("datetime64[us]").view(np.int64), series.codes)
    ahead = ticks[0] - ticks[1]
    gaps = _gaps(ticks, series.codes)
    step = np.gcd.reduce(gaps) or 1
    # Where the times are regular, a cutoff may lie between two, as a Monday between Saturdays.
    if step not in gaps or not np.ptp(ahead):
        step = np.gcd(step, np.gcd.reduce(ahead))
    return np.maximum(-(-ahead // step), np.where(both[0] > both[1], 1, ahead))


def _as_dates_if_spelt(numbers: Array) -> Array:
    distinct, codes = np.unique(numbers.ravel(), return_inverse=True)
    for spelt in _DIGITS if not (distinct % 1).any() else ():
        with suppress(ValueError, OverflowError):
            days = [spelt(int(number)) for number in distinct]
            if days[0].year >= 1900 and days[-1].year <= 2200:
                return np.array(days, "datetime64[D]")[codes].reshape(numbers.shape)
    return numbers


def _gaps(ticks: Array, codes: Array) -> Array:
    """The distances between a series' neighbouring times, or else those from the cutoffs."""
    order = np.lexsort((ticks[0], codes))
    gaps = np.diff(ticks[0][order])[np.diff(codes[order]) == 0]
    if not gaps.any():
        gaps = np.abs(ticks[0] - ticks[1])
    return np.unique(gaps[gaps > 0])


def _calendar_ticks(instants: Array, codes: Array) -> Array:
    """The instants as they are, or counted in the days or months that they move by."""
    if not len(gaps := _gaps(instants, codes)) or gaps[0] < _DAY - _HOUR:
        return instants
    # Summer time moves a local midnight by an hour, and may put it in the day before in UTC.
    clock = (instants[0, 0] + _DAY // 2) % _DAY - _DAY // 2
    days = (instants - clock + _HOUR) // _DAY
    gaps, dates = _gaps(days, codes), days.astype("datetime64[D]")
    step, months = np.gcd.reduce(gaps), dates.astype("datetime64[M]")
    next_days = dates + np.timedelta64(1, "D")
    if len(gaps) and gaps[0] >= _SHORTEST_MONTH:
        in_month = dates[0] - months[0]
        at_ends = (next_days[0].astype("datetime64[M]") > months[0]).all()
        if at_ends or (in_month == in_month[0]).all() or step < 7:
            return months.view(np.int64)
    if len(gaps) > 1 and gaps[0] >= _SHORTEST_MONTH // 2 and step < 7:
        # Twice a month is the 1st and the 15th or 16th, or else the 15th and the last day.
        day = (dates - months).astype(int) + 1
        if np.isin(day, (1, 15, 16)).all() or ((day == 15) | (day >= 28)).all():
            return 2 * months.view(np.int64) + (day > day.min())
    if step == 1 and np.is_busday(dates[0]).all():
        return np.busday_count(dates.min(), next_days)
    return days
