"""A spreadsheet's row of totals is no observation."""

import re

from evalkit.reading.column import Column
from evalkit.reading.numbers import readings
from evalkit.reading.sheets import Sheet

_TOTAL = (
    r"(?i:(grand|sub|overall)? ?(totals?|sum|summe|gesamt|합계|총계|총합|소계|合計|合计))"
    r"[.:]?( ?\(.*\))?"
)
_AVERAGE = r"(?i:average|avg|mean|median|overall|all|평균)[.:]?"
_REMOVE_TOTALS = "{} marks a row of totals, which is no observation. Remove the row."


def refuse_totals_row(sheet: Sheet) -> None:
    """Call once the needed columns are fetched: another is read only on suspicion."""
    _refuse_closing_totals(sheet)
    _refuse_totals_among_ids(sheet)


def _refuse_closing_totals(sheet: Sheet) -> None:
    cells = [cell.strip() for cell in sheet.table.last_row()[: len(sheet.table.header)]]
    scored = {*sheet.truth, *(sheet.predicting or sheet.free)}
    has_figures = any(not c or readings(c) for at, c in enumerate(cells) if at in scored)
    for at, cell in enumerate(cells):
        if not re.fullmatch(f"{_TOTAL}|{_AVERAGE}", cell):
            continue
        column = Column(sheet.table, at)
        codes = column.text_codes()
        last = len(codes) - 1
        if not last or (codes == codes[last]).sum() > 1:
            continue
        # 'total' may be a class, and 'average' a grade; but not among ids or numbers.
        among_numbers = all(map(readings, column.glimpse.cells[:-1]))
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
        if ids.glimpse.numeric and (totals := ids.matching(f"{_TOTAL}|{_AVERAGE}")).any():
            ids.fail(totals, _REMOVE_TOTALS)
