"""NumPy archives. A key is a column, and a matrix is a column of lists, with a value a class."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evalkit.errors import InputError, listed, quoted
from evalkit.options import FileFormat
from evalkit.predictions import Array
from evalkit.tables.arrow import from_numpy
from evalkit.tables.formats.npy import in_arrow, pickle_refusal
from evalkit.tables.formats.typed import TypedTable, spell
from evalkit.tables.names import name_key
from evalkit.tables.source import Content
from evalkit.tables.table import SAMPLE_ROWS, refuse_too_wide

_TRUTH = re.compile(r"(.*_)?(y|labels?|label_ids|targets?|true|truth|gt)|y_(test|val(id)?)")
_OUTPUT = re.compile(r"(.*_)?(logits?|prob\w*|pred\w*|scores?|outputs?|softmax)(_.*)?|arr_\d+")
_CLASS_NAMES = re.compile(r"classes_?|(class|label|target)_?(names|labels)|labels|names|categories")
_DAMAGE = (
    *(ValueError, EOFError, MemoryError, OverflowError, SyntaxError, TokenError),
    *(OSError, RuntimeError, zipfile.BadZipFile, zlib.error),
)


class _Stored(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def dimensions(self) -> int:
        """Without the axes of length 1 that a network leaves after the rows."""
        return len(self.shape) - self.shape[1:].count(1)


class NpzTable(TypedTable):
    """Arrays that do not have a value for each row, and embeddings, are never loaded."""

    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        self.content, self.name = content, content.name
        self._loaded: dict[str, Array] = {}
        stored = self._list()
        if naming := self._key_of_class_names(stored):
            self.class_names = [*map(spell, self._load(naming).tolist())]
            del stored[naming]
        rows, keys = self._choose(stored, expected)
        columns = {name: place for key in keys for name, place in self._parts(key, stored[key])}
        self._places = [*columns.values()]
        """For each column, its key, and its place in that matrix if it is one part of it."""
        super().__init__(content.name, [*columns], layout, rows)

    @contextmanager
    def _open(self) -> Iterator[zipfile.ZipFile]:
        try:
            with self.content.open() as stream, zipfile.ZipFile(stream) as archive:
                yield archive
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"{self.name} is a damaged NumPy file: {error}") from None

    def _list(self) -> dict[str, _Stored]:
        stored, npy = {}, np.lib.format
        with self._open() as archive:
            for member in archive.namelist():
                with archive.open(member) as stream:
                    first = npy.read_magic(stream) == (1, 0)
                    read = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
                    shape, _, dtype = read(stream)
                stored[member.removesuffix(".npy")] = _Stored(shape, dtype)
        return stored

    def _load(self, key: str) -> Array:
        if key not in self._loaded:
            with self._open() as archive, archive.open(f"{key}.npy") as stream:
                array = np.lib.format.read_array(stream, allow_pickle=False)
            spare = (at for at, size in enumerate(array.shape) if at and size == 1)
            self._loaded[key] = array.squeeze(tuple(spare))
        return self._loaded[key]

    def _key_of_class_names(self, stored: Mapping[str, _Stored]) -> str | None:
        matrices = [each.shape for each in stored.values() if each.dimensions == 2]
        for key, (shape, dtype) in stored.items():
            fits = [rows for rows, *rest in matrices if shape == (max(rest),)]
            # `labels` is the truth wherever it could be.
            named = _CLASS_NAMES.fullmatch(name_key(key)) and not (
                _TRUTH.fullmatch(name_key(key)) and shape[:1] == tuple(fits[:1])
            )
            if fits and named and not dtype.hasobject:
                return key if len(np.unique(self._load(key))) == shape[0] else None
        return None

    def _choose(
        self, stored: Mapping[str, _Stored], expected: Collection[str]
    ) -> tuple[int, list[str]]:
        """The number of rows, and the keys that are columns."""
        arrays = {key: each for key, each in stored.items() if each.shape}
        asked = [key for key in arrays if name_key(key) in expected]
        known = [
            k for k in arrays if _TRUTH.fullmatch(name_key(k)) or _OUTPUT.fullmatch(name_key(k))
        ]
        main = asked or known or [*arrays]
        rows = max((arrays[key].shape[0] for key in main), default=0)
        for key in asked or known:
            if arrays[key].shape[0] != rows:
                sizes = (f"{quoted(key)} has {arrays[key].shape[0]:,}" for key in main)
                raise InputError(
                    f"{self.name}: the arrays differ in their rows: {listed(sizes, 6, str)}. Save "
                    "each with a row for each observation, or name the ones to use."
                )
        keys = [key for key, each in arrays.items() if each.shape[0] == rows]
        for key in (key for key in keys if key in (*asked, *known)):
            if arrays[key].dtype.hasobject:
                raise pickle_refusal(f"{self.name}: {quoted(key)}")
            if arrays[key].dimensions > 2:
                raise InputError(
                    f"{self.name}: {quoted(key)} has the shape {arrays[key].shape}. It needs a row "
                    "for each observation, and one or two dimensions. For a row a token or a "
                    "pixel, save array.reshape(-1, classes)."
                )
        has_output = any(_OUTPUT.fullmatch(name_key(key)) for key in keys)
        return rows, [
            key
            for key in keys
            if not arrays[key].dtype.hasobject
            if arrays[key].dimensions <= (2 if key in (*asked, *known) or not has_output else 1)
        ]

    def _parts(self, key: str, stored: _Stored) -> Iterator[tuple[str, tuple[str, int | None]]]:
        """A truth that marks one class a row is that class's number. Any other is in parts."""
        if stored.dimensions == 2 and _TRUTH.fullmatch(name_key(key)):
            marks = self._load(key)
            if not (np.isin(marks, (0, 1)).all() and ((marks == 1).sum(axis=1) == 1).all()):
                refuse_too_wide(self.name, marks.shape[1])
                yield from ((f"{key}[{at}]", (key, at)) for at in range(marks.shape[1]))
                return
            self._loaded[key] = marks.argmax(axis=1)
        yield key, (key, None)

    def _values(self, position: int) -> Array:
        key, part = self._places[position]
        return self._load(key) if part is None else self._load(key)[:, part]

    def arrays(self, positions: Sequence[int]) -> list[Any]:
        return [_in_arrow(self._values(at)) for at in positions]

    def first_values(self, position: int) -> Any:
        return _in_arrow(self._values(position)[:SAMPLE_ROWS])

    def matrix(self, position: int) -> Array | None:
        values = self._values(position)
        return values if values.ndim == 2 and values.dtype.kind == "f" else None

    def locate(self, row: int) -> str:
        return f"{self.name}, index {row}"


def _in_arrow(values: Array) -> Any:
    if values.ndim == 1 or values.dtype.kind != "f" or not values.size:
        return in_arrow(values)
    items = from_numpy(values.astype(f"=f{min(values.itemsize, 8)}", copy=False).ravel())
    return pa.chunked_array([pa.FixedSizeListArray.from_arrays(items, values.shape[1])])
