"""Views of a table: its first rows, a subset, or its printed values made plain."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evalkit.errors import InputError
from evalkit.options import Names, each
from evalkit.predictions import Array
from evalkit.tables.arrow import coded_column, from_numpy, pc, take, text_column, to_numpy
from evalkit.tables.formats.npy import in_arrow
from evalkit.tables.formats.typed import in_form
from evalkit.tables.matrices import columns_of
from evalkit.tables.numbers import Numbers
from evalkit.tables.preview import Form, Preview
from evalkit.tables.table import SAMPLE_ROWS, ListColumn, Strings, Table


class FirstRows(Table):
    """Work tried on these rows first shows which columns the whole table must fetch."""

    def __init__(self, whole: Table) -> None:
        super().__init__(whole.name, whole.header, whole.layout)
        self.whole, self.decimal, self.semicolons = whole, whole.decimal, whole.semicolons
        self.positional, self.given_models = whole.positional, whole.given_models
        self.lists, self.class_names = whole.lists, whole.class_names
        self.asked: dict[int, Form] = {}

    def __len__(self) -> int:
        return len(self.first_cells(0))

    def first_cells(self, position: int) -> list[str]:
        return self.whole.first_cells(position)

    def preview(self, position: int) -> Preview:
        return self.whole.preview(position)

    def inner_names(self) -> list[str]:
        return self.whole.inner_names()

    def is_partition(self, position: int) -> bool:
        return self.whole.is_partition(position)

    def locate(self, row: int) -> str:
        return self.name

    def prefetch(self, forms: Mapping[int, Form]) -> None:
        self.asked = {**forms, **self.asked}

    def may_mention(self, words: Sequence[str]) -> bool:
        columns = ("\n".join(self.first_cells(at)).casefold() for at in range(len(self.header)))
        return any(word in text for text in columns for word in words)

    @property
    def small(self) -> bool:
        return self.whole.small

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        # Labels are spelt as typed, which no other form remembers.
        self.asked = {**forms, **self.asked} | {at: f for at, f in forms.items() if f == "coded"}
        return {
            at: (coded_column if form == "coded" else text_column)(self.first_cells(at))
            for at, form in forms.items()
        }

    def numbers(self, position: int) -> Numbers:
        preview = self.preview(position)
        if None in preview.numbers or self.na_words(position):
            return super().numbers(position)
        self.asked.setdefault(position, preview.form)
        return Numbers(np.array(preview.numbers), np.zeros(len(self), bool))


_ENOUGH_FIRST_ROWS = 50


class Subset(Table):
    """The `rows`, or all if None, without the `hidden` columns. Rows keep their own lines."""

    def __init__(self, whole: Table, rows: Array | None, hidden: Collection[int] = ()) -> None:
        self._kept = [at for at in range(len(whole.header)) if at not in hidden]
        super().__init__(whole.name, [whole.header[at] for at in self._kept], whole.layout)
        self.whole, self.rows = whole, rows
        self.decimal, self.semicolons = whole.decimal, whole.semicolons
        self.positional, self.class_names = whole.positional, whole.class_names
        self.reshaped = whole.reshaped
        moved = {at: position for position, at in enumerate(self._kept)}
        self.fixed_roles = {
            role: moved[at] for role, at in whole.fixed_roles.items() if at in moved
        }
        self.given_models = [
            model._replace(positions=left)
            for model in whole.given_models
            if (left := [moved[at] for at in model.positions if at in moved])
        ]
        self.lists = [
            column._replace(positions=[moved[at] for at in column.positions])
            for column in whole.lists
            if moved.keys() >= {*column.positions}
        ]
        for name, (at, *_) in whole._positions.items():
            if at in moved:
                self.also_call(moved[at], name)

    def __len__(self) -> int:
        return super().__len__() if self.rows is None else len(self.rows)

    @property
    def small(self) -> bool:
        return self.whole.small or super().small

    def first_cells(self, position: int) -> list[str]:
        cells = self.whole.first_cells(self._kept[position])
        if self.rows is None:
            return cells
        first = self.rows[:SAMPLE_ROWS]
        if len(early := first[first < len(cells)]) >= min(len(first), _ENOUGH_FIRST_ROWS):
            return [cells[row] for row in early]
        # The rows start further down, and one pass over the file serves every column.
        self.whole.fetch_together(self._kept)
        return self.whole.cells_at(self._kept[position], first)

    def _preview(self, position: int) -> Preview:
        if self.rows is None:
            return self.whole.preview(self._kept[position])
        return super()._preview(position)

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        self.whole.keeps_empty_rows = self.keeps_empty_rows
        wanted = {self._kept[at]: form for at, form in forms.items()}
        if self.rows is None:
            arrays = self.whole.read(wanted)
            return {at: arrays[self._kept[at]] for at in forms}
        here = {at for (at, _), cells in self.whole._fetched.items() if isinstance(cells, Strings)}
        self.whole.fetch({at: form for at, form in wanted.items() if at not in here})
        return {at: self._column(self._kept[at], form, self.rows) for at, form in forms.items()}

    def _column(self, at: int, form: Form, rows: Array) -> Any:
        cells = self.whole._fetched.get((at, form))
        if isinstance(cells, np.ndarray):
            return pa.chunked_array([from_numpy(cells[rows])])
        text = pa.chunked_array([self.whole.strings(at).at(rows)])
        return text.dictionary_encode() if form == "coded" else text

    def matrix(self, position: int) -> Array | None:
        found = self.whole.matrix(self._kept[position])
        return found if found is None or self.rows is None else found[self.rows]

    def _in_whole(self, rows: Array | None) -> Array | None:
        if self.rows is None or rows is None:
            return self.rows if rows is None else rows
        return self.rows[rows]

    def locate(self, row: int) -> str:
        return self.whole.locate(row if self.rows is None else int(self.rows[row]))

    def locate_cell(self, row: int, position: int) -> str:
        row = row if self.rows is None else int(self.rows[row])
        return self.whole.locate_cell(row, self._kept[position])

    def index_of(self, rows: Array | None) -> Any:
        return self.whole.index_of(self._in_whole(rows))

    def own_values(self, position: int, rows: Array | None) -> Any:
        return self.whole.own_values(self._kept[position], self._in_whole(rows))

    def inner_names(self) -> list[str]:
        return self.whole.inner_names()

    def is_partition(self, position: int) -> bool:
        return self.whole.is_partition(self._kept[position])

    def may_mention(self, words: Sequence[str]) -> bool:
        return self.whole.may_mention(words)


class ModelRows(Subset):
    """The rows of one of the models that a table stacks, less the column that names them."""

    def __init__(self, whole: Table, position: int, model: str, rows: Array) -> None:
        absent = whole.absent_from_model.get(model, ())
        super().__init__(whole, rows, [position, *map(whole.header.index, absent)])
        self.name = f"{whole.name} ({whole.header[position]}={model})"


def some_rows(table: Table, kept: Array) -> Table:
    """The rows under a mask. A list that was spread over columns is still known as one."""
    if kept.all():
        return table
    if isinstance(table, Unwrapped):
        return Unwrapped(some_rows(table.whole, kept), table.wrappings)
    return Subset(table, np.flatnonzero(kept))


class Wrapping(NamedTuple):
    """What surrounds a column's values, what takes its place, and how many values a cell has."""

    pattern: str
    replacement: str = " "
    width: int = 1
    shares: bool = False
    """Whether a cell's values sum to 1."""

    def values_in(self, cell: str) -> list[str]:
        return re.sub(self.pattern, self.replacement, cell).split()

    def by_place(self, cells: Sequence[str]) -> list[tuple[str, ...]]:
        """For each place in a list, the value that each cell has there, or ''."""
        lists = ((self.values_in(cell) + [""] * self.width)[: self.width] for cell in cells)
        return [*zip(*lists, strict=True)]


class Unwrapped(Table):
    """A column `probs` of two values a cell becomes `probs_0` and `probs_1`."""

    def __init__(self, whole: Table, wrappings: Mapping[int, Wrapping]) -> None:
        widths = [wrappings[at].width if at in wrappings else 1 for at in range(len(whole.header))]
        self._origins = [(at, item) for at, width in enumerate(widths) for item in range(width)]
        header = [whole.header[at] + f"_{item}" * (widths[at] > 1) for at, item in self._origins]
        super().__init__(whole.name, header, whole.layout)
        self.whole, self.wrappings = whole, wrappings
        self.decimal, self.semicolons = whole.decimal, whole.semicolons
        self.class_names = whole.class_names
        self.lists = [
            ListColumn(whole.header[at], range(start, start + widths[at]), wrappings[at].shares)
            for start, (at, item) in enumerate(self._origins)
            if item == 0 and widths[at] > 1
        ]
        self._first_values = {
            at: wrapping.by_place(whole.first_cells(at)) for at, wrapping in wrappings.items()
        }
        self._matrices: dict[int, Array | None] = {}

    def first_cells(self, position: int) -> list[str]:
        at, item = self._origins[position]
        if at not in self.wrappings:
            return self.whole.first_cells(at)
        return [*self._first_values[at][item]]

    def _stored_columns(self, at: int) -> Array | None:
        """The values of a list as a row each, if the format stores them as numbers."""
        if at not in self._matrices:
            width = self.wrappings[at].width if at in self.wrappings else 1
            matrix = self.whole.matrix(at) if width > 1 else None
            self._matrices[at] = None if matrix is None else columns_of(matrix)
        return self._matrices[at]

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        self.whole.keeps_empty_rows = self.keeps_empty_rows
        wanted = {self._origins[position][0]: form for position, form in forms.items()}
        stored = {at: found for at in wanted if (found := self._stored_columns(at)) is not None}
        wanted = {at: form for at, form in wanted.items() if at not in stored}
        wrapped = wanted.keys() & self.wrappings.keys()
        arrays = self.whole.read(wanted | dict.fromkeys(wrapped, "text")) if wanted else {}
        values = {at: self._values(at, arrays[at].combine_chunks()) for at in wrapped}

        def column(at: int, item: int, form: Form) -> Any:
            if at in stored:
                return in_form(in_arrow(stored[at][item]), form)
            if at not in wrapped:
                return arrays[at]
            own = np.arange(item, len(values[at]), self.wrappings[at].width)
            text = pa.chunked_array([take(values[at], own)])
            return text.dictionary_encode() if form == "coded" else text

        return {at: column(*self._origins[at], form) for at, form in forms.items()}

    def _values(self, at: int, text: Any) -> Any:
        """The values of all cells, one cell after another."""
        pattern, replacement, width, shares = self.wrappings[at]
        text = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, pattern, replacement))
        if width == 1:
            return text
        text = pc.replace_substring_regex(text, "^$", " ".join(["nan"] * width))
        lists = pc.ascii_split_whitespace(text)
        for row in np.flatnonzero(to_numpy(pc.list_value_length(lists)) != width)[:1]:
            raise InputError(
                f"{self.whole.locate_cell(int(row), at)}: this is not a list of {width} "
                f"{'probabilities' if shares else 'scores'}, as the first cells are."
            )
        return pc.list_flatten(lists)

    def select(self, given: Names, flag: str, spared: Iterable[int] = ()) -> list[int]:
        """The name that a column has in the file picks all its values."""
        at = self.whole.find(str(names[0])) if len(names := each(given)) == 1 else None
        own = [position for position, (origin, _) in enumerate(self._origins) if origin == at]
        return own or super().select(given, flag, spared)

    def inner_names(self) -> list[str]:
        return self.whole.inner_names()

    def is_partition(self, position: int) -> bool:
        return self.whole.is_partition(self._origins[position][0])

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
    return any(position in column.positions for column in table.lists)
