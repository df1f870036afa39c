"""An objective of one's own: the truth and the raw scores in, gradients and Hessians out."""

import numpy as np


def upper_expectile(y_true, raw):
    """Squared error, 30 times as costly when too low: a smooth stand-in for a high quantile."""
    weight = np.where(raw < y_true, 30.0, 1.0)
    return weight * (raw - y_true), weight
