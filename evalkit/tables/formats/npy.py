"""NumPy arrays. Their columns have no names, unless the array is a structured one."""

from collections.abc import Collection, Sequence
from tokenize import TokenError
from typing import Any

import numpy as np
import pyarrow as pa

from evalkit.errors import InputError
from evalkit.options import FileFormat
from evalkit.predictions import Array
from evalkit.tables.arrow import from_numpy, text_column
from evalkit.tables.formats.typed import TypedTable, spell
from evalkit.tables.matrices import columns_of
from evalkit.tables.source import Content
from evalkit.tables.table import SAMPLE_ROWS, refuse_too_wide


class ArrayTable(TypedTable):
    def __init__(self, array: Array, name: str, layout: FileFormat) -> None:
        fields = array.dtype.names
        if array.ndim not in ((1,) if fields else (1, 2)):
            raise InputError(
                f"{name} has the shape {array.shape}. It needs a row for each observation, and "
                "one or two dimensions."
            )
        if fields:
            header, self._columns = list(fields), [array[field] for field in fields]
        else:
            array = array[:, None] if array.ndim == 1 else array
            refuse_too_wide(name, array.shape[1])
            self.positional, self._columns = True, list(columns_of(array))
            header = (
                [f"#{at}" for at in range(array.shape[1])] if array.shape[1] != 1 else ["y_pred"]
            )
        super().__init__(name, header, layout, len(array))

    def arrays(self, positions: Sequence[int]) -> list[Any]:
        return [in_arrow(self._columns[at]) for at in positions]

    def first_values(self, position: int) -> Any:
        return in_arrow(self._columns[position][:SAMPLE_ROWS])

    def locate(self, row: int) -> str:
        return f"{self.name}, index {row}"


class NpyTable(ArrayTable):
    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        try:
            with content.open() as stream:
                array = np.load(stream, allow_pickle=False)
                spare = stream.read(1)
        except (ValueError, EOFError, MemoryError, OverflowError, SyntaxError, TokenError) as error:
            if "allow_pickle=False" not in str(error):
                raise InputError(f"{content.name} is a damaged NumPy file: {error}") from None
            raise pickle_refusal(content.name) from None
        if spare:
            raise InputError(f"{content.name} goes on after its first array. Save them as one.")
        super().__init__(array, content.name, layout)


def pickle_refusal(name: str) -> InputError:
    return InputError(
        f"{name} holds Python objects, and a pickle is never loaded, as it can run code. Save "
        "array.astype(float) or array.astype(str)."
    )


def in_arrow(values: Array) -> Any:
    kind = values.dtype.kind
    if kind == "m" and values.ndim == 1:
        return pa.chunked_array([pa.array(values.astype("m8[ns]"))])
    if values.ndim > 1 or kind not in "iuf":
        cells = values.tolist() if kind == "S" or values.ndim > 1 else values.astype(str).tolist()
        return text_column([*map(spell, cells)])
    # Arrow has neither the other byte order nor long doubles.
    numbers = from_numpy(values.astype(f"={kind}{min(values.itemsize, 8)}", copy=False))
    if kind == "f" and (gaps := np.isnan(values)).any():
        # NumPy has no other way to say that a value is missing.
        present = pa.py_buffer(np.packbits(~gaps, bitorder="little"))
        numbers = pa.Array.from_buffers(numbers.type, len(values), [present, numbers.buffers()[1]])
    return pa.chunked_array([numbers])
