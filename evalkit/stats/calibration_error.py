"""How far a calibration error may lie from its true value.

Noise adds to such an error and never cancels, so resamples of a calibrated model all lie above 0.
"""

import math
from dataclasses import replace

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.influence import weights_of
from evalkit.metrics.summaries.base import tally
from evalkit.metrics.summaries.means import Bins, ReliabilityBins
from evalkit.metrics.summaries.ranks import ScoreLevels
from evalkit.options import Uncertainty
from evalkit.predictions import MULTILABEL, Array
from evalkit.stats.bundles import BUNDLES, normal_moves
from evalkit.stats.distributions import quantile
from evalkit.stats.resampling import resample, units

METHOD = "bin_noise"
_NOISE_DRAWS = 2000
# A table of the bundles by so many bins takes 40 MB.
_MOST_BUNDLED_BINS = 5_000


def is_binned(metric: Metric) -> bool:
    return metric.summary is ReliabilityBins


def why_no_interval(metric: Metric) -> str | None:
    """Why the metric gets neither an interval nor a test, if it does not."""
    if (metric.part or metric).summary is ScoreLevels:
        return f"noise inflates {metric.name}, so that no interval covers it; use ece or brier"
    return None


def bin_noise_margins(
    scorer: Scorer, metric: Metric, uncertainty: Uncertainty
) -> tuple[float, float]:
    """How far below and above the measured value the true one may be.

    Noise can raise the value by the sum of its absolute sizes in the bins. It can lower the value
    only by a signed sum, which is normally distributed.
    """
    key = (bin_noise_margins, metric.plan, uncertainty)
    return scorer.remembered(key, lambda: _margins(scorer, metric, uncertainty))


def _margins(scorer: Scorer, metric: Metric, uncertainty: Uncertainty) -> tuple[float, float]:
    data, level = scorer.data, uncertainty.level
    spreads = _spreads(scorer, metric)
    noise = np.random.default_rng(uncertainty.seed).normal(size=(_NOISE_DRAWS, len(spreads)))
    above = quantile((1 + level) / 2, units(data) - 1) * math.hypot(*spreads)
    below = max(float(np.quantile(np.abs(noise) @ spreads, level)), above)
    if data.groups is None and data.task != MULTILABEL:
        return below, above
    # A group, or a row's labels, can move several bins at once.
    shared = float(np.quantile(_moves(scorer, metric, uncertainty), level))
    return max(below, shared), max(above, shared)


def _moves(scorer: Scorer, metric: Metric, uncertainty: Uncertainty) -> Array:
    """How far each resample moves the bins' gaps, in all."""
    data, summary, gaps = scorer.data, scorer.summary(metric), _gaps(scorer.totals(metric))
    assert isinstance(summary, ReliabilityBins)
    if units(data) < BUNDLES or gaps.size > _MOST_BUNDLED_BINS:
        moved = replace(metric, formula=lambda bins: np.abs(_gaps(bins) - gaps).sum(axis=(-2, -1)))
        return resample([scorer], [moved], uncertainty)[metric.name]
    shares = weights_of(data) / weights_of(data).sum()

    def on_gaps(bundles: Array) -> Array:
        curves = zip(summary.codes, summary.predicted, summary.observed, strict=True)
        sums = [
            tally(bundles * summary.bins + codes, shares * (p - y), BUNDLES * summary.bins)
            for codes, p, y in curves
        ]
        own = np.hstack([each.reshape(BUNDLES, -1) for each in sums]) / len(sums)
        return own - np.outer(tally(bundles, shares, BUNDLES), gaps)

    return normal_moves(data, on_gaps, 1, uncertainty)


def _gaps(bins: Bins) -> Array:
    return (bins.predicted - bins.observed) / bins.weight.sum(axis=(-2, -1), keepdims=True)


def _spreads(scorer: Scorer, metric: Metric) -> Array:
    """The standard error of each bin's gap: as observed, or as its probabilities promise."""
    summary, weights = scorer.summary(metric), scorer.data.weights
    assert isinstance(summary, ReliabilityBins)
    shares = np.ones(len(scorer.data)) if weights is None else weights
    shares = shares / shares.sum() / len(summary.codes)
    variances = []
    for codes, p, y in zip(summary.codes, summary.predicted, summary.observed, strict=True):
        seen, promised = (np.bincount(codes, shares**2 * v) for v in ((y - p) ** 2, p * (1 - p)))
        variances.append(np.maximum(seen, promised))
    joined = np.concatenate(variances)
    return np.sqrt(joined[joined > 0])
