"""The units that chance draws, and the bootstrap over them.

A resample is a vector of weights on summaries that were prepared once.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evalkit.errors import counted
from evalkit.metrics import Metric, Scorer
from evalkit.metrics.summaries.base import GroupBatch, Summary, tally, weighted_sum
from evalkit.metrics.summaries.confusion import Confusion
from evalkit.metrics.summaries.means import RowMeans, TwoSums
from evalkit.options import Uncertainty
from evalkit.parallel import thread_map
from evalkit.predictions import (
    BINARY,
    MULTICLASS,
    MULTILABEL,
    ORDINAL,
    Array,
    Grouping,
    Predictions,
)
from evalkit.progress import track
from evalkit.stats import strata
from evalkit.stats.bundles import BUNDLES, deal

FEWEST_OF_A_CLASS = 5
"""With fewer rows of a class that a metric rests on, there is no interval and no test."""
FEWEST_BUNDLED = 20_000
"""From so many rows on, a metric of plain sums is resampled in bundles."""
# Weights held at once. Small enough for the processor's cache.
_BATCH_WEIGHTS = 1 << 17

Totals = Callable[["np.random.Generator", int], list[Any]]
"""Draws some resamples, and returns each summary's totals under them."""


def units(data: Predictions) -> int:
    """How many independent things there are to resample: groups, or else rows."""
    return len(data) if data.groups is None else len(np.unique(data.groups))


def units_behind(scorer: Scorer, metric: Metric, all_units: int) -> int:
    """The units that a value rests on: with --per, only those in which the metric is defined."""
    if scorer.data.stratified:
        return all_units
    groups, of_rows = scorer.groups(metric), scorer.data.groups
    return all_units if groups is None or of_rows is None else len(np.unique(of_rows[groups.rows]))


def class_units(data: Predictions, metric: Metric) -> int | None:
    """The rows or groups of the rarest class that the metric rests on. None if it rests on none."""
    if metric.rests_on == "rows" or data.task not in (BINARY, MULTICLASS, ORDINAL, MULTILABEL):
        return None
    if data.task == ORDINAL and metric.needs == "values":
        return None
    kept = slice(None) if data.weights is None else np.flatnonzero(data.weights)
    truth, groups = data.truth[kept], None if data.groups is None else data.groups[kept]
    if data.task == MULTILABEL:
        rows, classes = truth.nonzero()
        groups = None if groups is None else groups[rows]
    else:
        classes = truth
    width = len(data.labels)
    if groups is not None:
        classes = np.unique(groups.astype(np.int64) * width + classes) % width
    sizes = tally(classes, None, width)
    if data.task == BINARY and metric.rests_on != "every_class":
        sides = {"negatives": sizes[0], "positives": sizes[1]}
        return int(sides.get(metric.rests_on, sizes.min()))
    if metric.rests_on == "two_classes":
        return int(sizes.sum() - sizes.max())
    return int(min(sizes[sizes > 0], default=0))


def scarce_class(data: Predictions, metric: Metric) -> str | None:
    """Why a class is too rare for the metric to get an interval or a test, if one is."""
    count, unit = class_units(data, metric), "group"
    if count is None or count >= FEWEST_OF_A_CLASS:
        return None
    # A class that is in every group is not rare, however few the groups are.
    if data.groups is None or count >= units(data):
        count, unit = class_units(replace(data, groups=None), metric) or 0, "row"
    which = {"positives": "the positive", "negatives": "the negative"}.get(metric.rests_on, "a")
    return f"only {counted(count, unit)} of {which} class" if count < FEWEST_OF_A_CLASS else None


def is_independent_and_unweighted(data: Predictions) -> bool:
    """Whether the rows are independent and unweighted, as the closed formulas assume."""
    return data.weights is None and data.groups is None and data.per is None


def resample(
    scorers: Sequence[Scorer], metrics: Sequence[Metric], uncertainty: Uncertainty
) -> dict[str, Array]:
    """Each metric's values as (models, resamples). All the models see the same resamples."""
    data = scorers[0].data
    by_cells = [m for m in metrics if resamples_by_cell(m, data)]
    by_rows = [metric for metric in metrics if metric not in by_cells]
    values = _draw(scorers, by_cells, _cell_sampler, uncertainty)
    # Rows are drawn alike whichever models take part, so a model's values serve all of its pairs.
    known = [scorer.remembered((resample, uncertainty), dict) for scorer in scorers]
    keys = {metric.name: (metric.plan, metric.formula, metric.arguments) for metric in by_rows}
    new = [at for at, own in enumerate(known) if not own.keys() >= {*keys.values()}]
    sums = [metric for metric in by_rows if _resamples_by_bundle(metric, data)]
    others, unseen = [m for m in by_rows if m not in sums], [scorers[at] for at in new]
    drawn = _draw(unseen, sums, _bundle_sampler, uncertainty)
    drawn |= _draw(unseen, others, _row_sampler, uncertainty)
    for name, of_models in drawn.items():
        for at, draws in zip(new, of_models, strict=True):
            known[at][keys[name]] = draws
    return values | {name: np.array([own[key] for own in known]) for name, key in keys.items()}


def _draw(
    scorers: Sequence[Scorer],
    metrics: Sequence[Metric],
    sampler: Callable[[Predictions, Sequence[Summary]], tuple[Totals, int]],
    uncertainty: Uncertainty,
) -> dict[str, Array]:
    if not (scorers and metrics):
        return {}
    plans = {metric.plan: metric for metric in metrics}
    summaries = [scorer.summary(metric) for scorer in scorers for metric in plans.values()]
    return _evaluate(metrics, list(plans), *sampler(scorers[0].data, summaries), uncertainty)


def _evaluate(
    metrics: Sequence[Metric], plans: list[Any], totals: Totals, size: int, uncertainty: Uncertainty
) -> dict[str, Array]:
    batch = max(1, _BATCH_WEIGHTS // size)
    starts = range(0, uncertainty.resamples, batch)

    def run(start: int) -> list[list[Array]]:
        # A stream for each batch makes the draws independent of the threads.
        generator = np.random.default_rng([uncertainty.seed, start])
        with np.errstate(all="ignore"):
            drawn = totals(generator, min(batch, uncertainty.resamples - start))
        return [[m.of(each) for each in drawn[plans.index(m.plan) :: len(plans)]] for m in metrics]

    work = thread_map(run, starts, min(batch, uncertainty.resamples) * size)
    values = np.concatenate(list(track(work, "Resampling", len(starts))), axis=-1)
    return {metric.name: values[at] for at, metric in enumerate(metrics)}


def resamples_by_cell(metric: Metric, data: Predictions) -> bool:
    """Whether a resample is a draw over a few cells, and so costs the same for any rows."""
    return (
        metric.summary is Confusion
        and data.task != MULTILABEL
        and is_independent_and_unweighted(data)
    )


def _cell_sampler(data: Predictions, summaries: Sequence[Summary]) -> tuple[Totals, int]:
    """Rows that every model treats alike are interchangeable: one multinomial draw serves."""
    cells = [cell for summary in summaries if (cell := summary.cells())]
    sizes, cells_of_kinds = _kinds(cells, len(data))
    shares = sizes / len(data)

    def totals(generator: np.random.Generator, count: int) -> list[Any]:
        # A Generator's multinomial draws change with NumPy's release, and RandomState's do not.
        frozen = np.random.RandomState(generator.bit_generator)
        drawn = frozen.multinomial(len(data), shares, count).astype(float)
        return [
            summary.cell_totals(tally(codes, drawn, size))
            for summary, codes, (_, size) in zip(summaries, cells_of_kinds, cells, strict=True)
        ]

    return totals, max(len(shares), len(data.labels), *(size for _, size in cells))


def _kinds(cells: Sequence[tuple[Array, int]], rows: int) -> tuple[Array, Sequence[Array]]:
    """How many rows have each combination of cells that occurs, and its cell in each summary."""
    shape = [count for _, count in cells]
    if (combinations := math.prod(shape)) <= np.iinfo(np.int16).max:
        kinds: Array = np.zeros(rows, np.int16)
        for codes, count in cells:
            kinds *= count
            kinds += codes
        sizes = tally(kinds, None, combinations)
        return sizes[sizes > 0], np.unravel_index(np.flatnonzero(sizes), shape)
    kinds = np.zeros(rows, np.intp)
    for codes, count in cells:
        joint = kinds * count + codes
        if joint.max() < 4 * rows:
            kinds = (np.bincount(joint) > 0).cumsum()[joint] - 1
        else:
            kinds = np.unique(joint, return_inverse=True)[1]
    example = np.empty(kinds.max() + 1, np.intp)
    example[kinds] = np.arange(rows)
    return np.bincount(kinds), [codes[example] for codes, _ in cells]


def _resamples_by_bundle(metric: Metric, data: Predictions) -> bool:
    sums = issubclass(metric.summary, RowMeans | TwoSums)
    return sums and len(data) >= FEWEST_BUNDLED


def _bundle_sampler(data: Predictions, summaries: Sequence[Summary]) -> tuple[Totals, int]:
    """Plain sums are taken once in each group, or in bundles of many units, and those are drawn."""
    if data.groups is not None and (size := units(data)) < FEWEST_BUNDLED:
        bundles = Grouping("", data.groups)
    else:
        bundles, size = Grouping("", deal(data, np.random.default_rng(0))), BUNDLES
    batches = [
        GroupBatch(rows, real * (1.0 if data.weights is None else data.weights[rows]))
        for rows, real in bundles.batches
    ]

    def by_bundle(summary: Summary) -> tuple[type, dict[str, Array]]:
        parts = [summary.group_totals(batch) for batch in batches]
        fields = {name: [getattr(part, name) for part in parts] for name in vars(parts[0])}
        return type(parts[0]), {name: np.concatenate(each) for name, each in fields.items()}

    with np.errstate(all="ignore"):
        sums = [*map(by_bundle, summaries)]

    def totals(generator: np.random.Generator, count: int) -> list[Any]:
        times = _occurrences(generator.integers(size, size=(count, size)), size)
        return [
            kind(**{name: weighted_sum(each, times) for name, each in fields.items()})
            for kind, fields in sums
        ]

    return totals, size


def _row_sampler(data: Predictions, summaries: Sequence[Summary]) -> tuple[Totals, int]:
    groups = None if data.groups is None else np.unique(data.groups, return_inverse=True)[1]
    size = len(data) if groups is None else int(groups.max()) + 1
    # A lone summary with cells can count the draws there, and skip the rows.
    cells = (
        summaries[0].cells()
        if len(summaries) == 1 and is_independent_and_unweighted(data)
        else None
    )
    stratum_of = strata.of_units(data) if data.stratified else None
    within_strata, scale = (None, None) if stratum_of is None else strata.draws(stratum_of)

    def totals(generator: np.random.Generator, count: int) -> list[Any]:
        if within_strata:
            drawn = within_strata(generator, count)
        else:
            drawn = generator.integers(size, size=(count, size))
        if cells:
            return [summaries[0].cell_totals(_occurrences(cells[0].take(drawn), cells[1]))]
        weights = _occurrences(drawn, size)
        if scale is not None:
            weights *= scale
        if groups is not None:
            weights = weights[:, groups]
        if data.weights is not None:
            weights *= data.weights
        return [summary.totals(weights) for summary in summaries]

    return totals, len(data)


def _occurrences(drawn: Array, size: int) -> Array:
    """How often each number below `size` occurs in each row."""
    if len(drawn) > 1:
        drawn = drawn + size * np.arange(len(drawn))[:, None]
    return np.bincount(drawn.ravel(), minlength=len(drawn) * size).reshape(-1, size).astype(float)
