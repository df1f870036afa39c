"""Two stray quotes make one well-formed cell of all the rows between them."""

import re

from evalkit.tables.formats.records import BadRecord, Record
from evalkit.tables.numbers import MISSING_WORDS
from evalkit.tables.table import Table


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
