"""The points behind the charts of forecasts.

| kind           | x                 | y                 | label                         | target |
| promised       | promised coverage | observed coverage |                               |        |
| horizon        | steps ahead       | the metric        | the metric's name             |        |
| fan, dated_fan | time              | a value           | truth, point, low c or high c | series |

A dated fan counts its times in days since 1970, and its weights hold the series' relative error.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from evalkit.commands.curves import curve_of
from evalkit.findings import Curve
from evalkit.metrics import Metric, Scorer, parse_metric
from evalkit.predictions import REGRESSION, Array, Output, Predictions, Series
from evalkit.reading.horizons import steps_ahead

_MOST_HORIZONS = 400
_WORST_SERIES = 3
_LATEST_TIMES = 120
_MOST_BANDS = 3


def forecast_curves(data: Predictions, metrics: Sequence[Metric]) -> Iterator[Curve]:
    data = data.drop_zero_weights()
    if data.task != REGRESSION or data.targets or not len(data):
        return
    steps = _horizons(data)
    for name, output in data.models.items():
        if output.quantiles and (promised := output.quantiles.coverages):
            covered = [Scorer(data, output).value(parse_metric(f"coverage@{c}")) for c in promised]
            yield curve_of("promised", name, promised, covered)
        if data.series and data.series.times is not None:
            yield from _fans(name, data, data.series, output, steps)
    if steps is not None:
        yield from _by_horizon(data, steps, metrics)


def _horizons(data: Predictions) -> Array | None:
    """Each row's steps ahead, from a slicing by horizon or else from the cutoffs."""
    for name, column in data.slices.items():
        if name.casefold() == "horizon":
            with suppress(ValueError):
                return np.array(column.names, float)[column.codes]
            return None
    series = data.series
    if series is None or series.times is None or series.cutoffs is None:
        return None
    return steps_ahead(series)


def _by_horizon(data: Predictions, steps: Array, metrics: Sequence[Metric]) -> Iterator[Curve]:
    """The first metric that is an error. A user's function is not called again for a picture."""
    errors = (m for m in metrics if m.direction == "lower" and not m.function)
    metric, order = next(errors, None) or parse_metric("mae"), np.argsort(steps, kind="stable")
    ahead, starts = np.unique(steps[order], return_index=True)
    if not 1 < len(ahead) <= _MOST_HORIZONS:
        return
    parts = [data.take(rows) for rows in np.split(order, starts[1:])]
    for name in data.models:
        values = [Scorer(part, part.models[name]).measure(metric)[0] for part in parts]
        yield curve_of("horizon", name, ahead, values, label=metric.name)


def _fans(
    name: str, data: Predictions, series: Series, output: Output, steps: Array | None
) -> Iterator[Curve]:
    """The series whose error is largest for their size, so that large ones do not always win."""
    assert series.times is not None
    if (misses := _misses(data.truth, output)) is None:
        return
    missed, size = (np.bincount(series.codes, part) for part in (misses, np.abs(data.truth)))
    drawable = np.flatnonzero((size > 0) & (np.bincount(series.codes) > 1))
    relative = missed[drawable] / size[drawable]
    dated = series.times.dtype.kind == "M"
    times = (
        (series.times - np.datetime64(0, "D")) / np.timedelta64(1, "D") if dated else series.times
    )
    for at in np.argsort(-relative, kind="stable")[:_WORST_SERIES]:
        rows = _one_for_each_time(np.flatnonzero(series.codes == drawable[at]), times, data, steps)
        for label, values in _lines(data.truth[rows], output.take(rows)) if len(rows) > 1 else ():
            line = curve_of("dated_fan" if dated else "fan", name, times[rows], values)
            yield replace(
                line, weights=[float(relative[at])], label=label, target=series.names[drawable[at]]
            )


def _misses(truth: Array, output: Output) -> Array | None:
    """The point's absolute error, or without one, that of the middle of the quantiles."""
    if output.scores is not None:
        return np.abs(truth - output.scores)
    spread = output.quantiles.values if output.quantiles else output.region
    return None if spread is None else np.abs(truth - np.median(spread, axis=1))


def _one_for_each_time(rows: Array, times: Array, data: Predictions, steps: Array | None) -> Array:
    """The nearest forecast of each time. Two truths at one time show that this is no one series."""
    rows = rows[np.lexsort((rows if steps is None else steps[rows], times[rows]))]
    again = np.diff(times[rows]) == 0
    if np.diff(data.truth[rows])[again].any():
        return rows[:0]
    return rows[np.append(True, ~again)][-_LATEST_TIMES:]


def _lines(truth: Array, output: Output) -> Iterator[tuple[str, Array]]:
    yield "truth", truth
    if output.scores is not None:
        yield "point", output.scores
    bands = {} if output.region is None else {"": output.region.T}
    if quantiles := output.quantiles:
        shown = promised = quantiles.coverages
        if len(promised) > _MOST_BANDS:
            shown = tuple(min(promised, key=lambda c: abs(c - usual)) for usual in (0.5, 0.8, 0.95))
        bands |= {f"{100 * c:g}%": quantiles.interval(c) for c in shown}
    for share, (low, high) in bands.items():
        yield f"low {share}", low
        yield f"high {share}", high
