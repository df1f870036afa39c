"""Which metrics are there?"""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from evalkit.errors import one_of
from evalkit.evaluation.tables import finite
from evalkit.metrics import REGISTRY
from evalkit.predictions import TASKS
from evalkit.results import SCHEMA

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class MetricFacts:
    name: str
    direction: str
    tasks: list[str]
    low: float | None
    high: float | None
    """The ends of its range; None where it has no end."""
    definition: str
    undefined: str | None
    aliases: list[str]


@dataclass(frozen=True)
class MetricList:
    """The result of `list_metrics`."""

    metrics: tuple[MetricFacts, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"schema": SCHEMA, "command": "metrics", "metrics": list(map(asdict, self.metrics))}

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.to_dict()["metrics"])


def list_metrics(task: str | None = None) -> MetricList:
    """Every metric, or those of one task, with its direction, range and definition."""
    task = task and one_of(task, TASKS, "--task")
    return MetricList(
        tuple(
            MetricFacts(
                metric.signature,
                metric.direction,
                [name for name in TASKS if name in metric.tasks],
                finite(metric.bounds[0]),
                finite(metric.bounds[1]),
                metric.definition,
                metric.undefined or None,
                list(metric.aliases),
            )
            for metric in REGISTRY.values()
            if not task or task in metric.tasks
        )
    )
