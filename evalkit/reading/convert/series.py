"""Each row's series, time and cutoff."""

from collections.abc import Callable, Sequence

import numpy as np

from evalkit.errors import InputError, quoted
from evalkit.predictions import Array, Series
from evalkit.schema import CUTOFF, HORIZON, SERIES, WHEN, Place, Schema
from evalkit.tables.arrow import surely_distinct, to_numpy, trimmed
from evalkit.tables.column import Column
from evalkit.tables.dates import moments
from evalkit.tables.keys import as_group_keys


def series_of(column: Callable[[Place], Column], schema: Schema, rows: int) -> Series | None:
    named, when, cutoff = map(schema.role, (SERIES, WHEN, CUTOFF))
    if not (named or when):
        return None
    codes, names = series_codes(column(named)) if named else (np.zeros(rows, np.int32), ("",))
    dated, times = [place for place in (when, cutoff) if place], dict[Place | None, Array]()
    try:
        times |= zip(dated, complete_moments([*map(column, dated)]), strict=True)
    except InputError:
        # Times that cannot be read stop only the jobs that count on them.
        if HORIZON in schema.roles:
            raise
    return Series(
        column=named.name if named else None,
        codes=codes,
        names=names,
        named="series" in schema.roles,
        times=times.get(when),
        cutoffs=times.get(cutoff),
    )


def series_codes(column: Column) -> tuple[Array, tuple[str, ...]]:
    """Each row's position among the names, which have one spelling in every format."""
    cells = column.table.strings(column.position)
    keys = as_group_keys(trimmed(cells.values), column.table.decimal)
    if cells.codes is not None and surely_distinct(keys):
        return column.in_use(cells.codes.astype(np.int32, copy=False)), tuple(keys.to_pylist())
    coded = keys.dictionary_encode()
    codes = column.in_use(cells.spread(to_numpy(coded.indices)))
    return codes, tuple(coded.dictionary.to_pylist())


def complete_moments(columns: Sequence[Column]) -> list[Array]:
    """The times of columns that are to be compared, which must be of one kind and have no gaps."""
    found = [moments(column, columns) for column in columns]
    for column, times in zip(columns, found, strict=True):
        if (gaps := np.isnan(times)).any():
            column.fail(gaps, "the time is missing. Fill it in, or remove the row.")
        if times.dtype.kind != found[0].dtype.kind and len(times):
            first = columns[0]
            column.fail(
                0,
                f"{{}} cannot be compared with {quoted(first.cell(0))} ({first.locate(0)}, column "
                f"{quoted(first.name)}). Write both as dates, or both as numbers.",
            )
    return found
