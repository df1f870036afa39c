"""The test that may lower a model's losses."""

import numpy as np
import pytest

from evalkit.stats.lowering import Lowered, least_p


@pytest.mark.parametrize("baseline", [[0.0], [0.0, 0.05, -0.05]])
def test_more_damage_never_raises_p(baseline):
    random = np.random.default_rng(0)

    def p(harm):
        rows = Lowered.of(np.split(harm.mean(axis=0) / 40, [10]), 30)
        return least_p(rows, harm.mean(axis=1), np.array(baseline))

    for _ in range(10):
        harm = random.normal(0.4, 1, (3, 40))
        for where in (np.s_[0], np.s_[:, 3], np.s_[1, 20], np.s_[2]):
            before = p(harm)
            harm[where] += random.lognormal(0, 4, np.shape(harm[where]))
            # The search is on a grid.
            assert p(harm) <= 1.01 * before
