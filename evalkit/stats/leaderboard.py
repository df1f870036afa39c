"""Rank the models, and say which of them cannot be told from the best."""

import math
from collections.abc import Iterator, Mapping, Sequence

from evalkit.findings import Row
from evalkit.metrics import Metric, Scorer
from evalkit.options import Uncertainty
from evalkit.sections import Leaderboard, Standing
from evalkit.stats.calibration_error import why_no_interval
from evalkit.stats.drops import run_drop_test
from evalkit.stats.paired import differences, holm


def leaderboard(
    scorers: Mapping[str, Scorer],
    metrics: Sequence[Metric],
    rows: Sequence[Row],
    uncertainty: Uncertainty,
) -> list[Leaderboard]:
    """The section, if any metric ranks the models. They must all be scored on the same rows."""
    entries = [
        entry
        for metric in metrics
        if metric.direction != "none" and metric.ranks
        for entry in _standings(scorers, metric, rows, uncertainty)
    ]
    return [Leaderboard(entries)] if any(entry.rank for entry in entries) else []


def _standings(
    scorers: Mapping[str, Scorer], metric: Metric, rows: Sequence[Row], uncertainty: Uncertainty
) -> Iterator[Standing]:
    own = {row.model: row for row in rows if row.slice is None and row.metric == metric.name}
    merits = {name: metric.sign * row.value for name, row in own.items() if row.value is not None}
    order = sorted(merits, key=lambda name: -merits[name])
    tests = {name: _p(scorers[name], scorers[order[0]], metric, uncertainty) for name in order[1:]}
    tested = {name: p for name, p in tests.items() if p is not None}
    # The best is known only from these rows, so any pair might have been among those tested.
    untested = [1.0] * (math.comb(len(order), 2) - len(tested))
    adjusted = dict(
        zip(tested, holm([*tested.values(), *untested]) if tested else (), strict=False)
    )
    for name in order:
        row, p = own[name], adjusted.get(name)
        yield Standing(
            name,
            metric.name,
            rank=1 + sum(merit > merits[name] for merit in merits.values()),
            value=row.value,
            low=row.low,
            high=row.high,
            difference=metric.sign * (merits[name] - merits[order[0]]) + 0.0,
            p_adjusted=p,
            tied_with_best=name == order[0] or (None if p is None else p > 1 - uncertainty.level),
        )
    yield from (Standing(name, metric.name) for name in own if name not in merits)


def _p(model: Scorer, best: Scorer, metric: Metric, uncertainty: Uncertainty) -> float | None:
    """The p-value that `compare` would give the pair, or None if the rows cannot tell."""
    if why_no_interval(metric):
        return None
    found, pair = differences(model, best, [metric], uncertainty).get(metric.name), (model, best)
    if found is None or not math.isfinite(found.error):
        return None
    return run_drop_test(pair, pair, metric, found, math.inf, uncertainty).differs.p
