"""The units of a backtest whose windows overlap and whose cutoffs each have luck of their own.

Rows are linked by an observation and by a cutoff, so no unit can keep both kinds whole. Blocks of
the times forecast keep every observation whole, and long ones cut through few windows.
"""

import numpy as np

from evalkit.predictions import Array

FEWEST_BLOCKS = 6
"""On fewer, an exact test at 5% finds no difference, however large."""
_WINDOWS_IN_A_BLOCK = 3
_FEWEST_LONG_BLOCKS = 10
"""Blocks shrink to make so many, but never to less than a window."""


def time_blocks(truth_times: Array, cutoffs: Array) -> Array:
    """Each row's block. Both arrays hold places among the different times, from 0."""
    places = np.unique(truth_times, return_inverse=True)[1]
    times = int(places.max(initial=0)) + 1
    first, last = np.full((2, cutoffs.max(initial=0) + 1), [[times], [0]])
    np.minimum.at(first, cutoffs, places)
    np.maximum.at(last, cutoffs, places)
    windows = times // (int((last - first).max(initial=0)) + 1)
    count = max(windows // _WINDOWS_IN_A_BLOCK, min(windows, _FEWEST_LONG_BLOCKS))
    return places * count // times
