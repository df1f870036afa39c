"""Find the columns that say which series a row belongs to, and for when it was forecast."""

from collections.abc import Iterable, Sequence

from evalkit.flags import Flag
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.schema import CUTOFF, HORIZON, SERIES, WHEN, Place
from evalkit.tables.names import name_key
from evalkit.tables.table import Table

SERIES_NAMES = ("unique_id", "item_id")
TIME_NAMES = (
    *("ds", "timestamp", "target_end_date", "target_date", "date", "datetime", "time", "period"),
    *("hour", "day", "week", "month", "quarter", "year", "t"),
)
CUTOFF_NAMES = ("cutoff", "cutoff_date", "origin", "origin_date", "forecast_origin")
DATES_OF_ISSUE = (*CUTOFF_NAMES, "reference_date", "forecast_date")
_SIGNS_OF_FORECASTS = {*SERIES_NAMES, "target_end_date", "ds"}


def first_of(table: Table, names: Iterable[str]) -> int | None:
    found = (table.find(name, as_typed=False) for name in names)
    return next((at for at in found if at is not None), None)


def series_column(roles: TableRoles) -> int | None:
    of_hub = first_of(roles.table, ["target_end_date"]) is not None
    usual = (*SERIES_NAMES, "location") if of_hub else SERIES_NAMES
    return roles.by_role.get("series", first_of(roles.table, usual))


def time_column(roles: TableRoles) -> int | None:
    """--time may go by cutoff or by month, and neither is the time that a forecast is for."""
    table, named = roles.table, roles.by_role.get("time")
    of_issue = named is None or name_key(table.header[named]) in DATES_OF_ISSUE
    usual = first_of(table, TIME_NAMES if of_issue else ("ds", "target_end_date"))
    return named if usual is None else usual


def forecast_columns(roles: TableRoles, needs: ReadRequirements) -> dict[str, int]:
    """The series, time and cutoff that the table has, if it is one of forecasts.

    They take no part away from a column: a usual series may still be a feature or a slice.
    """
    table = roles.table
    asked = "series" in roles.by_role or needs.history or HORIZON in map(name_key, needs.by)
    if not asked and _SIGNS_OF_FORECASTS.isdisjoint(map(name_key, table.header)):
        return {}
    found = {
        SERIES: series_column(roles),
        WHEN: time_column(roles),
        CUTOFF: first_of(table, CUTOFF_NAMES),
    }
    columns = {role: at for role, at in found.items() if at is not None and at not in roles.truth}
    # Ratings have items and timestamps too.
    dated_series = {SERIES, WHEN} <= columns.keys() and first_of(table, ["user_id"]) is None
    usual = dated_series or first_of(table, ["ds"]) is not None
    return columns if asked or (usual and not needs.query) else {}


def has_dated_series(roles: TableRoles) -> bool:
    """Whether a series and a time name the rows, so that the series alone is no id."""
    return {SERIES, WHEN} <= forecast_columns(roles, ReadRequirements()).keys()


def counts_horizons(tables: Sequence[TableRoles], name: str, needs: ReadRequirements) -> bool:
    """Whether --by means the steps after the cutoff by this name, for want of such a column."""
    if name_key(name) != HORIZON or any(roles.table.find(name) is not None for roles in tables):
        return False
    found = {role for roles in tables for role in forecast_columns(roles, needs)}
    for role, usual in ((CUTOFF, CUTOFF_NAMES[0]), (WHEN, TIME_NAMES[0])):
        if role not in found:
            purpose = f"for {Flag('--by', name)}, which counts the steps from cutoff to ds"
            table = tables[-1].table
            when, way_out = first_of(table, TIME_NAMES), ""
            if when is not None:
                same = Flag("--by", table.header[when])
                way_out = f"If all forecasts start at one time, {same} gives the same slices."
            raise table.lacks(usual, purpose, way_out)
    return True


def forecast_roles(job: JobRoles, needs: ReadRequirements) -> dict[str, tuple[Place, ...]]:
    """Each of those columns, from the first table that has it."""
    found: dict[str, tuple[Place, ...]] = {
        role: (roles.place(at),)
        for roles in reversed(job.all)
        for role, at in forecast_columns(roles, needs).items()
    }
    if names := [name for name in needs.by if counts_horizons(job.all, name, needs)]:
        found[HORIZON] = tuple(found[CUTOFF][0]._replace(name=name) for name in names)
    return found


def paired_as_forecasts(job: JobRoles, needs: ReadRequirements) -> bool:
    """Line up tables without ids on these columns, and say whether that could be done."""
    if len(job.all) == 1 or job.ids:
        return False
    keys = {
        roles: {role: roles.place(at) for role, at in forecast_columns(roles, needs).items()}
        for roles in job.all
    }
    if not (isinstance(job.evidence, Rows) and all(WHEN in own for own in keys.values())):
        return False
    from evalkit.reading.forecast_pairing import pair_forecasts

    actuals = None if job.anchor in job.predictions else keys.pop(job.anchor)
    return pair_forecasts(job.evidence, [*keys.values()], actuals)
