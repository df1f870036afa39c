"""Numbers as people write them, with either decimal mark, and narrow floats as they print."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from evalkit.predictions import Array
from evalkit.tables.arrow import (
    all_numbered_names,
    any_of,
    from_numpy,
    matches,
    pc,
    take,
    text_column,
    to_numpy,
    to_numpy_view,
)

MISSING_WORDS = ("", "na", "nan", "-nan", "n/a", "#n/a", "<na>", "null", "none")
"""Missing among numbers; among text labels only the first is."""

_MINUS = "\N{MINUS SIGN}"
_FEW_CELLS = 1000
_FEW_CLASSES = 50
_LONGEST_CLASS = 100
_WHOLE = re.compile(r"-?[0-9]{1,15}")
_OTHER_MARK = {".": ",", ",": "."}


def _grouping(mark: str) -> str:
    # A plain space groups no thousands, because "101 202" is a list.
    return f"[{_OTHER_MARK[mark]}'\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"


def number_pattern(mark: str) -> str:
    plain = rf"([0-9]+([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][+-]?[0-9]+)?"
    grouped = rf"[1-9][0-9]{{0,2}}({_grouping(mark)}[0-9]{{3}})+([{mark}][0-9]*)?"
    return f"[+{_MINUS}-]?({plain}|{grouped})"


_NUMBER_BY_MARK = {mark: re.compile(number_pattern(mark)) for mark in _OTHER_MARK}


@dataclass(frozen=True, eq=False)
class Numbers:
    """A whole column, read as numbers as far as it goes."""

    values: Array
    """One a row or, with `codes`, one a code. NaN where a cell is missing or `faulty`."""
    faulty: Array
    """Marks the values whose cell is neither missing nor surely a number."""
    codes: Array | None = None
    mark: str | None = None
    """The decimal mark, if the cells were read with one."""
    ambiguous: bool = False
    """The faulty cells are like 1,234: numbers under either mark."""

    @cached_property
    def bounds(self) -> tuple[float, float]:
        return bounds_of(self.values)

    @property
    def all_finite(self) -> bool:
        return all(map(math.isfinite, self.bounds))

    def spread(self, per_value: Array) -> Array:
        return per_value if self.codes is None else per_value[self.codes]


def bounds_of(values: Array) -> tuple[float, float]:
    """The least and the greatest value, which are NaN if any value is."""
    return values.min(initial=np.inf), values.max(initial=-np.inf)


def possible_marks(cell: str) -> list[str]:
    """The decimal marks under which a cell is a number."""
    if len(cell) > 400:
        return []
    return [mark for mark, pattern in _NUMBER_BY_MARK.items() if pattern.fullmatch(cell)]


def without_point_zero(cell: str) -> str:
    return re.sub(r"^(-?[0-9]+)[.,]0$", r"\1", cell)


def rough_numbers(cells: Sequence[str], mark: str | None) -> dict[str, float | None]:
    """Each cell's value, for a look at a file's first rows."""
    if mark != "," and not re.search("[^0-9.eE+-]", "".join(cells)):
        with suppress(ValueError):
            return dict(zip(cells, map(float, cells), strict=True))
    return {cell: _rough_number(cell, mark) for cell in set(cells)}


def _rough_number(cell: str, mark: str | None) -> float | None:
    marks = possible_marks(cell)
    if not marks:
        return None
    mark = mark if mark in marks else marks[0]
    return float(re.sub(_grouping(mark), "", cell).replace(",", ".").replace(_MINUS, "-"))


def pattern_needing_mark(mark: str) -> str:
    """A pattern for the numbers that the other decimal mark would not explain."""
    leading, group = "[1-9][0-9]{0,2}", f"{_grouping(mark)}[0-9]{{3}}"
    shapes = (
        rf"(0[0-9]*|[0-9]{{4,}})?[{mark}][0-9]+",
        rf"[0-9]+[{mark}]([0-9]{{0,2}}|[0-9]{{4,}})",
        rf"[0-9]+[{mark}][0-9]*[eE][+-]?[0-9]+",
        rf"{leading}({group})+[{mark}][0-9]*",
        rf"{leading}([{_OTHER_MARK[mark]}][0-9]{{3}}){{2,}}",
    )
    return f"[+-]?({'|'.join(shapes)})"


def needed_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks without which some cell would be no number."""
    cells = {cell.replace(_MINUS, "-") for cell in cells if len(cell) <= 400}

    def is_needed(mark: str) -> bool:
        likely = [cell for cell in cells if mark in cell or cell.count(_OTHER_MARK[mark]) > 1]
        return bool(likely) and any(map(re.compile(pattern_needing_mark(mark)).fullmatch, likely))

    return set(filter(is_needed, _OTHER_MARK))


def parse_numbers(
    text: Any, na_words: Sequence[str], given: str | None, evident: str | None
) -> Numbers:
    """`given` is the user's decimal mark; `evident` is the one that the file's cells need."""
    if len(text) <= _FEW_CELLS and not na_words:
        # Classes and small counts are quicker to read than Arrow's patterns are to compile.
        cells = text.to_pylist()
        if all(map(_WHOLE.fullmatch, cells)) and (given or evident) != ",":
            return Numbers(np.array([*map(float, cells)]), np.zeros(len(cells), bool), mark=".")
        if len(cells) <= _FEW_CLASSES and max(map(len, cells), default=0) <= _LONGEST_CLASS:
            found = _parse_classes(tuple(cells), given, evident)
            return replace(found, values=found.values.copy(), faulty=found.faulty.copy())
    return _parse_cells(text, na_words, given, evident)


@lru_cache(64)
def _parse_classes(cells: tuple[str, ...], given: str | None, evident: str | None) -> Numbers:
    """The same few names come in each model's column, each shard and each call of a loop."""
    return _parse_cells(text_column(cells).chunk(0), (), given, evident)


def _parse_cells(
    text: Any, na_words: Sequence[str], given: str | None, evident: str | None
) -> Numbers:
    if not na_words and all_numbered_names(text[:_FEW_CELLS]) and all_numbered_names(text):
        # Such ids are no numbers and no gaps, which takes no pattern to tell.
        faulty = np.ones(len(text), bool)
        return Numbers(np.full(len(text), np.nan), faulty, mark=given or evident or ".")
    text = pc.utf8_trim_whitespace(text)
    present = ~matches(text, f"(?i:{any_of(MISSING_WORDS)})|{any_of(na_words)}")
    found = _parse(text if present.all() else take(text, present), given, evident)
    values, faulty = np.full(len(text), np.nan), np.zeros(len(text), bool)
    values[present], faulty[present] = found.values, found.faulty
    # --na -999 also means -999.0.
    markers = [n for n in rough_numbers(na_words, found.mark).values() if n is not None]
    values[np.isin(values, markers)] = np.nan
    return Numbers(values, faulty, mark=found.mark, ambiguous=found.ambiguous)


def _parse(text: Any, given: str | None, evident: str | None) -> Numbers:
    if (given or evident) != ",":
        with suppress(pa.ArrowInvalid):
            # Arrow words an error for each cell that fails, so the first few are tried alone.
            text[:_FEW_CELLS].cast(pa.float64())
            return Numbers(to_numpy(text.cast(pa.float64())), np.zeros(len(text), bool), mark=".")
    for word, digit in (("true", "1"), ("false", "0")):
        text = pc.replace_substring_regex(text, f"(?i)^{word}$", digit)
    likely = given or evident or "."
    marks = [given] if given else [likely, _OTHER_MARK[likely]]
    valid = {mark: matches(text, number_pattern(mark)) for mark in marks}
    mark = max(marks, key=lambda mark: np.count_nonzero(valid[mark]))
    faulty, ambiguous = ~valid[mark], False
    if not given and all(cells.all() for cells in valid.values()):
        faulty = to_numpy(pc.match_substring(text, _OTHER_MARK[mark]))
        ambiguous = bool(faulty.any())
    plain = pc.replace_substring_regex(take(text, ~faulty), _grouping(mark), "")
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), _MINUS, "-")
    values = np.full(len(text), np.nan)
    values[~faulty] = to_numpy(plain.cast(pa.float64()))
    return Numbers(values, faulty, mark=mark, ambiguous=ambiguous)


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
    return pa.chunked_array([from_numpy(widened(to_numpy_view(array)))])


def widened(values: Array) -> Array:
    """Integers, float32 or float64 as read-only float64, in the same memory where that can be."""
    if values.dtype == np.float32:
        wide = np.empty(len(values))
        for start in range(0, len(values), _RUN_ROWS):
            wide[start : start + _RUN_ROWS] = _shortest(values[start : start + _RUN_ROWS])
    else:
        wide = np.ascontiguousarray(values, float)
        wide = wide.view() if wide is values else wide
    wide.setflags(write=False)
    return wide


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
