"""What the default blend of class scores learns beyond a weight a member."""

import numpy as np
import pytest
from scipy.special import softmax

import evalkit


def members_that_blur(classes, rows=3000):
    """In half of the rows the members disagree, and say nothing of the truth."""
    generator = np.random.default_rng(0)
    truth, blurred = generator.integers(0, classes, rows), generator.random((rows, 1)) < 0.5
    shared = 2 * np.eye(classes)[truth] * ~blurred + generator.normal(size=(rows, classes))
    noise = generator.normal(size=(5, rows, classes)) * np.where(blurred, 1.5, 0.1)
    chances = softmax(shared + noise, axis=-1)
    return truth, dict(zip("abcde", chances[..., 1] if classes == 2 else chances, strict=True))


@pytest.mark.parametrize("classes", [2, 3])
def test_the_pool_is_less_sure_where_its_members_disagree(classes):
    truth, members = members_that_blur(classes)
    pool, plain = (evalkit.tune(y_true=truth, y_pred=members, blend=b) for b in (None, "linear"))
    assert pool.steps[0]["dissent"]["damping"] > 0
    assert pool.value("logloss") < 0.95 * plain.value("logloss")
