"""Whether the rows that have a truth can stand for all. Often only the flagged ones get a label."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evalkit.errors import listed, quoted
from evalkit.findings import Notice, Slice, slice_name
from evalkit.flags import Flag
from evalkit.metrics import Metric
from evalkit.predictions import BINARY, Array, Predictions
from evalkit.steps.promises import Promises

_UNEVEN_RATIO = 1.5
_NOISE_ALLOWANCE = 4
"""In standard errors."""
_FEWEST_POSITIVES = 30


class Uneven(NamedTuple):
    reason: str
    by_class: bool
    """Whether a row's class, and not its decision, settled that it has a truth."""

    def biases(self, metric: Metric) -> bool:
        """Only a share of the rows of one class, or of one decision, is spared."""
        if not (metric.proportion and metric.needs_positive):
            return True
        return metric.counted_class != (1 if self.by_class else None)


def unevenness(
    data: Predictions, known: Array, parts: Sequence[Array], promises: Promises | None
) -> list[Uneven | None]:
    """For each part of the rows, how its truth is uneven, if it is."""
    if data.task != BINARY:
        return [None] * len(parts)
    if np.count_nonzero(known) >= _FEWEST_POSITIVES and data.truth[known].all():
        by_class = Uneven(f"only rows of the class {quoted(data.labels[1])} have a truth", True)
        return [by_class if 0 < known[rows].mean() < 1 else None for rows in parts]
    if data.output.decisions is None:
        return [None] * len(parts)
    flagged = data.output.decisions == 1
    promised = promises.values.get("flag_rate") if promises else None
    usual = promised.value if promised else None
    return [_by_decision(flagged[rows], known[rows], usual) for rows in parts]


def _by_decision(flagged: Array, known: Array, usual_rate: float | None) -> Uneven | None:
    if not (0 < flagged.mean() < 1 and 0 < known.mean() < 1):
        return None
    rate, labelled = flagged.mean(), flagged[known]
    noise = math.sqrt(len(labelled) * rate * (1 - rate) * (1 - known.mean()))
    # One row is forgiven, as small counts are far from normal.
    if abs(labelled.sum() - rate * len(labelled)) - 1 <= _NOISE_ALLOWANCE * noise:
        return None
    # If the labelled rows are flagged as often as the fit's, it is the later rows that have moved.
    if any(_are_alike(labelled.mean(), other) for other in (rate, usual_rate) if other is not None):
        return None
    of_flagged, of_others = known[flagged].mean(), known[~flagged].mean()
    reason = f"{of_flagged:.0%} of the flagged rows have a truth, and {of_others:.0%} of the others"
    return Uneven(reason, False)


def _are_alike(first: float, second: float) -> bool:
    odds = first * (1 - second), second * (1 - first)
    return max(odds) <= _UNEVEN_RATIO * min(odds)


def uneven_notices(places: Sequence[Slice], found: Sequence[Uneven | None]) -> Iterator[Notice]:
    if uneven := [(slice_name(at), each) for at, each in zip(places, found, strict=True) if each]:
        (place, first), others = uneven[0], [name for name, _ in uneven[1:]]
        also = f" So it is on {listed(others, show=str)}." if others else ""
        yield Notice(
            "uneven_truth",
            f"The truth is uneven on {place}: {first.reason}.{also} Values that this would bias "
            "are withheld, or else estimated on all rows. If no truth means a negative, pass "
            f"{Flag('--unmatched', 'negative')}. If a random sample was labelled, choose it with "
            f"{Flag('--where')}.",
        )
