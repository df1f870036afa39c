"""`score` for a directory, without ever holding all of its rows."""

from collections.abc import Iterator

from evalkit.errors import InputError
from evalkit.evaluation.class_tables import COUNTED_BY, ClassCounts, class_tables, has_matrix
from evalkit.evaluation.score import ScoreRequest
from evalkit.metrics import Metric, parse_metric
from evalkit.metrics.scoring import caveat_notices
from evalkit.reading import Inputs, Reading, sources_of
from evalkit.results import Result, Row
from evalkit.shards.pieces import Job
from evalkit.shards.shard_work import Key
from evalkit.shards.streaming import Merged, NeedsAllRows, Stream, refuse_unmergeable


def score_shards(predictions: Inputs, card: ScoreRequest, scheduler: str | None) -> Result | None:
    """None if all rows are needed at once. With a scheduler, that is an error."""
    try:
        return _result(_merge(predictions, card, scheduler), card)
    except NeedsAllRows as what:
        if scheduler is None:
            return None
        raise InputError(
            f"--scheduler works a shard at a time, and all rows are needed at once for {what}. "
            "Do without that, or leave out --scheduler to read the whole table into memory."
        ) from None


def _merge(predictions: Inputs, card: ScoreRequest, scheduler: str | None) -> Merged:
    _refuse_whole_table_options(predictions, card)
    refuse_unmergeable(card.needs.metrics, on_cluster=scheduler is not None)
    job = Job.open(predictions, card.columns, card.layout, card.needs, card.metrics)

    def tables(reading: Reading) -> tuple[list[Metric], bool]:
        if not card.has_class_tables(reading):
            return [], False
        return [parse_metric(COUNTED_BY)], has_matrix(reading.data, card.confusion)

    if scheduler is None:
        return Stream(job, card.slicings, tables).run()
    from evalkit.workers.connection import connect

    with connect(scheduler) as workers:
        return Stream(job, card.slicings, tables, workers).run()


def _refuse_whole_table_options(predictions: Inputs, card: ScoreRequest) -> None:
    first, *others = sources_of(predictions)
    if first.path is None or str(first.path) == "-" or first.path.is_fifo():
        raise InputError(
            "--scheduler needs a directory or a file that the workers can read, and not a "
            "DataFrame or a pipe."
        )
    for what, given in {
        "joining several inputs": others,
        "--truth": card.columns.truth is not None,
        "--query": card.needs.query or card.needs.item,
        "--interval": card.uncertainty,
    }.items():
        if given:
            raise NeedsAllRows(what)


def _result(merged: Merged, card: ScoreRequest) -> Result:
    reading, metrics = merged.reading, card.metrics(merged.reading)
    overall = [Key((), model) for model in reading.data.models]
    caveats = [
        notice
        for key in overall
        for metric in metrics
        for notice in caveat_notices(metric, key.model, merged.caveat_count(key, metric))
    ]
    sections = []
    if card.has_class_tables(reading):
        tallies = {key.model: merged.tallies[key] for key in overall}
        counts = {name: ClassCounts(t.totals[COUNTED_BY], t.matrix) for name, t in tallies.items()}
        sections = class_tables(reading.data, counts)
    return card.result(reading, merged.rows, list(_rows(merged, metrics)), caveats, sections)


def _rows(merged: Merged, metrics: list[Metric]) -> Iterator[Row]:
    for where in [(), *merged.slices]:
        for model in merged.reading.data.models:
            key = Key(where, model)
            for metric in metrics:
                value, undefined = merged.measure(key, metric)
                yield Row(
                    model=model,
                    metric=metric.name,
                    slice=dict(where) or None,
                    n=merged.tallies[key].rows,
                    value=value,
                    undefined=undefined,
                )
