"""A table whose columns each come from rows of their own, in one table or in several."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from evalkit.predictions import Array
from evalkit.tables.arrow import from_numpy
from evalkit.tables.column import Column
from evalkit.tables.preview import Form
from evalkit.tables.table import SAMPLE_ROWS, Table


class Gathered(Table):
    """Each cell keeps its own place in messages. A row's place is that of its first cell."""

    reshaped = True

    def __init__(self, whole: Table, columns: Sequence[tuple[str, Column]]) -> None:
        super().__init__(whole.name, [name for name, _ in columns], whole.layout)
        self.columns = [column for _, column in columns]
        self.decimal, self.semicolons = whole.decimal, whole.semicolons

    def __len__(self) -> int:
        return self.columns[0].size

    @property
    def small(self) -> bool:
        return True

    def _origin(self, position: int, rows: Any = None) -> tuple[Table, int, Array]:
        column = self.columns[position]
        assert column.rows is not None
        return column.table, column.position, column.rows if rows is None else column.rows[rows]

    def na_words(self, position: int) -> list[str]:
        table, at, _ = self._origin(position)
        return table.na_words(at)

    def first_cells(self, position: int) -> list[str]:
        return self.cells_at(position, np.arange(min(len(self), SAMPLE_ROWS)))

    def cells_at(self, position: int, rows: Array) -> list[str]:
        table, at, rows = self._origin(position, rows)
        # The cells are spelt from their numbers, as their text would take another pass.
        if (numbers := table.fetched_numbers(at)) is not None:
            return [repr(number).removesuffix(".0") for number in numbers[rows].tolist()]
        return table.strings(at).at(rows).to_pylist()

    def fetch_together(self, positions: Sequence[int]) -> None:
        """The columns are in memory already."""

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        return {position: self._column(position, form) for position, form in forms.items()}

    def _column(self, position: int, form: Form) -> Any:
        table, at, rows = self._origin(position)
        if form == "number" and (numbers := table.fetched_numbers(at)) is not None:
            return pa.chunked_array([from_numpy(numbers[rows])])
        text = pa.chunked_array([table.strings(at).at(rows)])
        return text.dictionary_encode() if form == "coded" else text

    def locate(self, row: int) -> str:
        return self.columns[0].locate(row)

    def locate_cell(self, row: int, position: int) -> str:
        table, at, own = self._origin(position, row)
        return table.locate_cell(int(own), at)

    def own_values(self, position: int, rows: Array | None) -> Any:
        table, at, own = self._origin(position, rows)
        return table.own_values(at, own)
