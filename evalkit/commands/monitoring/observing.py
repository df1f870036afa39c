"""Score the recipe's output on some rows: as given where they have a truth, or else estimated."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evalkit.commands.monitoring.live_rows import LiveRows
from evalkit.commands.result import measured_rows
from evalkit.findings import ESTIMATED, GIVEN, Row, Slice
from evalkit.metrics import Metric, Scorer
from evalkit.metrics.regions import needs_no_truth
from evalkit.predictions import Array, Predictions
from evalkit.stats.estimates import can_estimate, with_implied_truth
from evalkit.stats.promises import Observed

MODEL = "recipe"


def observe(
    live: LiveRows, where: Slice, members: Array, metrics: Sequence[Metric], estimates: bool
) -> Iterator[Observed]:
    """Every metric has a value on these rows, or a row that says why it has none."""
    known = live.known[members]
    lacking = {m.name: e.name for m in metrics for e in m.extras if e.name not in live.data.extras}
    free = [m for m in metrics if m.is_share_flagged or needs_no_truth(m)]
    rest = [m for m in metrics if m not in free and m.name not in lacking]
    apart = live.on_own_quantiles
    parts = [
        (live.data, GIVEN, members, free),
        *((apart[m.name], GIVEN, members[known], [m]) for m in rest if m.name in apart),
        (live.data, GIVEN, members[known], [m for m in rest if m.name not in apart]),
        (live.data, ESTIMATED, members[~known], [m for m in rest if estimates and can_estimate(m)]),
    ]
    measured = set()
    for data, basis, rows, own in parts:
        if len(rows) and own:
            scorer = partial(_scorer, data, rows, basis)
            for row in measured_rows(MODEL, scorer(), own, where):
                if basis == ESTIMATED or own is free:
                    row = replace(row, basis=basis, n=len(rows), positives=None)
                measured.add(row.metric)
                yield Observed(row, scorer)
    for name in (metric.name for metric in metrics if metric.name not in measured):
        why = f"there is no column {lacking[name]}" if name in lacking else "no row has a truth"
        row = Row(model=MODEL, metric=name, slice=where, n=0, value=None, undefined=why)
        yield Observed(row, partial(_scorer, live.data, np.arange(0), GIVEN))


def _scorer(data: Predictions, rows: Array, basis: str) -> Scorer:
    some = data if len(rows) == len(data) else data.take(rows)
    some = with_implied_truth(some) if basis == ESTIMATED else some.drop_zero_weights()
    return Scorer(some, some.output)
