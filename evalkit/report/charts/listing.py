"""The chart of `metrics`."""

from collections import Counter
from collections.abc import Iterator

from evalkit.findings import Findings
from evalkit.report.charts.base import Chart
from evalkit.report.charts.rows import bars


def metrics(result: Findings) -> Iterator[Chart]:
    served = Counter(task for metric in result._metrics.values() for task in metric.tasks)
    tasks, counts = zip(*served.most_common(), strict=True)
    caption = "How many of the listed metrics serve each task."
    yield bars("Metrics by task", caption, tasks, counts, "metrics", list(map(str, counts)))
