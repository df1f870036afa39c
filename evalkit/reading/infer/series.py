"""Find the columns that say which series a row belongs to, and for when it was forecast."""

from collections.abc import Iterable

from evalkit.reading.request import ReadRequirements
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.schema import Place
from evalkit.tables.table import Table

SERIES, WHEN, CUTOFF = "series of row", "time of row", "cutoff"
"""Roles in the Schema. The roles `series` and `time` are there only if an option named them."""

SERIES_NAMES = ("unique_id", "item_id")
TIME_NAMES = (
    *("ds", "timestamp", "target_end_date", "target_date", "date", "datetime", "time", "period"),
    *("hour", "day", "week", "month", "quarter", "year", "t"),
)
CUTOFF_NAMES = ("cutoff", "cutoff_date", "origin", "origin_date", "forecast_origin")


def first_of(table: Table, names: Iterable[str]) -> int | None:
    found = (table.find(name, as_typed=False) for name in names)
    return next((at for at in found if at is not None), None)


def series_column(roles: TableRoles) -> int | None:
    return roles.by_role.get("series", first_of(roles.table, SERIES_NAMES))


def forecast_columns(roles: TableRoles, needs: ReadRequirements) -> dict[str, int]:
    """The series, time and cutoff that the table has, if it is one of forecasts.

    They take no part away from a column: a usual series may still be a feature or a slice.
    """
    table = roles.table
    found = {
        SERIES: series_column(roles),
        WHEN: roles.by_role.get("time", first_of(table, TIME_NAMES)),
        CUTOFF: first_of(table, CUTOFF_NAMES),
    }
    columns = {role: at for role, at in found.items() if at is not None and at not in roles.truth}
    # Ratings have items and timestamps too.
    dated_series = {SERIES, WHEN} <= columns.keys() and first_of(table, ["user_id"]) is None
    usual = dated_series or first_of(table, ["ds"]) is not None
    return columns if "series" in roles.by_role or (usual and not needs.query) else {}


def forecast_roles(job: JobRoles, needs: ReadRequirements) -> dict[str, tuple[Place, ...]]:
    """Each of those columns, from the first table that has it."""
    return {
        role: (roles.place(at),)
        for roles in reversed(job.all)
        for role, at in forecast_columns(roles, needs).items()
    }
