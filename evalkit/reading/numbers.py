"""Numbers as people write them: either decimal mark, thousands separators, a true minus sign."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from evalkit.predictions import Array

MISSING_WORDS = ("", "na", "nan", "-nan", "n/a", "#n/a", "<na>", "null", "none")
"""Missing among numbers; among text labels only the first is."""

_MINUS = "\N{MINUS SIGN}"
_OTHER_MARK = {".": ",", ",": "."}


def _grouping(mark: str) -> str:
    return f"[{_OTHER_MARK[mark]}'\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE} ]"


def _pattern(mark: str) -> str:
    plain = rf"([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)([eE][+-]?[0-9]+)?"
    grouped = rf"[1-9][0-9]{{0,2}}({_grouping(mark)}[0-9]{{3}})+([{mark}][0-9]*)?"
    return f"^[+{_MINUS}-]?({plain}|{grouped})$"


_READINGS = {mark: re.compile(_pattern(mark)) for mark in _OTHER_MARK}


class NotANumber(Exception):
    def __init__(self, position: int, ambiguous: bool = False) -> None:
        self.position, self.ambiguous = position, ambiguous


def readings(cell: str) -> list[str]:
    """The decimal marks under which a cell is a number."""
    if len(cell) > 400:
        return []
    return [mark for mark, pattern in _READINGS.items() if pattern.match(cell)]


def rough_number(cell: str, mark: str | None) -> float | None:
    """One cell's value, for a look at a file's first rows."""
    marks = readings(cell)
    if not marks:
        return None
    mark = mark if mark in marks else marks[0]
    return float(re.sub(_grouping(mark), "", cell).replace(",", ".").replace(_MINUS, "-"))


def evident_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark, if some cells need it and none needs the other."""
    needed = {marks[0] for marks in map(readings, set(cells)) if len(marks) == 1}
    return needed.pop() if len(needed) == 1 else None


def parse_numbers(text: Any, skipped: Array, given: str | None, evident: str | None) -> Array:
    """Trimmed Arrow strings as floats, with NaN where `skipped`.

    `given` is the user's decimal mark; `evident` is what the rest of the file suggests.
    """
    import pyarrow.compute as pc

    if skipped.any():
        text = pc.if_else(pa.array(skipped), "0", text)
    if (given or evident) != ",":
        try:
            return np.where(skipped, np.nan, to_numpy(text.cast(pa.float64())))
        except pa.ArrowInvalid:
            pass
    for word, digit in (("true", "1"), ("false", "0")):
        text = pc.if_else(pc.equal(pc.utf8_lower(text), word), digit, text)
    valid = {
        mark: pc.match_substring_regex(text, _pattern(mark)).to_numpy(zero_copy_only=False)
        for mark in ([given] if given else _OTHER_MARK)
    }
    possible = [mark for mark, cells in valid.items() if cells.all()]
    if not possible:
        raise NotANumber(int(max(valid.values(), key=np.count_nonzero).argmin()))
    mark = possible[0] if len(possible) == 1 else _settle(text, evident)
    plain = pc.replace_substring_regex(text, _grouping(mark), "")
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), _MINUS, "-")
    return np.where(skipped, np.nan, to_numpy(plain.cast(pa.float64())))


def _settle(text: Any, evident: str | None) -> str:
    """The mark of a column whose cells, like 1,234, all read both ways."""
    import pyarrow.compute as pc

    mark = evident or "."
    doubtful = pc.index(pc.match_substring(text, _OTHER_MARK[mark]), True).as_py()
    if doubtful >= 0:
        raise NotANumber(doubtful, ambiguous=True)
    return mark


def to_numpy(array: Any) -> Array:
    """An Arrow array with no nulls. Arrow's own conversion would import pandas, which is slow."""
    chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
    return np.concatenate([np.from_dlpack(chunk) for chunk in chunks])
