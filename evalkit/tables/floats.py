"""A narrow float is read as the decimal that it prints as: 0.7, and not 0.699999988."""

from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from evalkit.predictions import Array
from evalkit.tables.arrow import from_numpy, shared, to_numpy

_RUN_ROWS = 16_384
"""Runs this short stay in the processor's cache."""
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
"""All that a float64 holds exactly."""


def as_float64(array: Any) -> Any:
    """A chunked array of numbers of any type."""
    if pa.types.is_float64(array.type):
        return array
    if pa.types.is_float16(array.type):
        # Arrow prints a float16 with all the digits of its exact value.
        return _every_float16().take(pa.chunked_array([c.view(pa.uint16()) for c in array.chunks]))
    if not pa.types.is_float32(array.type):
        return array.cast(pa.float64(), safe=False)
    if array.null_count:
        return _through_text(array)
    narrow, wide = shared(array), np.empty(len(array))
    for start in range(0, len(array), _RUN_ROWS):
        wide[start : start + _RUN_ROWS] = _shortest(narrow[start : start + _RUN_ROWS])
    return pa.chunked_array([from_numpy(wide)])


def _through_text(array: Any) -> Any:
    return array.cast(pa.string()).cast(pa.float64())


def _shortest(narrow: Array) -> Array:
    """As `_through_text`, but by rounding to the fewest digits that give the float32 back."""
    with np.errstate(all="ignore"):
        exact = narrow.astype(np.float64)
        size = np.abs(exact)
        # Within this range, scaling by a power of ten is exact enough to round by.
        plain = (size > 1e-7) & (size < 1e6)
        decimals = 5 - np.floor(np.log10(np.where(plain, size, 1))).astype(np.intp)
        six_digits = _POWERS_OF_TEN[decimals]
        found = np.rint(exact * (six_digits * 1000)) / (six_digits * 1000)
        for scale in (six_digits * 100, six_digits * 10, six_digits):
            rounded = np.rint(exact * scale) / scale
            found = np.where(rounded.astype(np.float32) == narrow, rounded, found)
    if (others := ~plain & (size != 0)).any():
        found[others] = to_numpy(_through_text(from_numpy(narrow[others])))
    return found


@cache
def _every_float16() -> Any:
    """The decimal that each pattern of 16 bits prints as."""
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    return from_numpy(np.array([float(str(half)) for half in halves]))
