"""Keep together the forecasts that overlapping windows make of one observation.

They share its surprise. Taken one by one, they would make an interval too narrow, and a fit would
be judged on truths that it learnt from.
"""

from dataclasses import replace

from evalkit.errors import counted, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Columns
from evalkit.reading.infer.groups import FEWEST_GROUPS, count_values
from evalkit.reading.infer.series import DATES_OF_ISSUE, first_of
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import HORIZON, OBSERVATION, SERIES, WHEN, Schema


def with_overlaps_grouped(
    job: JobRoles, schema: Schema, columns: Columns, needs: ReadRequirements
) -> tuple[Schema, list[Notice]]:
    """Group whole series if there are enough, as a repeated id would, and else each observation."""
    series, when = map(schema.role, (SERIES, WHEN))
    if not (needs.heeds_groups and when):
        return schema, []
    found = ((roles, first_of(roles.table, (*DATES_OF_ISSUE, HORIZON))) for roles in job.all)
    if (issue := next((roles.place(at) for roles, at in found if at is not None), None)) is None:
        return schema, []
    ask, key = job.evidence.ask, (series, when) if series else (when,)
    observations = ask(count_values, *key)
    if ask(count_values, *key, issue) == observations:
        return schema, []
    if time := job.playing("time")[:1]:
        message = (
            f"{Flag('--time', time[0].name)} parts the forecasts of one observation, so a gain "
            f"may look surer than it is. {Flag('--time', when.name)} keeps them together."
        )
        parted = ask(count_values, *key, *time) > observations
        return schema, [Notice("overlapping_forecasts", message)] if parted else []
    if schema.role("group") or schema.role("per"):
        return schema, []

    count = observations
    fitted_apart = needs.within_series and job.playing("series")
    if series and not fitted_apart and (named := ask(count_values, series)) >= FEWEST_GROUPS:
        key, count = (series,), named
    message = (
        f"Some observations were forecast more than once, so rows with one "
        f"{' and '.join(quoted(place.name) for place in key)} stay together in intervals, tests "
        f"and new folds: {counted(count, 'group')}."
    )
    roles, fold = {**schema.roles, OBSERVATION: key}, schema.role("fold")
    if fold and columns.fold is None and ask(count_values, *key, fold) > count:
        del roles["fold"]
        message += f" New folds replace {quoted(fold.name)}, which parts such rows."
    return replace(schema, roles=roles, group_inferred=True), [Notice("grouped_rows", message)]
