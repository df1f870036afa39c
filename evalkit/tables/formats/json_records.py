"""JSON lines, and JSON arrays of records. Keys are columns."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from evalkit.errors import InputError, quoted
from evalkit.options import FileFormat
from evalkit.tables.arrow import to_numpy
from evalkit.tables.formats.in_memory import StreamTable
from evalkit.tables.formats.records import BadRecord, naming_the_file, text_lines
from evalkit.tables.formats.scans import has_pattern
from evalkit.tables.formats.text_records import NumberedRow, TextRecordsTable
from evalkit.tables.names import BOM, name_key
from evalkit.tables.paths import inner_names, paths_in, value_at
from evalkit.tables.source import Content
from evalkit.tables.table import SAMPLE_ROWS, Table

_GAP = re.compile(rf"[\s{BOM}]*")
_GAP_IN_ARRAY = re.compile(r"\s*,?\s*")
_FIRST_BYTES = 1 << 20
_TYPES: dict[frozenset[type], Any] = {
    frozenset(): pa.string(),
    frozenset([str]): pa.string(),
    frozenset([bool]): pa.bool_(),
    frozenset([int]): pa.int64(),
    frozenset([float]): pa.float64(),
    frozenset([int, float]): pa.float64(),
}


def open_json(content: Content, layout: FileFormat, expected: Collection[str]) -> Table:
    parsed = _parsed_by_arrow(content)
    if parsed is not None:
        return JsonLinesTable(content, parsed, layout)
    if content.starts_with(rb"\s*\{"):
        from evalkit.tables.formats.nested_json import NestedLinesTable, NotLines

        with suppress(NotLines):
            # One line may be a whole table in another layout, which the general reader knows.
            if len(table := NestedLinesTable(content, layout, expected)) > 1:
                return table
    return JsonTable(content, layout, expected)


class JsonLinesTable(StreamTable):
    """Lines whose keys each hold one type of plain value. Arrow parses those many times faster."""

    omits_gaps = True

    def __init__(self, content: Content, parsed: Any, layout: FileFormat) -> None:
        super().__init__(parsed, content.name, layout)
        self.content = content

    def locate(self, row: int) -> str:
        with naming_the_file(self.name):
            line, _ = next(islice(_rows("".join(text_lines(self.content))), row, None))
        return f"{self.name}, line {line}"


def _parsed_by_arrow(content: Content) -> Any:
    """None unless Arrow reads every line, with the types of the first ones, and loses nothing."""
    if not content.starts_with(rb"\{"):
        return None
    try:
        schema = _first_types(content)
        # Arrow takes a line such as `null` for a row, or crashes on it.
        if schema is None or has_pattern(content, 0, r"[}\r\n]\s*null", b"nul"):
            return None
        options = pa.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
        with content.open_native() as stream:
            table = pa.json.read_json(stream, parse_options=options)
        table.validate(full=True)
    except (ValueError, RecursionError, pa.ArrowException):
        return None
    for column in (column for column in table.columns if pa.types.is_floating(column.type)):
        # NaN is a gap, and a float would not keep the digits of a long id.
        if not np.abs(to_numpy(column.drop_null() if column.null_count else column)).max() < 2**53:
            return None
    return table


def _first_types(content: Content) -> Any:
    """The Arrow schema of the first lines, or None if they hold lists, objects or mixed types."""
    kinds: dict[str, set[type]] = {}
    with content.open() as stream:
        lines = stream.read(_FIRST_BYTES).split(b"\n", SAMPLE_ROWS)[:-1]
    for record in map(json.loads, filter(bytes.strip, lines)):
        if not isinstance(record, dict):
            return None
        for key, cell in record.items():
            kinds.setdefault(key, set()).update([] if cell is None else [type(cell)])
    types = {key: _TYPES.get(frozenset(found)) for key, found in kinds.items()}
    return pa.schema(types) if types and all(t is not None for t in types.values()) else None


class JsonTable(TextRecordsTable):
    """Any JSON records, read one at a time."""

    omits_gaps = True

    def __init__(
        self, content: Content, layout: FileFormat, expected: Collection[str] = ()
    ) -> None:
        with naming_the_file(content.name):
            rows = _rows("".join(text_lines(content)))
            first = [*islice(rows, 2)]
            if len(first) == 1 and not re.match(r"\s*\[", content.first_text):
                first = _rows_of_object(content.name, *first[0])
            self._first_record = first[0][1] if first else {}
            named = {name for name in expected if "." in name}
            rows = ((line, _with_inner(record, named)) for line, record in chain(first, rows))
            super().__init__(content.name, rows, layout)

    def inner_names(self) -> list[str]:
        return inner_names(self._first_record)


def _rows_of_object(name: str, line: int, record: Mapping[str, Any]) -> list[NumberedRow]:
    """A file's only object is one row, or holds the rows as a list beside a run's settings."""
    nested = [cell for cell in record.values() if isinstance(cell, list | dict)]
    if not nested:
        return [(line, record)]
    lists = [cell for cell in nested if isinstance(cell, list) and cell]
    tables = [cell for cell in lists if all(isinstance(item, dict) for item in cell)]
    # Another list of that length would be a column.
    if len(tables) != 1 or sum(len(cell) == len(tables[0]) for cell in lists) > 1:
        raise InputError(
            f"{name} is one JSON object, and not a record for each row. Save JSON "
            "lines or an array of records, as to_json(orient='records') does."
        )
    return [(line, row) for row in tables[0]]


def _with_inner(record: Mapping[str, Any], named: Collection[str]) -> Mapping[str, Any]:
    """Only a value that the user names becomes a column, so no other changes the reading."""
    paths = {".".join(path): path for path in paths_in(record)} if named else {}
    wanted = [name for name in paths if name not in record and name_key(name) in named]
    return (
        {**record, **{name: value_at(record, paths[name]) for name in wanted}} if wanted else record
    )


def _record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {quoted(key)} comes twice")
    return record


def _rows(text: str) -> Iterator[NumberedRow]:
    """The records one at a time, so that each has its line, however they are laid out."""
    # Numbers stay as spelt, so a long id keeps its digits. Python writes a gap as NaN.
    decode = json.JSONDecoder(
        parse_float=str,
        parse_int=str,
        parse_constant=lambda word: None if word == "NaN" else word,
        object_pairs_hook=_record,
    ).raw_decode
    at = _after(_GAP, text, 0)
    if in_array := text.startswith("[", at):
        at = _after(_GAP, text, at + 1)
    line, counted = 1, 0
    while at < len(text) and not (in_array and text[at] == "]"):
        line, counted = line + text.count("\n", counted, at), at
        try:
            record, end = decode(text, at)
        except (ValueError, RecursionError) as error:
            raise BadRecord(line, f"this record is not valid JSON ({error}). Mend it.") from None
        if not isinstance(record, dict):
            raise BadRecord(line, f"{quoted(text[at:end])} is not a record with keys. Remove it.")
        yield line, record
        at = _after(_GAP_IN_ARRAY if in_array else _GAP, text, end)
    if in_array and text[at:].rstrip() != "]":
        fault = "text follows the array" if at < len(text) else "the array is cut short"
        raise BadRecord(line + text.count("\n", counted, at), f"{fault}. Save the file again.")


def _after(gap: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := gap.match(text, at)) else at
