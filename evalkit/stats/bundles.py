"""What resamples of many sums tend to on many rows, at a cost that does not grow with the rows.

The units are dealt into bundles, which are as independent as they are. A draw gives each bundle's
first-order effect on the sums a normal weight.
"""

from collections.abc import Callable

import numpy as np

from evalkit.options import Uncertainty
from evalkit.parallel import one_native_thread
from evalkit.predictions import Array, Predictions

BUNDLES = 1_000
"""With fewer units than this, resample them."""
_DRAWS_AT_ONCE = 250


def deal(data: Predictions, generator: "np.random.Generator") -> Array:
    """Each row's bundle. A group stays whole."""
    unit = np.arange(len(data))
    if data.groups is not None:
        unit = np.unique(data.groups, return_inverse=True)[1]
    return generator.permutation(int(unit.max()) + 1)[unit] % BUNDLES


def normal_moves(
    data: Predictions,
    effects: Callable[[Array], Array],
    norm: float,
    uncertainty: Uncertainty,
) -> Array:
    """How far each draw moves the sums, by that norm.

    `effects` takes each row's bundle, and gives (bundles, sums).
    """
    generator = np.random.default_rng(uncertainty.seed)
    of_bundles, moves = effects(deal(data, generator)), []
    with one_native_thread():
        for start in range(0, uncertainty.resamples, _DRAWS_AT_ONCE):
            count = min(_DRAWS_AT_ONCE, uncertainty.resamples - start)
            drawn = generator.normal(size=(count, BUNDLES)) @ of_bundles
            moves.append(np.linalg.norm(drawn, norm, axis=1))
    return np.concatenate(moves)
