"""Some of a table's rows and columns as a table of their own."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from evalkit.predictions import Array
from evalkit.tables.arrow import from_numpy, take
from evalkit.tables.preview import Form, Preview
from evalkit.tables.table import SAMPLE_ROWS, Strings, Table
from evalkit.tables.unwrapped import Unwrapped

_ENOUGH_FIRST_ROWS = 50


class Subset(Table):
    """The `rows`, or all if None, without the `hidden` columns. Rows keep their own lines."""

    def __init__(self, whole: Table, rows: Array | None, hidden: Collection[int] = ()) -> None:
        self._kept = [at for at in range(len(whole.header)) if at not in hidden]
        super().__init__(whole.name, [whole.header[at] for at in self._kept], whole.layout)
        self.whole, self.rows = whole, rows
        self.decimal, self.semicolons = whole.decimal, whole.semicolons
        self.positional = whole.positional
        moved = {at: position for position, at in enumerate(self._kept)}
        self.fixed_roles = {
            role: moved[at] for role, at in whole.fixed_roles.items() if at in moved
        }
        self.given_models = [
            model._replace(positions=left)
            for model in whole.given_models
            if (left := [moved[at] for at in model.positions if at in moved])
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
        self.whole.prefetch(dict.fromkeys(self._kept, "text"))
        return _text(self.whole.strings(self._kept[position]), first).to_pylist()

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
        text = pa.chunked_array([_text(self.whole.strings(at), rows)])
        return text.dictionary_encode() if form == "coded" else text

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

    def is_partition(self, position: int) -> bool:
        return self.whole.is_partition(self._kept[position])

    def may_mention(self, words: Sequence[str]) -> bool:
        return self.whole.may_mention(words)


class ModelRows(Subset):
    """The rows of one of the models that a table stacks, less the column that names them."""

    def __init__(self, whole: Table, position: int, model: str, rows: Array) -> None:
        super().__init__(whole, rows, [position])
        self.name = f"{whole.name} ({whole.header[position]}={model})"


def some_rows(table: Table, kept: Array) -> Table:
    """The rows under a mask. A list that was spread over columns is still known as one."""
    if kept.all():
        return table
    if isinstance(table, Unwrapped):
        return Unwrapped(some_rows(table.whole, kept), table.wrappings)
    return Subset(table, np.flatnonzero(kept))


def _text(cells: Strings, rows: Array) -> Any:
    found = take(cells.values, rows if cells.codes is None else cells.codes[rows])
    return found.cast(pa.large_string())
