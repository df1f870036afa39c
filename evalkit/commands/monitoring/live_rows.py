"""Read new rows, replay a recipe on them, and join whatever truth has come."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalkit.commands.monitoring.plan import coverage_of
from evalkit.commands.recipe import check_series
from evalkit.commands.recipe_options import MonitorOptions
from evalkit.errors import counted, listed, quoted
from evalkit.findings import Notice
from evalkit.metrics import Metric
from evalkit.metrics.regions import with_interval_as_quantiles
from evalkit.options import Columns, FileFormat, each, part, slice_columns, split_names
from evalkit.predictions import Array, Predictions
from evalkit.reading import Reading
from evalkit.reading.convert.context import texts_of
from evalkit.reading.inputs.late_truth import read_late_truth
from evalkit.reading.inputs.new_rows import rows_for_recipe
from evalkit.reading.rows import Rows
from evalkit.schema import Place
from evalkit.steps.base import apply_steps
from evalkit.steps.recipe import StoredRecipe


@dataclass(frozen=True)
class LiveRows:
    reading: Reading
    """Its models are the recipe's inputs."""
    data: Predictions
    """The recipe's output, with a stand-in for the truth where it is not `known`."""
    on_own_quantiles: dict[str, Predictions]
    """The same for the metric that quantiles were blended for, which ignores --coverage."""
    known: Array
    gaps: dict[str, Array]
    """The blank cells of each further column of numbers that has some, such as a price."""
    notices: list[Notice]


def read_live_rows(
    options: MonitorOptions, recipe: StoredRecipe, metrics: Sequence[Metric]
) -> LiveRows:
    expects, layout = recipe._expects, part(options, FileFormat)
    roles = expects.promises.roles if expects.promises else {}
    of_truth = Columns(y_true=options.y_true, truth=options.truth)
    columns = replace(options.input_columns(), weight=options.weight, group=options.group)
    reading, rows = rows_for_recipe(
        options.predictions,
        columns,
        replace(layout, unmatched="refuse") if layout.unmatched == "negative" else layout,
        replace(expects, truth=(*expects.truth, *split_names(each(options.y_true)))),
        by=slice_columns(options.by),
        usual_roles=roles.items(),
    )
    check_series(expects, reading.data)
    truth = read_late_truth(reading, rows, of_truth, layout, expects)
    data = reading.data.only(apply_steps(recipe._steps, reading.data))
    extras = {**data.extras, **dict(_extras(rows, metrics))}
    data = replace(data, truth=truth.values, extras=extras, slices={})
    own = {}
    if coverage := coverage_of(recipe):
        first = next(iter(expects.promises.values), None) if expects.promises else None
        if data.output.quantiles:
            own = {metric.name: data for metric in metrics if metric.name == first}
        data = with_interval_as_quantiles(data, coverage)
    blank = {name: np.isnan(cells) for name, cells in extras.items() if cells.dtype.kind == "f"}
    gaps = {name: cells for name, cells in blank.items() if cells.any()}
    notices = [*truth.notices]
    for name, cells in gaps.items():
        those = f"the {counted(int(cells.sum()), 'row')} where it is blank"
        notices.append(
            Notice("dropped_rows", f"Values that read {quoted(name)} leave out {those}.")
        )
    if absent := [name for role, name in roles.items() if not reading.schema.role(role)]:
        message = (
            f"The fit weighed or grouped its rows by {listed(absent)}, which these rows lack. So "
            "their values and their noise may not compare with the promises."
        )
        notices.append(Notice("absent_columns", message))
    used = {place.name for place in truth.places} | extras.keys()
    ignored = tuple(name for name in reading.schema.ignored if name not in used)
    schema = replace(reading.schema, truth=truth.places, ignored=ignored)
    return LiveRows(replace(reading, schema=schema), data, own, truth.known, gaps, notices)


def _extras(rows: Rows, metrics: Sequence[Metric]) -> Iterator[tuple[str, Array]]:
    """The further columns that metrics read, as far as the tables have them."""
    for extra in {extra for metric in metrics for extra in metric.extras}:
        for number, table in enumerate(rows.tables):
            if (at := table.find(extra.name)) is not None:
                column = rows.column(Place(number, at, table.header[at]))
                is_text = not extra.numeric and column.has_words
                yield extra.name, texts_of(column) if is_text else column.numbers()
                break
