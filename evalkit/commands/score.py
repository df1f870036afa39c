"""How good are these predictions?"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from evalkit.commands.cautions import (
    both_ways,
    interval_cautions,
    inverted_scores,
    tie_notices,
    without_tie_rule,
)
from evalkit.commands.class_tables import ClassCounts, class_tables, has_matrix
from evalkit.commands.curves import benefit_curves, curves_of_scores
from evalkit.commands.inputs import cost_metrics, scoring_requirements, usual_metrics
from evalkit.commands.options import ScoreOptions
from evalkit.commands.public import takes
from evalkit.commands.result import Result, measured_rows, result_fields
from evalkit.findings import Curve, Notice, Row, Section
from evalkit.metrics import Metric, Scorer, distinct, parse_metrics
from evalkit.options import Columns, FileFormat, Uncertainty, part, slicings
from evalkit.predictions import Predictions
from evalkit.progress import track
from evalkit.reading import Reading, ReadRequirements, read, sources_of
from evalkit.stats.gates import Rule, gap_sections, judge, parse_rules, with_intervals
from evalkit.stats.slices import sliced
from evalkit.tables.opening import is_directory


@dataclass(frozen=True)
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
    for where, in_slice in track(parts, "Scoring slices", len(parts)):
        for name, scorer in _scorers(reading, in_slice):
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
        for where, in_slice in [(None, data), *sliced(data, request.slicings)]
        for name, scorer in _scorers(reading, in_slice)
        for row in measured_rows(name, scorer, metrics, where, request.uncertainty, with_interval)
    ]


def _scorers(reading: Reading, data: Predictions) -> Iterator[tuple[str, Scorer]]:
    for own in reading.by_model(data):
        counted = own.drop_zero_weights()
        yield from ((name, Scorer(counted, output)) for name, output in counted.models.items())


@takes(ScoreOptions)
def score(options: ScoreOptions) -> Result:
    """Score each model, on all rows and on each slice of `by`.

    With no `metrics`, the task's usual set is used. `require` takes gates such as "auc>=0.9",
    whose outcome is `Result.passed`. A directory is one table, and is read a shard at a time where
    the metrics allow; `scheduler`, a Dask address or "local", has a cluster do that. Raises
    InputError on bad input.

    Example:
        >>> import evalkit
        >>> y, p = [1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1]
        >>> result = evalkit.score(y_true=y, y_pred=p, metrics="auc", require="auc>=0.9")
        >>> result.value("auc"), result.passed
        (0.75, False)
    """
    request = score_request(options)
    sources = sources_of(options.predictions)
    if options.scheduler is not None or all(map(is_directory, sources)):
        from evalkit.commands.score_shards import score_shards

        if result := score_shards(sources, request, options.scheduler):
            return result
    return score_in_memory(read(sources, request.columns, request.layout, request.needs), request)


def score_request(options: ScoreOptions) -> ScoreRequest:
    priced = cost_metrics(options.cost)
    asked = distinct(parse_metrics(options.metrics, priced) + priced)
    rules = parse_rules(options.require, "--require", asked, fitting=False)
    gated = [rule.metric for rule in rules]
    uncertainty = part(options, Uncertainty)
    resampled = options.interval or bool(with_intervals(rules))
    needs = scoring_requirements(options, asked + gated, bool(rules), resampled)
    needs = replace(needs, confusion=options.confusion, own_rows=True)
    columns, layout = part(options, Columns), part(options, FileFormat)
    by = slicings(options.by)
    return ScoreRequest(
        asked, rules, columns, layout, needs, by, options.confusion, uncertainty, options.interval
    )
