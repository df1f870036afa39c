"""JSON lines with lists, objects or mixed types. A field stays raw JSON until it is asked for."""

import io
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from evalkit import limits
from evalkit.options import FileFormat
from evalkit.predictions import Array
from evalkit.tables.arrow import matches, pc, replaced, take, text_column, to_numpy
from evalkit.tables.formats.scans import one_string
from evalkit.tables.formats.text_records import TextRecordsTable
from evalkit.tables.formats.typed import spell
from evalkit.tables.names import name_key
from evalkit.tables.paths import inner_names, paths_in, value_at
from evalkit.tables.source import Content
from evalkit.tables.table import SAMPLE_ROWS

_BUFFER_BYTES = 1 << 20
_PREVIEW_CHARACTERS = 200
_STAND_INS = {b"NaN": b"0E-70605040302010", b"Infinity": b"1E+70605040302010"}
"""Python writes these words, which JSON lacks. A number holds the place of each during the scan."""
_HALF_PAIR = re.compile(rb"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")
_NUMBER_LIST = r"\[[-+\d.eE, ]*\]"
_STRUCTURE = r"\[\s*[\[{].*|\{.*"
_VECTOR = r'\{\s*"(type|size|indices|values)"\s*:\s*([\d\[]|null).*'

_fields_of = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_value_of = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda word: None if word == "NaN" else word
).decode


class NotLines(Exception):
    """Some line is not one sound record. The general reader will read it, or say what is wrong."""


class NestedLinesTable(TextRecordsTable):
    omits_gaps = True

    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        self._paths: dict[str, tuple[str, list[str]]] = {}
        """For each column that lies inside an object, its field and the keys that lead to it."""
        self._expected = {name for name in expected if "." in name}
        super().__init__(content.name, _records(content), layout)

    def _chunks(self, records: Sequence[Mapping[str, Any]], keys: Collection[str]) -> Any:
        chunks = {key: b"\n".join([r.get(key, b"null") for r in records]) for key in keys}
        for key in keys:
            if any(name.startswith(f"{name_key(key)}.") for name in self._expected):
                for path in self._named_paths(key, chunks[key]):
                    if (name := ".".join([key, *path])) not in keys:
                        self._paths[name] = key, path
        inner = {name: chunks[key] for name, (key, _) in self._paths.items() if key in keys}
        return chunks | inner

    def _named_paths(self, key: str, chunk: bytes) -> Iterator[list[str]]:
        """Only a value that the user names becomes a column, so no other changes the reading."""
        if not self._expected - {*map(name_key, self._paths)}:
            return
        for cell in self._raw_cells([chunk]).to_pylist():
            for path in paths_in(_value_of(cell)):
                if name_key(".".join([key, *path])) in self._expected:
                    yield path

    def inner_names(self) -> list[str]:
        fields = ((at, key) for at, key in enumerate(self._keys) if key not in self._paths)
        first = {key: self._raw_column(at, batches=1)[0].as_py() for at, key in fields}
        return inner_names({key: _value_of(cell) for key, cell in first.items()})

    def _raw_cells(self, chunks: Sequence[bytes]) -> Any:
        text = b"\n".join(chunks)
        for word, stand_in in _STAND_INS.items():
            text = text.replace(stand_in, word)
        return pc.split_pattern(one_string(text), "\n").flatten()

    def _raw_column(self, position: int, batches: int | None = None) -> Any:
        key = self._keys[position]
        return self._raw_cells(
            [own.get(key) or b"\n".join([b"null"] * rows) for rows, own in self._batches[:batches]]
        )

    def _column(self, position: int, batches: int | None = None) -> Any:
        raw = self._raw_column(position, batches)
        for row in np.flatnonzero(to_numpy(pc.binary_length(raw)) > limits.CELL_CHARACTERS):
            if not _is_opaque(raw[row : row + 1])[0]:
                self._refuse_long_cell(int(row))
        return self._spelt(position, raw)

    def first_values(self, position: int) -> Any:
        raw = self._raw_column(position, batches=1)[:SAMPLE_ROWS]
        if self._keys[position] not in self._paths:
            starts = pc.utf8_slice_codeunits(raw, 0, _PREVIEW_CHARACTERS)
            opaque = _is_opaque(starts)
            raw = replaced(raw, opaque, take(starts, opaque))
        return self._spelt(position, raw)

    def _spelt(self, position: int, raw: Any) -> Any:
        if (name := self._keys[position]) in self._paths:
            _, path = self._paths[name]
            values = (value_at(_value_of(cell), path) for cell in raw.to_pylist())
            return text_column([*map(spell, values)])
        return pa.chunked_array([_as_cells(raw)])


def _as_cells(raw: Any) -> Any:
    """Numbers stay as spelt. Arrow unwraps plain strings and lists of numbers; Python, the rest."""
    if not (left := ~matches(raw, r"[-\d].*")).any():
        return raw
    cells = raw
    if (plain := matches(raw, r'"[^\\]*"')).any():
        cells = replaced(cells, plain, pc.utf8_slice_codeunits(take(raw, plain), 1, -1))
    if (lists := matches(raw, _NUMBER_LIST)).any():
        items = pc.replace_substring(pc.ascii_trim(take(raw, lists), "[ ]"), " ", "")
        cells = replaced(cells, lists, pc.replace_substring(items, ",", " "))
    if (left := left & ~(plain | lists | _is_opaque(raw))).any():
        coded = take(raw, left).dictionary_encode()
        spelt = text_column([spell(_value_of(cell)) for cell in coded.dictionary.to_pylist()])
        cells = replaced(cells, left, spelt.chunk(0).take(coded.indices))
    return cells


def _is_opaque(raw: Any) -> Array:
    """Lists of lists, and objects other than Spark's vectors. No reading needs their parts."""
    starts = pc.utf8_slice_codeunits(raw, 0, _PREVIEW_CHARACTERS)
    return matches(starts, _STRUCTURE) & ~matches(starts, _VECTOR)


def _records(content: Content) -> Iterator[tuple[int, Mapping[str, Any]]]:
    """Each line's number and raw fields."""
    sound_frames = set()
    with io.BufferedReader(content.open(), _BUFFER_BYTES) as lines:  # type: ignore[type-var]
        for number, line in enumerate(lines, 1):
            if not (line.isascii() or _is_utf8(line)):
                raise NotLines
            try:
                fields = _fields_of(line)
            except (msgspec.DecodeError, RecursionError):
                if line.isspace():
                    continue
                line, fields = _mended(line)
            # A key that comes twice leaves bytes that no field accounts for. So only a line with
            # a new number of such bytes, for its keys, needs a closer look.
            frame = len(line) - sum(map(len, fields.values())), *fields
            if frame not in sound_frames:
                if len(json.loads(line, object_pairs_hook=list, parse_int=str)) != len(fields):
                    raise NotLines
                sound_frames.add(frame)
            yield number, fields


def _is_utf8(line: bytes) -> bool:
    try:
        line.decode()
    except UnicodeDecodeError:
        return False
    return True


def _mended(line: bytes) -> tuple[bytes, dict[str, Any]]:
    """A line that only Python takes for JSON, in a form that the scan takes, and its fields."""
    for word, stand_in in _STAND_INS.items():
        line = line.replace(word, stand_in)
    try:
        try:
            fields = _fields_of(line)
        except msgspec.DecodeError:
            # A model's answer may end in half of a surrogate pair.
            line = _HALF_PAIR.sub(lambda found: found[1] or b"?", line)
            fields = _fields_of(line)
    except (msgspec.DecodeError, RecursionError):
        raise NotLines from None
    # A stand-in is turned back in values alone, so a key must hold none.
    keys = "".join(fields).encode()
    if any(stand_in in keys for stand_in in _STAND_INS.values()):
        raise NotLines
    return line, fields
