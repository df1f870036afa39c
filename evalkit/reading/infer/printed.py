"""Find the predictions that were saved as a program prints them, and not as bare values."""

import re
from collections import Counter

import numpy as np

from evalkit.options import Columns, each, split_names
from evalkit.predictions import softmax
from evalkit.reading.infer.column_names import read_name
from evalkit.reading.infer.relations import COLUMNS_TO_TRY
from evalkit.tables.amounts import as_amounts
from evalkit.tables.names import name_key
from evalkit.tables.table import Table
from evalkit.tables.views import Unwrapped, Wrapping

_BRACKETS = Wrapping(r",\s*\w+=.*|[A-Za-z][\w.]*\(|[\[\](),]")
"""Lists, arrays, Spark's vectors and tensors, with any `dtype=` or `device=` after the values."""
_PERCENT = Wrapping(r"\s*%", "e-2")
_NUMBERED_LABEL = Wrapping("LABEL_")
"""Hugging Face calls a class so when the model has no names for its classes."""

_OUTPUT = re.compile(r"(.*_)?outputs?|arr_\d+|log_?probs?")
_TRUTHS = ("truth", "weak truth")


def unwrapped(table: Table, columns: Columns, of_classes: bool = False) -> Table:
    """The table itself, unless the name and the first cells of some column call for more.

    With `of_classes`, a cell such as `$5.00` is a label and no amount.
    """
    if table.given_models or table.fixed_roles or table.positional:
        return table
    table = table if of_classes else _without_currency(table, columns)
    header = enumerate(table.header)
    named = [at for at, name in header if read_name(name).kind or _may_list_scores(name, columns)]
    named = named[:COLUMNS_TO_TRY]
    found = {at: wrapping for at in named if (wrapping := _wrapping(table, at, columns))}
    raw = [at for at, wrapping in found.items() if wrapping.width > 1 and not wrapping.shares]
    for at in () if _flagged(columns) else raw:
        if any(_lists_items(table, other, found[at].width) for other in {*named} - found.keys()):
            del found[at]
        elif twins := [o for o in found if found[o].shares and _is_softmax(table, o, at)]:
            # They are one model, and the logits keep what tiny probabilities have lost.
            del found[twins[0]]
    return Unwrapped(table, found) if found else table


def _without_currency(table: Table, columns: Columns) -> Table:
    """Only columns that may be scored are read so: a feature may well mix currencies."""
    given = _flagged(columns) | {*map(name_key, split_names(columns.y_true))}
    given |= {name_key(str(columns.weight))} if columns.weight is not None else set()
    names = [*map(read_name, table.header[:COLUMNS_TO_TRY])]
    in_use = [
        at
        for at, name in enumerate(names)
        if name.kind or name.names_method or name_key(table.header[at]) in given
    ]
    found = as_amounts(table, in_use)
    has_truth = columns.y_true is not None or any(name.kind in _TRUTHS for name in names)
    # Beside predicted amounts, the truth may have any name.
    return found if has_truth or found is table else as_amounts(table, range(len(names)))


def _flagged(columns: Columns) -> set[str]:
    return {*map(name_key, (*split_names(columns.y_pred), *split_names(columns.proba)))}


def _may_list_scores(name: str, columns: Columns) -> bool:
    read, key = read_name(name), name_key(name)
    named = read.predicts or read.names_method or bool(_OUTPUT.fullmatch(key))
    return named or key in _flagged(columns)


def _lists_items(table: Table, at: int, width: int) -> bool:
    """Whether a column predicts as many items as a list has scores, which are then theirs."""
    if not (read_name(table.header[at]).predicts and table.preview(at).wordy):
        return False
    return all(len(_BRACKETS.values_in(cell)) == width for cell in table.preview(at).cells if cell)


def _is_softmax(table: Table, shares: int, logits: int) -> bool:
    pairs = zip(table.preview(shares).cells, table.preview(logits).cells, strict=True)
    both = [[*map(_BRACKETS.values_in, pair)] for pair in pairs if all(pair)]
    try:
        given, raw = np.array(both, float).transpose(1, 0, 2)
    except ValueError:
        return False
    with np.errstate(invalid="ignore"):
        return np.allclose(given, softmax(raw), rtol=0, atol=2e-3)


def _wrapping(table: Table, at: int, columns: Columns) -> Wrapping | None:
    name = read_name(table.header[at])
    if name.qualified or not table.preview(at).wordy:
        return None
    cells = [cell for cell in table.preview(at).cells if cell]
    if not re.search(r"[\[(%_]|\d -?\d", cells[0]):
        return None
    if all(cell.endswith("%") for cell in cells):
        return _PERCENT if name.kind == "probability" else None
    if all(re.fullmatch(r"LABEL_\d+", cell) for cell in cells):
        numbered = columns.truth is None and _has_numbered_truth(table, at, columns)
        return _NUMBERED_LABEL if numbered else None
    lists = [_BRACKETS.values_in(cell) for cell in cells]
    # A few lists of another length are faults, which are refused at their rows.
    ((width, count),) = Counter(map(len, lists)).most_common(1)
    if count < (0.9 if width > 1 else 1) * len(lists):
        return None
    lists = [[item.replace("None", "nan") for item in own] for own in lists if len(own) == width]
    try:
        numbers = np.array(lists, float)
    except ValueError:
        return None
    # Whole numbers are ranked items or a row's labels.
    if not (numbers[np.isfinite(numbers)] % 1).any():
        return None
    if width == 1:
        return _BRACKETS
    if not _may_list_scores(table.header[at], columns):
        return None
    shares = not (abs(numbers.clip(-1, 2).sum(axis=1) - 1) >= 0.02).any()
    return _BRACKETS._replace(width=width, shares=shares)


def _has_numbered_truth(table: Table, labels: int, columns: Columns) -> bool:
    """Whether some other column may be the truth, and all that may be have numbers."""
    flagged = [at for name in each(columns.y_true) if (at := table.find(str(name))) is not None]
    kinds = {at: read_name(name).kind for at, name in enumerate(table.header) if at != labels}
    named = ([at for at, found in kinds.items() if found == kind] for kind in _TRUTHS)
    return {table.preview(at).numeric for at in flagged or next(filter(None, named), [])} == {True}
