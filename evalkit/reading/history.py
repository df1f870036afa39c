"""Read the series' earlier values, and work out each forecast's scale from those before it."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalkit.errors import InputError, counted, quoted
from evalkit.flags import Flag
from evalkit.options import FileFormat, OneTable
from evalkit.predictions import REGRESSION, Array, History, Series
from evalkit.reading.convert.series import complete_moments, series_codes
from evalkit.reading.infer.series import SERIES_NAMES, TIME_NAMES, first_of
from evalkit.reading.pipeline import Reading, open_rows
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.schema import CUTOFF, SERIES, WHEN
from evalkit.tables.column import Column
from evalkit.tables.names import is_unnamed, name_key
from evalkit.tables.source import source_of
from evalkit.tables.table import Table

_VALUE_NAMES = ("y", "y_true", "target", "value", "actual", "observed")
_PURPOSE = f"for {Flag('--history')}"
_RUN_ROWS = 1 << 16
"""The changes in so many entries stay in the processor's cache."""


class HistoryTable:
    """The table of earlier values. A file is read on a thread, while the forecasts are."""

    def __init__(self, given: OneTable, layout: FileFormat, forecasts: Rows) -> None:
        names = [name for table in forecasts.tables for name in table.header]
        self._likely = {*map(name_key, (*names, *SERIES_NAMES, *TIME_NAMES, *_VALUE_NAMES))}
        # These options speak of the forecasts' table.
        self._given, self._layout = given, replace(layout, where=None, ignore=None, sheet=None)
        self._ahead: Future[Table] | None = None
        # A pipe could keep the thread waiting after the forecasts have been refused.
        if isinstance(given, str | os.PathLike) and os.path.isfile(given):  # noqa: PTH113
            pool = ThreadPoolExecutor(1)
            self._ahead = pool.submit(copy_context().run, self._read_usual_columns)
            pool.shutdown(wait=False)

    def added_to(self, reading: Reading, rows: Rows, needs: ReadRequirements) -> Reading:
        """The table's faults are raised only here, so those of the forecasts come first."""
        return _with_scales(reading, rows, self._ahead.result if self._ahead else self._open, needs)

    def _open(self) -> Table:
        sources = [source_of(self._given, "--history")]
        (table,) = open_rows(sources, self._layout, self._likely).tables
        return table

    def _read_usual_columns(self) -> Table:
        table = self._open()
        # This is a guess. If a column that is really needed has a fault, that is met again.
        with suppress(InputError):
            keys = (first_of(table, names) for names in (SERIES_NAMES, TIME_NAMES))
            found = {at for at in keys if at is not None}
            if len(found) == 2:
                _fetch(table, _value_column(table, _VALUE_NAMES[0], found), found)
        return table


def _with_scales(
    reading: Reading, rows: Rows, history: Callable[[], Table], needs: ReadRequirements
) -> Reading:
    """The reading with the scales that its metrics need, and with that of mase@1 if none does."""
    data, schema = reading.data, reading.schema
    if data.task != REGRESSION or data.targets:
        raise InputError(
            f"{Flag('--history')} is for forecasts of one number a row. Leave it out, or name one "
            f"truth and pass {Flag('--task', 'regression')}."
        )
    own = {role: rows.column(at) for role in (SERIES, WHEN, CUTOFF) if (at := schema.role(role))}
    earlier, values = _columns(history(), own, schema.truth[0].name)
    series = data.series or Series(None, np.zeros(len(data), np.int32), ("",))
    past, times, cutoffs = _in_order(earlier, values, own)
    if CUTOFF in own and times is None:
        lacking = own[CUTOFF].table if WHEN in earlier else values.table
        raise lacking.lacks(TIME_NAMES[0], "to tell which history comes before each cutoff")
    homes = _homes(past, series, earlier, own)
    forecasts, firsts = _forecasts(series.codes, cutoffs)
    starts, ends = past.bounds[homes[firsts]], past.bounds[homes[firsts] + 1]
    if times is not None:
        ends = _ends_before(past, starts, ends, forecasts, times, cutoffs, earlier, own)
    wanted = {(m.history_power, int(m.arguments[0])) for m in needs.scaled} or {(1, 1)}
    scales = {key: past.mean_changes(starts, ends, *key)[forecasts] for key in wanted}
    return replace(reading, data=replace(data, series=series, history=History(forecasts, scales)))


def _columns(table: Table, own: dict[str, Column], truth: str) -> tuple[dict[str, Column], Column]:
    """The history's series and time, where it has them, and its values."""
    names = {
        role: [*([own[role].name] if role in own else []), *usual]
        for role, usual in ((SERIES, SERIES_NAMES), (WHEN, TIME_NAMES))
    }
    found = {role: at for role in names if (at := first_of(table, names[role])) is not None}
    if WHEN in own and WHEN not in found:
        raise table.lacks(own[WHEN].name, _PURPOSE)
    value = _value_column(table, truth, {*found.values()})
    _fetch(table, value, found.values())
    return {role: Column(table, at) for role, at in found.items()}, Column(table, value)


def _fetch(table: Table, value: int, keys: Iterable[int]) -> None:
    table.prefetch({at: "number" if at == value else "coded" for at in (value, *keys)})


def _value_column(table: Table, truth: str, taken: set[int]) -> int:
    if (named := first_of(table, (truth, *_VALUE_NAMES))) is not None:
        return named
    rest = [at for at, name in enumerate(table.header) if at not in taken and not is_unnamed(name)]
    if len(rest) != 1:
        raise table.lacks(truth, _PURPOSE)
    return rest[0]


@dataclass(frozen=True)
class _Past:
    """The history, series by series and in order of time."""

    names: tuple[str, ...]
    codes: Array
    times: Array
    values: Array
    order: Array | None = None
    """Each entry's row in the table, unless that was in order already."""

    @cached_property
    def bounds(self) -> Array:
        """Where each series starts, and where the last one ends."""
        return np.searchsorted(self.codes, np.arange(len(self.names) + 1, dtype=self.codes.dtype))

    def row(self, entry: int) -> int:
        return int(entry if self.order is None else self.order[entry])

    def out_of_order(self) -> Array:
        """A mask of the entries that the next one does not follow."""
        codes, times = self.codes, self.times
        return (codes[1:] < codes[:-1]) | ((codes[1:] == codes[:-1]) & (times[1:] <= times[:-1]))

    def sorted(self) -> "_Past":
        distinct, ranks = np.unique(self.times, return_inverse=True)
        order = np.argsort(self.codes.astype(np.int64) * len(distinct) + ranks)
        return _Past(self.names, self.codes[order], self.times[order], self.values[order], order)

    def search(self, starts: Array, ends: Array, limits: Array, inclusive: bool) -> Array:
        """In each span, the end of the entries before its limit. All are bisected at once."""
        before = np.less_equal if inclusive else np.less
        while (unsettled := starts < ends).any():
            middles = (starts + ends) // 2
            early = unsettled & before(self.times.take(middles, mode="clip"), limits)
            starts, ends = np.where(early, middles + 1, starts), np.where(early, ends, middles)
        return starts

    def mean_changes(self, starts: Array, ends: Array, power: int, season: int) -> Array:
        """In each span, the mean |y(t) - y(t - season)| ** power, or 0 if it has no such pair."""
        by_start, found = np.argsort(starts, kind="stable"), np.empty(len(starts))
        for some in np.split(by_start, np.flatnonzero(np.diff(starts[by_start] // _RUN_ROWS)) + 1):
            low, high = starts[some[0]], ends[some].max()
            spans = starts[some] - low, ends[some] - low
            found[some] = _mean_changes(self.values[low:high], *spans, power, season)
        return found


def _mean_changes(values: Array, starts: Array, ends: Array, power: int, season: int) -> Array:
    """The spans come in the order of their starts."""
    lag, changes = min(season, len(values)), np.zeros(len(values) + 1)
    np.subtract(values[lag:], values[:-lag], out=changes[lag:-1])
    with np.errstate(over="ignore"):
        (np.abs if power == 1 else np.square)(changes, out=changes)
    starts = np.minimum(starts + lag, ends)
    edges = np.stack([starts, ends], axis=1).ravel()

    def sums(terms: Array) -> Array:
        # A running total would let a vast series wipe out the digits of a small one.
        return np.where(starts < ends, np.add.reduceat(terms, edges, dtype=float)[::2], 0)

    pairs = ends - starts
    if (gaps := np.isnan(changes)).any():
        changes[gaps], pairs = 0, sums(~gaps)
    return sums(changes) / np.maximum(pairs, 1)


def _in_order(
    earlier: dict[str, Column], values: Column, own: dict[str, Column]
) -> tuple[_Past, Array | None, Array | None]:
    """The history, and the forecasts' times and cutoffs. Undated rows are in order as they are."""
    numbers = values.numbers()
    codes, names = np.zeros(len(numbers), np.int32), tuple[str, ...]([""])
    if SERIES in earlier:
        codes, names = series_codes(earlier[SERIES])
    if WHEN in earlier:
        dated = [role for role in (WHEN, CUTOFF) if role in own]
        past_times, *others = complete_moments([earlier[WHEN], *(own[role] for role in dated)])
        found = dict(zip(dated, others, strict=True))
    else:
        past_times, found = np.arange(len(numbers)), {}
    past = _Past(names, codes, past_times, numbers)
    if past.out_of_order().any() and (twice := (past := past.sorted()).out_of_order()).any():
        first, again = sorted(past.row(int(twice.argmax()) + step) for step in (0, 1))
        line = earlier[WHEN].locate(first).rpartition(", ")[2]
        of_series = f" for {quoted(earlier[SERIES].cell(again))}" if SERIES in earlier else ""
        earlier[WHEN].fail(
            again,
            f"the time {{}} is repeated{of_series} from {line}. A series has one value a time. "
            f"Remove one, or name the column of the series with {Flag('--series')}.",
        )
    return past, found.get(WHEN), found.get(CUTOFF)


def _homes(
    past: _Past, series: Series, earlier: dict[str, Column], own: dict[str, Column]
) -> Array:
    """For each row, the number of its series in the history."""
    if SERIES not in own or SERIES not in earlier:
        if SERIES in own and np.ptp(series.codes):
            raise InputError(
                f"The history has no column {quoted(own[SERIES].name)}, to say which series each "
                "value belongs to. Add it."
            )
        if len(past.names) > 1:
            raise InputError(
                f"{earlier[SERIES].table.name} has {len(past.names):,} series, and the forecasts "
                f"do not say which is theirs. Name that column with {Flag('--series')}."
            )
        return np.zeros(len(series.codes), int)
    if past.names == series.names:
        return series.codes
    numbers = {name: at for at, name in enumerate(past.names)}
    homes = np.array([numbers.get(name, -1) for name in series.names])[series.codes]
    if (lost := homes < 0).any():
        count = counted(len(np.unique(series.codes[lost])), "series", "series")
        own[SERIES].fail(
            lost,
            f"the series {{}} has no history in {earlier[SERIES].table.name}, which lacks {count} "
            f"of this file. Add the earlier values, or leave it out with {Flag('--where')}.",
        )
    return homes


def _forecasts(codes: Array, cutoffs: Array | None) -> tuple[Array, Array]:
    """Each row's number among the pairs of a series and a cutoff, and a row of each pair."""
    if cutoffs is not None:
        distinct, ranks = np.unique(cutoffs, return_inverse=True)
        codes = codes.astype(np.int64) * len(distinct) + ranks
    # A forecast's rows are mostly together, so only the first of each stretch is sorted.
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    _, firsts, forecasts = np.unique(codes[starts], return_index=True, return_inverse=True)
    return np.repeat(forecasts, np.diff(starts, append=len(codes))), starts[firsts]


def _ends_before(
    past: _Past,
    starts: Array,
    ends: Array,
    forecasts: Array,
    times: Array,
    cutoffs: Array | None,
    earlier: dict[str, Column],
    own: dict[str, Column],
) -> Array:
    """Where each forecast's history ends. Only a cutoff lets the history go on past that."""
    limits = np.full(len(starts), times.max())
    # NumPy has a quick loop for numbers, and none for dates.
    kind = np.int64 if times.dtype.kind == "M" else times.dtype
    np.minimum.at(limits.view(kind), forecasts, times.view(kind))
    before = past.search(starts, ends, limits, inclusive=False)
    if cutoffs is None and (overlaps := before < ends).any():
        forecast = int(overlaps.argmax())
        row = int(((forecasts == forecast) & (times == limits[forecast])).argmax())
        of_series = f" of {quoted(own[SERIES].cell(row))}" if SERIES in own else ""
        earlier[WHEN].fail(
            past.row(before[forecast]),
            f"the history overlaps the forecast{of_series}: it has {{}}, and the forecast starts "
            f"at {quoted(own[WHEN].cell(row))} ({own[WHEN].locate(row)}). End the history before "
            "that, or give the forecasts a column `cutoff` with the last time that they saw.",
        )
    if cutoffs is not None:
        limits[forecasts] = cutoffs
        before = past.search(starts, before, limits, inclusive=True)
        if (empty := (before == starts)[forecasts]).any():
            row = int(empty.argmax())
            name = f" {quoted(own[SERIES].cell(row))}" if SERIES in own else ""
            own[CUTOFF].fail(
                row,
                f"up to the cutoff {{}}, the series{name} has no history in "
                f"{earlier[WHEN].table.name}. Add its earlier values, or leave it out with "
                f"{Flag('--where')}.",
            )
    return before
