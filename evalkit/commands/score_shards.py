"""`score` for a directory, without ever holding all of its rows."""

from collections.abc import Iterator
from dataclasses import replace

from evalkit.commands.class_tables import (
    COUNTED_BY,
    ClassCounts,
    class_tables,
    has_matrix,
)
from evalkit.commands.inputs import asks_for_values
from evalkit.commands.options import ScoreOptions
from evalkit.commands.result import Result
from evalkit.commands.score_plan import ScorePlan
from evalkit.errors import InputError
from evalkit.findings import Row
from evalkit.flags import Flag
from evalkit.metrics import Metric, parse_metric
from evalkit.metrics.parts import over_parts
from evalkit.metrics.scoring import caveat_notices
from evalkit.predictions import BINARY
from evalkit.reading import Reading
from evalkit.reading.infer.truth import HarnessLog
from evalkit.scale.shard_work import TallyKey
from evalkit.scale.streaming import MergedShards, ShardScorer, refuse_unmergeable
from evalkit.scale.survey import NeedsAllRows
from evalkit.schema import HORIZON
from evalkit.stats.gates import with_intervals
from evalkit.tables.source import Source

_LOGS = "logs of lm-evaluation-harness"


def score_shards(sources: list[Source], options: ScoreOptions) -> Result | None:
    """Returns None if all rows are needed at once. With a scheduler, that is an error."""
    try:
        return (_score_values if asks_for_values(options) else _score_predictions)(sources, options)
    except NeedsAllRows as what:
        if options.scheduler is None:
            return None
        raise InputError(
            f"{Flag('--scheduler')} works a shard at a time, and all rows are needed at once for "
            f"{what}. Do without that, or leave out {Flag('--scheduler')} to read the whole table "
            "into memory."
        ) from None


def _score_predictions(sources: list[Source], options: ScoreOptions) -> Result | None:
    try:
        plan = ScorePlan.of(options)
    except InputError:
        # The metrics may be those of logs. If not, reading whole refuses them in the same words.
        if options.scheduler is None:
            return None
        raise
    try:
        return _result(_merge(sources, plan), plan)
    except HarnessLog:
        raise NeedsAllRows(_LOGS) from None


def _score_values(sources: list[Source], options: ScoreOptions) -> Result:
    from evalkit.commands.values import as_read, offered_by_header

    _refuse_unshared_input(sources)
    if (offered := offered_by_header(options)) is None:
        raise NeedsAllRows(_LOGS)
    plan = ScorePlan.of(options, offered)
    if sampled := [metric.name for metric in plan.needs.metrics if metric.arguments]:
        raise NeedsAllRows(sampled[0])
    merged = _merge(sources, plan)
    return _result(merged, ScorePlan.of(options, as_read(offered, merged.reading)))


def _merge(sources: list[Source], plan: ScorePlan) -> MergedShards:
    scheduler = plan.options.scheduler
    _refuse_whole_table_options(sources, plan)
    refuse_unmergeable(plan.needs.metrics, on_cluster=scheduler is not None)
    (source,) = sources

    def wanted(reading: Reading) -> tuple[list[Metric], bool]:
        if reading.data.targets:
            raise NeedsAllRows("several targets")
        if HORIZON in reading.schema.roles:
            raise NeedsAllRows(str(Flag("--by", HORIZON)))
        judged = [over_parts(metric, reading.data) for metric in plan.metrics(reading)]
        refuse_unmergeable(judged, on_cluster=scheduler is not None)
        if not plan.has_class_tables(reading):
            return plan.metrics(reading), False
        metrics = [*plan.metrics(reading), parse_metric(COUNTED_BY)]
        return metrics, has_matrix(reading.data, plan.options.confusion)

    stream = ShardScorer(plan.columns, plan.needs, plan.slicings, wanted)
    if scheduler is None:
        return stream.run(source, plan.layout)
    from evalkit.scale.connection import connect

    with connect(scheduler) as workers:
        return replace(stream, workers=workers).run(source, plan.layout)


def _refuse_unshared_input(sources: list[Source]) -> None:
    first = sources[0]
    if first.path is None or str(first.path) == "-" or first.path.is_fifo():
        raise InputError(
            f"{Flag('--scheduler')} needs a directory or a file that the workers can read, and "
            "not a DataFrame or a pipe."
        )


def _refuse_whole_table_options(sources: list[Source], plan: ScorePlan) -> None:
    _refuse_unshared_input(sources)
    for what, given in {
        "joining several inputs": sources[1:],
        Flag("--truth"): plan.columns.truth is not None,
        Flag("--history"): plan.columns.history is not None,
        Flag("--query"): plan.needs.query or plan.needs.item,
        Flag("--interval"): plan.options.interval,
        "a rule on low() or high()": with_intervals(plan.rules),
        Flag("--per"): plan.columns.per,
        Flag("--strata"): plan.columns.strata,
    }.items():
        if given:
            raise NeedsAllRows(str(what))


def _result(merged: MergedShards, plan: ScorePlan) -> Result:
    reading, metrics = merged.reading, plan.metrics(merged.reading)
    overall = [TallyKey((), model) for model in reading.data.models]
    caveats = [
        notice
        for key in overall
        for metric in metrics
        for notice in caveat_notices(metric, key.model, merged.caveat_count(key, metric))
    ]
    sections = []
    if plan.has_class_tables(reading):
        tallies = {key.model: merged.tallies[key] for key in overall}
        counts = {name: ClassCounts(t.totals[COUNTED_BY], t.matrix) for name, t in tallies.items()}
        sections = class_tables(reading.data, counts)
    result = plan.result(reading, list(_rows(merged, plan)), caveats, sections)
    # The reading need not hold every row, so their count comes from the shards.
    return replace(result, rows=merged.rows)


def _rows(merged: MergedShards, plan: ScorePlan) -> Iterator[Row]:
    metrics = plan.metrics(merged.reading)
    binary = merged.reading.data.task == BINARY
    for where in [(), *merged.slices(plan.slicings)]:
        for model in merged.reading.data.models:
            key = TallyKey(where, model)
            for metric in metrics:
                value, undefined = merged.measure(key, metric)
                yield Row(
                    model=model,
                    metric=metric.name,
                    slice=merged.values_of(where),
                    n=merged.tallies[key].rows,
                    positives=merged.tallies[key].positives if binary else None,
                    value=value,
                    undefined=undefined,
                )
