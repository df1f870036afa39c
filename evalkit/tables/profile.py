"""Facts about a whole column. Those of a table's parts add up to those of the table."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from evalkit import limits
from evalkit.schema import Key
from evalkit.tables.column import Column
from evalkit.tables.labels import label_key
from evalkit.tables.numbers import bounds_of

OVERSHOOT = 1e-6
"""Arithmetic in float32 gives probabilities such as 1.0000001."""


@dataclass(frozen=True)
class Profile:
    """A column's counts of numbers and of words, and the range of its numbers."""

    numbers: int
    words: int
    gaps: int
    low: float
    high: float
    has_fractions: bool
    marks: frozenset[str]
    """The decimal marks that were read, with '?' for cells such as 1,234 that either would suit."""

    @classmethod
    def of(cls, column: Column) -> "Profile":
        parsed, numbers, words = column.parsed, column.size, 0
        values = parsed.values if column.rows is None else column.values()
        low, high = parsed.bounds if column.rows is None else bounds_of(values)
        if np.isnan(low):
            values = column.values()
            values = values[~np.isnan(values)]
            numbers, words = len(values), int(column.in_use(parsed.spread(parsed.faulty)).sum())
            low, high = bounds_of(values)
        gaps = column.size - numbers - words
        if parsed.ambiguous:
            return cls(numbers + words, 0, gaps, low, high, True, frozenset("?"))
        # The first values usually settle it.
        fractions = any((part > np.floor(part)).any() for part in (values[:100], values))
        mark = (parsed.mark or column.table.decimal or ".") if fractions else ""
        return cls(numbers, words, gaps, low, high, fractions, frozenset(mark))

    def __add__(self, other: "Profile") -> "Profile":
        return Profile(
            self.numbers + other.numbers,
            self.words + other.words,
            self.gaps + other.gaps,
            min(self.low, other.low),
            max(self.high, other.high),
            self.has_fractions or other.has_fractions,
            self.marks | other.marks,
        )

    @property
    def rows(self) -> int:
        return self.numbers + self.words + self.gaps

    @property
    def numeric(self) -> bool:
        """Whether most cells are numbers. A bad cell is then an error, and makes nothing text."""
        return self.numbers >= max(self.words, 1)

    @property
    def whole(self) -> bool:
        return self.numeric and not self.has_fractions

    @property
    def fractional(self) -> bool:
        return self.numeric and self.has_fractions

    @property
    def within_unit(self) -> bool:
        return within_unit(self.low, self.high)

    @property
    def zero_or_one(self) -> bool:
        return self.within_unit and not self.has_fractions


def within_unit(low: float, high: float) -> bool:
    """Whether numbers in this range could be probabilities."""
    return bool(low >= -OVERSHOOT and high <= 1 + OVERSHOOT)


@dataclass(frozen=True)
class LabelProfile:
    """Each label of a column with its spellings, unless there are more than the limit."""

    count: int
    spellings: dict[Key, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, column: Column) -> "LabelProfile":
        if column.distinct_cells > limits.CLASSES:
            return cls(column.distinct_cells)
        return cls(len(column.labels.spellings), column.labels.spellings)

    @classmethod
    def of_items(cls, column: Column) -> "LabelProfile":
        """The labels within cells that are lists."""
        items = column.items[1].unique()
        if len(items) > limits.CLASSES:
            return cls(len(items))
        spellings: dict[Key, list[str]] = {}
        for text in items.to_pylist():
            spellings.setdefault(label_key(text), []).append(text)
        return cls(len(items), spellings)

    def __add__(self, other: "LabelProfile") -> "LabelProfile":
        ours, theirs = self.spellings, other.spellings
        count = max(self.count, other.count, len(ours | theirs))
        if count > limits.CLASSES:
            return LabelProfile(count)
        both = {key: (*ours.get(key, ()), *theirs.get(key, ())) for key in ours | theirs}
        return LabelProfile(count, {key: [*dict.fromkeys(texts)] for key, texts in both.items()})


def cell_counts(column: Column) -> Counter[str]:
    """How many rows hold each text."""
    cells = column.table.cells(column.position, "coded")
    sizes = np.bincount(column.in_use(cells.codes), minlength=len(cells.values)).tolist()
    counts: Counter[str] = Counter()
    for text, size in zip(cells.values.to_pylist(), sizes, strict=True):
        counts[text.strip()] += size
    return +counts
