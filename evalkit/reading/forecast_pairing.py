"""Line up forecasts and their actuals by series, time and cutoff, where no id does."""

from collections.abc import Mapping, Sequence

import numpy as np

from evalkit.errors import InputError, counted
from evalkit.findings import Notice
from evalkit.predictions import Array
from evalkit.reading.convert.series import complete_moments, series_codes
from evalkit.reading.ids import described
from evalkit.reading.rows import Rows
from evalkit.schema import SERIES, WHEN, Place
from evalkit.tables.column import Column

Keys = Mapping[str, Place]
"""One table's series, time and cutoff, by role."""


def pair_forecasts(rows: Rows, forecasts: Sequence[Keys], actuals: Keys | None) -> bool:
    """Put all tables in the order of the first forecasts. False if the keys do not settle that.

    Models must have the same forecasts. An actual may serve several of them, or none.
    """
    lead, *rivals = forecasts
    others = [*rivals, *filter(None, [actuals])]
    if any((SERIES in keys) != (SERIES in lead) for keys in others):
        return False
    # A time that repeats may belong to several series, in a column that was not recognised.
    if SERIES not in lead and _look_up(rows, lead, lead, many_to_one=False) is None:
        return False
    found = [_look_up(rows, lead, keys, many_to_one=keys is actuals) for keys in others]
    matches = [match for match in found if match is not None]
    if len(matches) < len(others):
        return False
    kept, extra = np.min(matches, axis=0) >= 0, 0
    drops = rows.tables[0].layout.unmatched == "drop" and kept.any()
    for keys, match in zip(others, matches, strict=True):
        spare = _spare(rows, keys, match) if keys is not actuals else match[:0]
        if not drops:
            _refuse_unmatched(rows, lead, np.flatnonzero(match < 0), keys, kept.any())
            _refuse_unmatched(rows, keys, spare, lead, kept.any())
        extra = max(extra, len(spare))
    in_use = zip((lead, *others), (np.arange(len(kept)), *matches), strict=True)
    lost = int((~kept).sum()) + extra
    rows.line_up({keys[WHEN].table: match[kept] for keys, match in in_use}, lost)
    if lost:
        for keys, match in zip(forecasts, (np.arange(len(kept)), *matches), strict=False):
            rows.unmatched[keys[WHEN].table] = _spare(rows, keys, match[kept])
        message = f"Left out {counted(lost, 'forecast')} that some file lacks."
        rows.notices.append(Notice("unmatched_ids", message))
    if actuals:
        _pass_over_actuals(rows, actuals, matches[-1], kept)
    return True


def _look_up(rows: Rows, wanted: Keys, offered: Keys, many_to_one: bool) -> Array | None:
    """The offered row for each wanted one, or -1. None if the keys leave a choice."""
    size = len(rows.tables[wanted[WHEN].table])
    codes = np.zeros(size + len(rows.tables[offered[WHEN].table]), np.int64)
    for role in (role for role in wanted if role in offered):
        columns = [rows.column(keys[role]) for keys in (wanted, offered)]
        try:
            own = _series_numbers(columns) if role == SERIES else _time_numbers(columns)
        except InputError:
            return None
        codes = np.unique(codes * (own.max() + 1) + own, return_inverse=True)[1]
    ours, theirs = codes[:size], codes[size:]
    if np.bincount(theirs).max() > 1 or (not many_to_one and np.bincount(ours).max() > 1):
        return None
    row_of_code = np.full(codes.max() + 1, -1)
    row_of_code[theirs] = np.arange(len(theirs))
    return row_of_code[ours]


def _series_numbers(columns: Sequence[Column]) -> Array:
    numbers: dict[str, int] = {}
    return np.concatenate(
        [
            np.array([numbers.setdefault(name, len(numbers)) for name in names])[codes]
            for codes, names in map(series_codes, columns)
        ]
    )


def _time_numbers(columns: Sequence[Column]) -> Array:
    """Times are matched by their value, since two programs seldom spell them alike."""
    return np.unique(np.concatenate(complete_moments(columns)), return_inverse=True)[1]


def _spare(rows: Rows, keys: Keys, match: Array) -> Array:
    """The rows of a table that nothing was matched to."""
    return np.delete(np.arange(len(rows.tables[keys[WHEN].table])), match[match >= 0])


def _refuse_unmatched(rows: Rows, keys: Keys, lost: Array, other: Keys, may_drop: bool) -> None:
    if len(lost):
        ours, theirs = ([*map(rows.column, own.values())] for own in (keys, other))
        raise InputError(
            f"{ours[0].locate(lost[0])}: {theirs[0].table.name} has no row for "
            f"{described(ours, lost[0])}. It lacks {counted(len(lost), 'forecast')} of this file, "
            f"and its first row is for {described(theirs, 0)}.",
            [["--unmatched", "drop"]] if may_drop else [],
        )


def _pass_over_actuals(rows: Rows, actuals: Keys, match: Array, kept: Array) -> None:
    """Actuals often hold the history too. A gate must still hear of a series with no forecast."""
    table, spare = actuals[WHEN].table, _spare(rows, actuals, match)
    skipped = match[~kept & (match >= 0)]
    if SERIES in actuals:
        codes, _ = series_codes(Column(rows.tables[table], actuals[SERIES].position))
        skipped = np.union1d(skipped, spare[~np.isin(codes[spare], codes[match[kept]])])
    rows.unmatched[table] = skipped
    if len(spare):
        message = (
            f"Passed over {counted(len(spare), 'row')} of {rows.tables[table].name} that no "
            "forecast is for."
        )
        rows.notices.append(Notice("unmatched_ids", message))
