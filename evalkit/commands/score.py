"""How good are these predictions?"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from evalkit.commands.cautions import (
    failing_on_tie_order,
    interval_cautions,
    tie_notices,
    without_tie_rule,
)
from evalkit.commands.class_tables import ClassCounts, class_tables, has_matrix
from evalkit.commands.curves import benefit_curves, curves_of_scores
from evalkit.commands.inputs import plan_and_read
from evalkit.commands.options import ScoreOptions
from evalkit.commands.public import takes
from evalkit.commands.result import Result, measured_rows
from evalkit.commands.score_plan import ScorePlan
from evalkit.commands.slice_rows import scorers_of, slice_rows
from evalkit.findings import Curve, Notice, Row
from evalkit.metrics import Metric, distinct
from evalkit.predictions import Predictions
from evalkit.reading import Reading, sources_of
from evalkit.sections import Leaderboard
from evalkit.stats.gates import judge, with_intervals
from evalkit.stats.slices import sliced
from evalkit.tables.opening import is_directory


@takes(ScoreOptions)
def score(options: ScoreOptions) -> Result:
    """Score each model, on all rows and on each slice of `by`.

    With no `metrics`, the task's usual set is used. `value` names marks or scores that each example
    has already, and needs no truth.

    `require` takes gates such as "auc>=0.9",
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
    sources = sources_of(options.predictions)
    if options.scheduler is not None or all(map(is_directory, sources)):
        from evalkit.commands.score_shards import score_shards

        # There is no result if the job needs all rows at once, and then they are read whole.
        if result := score_shards(sources, options):
            return result
    # A stream can be read only once, and `sources` holds it now.
    options = replace(options, predictions=sources)
    plan, reading = plan_and_read(options, partial(ScorePlan.of, options))
    return score_in_memory(reading, plan)


def score_in_memory(reading: Reading, plan: ScorePlan) -> Result:
    data, metrics, uncertainty = reading.data, plan.metrics(reading), plan.uncertainty
    parts, interval_metrics = sliced(data, plan.slicings), plan.metrics_with_interval(reading)
    by_class = plan.has_class_tables(reading)
    matrix = by_class and has_matrix(data, plan.options.confusion)

    rows: list[Row] = []
    metric_notices: list[Notice] = []
    counts = {}
    scorers = dict(scorers_of(reading, data))
    for name, scorer in scorers.items():
        rows += measured_rows(name, scorer, metrics, None, uncertainty, interval_metrics)
        metric_notices += scorer.caveats(metrics, name)
        metric_notices += tie_notices(name, scorer, metrics)
        if by_class:
            counts[name] = ClassCounts.of(scorer, matrix)
    rows += slice_rows(reading, parts, metrics, uncertainty, interval_metrics)

    data_by_model = [*reading.by_model(data)]
    sections = class_tables(data, counts) if by_class else []
    if (
        plan.options.interval
        and len(scorers) >= Leaderboard.FEWEST_MODELS
        and not reading.model_numbers
    ):
        from evalkit.stats.leaderboard import leaderboard

        sections += leaderboard(scorers, plan.asked or metrics[:1], rows, uncertainty)
    interval_notices = (
        interval_cautions(data, parts, interval_metrics, rows) if interval_metrics else ()
    )
    result = replace(
        plan.result(reading, rows, metric_notices, sections, interval_notices),
        rows=max(map(len, data_by_model)),
        _curves=lambda: _curves(data_by_model, metrics),
    )
    # A gate must not pass only because of the order in which tied items were ranked.
    if plan.rules and (unordered := without_tie_rule(data)):
        gates_without_tie_rule = judge(plan.rules, _results_for_gates(reading, unordered, plan))
        return replace(result, gates=failing_on_tie_order(result.gates, gates_without_tie_rule))
    return result


def _curves(data_by_model: Sequence[Predictions], metrics: Sequence[Metric]) -> list[Curve]:
    from evalkit.commands.forecast_curves import forecast_curves

    return [
        curve
        for data in data_by_model
        for curve in (
            *curves_of_scores(data),
            *benefit_curves(data, metrics),
            *forecast_curves(data, metrics),
        )
    ]


def _results_for_gates(reading: Reading, data: Predictions, plan: ScorePlan) -> list[Row]:
    metrics = distinct([rule.metric for rule in plan.rules])
    with_interval = with_intervals(plan.rules)
    return [
        row
        for where, in_slice in [(None, data), *sliced(data, plan.slicings)]
        for name, scorer in scorers_of(reading, in_slice)
        for row in measured_rows(name, scorer, metrics, where, plan.uncertainty, with_interval)
    ]
