"""The chart of each target's own value, for a regression with several."""

from collections.abc import Iterator

from evalkit.findings import Findings
from evalkit.report.cells import value_of
from evalkit.report.charts.base import Chart, axis_name
from evalkit.report.charts.rows import Dot, dots
from evalkit.report.layouts.targets import rivals

_MOST_MODELS = 4


def by_target(result: Findings) -> Iterator[Chart]:
    values = {row.model: row.targets or {} for row in rivals(result)[:_MOST_MODELS]}
    if not values:
        return
    (metric, direction), first = result.first_metric, next(iter(values.values()))
    yield dots(
        f"{metric} by target",
        "The reported value is the mean of these.",
        list(first),
        {model: [*map(Dot, own.values())] for model, own in values.items()},
        axis_name(metric, direction),
        remarks=[value_of(metric, value) for value in first.values() if len(values) == 1],
    )
