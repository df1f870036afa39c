"""What validators ask of a risk score: separation, gains, net benefit and calibration."""

import math
from typing import Any

import numpy as np

from evalkit.metrics import influence
from evalkit.metrics.registry import NON_NEGATIVE, Caveat, Parameter, metric, row_metric
from evalkit.metrics.scores import ORDERING
from evalkit.metrics.summaries.base import weighted_sum
from evalkit.metrics.summaries.means import Outcomes, Ratio
from evalkit.metrics.summaries.ranks import RankCounts, Ranks
from evalkit.metrics.summaries.slope import LogisticSlope
from evalkit.predictions import BINARY, REGRESSION, Array, Output, Predictions

TOP_ROWS: dict[str, Any] = {
    **ORDERING,
    "tasks": (BINARY,),
    "needs_positive": True,
    "rests_on": "positives",
    "influence": influence.of_gain,
    "undefined": "no row is positive",
    "parameter": Parameter(
        "q", "a share of the rows, such as 0.1 or 10%", lambda q: 0 < q <= 1, share=True
    ),
    "caveat": Caveat(
        "all_rows_taken",
        lambda data, _, q: len(data) * (q == 1),
        ("row", "rows"),
        "takes all {}, and so is 1 for any model; for the top hundredth, write @1%",
    ),
}
RISKS: dict[str, Any] = {"needs": "probabilities", "tasks": (BINARY,)}


@metric(
    "ks",
    Ranks,
    tasks=(BINARY,),
    undefined="the truth has only one class",
    aliases=("kolmogorov_smirnov", "ks_statistic"),
    is_maximum=True,
    influence=influence.of_ks,
    rests_on="every_class",
    **ORDERING,
)
def ks(classes: list[RankCounts]) -> Array:
    """Kolmogorov-Smirnov statistic: the largest |TPR - FPR| over all cuts."""
    (counts,) = classes
    largest = np.abs(counts.rate_gaps()).max(axis=-1, initial=0)
    return np.where((counts.all_positives > 0) & (counts.all_negatives > 0), largest, np.nan)


@metric("gain", Ranks, aliases=("capture_rate",), **TOP_ROWS)
def gain(classes: list[RankCounts], q: float) -> Array:
    """Share of the positives that lie in the top share q of rows. Tied rows at the edge count in
    proportion."""
    (counts,) = classes
    earlier = counts.positives.cumsum(axis=-1) - counts.positives + counts.earlier_positives
    room = q * (counts.all_positives + counts.all_negatives)[..., None] - earlier - counts.above
    size = counts.positives + counts.tied
    taken = np.clip(room / np.where(size > 0, size, 1), 0, 1)
    return weighted_sum(taken, counts.positives) / counts.all_positives


@metric("lift", Ranks, bounds=NON_NEGATIVE, bounds_at=lambda q: (0.0, 1 / q), **TOP_ROWS)
def lift(classes: list[RankCounts], q: float) -> Array:
    """gain@q / q: how many times more positives the top rows hold than rows taken at random."""
    return gain(classes, q) / q


@row_metric(
    "net_benefit",
    parameter=Parameter(
        "t", "a probability under 1, such as 0.2 or 20%", lambda t: 0 <= t < 1, share=True
    ),
    direction="higher",
    bounds=(-math.inf, 1.0),
    needs_positive=True,
    **RISKS,
)
def net_benefit(data: Predictions, output: Output, t: float) -> Array:
    """(tp - fp · t / (1 - t)) / n, where a row is positive from a probability of t up."""
    return (data.probabilities(output) >= t) * np.where(data.truth == 1, 1, -t / (1 - t))


def _certain_rows(data: Predictions, output: Output) -> int:
    return int(np.count_nonzero(data.probabilities(output) == 1 - data.truth))


@metric(
    "calibration_slope",
    LogisticSlope,
    direction="none",
    bounds=(-math.inf, math.inf),
    undefined="the truth or p is constant, the classes do not overlap, or a p of 0 or 1 is wrong",
    rests_on="two_classes",
    influence=influence.of_slope,
    caveat=Caveat(
        "certain_rows",
        _certain_rows,
        ("row", "rows"),
        "cannot fit {} whose true class has a probability of exactly 0",
    ),
    **RISKS,
)
def calibration_slope(slope: Array) -> Array:
    """b in logit P(y) = a + b · logit p. It is 1 for true probabilities, and under 1 for ones
    that are too extreme. A p of 0 or 1 that is right fits any rising line, and adds nothing."""
    return slope


@metric(
    "observed_expected",
    Outcomes,
    direction="none",
    bounds=NON_NEGATIVE,
    undefined="the predictions add up to 0 or less, or the truth to less than 0",
    aliases=("oe_ratio",),
    influence=influence.of_ratio,
    rests_on="positives",
    needs_positive=True,
    needs="values",
    tasks=(BINARY, REGRESSION),
)
def observed_expected(sums: Ratio) -> Array:
    """Σy / Σp. It is under 1 when probabilities, counts or amounts are predicted too high."""
    return np.where((sums.top >= 0) & (sums.bottom > 0), sums.value, np.nan)
