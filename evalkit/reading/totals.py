"""A spreadsheet's closing row of totals is no observation."""

import re

from evalkit.reading.column import Column
from evalkit.reading.numbers import readings
from evalkit.reading.sheets import Sheet

_TOTAL = re.compile(
    r"((grand|sub|overall) ?)?(totals?|sum|summe|gesamt|합계|총계|총합|合計|合计)\W*"
)
_AVERAGE = re.compile(r"(average|avg|mean|overall|all|평균)\W*")


def refuse_totals_row(sheet: Sheet) -> None:
    """Call once the needed columns are fetched: another is read only on suspicion."""
    table = sheet.table
    for at, cell in enumerate(table.last_row()[: len(table.header)]):
        word = cell.strip().casefold()
        if not (_TOTAL.fullmatch(word) or _AVERAGE.fullmatch(word)):
            continue
        column = Column(table, at)
        codes = column.text_codes()
        last = len(codes) - 1
        if not last or (codes == codes[last]).sum() > 1:
            continue
        # 'average' may be a grade; among ids or numbers it is not.
        out_of_place = sheet.roles.get("id") == at or all(map(readings, column.glimpse.cells[:-1]))
        if _TOTAL.fullmatch(word) or out_of_place or (at == 0 and codes[last] == last > 3):
            column.fail(last, "{} marks a row of totals, which is no observation. Remove the row.")
