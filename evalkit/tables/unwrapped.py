"""A table whose printed values, such as `[0.1, 0.9]`, `tensor(0.93)` or `38%`, are plain cells."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evalkit.errors import InputError
from evalkit.options import Names, each
from evalkit.predictions import Array
from evalkit.tables.arrow import pc, take, to_numpy
from evalkit.tables.preview import Form
from evalkit.tables.table import Table


class Wrapping(NamedTuple):
    """What surrounds a column's values, what takes its place, and how many values a cell has."""

    pattern: str
    replacement: str = " "
    width: int = 1

    def values_in(self, cell: str) -> list[str]:
        return re.sub(self.pattern, self.replacement, cell).split()


class Unwrapped(Table):
    """A column `probs` of two values a cell becomes `probs_0` and `probs_1`."""

    def __init__(self, whole: Table, wrappings: Mapping[int, Wrapping]) -> None:
        widths = [wrappings[at].width if at in wrappings else 1 for at in range(len(whole.header))]
        self._origins = [(at, item) for at, width in enumerate(widths) for item in range(width)]
        header = [whole.header[at] + f"_{item}" * (widths[at] > 1) for at, item in self._origins]
        super().__init__(whole.name, header, whole.layout)
        self.whole, self.wrappings = whole, wrappings
        self.decimal, self.semicolons = whole.decimal, whole.semicolons

    def first_cells(self, position: int) -> list[str]:
        at, item = self._origins[position]
        cells = self.whole.first_cells(at)
        if at not in self.wrappings:
            return cells
        return ["".join(self.wrappings[at].values_in(cell)[item : item + 1]) for cell in cells]

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        self.whole.keeps_empty_rows = self.keeps_empty_rows
        wanted = {self._origins[position][0]: form for position, form in forms.items()}
        wrapped = wanted.keys() & self.wrappings.keys()
        arrays = self.whole.read(wanted | dict.fromkeys(wrapped, "text"))
        values = {at: self._values(at, arrays[at].combine_chunks()) for at in wrapped}

        def column(at: int, item: int, form: Form) -> Any:
            if at not in wrapped:
                return arrays[at]
            own = np.arange(item, len(values[at]), self.wrappings[at].width)
            text = pa.chunked_array([take(values[at], own)])
            return text.dictionary_encode() if form == "coded" else text

        return {at: column(*self._origins[at], form) for at, form in forms.items()}

    def _values(self, at: int, text: Any) -> Any:
        """The values of all cells, one cell after another."""
        pattern, replacement, width = self.wrappings[at]
        text = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, pattern, replacement))
        if width == 1:
            return text
        text = pc.replace_substring_regex(text, "^$", " ".join(["nan"] * width))
        lists = pc.ascii_split_whitespace(text)
        for row in np.flatnonzero(to_numpy(pc.list_value_length(lists)) != width)[:1]:
            raise InputError(
                f"{self.whole.locate_cell(int(row), at)}: this is not a list of {width} "
                "probabilities, as the first cells are."
            )
        return pc.list_flatten(lists)

    def select(self, given: Names, flag: str, spared: Iterable[int] = ()) -> list[int]:
        """The name that a column has in the file picks all its values."""
        at = self.whole.find(str(names[0])) if len(names := each(given)) == 1 else None
        own = [position for position, (origin, _) in enumerate(self._origins) if origin == at]
        return own or super().select(given, flag, spared)

    def is_partition(self, position: int) -> bool:
        return self.whole.is_partition(self._origins[position][0])

    def is_item(self, position: int) -> bool:
        at, _ = self._origins[position]
        return at in self.wrappings and self.wrappings[at].width > 1

    def locate(self, row: int) -> str:
        return self.whole.locate(row)

    def locate_cell(self, row: int, position: int) -> str:
        return self.whole.locate_cell(row, self._origins[position][0])

    def index_of(self, rows: Array | None) -> Any:
        return self.whole.index_of(rows)

    def own_values(self, position: int, rows: Array | None) -> Any:
        at, _ = self._origins[position]
        return None if at in self.wrappings else self.whole.own_values(at, rows)

    def may_mention(self, words: Sequence[str]) -> bool:
        return self.whole.may_mention(words)


def is_item_of_list(table: Table, position: int) -> bool:
    """Whether a column is one place in a list, so that its number is no class's name."""
    return isinstance(table, Unwrapped) and table.is_item(position)
