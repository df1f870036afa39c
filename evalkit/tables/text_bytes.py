"""Quick looks at the bytes of Arrow strings, which spare a long column a copy or a hash table."""

from typing import Any

import numpy as np
import pyarrow as pa

from evalkit.parallel import thread_map
from evalkit.predictions import Array
from evalkit.tables.arrow import pc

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


def surely_distinct(text: Any) -> bool:
    """True only if no string comes twice. Strings that are alike at both ends leave it in doubt."""
    offsets, content = _parts(text)
    keys = np.empty(len(text), np.uint64)

    def fill(at: int) -> None:
        run = offsets[at : at + _RUN_ROWS + 1]
        keys[at : at + _RUN_ROWS] = _keys(run - run[0], content[run[0] : run[-1]])

    list(thread_map(fill, range(0, len(text), _RUN_ROWS), len(text)))
    # Row numbers have rising keys, and need no sort.
    if (keys[1:] > keys[:-1]).all():
        return True
    keys.sort()
    return bool((keys[1:] > keys[:-1]).all())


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
