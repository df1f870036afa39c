"""Between Arrow and NumPy without pandas.

Arrow's own conversions, and any compute call that takes a Python scalar, import pandas, which
takes longer than scoring a million rows.
"""

import re
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa

from evalkit.parallel import thread_map, thread_slices
from evalkit.predictions import Array


class _Compute:
    """`pyarrow.compute`, loaded on first use. It is slow to import, and clean files need none."""

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module("pyarrow.compute"), name)


pc = _Compute()


def to_numpy(array: Any) -> Array:
    """An array of numbers or booleans. A null among floats becomes NaN."""
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8())).view(bool)
    if array.null_count:
        values = np.full(len(array), np.nan)
        values[to_numpy(array.is_valid())] = to_numpy(array.drop_null())
        return values
    chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
    return _joined([np.from_dlpack(chunk) for chunk in chunks] or [np.empty(0)])


def _joined(pieces: list[Array]) -> Array:
    """Most of the time goes to touching new memory, which threads can share."""
    starts = np.cumsum([0, *map(len, pieces)])
    joined = np.empty(starts[-1], pieces[0].dtype)

    def copy(rows: slice) -> None:
        for at in range(*np.searchsorted(starts[:-1], [rows.start, rows.stop])):
            joined[starts[at] : starts[at + 1]] = pieces[at]

    list(thread_map(copy, thread_slices(len(joined)), len(joined)))
    return joined


def shared(array: Any) -> Array:
    """As `to_numpy` of chunked numbers, but read-only and in the same memory where that can be."""
    if array.num_chunks != 1 or array.null_count:
        return to_numpy(array)
    values = np.from_dlpack(array.chunk(0))
    values.flags.writeable = False
    return values


def from_numpy(values: Array) -> Any:
    """An Arrow array of numbers, which shares their memory if it can."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def take(array: Any, rows: Array) -> Any:
    """The cells at some positions, or under a mask."""
    positions = np.flatnonzero(rows) if rows.dtype == bool else np.asarray(rows, np.int64)
    return array.take(from_numpy(positions))


def replaced(array: Any, mask: Array, cells: Any) -> Any:
    """The array with these cells, in order, at the places that the mask marks."""
    marks = from_numpy(mask.view(np.uint8)).cast(pa.bool_())
    return pc.replace_with_mask(array, marks, cells.cast(array.type))


def matches(text: Any, pattern: str) -> Array:
    """A mask of the strings that match the pattern from end to end."""
    return to_numpy(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def any_of(words: Iterable[str]) -> str:
    """A pattern that matches any of these words. With none, it matches the empty string."""
    return "|".join(re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", word) for word in words)


def text_column(cells: Sequence[str]) -> Any:
    """A chunked array of these strings."""
    encoded = [cell.encode(errors="replace") for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.chunked_array([pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)])


def coded_column(cells: Sequence[str]) -> Any:
    """As `text_column`, with each different string stored once."""
    places = {cell: at for at, cell in enumerate(dict.fromkeys(cells))}
    return _coded(np.array([places[cell] for cell in cells], np.int32), [*places])


def repeated(cell: str, rows: int) -> Any:
    """A dictionary column with one value."""
    return _coded(np.zeros(rows, np.int32), [cell])


def _coded(codes: Array, cells: Sequence[str]) -> Any:
    values = text_column(cells).chunk(0)
    return pa.chunked_array([pa.DictionaryArray.from_arrays(from_numpy(codes), values)])
