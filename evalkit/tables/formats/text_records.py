"""Text formats with no header line of the usual kind: TREC and BEIR rankings, and Weka's output."""

import re
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NoReturn

import pyarrow as pa

from evalkit import limits
from evalkit.errors import InputError, counted, quoted
from evalkit.options import FileFormat
from evalkit.tables.arrow import pc, text_column
from evalkit.tables.formats.delimited import DelimitedTable
from evalkit.tables.formats.records import text_lines
from evalkit.tables.formats.typed import TypedTable, spell
from evalkit.tables.names import BOM
from evalkit.tables.preview import Form
from evalkit.tables.source import Content
from evalkit.tables.table import SAMPLE_ROWS, refuse_too_wide

_BATCH_ROWS = 1000

NumberedRow = tuple[int, Mapping[str, Any]]
"""The line that a row starts on, and its cells by column."""


class TextRecordsTable(TypedTable):
    """A table built from records of text. A record that lacks a column has an empty cell there."""

    def __init__(self, name: str, rows: Iterable[NumberedRow], layout: FileFormat) -> None:
        self.name, self._lines = name, array("q")
        self._batches: list[tuple[int, dict[str, Any]]] = []
        keys: dict[str, None] = {}
        rows = iter(rows)
        while batch := list(islice(rows, _BATCH_ROWS)):
            lines, records = zip(*batch, strict=True)
            self._lines.extend(lines)
            own = dict.fromkeys(chain.from_iterable(dict.fromkeys(map(tuple, records))))
            refuse_too_wide(name, len(keys | own))
            chunks = self._chunks(records, own)
            keys |= dict.fromkeys(chunks)
            self._batches.append((len(batch), chunks))
        self._keys = list(keys)
        super().__init__(name, self._keys, layout, len(self._lines))

    def _chunks(self, records: Sequence[Mapping[str, Any]], keys: Collection[str]) -> Any:
        """What is kept of a batch of records, by column."""
        return {key: self._chunk(records, key) for key in keys}

    def _chunk(self, records: Sequence[Mapping[str, Any]], key: str) -> Any:
        cells = [c if type(c := record.get(key)) is str else spell(c) for record in records]
        if len(longest := max(cells, key=len)) > limits.CELL_CHARACTERS:
            self._refuse_long_cell(cells.index(longest) - len(cells))
        return text_column(cells).chunk(0)

    def _refuse_long_cell(self, row: int) -> NoReturn:
        raise InputError(
            f"{self.locate(row)}: a cell is over the limit of {limits.CELL_CHARACTERS:,} "
            "characters. Remove its column."
        )

    def _column(self, position: int, batches: int | None = None) -> Any:
        key = self._keys[position]
        return pa.chunked_array(
            chunks[key] if key in chunks else text_column([""] * rows).chunk(0)
            for rows, chunks in self._batches[:batches]
        )

    def arrays(self, positions: Sequence[int]) -> list[Any]:
        return [self._column(at) for at in positions]

    def first_values(self, position: int) -> Any:
        return self._column(position, batches=1)[:SAMPLE_ROWS]

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        columns = super().read(forms)
        for at in (at for at, form in forms.items() if form == "number"):
            # The format's own numbers have a point, whatever mark its text cells use.
            with suppress(pa.ArrowInvalid):
                filled = pc.binary_length(columns[at]).cast(pa.bool_())
                gaps = pa.nulls(len(self), columns[at].type)
                columns[at] = pc.if_else(filled, columns[at], gaps).cast(pa.float64())
        return columns

    def locate(self, row: int) -> str:
        line = self._lines[row]
        where = f"{self.name}, line {line}"
        shares_line = len(self._lines) > 1 and self._lines[0] == self._lines[-1]
        return f"{self.name}, record {row % len(self._lines) + 1}" if shares_line else where


_QUERY_AND_ITEM = {"query": 0, "item": 1}


class RunTable(TextRecordsTable):
    """The score alone orders a query's items, so the rank and the run's tag are left out."""

    fixed_roles = _QUERY_AND_ITEM

    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        rows = _rows(content, "query Q0 item rank score tag", "y_pred", at=4)
        super().__init__(content.name, rows, layout)


class JudgementTable(TextRecordsTable):
    fixed_roles = _QUERY_AND_ITEM

    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        rows = _rows(content, "query 0 item relevance", "y_true", at=3)
        super().__init__(content.name, rows, layout)


class BeirTable(DelimitedTable):
    fixed_roles = _QUERY_AND_ITEM


def _rows(content: Content, shape: str, figure: str, at: int) -> Iterator[NumberedRow]:
    """Each line's query and item, and its field `at` under the name `figure`."""
    width = len(shape.split())
    for number, line in enumerate(text_lines(content), 1):
        fields = line.lstrip(BOM).split()
        if len(fields) == width:
            yield number, {"query": fields[0], "item": fields[2], figure: fields[at]}
        elif fields:
            raise InputError(
                f"{content.name}, line {number}: {counted(len(fields), 'field')} where TREC has "
                f"{width} ({shape}): {quoted(line.strip())}. Mend or remove the line."
            )


_HEADER = re.compile(rb"(?m)^(inst#,actual,predicted,error),distribution,*([^\r\n]*)(?=\s*(.*))")
_LABELS = re.compile(rb"(?m)^\d+,([^,]*),([^,]*),")


class DistributionTable(DelimitedTable):
    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        text = content.read()
        # A label is its class's position and name, as in 2:oak.
        labels = {label for pair in {*_LABELS.findall(text)} for label in pair}
        by_position = {label.strip(b"'").partition(b":")[0]: label for label in sorted(labels)}

        def name_each_class(header: re.Match[bytes]) -> bytes:
            start, attributes, first_row = header.groups()
            after = attributes.split(b",") if attributes else []
            classes = first_row.rstrip(b",\r").count(b",") - start.count(b",") - len(after)
            positions = (b"%d" % (at + 1) for at in range(classes))
            names = (b"prob_" + by_position.get(at, at + b":?") for at in positions)
            return b",".join([start, *names, *after])

        plain = re.sub(rb",\*(?=\d)", b",", _HEADER.sub(name_each_class, text))
        super().__init__(Content(content.name, plain), layout, expected)
