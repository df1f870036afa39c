"""Find the predictions that were saved as a program prints them, and not as bare values."""

import re

from evalkit.options import Columns
from evalkit.reading.infer.conventions import NEVER_MODELS, read_name
from evalkit.reading.infer.relations import COLUMNS_TO_TRY
from evalkit.tables.names import name_key
from evalkit.tables.numbers import rough_numbers
from evalkit.tables.table import Table
from evalkit.tables.unwrapped import Unwrapped, Wrapping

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
    stated = columns.y_true or columns.truth is not None or "y_true" in map(name_key, table.header)
    chosen = columns.y_pred or columns.proba or "y_pred" in (table.header[at] for at in found)
    # Beside a stated truth, columns of bare scores are the models unless something says otherwise.
    if not found or (stated and not chosen and _has_scores(table)):
        return table
    return Unwrapped(table, found)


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
        return _NUMBERED_LABEL if columns.truth is None and _has_numbered_truth(table) else None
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


def _has_numbered_truth(table: Table) -> bool:
    """Whether a truth has numbers, and none has words that a prediction could match as it is."""
    named = (at for at, name in enumerate(table.header) if read_name(name).kind in _TRUTHS)
    return {table.preview(at).numeric for at in named} == {True}


def _has_scores(table: Table) -> bool:
    """Whether some column has numbers that are neither the truth, a role nor predicted labels."""
    for at, name in enumerate(table.header):
        kind, preview = read_name(name).kind, table.preview(at)
        labels = kind == "prediction" and preview.whole
        spared = labels or kind in _TRUTHS or name_key(name) in ("", *NEVER_MODELS)
        if preview.numeric and not spared:
            return True
    return False
