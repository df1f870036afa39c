"""One column as numbers, labels or text, with errors that say where the cell is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from evalkit import limits
from evalkit.errors import InputError, quoted
from evalkit.predictions import Array, Categories
from evalkit.reading.labels import Key, all_numbers, in_order, label_key
from evalkit.reading.names import name_key, tidy
from evalkit.reading.numbers import MISSING_WORDS, NotANumber, parse_numbers, to_numpy
from evalkit.reading.table import Form, Glimpse, Strings, Table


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
    def glimpse(self) -> Glimpse:
        return self.table.glimpse(self.position)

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
        cells = self.table.cells(self.position, form or self.glimpse.form)
        if not isinstance(cells, Strings):
            absent = np.isnan(cells)
        else:
            among_numbers = form is None and self._among_numbers(cells)
            blank = self._blank(cells, among_numbers)
            if not blank.any():
                return None
            absent = cells.spread(blank)
        absent = self._chosen(absent)
        return absent if absent.any() else None

    def numbers(self, way_out: str = "Correct the cell") -> Array:
        """Floats, with NaN where a cell is missing."""
        cells = self.table.cells(self.position, self.glimpse.form)
        values = self._chosen(self._parse(cells, way_out) if isinstance(cells, Strings) else cells)
        if (infinite := np.isinf(values)).any():
            self.fail(infinite, "{} is infinite. Correct the cell, or leave its row out with --na.")
        return values

    def _parse(self, cells: Strings, way_out: str) -> Array:
        table = self.table
        try:
            skipped = self._blank(cells, among_numbers=True)
            text = _trimmed(cells.values)
            return cells.spread(parse_numbers(text, skipped, table.layout.decimal, table.decimal))
        except NotANumber as bad:
            row = bad.position if cells.codes is None else cells.codes == bad.position
            whole = Column(table, self.position)
            if bad.ambiguous:
                whole.fail(row, "{} could have decimals or thousands. Pass --decimal '.' or ','.")
            if name_key(cells.values[bad.position].as_py()) == name_key(self.name):
                whole.refuse_header_row(row)
            whole.fail(
                row, f"{{}} is not a number. {way_out}, or name it with --na and --drop-missing."
            )

    def refuse_header_row(self, row: int | Array) -> NoReturn:
        self.fail(row, "{} repeats the header, as when files are pasted together. Remove the line.")

    def has_few_labels(self) -> bool:
        """Whether the column is within the limit on classes."""
        return len(self.table.cells(self.position, "coded").values) <= limits.CLASSES

    @cached_property
    def labels(self) -> Labels:
        if not self.has_few_labels():
            count = len(self.table.cells(self.position, "coded").values)
            raise InputError(
                f"{self.table.name}, column {quoted(self.name)}: {count:,} different values are "
                f"over the limit of {limits.CLASSES:,} classes. If they are measurements or "
                "scores, use a metric for those, such as rmse or auc."
            )
        return self.coded(lambda text: label_key(text, self.table.decimal), numbers_only=True)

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
        texts = [text.strip() for text in cells.values.to_pylist()]
        blank = self._blank(cells, numbers_only and self._among_numbers(cells))
        keys = [None if skip else key_of(text) for text, skip in zip(texts, blank, strict=True)]
        occurs = np.ones(len(texts), bool)
        if self.rows is not None:
            occurs = np.bincount(codes, minlength=len(texts)) > 0
        spellings: dict[Key, list[str]] = {}
        for text, key, used in zip(texts, keys, occurs, strict=True):
            if used and key is not None and text not in spellings.setdefault(key, []):
                spellings[key].append(text)
        return Labels(codes, keys, spellings)

    def text(self) -> Any:
        """The cells as Arrow strings, without outer spaces."""
        values = _trimmed(self.table.cells(self.position, "text").values)
        return values if self.rows is None else values.take(self.rows)

    def as_given(self) -> Any:
        """For writing back: text as typed, or a DataFrame's own values."""
        own = self.table.own_values(self.position, self.rows)
        return self.text() if own is None else own

    def text_codes(self) -> Array:
        """A number for each different cell."""
        return to_numpy(self.text().dictionary_encode().indices)

    def _chosen(self, per_row: Array) -> Array:
        return per_row if self.rows is None else per_row[self.rows]

    def _among_numbers(self, cells: Strings) -> bool:
        if cells.codes is None or len(cells.values) > limits.CLASSES:
            return self.glimpse.numeric
        texts = {text.strip() for text in cells.values.to_pylist()}
        texts -= {*self.table.na_words(self.position)}
        present = [text for text in texts if text.casefold() not in MISSING_WORDS]
        return all_numbers(label_key(text, self.table.decimal) for text in present)

    def _blank(self, cells: Strings, among_numbers: bool) -> Array:
        """Which of the strings mean that a value is missing."""
        given = self.table.na_words(self.position)
        words = MISSING_WORDS if among_numbers else ("",)
        if len(cells.values) <= limits.CLASSES:
            texts = [text.strip() for text in cells.values.to_pylist()]
            return np.array([text in given or text.casefold() in words for text in texts], bool)
        import pyarrow.compute as pc

        text = _trimmed(cells.values)
        blank = pc.is_in(pc.ascii_lower(text), pa.array(words, text.type))
        blank = pc.or_(blank, pc.is_in(text, pa.array(given, text.type)))
        return blank.to_numpy(zero_copy_only=False)


def _trimmed(values: Any) -> Any:
    import pyarrow.compute as pc

    return pc.utf8_trim_whitespace(values)
