import numpy as np
import pytest

from evalkit.steps import terms


@pytest.mark.parametrize("count", [1, 2, 3, 5, 8, 13, 23, 100])
def test_the_network_of_comparisons_sorts(count):
    values = np.random.default_rng(0).integers(0, count, (count, 200))
    wanted = np.sort(values, axis=0)
    for low, high in terms._comparisons(count):
        values[[low, high]] = np.sort(values[[low, high]], axis=0)
    assert (values == wanted).all()
