"""What `score` was asked for, and how its Result is put together, wherever the rows were."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evalkit.evaluation.common import inverted_scores, result_fields, usual_metrics
from evalkit.metrics import Metric, distinct
from evalkit.options import Columns, FileFormat, Uncertainty
from evalkit.reading import Reading, ReadRequirements
from evalkit.results import Curve, Notice, Result, Row
from evalkit.stats.gates import Rule, judge


@dataclass(frozen=True)
class Scorecard:
    asked: Sequence[Metric]
    rules: Sequence[Rule]
    columns: Columns
    layout: FileFormat
    needs: ReadRequirements
    slicings: Sequence[Sequence[str]]
    confusion: bool
    uncertainty: Uncertainty | None
    """Present when intervals are wanted."""

    def metrics(self, reading: Reading) -> list[Metric]:
        """All that are computed: those shown, and those that gates judge."""
        return distinct([*self._shown(reading)[0], *(rule.metric for rule in self.rules)])

    def has_class_tables(self, reading: Reading) -> bool:
        decided = any(metric.needs == "decisions" for metric in self.metrics(reading))
        return self.confusion or (not self.asked and decided and len(reading.data.models) == 1)

    def result(
        self,
        reading: Reading,
        size: int,
        rows: Sequence[Row],
        caveats: Iterable[Notice],
        details: Mapping[str, Any],
        cautions: Iterable[Notice] = (),
        curves: Callable[[], Sequence[Curve]] = tuple,
    ) -> Result:
        """`size` counts the table's rows, which the reading need not hold."""
        shown, advice = self._shown(reading)
        notices = [*advice, *caveats, *inverted_scores(rows), *cautions]
        fields = result_fields("score", reading, self.metrics(reading), notices)
        fields["rows"] = size
        return Result(
            **fields,
            results=tuple(rows),
            gates=judge(self.rules, rows),
            details=details,
            _asked=tuple(metric.name for metric in shown),
            _curves=curves,
        )

    def _shown(self, reading: Reading) -> tuple[Sequence[Metric], list[Notice]]:
        if self.asked:
            return self.asked, []
        return usual_metrics(reading, self.needs.threshold is not None)
