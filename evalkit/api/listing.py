"""Which metrics are there?"""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from evalkit.api.public import takes
from evalkit.api.signatures import ListOptions
from evalkit.errors import one_of
from evalkit.evaluation.result_parts import facts_of
from evalkit.metrics import REGISTRY
from evalkit.predictions import TASKS
from evalkit.results import SCHEMA, MetricFacts

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class MetricList:
    """The result of `list_metrics`."""

    metrics: tuple[MetricFacts, ...]

    def to_dict(self) -> dict[str, Any]:
        metrics = [asdict(metric) for metric in self.metrics]
        for facts in metrics:
            del facts["needs"]  # It only sorts the table into families.
        return {"schema": SCHEMA, "command": "metrics", "metrics": metrics}

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.to_dict()["metrics"])


@takes(ListOptions)
def list_metrics(options: ListOptions) -> MetricList:
    """Every metric, or those of one task, with its direction, range and definition."""
    task = options.task and one_of(options.task, TASKS, "--task")
    listed = (metric for metric in REGISTRY.values() if not task or task in metric.tasks)
    return MetricList(tuple(replace(facts_of(each), name=each.signature) for each in listed))
