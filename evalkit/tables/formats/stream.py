"""Tables that offer Arrow's stream, as those of Polars and DuckDB do."""

from collections.abc import Sequence
from typing import Any

from evalkit.options import FileFormat
from evalkit.tables.formats.typed import TypedTable
from evalkit.tables.table import SAMPLE_ROWS


class StreamTable(TypedTable):
    def __init__(self, table: Any, name: str, layout: FileFormat) -> None:
        self._table = table
        super().__init__(name, table.column_names, layout, len(table))

    def arrays(self, positions: Sequence[int]) -> list[Any]:
        return [self._table[at] for at in positions]

    def first_values(self, position: int) -> Any:
        return self._table[position][:SAMPLE_ROWS]

    def locate(self, row: int) -> str:
        return f"{self.name}, index {row}"
