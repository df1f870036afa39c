"""Which metrics are there?"""

from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from evalkit.choices import one_of
from evalkit.commands.options import ListOptions
from evalkit.commands.public import takes
from evalkit.commands.result import Reportable, facts_of
from evalkit.findings import REPORT_VERSION, Findings, MetricFacts
from evalkit.metrics import REGISTRY
from evalkit.metrics.values import PASS_AT
from evalkit.predictions import TASKS, VALUES

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class MetricList(Reportable):
    """The result of `list_metrics`."""

    metrics: tuple[MetricFacts, ...]
    _task: str = field(default="", compare=False)
    """The one that was asked for, if any."""

    def _findings(self) -> Findings:
        facts = {metric.name: metric for metric in self.metrics}
        return Findings(
            command="metrics", task=self._task, rows=0, directions={}, results=(), _metrics=facts
        )

    def to_dict(self) -> dict[str, Any]:
        metrics = [asdict(metric) for metric in self.metrics]
        for facts in metrics:
            del facts["needs"], facts["ranks"]  # These only serve the layouts.
        return {"schema": REPORT_VERSION, "command": "metrics", "metrics": metrics}

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.to_dict()["metrics"])


@takes(ListOptions)
def list_metrics(options: ListOptions) -> MetricList:
    """Every metric, or those of one task, with its direction, range and definition.

    Example:
        >>> import evalkit
        >>> {m.name: m.direction for m in evalkit.list_metrics("regression").metrics}["rmse"]
        'lower'
    """
    task = options.task and one_of(options.task, (*TASKS, VALUES), "--task")
    listed = (
        metric for metric in (*REGISTRY.values(), PASS_AT) if not task or task in metric.tasks
    )
    facts = tuple(replace(facts_of(metric), name=metric.signature) for metric in listed)
    return MetricList(facts, task or "")
