"""Tables with a row for each quantile, which are given a row for each forecast before inference.

Only the names are here, so that a table with none of them loads nothing more.
"""

from evalkit.options import Columns
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.tables.names import name_key
from evalkit.tables.table import Table

SURE_LEVELS = ("output_type_id", "quantile_level", "quantile_levels", ".quantile_levels")
LEVELS = (
    *SURE_LEVELS,
    *("quantile", "quantiles", ".quantile", "percentile", "tau", "q", "level", "alpha"),
)
"""Names of a column of levels, likeliest first. The rows must bear out all but the sure ones."""


def level_column(table: Table) -> int | None:
    """The column that may give each row's quantile level."""
    names = [*map(name_key, table.header)]
    for name in LEVELS:
        if name in names and (name in SURE_LEVELS or _may_hold_levels(table, names.index(name))):
            return names.index(name)
    return None


def _may_hold_levels(table: Table, position: int) -> bool:
    preview = table.preview(position)
    if name_key(table.header[position]).strip(".s") in ("quantile", "percentile"):
        return True
    return preview.fractional and not any(n < 0 or n > 1 for n in preview.numbers if n)


def with_a_row_a_forecast(
    rows: Rows, columns: Columns, needs: ReadRequirements
) -> tuple[Rows, Columns]:
    """The tables and options, as they would be had each quantile been saved as a column."""
    if all(level_column(table) is None for table in rows.tables[columns.truth is not None :]):
        return rows, columns
    from evalkit.reading.long_form.widen import widened

    return widened(rows, columns, needs)
