"""Choose each command's charts. A chart draws on the axes that it is given."""

from collections.abc import Callable, Iterator

from evalkit.report.charts import applied, compare, fitting, score, targets
from evalkit.report.charts.base import Chart
from evalkit.results import Result

_CHARTS: dict[str, Callable[[Result], Iterator[Chart]]] = {
    "score": score.score,
    "compare": compare.compare,
    "threshold": fitting.threshold,
    "calibrate": fitting.calibrate,
    "prune": fitting.prune,
    "tune": fitting.tune,
    "apply": applied.apply,
    "blend": applied.apply,
}


def charts_of(result: Result) -> list[Chart]:
    """At least one, the most telling first."""
    charts = list(_CHARTS[result.command](result))
    charts[1:1] = targets.by_target(result)
    return charts
