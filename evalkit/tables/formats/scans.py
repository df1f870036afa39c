"""Passes over the bytes of a text file from some place on, with a part for each thread."""

import codecs
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from evalkit.parallel import thread_map, thread_slices
from evalkit.tables.arrow import from_numpy, pc
from evalkit.tables.formats.records import text_lines
from evalkit.tables.source import Content

_BLOCK_BYTES = 1 << 20
# More than any word that is looked for, with a character on each side.
_OVERLAP = 64
_LATER_BYTES = bytes(range(0x80, 0xC0))
"""In UTF-8 these continue a character, and never start one."""


def count_quotes(content: Content, start: int) -> int:
    """The number of quotes. The same pass refuses a file that is not UTF-8 text, on any line."""

    def count(block: bytearray, size: int) -> int:
        if not _is_text(block):
            # Reading line by line is slow, but names the line at fault.
            deque(text_lines(content), 0)
        if block.find(b'"', 0, size) < 0:
            return 0
        return int(np.count_nonzero(np.frombuffer(block, np.uint8, size) == ord('"')))

    return _sum_over_blocks(content, start, count)


def _is_text(block: bytearray) -> bool:
    """A character that the block's edge cuts in two is whole in the block beside it."""
    if 0 in block:
        return False
    if np.frombuffer(block, np.uint8).max(initial=0) < 128:
        return True
    try:
        is_last = len(block) < _BLOCK_BYTES + _OVERLAP
        codecs.utf_8_decode(block.lstrip(_LATER_BYTES), "strict", is_last)
    except UnicodeDecodeError:
        return False
    return True


def has_pattern(content: Content, start: int, pattern: str, needed: bytes) -> bool:
    """Whether the pattern matches anywhere. Blocks that lack one of the `needed` bytes cannot."""

    def found(block: bytearray, _: int) -> int:
        if not all(byte in block for byte in needed):
            return 0
        ending = b"\n" * (len(block) < _BLOCK_BYTES + _OVERLAP)
        text = one_string(block + ending).view(pa.large_binary())
        return pc.match_substring_regex(text, pattern).true_count

    return _sum_over_blocks(content, start, found) > 0


def may_have_word(content: Content, start: int, words: Sequence[str]) -> bool:
    """Whether one of the words may stand by itself in the text, in any letter case."""
    pattern = rf"(?i)(^|[^a-z])(grand|sub)?({'|'.join(words)})s?([^a-z]|$)"

    def found(block: bytearray, _: int) -> int:
        if (highest := np.frombuffer(block, np.uint8).max()) < ord("A"):
            return 0
        # Looking for one byte is many times quicker than the pattern, and often rules a word out.
        has = cache(lambda byte: byte in block or bytes([byte]).swapcase() in block)
        if not any(all(map(has, word.encode())) for word in words):
            return 0
        text = block if highest < 128 else block.decode(errors="replace").encode()
        return pc.match_substring_regex(one_string(text), pattern).true_count

    return _sum_over_blocks(content, start, found) > 0


def one_string(text: bytes | bytearray) -> Any:
    offsets = from_numpy(np.array([0, len(text)], np.int64)).buffers()[1]
    return pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, pa.py_buffer(text)])


def _sum_over_blocks(content: Content, start: int, work: Callable[[bytearray, int], int]) -> int:
    """`work` gets each block and how many bytes are its own. The others begin the next block."""

    def of_part(part: slice) -> int:
        total, block = 0, bytearray(_BLOCK_BYTES + _OVERLAP)
        with content.open() as stream:
            for at in range(part.start, part.stop, _BLOCK_BYTES):
                stream.seek(start + at)
                size = stream.readinto(block)  # type: ignore[attr-defined]
                filled = block if size == len(block) else block[:size]
                total += work(filled, min(_BLOCK_BYTES, part.stop - at))
        return total

    size = max(content.size - start, 0)
    return sum(thread_map(of_part, thread_slices(size), size))
