"""What `score` was asked for, its Result, and the scoring of rows that are all in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from evalkit.evaluation.curves.benefits import benefit_curves
from evalkit.evaluation.curves.scores import curves_of_scores
from evalkit.evaluation.notices.cautions import interval_cautions, inverted_scores
from evalkit.evaluation.notices.tie_rule import both_ways, tie_notices, without_tie_rule
from evalkit.evaluation.options.default_metrics import usual_metrics
from evalkit.evaluation.outputs.shown import Result
from evalkit.evaluation.result_parts import measured_rows, result_fields
from evalkit.evaluation.sections.class_tables import ClassCounts, class_tables, has_matrix
from evalkit.frozen import frozen
from evalkit.metrics import Metric, Scorer, distinct
from evalkit.options import Columns, FileFormat, Uncertainty
from evalkit.predictions import Predictions
from evalkit.progress import track
from evalkit.reading import Reading, ReadRequirements
from evalkit.results import Curve, Notice, Row, Section
from evalkit.stats.gates import Rule, gap_sections, judge, with_intervals
from evalkit.stats.slices import sliced


@frozen()
class ScoreRequest:
    asked: Sequence[Metric]
    rules: Sequence[Rule]
    columns: Columns
    layout: FileFormat
    needs: ReadRequirements
    slicings: Sequence[Sequence[str]]
    confusion: bool
    uncertainty: Uncertainty
    interval: bool
    """Whether every value is to have an interval, and not only those that rules need."""

    def metrics(self, reading: Reading) -> list[Metric]:
        """All that are computed: those shown, and those that gates judge."""
        return distinct([*self._shown(reading)[0], *(rule.metric for rule in self.rules)])

    def with_interval(self, reading: Reading) -> list[Metric]:
        return self.metrics(reading) if self.interval else with_intervals(self.rules)

    def has_class_tables(self, reading: Reading) -> bool:
        decided = any(metric.needs == "decisions" for metric in self.metrics(reading))
        return self.confusion or (not self.asked and decided and len(reading.data.models) == 1)

    def result(
        self,
        reading: Reading,
        size: int,
        rows: Sequence[Row],
        caveats: Iterable[Notice],
        sections: Iterable[Section[Any]],
        cautions: Iterable[Notice] = (),
        curves: Callable[[], Sequence[Curve]] = tuple,
    ) -> Result:
        """`size` counts the table's rows, which the reading need not hold."""
        shown, advice = self._shown(reading)
        metrics = self.metrics(reading)
        notices = [*advice, *caveats, *inverted_scores(rows, metrics), *cautions]
        fields = result_fields("score", reading, metrics, notices)
        fields["rows"] = size
        return Result(
            **fields,
            results=tuple(rows),
            gates=judge(self.rules, rows),
            sections=(*sections, *gap_sections(self.rules, rows)),
            level=self.uncertainty.level if self.with_interval(reading) else None,
            _asked=tuple(metric.name for metric in shown),
            _curves=curves,
        )

    def _shown(self, reading: Reading) -> tuple[Sequence[Metric], list[Notice]]:
        if self.asked:
            return self.asked, []
        return usual_metrics(reading, self.needs.threshold is not None)


def score_in_memory(reading: Reading, request: ScoreRequest) -> Result:
    data, metrics, uncertainty = reading.data, request.metrics(reading), request.uncertainty
    parts, with_interval = sliced(data, request.slicings), request.with_interval(reading)
    by_class = request.has_class_tables(reading)
    matrix = by_class and has_matrix(data, request.confusion)

    rows: list[Row] = []
    caveats: list[Notice] = []
    counts = {}
    for name, scorer in _scorers(reading, data):
        rows += measured_rows(name, scorer, metrics, None, uncertainty, with_interval)
        caveats += scorer.caveats(metrics, name)
        caveats += tie_notices(name, scorer, metrics)
        if by_class:
            counts[name] = ClassCounts.of(scorer, matrix)
    for where, part in track(parts, "Scoring slices", len(parts)):
        for name, scorer in _scorers(reading, part):
            rows += measured_rows(name, scorer, metrics, where, uncertainty, with_interval)

    apart = [*reading.by_model(data)]
    sections = class_tables(data, counts) if by_class else []
    cautions = interval_cautions(data, parts, with_interval, rows) if with_interval else ()
    result = request.result(
        reading,
        max(map(len, apart)),
        rows,
        caveats,
        sections,
        cautions,
        lambda: [
            c for own in apart for c in (*curves_of_scores(own), *benefit_curves(own, metrics))
        ],
    )
    if request.rules and (unordered := without_tie_rule(data)):
        again = judge(request.rules, _gated_rows(reading, unordered, request))
        return replace(result, gates=both_ways(result.gates, again))
    return result


def _gated_rows(reading: Reading, data: Predictions, request: ScoreRequest) -> list[Row]:
    metrics = distinct([rule.metric for rule in request.rules])
    with_interval = with_intervals(request.rules)
    return [
        row
        for where, part in [(None, data), *sliced(data, request.slicings)]
        for name, scorer in _scorers(reading, part)
        for row in measured_rows(name, scorer, metrics, where, request.uncertainty, with_interval)
    ]


def _scorers(reading: Reading, data: Predictions) -> Iterator[tuple[str, Scorer]]:
    for own in reading.by_model(data):
        counted = own.drop_zero_weights()
        yield from ((name, Scorer(counted, output)) for name, output in counted.models.items())
