"""Score the recipe's output on some rows: as given where they have a truth, or else estimated."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from evalkit.commands.monitoring.live_rows import LiveRows
from evalkit.commands.monitoring.uneven_truth import Uneven
from evalkit.commands.result import measured_rows
from evalkit.errors import quoted
from evalkit.findings import ESTIMATED, GIVEN, Row, Slice
from evalkit.metrics import Metric, Scorer
from evalkit.metrics.regions import needs_no_truth
from evalkit.predictions import Array, Predictions
from evalkit.stats.estimates import can_estimate, with_implied_truth
from evalkit.stats.promises import Observed, trust_order

MODEL = "recipe"


class _Source(NamedTuple):
    """What a value is measured on. Metrics with the same source share their summaries."""

    basis: str
    known: bool | None
    """The rows that have a truth, those that have none, or all."""
    gaps: tuple[str, ...]
    """The columns whose blank cells leave a row out."""
    own_quantiles: str | None = None


def observe(
    live: LiveRows,
    where: Slice,
    members: Array,
    metrics: Sequence[Metric],
    estimates: bool,
    uneven: Uneven | None,
) -> list[Observed]:
    """Each metric's values on these rows, the most trusted first, or why it has none."""
    sources: dict[_Source, list[Metric]] = {}
    for metric in metrics:
        for source in _sources(metric, live, estimates, uneven):
            sources.setdefault(source, []).append(metric)
    seen = [
        each
        for source, own in sources.items()
        for each in _measured(live, where, members, source, own)
    ]
    measured, labelled = {each.row.metric for each in seen}, int(live.known[members].sum())
    for metric in metrics:
        name, why = metric.name, _why_withheld(metric, live, uneven)
        if why or name not in measured:
            why = why or ("its column is blank" if labelled else "no row has a truth")
            row = Row(model=MODEL, metric=name, slice=where, n=labelled, value=None, undefined=why)
            seen.append(Observed(row, partial(_scorer, live.data, np.arange(0), GIVEN)))
    order = {metric.name: at for at, metric in enumerate(metrics)}
    return sorted(seen, key=lambda each: (order[each.row.metric], trust_order(each)))


def _counts_all_rows(metric: Metric) -> bool:
    return metric.is_share_flagged or needs_no_truth(metric)


def _why_withheld(metric: Metric, live: LiveRows, uneven: Uneven | None) -> str | None:
    for extra in metric.extras:
        if extra.name not in live.data.extras:
            return f"the predictions have no column {quoted(extra.name)}"
    biased = uneven and uneven.biases(metric) and not _counts_all_rows(metric)
    return "the truth is uneven" if biased else None


def _sources(
    metric: Metric, live: LiveRows, estimates: bool, uneven: Uneven | None
) -> Iterator[_Source]:
    if any(extra.name not in live.data.extras for extra in metric.extras):
        return
    gaps = tuple(extra.name for extra in metric.extras if extra.name in live.gaps)
    if _counts_all_rows(metric):
        yield _Source(GIVEN, None, gaps)
        return
    if not (uneven and uneven.biases(metric)):
        yield _Source(
            GIVEN, True, gaps, metric.name if metric.name in live.on_own_quantiles else None
        )
    if estimates and can_estimate(metric):
        # Where the labelled rows cannot stand for all, neither can the rest.
        yield _Source(ESTIMATED, None if uneven else False, gaps)


def _measured(
    live: LiveRows, where: Slice, rows: Array, source: _Source, metrics: Sequence[Metric]
) -> Iterator[Observed]:
    if source.known is not None:
        rows = rows[live.known[rows] == source.known]
    for column in source.gaps:
        rows = rows[~live.gaps[column][rows]]
    if len(rows):
        data = live.on_own_quantiles[source.own_quantiles] if source.own_quantiles else live.data
        scorer = partial(_scorer, data, rows, source.basis)
        for row in measured_rows(MODEL, scorer(), metrics, where):
            if not source.known:
                row = replace(row, basis=source.basis, n=len(rows), positives=None)
            yield Observed(row, scorer)


def _scorer(data: Predictions, rows: Array, basis: str) -> Scorer:
    some = data if len(rows) == len(data) else data.take(rows)
    some = with_implied_truth(some) if basis == ESTIMATED else some.drop_zero_weights()
    return Scorer(some, some.output)
