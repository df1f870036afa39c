"""Rows and cells that are no observations, and numbers that can be read in two ways."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from evalkit.doubts import Doubt
from evalkit.errors import InputError, listed
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.predictions import Array
from evalkit.reading.checks.totals import check_totals
from evalkit.reading.evidence import Field
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.schema import Key, Place
from evalkit.tables.amounts import currency_of
from evalkit.tables.arrow import any_of
from evalkit.tables.column import Column, ambiguous_number_problem
from evalkit.tables.names import BOM
from evalkit.tables.numbers import number_pattern

_POINT_GROUPS = r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}"


def check_cells(job: JobRoles, values: Sequence[Place]) -> list[Notice]:
    """Check the truth of every table, and the columns of predictions or features."""
    notices: list[Notice] = []
    for roles in job.all:
        named = (*roles.by_role.values(), *roles.slices.values(), *roles.extras.values())
        for at in (*roles.truth, *named):
            roles.table.refuse_twin(at)
        own = (place.position for place in values if place.table == roles.number)
        scored = [roles.field(at) for at in dict.fromkeys((*roles.truth, *own))]
        if scored:
            _refuse_repeated_header(roles, scored[0])
            notices += [*check_totals(roles, scored), *_check_points(scored)]
    _refuse_two_currencies([*job.truth, *map(job.field, values)] if job.truth else [])
    return notices


def _refuse_two_currencies(fields: Sequence[Field]) -> None:
    signs = {sign: field for field in fields if (sign := currency_of(field.table, field.name))}
    if len(signs) > 1:
        (ours, first), (theirs, other) = [*signs.items()][:2]
        raise InputError(
            f"{first.where} is in {ours}, and {other.where} in {theirs}. Convert them to one "
            "currency."
        )


def _refuse_repeated_header(roles: TableRoles, field: Field) -> None:
    if field.profile.words and roles.evidence.count(_is_own_name, field.place):
        # A class may be spelt like its column's name, so in a column of text a second cell of the
        # row must repeat its header too.
        named = (roles.place(at) for at, name in enumerate(roles.table.header[:3]) if name)
        others = [] if field.profile.numeric else [p for p in named if p != field.place]
        if others or field.profile.numeric:
            problem = "{} repeats the header, as when files are pasted together. Remove the line."
            field.refuse(problem, _is_own_name, *others[:1])


def _is_own_name(*columns: Column) -> Array:
    patterns = (f'(?i){BOM}?"?\\s*{any_of([column.name])}\\s*"?' for column in columns)
    return np.logical_and.reduce([*map(Column.matching, columns, patterns)])


def _check_points(scored: Sequence[Field]) -> Iterator[Notice]:
    """Between semicolons, 1.200 may be twelve hundred unless some cell settles it."""
    evidence, table = scored[0].evidence, scored[0].table
    if not table.semicolons or table.decimal:
        return
    pointed = [f for f in scored if evidence.count(Column.matching, f.place, _POINT_GROUPS)]
    if not pointed or any(evidence.count(_needs_point, field.place) for field in scored):
        return
    for field in pointed:
        # A number with no point, such as 950 beside 1.200, suggests that the point groups
        # thousands.
        if evidence.count(Column.matching, field.place, "[^.]*[0-9]"):
            field.refuse(ambiguous_number_problem(), Column.matching, _POINT_GROUPS)
    yield Doubt(
        "decimal_points",
        f"{table.name}: every point in {listed(field.name for field in pointed)} has three "
        "digits after it, so it may mark decimals or group thousands. Name the decimal mark with "
        f"{Flag('--decimal')}.",
        ways_out=[["--decimal", "."], ["--decimal", ","]],
    )


def _needs_point(column: Column) -> Array:
    return column.matching(number_pattern(".")) & ~column.matching(number_pattern(","))


def refuse_stray_words(fields: Sequence[Field], vouched: Iterable[Key], way_out: str) -> None:
    """Refuse words among numeric labels that seem to be slips, unless they are `vouched` for.

    A word seems a slip if it is an error value such as #DIV/0!, or if only one row has any.
    """
    if not fields[0].profile.numeric:
        return
    found = {key for field in fields for key in field.labels if isinstance(key, str)}
    if not (words := tuple(sorted(found - {*vouched}))):
        return
    # Words in just one row are a typing slip, or a row of units.
    lone = fields[0].evidence.count(_has_any, words, *(field.place for field in fields)) == 1
    odd_labels = words if lone else [word for word in words if _is_error_value(word)]
    for field in fields if odd_labels else ():
        field.refuse_labels(
            f"{{}} is not a number, as the other labels are. {way_out}", *odd_labels
        )


def _is_error_value(word: str) -> bool:
    """Whether a word is ?, -, #DIV/0! or the like."""
    return bool(re.fullmatch(r"(?i)\W+|#[\w/]+[!?]|[+-]?inf(inity)?", word))


def _has_any(words: Sequence[Key], *columns: Column) -> Array:
    return np.logical_or.reduce([column.has_label(*words) for column in columns])
