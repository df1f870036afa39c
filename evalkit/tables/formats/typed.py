"""What the formats with typed columns share: each column gives what its CSV file would."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from evalkit import limits
from evalkit.options import FileFormat
from evalkit.predictions import Array
from evalkit.tables.arrow import from_numpy, matches, pc, text_column, to_numpy, to_numpy_view
from evalkit.tables.numbers import as_float64, pattern_needing_mark, possible_marks, widened
from evalkit.tables.preview import Form, Preview
from evalkit.tables.table import SAMPLE_ROWS, SMALL_ROWS, EmptyTable, Strings, Table

SPACE_IN_ITEM = "\N{NARROW NO-BREAK SPACE}"
"""Lists are not split at this space, so an item stays whole."""
_EXACT_IN_FLOAT32 = 2**24


class TypedTable(Table):
    def __init__(self, name: str, header: Sequence[str], layout: FileFormat, rows: int) -> None:
        super().__init__(name, header, layout)
        if not (rows and header):
            raise EmptyTable(f"{name} is empty: it has no rows.")
        self._rows = rows
        self._firsts: dict[int, Any] = {}

    @abstractmethod
    def arrays(self, positions: Sequence[int]) -> list[Any]:
        """Whole columns, as chunked Arrow arrays of their own type."""

    @abstractmethod
    def first_values(self, position: int) -> Any:
        """A column's first cells, as a chunked Arrow array."""

    def in_numpy(self, position: int) -> Array | None:
        """A column that is held as NumPy's integers, float32 or float64, and needs no Arrow."""
        return None

    def fetch(self, forms: Mapping[int, Form]) -> None:
        for at, form in () if self.layout.na else forms.items():
            if (at, form) in self._fetched or (values := self.in_numpy(at)) is None:
                continue
            if form == "number":
                self._fetched[at, form] = widened(values)
            elif form == "coded" and (coded := _counted(values, str)):
                self._fetched[at, form] = coded
        super().fetch(forms)

    @property
    def small(self) -> bool:
        return self._rows <= SMALL_ROWS

    def __len__(self) -> int:
        return self._rows

    def locate(self, row: int) -> str:
        return f"{self.name}, row {row + 1}"

    def first_cells(self, position: int) -> list[str]:
        return as_cells(self._first_values(position))

    @cached_property
    def decimal(self) -> str | None:
        """Numbers are spelt with a point, so only text can make another mark evident."""
        plain = (
            self.in_numpy(at) is not None or _is_number(self._first_values(at))
            for at in range(min(len(self.header), 50))
        )
        return self.layout.decimal or ("." if all(plain) else super().decimal)

    def marks_needed(self) -> set[str]:
        """Where numbers that are saved as text leave the mark open, all their rows are asked."""
        if "." in (marks := super().marks_needed()):
            return marks
        firsts = {at: {*self.first_cells(at)} for at in range(min(len(self.header), 50))}
        numeric = {at: [*filter(possible_marks, cells)] for at, cells in firsts.items()}
        if any("," in cell or "." in cell for cells in numeric.values() for cell in cells):
            for column in self.arrays([at for at, cells in numeric.items() if cells]):
                text = pc.utf8_trim_whitespace(_as_text(column))
                marks |= {mark for mark in ".," if matches(text, pattern_needing_mark(mark)).any()}
        return marks

    def _preview(self, position: int) -> Preview:
        """Plain numbers need not be spelt to be read."""
        if self.layout.na or self.layout.decimal:
            return super()._preview(position)
        if (values := self.in_numpy(position)) is not None:
            numbers = widened(values[:SAMPLE_ROWS]).tolist()
            spell = partial(_numbers_as_cells, values[:SAMPLE_ROWS])
        elif _is_number(first := self._first_values(position)) and not first.null_count:
            numbers, spell = to_numpy_view(as_float64(first)).tolist(), partial(as_cells, first)
        else:
            return super()._preview(position)
        # An integer that a float cannot hold is told from its neighbour only as text.
        if sum(map(abs, distinct := set(numbers))) < 2**53:
            return Preview(numbers, len(numbers), len(distinct), spell)
        return super()._preview(position)

    def _first_values(self, position: int) -> Any:
        if position not in self._firsts:
            self._firsts[position] = self.first_values(position)
        return self._firsts[position]

    def matrix(self, position: int) -> Array | None:
        if not _is_list_of_floats(self._first_values(position).type):
            return None
        (lists,) = self.arrays([position])
        sizes = to_numpy(pc.list_value_length(lists))
        if not (_is_list_of_floats(lists.type) and (sizes == sizes[0]).all()):
            return None
        items = pc.list_flatten(lists)
        return None if items.null_count else to_numpy_view(items).reshape(len(lists), -1)

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        arrays = self.arrays(list(forms))
        return {at: in_form(a, form) for (at, form), a in zip(forms.items(), arrays, strict=True)}


def _is_number(array: Any) -> bool:
    return pa.types.is_integer(array.type) or pa.types.is_floating(array.type)


def _is_list(kind: Any) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _is_list_of_floats(kind: Any) -> bool:
    return _is_list(kind) and pa.types.is_floating(kind.value_type)


def in_form(array: Any, form: Form) -> Any:
    if form == "number" and _is_number(array):
        return as_float64(array)
    if form != "coded":
        return _as_text(array)
    if array.null_count or pa.types.is_float16(array.type):
        return _as_text(array).dictionary_encode()
    if pa.types.is_boolean(array.type):
        counted = _counted(to_numpy_view(array.cast(pa.uint8())), ("False", "True").__getitem__)
    else:
        counted = _counted(to_numpy_view(array), str) if pa.types.is_integer(array.type) else None
    if counted is not None and counted.codes is not None:
        codes = from_numpy(counted.codes)
        return pa.chunked_array([pa.DictionaryArray.from_arrays(codes, counted.values, safe=False)])
    if not _is_number(array):
        return _as_text(array).dictionary_encode()
    # Only the distinct numbers need to be spelt.
    coded = array.combine_chunks().dictionary_encode()
    names = _as_text(pa.chunked_array([coded.dictionary])).combine_chunks()
    return pa.chunked_array([pa.DictionaryArray.from_arrays(coded.indices, names)])


def _counted(values: Array, name: Callable[[int], str]) -> Strings | None:
    """Whole numbers that count up without a gap are their own codes, and need no hashing."""
    least, most = float(values.min()), float(values.max())
    if not (most - least <= limits.CLASSES and max(-least, most) < _EXACT_IN_FLOAT32):
        return None
    low, high, codes = int(least), int(most), values.astype(np.int32)
    if values.dtype.kind == "f" and (codes != values).any():
        return None
    if low:
        codes -= low
    if high - low > 1 and not np.bincount(codes).all():
        return None
    codes.setflags(write=False)
    return Strings(_names(low, high, name), codes)


@lru_cache(16)
def _names(low: int, high: int, name: Callable[[int], str]) -> Any:
    return text_column([*map(name, range(low, high + 1))]).chunk(0)


def as_cells(array: Any) -> list[str]:
    return _as_text(array).to_pylist()


def _numbers_as_cells(values: Array) -> list[str]:
    return as_cells(pa.chunked_array([from_numpy(values)]))


def _as_text(array: Any) -> Any:
    """Cells as a CSV file would hold them; a list becomes its space-separated items."""
    text = pa.large_string()
    if pa.types.is_dictionary(array.type) and pa.types.is_primitive(array.type.value_type):
        array = array.cast(array.type.value_type)
    if _is_list_of_floats(array.type) and not pc.list_flatten(array).null_count:
        if pa.types.is_float16(array.type.value_type):
            array = array.cast(pa.large_list(pa.float32()))
        array = pc.binary_join(array.cast(pa.large_list(text)), text_column([" "])[0])
    if pa.types.is_boolean(array.type):
        array = text_column(["False", "True"]).take(array.cast(pa.uint8()))
    elif pa.types.is_floating(array.type):
        array = as_float64(array)
        # Arrow would write a large whole number, such as an id, as 1e+15.
        whole = array.cast(pa.int64(), safe=False)
        exact = pc.equal(whole.cast(pa.float64(), safe=False), array)
        array = pc.if_else(exact, whole.cast(text), array.cast(text))
    elif pa.types.is_timestamp(array.type):
        try:
            array = array.cast(text)
        except pa.ArrowInvalid:
            # The time zone is not installed, so use UTC, in which the instants are stored.
            array = array.cast(pa.timestamp(array.type.unit)).cast(text)
        # Arrow spells out every digit of the unit, and a date as its midnight.
        array = pc.replace_substring_regex(array, r"( 00:00:00)?(\.0+)?$", "")
    elif pa.types.is_time(array.type):
        array = pc.replace_substring_regex(array.cast(text), r"\.0+$", "")
    elif pa.types.is_duration(array.type):
        # Arrow would give a bare count, of seconds in one column and nanoseconds in the next.
        spans = array.to_pandas()
        array = text_column([*spans.astype(str).mask(spans.isna(), "")])
    try:
        array = array.cast(text)
    except pa.ArrowException:
        return pa.chunked_array([[spell(cell) for cell in array.to_pylist()]], text)
    return array.fill_null("") if array.null_count else array


def spell(cell: Any) -> str:
    """A Python value as a cell."""
    if isinstance(cell, dict):
        cell = _spark_vector(cell) or cell
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, list):
        return " ".join(str(item).replace(" ", SPACE_IN_ITEM) for item in cell)
    return "" if cell is None else str(cell)


def _spark_vector(cell: dict[str, Any]) -> list[Any] | None:
    """The values of a vector, which Spark saves as a struct: type 1 is dense and 0 is sparse."""
    if not {"type", "values"} <= cell.keys() <= {"type", "size", "indices", "values"}:
        return None
    if str(cell["type"]) == "1":
        return cell["values"] if isinstance(cell["values"], list) else None
    with suppress(KeyError, TypeError, ValueError):
        # A wider one holds features, such as hashed words, and is not worth filling with zeros.
        if (size := int(cell["size"])) <= limits.CONFUSION_CLASSES:
            stored = dict(zip(map(int, cell["indices"]), cell["values"], strict=True))
            return [stored.get(at, 0.0) for at in range(size)]
    return None
