"""Score a directory a shard at a time, and merge what the shards give."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from evalkit import limits
from evalkit.doubts import DOUBTS
from evalkit.errors import InputError, quoted
from evalkit.findings import Notice, SliceValues
from evalkit.flags import Flag
from evalkit.metrics import Measurement, Metric, distinct
from evalkit.metrics.scoring import measurement
from evalkit.metrics.summaries.ranks import Ranks
from evalkit.options import Columns, FileFormat
from evalkit.predictions import BINARY, Predictions, Unavailable
from evalkit.progress import track
from evalkit.reading import Reading, ReadRequirements
from evalkit.reading.convert.predictions import convert
from evalkit.reading.infer.printed import unwrapped
from evalkit.reading.infer.roles import likely_names
from evalkit.reading.infer.stacks import named_stack, stack_of_seeds, unnamed_stack
from evalkit.reading.infer.stages import Inference
from evalkit.reading.inputs import labelled
from evalkit.reading.inputs.values import infer_values, repeating_id
from evalkit.reading.long_form import level_column
from evalkit.reading.pipeline import check_unmatched
from evalkit.reading.rows import Rows
from evalkit.reading.selection import check_conditions, conditions_of, ignored_columns
from evalkit.reading.training_rows import find_training_rows
from evalkit.scale import ranges
from evalkit.scale.processes import InProcess
from evalkit.scale.ranges import RangeTerm, SpacedScores
from evalkit.scale.shard_work import (
    ShardPlan,
    ShardTotals,
    Tally,
    TallyKey,
    Where,
    score_shard,
    total_shard,
)
from evalkit.scale.survey import NeedsAllRows, ShardRequest, ShardSelection, Survey, add_answers
from evalkit.schema import Schema
from evalkit.tables.directory import open_directory
from evalkit.tables.labels import name_order
from evalkit.tables.source import Source
from evalkit.tables.views import FirstRows

if TYPE_CHECKING:
    from evalkit.scale.cluster import Workers

_SMALL_BYTES = 4_000_000
"""Up to this size, reading a directory a second time costs little."""


def refuse_unmergeable(metrics: Iterable[Metric], on_cluster: bool) -> None:
    """Raise NeedsAllRows for metrics that shards cannot give, so that the caller can read all."""
    names = [
        metric.name
        for metric in metrics
        if not (metric.summary.adds_up or (on_cluster and metric.summary is Ranks))
    ]
    if names:
        raise NeedsAllRows(", ".join(names))


@dataclass
class MergedShards:
    """A whole directory's findings."""

    reading: Reading
    """The Schema and the notices of the whole directory, with none of its rows."""
    refusal: InputError | None = None
    """The first shard's error. It is raised only once the Schema is known to be right."""
    rows: int = 0
    left_out: int = 0
    tallies: dict[TallyKey, Tally] = field(default_factory=lambda: defaultdict(Tally))
    samples: dict[Hashable, list[SpacedScores]] = field(default_factory=lambda: defaultdict(list))
    """Evenly spaced scores from each shard, by which scores are divided into ranges for ranking."""
    shares: dict[Hashable, list[dict[str, RangeTerm]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """What each range of scores adds to each metric of ranks."""

    def add(self, totals: ShardTotals) -> None:
        self.refusal = self.refusal or totals.refusal
        self.rows += totals.rows
        self.left_out += totals.left_out
        for key, tally in totals.tallies.items():
            self.tallies[key] += tally
        for ranked, sample in totals.samples.items():
            self.samples[ranked].append(sample)
        if len(self.tallies) > (limits.SLICES + 1) * len(self.reading.data.models):
            raise InputError(
                f"{Flag('--by')} makes more slices than the limit of {limits.SLICES:,} in all. "
                "Slice by fewer or coarser columns."
            )

    def measure(self, key: TallyKey, metric: Metric) -> Measurement:
        if metric.summary.adds_up or not self.tallies[key].rows:
            return self.tallies[key].measure(metric)
        if reason := _why_no_scores(self.reading.data, key.model):
            return Measurement(None, reason)
        shares = [each[metric.name] for each in self.shares[key]]
        return measurement(metric, ranges.combined(metric, shares))

    def caveat_count(self, key: TallyKey, metric: Metric) -> int:
        """The count in the metric's caveat, such as that of classes for which it is undefined."""
        if key in self.shares and not metric.summary.adds_up and self.reading.data.task != BINARY:
            return self.shares[key][0][metric.name].undefined_classes
        return self.tallies[key].caveats.get(metric.name, 0)

    def slices(self, slicings: Sequence[Sequence[str]]) -> list[Where]:
        """The slices, ordered as for one table: by slicing, then by each column's values."""
        order = [list(names) for names in slicings]
        # Bands such as those of age@18/65 sort by their edges, and not by their names.
        columns = self.reading.data.slices.items()
        band_order = {
            (by, name): at for by, known in columns for at, name in enumerate(known.names)
        }
        return sorted(
            {key.where for key in self.tallies if key.where},
            key=lambda where: (
                order.index([*dict(where)]),
                [(band_order.get(value, math.inf), name_order(value[1])) for value in where],
            ),
        )

    def values_of(self, where: Where) -> SliceValues | None:
        columns = self.reading.data.slices
        values = ((columns[by].bands_of or by, value) for by, value in where)
        return SliceValues(values, [by for by, _ in where]) or None


@dataclass(frozen=True)
class ShardScorer:
    columns: Columns
    needs: ReadRequirements
    slicings: Sequence[Sequence[str]]
    wanted: Callable[[Reading], tuple[list[Metric], bool]]
    """The metrics to total, and whether a confusion matrix is needed. Both depend on the task."""
    workers: "Workers | None" = None

    def run(self, source: Source, layout: FileFormat) -> MergedShards:
        """Score under the Schema that the first rows suggest, and again if all rows differ."""
        survey, row_notices = self._survey(source, layout)
        if level_column(survey.tables[0]) is not None:
            raise NeedsAllRows("forecasts with a row for each quantile")
        _refuse_stack(named_stack(survey, self.columns, self.needs))
        if seeds := stack_of_seeds(survey, self.columns, self.needs):
            raise NeedsAllRows(
                f"runs stacked in rows, as {quoted(seeds)} may name ({Flag('--ignore')} pools them)"
            )
        if unwrapped(survey.tables[0], self.columns) is not survey.tables[0]:
            raise NeedsAllRows("predictions saved as lists, vectors or percentages")
        first, infer = Rows.first_of(survey), infer_values if self.needs.values else labelled.infer
        guess = merged = None
        with suppress(InputError):
            # The guess accepts every doubt, because only all rows can settle one.
            guess = self._plan(survey, infer(first, self.columns, self.needs, Inference([*DOUBTS])))
        small = sum(shard.path.stat().st_size for shard in survey.directory.shards) <= _SMALL_BYTES
        # This call only records its questions, so that the pass that scores the shards answers them
        # too.
        unnamed_stack(first, self.columns, self.needs, small)
        (table,) = first.tables
        assert isinstance(table, FirstRows)
        survey.forms, survey.tables[0].keeps_empty_rows = table.asked, table.keeps_empty_rows
        if guess:
            merged = self._score(survey, survey.next_pass(first.answers), *guess)

        if self.needs.values and (name := repeating_id(survey, self.columns, self.needs)):
            raise NeedsAllRows(f"samples of one question, as {quoted(name)} repeats")
        _refuse_stack(unnamed_stack(survey, self.columns, self.needs, small))
        found = Inference(layout.accept)
        schema = infer(survey, self.columns, self.needs, found)
        if merged is None or merged.reading.schema != schema:
            merged = self._score(survey, survey.next_pass(), *self._plan(survey, schema))
        if merged.refusal:
            raise merged.refusal
        notices = (*row_notices, *found.notices)
        reading = replace(merged.reading, notices=notices, rows_left_out=merged.left_out)
        return replace(merged, reading=reading)

    def _survey(self, source: Source, layout: FileFormat) -> tuple[Survey, list[Notice]]:
        """The rows and columns that --where and --ignore leave, less any training rows."""
        check_unmatched(layout)
        directory = open_directory(source.origin, layout, likely_names(self.columns, self.needs))
        survey_of = partial(Survey, directory, source, self.workers or InProcess())
        whole, conditions = survey_of(ShardSelection()), conditions_of(layout.where)
        (hidden,) = ignored_columns(whole.tables, layout.ignore)
        notices = check_conditions(whole, conditions)
        survey = survey_of(ShardSelection(conditions, hidden))
        if training := find_training_rows(survey, self.columns, self.needs):
            survey = survey_of(ShardSelection([*conditions, training.others], hidden))
            notices.append(training.notice)
        return survey, notices

    def _plan(self, survey: Survey, schema: Schema) -> tuple[Reading, ShardPlan]:
        for name, banding in schema.bands.items():
            if banding.quantiles:
                raise NeedsAllRows(
                    f"the quantiles of {Flag('--by', name)} (but not for edges, as in age@18/65)"
                )
            if banding.year_last:
                raise NeedsAllRows(
                    f"{Flag('--by', name)} on dates that do not start with their year"
                )
        no_rows = Rows.first_of(survey)
        no_rows.in_use = [np.arange(0)]
        reading = Reading(convert(no_rows, schema), schema)
        (metrics, matrix), data = self.wanted(reading), reading.data
        refuse_unmergeable(metrics, on_cluster=self.workers is not None)
        additive = distinct([metric for metric in metrics if metric.summary.adds_up])
        ranked = [metric for metric in metrics if metric.summary is Ranks]
        models = [name for name in data.models if ranked and not _why_no_scores(data, name)]
        return reading, ShardPlan(
            schema, self.slicings, additive, ranked, models, matrix, ranges.SCORES_PER_TASK
        )

    def _score(
        self, survey: Survey, work: ShardRequest, reading: Reading, plan: ShardPlan
    ) -> MergedShards:
        merged, numbers = MergedShards(reading), range(len(survey.directory.shards))

        def add_all(outcomes: Iterator[ShardTotals]) -> None:
            for totals in track(outcomes, "Scoring shards", len(numbers)):
                add_answers(survey.gathered, totals.answers)
                merged.add(totals)

        if not (self.workers and plan.ranked_models):
            add_all(survey.engine.map(total_shard, (work, plan), numbers))
            return merged
        # Workers send back their totals and keep their scores, which they then exchange by range of
        # score, so that each range is ranked in one place.
        sent, scores = self.workers.map_and_keep(score_shard, (work, plan), numbers)
        add_all(sent)
        tasks = [] if merged.refusal else ranges.divide(merged.samples, plan.scores_per_task)
        outcomes = self.workers.exchange(
            scores, ranges.split_by_range, ranges.range_terms, plan.ranked, tasks
        )
        for task, shares in zip(tasks, track(outcomes, "Ranking scores", len(tasks)), strict=True):
            for span, share in zip(task, shares, strict=True):
                merged.shares[span.key].append(share)
        return merged


def _refuse_stack(column: str | None) -> None:
    if column is not None:
        raise NeedsAllRows(
            f"models stacked in rows, as {quoted(column)} may name ({Flag('--by')} scores each "
            f"one's rows apart, and {Flag('--ignore')} pools them)"
        )


def _why_no_scores(data: Predictions, model: str) -> str | None:
    try:
        data.class_scores(data.models[model])
    except Unavailable as reason:
        return str(reason)
    return None
