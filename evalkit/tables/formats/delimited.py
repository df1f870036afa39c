"""CSV and its relatives. Arrow parses; a slower walk through the records explains what fails."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from evalkit.errors import InputError
from evalkit.options import FileFormat
from evalkit.predictions import Array
from evalkit.tables.arrow import pc, take, to_numpy
from evalkit.tables.formats.dialect import find_dialect
from evalkit.tables.formats.records import (
    Record,
    checked_records,
    naming_the_file,
    refuse_ragged,
    refuse_swallowed_rows,
    text_lines,
)
from evalkit.tables.formats.scans import count_quotes, has_pattern, may_have_word
from evalkit.tables.names import BOM
from evalkit.tables.numbers import pattern_needing_mark, possible_marks
from evalkit.tables.preview import Form
from evalkit.tables.source import Content
from evalkit.tables.table import SAMPLE_ROWS, EmptyTable, Table

_HEAD_CHARACTERS = 4_000_000
_BLOCK_BYTES, _MOST_BLOCK_BYTES = 1 << 20, 1 << 28
_SMALL_BYTES = 10_000_000
_TYPES = {
    "number": pa.float64(),
    "coded": pa.dictionary(pa.int32(), pa.string()),
    "text": pa.large_string(),
}


class DelimitedTable(Table):
    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        self.content = content
        self.name = content.name
        head = self._head()
        with naming_the_file(self.name):
            dialect = find_dialect(_without_bom(head), expected, layout.sep)
        if dialect is None:
            raise EmptyTable(f"{self.name} is empty. It needs a header and at least one row.")
        self.dialect, self.semicolons = dialect, dialect.sep == ";"
        super().__init__(self.name, dialect.header.cells, layout)
        self._body = self.content
        """What Arrow parses from `_start` on: the file, or a tidy copy of its rows."""
        self._start = sum(len(line.encode()) for line in head[: dialect.header.last_line])
        top = [head[record.line - 1] for record in (dialect.header, *dialect.sample[:1])]
        self._spaced_cells = any(f"{dialect.sep} " in line.partition('"')[0] for line in top)
        with naming_the_file(self.name):
            for record in checked_records(
                _without_bom(head)[: dialect.header.last_line], dialect.sep
            ):
                refuse_swallowed_rows(record, self, self.dialect.sep, self._spaced_cells)
        if not dialect.sample:
            empty = EmptyTable(f"{self.name} is empty: it has a header but no rows.")
            empty.header = self.header
            raise empty
        self._refuse_misplaced_header()
        # Arrow makes an array for each column of each block, so a wide file needs long blocks.
        self._block_bytes = min(max(_BLOCK_BYTES, 16384 * len(self.header)), _MOST_BLOCK_BYTES)
        self._filled_rows: Array | None = None
        self._rows_checked = False

    @cached_property
    def small(self) -> bool:
        return self.content.size <= _SMALL_BYTES

    def first_cells(self, position: int) -> list[str]:
        return list(self._first_columns[position][1:])

    @cached_property
    def _first_columns(self) -> list[tuple[str, ...]]:
        """Each starts with its header cell, so that there is one even if every row is short."""
        rows = (row.cells for row in (self.dialect.header, *self.dialect.sample))
        return list(zip_longest(*rows, fillvalue=""))

    def may_mention(self, words: Sequence[str]) -> bool:
        texts = self.fetched_texts()
        if texts is None:
            return may_have_word(self.content, self._start, words)
        return may_have_word(Content(self.name, "\n".join(texts).encode()), 0, words)

    def marks_needed(self) -> set[str]:
        marks = super().marks_needed()
        # Once a cell needs the point, no later one can make the comma the file's mark.
        if not marks and self._some_cell_needs(","):
            marks = {","}
        if "." not in marks and (marks or self.semicolons) and self._some_cell_needs("."):
            marks.add(".")
        return marks

    def _some_cell_needs(self, mark: str) -> bool:
        in_quotes = mark == self.dialect.sep
        if in_quotes and not self._quote_count:
            return False
        edge, quote = rf"[\r\n\x{ord(self.dialect.sep):02x}]", '"' if in_quotes else '"?'
        cell = f"{edge} *{quote}(?:{pattern_needing_mark(mark)}){quote} *{edge}"
        return has_pattern(self.content, self._start - 1, cell, mark.encode())

    def locate(self, row: int) -> str:
        record = next(islice(self._rows(), row, None), None)
        return self.place_of(record.line) if record else f"{self.name}, row {row + 1}"

    def place_of(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        if not self._rows_checked and self._has_spaced_quotes():
            self._make_tidy_copy()
        arrays = self._parse_leniently(forms)
        if not self._rows_checked:
            self._check_quotes(rows=len(next(iter(arrays.values()))))
            self._filled_rows = self._find_filled_rows(arrays)
            self._rows_checked = True
        if self._filled_rows is None:
            return arrays
        return {at: take(array, self._filled_rows) for at, array in arrays.items()}

    def _parse_leniently(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        """When Arrow fails, try again with numbers as text, or on a tidy copy."""
        try:
            return self._parse(forms)
        except pa.ArrowInvalid as error:
            if "conversion error to double" in str(error):
                return self._parse_leniently(
                    {at: "text" if form == "number" else form for at, form in forms.items()}
                )
            if self._body is not self.content:
                raise InputError(f"Cannot read {self.name}: {error}") from None
        self._make_tidy_copy()
        return self._parse_leniently(forms)

    def _parse(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        reading = pa.csv.ReadOptions(
            column_names=list(map(str, range(len(self.header)))), block_size=self._block_bytes
        )
        parsing = pa.csv.ParseOptions(
            delimiter=self.dialect.sep,
            newlines_in_values=self._body is not self.content or self._quote_count > 0,
            ignore_empty_lines=len(self.header) > 1,
        )
        converting = pa.csv.ConvertOptions(
            include_columns=list(map(str, forms)),
            column_types={str(at): _TYPES[form] for at, form in forms.items()},
            null_values=[""],
            decimal_point=self.decimal or ".",
        )
        with self._body.open_native() as stream:
            stream.seek(self._start)
            table = pa.csv.read_csv(stream, reading, parsing, converting)
        return dict(zip(forms, table.columns, strict=True))

    def _make_tidy_copy(self) -> None:
        """Name the record at fault or, if the file is only untidy, make a copy that Arrow takes."""
        width, copy, longest = len(self.header), io.StringIO(), 0
        writer = csv.writer(copy, delimiter=self.dialect.sep)
        for record in self._rows():
            cells = record.cells
            if len(cells) != width:
                with naming_the_file(self.name):
                    refuse_ragged(record, self.dialect.header, self.dialect.sep)
                cells = (cells + [""] * width)[:width]
            longest = max(longest, writer.writerow(cells))
        self._body, self._start = Content(self.name, copy.getvalue().encode()), 0
        self._block_bytes = max(self._block_bytes, 8 * longest)

    def _has_spaced_quotes(self) -> bool:
        """Arrow keeps the quotes of `a, "b"` as part of the cell."""
        spaced = re.compile(rf'(^|[\r\n{re.escape(self.dialect.sep)}]) +"'.encode())
        return self._quote_count > 0 and any(
            b' "' in b and spaced.search(b) for b in self._blocks()
        )

    @cached_property
    def _quote_count(self) -> int:
        return count_quotes(self.content, self._start - 1)

    def _check_quotes(self, rows: int) -> None:
        """Arrow lets an unclosed quote swallow later rows. It cannot have if each line is a row."""
        if not self._quote_count or self._body is not self.content:
            return
        # Arrow passes over the empty lines that end a file, unless it has only one column.
        ending = self._tail[len(self._tail.rstrip(b"\r\n")) :]
        spare = _line_ends(ending) if len(self.header) > 1 else bool(ending)
        lines = sum(map(_line_ends, self._blocks())) - spare + 1
        if self._quote_count % 2 or lines != rows:
            for _ in self._rows():
                pass

    def _find_filled_rows(self, arrays: Mapping[int, Any]) -> Array | None:
        """A mask without the rows whose every cell is empty; None if there are none."""
        if self.keeps_empty_rows or not all(map(_may_have_empty, arrays.values())):
            return None
        empty = np.logical_and.reduce([_empty(array) for array in arrays.values()])
        if not empty.any():
            return None
        if len(self.header) == 1:
            # In a lone column an empty line is a missing value, unless it just ends the file.
            last_is_quoted = self._tail.rstrip().endswith(b'""')
            return None if last_is_quoted else (~empty)[::-1].cumsum()[::-1] > 0
        others: dict[int, Form] = {at: "text" for at in range(len(self.header)) if at not in arrays}
        for array in self._parse_leniently(others).values() if others else ():
            empty &= _empty(array)
        return ~empty

    def _refuse_misplaced_header(self) -> None:
        titles, first = self.dialect.titles, self.dialect.sample[0]
        numeric = [at for at in range(len(self.header)) if titles and self.preview(at).numeric]
        for title in titles:
            cells = [title.cells[at].strip() for at in numeric if at < len(title.cells)]
            if len(cells) == len(numeric) > 1 and all(map(possible_marks, cells)):
                raise InputError(
                    f"{self.place_of(title.line)}: a row of data stands above the header on "
                    f"line {self.dialect.header.line}. Move the header to the top."
                )
        if all(re.fullmatch(r"\s*(:?[-=]{3,}:?)?\s*", cell) for cell in first.cells):
            raise InputError(
                f"{self.place_of(first.line)}: this line only underlines the header. Remove it."
            )

    def _rows(self) -> Iterator[Record]:
        """The records that become rows, in order."""
        width, start = len(self.header), self.dialect.header.last_line
        # Titles are blanked, not skipped, to keep the count of lines.
        body = ("" if n < start else line for n, line in enumerate(text_lines(self.content)))
        with naming_the_file(self.name):
            for record in checked_records(body, self.dialect.sep):
                kept = width == 1 or (self.keeps_empty_rows and len(record.cells) == width)
                if record.line > start and (kept or not record.blank):
                    refuse_swallowed_rows(record, self, self.dialect.sep, self._spaced_cells)
                    yield record

    @cached_property
    def _tail(self) -> bytes:
        with self.content.open() as stream:
            stream.seek(max(self.content.size - _BLOCK_BYTES, 0))
            return stream.read()

    def _head(self) -> list[str]:
        head, characters, filled = [], 0, 0
        for line in text_lines(self.content):
            head.append(line)
            characters, filled = characters + len(line), filled + bool(line.strip(",;|\t\r\n "))
            if filled > SAMPLE_ROWS or (characters > _HEAD_CHARACTERS and filled > 5):
                break
        return head

    def _blocks(self) -> Iterator[bytes]:
        """What follows the header, in runs of whole lines."""
        with self.content.open() as stream:
            stream.seek(self._start)
            yield from iter(lambda: stream.read(_BLOCK_BYTES) + stream.readline(), b"")


def _without_bom(lines: list[str]) -> list[str]:
    return [line.lstrip(BOM) for line in lines[:1]] + lines[1:]


def _line_ends(text: bytes) -> int:
    return text.count(b"\n") + (text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0)


def _may_have_empty(array: Any) -> bool:
    """A quick test, which says yes when it cannot tell."""
    if pa.types.is_dictionary(array.type):
        return any(
            len(chunk.dictionary) > 100 or not all(map(str.strip, chunk.dictionary.to_pylist()))
            for chunk in array.chunks
        )
    return array.null_count > 0 or not pa.types.is_floating(array.type)


def _empty(array: Any) -> Array:
    if pa.types.is_floating(array.type):
        return to_numpy(array.is_null())
    return to_numpy(pc.binary_length(pc.utf8_trim_whitespace(array.cast(pa.large_string())))) == 0
