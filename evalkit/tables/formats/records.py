"""Delimited text a record at a time. It is slower than Arrow, but finds each fault and its line."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple

from evalkit import limits
from evalkit.errors import InputError, counted, quoted
from evalkit.flags import Flag
from evalkit.tables.numbers import MISSING_WORDS
from evalkit.tables.source import Content
from evalkit.tables.table import Table

_OPEN_QUOTE = 'a quote (") is not closed where its cell ends. Close it, or write it twice.'
_END_MARK = "\0"
"""An extra last line, which no text holds. A quote that is still open takes it in, and so shows."""

csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))


class Record(NamedTuple):
    line: int
    """Where it starts, as an editor counts."""
    last_line: int
    cells: list[str]

    @property
    def blank(self) -> bool:
        return not "".join(self.cells).strip()

    @property
    def used(self) -> int:
        """The number of cells up to the last that holds something."""
        return max((i + 1 for i, cell in enumerate(self.cells) if cell.strip()), default=0)


class BadRecord(Exception):
    """A record's line and its fault. `naming_the_file` makes an InputError of it."""


@contextmanager
def naming_the_file(name: str) -> Iterator[None]:
    try:
        yield
    except BadRecord as bad:
        line, fault = bad.args
        raise InputError(f"{name}, line {line}: {fault}") from None


def text_lines(content: Content) -> Iterator[str]:
    with io.TextIOWrapper(content.open(), "utf-8", "surrogateescape", "") as text:
        for number, line in enumerate(text, 1):
            if "\0" in line or (not line.isascii() and re.search("[\udc80-\udcff]", line)):
                raise InputError(
                    f"{content.name}, line {number}: this is not UTF-8 text. Save it as "
                    f"{'Parquet or ' * (number == 1)}CSV in UTF-8 or, if all the files have one "
                    f"encoding, name it: {Flag('--encoding')} cp949, cp1252 or utf-16."
                )
            yield line


def records(lines: Iterable[str], sep: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=sep != " ")
    line = 1
    try:
        for cells in reader:
            yield Record(line, reader.line_num, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        fault = (
            f"a cell is over the limit of {limits.CELL_CHARACTERS:,} characters. "
            "Look for an unclosed quote, or remove the column."
        )
        raise BadRecord(line, fault if "limit" in str(error) else _OPEN_QUOTE) from None


def checked_records(lines: Iterable[str], sep: str) -> Iterator[Record]:
    """Records, refusing one that spans several lines and is not properly quoted.

    Stray quotes within a line, as in `"Hi" he said`, swallow no rows and so are let pass.
    """
    record_lines: list[str] = []

    def remembering_lines() -> Iterator[str]:
        for line in chain(lines, [_END_MARK]):
            record_lines.append(line)
            yield line

    spaces_after_quote = re.compile(f'" +(?={re.escape(sep)}|[\r\n]*$)')
    for record in records(remembering_lines(), sep):
        if len(record_lines) > 1:
            tidied = (spaces_after_quote.sub('"', line) for line in record_lines)
            try:
                next(csv.reader(tidied, delimiter=sep, skipinitialspace=sep != " ", strict=True))
            except csv.Error:
                raise BadRecord(record.line, _OPEN_QUOTE) from None
        if record_lines != [_END_MARK]:
            yield record
        record_lines.clear()


def refuse_ragged(record: Record, header: Record, sep: str) -> None:
    """Empty cells after the last column do no harm."""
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
    raise BadRecord(
        record.line,
        f"{counted(len(record.cells), 'field')} where the header has {len(header.cells)}: "
        f"{quoted(sep.join(record.cells))}. {way_out}",
    )


def refuse_swallowed_rows(record: Record, table: Table, sep: str, spaced_cells: bool) -> None:
    """Rows show by their shape: most lines of the cell split into a full row.

    Prose that does so by chance has words where the columns have numbers, or spaces after its
    commas. With `spaced_cells` the file's own rows have such spaces too, so they prove nothing.
    """
    if record.last_line == record.line:
        return
    width = len(record.cells)
    # The record's other cells keep their places, but are no evidence either way.
    text = sep.join(cell if re.search("[\r\n]", cell) else "" for cell in record.cells)
    lines = [line for line in re.split("[\r\n]", text) if line]
    split = [line.split(sep) for line in lines if spaced_cells or f"{sep} " not in line]
    rows = [cells for cells in split if len(cells) == width]
    # In a table of two columns, a first line like "Dear Kim," has the shape of a row too.
    count = len(rows) - bool(width == 2 and re.match(r"[^,\r\n]+,[\r\n]", text))
    if count > max(1, 2 / 3 * len(lines)) and not _words_for_numbers(rows, table):
        raise BadRecord(
            record.line,
            f'a quote (") is not closed until line {record.last_line}, so those rows would be '
            "one. Close it, or write it twice. If they are one cell, save the file as Parquet.",
        )


def _words_for_numbers(rows: list[list[str]], table: Table) -> bool:
    """Whether most of what these rows have in the columns of numbers is words."""
    words = [
        cell[0].isalpha() and not {cell, cell.casefold()} & {*MISSING_WORDS, *table.na_words(at)}
        for cells in rows
        for at, cell in enumerate(map(str.strip, cells))
        if cell and table.preview(at).numeric
    ]
    return sum(words) > len(words) / 2
