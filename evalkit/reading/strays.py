"""Rows and cells that are no observations: totals, a repeated header, a word among numbers."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from evalkit.predictions import Array
from evalkit.reading.sheets import Sheet
from evalkit.reading.totals import refuse_totals_row
from evalkit.tables.arrow import any_of
from evalkit.tables.column import Column
from evalkit.tables.labels import Key
from evalkit.tables.names import BOM, name_key


def refuse_stray_rows(sheet: Sheet) -> None:
    """Call once the truth and the predictions are fetched."""
    refuse_totals_row(sheet)
    for at in [*sheet.truth, *sheet.predicting][:1]:
        _refuse_repeated_header(Column(sheet.table, at))


def _refuse_repeated_header(column: Column) -> None:
    if not column.has_words:
        return
    table = column.table
    pattern = f'(?i){BOM}?"?\\s*{any_of([column.name])}\\s*"?'
    if not (rows := column.matching(pattern)).any():
        return
    row = int(rows.argmax())
    others = [Column(table, at) for at in range(len(table.header))[:3] if at != column.position]
    # A class may have its column's name, so another cell must bear it out.
    if column.numeric or any(name_key(c.cell(row)) == name_key(c.name) != "" for c in others):
        column.fail(
            row, "{} repeats the header, as when files are pasted together. Remove the line."
        )


def refuse_stray_words(columns: Sequence[Column], vouched: Iterable[Key], way_out: str) -> None:
    """Among numbered labels, a word is one only if it is `vouched` for or in several rows."""
    if not columns[0].numeric:
        return
    words = {key for c in columns for key in c.labels.spellings if isinstance(key, str)}
    words -= {*vouched}
    marks = {word for word in words if _is_no_name(word)}
    # Words in just one row are a typing slip, or a row of units.
    strays = words if words and _rows_with(words, columns).sum() == 1 else marks
    for column in columns if strays else ():
        if (rows := column.labels.rows_of(strays)).any():
            column.fail(rows, f"{{}} is not a number, as the other labels are. {way_out}")


def _is_no_name(word: str) -> bool:
    """?, -, #DIV/0! and the like."""
    return bool(re.fullmatch(r"(?i)\W+|#[\w/]+[!?]|[+-]?inf(inity)?", word))


def _rows_with(words: Iterable[Key], columns: Sequence[Column]) -> Array:
    return np.logical_or.reduce([column.labels.rows_of(words) for column in columns])
