"""Score a directory a shard at a time, and merge what the shards give."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from evalkit import limits
from evalkit.errors import InputError
from evalkit.metrics import Measurement, Metric, Scorer, distinct
from evalkit.metrics.scoring import measurement
from evalkit.metrics.summaries.ranks import Ranks
from evalkit.options import FileFormat
from evalkit.predictions import BINARY, Output, Predictions, Unavailable
from evalkit.progress import track
from evalkit.reading import Reading
from evalkit.results import Notice
from evalkit.shards import ranges
from evalkit.shards.excerpts import ColumnsWanted, Excerpt, ExcerptRows, widened
from evalkit.shards.pieces import ACROSS_ROWS, Disagreement, Job, recounted
from evalkit.shards.ranges import Range, Sample, Share
from evalkit.shards.shard_work import Key, Plan, ShardTotals, Where, digest_shard, score_shard
from evalkit.shards.survey import survey
from evalkit.shards.tallies import Tally
from evalkit.tables.arrow import text_column
from evalkit.tables.column import Column
from evalkit.tables.directory import ShardedTable
from evalkit.tables.table import SMALL_ROWS
from evalkit.workers.engine import ClusterError, Engine, InProcess

if TYPE_CHECKING:
    from evalkit.workers.cluster import Workers


class NeedsAllRows(Exception):
    """The message names what cannot be computed a shard at a time."""


def refuse_unmergeable(metrics: Iterable[Metric], on_cluster: bool) -> None:
    names = [
        metric.name
        for metric in metrics
        if not (metric.summary.adds_up or (on_cluster and metric.summary is Ranks))
    ]
    if names:
        raise NeedsAllRows(", ".join(names))


@dataclass
class Merged:
    """A whole directory's findings."""

    reading: Reading
    """Of an excerpt, with the task, classes and models of the whole."""
    rows_read: int = 0
    rows: int = 0
    tallies: dict[Key, Tally] = field(default_factory=lambda: defaultdict(Tally))
    samples: dict[Hashable, list[Sample]] = field(default_factory=lambda: defaultdict(list))
    shares: dict[Hashable, list[dict[str, Share]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    slices: list[Where] = field(default_factory=list)

    def add(self, digest: ShardTotals) -> None:
        self.rows_read += digest.rows_read
        self.rows += digest.rows
        for key, tally in digest.tallies.items():
            self.tallies[key] += tally
        for ranked, sample in digest.samples.items():
            self.samples[ranked].append(sample)
        if len(self.tallies) > (limits.SLICES + 1) * len(self.reading.data.models):
            raise InputError(
                f"--by makes more slices than the limit of {limits.SLICES:,} in all. Slice by "
                "fewer or coarser columns."
            )

    def measure(self, key: Key, metric: Metric) -> Measurement:
        if metric.summary.adds_up or not self.tallies[key].rows:
            return self.tallies[key].measure(metric)
        if key not in self.shares:
            # The model has no scores, which the excerpt shows as well as any rows.
            data = self.reading.data
            return Scorer(data, data.models[key.model]).measure(metric)
        return measurement(metric, ranges.combined([s[metric.name] for s in self.shares[key]]))

    def caveat_count(self, key: Key, metric: Metric) -> int:
        if key in self.shares and not metric.summary.adds_up and self.reading.data.task != BINARY:
            return self.shares[key][0][metric.name].undefined_classes
        return self.tallies[key].caveats.get(metric.name, 0)


@dataclass
class Stream:
    job: Job
    slicings: Sequence[Sequence[str]]
    tables: Callable[[Reading], tuple[list[Metric], bool]]
    """The further metrics whose totals the tables need, and whether they need the matrix."""
    workers: "Workers | None" = None

    @property
    def engine(self) -> Engine:
        return self.workers or InProcess()

    def run(self) -> Merged:
        """One pass if the first rows are read as the whole is, as is usual. Else survey first."""
        first = self.job.rows_of(Excerpt.first_rows(self.job.directory))
        try:
            return self._score(first)
        except (InputError, Disagreement) as error:
            if isinstance(error, ClusterError) or not first.asked:
                raise
        forms = first.asked
        while True:
            try:
                return self._score(self.job.rows_of(survey(self.job, forms, self.engine)))
            except ColumnsWanted as wanted:
                forms = widened(forms, wanted.forms)
            except Disagreement as shard:
                raise NeedsAllRows(f"reading {shard}, whose cells are unlike the others'") from None

    def _score(self, excerpt: ExcerptRows) -> Merged:
        merged = Merged(self._settle(excerpt))
        plan = self._plan(excerpt.excerpt, merged.reading)
        numbers = range(len(self.job.directory.shards))
        if self.workers and plan.ranked_models:
            digests, scores = self.workers.map_and_keep(score_shard, plan, numbers)
            _add_all(merged, digests, len(numbers))
            tasks = ranges.divide(merged.samples, plan.scores_a_task)
            outcomes = self.workers.exchange(scores, ranges.cut, ranges.shares, plan.ranked, tasks)
            _add_shares(merged, tasks, outcomes)
        else:
            _add_all(merged, self.engine.map(digest_shard, plan, numbers), len(numbers))
        merged.slices = self._in_order({key.where for key in merged.tallies if key.where})
        merged.reading = replace(merged.reading, notices=self._notices(merged))
        return merged

    def _settle(self, excerpt: ExcerptRows) -> Reading:
        table = ShardedTable(self.job.directory, [excerpt])
        try:
            return self.job.read(table)
        finally:
            self.job = replace(self.job, keeps_empty_rows=table.keeps_empty_rows)

    def _plan(self, excerpt: Excerpt, reading: Reading) -> Plan:
        metrics, data = self.job.choose(reading), reading.data
        refuse_unmergeable(metrics, on_cluster=self.workers is not None)
        for_tables, matrix = self.tables(reading)
        added = [metric for metric in metrics if metric.summary.adds_up]
        ranked = [metric for metric in metrics if metric.summary is Ranks]
        return Plan(
            self.job,
            excerpt,
            self.job.inferences(reading),
            self.slicings,
            distinct(added + for_tables),
            ranked,
            [name for name, out in data.models.items() if ranked and _scores_classes(data, out)],
            matrix,
            ranges.SCORES_A_TASK,
        )

    def _in_order(self, found: set[Where]) -> list[Where]:
        """As in one table: by slicing, then by each column's own order of values."""
        values: dict[str, set[str]] = defaultdict(set)
        for where in found:
            for column, value in where:
                values[column].add(value)
        places = {column: _places(self.job, names) for column, names in values.items()}
        slicings = [list(names) for names in self.slicings]

        def place(where: Where) -> list[int]:
            slicing = slicings.index([column for column, _ in where])
            return [slicing, *(places[column][value] for column, value in where)]

        return sorted(found, key=place)

    def _notices(self, merged: Merged) -> tuple[Notice, ...]:
        if merged.rows_read <= SMALL_ROWS:
            (notices,) = self.engine.map(_notices_of_whole, self.job, [None])
            return notices
        return tuple(
            recounted(notice, merged.rows_read - merged.rows, merged.rows_read)
            for notice in merged.reading.notices
            if notice.code not in ACROSS_ROWS
        )


def _add_all(merged: Merged, digests: Iterator[ShardTotals], count: int) -> None:
    for digest in track(digests, "Scoring shards", count):
        merged.add(digest)


def _add_shares(
    merged: Merged, tasks: list[list[Range]], outcomes: Iterator[list[dict[str, Share]]]
) -> None:
    for task, shares in zip(tasks, track(outcomes, "Ranking scores", len(tasks)), strict=True):
        for span, share in zip(task, shares, strict=True):
            merged.shares[span.key].append(share)


def _scores_classes(data: Predictions, output: Output) -> bool:
    try:
        data.class_scores(output)
    except Unavailable:
        return False
    return True


def _places(job: Job, values: set[str]) -> Mapping[str, int]:
    """Where each value comes when reading sorts a column of them."""
    cells, rows = list(values), np.arange(len(values))
    directory = replace(job.directory, layout=FileFormat())
    excerpt = ExcerptRows(Excerpt({0: text_column(cells)}, rows, rows), directory)
    codes = Column(ShardedTable(directory, [excerpt]), 0).categories().codes
    return dict(zip(cells, codes.tolist(), strict=True))


def _notices_of_whole(job: Job, _: None) -> tuple[Notice, ...]:
    """Some notices, as of repeated ids, span shards. A small table can be read whole for them."""
    return job.read(ShardedTable(job.directory)).notices
