"""Some of a table's rows as a table of their own."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from evalkit.predictions import Array
from evalkit.tables.arrow import take
from evalkit.tables.preview import Form
from evalkit.tables.table import SAMPLE_ROWS, Table


class Subset(Table):
    """The rows that have one value in a column, less that column. They keep their own lines."""

    def __init__(self, whole: Table, position: int, value: str, rows: Array) -> None:
        self._kept = [at for at in range(len(whole.header)) if at != position]
        name = f"{whole.name} ({whole.header[position]}={value})"
        super().__init__(name, [whole.header[at] for at in self._kept], whole.layout)
        self.whole, self.rows = whole, rows
        self.decimal, self.semicolons = whole.decimal, whole.semicolons
        # One pass over the file serves every subset.
        whole.fetch(dict.fromkeys(self._kept, "text"))

    def __len__(self) -> int:
        return len(self.rows)

    def _text(self, position: int, rows: Array) -> Any:
        cells = self.whole.cells(self._kept[position], "text")
        return take(cells.values, rows if cells.codes is None else cells.codes[rows])

    def _in_whole(self, rows: Array | None) -> Array:
        return self.rows if rows is None else self.rows[rows]

    def first_cells(self, position: int) -> list[str]:
        return self._text(position, self.rows[:SAMPLE_ROWS]).to_pylist()

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        texts = {at: pa.chunked_array([self._text(at, self.rows)]) for at in forms}
        return {at: t.dictionary_encode() if forms[at] == "coded" else t for at, t in texts.items()}

    def locate(self, row: int) -> str:
        return self.whole.locate(int(self.rows[row]))

    def index_of(self, rows: Array | None) -> Any:
        return self.whole.index_of(self._in_whole(rows))

    def own_values(self, position: int, rows: Array | None) -> Any:
        return self.whole.own_values(self._kept[position], self._in_whole(rows))

    def is_partition(self, position: int) -> bool:
        return self.whole.is_partition(self._kept[position])

    def may_mention(self, words: Sequence[str]) -> bool:
        return self.whole.may_mention(words)
