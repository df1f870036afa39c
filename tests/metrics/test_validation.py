"""KS, gain, net benefit and the calibration slope, where the random samples do not reach."""

import numpy as np
import pytest
from scipy.special import expit

from evalkit.metrics import parse_metric
from tests.metrics.builders import notices, scorer_for, value
from tests.metrics.oracles import calibration_slope
from tests.metrics.plain import Plain
from tests.metrics.samples import LAYOUT, Row, Sample


def test_a_constant_model_is_no_better_than_chance():
    scorer = scorer_for("binary", [1, 0, 0, 1, 0], [0.3] * 5)
    found = [value(scorer, name) for name in ("ks", "gain@0.3", "lift@0.3")]
    assert found == pytest.approx([0, 0.3, 1])


def test_ks_is_the_same_for_inverted_scores():
    assert value(scorer_for("binary", [1, 1, 0, 0], [0.1, 0.2, 0.3, 0.4]), "ks") == 1


def test_a_share_of_one_is_noticed_as_it_may_mean_one_percent():
    scorer = scorer_for("binary", [1, 0], [0.2, 0.7])
    assert [code for code, _ in notices(scorer, "gain@1")] == ["all_rows_taken"]
    assert notices(scorer, "gain@1%") == []


@pytest.mark.parametrize(("slope", "spread"), [(1, 2), (-0.5, 2), (0.05, 8), (40, 0.05)])
def test_the_slope_matches_its_oracle_under_each_set_of_weights(slope, spread):
    rng = np.random.default_rng(0)
    logits = spread * rng.normal(size=80)
    truth, chances = (rng.random(80) < expit(slope * logits - 1)).astype(int), expit(logits)
    sample = Sample(LAYOUT["binary"], list(map(Row, truth, chances)))
    batch = np.vstack([np.ones(80), rng.uniform(0.1, 3, (2, 80))])
    expected = [calibration_slope(Plain(sample.weighted(weights))) for weights in batch]

    scorer = scorer_for("binary", truth, chances)
    together = scorer.summary(parse_metric("calibration_slope")).totals(batch)

    assert together.tolist() == pytest.approx(expected, rel=1e-10)
    assert value(scorer, "calibration_slope") == pytest.approx(expected[0], rel=1e-10)


def test_the_slope_is_found_when_the_classes_barely_overlap():
    truth, chances = [0, 0, 0, 1, 0, 1, 1], [1e-300, 0.1, 0.4, 0.5, 0.500001, 0.6, 0.9]
    expected = calibration_slope(Plain(Sample(LAYOUT["binary"], list(map(Row, truth, chances)))))
    found = value(scorer_for("binary", truth, chances), "calibration_slope")
    assert found == pytest.approx(expected, rel=1e-8)


def test_probabilities_rounded_to_the_truth_give_the_slope_of_the_unrounded():
    truth, others = [0, 1, 0, 1, 0, 1], [0.1, 0.5, 0.6, 0.9]
    rounded = scorer_for("binary", truth, [0, 1, *others])
    unrounded = scorer_for("binary", truth, [1e-15, 1 - 1e-15, *others])
    assert value(rounded, "calibration_slope") == pytest.approx(
        value(unrounded, "calibration_slope")
    )
    assert notices(rounded, "calibration_slope") == []


def test_the_rows_that_leave_the_slope_undefined_are_counted():
    scorer = scorer_for("binary", [1, 1, 0, 0, 0], [0, 0.2, 0.3, 1, 0])
    ((code, message),) = notices(scorer, "calibration_slope")
    assert code == "certain_rows"
    assert "2 rows" in message
