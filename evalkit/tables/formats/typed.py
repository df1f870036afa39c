"""What the formats with typed columns share: each column gives what its CSV file would."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalkit.options import FileFormat
from evalkit.parallel import thread_map
from evalkit.tables.arrow import from_numpy
from evalkit.tables.table import SMALL_ROWS, EmptyTable, Form, Table

SPACE_IN_ITEM = "\N{NARROW NO-BREAK SPACE}"
"""Lists are not split at this space, so an item stays whole."""
_RUN_ROWS = 100_000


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
        """A column's first cells, as a chunked Arrow array."""

    @property
    def small(self) -> bool:
        return self._rows <= SMALL_ROWS

    def __len__(self) -> int:
        return self._rows

    def locate(self, row: int) -> str:
        return f"{self.name}, row {row + 1}"

    def first_cells(self, position: int) -> list[str]:
        return _as_text(self.first_values(position)).to_pylist()

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        arrays = self.arrays(list(forms))
        return {at: _in_form(a, form) for (at, form), a in zip(forms.items(), arrays, strict=True)}


def _is_number(array: Any) -> bool:
    return pa.types.is_integer(array.type) or pa.types.is_floating(array.type)


def _as_float64(array: Any) -> Any:
    """A narrow float becomes the decimal that it prints as: 0.7, and not 0.699999988."""
    if pa.types.is_float32(array.type):
        # Short runs keep the text small, and let threads share the work.
        runs = [array[start : start + _RUN_ROWS] for start in range(0, len(array), _RUN_ROWS)]
        wide = thread_map(lambda run: run.cast(pa.string()).cast(pa.float64()), runs, len(array))
        return pa.chunked_array([chunk for run in wide for chunk in run.chunks], pa.float64())
    if pa.types.is_float16(array.type):
        # Arrow prints a float16 with all the digits of its exact value.
        return _every_float16().take(pa.chunked_array([c.view(pa.uint16()) for c in array.chunks]))
    return array.cast(pa.float64(), safe=False)


@cache
def _every_float16() -> Any:
    """The decimal that each pattern of 16 bits prints as."""
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    return from_numpy(np.array([float(str(half)) for half in halves]))


def _in_form(array: Any, form: Form) -> Any:
    if form == "number" and _is_number(array):
        return _as_float64(array)
    if form != "coded":
        return _as_text(array)
    if not _is_number(array) or array.null_count or pa.types.is_float16(array.type):
        return _as_text(array).dictionary_encode()
    # Only the distinct numbers need to be spelt.
    coded = array.combine_chunks().dictionary_encode()
    names = _as_text(pa.chunked_array([coded.dictionary])).combine_chunks()
    return pa.chunked_array([pa.DictionaryArray.from_arrays(coded.indices, names)])


def _as_text(array: Any) -> Any:
    """Cells as a CSV file would hold them; a list becomes its space-separated items."""
    text = pa.large_string()
    if pa.types.is_boolean(array.type):
        array = pc.if_else(array, "True", "False")
    elif pa.types.is_floating(array.type):
        array = _as_float64(array)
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
        return pa.chunked_array([[spell(cell) for cell in array.to_pylist()]], text)
    return array.fill_null("") if array.null_count else array


def spell(cell: Any) -> str:
    """A Python value as a cell."""
    if isinstance(cell, list):
        return " ".join(str(item).replace(" ", SPACE_IN_ITEM) for item in cell)
    return "" if cell is None else str(cell)
