"""One column as numbers, labels or text, with errors that say where the cell is."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from evalkit import limits
from evalkit.errors import InputError, quoted
from evalkit.flags import Flag
from evalkit.predictions import Array, Categories
from evalkit.schema import Key
from evalkit.tables.arrow import SortedKeys, any_of, matches, pc, take, to_numpy, trimmed
from evalkit.tables.keys import as_group_keys, as_keys
from evalkit.tables.labels import class_finder, in_order, label_key, name_order
from evalkit.tables.names import tidy
from evalkit.tables.numbers import Numbers, possible_marks
from evalkit.tables.table import Table

TOO_MANY_CLASSES = (
    f"different values are over the limit of {limits.CLASSES:,} classes. If they are measurements "
    "or scores, use a metric for those, such as rmse or auc."
)


@dataclass(frozen=True, eq=False)
class LabelColumn:
    """A column of labels. Cells that are missing have no key."""

    codes: Array
    keys: list[Key | None]
    """For each code."""
    spellings: dict[Key, list[str]]
    """For each label that occurs, as typed."""

    def positions(self, order: Mapping[Key, int]) -> Array:
        """Each row's label as its number in `order`, or -1."""
        numbers = [-1 if key is None else order.get(key, -1) for key in self.keys]
        kind = np.int8 if len(order) < 128 else np.int32
        if numbers == list(range(len(numbers))):
            return self.codes.astype(kind)
        return np.array(numbers, kind)[self.codes]

    def categories(self) -> Categories:
        keys = in_order(self.spellings)
        names = tuple(self.spellings[key][0] for key in keys)
        return Categories(self.positions({key: at for at, key in enumerate(keys)}), names)


class Column:
    """A table's column, restricted to `rows` (in their order) once files are joined."""

    def __init__(self, table: Table, position: int, rows: Array | None = None) -> None:
        self.table, self.position, self.rows = table, position, rows
        self.name = table.header[position]

    @property
    def parsed(self) -> Numbers:
        return self.table.numbers(self.position)

    @property
    def has_words(self) -> bool:
        """Whether some cell of the table's column is neither a number nor missing."""
        return bool(self.parsed.faulty.any())

    @property
    def distinct_cells(self) -> int:
        return len(self.table.cells(self.position, "coded").values)

    @property
    def size(self) -> int:
        return len(self.table if self.rows is None else self.rows)

    def fail(
        self, row: int | Array, problem: str, ways_out: Iterable[Sequence[str]] = ()
    ) -> NoReturn:
        """Refuse a row's cell, or the first that a mask marks. `{}` stands for the cell."""
        at = int(row.argmax() if isinstance(row, np.ndarray) else row)
        message = problem.replace("{}", quoted(self.cell(at)), 1)
        in_table = at if self.rows is None else int(self.rows[at])
        raise InputError(f"{self.table.locate_cell(in_table, self.position)}: {message}", ways_out)

    def locate(self, row: int) -> str:
        return self.table.locate(row if self.rows is None else int(self.rows[row]))

    def cell(self, row: int) -> str:
        cells = self.table.cells(self.position, "text")
        return cells.values[row if self.rows is None else int(self.rows[row])].as_py().strip()

    def missing(self, is_text: bool) -> Array | None:
        """A mask of the missing cells, or None. Among text, NA and its like are names."""
        if is_text:
            cells = self.table.strings(self.position)
            text, spread = pc.utf8_trim_whitespace(cells.values), cells.spread
            blank = to_numpy(pc.binary_length(text)) == 0
            if words := self.table.na_words(self.position):
                blank |= matches(text, any_of(words))
        elif self.parsed.all_finite:
            return None
        else:
            blank, spread = np.isnan(self.parsed.values) & ~self.parsed.faulty, self.parsed.spread
        if not blank.any():
            return None
        absent = self.in_use(spread(blank))
        return absent if absent.any() else None

    def values(self) -> Array:
        """Floats, with NaN wherever a cell is no number. Nothing is refused."""
        return self.in_use(self.parsed.spread(self.parsed.values))

    def numbers(self, way_out: str = "Correct the cell") -> Array:
        """Floats, with NaN where a cell is missing."""
        parsed = self.parsed
        if parsed.all_finite:
            return self.values()
        if self.has_words and (faulty := self.in_use(parsed.spread(parsed.faulty))).any():
            if parsed.ambiguous:
                self.fail(faulty, ambiguous_number_problem())
            if re.match(r"-?\d+ days\b", self.cell(int(faulty.argmax()))):
                self.fail(
                    faulty,
                    "{} is a duration, which is a number only in some unit. Save the truth and "
                    "the predictions in one unit, such as seconds with .dt.total_seconds().",
                )
            if possible_marks(self.cell(int(faulty.argmax()))):
                self.fail(
                    faulty,
                    f"{{}} does not have the decimal mark {quoted(parsed.mark)}, as the column is "
                    "taken to. Write all its numbers alike, and name their mark with "
                    f"{Flag('--decimal')}.",
                )
            self.fail(
                faulty,
                f"{{}} is not a number. {way_out}, or name it with {Flag('--na')} and "
                f"{Flag('--drop-missing')}.",
            )
        values = self.values()
        if (infinite := np.isinf(values)).any():
            self.fail(
                infinite,
                f"{{}} is infinite. Correct the cell, or name it with {Flag('--na')} and "
                f"{Flag('--drop-missing')}.",
            )
        return values

    def refuse_over(self, limit: int, problem: str) -> None:
        """Refuse more distinct cells than the limit. `problem` follows their count."""
        if (count := self.distinct_cells) > limit:
            raise InputError(f"{self.table.name}, column {quoted(self.name)}: {count:,} {problem}")

    @cached_property
    def labels(self) -> LabelColumn:
        self.refuse_over(limits.CLASSES, TOO_MANY_CLASSES)
        mark = self._decimal_mark
        return self.coded(lambda text: label_key(text, mark))

    @property
    def _decimal_mark(self) -> str | None:
        return self.table.decimal if self.has_words else self.parsed.mark or self.table.decimal

    def among(self, classes: Mapping[Key, int]) -> Array:
        """Each row's class as its number, or -1. Cat is cat, unless both are classes."""
        labels = self.labels
        if not labels.spellings.keys() <= classes.keys():
            labels = self.coded(class_finder(classes, self._decimal_mark))
        return labels.positions(classes)

    def slices(self) -> Categories:
        """The cells as the names of slices, each in its one spelling as a key."""
        cells = trimmed(self.table.cells(self.position, "coded").values)
        keys = as_group_keys(cells, self.table.decimal).to_pylist()
        key_of = dict(zip(cells.to_pylist(), keys, strict=True))
        return self.categories(lambda text: tidy(key_of.get(text, text)))

    def categories(self, name_of: Callable[[str], str] = tidy) -> Categories:
        """The cells as names, by default as typed but for outer spaces. A missing one is ''."""
        labels = self.coded(name_of)
        keys = sorted(map(str, labels.spellings), key=name_order)
        codes = labels.positions({key: at for at, key in enumerate(keys)}).astype(np.int32)
        if (codes < 0).any():
            return Categories(np.where(codes < 0, len(keys), codes), (*keys, ""))
        return Categories(codes, tuple(keys))

    def coded(self, key_of: Callable[[str], Key]) -> LabelColumn:
        """The cells as labels, which are the same where `key_of` gives the same key."""
        cells = self.table.cells(self.position, "coded")
        codes = self.in_use(cells.codes)
        texts = list(map(str.strip, cells.values.to_pylist()))
        gaps = set(map(key_of, self.table.na_words(self.position)))
        keys = [key_of(text) if text else None for text in texts]
        keys = [None if key in gaps else key for key in keys]
        occurs = np.ones(len(texts), bool)
        if self.rows is not None:
            occurs = np.bincount(codes, minlength=len(texts)) > 0
        spellings: dict[Key, list[str]] = {}
        for text, key, used in zip(texts, keys, occurs, strict=True):
            if used and key is not None and text not in spellings.setdefault(key, []):
                spellings[key].append(text)
        return LabelColumn(codes, keys, spellings)

    def has_label(self, *keys: Key) -> Array:
        """A mask of the rows that have one of these labels."""
        return self.labels.positions(dict.fromkeys(keys, 0)) == 0

    def matching(self, pattern: str) -> Array:
        """A mask of the cells that are the pattern from end to end."""
        cells = self.table.strings(self.position)
        return self.in_use(cells.spread(matches(pc.utf8_trim_whitespace(cells.values), pattern)))

    def text(self) -> Any:
        """The cells as Arrow strings, without outer spaces."""
        values = trimmed(self.table.cells(self.position, "text").values)
        return values if self.rows is None else take(values, self.rows)

    @cached_property
    def items(self) -> tuple[Array, Any]:
        """The cells split as lists: the row of each item, and the items."""
        from evalkit.tables.lists import split_items

        return split_items(self.text(), self.table.na_words(self.position))

    def as_given(self) -> Any:
        """For writing back: text as typed, or a DataFrame's own values."""
        own = self.table.own_values(self.position, self.rows)
        return self.text() if own is None else own

    @cached_property
    def keys(self) -> Any:
        """The cells as Arrow strings, in which one id or group has one spelling."""
        return as_keys(self.text(), self.table.decimal)

    @cached_property
    def sorted_keys(self) -> SortedKeys:
        return SortedKeys(self.keys)

    def text_codes(self) -> Array:
        """A number for each different key."""
        return to_numpy(self.keys.dictionary_encode().indices)

    def group_codes(self) -> Array:
        """As `text_codes`, but quicker where cells repeat. Some numbers may go unused."""
        cells = self.table.strings(self.position)
        keys = as_group_keys(trimmed(cells.values), self.table.decimal)
        return self.in_use(cells.spread(to_numpy(keys.dictionary_encode().indices)))

    def in_use(self, per_row: Array) -> Array:
        """From a value for each row of the table, those of the rows in use."""
        return per_row if self.rows is None else per_row[self.rows]


def ambiguous_number_problem() -> str:
    """The fault of a cell such as 1,200, in a column that does not show its decimal mark."""
    return f"{{}} could have decimals or thousands. Pass {Flag('--decimal', quoted('.'))} or ','."
