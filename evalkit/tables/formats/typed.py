"""Tables whose columns already have types: Parquet files and DataFrames."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evalkit.errors import InputError, quoted
from evalkit.options import FileFormat
from evalkit.predictions import Array
from evalkit.tables.names import looks_like_id, name_key
from evalkit.tables.source import Content
from evalkit.tables.table import SAMPLE_ROWS, SMALL_ROWS, EmptyTable, Form, Table

SPACE_IN_ITEM = "\N{NARROW NO-BREAK SPACE}"
"""Lists are not split at this space, so an item stays whole."""


class TypedTable(Table):
    def __init__(self, name: str, header: Sequence[str], layout: FileFormat, rows: int) -> None:
        super().__init__(name, header, layout)
        if not (rows and header):
            raise EmptyTable(f"{name} is empty: it has no rows.")
        self._rows = rows

    @abstractmethod
    def arrays(self, positions: Sequence[int]) -> list[Any]:
        """Whole columns, as chunked Arrow arrays of their own type."""

    @abstractmethod
    def first_values(self, position: int) -> Any:
        """A column's first cells, as an Arrow array."""

    @property
    def small(self) -> bool:
        return self._rows <= SMALL_ROWS

    def __len__(self) -> int:
        return self._rows

    def first_cells(self, position: int) -> list[str]:
        return _as_text(self.first_values(position)).to_pylist()

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        arrays = self.arrays(list(forms))
        return {at: _in_form(a, form) for (at, form), a in zip(forms.items(), arrays, strict=True)}


class ParquetTable(TypedTable):
    def __init__(self, content: Content, layout: FileFormat) -> None:
        self.content, self.name = content, content.name
        self._names, rows = self._from_file(lambda f: (f.schema_arrow.names, f.metadata.num_rows))
        super().__init__(content.name, self._names, layout, rows)

    def arrays(self, positions: Sequence[int]) -> list[Any]:
        names = [self._names[at] for at in positions]
        return self._from_file(lambda file: file.read(names).select(names).columns)

    def first_values(self, position: int) -> Any:
        return self._first.column(position)

    def last_row(self) -> list[str]:
        """Programs write Parquet, and add no totals."""
        return []

    def locate(self, row: int) -> str:
        return f"{self.name}, row {row + 1}"

    @cached_property
    def _first(self) -> Any:
        return self._from_file(lambda file: next(file.iter_batches(SAMPLE_ROWS)))

    def _from_file(self, take: Any) -> Any:
        from pyarrow.parquet import ParquetFile

        try:
            with self.content.open_native() as stream:
                return take(ParquetFile(stream))
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self.name} is a damaged Parquet file: {error}") from None


class FrameTable(TypedTable):
    def __init__(
        self, frame: Any, name: str, layout: FileFormat, expected: Collection[str]
    ) -> None:
        self.index = frame.index
        wanted = [
            level
            for level in frame.index.names
            if level not in frame.columns
            and (name_key(str(level)) in expected or looks_like_id(str(level)))
        ]
        self.frame = frame.reset_index(level=wanted) if wanted else frame
        super().__init__(name, [str(column) for column in self.frame.columns], layout, len(frame))

    def arrays(self, positions: Sequence[int]) -> list[Any]:
        return [_from_series(self.frame.iloc[:, at]) for at in positions]

    def first_values(self, position: int) -> Any:
        return _from_series(self.frame.iloc[:SAMPLE_ROWS, position])

    def last_row(self) -> list[str]:
        row = self.frame.iloc[-1]
        return ["" if gap else str(cell) for cell, gap in zip(row, row.isna(), strict=True)]

    def locate(self, row: int) -> str:
        return f"{self.name}, index {quoted(self.index[row])}"

    def index_of(self, rows: Array | None) -> Any:
        return self.frame.index if rows is None else self.frame.index[rows]

    def own_values(self, position: int, rows: Array | None) -> Any:
        return self.frame.iloc[slice(None) if rows is None else rows, position].array


def _from_series(series: Any) -> Any:
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        # Mixed Python objects, such as 1 and "a".
        array = pa.array(series.astype(object).astype("str"), from_pandas=True)
    held = getattr(array.type, "value_type", array.type)
    if pa.types.is_temporal(held) or isinstance(held, pa.ExtensionType):
        # Dates, periods and the intervals of pd.cut read as pandas prints them.
        array = pa.array(series.astype("str"), from_pandas=True)
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _is_number(array: Any) -> bool:
    return pa.types.is_integer(array.type) or pa.types.is_floating(array.type)


def _in_form(array: Any, form: Form) -> Any:
    if form == "number" and _is_number(array):
        return array.cast(pa.float64(), safe=False)
    if form != "coded":
        return _as_text(array)
    if not _is_number(array) or array.null_count or pa.types.is_float16(array.type):
        return _as_text(array).dictionary_encode()
    coded = array.combine_chunks().dictionary_encode()
    names = _as_text(coded.dictionary)
    return pa.chunked_array([pa.DictionaryArray.from_arrays(coded.indices, names)])


def _as_text(array: Any) -> Any:
    """Cells as a CSV file would hold them; a list becomes its space-separated items."""
    text = pa.large_string()
    if pa.types.is_boolean(array.type):
        array = pc.if_else(array, "True", "False")
    elif pa.types.is_floating(array.type):
        array = array.cast(pa.float64())
        # Arrow would write a large whole number, such as an id, as 1e+15.
        whole = array.cast(pa.int64(), safe=False)
        exact = pc.equal(whole.cast(pa.float64(), safe=False), array)
        array = pc.if_else(exact, whole.cast(text), array.cast(text))
    elif pa.types.is_timestamp(array.type):
        # Arrow spells out every digit of the unit, and a date as its midnight.
        array = pc.replace_substring_regex(array.cast(text), r"( 00:00:00)?(\.0+)?$", "")
    try:
        array = array.cast(text)
    except pa.ArrowException:
        return pa.chunked_array([[_spell(cell) for cell in array.to_pylist()]], text)
    return array.fill_null("") if array.null_count else array


def _spell(cell: Any) -> str:
    if isinstance(cell, list):
        return " ".join(str(item).replace(" ", SPACE_IN_ITEM) for item in cell)
    return "" if cell is None else str(cell)
