"""A value column as numbers, with marks spelt as people write them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from evalkit.predictions import Array
from evalkit.reading.evidence import Field
from evalkit.tables.arrow import pc, take, to_numpy, trimmed
from evalkit.tables.column import Column

_RIGHT = "true t yes y pass passed correct right success solved resolved ok ✓ ✔ ✅"
_WRONG = "false f no n fail failed incorrect wrong failure unsolved unresolved ✗ ✘ ❌"
_MARKS = dict.fromkeys(_RIGHT.split(), 1.0) | dict.fromkeys(_WRONG.split(), 0.0)
_INSPECT_MARKS = {"c": 1.0, "i": 0.0, "p": 0.5, "n": 0.0}
"""Inspect writes these for correct, incorrect, partly correct and no answer."""
_LETTER_GRADES = {"a", "b", "d", "e"}

Words = tuple[tuple[str, float], ...]
"""What each word of a column counts as."""


@dataclass(frozen=True)
class _Seen:
    """The marks that a column has. Those of a table's parts add up."""

    words: frozenset[str]

    def __add__(self, other: "_Seen") -> "_Seen":
        return _Seen(self.words | other.words)


def _marks_seen(column: Column) -> _Seen:
    if not column.has_words:
        return _Seen(frozenset())
    cells = column.table.strings(column.position).values
    words = pc.utf8_lower(trimmed(take(cells, column.parsed.faulty))).unique().to_pylist()
    return _Seen(frozenset(words) & {*_MARKS, *_INSPECT_MARKS, *_LETTER_GRADES})


def words_of(field: Field) -> Words:
    """The other cells settle what a letter means: P is a half beside C, and a pass beside F."""
    seen = field.evidence.ask(_marks_seen, field.place).words
    meanings: Mapping[str, float] = _MARKS
    if seen & _LETTER_GRADES or (seen and field.profile.numbers and not field.profile.within_unit):
        # Among grades or ratings, a word is no 0 or 1.
        meanings = {}
    elif "f" in seen:
        meanings = _MARKS | {"p": 1.0}
    elif seen & {"c", "i"}:
        meanings = _MARKS | _INSPECT_MARKS
    return tuple((word, meanings[word]) for word in sorted(seen) if word in meanings)


def value_numbers(column: Column, words: Words) -> Array:
    """Floats, with NaN where a cell is missing. Any other cell that is no number is refused."""
    way_out = "A value is a number, or a mark such as true, pass, yes or C. Correct the cell"
    if not words:
        return column.numbers(way_out)
    cells, parsed = column.table.strings(column.position), column.parsed
    coded = pc.utf8_lower(trimmed(cells.values)).dictionary_encode()
    meanings = dict(words)
    known = np.array([meanings.get(word, np.nan) for word in coded.dictionary.to_pylist()])
    marks = column.in_use(cells.spread(known[to_numpy(coded.indices)]))
    is_word = column.in_use(parsed.spread(parsed.faulty))
    if (unknown := is_word & np.isnan(marks)).any():
        column.fail(unknown, f"{{}} is not a number. {way_out}.")
    return np.where(is_word, marks, column.values())
