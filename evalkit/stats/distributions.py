"""Student's t and the normal, without SciPy's import time where the two agree."""

import math

_NEARLY_NORMAL = 5_000


def quantile(share: float, freedom: float = math.inf) -> float:
    if freedom > _NEARLY_NORMAL:
        from statistics import NormalDist

        return NormalDist().inv_cdf(share)
    from scipy.special import stdtrit

    return float(stdtrit(max(freedom, 1), share))


def upper_tail(statistic: float, freedom: float = math.inf) -> float:
    if freedom > _NEARLY_NORMAL:
        return math.erfc(statistic / math.sqrt(2)) / 2
    from scipy.special import stdtr

    return float(stdtr(max(freedom, 1), -statistic))
