"""CSV and its relatives. Arrow parses; a slower walk through the records explains what fails."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evalkit import limits
from evalkit.errors import InputError, counted, quoted
from evalkit.options import FileFormat
from evalkit.predictions import Array
from evalkit.tables.arrow import take, to_numpy
from evalkit.tables.formats.dialect import BadRecord, Record, checked_records, find_dialect, records
from evalkit.tables.names import BOM
from evalkit.tables.numbers import readings
from evalkit.tables.source import Content
from evalkit.tables.table import SAMPLE_ROWS, EmptyTable, Form, Table

_HEAD_CHARACTERS = 4_000_000
_BLOCK_BYTES = 1 << 20
_SMALL_BYTES = 10_000_000
_TYPES = {
    "number": pa.float64(),
    "coded": pa.dictionary(pa.int32(), pa.string()),
    "text": pa.large_string(),
}

csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))


class DelimitedTable(Table):
    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        self.content = content.in_utf8(layout.encoding)
        self.name = content.name
        head = self._head()
        with self._explaining():
            dialect = find_dialect(_without_bom(head), expected, layout.sep)
        if dialect is None:
            raise EmptyTable(f"{self.name} is empty. It needs a header and at least one row.")
        self.dialect, self.semicolons = dialect, dialect.sep == ";"
        self._refuse_open_quote_in_header(head)
        super().__init__(self.name, dialect.header.cells, layout)
        if not dialect.sample:
            empty = EmptyTable(f"{self.name} is empty: it has a header but no rows.")
            empty.header = self.header
            raise empty
        self._refuse_misplaced_header()
        self._body = self.content
        self._start = sum(len(line.encode()) for line in head[: dialect.header.last_line])
        # Arrow makes an array for each column of each block, so a wide file needs long blocks.
        self._block_bytes = max(_BLOCK_BYTES, 4096 * len(self.header))
        self._filled_rows: Array | None = None
        self._checked = False

    @cached_property
    def small(self) -> bool:
        return self.content.size <= _SMALL_BYTES

    def first_cells(self, position: int) -> list[str]:
        rows = self.dialect.sample
        return [row.cells[position] if position < len(row.cells) else "" for row in rows]

    def last_row(self) -> list[str]:
        lines = (
            self._tail.decode(errors="replace").rstrip(f"{self.dialect.sep} \t\r\n").splitlines()
        )
        return next(records(lines[-1:] or [""], self.dialect.sep)).cells

    def locate(self, row: int) -> str:
        record = next(islice(self._rows(), row, None), None)
        return f"{self.name}, line {record.line}" if record else f"{self.name}, row {row + 1}"

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        if not self._checked and self._spaced_quotes():
            self._rewrite()
        arrays = self._parse_leniently(forms)
        if not self._checked:
            self._check_quotes(rows=len(next(iter(arrays.values()))))
            self._filled_rows = self._find_filled_rows(arrays)
            self._checked = True
        if self._filled_rows is None:
            return arrays
        return {at: take(array, self._filled_rows) for at, array in arrays.items()}

    def _parse_leniently(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        try:
            return self._parse(forms)
        except pa.ArrowInvalid as error:
            if "conversion error to double" in str(error):
                return self._parse_leniently(
                    {at: "text" if form == "number" else form for at, form in forms.items()}
                )
            if self._body is not self.content:
                raise InputError(f"Cannot read {self.name}: {error}") from None
        self._rewrite()
        return self._parse_leniently(forms)

    def _parse(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        reading = pa.csv.ReadOptions(
            column_names=list(map(str, range(len(self.header)))), block_size=self._block_bytes
        )
        parsing = pa.csv.ParseOptions(
            delimiter=self.dialect.sep,
            newlines_in_values=self._body is not self.content or self._quotes > 0,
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

    def _rewrite(self) -> None:
        """Name the record at fault or, if the file is only untidy, make a copy that Arrow takes."""
        width, copy, longest = len(self.header), io.StringIO(), 0
        writer = csv.writer(copy, delimiter=self.dialect.sep)
        for record in self._rows():
            cells = record.cells
            if len(cells) != width:
                self._refuse_ragged(record)
                cells = (cells + [""] * width)[:width]
            longest = max(longest, writer.writerow(cells))
        self._body, self._start = Content(self.name, copy.getvalue().encode()), 0
        self._block_bytes = max(self._block_bytes, 8 * longest)

    def _refuse_ragged(self, record: Record) -> None:
        """Empty cells after the last column do no harm."""
        header = self.dialect.header
        if record.blank or (len(record.cells) >= header.used and record.used <= len(header.cells)):
            return
        way_out = (
            "Name every column, quote any cell that holds the separator, and separate decimal "
            "commas with ';'."
            if len(record.cells) > len(header.cells)
            else "Complete or remove the row."
        )
        if any("\\" in cell for cell in record.cells):
            way_out += ' Within quotes, a quote is written "" and not \\".'
        raise InputError(
            f"{self.name}, line {record.line}: {counted(len(record.cells), 'field')} where the "
            f"header has {len(header.cells)}: {quoted(self.dialect.sep.join(record.cells))}. "
            + way_out
        )

    def _spaced_quotes(self) -> bool:
        """Arrow keeps the quotes of `a, "b"` as part of the cell."""
        spaced = re.compile(rf'(^|[\r\n{re.escape(self.dialect.sep)}]) +"'.encode())
        return self._quotes > 0 and any(b' "' in b and spaced.search(b) for b in self._blocks())

    @cached_property
    def _quotes(self) -> int:
        return sum(block.count(b'"') for block in self._blocks() if b'"' in block)

    def _check_quotes(self, rows: int) -> None:
        """Arrow lets an unclosed quote swallow later rows. It cannot have if each line is a row."""
        if not self._quotes or self._body is not self.content:
            return
        end = b"\n" if b"\n" in self._tail else b"\r"
        closing = self._tail[len(self._tail.rstrip(b"\r\n")) :].count(end)
        lines = sum(block.count(end) for block in self._blocks()) - closing + 1
        if self._quotes % 2 or lines != rows:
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
            written = self._tail.rstrip().endswith(b'""')
            return None if written else (~empty)[::-1].cumsum()[::-1] > 0
        others: dict[int, Form] = {at: "text" for at in range(len(self.header)) if at not in arrays}
        for array in self._parse_leniently(others).values() if others else ():
            empty &= _empty(array)
        return ~empty

    def _refuse_open_quote_in_header(self, head: list[str]) -> None:
        with self._explaining():
            lines = _without_bom(head)[: self.dialect.header.last_line]
            for _ in checked_records(lines, self.dialect.sep):
                pass

    def _refuse_misplaced_header(self) -> None:
        titles, first = self.dialect.titles, self.dialect.sample[0]
        numeric = [at for at in range(len(self.header)) if titles and self.preview(at).numeric]
        for title in titles:
            cells = [title.cells[at].strip() for at in numeric if at < len(title.cells)]
            if len(cells) == len(numeric) > 1 and all(map(readings, cells)):
                raise InputError(
                    f"{self.name}, line {title.line}: a row of data stands above the header on "
                    f"line {self.dialect.header.line}. Move the header to the top."
                )
        if all(re.fullmatch(r"\s*(:?[-=]{3,}:?)?\s*", cell) for cell in first.cells):
            raise InputError(
                f"{self.name}, line {first.line}: this line only underlines the header. Remove it."
            )

    def _rows(self) -> Iterator[Record]:
        """The records that become rows, in order."""
        width, start = len(self.header), self.dialect.header.last_line
        # Titles are blanked, not skipped, to keep the count of lines.
        body = ("" if n < start else line for n, line in enumerate(self._lines()))
        with self._explaining():
            for record in checked_records(body, self.dialect.sep):
                kept = width == 1 or (self.keeps_empty_rows and len(record.cells) == width)
                if record.line > start and (kept or not record.blank):
                    self._refuse_swallowed_rows(record)
                    yield record

    def _refuse_swallowed_rows(self, record: Record) -> None:
        """Two stray quotes make one well-formed cell of all the rows between them."""
        if record.last_line == record.line:
            return
        sep, width = self.dialect.sep, len(self.header)
        rows = [line.split(sep) for line in sep.join(record.cells).splitlines() if line]
        if len(rows) < 2 or any(len(row) != width for row in rows):
            return
        columns = [(self.preview(at), {row[at].strip() for row in rows}) for at in range(width)]
        numbers = [cell for preview, cells in columns if preview.numeric for cell in cells]
        familiar = any("" not in cells and cells <= {*preview.cells} for preview, cells in columns)
        if all(map(readings, numbers)) if numbers else familiar:
            raise InputError(
                f'{self.name}, line {record.line}: a quote (") is not closed until line '
                f"{record.last_line}, so those rows would be one. Close it, or write it twice."
            )

    @cached_property
    def _tail(self) -> bytes:
        with self.content.open() as stream:
            stream.seek(max(self.content.size - _BLOCK_BYTES, 0))
            return stream.read()

    def _head(self) -> list[str]:
        head, characters, filled = [], 0, 0
        for line in self._lines():
            head.append(line)
            characters, filled = characters + len(line), filled + bool(line.strip(",;|\t\r\n "))
            if filled > SAMPLE_ROWS or (characters > _HEAD_CHARACTERS and filled > 5):
                break
        return head

    def _lines(self) -> Iterator[str]:
        with io.TextIOWrapper(self.content.open(), "utf-8", "surrogateescape", "") as text:
            for number, line in enumerate(text, 1):
                if "\0" in line or (not line.isascii() and re.search("[\udc80-\udcff]", line)):
                    raise InputError(
                        f"{self.name}, line {number}: this is not UTF-8 text. Name its encoding, "
                        "such as --encoding cp949, cp1252 or utf-16"
                        + (", or save the table as CSV or Parquet." if number == 1 else ".")
                    )
                yield line

    def _blocks(self) -> Iterator[bytes]:
        """What follows the header, in runs of whole lines."""
        with self.content.open() as stream:
            stream.seek(self._start)
            yield from iter(lambda: stream.read(_BLOCK_BYTES) + stream.readline(), b"")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except BadRecord as bad:
            problem = 'a quote (") is not closed where its cell ends. Close it, or write it twice'
            if "limit" in bad.cause:
                problem = (
                    f"a cell is over the limit of {limits.CELL_CHARACTERS:,} characters. "
                    "Look for an unclosed quote, or remove the column"
                )
            raise InputError(f"{self.name}, line {bad.line}: {problem}.") from None


def _without_bom(lines: list[str]) -> list[str]:
    return [line.lstrip(BOM) for line in lines[:1]] + lines[1:]


def _may_have_empty(array: Any) -> bool:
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
