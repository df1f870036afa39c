"""How much noise may have added to the Kolmogorov-Smirnov statistic.

It is the largest of many noisy gaps, so it runs high, and no resample of a useless model nears 0.
"""

from dataclasses import replace

import numpy as np

from evalkit.metrics import Metric, Scorer
from evalkit.metrics.validation import rate_gaps
from evalkit.options import Uncertainty
from evalkit.stats.resampling import resample


def inflation(scorer: Scorer, metric: Metric, uncertainty: Uncertainty) -> float:
    """The most that resampling moves any cut's gap, at the level that is asked for."""
    gaps = rate_gaps(*scorer.totals(metric))
    moved = replace(metric, formula=lambda drawn: np.abs(rate_gaps(*drawn) - gaps).max(axis=-1))
    draws = resample([scorer], [moved], uncertainty)[metric.name]
    # A resample that lacks a class has no gaps.
    defined = draws[np.isfinite(draws)]
    return float(np.quantile(defined, uncertainty.level)) if len(defined) else 1.0
