"""One column as numbers, labels or text, with errors that say where the cell is."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pyarrow.compute as pc

from evalkit import limits
from evalkit.errors import InputError, quoted
from evalkit.predictions import Array, Categories
from evalkit.tables.arrow import any_of, matches, take, to_numpy
from evalkit.tables.labels import Key, in_order, label_key
from evalkit.tables.names import tidy
from evalkit.tables.numbers import MISSING_WORDS, Numbers, readings
from evalkit.tables.table import FEW_VALUES, Form, Preview, Table

_TWO_READINGS = "{} could have decimals or thousands. Pass --decimal '.' or ','."


@dataclass(frozen=True)
class Labels:
    """A column of labels. Cells that are missing have no key."""

    codes: Array
    keys: list[Key | None]
    """For each code."""
    spellings: dict[Key, list[str]]
    """For each label that occurs, as typed."""

    def positions(self, order: Mapping[Key, int]) -> Array:
        """Each row's label as its number in `order`, or -1."""
        numbers = [-1 if key is None else order.get(key, -1) for key in self.keys]
        return np.array(numbers, np.int8 if len(order) < 128 else np.int32)[self.codes]

    def rows_of(self, keys: Iterable[Key]) -> Array:
        """A mask of the rows that have one of these labels."""
        return self.positions(dict.fromkeys(keys, 0)) == 0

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
    def preview(self) -> Preview:
        return self.table.preview(self.position)

    @property
    def numeric(self) -> bool:
        """Mostly numbers, so that a bad cell is an error and does not make the rest text."""
        return self._parsed.mostly_numeric

    @property
    def whole(self) -> bool:
        return self.numeric and not self._parsed.fractions

    @property
    def fractional(self) -> bool:
        return self.numeric and self._parsed.fractions

    @property
    def has_words(self) -> bool:
        """Whether some cell is neither a number nor missing."""
        return bool(self._parsed.faulty.any())

    @property
    def few_values(self) -> bool:
        return self.preview.few_values and self._spellings <= FEW_VALUES

    @property
    def may_group_thousands(self) -> bool:
        """Whether 1.200 may be twelve hundred: between semicolons, with no cell that settles it."""
        if not self.table.semicolons or self.table.decimal:
            return False
        return any(len(readings(cell)) == 2 and "." in cell for cell in self.preview.cells)

    def fail(self, row: int | Array, problem: str) -> NoReturn:
        """Refuse a row's cell, or the first that a mask marks. `{}` stands for the cell."""
        at = int(row.argmax() if isinstance(row, np.ndarray) else row)
        message = problem.replace("{}", quoted(self.cell(at)), 1)
        raise InputError(f"{self.locate(at)}, column {quoted(self.name)}: {message}")

    def locate(self, row: int) -> str:
        return self.table.locate(row if self.rows is None else int(self.rows[row]))

    def cell(self, row: int) -> str:
        cells = self.table.cells(self.position, "text")
        return cells.values[row if self.rows is None else int(self.rows[row])].as_py().strip()

    def missing(self, form: Form | None = None) -> Array | None:
        """A mask of the missing cells, or None. Given a form, the column is text: NA is a name."""
        words = self.table.na_words(self.position)
        if form is None and (self.numeric or not self.has_words):
            blank = np.isnan(self._parsed.values) & ~self._parsed.faulty
            spread = self._parsed.spread
        else:
            cells = (
                self.table.cells(self.position, form) if form else self.table.strings(self.position)
            )
            text, spread = pc.utf8_trim_whitespace(cells.values), cells.spread
            blank = to_numpy(pc.binary_length(text)) == 0
            if words:
                blank |= matches(text, any_of(words))
        if not blank.any():
            return None
        absent = self._chosen(spread(blank))
        return absent if absent.any() else None

    def numbers(self, way_out: str = "Correct the cell") -> Array:
        """Floats, with NaN where a cell is missing."""
        parsed = self._parsed
        if self.has_words and (faulty := self._chosen(parsed.spread(parsed.faulty))).any():
            if parsed.ambiguous:
                self.fail(faulty, _TWO_READINGS)
            if readings(self.cell(int(faulty.argmax()))):
                self.fail(
                    faulty,
                    f"{{}} does not have the decimal mark {quoted(parsed.mark)}, as the column is "
                    "taken to. Write all its numbers alike, and name their mark with --decimal.",
                )
            self.fail(
                faulty, f"{{}} is not a number. {way_out}, or name it with --na and --drop-missing."
            )
        # 950 beside 1.200 is how thousands look, and three decimals do not.
        mixed = self.may_group_thousands and any(map(str.isdigit, self.preview.cells))
        if mixed and (pointed := self.matching(r".*\..*")).any():
            self.fail(pointed, _TWO_READINGS)
        values = self._chosen(parsed.spread(parsed.values))
        if (infinite := np.isinf(values)).any():
            self.fail(
                infinite,
                "{} is infinite. Correct the cell, or name it with --na and --drop-missing.",
            )
        return values

    def has_few_labels(self) -> bool:
        """Whether the column is within the limit on classes."""
        return self._spellings <= limits.CLASSES

    def refuse_over(self, limit: int, what: str, way_out: str) -> None:
        """Hold the number of different values to a limit."""
        if self._spellings > limit:
            raise InputError(
                f"{self.table.name}, column {quoted(self.name)}: {self._spellings:,} different "
                f"values are over the limit of {limit:,} {what}. {way_out}"
            )

    @cached_property
    def labels(self) -> Labels:
        way_out = "If they are measurements or scores, use a metric for those, such as rmse or auc."
        self.refuse_over(limits.CLASSES, "classes", way_out)
        mark = self.table.decimal if self.has_words else self._parsed.mark or self.table.decimal
        return self.coded(lambda text: label_key(text, mark), numbers_only=True)

    def categories(self) -> Categories:
        """The cells as names, exactly as typed but for outer spaces. A missing one is ''."""
        labels = self.coded(tidy, numbers_only=False)
        keys = sorted(labels.spellings, key=lambda k: (isinstance(n := label_key(k), str), n, k))
        codes = labels.positions({key: at for at, key in enumerate(keys)}).astype(np.int32)
        if (codes < 0).any():
            return Categories(np.where(codes < 0, len(keys), codes), (*map(str, keys), ""))
        return Categories(codes, tuple(map(str, keys)))

    def coded(self, key_of: Callable[[str], Key], numbers_only: bool) -> Labels:
        """With `numbers_only`, NA and its like are missing when the other cells are numbers."""
        cells = self.table.cells(self.position, "coded")
        codes = self._chosen(cells.codes)
        texts = list(map(str.strip, cells.values.to_pylist()))
        words = MISSING_WORDS if numbers_only and self.numeric else ("",)
        gaps = set(map(key_of, self.table.na_words(self.position)))
        keys = [None if text.casefold() in words else key_of(text) for text in texts]
        keys = [None if key in gaps else key for key in keys]
        occurs = np.ones(len(texts), bool)
        if self.rows is not None:
            occurs = np.bincount(codes, minlength=len(texts)) > 0
        spellings: dict[Key, list[str]] = {}
        for text, key, used in zip(texts, keys, occurs, strict=True):
            if used and key is not None and text not in spellings.setdefault(key, []):
                spellings[key].append(text)
        return Labels(codes, keys, spellings)

    def matching(self, pattern: str) -> Array:
        """A mask of the cells that are the pattern from end to end."""
        cells = self.table.strings(self.position)
        return self._chosen(cells.spread(matches(pc.utf8_trim_whitespace(cells.values), pattern)))

    def text(self) -> Any:
        """The cells as Arrow strings, without outer spaces."""
        values = pc.utf8_trim_whitespace(self.table.cells(self.position, "text").values)
        return values if self.rows is None else take(values, self.rows)

    def as_given(self) -> Any:
        """For writing back: text as typed, or a DataFrame's own values."""
        own = self.table.own_values(self.position, self.rows)
        return self.text() if own is None else own

    def text_codes(self) -> Array:
        """A number for each different cell."""
        return to_numpy(self.text().dictionary_encode().indices)

    @property
    def _parsed(self) -> Numbers:
        return self.table.numbers(self.position)

    @property
    def _spellings(self) -> int:
        return len(self.table.cells(self.position, "coded").values)

    def _chosen(self, per_row: Array) -> Array:
        return per_row if self.rows is None else per_row[self.rows]
