"""The curves behind gain, lift and net benefit, for the runs that ask for those metrics.

| kind      | x                 | y                                 |
| gains     | share of the rows | share of the positives            |
| benefit   | threshold         | net benefit                       |
| treat_all | threshold         | net benefit of acting on all rows |

A curve with the label `asked` holds the points of that model's line that the metrics name.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from evalkit.evaluation.curves.lines import thinned
from evalkit.metrics import Metric
from evalkit.predictions import Array, Predictions
from evalkit.results import Curve

_THRESHOLDS = 200


def benefit_curves(data: Predictions, metrics: Sequence[Metric]) -> Iterator[Curve]:
    """Each model's curves, on all rows together."""
    from evalkit.steps.pooling import by_score

    shares, thresholds = _arguments(metrics, "gain", "lift"), _arguments(metrics, "net_benefit")
    if not (shares or thresholds):
        return
    data = data.drop_zero_weights()
    for name, output in data.models.items():
        if output.scores is None or not len(data):
            continue
        levels, weight, positives = by_score(output.scores, data.truth, data.weights)
        # Both sums run from the highest score down, and are shares of all rows.
        taken, hits = (np.append(0, w[::-1].cumsum()) / weight.sum() for w in (weight, positives))
        if shares and hits[-1] > 0:
            found = hits / hits[-1]
            yield _curve("gains", name, *thinned(taken, found))
            yield _curve("gains", name, np.array(shares), np.interp(shares, taken, found), "asked")
        if thresholds and output.probabilities:
            yield from _decision_curves(name, levels, taken, hits, thresholds)


def _decision_curves(
    name: str, levels: Array, taken: Array, hits: Array, asked: list[float]
) -> Iterator[Curve]:
    def benefit(cuts: Array, reached: Array | int) -> Array:
        return hits[reached] - (taken - hits)[reached] * cuts / (1 - cuts)

    # The thresholds that were named lie well inside the range that is drawn.
    grid = np.union1d(np.linspace(0, np.clip(2.5 * max(asked), 0.05, 0.99), _THRESHOLDS), asked)
    for cuts, label in ((grid, None), (np.array(asked), "asked")):
        reached = len(levels) - np.searchsorted(levels, cuts)
        yield _curve("benefit", name, cuts, benefit(cuts, reached), label)
    yield _curve("treat_all", name, grid, benefit(grid, -1))


def _arguments(metrics: Sequence[Metric], *families: str) -> list[float]:
    named = (m for m in metrics if m.arguments and m.name.partition("@")[0] in families)
    return sorted({metric.arguments[0] for metric in named})


def _curve(kind: str, name: str, x: Array, y: Array, label: str | None = None) -> Curve:
    return Curve(kind, name, x.tolist(), y.tolist(), label=label)
