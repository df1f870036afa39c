"""Between Arrow and NumPy without pandas, and quick looks at the bytes of Arrow strings.

Arrow's own conversions, and any compute call that takes a Python scalar, import pandas, which
takes longer than scoring a million rows.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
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


def to_numpy_view(array: Any) -> Array:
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


_RUN_ROWS = 1 << 15
"""Runs this short stay in the processor's cache."""
_WORD = 8
_LAST_BYTES = np.array([256**count - 1 for count in range(_WORD + 1)], np.uint64)
_ODD_MIXER = np.uint64(0x9E3779B97F4A7C15)


def trimmed(text: Any) -> Any:
    """The strings without outer spaces, which is the same array if all are plain ASCII words."""
    offsets, content = _parts(text)
    used = content[offsets[0] : offsets[-1]]
    plain = used.min(initial=255) > ord(" ") and used.max(initial=0) < 128
    return text if plain else pc.utf8_trim_whitespace(text)


def has_any_byte(text: Any, wanted: bytes) -> bool:
    offsets, content = _parts(text)
    step = 8 * _RUN_ROWS
    used = content[offsets[0] : offsets[-1]]
    runs = (used[at : at + step].tobytes() for at in range(0, len(used), step))
    return any(byte in run for run in runs for byte in wanted)


def has_length(text: Any, least: int, most: int) -> bool:
    """Whether some string has from `least` to `most` bytes."""
    lengths = np.diff(_parts(text)[0])
    return bool(((lengths >= least) & (lengths <= most)).any())


def all_numbered_names(text: Any) -> bool:
    """Whether every string starts with a letter and ends in a digit, as item_17 does."""
    if text.null_count or has_empty(text):
        return False
    offsets, content = _parts(text)
    first, last = content[offsets[:-1]].tobytes(), content[offsets[1:] - 1].tobytes()
    return first.isalpha() and last.isdigit()


def has_empty(text: Any) -> bool:
    return not _rise(_parts(text)[0])


def surely_distinct(text: Any) -> bool:
    """True only if no string comes twice. Strings that are alike at both ends leave it in doubt."""
    keys = _all_keys(text)
    # Row numbers have rising keys, and need no sort.
    if _rise(keys):
        return True
    keys.sort()
    return _rise(keys)


class SortedKeys:
    """Strings sorted by a number made from each, which is several times quicker than hashing them.

    Two arrays that hold the same strings, each once, get the same order.
    """

    def __init__(self, text: Any) -> None:
        self.text, self._keys = text, _all_keys(text)

    @cached_property
    def surely_distinct(self) -> bool:
        return _rise(self._keys) or self._sorted is not None

    @cached_property
    def _sorted(self) -> tuple[Array, Array] | None:
        """The rows in order, and their keys. None if a key comes twice."""
        # Sorting scrambled keys with the row numbers packed in is much faster than argsort.
        keys, bits = self._keys, np.uint64(len(self._keys).bit_length())
        row_bits = (np.uint64(1) << bits) - np.uint64(1)
        packed = keys * _ODD_MIXER
        packed &= ~row_bits
        numbers = np.arange(len(keys), dtype=np.uint64)
        packed |= numbers
        packed.sort()
        rows = np.bitwise_and(packed, row_bits, out=numbers).view(np.int64)
        packed >>= bits
        tied = np.flatnonzero(packed[1:] == packed[:-1])
        if not len(tied):
            return rows, keys.take(rows, out=packed, mode="clip")
        if (keys[rows[tied]] == keys[rows[tied + 1]]).any():
            return None
        rows = np.argsort(keys)
        return (rows, keys[rows]) if _rise(keys[rows]) else None

    def places_in(self, other: "SortedKeys") -> Array | None:
        """Where the other has each string. None unless both surely have the same ones, once."""
        ours, theirs = self._sorted, other._sorted
        if not (ours and theirs and np.array_equal(ours[1], theirs[1])):
            return None
        found = np.empty_like(ours[0])
        found[ours[0]] = theirs[0]
        exact = _keys_are_exact(self.text) and _keys_are_exact(other.text)
        return found if exact or take(other.text, found).equals(self.text) else None


def _keys_are_exact(text: Any) -> bool:
    offsets, content = _parts(text)
    short = np.diff(offsets).max(initial=0) <= _WORD
    return bool(short and content[offsets[0] : offsets[-1]].min(initial=1))


def _rise(keys: Array) -> bool:
    return bool((keys[1:] > keys[:-1]).all())


def _all_keys(text: Any) -> Array:
    offsets, content = _parts(text)
    keys = np.empty(len(text), np.uint64)

    def fill(at: int) -> None:
        run = offsets[at : at + _RUN_ROWS + 1]
        keys[at : at + _RUN_ROWS] = _keys(run - run[0], content[run[0] : run[-1]])

    list(thread_map(fill, range(0, len(text), _RUN_ROWS), len(text)))
    return keys


def _keys(offsets: Array, content: Array) -> Array:
    """A number for each string, from its last eight bytes and, if it is longer, its first eight."""
    padded = np.concatenate([np.zeros(_WORD, np.uint8), content])
    word_before = np.ndarray(len(content) + 1, ">u8", padded, strides=(1,))
    lengths = np.diff(offsets)
    keys = word_before[offsets[1:]] & _LAST_BYTES[np.minimum(lengths, _WORD)]
    longer = np.flatnonzero(lengths > _WORD)
    keys[longer] += word_before[offsets[longer] + _WORD] * _ODD_MIXER
    return keys


def _parts(text: Any) -> tuple[Array, Array]:
    """Where each string starts and the last one ends, and the bytes that those places are in."""
    _, offsets, content = text.buffers()
    kind = np.int64 if pa.types.is_large_string(text.type) else np.int32
    places = np.frombuffer(offsets, kind, text.offset + len(text) + 1)
    return places[text.offset :], np.frombuffer(content or b"", np.uint8)
