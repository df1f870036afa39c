"""The arrays that a function was given, as the columns of a table."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import pyarrow as pa

from evalkit.errors import quoted
from evalkit.options import FileFormat
from evalkit.predictions import Array
from evalkit.tables.arrays import Arrays, is_pandas
from evalkit.tables.formats.frame import from_series
from evalkit.tables.formats.npy import in_arrow
from evalkit.tables.formats.typed import TypedTable
from evalkit.tables.names import name_key
from evalkit.tables.table import SAMPLE_ROWS, GivenModel


class ArgumentTable(TypedTable):
    """The frame's columns come first, if there is one. An array replaces a column of its name."""

    def __init__(
        self, given: Arrays, frame: TypedTable | None, name: str, layout: FileFormat
    ) -> None:
        replaced = {*map(name_key, given.columns)}
        kept = [
            (at, n)
            for at, n in enumerate(frame.header if frame else ())
            if name_key(n) not in replaced
        ]
        self._frame, self._index = frame, given.index
        self._columns: list[Any] = [*(at for at, _ in kept), *given.columns.values()]
        """For each column, its position in the frame, or its values."""
        header = [*(name for _, name in kept), *given.columns]
        super().__init__(frame.name if frame else name, header, layout, len(self._columns[-1]))
        positions = {name: at for at, name in enumerate(header)}
        self.given_models = [
            GivenModel(model, [positions[name] for name in names], model in given.positional)
            for model, names in given.models.items()
        ]

    def arrays(self, positions: Sequence[int]) -> list[Any]:
        return [
            self._frame.arrays([own])[0] if self._frame and isinstance(own, int) else _in_arrow(own)
            for own in map(self._columns.__getitem__, positions)
        ]

    def first_values(self, position: int) -> Any:
        own = self._columns[position]
        if self._frame and isinstance(own, int):
            return self._frame.first_values(own)
        return _in_arrow((own.iloc if is_pandas(own) else own)[:SAMPLE_ROWS])

    def locate(self, row: int) -> str:
        return f"{self.name}, {self._label(row)}"

    def locate_cell(self, row: int, position: int) -> str:
        if isinstance(self._columns[position], int):
            return super().locate_cell(row, position)
        return f"{self.header[position]} at {self._label(row)}"

    def _label(self, row: int) -> str:
        return f"index {row if self._index is None else quoted(self._index[row])}"

    def index_of(self, rows: Array | None) -> Any:
        if self._frame and (index := self._frame.index_of(rows)) is not None:
            return index
        return self._index if rows is None or self._index is None else self._index[rows]

    def own_values(self, position: int, rows: Array | None) -> Any:
        own = self._columns[position]
        if self._frame and isinstance(own, int):
            return self._frame.own_values(own, rows)
        values = own.array if is_pandas(own) else own
        return deepcopy(values) if rows is None else values.take(rows)


def _in_arrow(values: Any) -> Any:
    if isinstance(values, pa.ChunkedArray):
        return values
    if is_pandas(values):
        return from_series(values)
    if values.dtype.kind in "iuf" and not np.ma.isMaskedArray(values):
        return in_arrow(values)
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        import pandas as pd

        return from_series(pd.Series(values))
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
