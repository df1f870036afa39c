"""pandas DataFrames. An index counts as a column when its name is an id's, or is asked for."""

from collections.abc import Collection, Sequence
from typing import Any

import pyarrow as pa

from evalkit.errors import quoted
from evalkit.options import FileFormat
from evalkit.predictions import Array
from evalkit.tables.formats.typed import TypedTable
from evalkit.tables.names import looks_like_id, name_key
from evalkit.tables.preview import FEW_VALUES
from evalkit.tables.table import SAMPLE_ROWS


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
    """`pd.concat({"train": a, "test": b})` keeps each row's part in the index alone."""
    if index.nlevels == 1 and (index.name is None or index.dtype.kind != "O"):
        return False
    parts = index.unique(level)
    return len(parts) <= FEW_VALUES and any(name_key(str(p)).startswith("train") for p in parts)
