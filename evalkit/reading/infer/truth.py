"""Find the truth."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from evalkit.doubts import refuse_doubts
from evalkit.errors import InputError
from evalkit.flags import Flag
from evalkit.options import Columns, each
from evalkit.predictions import MULTILABEL, RANKING
from evalkit.reading.checks.totals import check_totals
from evalkit.reading.evidence import Evidence
from evalkit.reading.infer.column_names import is_harness_log, read_name
from evalkit.reading.infer.relations import COLUMNS_TO_TRY
from evalkit.reading.infer.roles import check_na_columns
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.tables.names import looks_like_id, name_key


class HarnessLog(InputError):
    """A refusal for a job that needs a truth. `score` and `compare` read the values instead."""

    evidence: Evidence | None = None


def _refuse_harness_log(job: JobRoles, columns: Columns) -> None:
    """A log's `target` is no truth of any column, unless the user names that column."""
    logs = [roles.table for roles in job.all if is_harness_log(roles.table.header)]
    if logs and not (each(columns.y_pred) or each(columns.proba)):
        refusal = HarnessLog(
            f"{logs[0].name} is a log of lm-evaluation-harness. It has a value for each example, "
            "and no predictions to fit on. `evalkit score` and `evalkit compare` read it."
        )
        refusal.evidence = job.evidence
        raise refusal


def with_truth(job: JobRoles, columns: Columns, needs: ReadRequirements) -> JobRoles:
    """Mark the truth in every table that has all of it. The first of those is the anchor."""
    check_na_columns(job)
    if needs.values:
        return job
    _refuse_harness_log(job, columns)
    tables = job.all
    candidates = tables[:1] if columns.truth is not None else tables
    failure = mark_named_truth(tables, columns)
    named = failure or any(roles.truth for roles in candidates)
    if not named and (found := _find_name(tables, candidates, columns, needs)):
        name, reason = found
        for roles in tables:
            at = roles.table.find(name)
            roles.truth, roles.truth_reason = [] if at is None else [at], reason
    if anchor := next((roles for roles in candidates if roles.truth), None):
        return JobRoles(anchor, tables[columns.truth is not None :])
    from evalkit.reading.infer.truth_guess import no_truth

    if not failure:
        _refuse_totals(tables[0])
    raise failure or no_truth(tables, columns, needs)


def _refuse_totals(roles: TableRoles) -> None:
    """A row of totals hides which columns predict which, so it is the fault to name."""
    fields = map(roles.field, roles.free[:COLUMNS_TO_TRY])
    if figures := [field for field in fields if field.preview.fractional]:
        refuse_doubts(check_totals(roles, figures), roles.table.layout.accept)


def mark_named_truth(tables: Sequence[TableRoles], columns: Columns) -> InputError | None:
    """Mark what --y-true names, or else y_true. Returns the error of a table that lacks it."""
    failure = None
    for roles in tables:
        if each(columns.y_true):
            try:
                roles.truth = roles.table.select(each(columns.y_true), "--y-true", roles.reserved)
                roles.truth_reason = f"named by {Flag('--y-true')}"
            except InputError as error:
                failure = failure or error
        elif (at := roles.table.find("y_true", as_typed=False)) is not None:
            roles.truth, roles.truth_reason = [at], "called y_true"
    return failure


def _find_name(
    tables: Sequence[TableRoles],
    candidates: Sequence[TableRoles],
    columns: Columns,
    needs: ReadRequirements,
) -> tuple[str, str] | None:
    """The truth's name, and the reason for it."""
    if columns.truth is not None and (name := _solution_column(tables[0], tables[1])):
        return name, "the truth file's column that the predictions are for"
    if any(map(_is_nixtla_table, candidates)):
        return "y", "called y, beside unique_id and ds"
    for roles in candidates:
        # The search is tried on the first rows, so that one pass fetches all that it will ask for.
        first_rows = Rows.first_of(roles.evidence)
        with suppress(InputError):
            _search(replace(roles, evidence=first_rows), columns, needs)
        roles.evidence.prefetch(roles.number, first_rows.asked(roles.number))
        if found := _search(roles, columns, needs):
            return found
    return None


def _is_nixtla_table(roles: TableRoles) -> bool:
    """There `y` is the truth however poor the forecasts, unless another column claims to be."""
    header = roles.table.header
    return (
        {"unique_id", "ds"} <= {*map(name_key, header)}
        and roles.table.find("y", as_typed=False) in roles.free
        and not any(read_name(name).kind == "truth" for name in header)
    )


def _search(roles: TableRoles, columns: Columns, needs: ReadRequirements) -> tuple[str, str] | None:
    from evalkit.reading.infer.truth_guess import TruthSearch, several_truths

    ranks = any(metric.needs == "ranking" for metric in needs.metrics)
    search = TruthSearch(
        roles, columns, bool(ranks or needs.query or columns.task in (RANKING, MULTILABEL))
    )
    rivals, reason = search.best()
    if len(rivals) > 1:
        raise several_truths(search, rivals, columns)
    if rivals and (columns.truth is not None or search.finds_models_for(rivals[0])):
        return rivals[0].name, reason
    return None


def _solution_column(solution: TableRoles, submission: TableRoles) -> str:
    """A solution's one column besides the id, or else the one that a submission fills, or ''."""

    def filled(roles: TableRoles) -> list[str]:
        names = [roles.table.header[at] for at in roles.free]
        return [name for name in names if not looks_like_id(name)] or names

    own, submitted = filled(solution), filled(submission)
    if len(own) > 1 and len(submitted) == 1:
        own = [name for name in own if name_key(name) == name_key(submitted[0])]
    return own[0] if len(own) == 1 else ""
