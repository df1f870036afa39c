"""Keep together the forecasts that overlapping windows make of one observation.

They share its surprise. Taken one by one, they would make an interval too narrow, and a fit would
be judged on truths that it learnt from.
"""

from dataclasses import replace

from evalkit.doubts import Doubt
from evalkit.errors import counted, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Columns
from evalkit.reading.evidence import Field
from evalkit.reading.infer.groups import FEWEST_GROUPS, count_values
from evalkit.reading.infer.series import DATES_OF_ISSUE, first_of, time_column
from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles
from evalkit.schema import HORIZON, OBSERVATION, SERIES, TRUTH_TIME, WHEN, Place, Schema
from evalkit.stats.time_blocks import FEWEST_BLOCKS
from evalkit.tables.column import Column
from evalkit.tables.names import name_key


def with_overlaps_grouped(
    job: JobRoles, schema: Schema, columns: Columns, needs: ReadRequirements
) -> tuple[Schema, list[Notice]]:
    """Group whole series if there are enough, as a repeated id would, and else each observation."""
    if not needs.heeds_groups:
        return schema, []
    found = ((roles, first_of(roles.table, (*DATES_OF_ISSUE, HORIZON))) for roles in job.all)
    if (issue := next((roles.place(at) for roles, at in found if at is not None), None)) is None:
        return schema, []
    series, when = schema.role(SERIES), schema.role(WHEN) or _time_beside(job, issue)
    if when is None:
        return schema, []
    ask, key = job.evidence.ask, (series, when) if series else (when,)
    observations = ask(count_values, *key)
    if ask(count_values, *key, issue) == observations:
        return schema, []
    for role in ("per", "group"):
        place = schema.role(role) if getattr(columns, role) else None
        # Where no series is known, a column such as `store` may be the series itself.
        suspect = place and (series or name_key(place.name) in (*DATES_OF_ISSUE, HORIZON))
        if place and suspect and ask(count_values, *key, place) > observations:
            return schema, [_parted_by(Flag(f"--{role}", place.name), when)]
    time = job.playing("time")[:1]
    if time and ask(count_values, *key, *time) > observations:
        return _with_truth_time(job, schema, when, time[0], needs)
    # Resamples draw whole times, but a fit's go by rows unless there are groups.
    if time and not needs.fitting:
        return schema, []
    if schema.role("group") or schema.role("per"):
        return schema, []

    count = observations
    fitted_apart = time or (needs.within_series and job.playing("series"))
    if series and not fitted_apart and (named := ask(count_values, series)) >= FEWEST_GROUPS:
        key, count = (series,), named
    message = (
        f"Some observations were forecast more than once, so rows with one "
        f"{' and '.join(quoted(place.name) for place in key)} stay together in intervals, tests "
        f"and new folds: {counted(count, 'group')}."
    )
    roles, fold = {**schema.roles, OBSERVATION: key}, schema.role("fold")
    if fold and not time and columns.fold is None and ask(count_values, *key, fold) > count:
        del roles["fold"]
        message += f" New folds replace {quoted(fold.name)}, which parts such rows."
    return replace(schema, roles=roles, group_inferred=True), [Notice("grouped_rows", message)]


def _parted_by(option: Flag, when: Place) -> Doubt:
    return Doubt(
        "overlapping_forecasts",
        f"The groups of {option} share observations, so intervals, tests and folds would take "
        "the same luck for new evidence. Leave it out, and the forecasts of each observation "
        "stay together.",
        [["--group", when.name]] if option.name == "--group" else [],
    )


def _time_beside(job: JobRoles, issue: Place) -> Place | None:
    """The time that rows forecast, in a table whose names do not say that it holds forecasts.

    The cells must bear it out, as an `origin` may be an airport or the number of a country.
    """
    roles = next(roles for roles in job.all if roles.number == issue.table)
    if (at := time_column(roles)) is None or at in (issue.position, *roles.truth):
        return None
    when, issued = roles.field(at), job.field(issue)
    if name_key(issue.name) == HORIZON:
        alike = _holds_dates(when)
    elif when.profile.numeric and issued.profile.numeric:
        alike = issued.profile.low <= when.profile.low <= issued.profile.high + 1
    else:
        alike = _holds_dates(when) and _holds_dates(issued)
    # A month that was worked out from the cutoff is no time of its own.
    ask = job.evidence.ask
    is_own = alike and ask(count_values, when.place, issue) > ask(count_values, issue)
    return when.place if is_own else None


def _holds_dates(field: Field) -> bool:
    with_digits = field.evidence.count(Column.matching, field.place, r".*\d\D+\d.*|\D+\d{4}")
    return not field.profile.numeric and with_digits == field.profile.words


def _with_truth_time(
    job: JobRoles, schema: Schema, when: Place, cutoff: Place, needs: ReadRequirements
) -> tuple[Schema, list[Notice]]:
    """--time goes by cutoff, so resamples and folds must also know which time a row forecasts."""
    ask, flag = job.evidence.ask, Flag("--time", cutoff.name)
    window = ask(count_values, when, cutoff) / ask(count_values, cutoff)
    schema = replace(schema, roles={**schema.roles, TRUTH_TIME: (when,)})
    blocks = int(ask(count_values, when) / window)
    if not needs.fitting and blocks < FEWEST_BLOCKS:
        message = (
            f"The windows of {flag} overlap, so only blocks of time a window long are "
            f"independent. The backtest has {counted(blocks, 'block')}, and under {FEWEST_BLOCKS} "
            f"can tell no models apart. {Flag('--time', when.name)} keeps each observation's "
            "forecasts together, and takes different times as independent."
        )
        return schema, [Doubt("overlapping_forecasts", message, [["--time", when.name]])]
    message = (
        f"The windows of {quoted(cutoff.name)} overlap, so intervals and tests draw blocks of "
        f"{quoted(when.name)} that are at least a window long."
    )
    if needs.fitting:
        message += " No fold's fit learns from a time that the fold forecasts."
    return schema, [Notice("grouped_rows", message)]
