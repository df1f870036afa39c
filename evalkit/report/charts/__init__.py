"""Choose each command's charts. A chart draws on the axes that it is given."""

from collections.abc import Callable, Iterator

from evalkit.findings import Findings
from evalkit.report.charts import compare, fitting, monitor, rows, score, scores
from evalkit.report.charts.base import Chart

_CHARTS: dict[str, Callable[[Findings], Iterator[Chart]]] = {
    "score": score.score,
    "compare": compare.compare,
    "threshold": fitting.threshold,
    "calibrate": fitting.calibrate,
    "prune": fitting.prune,
    "tune": fitting.tune,
    "apply": fitting.apply,
    "monitor": monitor.monitor,
    "blend": fitting.apply,
    "recipe": fitting.apply,
    "metrics": rows.metrics,
}


def charts_of(result: Findings) -> list[Chart]:
    """A result's charts, the most telling first. There is always at least one."""
    charts = list(_CHARTS[result.command](result))
    if result.command == "monitor":
        return charts
    charts[1:1] = rows.by_target(result)
    # `score` places them itself, so that its slices stay in --plot.
    if result.command != "score":
        charts[1:1] = scores.requested_charts(result)
    return charts
