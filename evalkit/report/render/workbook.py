"""Predictions as an Excel workbook, in which text stays text and numbers keep every digit."""

import io
import math
import re
import zipfile
from datetime import datetime
from itertools import chain
from typing import TYPE_CHECKING, Any

from evalkit import limits
from evalkit.errors import InputError, quoted
from evalkit.report.document import harmless

if TYPE_CHECKING:
    import pandas as pd

# These are Excel's own limits.
_ROWS, _COLUMNS, _CHARACTERS, _DIGITS = 1_048_576, 16_384, 32_767, 15
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_workbook(frame: "pd.DataFrame") -> bytes:
    from openpyxl import Workbook
    from openpyxl.packaging.custom import StringProperty
    from openpyxl.writer.excel import ExcelWriter

    rows, columns = len(frame) + 1, len(frame.columns)
    if rows > _ROWS or columns > _COLUMNS or rows * columns > limits.WORKBOOK_CELLS:
        raise InputError(
            f"{rows:,} rows of {columns:,} columns are too many for a workbook, whose limits are "
            f"{_ROWS:,} rows, {_COLUMNS:,} columns and {limits.WORKBOOK_CELLS:,} cells. Write .csv."
        )
    book = Workbook()
    sheet, values = book.active, frame.astype(object).where(frame.notna(), None)
    for row, cells in enumerate(chain([frame.columns], values.itertuples(index=False)), 1):
        for column, value in enumerate(cells, 1):
            if value is not None:
                cell = sheet.cell(row, column)
                cell.value, cell.data_type = _typed(value)
    # A second sheet would be taken for data, so these go among the file's properties.
    for name, text in frame.attrs.get("properties", ()):
        book.custom_doc_props.append(StringProperty(harmless(name), harmless(text)))
    # With no trace of the clock, every run gives the same bytes.
    book.properties.created = book.properties.modified = datetime(1980, 1, 1)
    dated, undated = io.BytesIO(), io.BytesIO()
    ExcelWriter(book, zipfile.ZipFile(dated, "w")).save()
    with zipfile.ZipFile(dated) as parts, zipfile.ZipFile(undated, "w") as archive:
        for name in parts.namelist():
            archive.writestr(zipfile.ZipInfo(name), parts.read(name), zipfile.ZIP_DEFLATED)
    return undated.getvalue()


def _typed(value: Any) -> tuple[str, str]:
    """A cell's text and type. Left to itself, openpyxl rounds numbers and makes '=1' a formula."""
    text = str(value)
    whole = type(value) is int and len(text) <= _DIGITS
    if whole or (isinstance(value, float) and math.isfinite(value)):
        return text, "n"
    if len(text) > _CHARACTERS or _NOT_XML.search(text):
        raise InputError(f"A workbook's cell cannot hold {quoted(text)}. Write .csv.")
    return text, "s"
