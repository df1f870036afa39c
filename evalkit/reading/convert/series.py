"""Each row's series, time and cutoff."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from evalkit.errors import InputError
from evalkit.predictions import Array, Series
from evalkit.reading.infer.series import CUTOFF, SERIES, WHEN
from evalkit.schema import Place, Schema
from evalkit.tables.arrow import to_numpy, trimmed
from evalkit.tables.column import Column
from evalkit.tables.dates import moments
from evalkit.tables.keys import as_group_keys


def series_of(column: Callable[[Place], Column], schema: Schema, rows: int) -> Series | None:
    named, when, cutoff = map(schema.role, (SERIES, WHEN, CUTOFF))
    if not (named or when):
        return None
    codes, names = series_codes(column(named)) if named else (np.zeros(rows, np.int32), ("",))
    return Series(
        column=named.name if named else None,
        codes=codes,
        names=names,
        named="series" in schema.roles,
        times=_moments_if_clear(column(when)) if when else None,
        cutoffs=_moments_if_clear(column(cutoff)) if cutoff else None,
    )


def series_codes(column: Column) -> tuple[Array, tuple[str, ...]]:
    """Each row's position among the names, which have one spelling in every format."""
    cells = column.table.strings(column.position)
    keys = as_group_keys(trimmed(cells.values), column.table.decimal).dictionary_encode()
    codes = column.in_use(cells.spread(to_numpy(keys.indices)))
    return codes, tuple(keys.dictionary.to_pylist())


def _moments_if_clear(column: Column) -> Array | None:
    """Times that cannot be read stop only the jobs that count on them, which read them again."""
    with suppress(InputError):
        return moments(column)
    return None
