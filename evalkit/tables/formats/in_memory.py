"""Tables given in Python: DataFrames, Arrow streams such as Polars's, and a function's arrays."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import pyarrow as pa

from evalkit.errors import quoted
from evalkit.options import FileFormat
from evalkit.predictions import Array
from evalkit.tables.arrays import Arrays, is_pandas, plain_numbers
from evalkit.tables.formats.npy import in_arrow
from evalkit.tables.formats.typed import TypedTable
from evalkit.tables.names import looks_like_id, name_key
from evalkit.tables.preview import FEW_VALUES
from evalkit.tables.table import SAMPLE_ROWS, GivenModel


class FrameTable(TypedTable):
    def __init__(
        self, frame: Any, name: str, layout: FileFormat, expected: Collection[str]
    ) -> None:
        self.index = frame.index
        levels = [
            at if level is None else level
            for at, level in enumerate(frame.index.names)
            if level not in frame.columns
            if name_key(str(level)) in expected
            or looks_like_id(str(level))
            or _marks_training(frame.index, at)
        ]
        self.frame = frame.reset_index(level=levels) if levels else frame
        super().__init__(name, [str(column) for column in self.frame.columns], layout, len(frame))

    def arrays(self, positions: Sequence[int]) -> list[Any]:
        return [from_series(self.frame.iloc[:, at]) for at in positions]

    def first_values(self, position: int) -> Any:
        return from_series(self.frame.iloc[:SAMPLE_ROWS, position])

    def locate(self, row: int) -> str:
        return f"{self.name}, index {quoted(self.index[row])}"

    def index_of(self, rows: Array | None) -> Any:
        return self.frame.index if rows is None else self.frame.index[rows]

    def own_values(self, position: int, rows: Array | None) -> Any:
        return self.frame.iloc[slice(None) if rows is None else rows, position].array.copy()


def from_series(series: Any) -> Any:
    if hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        # Mixed Python objects, such as 1 and "a".
        array = _as_text(series.astype(object))
    cell_type = getattr(array.type, "value_type", array.type)
    if pa.types.is_temporal(cell_type) or isinstance(cell_type, pa.ExtensionType):
        # Dates, periods and the intervals of pd.cut read as pandas prints them.
        array = _as_text(series)
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _as_text(series: Any) -> Any:
    """The gaps are masked, as pandas 2 would spell them out as "nan" or "NaT"."""
    return pa.array(series.astype("str").mask(series.isna().to_numpy()), from_pandas=True)


def _marks_training(index: Any, level: int) -> bool:
    """Whether an index level marks training rows, as after `pd.concat({"train": a, ...})`."""
    if index.nlevels == 1 and (index.name is None or index.dtype.kind != "O"):
        return False
    parts = index.unique(level)
    return len(parts) <= FEW_VALUES and any(name_key(str(p)).startswith("train") for p in parts)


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
        self._in_numpy = [*map(plain_numbers, self._columns)]
        positions = {name: at for at, name in enumerate(header)}
        self.given_models = [
            GivenModel(model, [positions[name] for name in names], model in given.positional)
            for model, names in given.models.items()
        ]

    def in_numpy(self, position: int) -> Array | None:
        return self._in_numpy[position]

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
