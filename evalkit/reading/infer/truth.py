"""Find the truth."""

from collections.abc import Sequence

from evalkit.errors import InputError
from evalkit.options import Columns, each
from evalkit.reading.sheets import Sheet
from evalkit.tables.names import looks_like_id, name_key


def assign_truth(sheets: Sequence[Sheet], columns: Columns) -> Sheet:
    """Mark the truth in every table that has all of it. Returns the first of those."""
    failure = None
    for sheet in sheets:
        if each(columns.y_true):
            try:
                sheet.truth = sheet.table.select(each(columns.y_true), "--y-true", sheet.reserved)
            except InputError as error:
                failure = failure or error
        elif (at := sheet.table.find("y_true", as_typed=False)) is not None:
            sheet.truth = [at]
    first = sheets[0]
    if columns.truth is not None and not each(columns.y_true) and not first.truth:
        name = _solution_column(first, sheets[1])
        for sheet in sheets if name else ():
            sheet.truth = [] if (at := sheet.table.find(name)) is None else [at]
    candidates = [first] if columns.truth is not None else sheets
    anchor = next((sheet for sheet in candidates if sheet.truth), None)
    if anchor is None:
        way_out = "Name the truth column with --y-true, or its file with --truth."
        if sum(name_key(name).startswith("y_true_") for name in first.table.header) > 1:
            way_out = "For a truth column a label, pass --y-true 'y_true_*'."
        raise failure or first.table.lacks("y_true", "for the truth", way_out)
    return anchor


def _solution_column(solution: Sheet, submission: Sheet) -> str:
    """A solution's one column besides the id, or else the one that a submission fills, or ''."""

    def filled(sheet: Sheet) -> list[str]:
        names = [sheet.table.header[at] for at in sheet.free]
        return [name for name in names if not looks_like_id(name)] or names

    own, submitted = filled(solution), filled(submission)
    if len(own) > 1 and len(submitted) == 1:
        own = [name for name in own if name_key(name) == name_key(submitted[0])]
    return own[0] if len(own) == 1 else ""
