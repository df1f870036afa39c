"""Strata are fixed groups, such as a benchmark's subjects. Chance draws the units within each."""

from collections.abc import Callable

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.influence import of_rows
from evalkit.predictions import Array, Predictions


def of_units(data: Predictions) -> Array | None:
    """The stratum of each row or group. None if groups span strata, and so are drawn freely."""
    assert data.per
    codes = data.per.codes
    if data.groups is None:
        return codes
    _, first, unit = np.unique(data.groups, return_index=True, return_inverse=True)
    return codes[first] if np.array_equal(codes[first][unit], codes) else None


def freedom(data: Predictions) -> float:
    """The degrees of freedom of the error, or 0 if a stratum has only one unit.

    Every stratum counts the same, so the smallest carry most of the error. Satterthwaite's count
    for units that vary alike is halved, as the smallest strata may well vary most. Their observed
    variances are not used, because a wild row would then lower the count and help a model to pass.
    """
    if (strata := of_units(data)) is None:
        return np.inf
    sizes = np.bincount(strata).astype(float)
    sizes = sizes[sizes > 0]
    if sizes.min() < 2:
        return 0.0
    return float((1 / sizes).sum() ** 2 / (1 / sizes**2 / (sizes - 1)).sum()) / 2


def influence(scorer: Scorer, metric: Metric) -> Array | None:
    """The derivative in each row's weight, enlarged as each stratum is centred on its own mean."""
    assert metric.part
    strata, found = scorer.strata(metric), np.zeros(len(scorer.data))
    for rows, own in strata:
        if (derivatives := of_rows(own, metric.part)) is None:
            return None
        count = len(rows) if own.data.groups is None else len(np.unique(own.data.groups))
        found[rows] = derivatives * np.sqrt(count / max(count - 1, 1)) / len(strata)
    return found if np.isfinite(found).all() else None


def draws(strata: Array) -> tuple[Callable[["np.random.Generator", int], Array], Array]:
    """A function that draws units for some resamples, and the weight of each unit's draw.

    A stratum of n units draws n - 1, after Rao and Wu, so that small ones vary enough.
    """
    order, sizes = np.argsort(strata, kind="stable"), np.bincount(strata)
    drawn = np.maximum(sizes - 1, sizes > 0)
    starts, ranges = np.repeat(sizes.cumsum() - sizes, drawn), np.repeat(sizes, drawn)

    def draw(generator: np.random.Generator, count: int) -> Array:
        return order[starts + (generator.random((count, len(starts))) * ranges).astype(np.intp)]

    return draw, sizes[strata] / drawn[strata]
