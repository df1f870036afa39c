"""Amounts of money as a spreadsheet saves them: `$13,757.33`, `($5.00)` or `1.234,50 €`."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import pyarrow as pa

from evalkit.errors import InputError
from evalkit.tables.arrow import matches, pc
from evalkit.tables.numbers import MISSING_WORDS, needed_marks, possible_marks
from evalkit.tables.preview import Form, Preview
from evalkit.tables.table import Table
from evalkit.tables.views import Subset

_SIGN = "[A-Z]{0,2}[$]|[€£¥￥₩₹₽₺₪₫฿₱₦₴]"
_SPACES = "[ \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]*"
_WITH_POINT = ("$", "US$", "£", "¥", "￥", "₩", "₹")
"""Where such a sign leads, `1,234` has no decimals."""
_FEW_PRICES = 20


@cache
def _rewrites(sign: str, decimal: str | None) -> list[tuple[str, str]]:
    """The patterns and replacements that leave a bare number. Arrow and `re` take them alike."""
    own = f"{_SPACES}{re.escape(sign)}{_SPACES}"
    # Accountants write brackets for a negative amount, and a dash for 0.
    brackets = (rf"^{_SPACES}\((.*)\){_SPACES}$", r"-\1")
    steps = [brackets, (rf"^({own}-|{_SPACES}-{own}){_SPACES}$", "0")]
    if sign in _WITH_POINT and decimal != ",":
        steps.append((rf"^(-?{own}-?[1-9][0-9]{{0,2}}),([0-9]{{3}}){_SPACES}$", r"\1\2"))
    return [*steps, (rf"^(-?){own}", r"\1"), (rf"{own}$", ""), brackets]


def _bare(cell: str, sign: str, decimal: str | None = None) -> str:
    for pattern, replacement in _rewrites(sign, decimal):
        cell = re.sub(pattern, replacement, cell)
    return cell.strip()


class Amounts(Subset):
    """A table without the currency sign that each of some columns has."""

    def __init__(self, whole: Table, signs: Mapping[int, str]) -> None:
        super().__init__(whole, None)
        self.signs = signs
        marks = needed_marks(cell for at in signs for cell in self.first_cells(at))
        self.decimal = whole.decimal or (marks.pop() if len(marks) == 1 else None)
        # `1.200 €` is as open to doubt as `1.200` between semicolons.
        self.semicolons = whole.semicolons or not {*signs.values()} <= {*_WITH_POINT}

    def first_cells(self, position: int) -> list[str]:
        cells, sign = self.whole.first_cells(position), self.signs.get(position)
        return [_bare(cell, sign, self.layout.decimal) for cell in cells] if sign else cells

    def _preview(self, position: int) -> Preview:
        return Table._preview(self, position)

    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        arrays = super().read({at: "text" if at in self.signs else f for at, f in forms.items()})
        for at in self.signs.keys() & forms.keys():
            text = arrays[at].combine_chunks()
            for pattern, replacement in _rewrites(self.signs[at], self.layout.decimal):
                text = pc.replace_substring_regex(text, pattern, replacement)
            if (other := matches(text, f".*({_SIGN}).*")).any():
                raise InputError(
                    f"{self.locate_cell(int(other.argmax()), at)}: this is no amount in "
                    f"{self.signs[at]}, as the first cell is. Convert the column to one currency."
                )
            column = pa.chunked_array([text])
            arrays[at] = column.dictionary_encode() if forms[at] == "coded" else column
        return arrays


def as_amounts(table: Table, positions: Iterable[int | None]) -> Table:
    """The table itself, unless some of these columns start with amounts of money."""
    found = {at: _sign_in(table, at) for at in positions if at is not None}
    signs = {at: sign for at, sign in found.items() if sign}
    cells = [table.preview(at).cells for at in signs]
    # A few prices that repeat are classes, and keep their names.
    varied = any(len({*own}) > min(_FEW_PRICES, len(own) / 2) for own in cells)
    return Amounts(table, signs) if varied else table


def _sign_in(table: Table, position: int) -> str | None:
    """The sign of a column's first amount, if most of its first cells are amounts."""
    if table.preview(position).numeric:
        return None
    cells = [cell for cell in table.preview(position).cells if cell.casefold() not in MISSING_WORDS]
    if not (first := re.search(_SIGN, "\n".join(cell[:40] for cell in cells[:5]))):
        return None
    signs = (re.search(_SIGN, cell) or first for cell in cells)
    bare = (_bare(cell, sign[0]) for cell, sign in zip(cells, signs, strict=True))
    return first[0] if 2 * sum(bool(possible_marks(cell)) for cell in bare) > len(cells) else None


def currency_of(table: Table | None, name: str) -> str | None:
    """The sign that a column had, in the table or in one that it is a view of."""
    while table is not None and not isinstance(table, Amounts):
        table = getattr(table, "whole", None)
    if table is None:
        return None
    return next((sign for at, sign in table.signs.items() if table.header[at] == name), None)
