"""What `score` derives from its options, whether the table is read whole or a shard at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from evalkit.commands.cautions import inverted_scores
from evalkit.commands.costs import cost_metrics
from evalkit.commands.default_metrics import usual_metrics
from evalkit.commands.inputs import scoring_requirements
from evalkit.commands.options import ScoreOptions
from evalkit.commands.result import Result, result_fields
from evalkit.findings import Notice, Row, Section
from evalkit.metrics import Metric, distinct, parse_metrics
from evalkit.options import Columns, FileFormat, Uncertainty, part, slicings
from evalkit.reading import Reading, ReadRequirements
from evalkit.stats.gates import Rule, gap_sections, judge, parse_rules, with_intervals


@dataclass(frozen=True, eq=False)
class ScorePlan:
    """The options of `score`, with the metrics and rules that they name already parsed."""

    options: ScoreOptions
    asked: Sequence[Metric]
    rules: Sequence[Rule]
    uncertainty: Uncertainty
    needs: ReadRequirements
    columns: Columns
    layout: FileFormat
    slicings: Sequence[Sequence[str]]

    @classmethod
    def of(cls, options: ScoreOptions, offered: Sequence[Metric] = ()) -> Self:
        """`offered` holds the metrics of the input's own values, which are then the only ones."""
        priced = cost_metrics(options.cost)
        asked = distinct(parse_metrics(options.metrics, [*offered, *priced]) + priced) or [*offered]
        rules = parse_rules(options.require, "--require", [*offered, *asked], fitting=False)
        gated = [rule.metric for rule in rules]
        uncertainty = part(options, Uncertainty)
        resampled = options.interval or bool(with_intervals(rules))
        needs = scoring_requirements(options, asked + gated, bool(rules), resampled, offered)
        needs = replace(needs, confusion=options.confusion, usual=not asked, own_rows=True)
        columns, layout = part(options, Columns), part(options, FileFormat)
        return cls(options, asked, rules, uncertainty, needs, columns, layout, slicings(options.by))

    def metrics(self, reading: Reading) -> list[Metric]:
        """All metrics that are computed: those shown, and those that gates judge."""
        shown, _ = self._shown_metrics(reading)
        return distinct([*shown, *(rule.metric for rule in self.rules)])

    def metrics_with_interval(self, reading: Reading) -> list[Metric]:
        return self.metrics(reading) if self.options.interval else with_intervals(self.rules)

    def has_class_tables(self, reading: Reading) -> bool:
        decided = any(metric.needs == "decisions" for metric in self.metrics(reading))
        by_default = not self.asked and decided and len(reading.data.models) == 1
        return self.options.confusion or by_default

    def result(
        self,
        reading: Reading,
        rows: Sequence[Row],
        caveats: Iterable[Notice],
        sections: Iterable[Section[Any]],
        interval_cautions: Iterable[Notice] = (),
    ) -> Result:
        """Judge the gates on the measured rows, and put the report together."""
        shown, advice = self._shown_metrics(reading)
        metrics = self.metrics(reading)
        notices = [
            *advice,
            *caveats,
            *inverted_scores(rows, metrics, reading.data.task),
            *interval_cautions,
        ]
        return Result(
            **result_fields("score", reading, metrics, notices),
            results=tuple(rows),
            gates=judge(self.rules, rows),
            sections=(*sections, *gap_sections(self.rules, rows)),
            level=self.uncertainty.level if self.metrics_with_interval(reading) else None,
            _asked=tuple(metric.name for metric in shown),
        )

    def _shown_metrics(self, reading: Reading) -> tuple[Sequence[Metric], list[Notice]]:
        if self.asked:
            return self.asked, []
        return usual_metrics(reading, self.needs.threshold is not None)
