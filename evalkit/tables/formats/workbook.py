"""Excel workbooks. A sheet is read as its CSV file, so it gets the same tolerance and checks."""

import csv
import io
import re
import warnings
import zipfile
from bisect import bisect
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from typing import Any

from evalkit import limits
from evalkit.errors import InputError, listed, quoted, require_extra, suggestion
from evalkit.flags import Flag
from evalkit.options import FileFormat
from evalkit.tables.formats.delimited import DelimitedTable
from evalkit.tables.preview import Form
from evalkit.tables.source import Content
from evalkit.tables.table import EmptyTable

_UNCOMPUTED = "formula"
_LEFT_TO_EXCEL = rb'fullCalcOnLoad="(1|true)"|calcOnSave="(0|false)"'


@dataclass
class _Sheet:
    title: str
    rows: dict[int, dict[int, str]] = field(default_factory=dict)
    """The cells that hold something, by row and column."""
    faults: dict[int, dict[int, str]] = field(default_factory=dict)
    """By column and row: an error value, or the mark of a formula without a value."""


class WorkbookTable(DelimitedTable):
    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        require_extra("excel", f"Reading the workbook {content.name}", "openpyxl")
        sheet = _read_sheet(content, layout)
        used = sorted({column for cells in sheet.rows.values() for column in cells})
        _refuse_too_many_cells(content.name, len(sheet.rows) * len(used))
        self._title, self._faults = sheet.title, [sheet.faults.get(column, {}) for column in used]
        writer = csv.writer(text := io.StringIO())
        # A line for each row, empty ones too, makes a line's number its row's.
        for cells in map(sheet.rows.get, range(1, max(sheet.rows, default=0) + 1)):
            writer.writerow([cells.get(column, "") for column in used] if cells else [])
        as_csv = Content(content.name, text.getvalue().encode(errors="replace"))
        super().__init__(as_csv, replace(layout, sep=","), expected)

    def place_of(self, line: int) -> str:
        return f"{self.name}, sheet {quoted(self._title)}, row {line}"

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        for at in forms:
            for row, fault in self._faults[at].items():
                if row > self.dialect.header.line and fault not in self.na_words(at):
                    problem = (
                        "the formula has no stored value. Open the workbook in a spreadsheet "
                        "program, recalculate it and save it."
                        if fault == _UNCOMPUTED
                        else (
                            f"the cell holds the error {quoted(fault)}. Correct it, or pass "
                            f"{Flag('--na', quoted(fault))} {Flag('--drop-missing')}."
                        )
                    )
                    where = f"{self.place_of(row)}, column {quoted(self.header[at])}"
                    raise InputError(f"{where}: {problem}")
        return super().read(forms)


def _read_sheet(content: Content, layout: FileFormat) -> _Sheet:
    try:
        # openpyxl warns of the styles and extensions that it passes over.
        with warnings.catch_warnings(action="ignore"):
            has_formulas, never_calculated = _inspect(content)
            with content.open() as stream, closing(_load(stream, values=True)) as book:
                page = _choose(book.worksheets, content.name, layout.sheet)
                sheet, valueless = _values(page, content.name, layout.decimal, never_calculated)
                merged = _merged_ranges(page)
            if has_formulas:
                with content.open() as stream, closing(_load(stream, values=False)) as book:
                    _mark_uncomputed(sheet, book[sheet.title], content.name, valueless)
            _fill_merged(sheet, merged)
            return sheet
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise InputError(f"{content.name} is a damaged workbook: {error}") from None


def _load(stream: Any, values: bool) -> Any:
    from openpyxl import load_workbook

    return load_workbook(stream, read_only=True, data_only=values, keep_links=False)


def _inspect(content: Content) -> tuple[bool, bool]:
    """Whether it has formulas, and whether its writer left them for Excel to work out."""
    with content.open() as stream, zipfile.ZipFile(stream) as archive:
        # zipfile never unpacks more than a member's stated size.
        size = sum(member.file_size for member in archive.infolist())
        if size > limits.WORKBOOK_BYTES:
            raise InputError(
                f"{content.name} unpacks to {size:,} bytes; the limit is "
                f"{limits.WORKBOOK_BYTES:,}. Save the sheet as CSV."
            )
        pages = (archive.read(name) for name in archive.namelist() if "worksheets/" in name)
        return (
            any(re.search(rb"<(\w+:)?f[ >]", page) for page in pages),
            bool(re.search(_LEFT_TO_EXCEL, archive.read("xl/workbook.xml"))),
        )


def _choose(pages: list[Any], name: str, wanted: str | None) -> Any:
    titles = [page.title for page in pages]
    if wanted is not None:
        for page in pages:
            if page.title.casefold() == str(wanted).casefold():
                return page
        raise InputError(
            f"{name} has no sheet {quoted(wanted)}.{suggestion(str(wanted), titles)} "
            f"It has {listed(titles)}."
        )
    filled = [page for page in pages if any(c.value is not None for c in _cells(page, name))]
    filled = [page for page in filled if page.sheet_state == "visible"] or filled
    if not filled:
        raise EmptyTable(f"{name} is empty: no sheet has data.")
    if len(filled) > 1:
        raise InputError(
            f"{name} has data in the sheets {listed(page.title for page in filled)}. Choose "
            f"one, as in {Flag('--sheet', quoted(filled[0].title))}."
        )
    return filled[0]


def _cells(page: Any, name: str) -> Iterator[Any]:
    """The cells that the file stores."""
    from openpyxl.cell.read_only import EMPTY_CELL

    # Some programs state a smaller extent than they fill, and the rest would be lost.
    page.reset_dimensions()
    count = 0
    for row in page.iter_rows():
        _refuse_too_many_cells(name, count := count + max(len(row), 1))
        yield from (cell for cell in row if cell is not EMPTY_CELL)


def _refuse_too_many_cells(name: str, count: int) -> None:
    if count > limits.WORKBOOK_CELLS:
        raise InputError(
            f"{name} has a sheet past the limit of {limits.WORKBOOK_CELLS:,} cells. Save it as CSV."
        )


def _values(
    page: Any, name: str, decimal: str | None, never_calculated: bool
) -> tuple[_Sheet, dict[tuple[int, int], bool]]:
    """The sheet, and the cells that would have no value if they were formulas.

    Those marked True hold a 0, which XlsxWriter stores for every formula.
    """
    sheet, valueless = _Sheet(page.title), {}
    for cell in _cells(page, name):
        # A formula whose result is empty text has the type 'str'.
        if (cell.value is None and cell.data_type != "str") or (
            never_calculated and cell.value == 0
        ):
            valueless[cell.row, cell.column] = cell.value is not None
        if cell.data_type == "e" and cell.value == "#N/A":
            continue
        if cell.data_type == "e":
            sheet.faults.setdefault(cell.column, {})[cell.row] = str(cell.value)
        if text := _spell(cell.value, decimal):
            sheet.rows.setdefault(cell.row, {})[cell.column] = text
    return sheet, valueless


def _mark_uncomputed(
    sheet: _Sheet, page: Any, name: str, valueless: Mapping[tuple[int, int], bool]
) -> None:
    formulas = [(cell.row, cell.column) for cell in _cells(page, name) if cell.data_type == "f"]
    # A writer that stored some results of a column stored its zeros as well.
    computed = {column for row, column in formulas if (row, column) not in valueless}
    for row, column in formulas:
        if (row, column) in valueless and not (valueless[row, column] and column in computed):
            sheet.faults.setdefault(column, {})[row] = _UNCOMPUTED
            # A stand-in number keeps the column numeric, so that it is read and its fault is
            # raised. A column of text could be ignored in silence.
            sheet.rows.setdefault(row, {})[column] = "0"


def _merged_ranges(page: Any) -> list[tuple[int, int, int, int]]:
    """The left, top, right and bottom of each. A sheet that openpyxl streams does not list them."""
    from openpyxl.utils import range_boundaries

    with page._get_source() as source:
        ranges = re.findall(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', source.read())
    return [range_boundaries(cells.decode()) for cells in ranges]


def _fill_merged(sheet: _Sheet, merged: list[tuple[int, int, int, int]]) -> None:
    """A merged cell is stored in its top row alone, and holds for every row that it spans.

    It fills no further column and no row that is otherwise empty, so a title stays a title.
    """
    filled = sorted(sheet.rows)
    for column, top, _, bottom in merged:
        if text := sheet.rows.get(top, {}).get(column):
            for row in filled[bisect(filled, top) : bisect(filled, bottom)]:
                sheet.rows[row][column] = text


def _spell(value: Any, decimal: str | None) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else repr(value).replace(".", decimal or ".")
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else " ".join(str(value).splitlines())
