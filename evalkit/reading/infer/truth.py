"""Find the truth."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

from evalkit.errors import InputError, listed, quoted
from evalkit.options import Columns, each
from evalkit.predictions import MULTILABEL, RANKING
from evalkit.reading.evidence import Field
from evalkit.reading.infer.conventions import MORE_FOLDS, read_name
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.reading.sheets import Sheet
from evalkit.tables.names import looks_like_id, name_key


def assign_truth(sheets: Sequence[Sheet], columns: Columns, needs: ReadRequirements) -> Sheet:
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
    if not (failure or needs.features or any(sheet.truth for sheet in candidates)):
        _assign_guess(sheets, candidates, columns, needs)
    anchor = next((sheet for sheet in candidates if sheet.truth), None)
    if anchor is None:
        raise failure or _no_truth(sheets, columns, needs)
    return anchor


def _no_truth(sheets: Sequence[Sheet], columns: Columns, needs: ReadRequirements) -> InputError:
    from evalkit.reading.infer.truth_advice import flags_for_each, prediction_flags
    from evalkit.reading.infer.truth_guess import (
        likely_truth,
        named_by_predictions,
        spelt_otherwise,
    )

    sheet = sheets[0]
    if sheet.table.fixed_roles and "y_pred" in sheet.table.header:
        return InputError(
            f"{sheet.table.name} is a run, which holds no truth. Name its judgements with --truth.",
            [["--truth", "FILE"]],
        )
    way_out = "Name the truth column with --y-true, or its file with --truth."
    flags = ["--y-true", "COLUMN"]
    if sum(name_key(name).startswith("y_true_") for name in sheet.table.header) > 1:
        way_out = "For a truth column a label, pass --y-true 'y_true_*'."
        flags = ["--y-true", "y_true_*"]
    elif columns.truth is not None and (named := named_by_predictions(sheet, sheets[1])):
        names = [field.name for field in named]
        way_out = f"The predictions are named after {listed(names)}. If that is the truth:"
        flags = ["--y-true", ",".join(names)]
    elif not needs.features and (likely := likely_truth(sheet, columns)):
        way_out += f" The predictions follow {quoted(likely.name)}. If that is the truth:"
        (flags,) = flags_for_each(sheet, [likely], columns)
    elif not needs.features and (pair := spelt_otherwise(sheet, columns)):
        ours, theirs = (f"{quoted(f.name)} has {listed(_spellings(f), 3)}" for f in pair)
        way_out += f" {ours}, but {theirs}. If those are the two, spell their classes alike."
    elif not (needs.features or columns.y_pred or columns.proba or columns.truth is not None):
        named = [f for f in map(sheet.field, sheet.free) if read_name(f.name).predicts]
        flags += prediction_flags(sheet, [f for f in named if not read_name(f.name).qualified])
    predictions = [name for name in sheet.table.header if read_name(name).predicts]
    lacking = sheet.table.lacks("y_true", "for the truth", way_out, never=predictions)
    return InputError(str(lacking), [flags])


def _spellings(field: Field) -> list[str]:
    return sorted(texts[0] for texts in field.labels.values())


def _assign_guess(
    sheets: Sequence[Sheet], candidates: Sequence[Sheet], columns: Columns, needs: ReadRequirements
) -> None:
    from evalkit.reading.infer.truth_guess import guess_truth

    ranks = any(metric.needs == "ranking" for metric in needs.metrics)
    of_ranking = bool(ranks or needs.query or columns.task in (RANKING, MULTILABEL))
    for sheet, name in product(sheets, MORE_FOLDS if columns.fold is None else ()):
        if (at := sheet.table.find(name, as_typed=False)) is not None:
            sheet.roles.setdefault("fold", at)
    for sheet in candidates:
        # The guess is tried on the first rows, so that one pass fetches all that it will ask for.
        first_rows = Rows.first_of(sheet.evidence)
        with suppress(InputError):
            guess_truth(replace(sheet, evidence=first_rows), columns, of_ranking)
        sheet.evidence.prefetch(sheet.number, first_rows.asked(sheet.number))
        if (found := guess_truth(sheet, columns, of_ranking)) is not None:
            for each_sheet in sheets:
                own = each_sheet.table.find(sheet.table.header[found])
                each_sheet.truth, each_sheet.truth_guessed = [] if own is None else [own], True
            return


def _solution_column(solution: Sheet, submission: Sheet) -> str:
    """A solution's one column besides the id, or else the one that a submission fills, or ''."""

    def filled(sheet: Sheet) -> list[str]:
        names = [sheet.table.header[at] for at in sheet.free]
        return [name for name in names if not looks_like_id(name)] or names

    own, submitted = filled(solution), filled(submission)
    if len(own) > 1 and len(submitted) == 1:
        own = [name for name in own if name_key(name) == name_key(submitted[0])]
    return own[0] if len(own) == 1 else ""
