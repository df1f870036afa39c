"""CSV and its relatives. Arrow parses; a slower walk through the records explains what fails."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, reduce
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from evalkit import limits
from evalkit.errors import InputError, counted, quoted
from evalkit.options import FileFormat
from evalkit.reading.dialect import BadRecord, Record, find_dialect, records
from evalkit.reading.numbers import readings
from evalkit.reading.source import Content
from evalkit.reading.table import SAMPLE_ROWS, Form, Table

_BOM = "\ufeff"
_HEAD_CHARACTERS = 4_000_000
_BLOCK_BYTES = 1 << 20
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
            raise InputError(f"{self.name} is empty. It needs a header and at least one row.")
        self.dialect = dialect
        super().__init__(self.name, dialect.header.cells, layout)
        if not dialect.sample:
            raise InputError(f"{self.name} is empty: it has a header but no rows.")
        self._refuse_rows_above_header()
        self._body = self.content
        self._start = sum(len(line.encode()) for line in head[: dialect.header.last_line])
        self._block_bytes = _BLOCK_BYTES
        self._filled_rows: Any = None
        self._checked = False

    def first_cells(self, position: int) -> list[str]:
        rows = self.dialect.sample
        return [row.cells[position] if position < len(row.cells) else "" for row in rows]

    def last_row(self) -> list[str]:
        with self.content.open() as stream:
            stream.seek(max(stream.seek(0, io.SEEK_END) - 65_536, 0))
            tail = stream.read().decode(errors="replace").rstrip(f"{self.dialect.sep} \t\r\n")
        return next(records(tail.splitlines()[-1:] or [""], self.dialect.sep)).cells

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
        return {at: array.filter(self._filled_rows) for at, array in arrays.items()}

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
            newlines_in_values=self._quotes > 0 or self._body is not self.content,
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
        for record in self._rows(strict=True):
            cells = record.cells
            if len(cells) != width:
                self._refuse_ragged(record)
                cells = (cells + [""] * width)[:width]
            longest = max(longest, writer.writerow(cells))
        self._body, self._start = Content(self.name, copy.getvalue().encode()), 0
        self._block_bytes = max(_BLOCK_BYTES, 8 * longest)

    def _refuse_ragged(self, record: Record) -> None:
        """Empty cells after the last column do no harm."""
        header = self.dialect.header
        if record.blank or (len(record.cells) >= header.used and record.used <= len(header.cells)):
            return
        way_out = (
            "Quote any cell that holds the separator; for decimal commas, separate with ';'."
            if len(record.cells) > len(header.cells)
            else "Complete or remove the row."
        )
        raise InputError(
            f"{self.name}, line {record.line}: {counted(len(record.cells), 'field')} where the "
            f"header has {len(header.cells)}: {quoted(self.dialect.sep.join(record.cells))}. "
            + way_out
        )

    def _spaced_quotes(self) -> bool:
        """Arrow keeps the quotes of `a, "b"` as part of the cell."""
        return self._quotes > 0 and any(
            f'{self.dialect.sep} "'.encode() in block for block in self._blocks()
        )

    @cached_property
    def _quotes(self) -> int:
        return sum(block.count(b'"') for block in self._blocks() if b'"' in block)

    def _check_quotes(self, rows: int) -> None:
        """Arrow lets an unclosed quote swallow later rows. It cannot have if each line is a row."""
        if not self._quotes or self._body is not self.content:
            return
        lines, last = 0, b""
        for block in self._blocks():
            lines, last = lines + block.count(b"\n"), block[-1:]
        if self._quotes % 2 or lines + (last != b"\n") != self.dialect.header.last_line + rows:
            for _ in self._rows(strict=True):
                pass

    def _find_filled_rows(self, arrays: Mapping[int, Any]) -> Any:
        """A mask without the rows whose every cell is empty; None if there are none."""
        if not all(map(_may_have_empty, arrays.values())):
            return None
        import pyarrow.compute as pc

        empty = reduce(pc.and_, map(_empty, arrays.values()))
        if not pc.any(empty).as_py():
            return None
        if len(self.header) == 1:
            # In a lone column an empty line is a missing value, except at the end.
            filled = pc.invert(empty).to_numpy()
            return pa.array(filled[::-1].cumsum()[::-1] > 0)
        others = {at: "text" for at in range(len(self.header)) if at not in arrays}
        rest = self._parse_leniently(others).values() if others else []  # type: ignore[arg-type]
        return pc.invert(reduce(pc.and_, map(_empty, rest), empty))

    def _refuse_rows_above_header(self) -> None:
        numeric = [
            at for at in range(len(self.header)) if self.dialect.titles and self._numeric(at)
        ]
        for title in self.dialect.titles:
            cells = [title.cells[at].strip() for at in numeric if at < len(title.cells)]
            if len(cells) == len(numeric) > 1 and all(map(readings, cells)):
                raise InputError(
                    f"{self.name}, line {title.line}: a row of data stands above the header on "
                    f"line {self.dialect.header.line}. Move the header to the top."
                )

    def _numeric(self, position: int) -> bool:
        return self.glimpse(position).numeric

    def _rows(self, strict: bool = False) -> Iterator[Record]:
        """The records that become rows, in order."""
        header = self.dialect.header
        lines = self._lines()
        if strict:
            # Spaces after a closing quote are untidy, not a fault.
            spaces = re.compile(f'" +(?={re.escape(self.dialect.sep)}|[\r\n]*$)')
            lines = (spaces.sub('"', line) if '" ' in line else line for line in lines)
        # Titles are blanked, not skipped, to keep the count of lines.
        body = ("" if n < header.last_line else line for n, line in enumerate(lines))
        with self._explaining():
            for record in records(body, self.dialect.sep, strict):
                if record.line > header.last_line and (len(self.header) == 1 or not record.blank):
                    yield record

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
                        "such as --encoding cp949, cp1252 or utf-16."
                    )
                yield line

    def _blocks(self) -> Iterator[bytes]:
        with self.content.open() as stream:
            yield from iter(lambda: stream.read(_BLOCK_BYTES), b"")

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
    return [line.lstrip(_BOM) for line in lines[:1]] + lines[1:]


def _may_have_empty(array: Any) -> bool:
    if pa.types.is_dictionary(array.type):
        return any(
            len(chunk.dictionary) > 100 or not all(map(str.strip, chunk.dictionary.to_pylist()))
            for chunk in array.chunks
        )
    return array.null_count > 0 or not pa.types.is_floating(array.type)


def _empty(array: Any) -> Any:
    import pyarrow.compute as pc

    if pa.types.is_floating(array.type):
        return array.is_null()
    lengths = pc.binary_length(pc.utf8_trim_whitespace(array.cast(pa.large_string())))
    return pc.invert(lengths.cast(pa.bool_()))
