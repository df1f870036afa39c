"""Find the predictions that were saved as a program prints them, and not as bare values."""

import re

from evalkit.options import Columns, each
from evalkit.reading.infer.column_names import read_name
from evalkit.reading.infer.relations import COLUMNS_TO_TRY
from evalkit.tables.numbers import rough_numbers
from evalkit.tables.table import Table
from evalkit.tables.views import Unwrapped, Wrapping

_BRACKETS = Wrapping(r",\s*\w+=.*|[A-Za-z][\w.]*\(|[\[\](),]")
"""Lists, arrays, Spark's vectors and tensors, with any `dtype=` or `device=` after the values."""
_PERCENT = Wrapping(r"\s*%", "e-2")
_NUMBERED_LABEL = Wrapping("LABEL_")
"""Hugging Face calls a class so when the model has no names for its classes."""

_TRUTHS = ("truth", "weak truth")


def unwrapped(table: Table, columns: Columns) -> Table:
    """The table itself, unless the name and the first cells of some column call for more."""
    if table.given_models or table.fixed_roles or table.positional:
        return table
    named = [at for at, name in enumerate(table.header) if read_name(name).kind][:COLUMNS_TO_TRY]
    found = {at: wrapping for at in named if (wrapping := _wrapping(table, at, columns))}
    return Unwrapped(table, found) if found else table


def _wrapping(table: Table, at: int, columns: Columns) -> Wrapping | None:
    name = read_name(table.header[at])
    if name.qualified or not table.preview(at).wordy:
        return None
    cells = [cell for cell in table.preview(at).cells if cell]
    if not re.search(r"[\[(%_]|\d \d", cells[0]):
        return None
    if all(cell.endswith("%") for cell in cells):
        return _PERCENT if name.kind == "probability" else None
    if all(re.fullmatch(r"LABEL_\d+", cell) for cell in cells):
        numbered = columns.truth is None and _has_numbered_truth(table, at, columns)
        return _NUMBERED_LABEL if numbered else None
    lists = [_BRACKETS.values_in(cell) for cell in cells]
    numbers = rough_numbers([item for items in lists for item in items], ".")
    if None in numbers.values() or len({*map(len, lists)}) > 1:
        return None
    # Whole numbers are ranked items or a row's labels.
    if not any(number and number % 1 for number in numbers.values()):
        return None
    if len(lists[0]) == 1:
        return _BRACKETS
    shares = all(abs(sum(numbers[item] or 0 for item in items) - 1) < 0.02 for items in lists)
    return _BRACKETS._replace(width=len(lists[0])) if shares and name.predicts else None


def _has_numbered_truth(table: Table, labels: int, columns: Columns) -> bool:
    """Whether some other column may be the truth, and all that may be have numbers."""
    flagged = [at for name in each(columns.y_true) if (at := table.find(str(name))) is not None]
    kinds = {at: read_name(name).kind for at, name in enumerate(table.header) if at != labels}
    named = ([at for at, found in kinds.items() if found == kind] for kind in _TRUTHS)
    return {table.preview(at).numeric for at in flagged or next(filter(None, named), [])} == {True}
