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
from evalkit.reading.infer.roles import check_na_columns
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.tables.names import looks_like_id, name_key


def with_truth(job: JobRoles, columns: Columns, needs: ReadRequirements) -> JobRoles:
    """Mark the truth in every table that has all of it. The first of those is the anchor."""
    check_na_columns(job)
    tables, first = job.all, job.anchor
    failure = mark_named_truth(tables, columns)
    if columns.truth is not None and not each(columns.y_true) and not first.truth:
        name = _solution_column(first, tables[1])
        for roles in tables if name else ():
            roles.truth = [] if (at := roles.table.find(name)) is None else [at]
    candidates = [first] if columns.truth is not None else tables
    if not (failure or any(roles.truth for roles in candidates)):
        _assign_guess(tables, candidates, columns, needs)
    anchor = next((roles for roles in candidates if roles.truth), None)
    if anchor is None:
        raise failure or _no_truth(tables, columns)
    return JobRoles(anchor, tables[columns.truth is not None :])


def mark_named_truth(tables: Sequence[TableRoles], columns: Columns) -> InputError | None:
    """Mark what --y-true names, or else y_true. Returns the error of a table that lacks it."""
    failure = None
    for roles in tables:
        if each(columns.y_true):
            try:
                roles.truth = roles.table.select(each(columns.y_true), "--y-true", roles.reserved)
            except InputError as error:
                failure = failure or error
        elif (at := roles.table.find("y_true", as_typed=False)) is not None:
            roles.truth = [at]
    return failure


def _no_truth(tables: Sequence[TableRoles], columns: Columns) -> InputError:
    from evalkit.reading.infer.truth_advice import flags_for_each, prediction_flags
    from evalkit.reading.infer.truth_guess import (
        likely_truth,
        named_by_predictions,
        spelt_otherwise,
    )

    roles = tables[0]
    if roles.table.fixed_roles and "y_pred" in roles.table.header:
        return InputError(
            f"{roles.table.name} is a run, which holds no truth. Name its judgements with --truth.",
            [["--truth", "FILE"]],
        )
    way_out = "Name the truth column with --y-true, or its file with --truth."
    flags = ["--y-true", "COLUMN"]
    if sum(name_key(name).startswith("y_true_") for name in roles.table.header) > 1:
        way_out = "For a truth column a label, pass --y-true 'y_true_*'."
        flags = ["--y-true", "y_true_*"]
    elif columns.truth is not None and (named := named_by_predictions(roles, tables[1])):
        names = [field.name for field in named]
        way_out = f"The predictions are named after {listed(names)}. If that is the truth:"
        flags = ["--y-true", ",".join(names)]
    elif likely := likely_truth(roles, columns):
        way_out += f" The predictions follow {quoted(likely.name)}. If that is the truth:"
        (flags,) = flags_for_each(roles, [likely], columns)
    elif pair := spelt_otherwise(roles, columns):
        ours, theirs = (f"{quoted(f.name)} has {listed(_spellings(f), 3)}" for f in pair)
        way_out += f" {ours}, but {theirs}. If those are the two, spell their classes alike."
    elif not (columns.y_pred or columns.proba or columns.truth is not None):
        named = [f for f in map(roles.field, roles.free) if read_name(f.name).predicts]
        flags += prediction_flags(roles, [f for f in named if not read_name(f.name).qualified])
    predictions = [name for name in roles.table.header if read_name(name).predicts]
    lacking = roles.table.lacks("y_true", "for the truth", way_out, never=predictions)
    return InputError(str(lacking), [flags])


def _spellings(field: Field) -> list[str]:
    return sorted(texts[0] for texts in field.labels.values())


def _assign_guess(
    tables: Sequence[TableRoles],
    candidates: Sequence[TableRoles],
    columns: Columns,
    needs: ReadRequirements,
) -> None:
    from evalkit.reading.infer.truth_guess import guess_truth

    ranks = any(metric.needs == "ranking" for metric in needs.metrics)
    of_ranking = bool(ranks or needs.query or columns.task in (RANKING, MULTILABEL))
    for roles, name in product(tables, MORE_FOLDS if columns.fold is None else ()):
        if (at := roles.table.find(name, as_typed=False)) is not None:
            roles.by_role.setdefault("fold", at)
    for roles in candidates:
        # The guess is tried on the first rows, so that one pass fetches all that it will ask for.
        first_rows = Rows.first_of(roles.evidence)
        with suppress(InputError):
            guess_truth(replace(roles, evidence=first_rows), columns, of_ranking)
        roles.evidence.prefetch(roles.number, first_rows.asked(roles.number))
        if (found := guess_truth(roles, columns, of_ranking)) is not None:
            for other in tables:
                own = other.table.find(roles.table.header[found])
                other.truth, other.truth_guessed = [] if own is None else [own], True
            return


def _solution_column(solution: TableRoles, submission: TableRoles) -> str:
    """A solution's one column besides the id, or else the one that a submission fills, or ''."""

    def filled(roles: TableRoles) -> list[str]:
        names = [roles.table.header[at] for at in roles.free]
        return [name for name in names if not looks_like_id(name)] or names

    own, submitted = filled(solution), filled(submission)
    if len(own) > 1 and len(submitted) == 1:
        own = [name for name in own if name_key(name) == name_key(submitted[0])]
    return own[0] if len(own) == 1 else ""
