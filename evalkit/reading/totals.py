"""A spreadsheet's row of totals is no observation."""

import re

import numpy as np

from evalkit.predictions import Array
from evalkit.reading.sheets import Sheet
from evalkit.tables.column import Column
from evalkit.tables.numbers import readings

_TOTAL = (
    r"(?i:(grand|sub|overall)? ?(totals?|sum|summe|gesamt|합계|총계|총합|소계|合計|合计))"
    r"[.:]?( ?\(.*\))?"
)
_AVERAGE = r"(?i:average|avg|mean|median|overall|all|평균)[.:]?"
_SUBTOTAL = f"(.* )?({_TOTAL}|{_AVERAGE})|({_TOTAL}|{_AVERAGE}) .*"
_LABEL_COLUMNS = 10
_REMOVE_TOTALS = "{} marks a row of totals, which is no observation. Remove the row."


def refuse_totals_row(sheet: Sheet) -> None:
    """Call once the needed columns are fetched: another is read only on suspicion."""
    last_row = [cell.strip() for cell in sheet.table.last_row()[: len(sheet.table.header)]]
    _refuse_closing_totals(sheet, last_row)
    _refuse_totals_among_ids(sheet)
    _refuse_totals_that_add_up(sheet, last_row)


def _refuse_closing_totals(sheet: Sheet, last_row: list[str]) -> None:
    scored = {*sheet.truth, *(sheet.predicting or sheet.free)}
    has_figures = any(not c or readings(c) for at, c in enumerate(last_row) if at in scored)
    for at, cell in enumerate(last_row):
        if not re.fullmatch(f"{_TOTAL}|{_AVERAGE}", cell):
            continue
        column = Column(sheet.table, at)
        codes = column.text_codes()
        last = len(codes) - 1
        if not last or (codes == codes[last]).sum() > 1:
            continue
        # 'total' may be a class, and 'average' a grade; but not among ids or numbers.
        among_numbers = all(map(readings, column.preview.cells[:-1]))
        among_names = at == 0 and codes[last] == last > 3
        if (
            sheet.roles.get("id") == at
            or among_numbers
            or (has_figures and (among_names or re.fullmatch(_TOTAL, cell)))
        ):
            column.fail(last, _REMOVE_TOTALS)


def _refuse_totals_among_ids(sheet: Sheet) -> None:
    if "id" in sheet.roles and sheet.table.small:
        ids = Column(sheet.table, sheet.roles["id"])
        if ids.preview.numeric and (totals := ids.matching(f"{_TOTAL}|{_AVERAGE}")).any():
            ids.fail(totals, _REMOVE_TOTALS)


def _refuse_totals_that_add_up(sheet: Sheet, last_row: list[str]) -> None:
    """Anywhere else 'Average' or 'North Total' may be a name, so the figures must bear it out."""
    table = sheet.table
    scored = [at for at in (*sheet.truth[:1], *sheet.predicting[:1]) if table.preview(at).numeric]
    if not (scored and table.small):
        return
    for at in range(len(table.header))[:_LABEL_COLUMNS]:
        cells = {*table.first_cells(at), *last_row[at : at + 1]}
        if at in scored or not any(re.fullmatch(_SUBTOTAL, cell.strip()) for cell in cells):
            continue
        labels = Column(table, at)
        marked = labels.matching(_SUBTOTAL)
        figures = [parsed.spread(parsed.values) for parsed in map(table.numbers, scored)]
        # Among zeros and ones, a row equals some sum by chance.
        unusual = any(not np.isin(values[marked], values[~marked]).all() for values in figures)
        if unusual and all(_summarises(values, marked) for values in figures):
            labels.fail(marked, _REMOVE_TOTALS)


def _summarises(values: Array, marked: Array) -> bool:
    """Whether each marked row is the sum or the mean of the rows above it, below it, or of all."""
    runs, count = marked.cumsum()[~marked], marked.sum() + 1
    sums, sizes = (np.bincount(runs, weights, count) for weights in (values[~marked], None))
    blocks = (sums[:-1], sizes[:-1]), (sums[1:], sizes[1:]), (sums.sum(), sizes.sum())
    # A spreadsheet saves a figure as rounded as it shows it.
    agrees = [
        np.isclose(values[marked], figure, rtol=0.02, atol=0)
        for total, size in blocks
        for figure in (total, total / np.maximum(size, 1))
    ]
    return bool(np.any(agrees, axis=0).all())
