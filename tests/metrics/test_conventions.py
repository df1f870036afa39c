"""Choices on which tools differ, each pinned by a case worked by hand."""

import math

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from evalkit.metrics.cost import cost_metric
from tests.metrics.builders import scorer_for, value


def test_a_score_at_the_threshold_is_positive():
    scorer = scorer_for("binary", [1, 1], [0.5, np.nextafter(0.5, 0)])
    assert (value(scorer, "tp"), value(scorer, "fn")) == (1, 1)


def test_tied_scores_form_one_block():
    scorer = scorer_for("binary", [1, 0, 0, 0], [0.3] * 4)
    assert (value(scorer, "auc"), value(scorer, "average_precision")) == (0.5, 0.25)


@pytest.mark.parametrize(("edge", "bins"), [(0.1, 10), (0.3, 10), (0.7, 10), (0.28, 25), (0.6, 15)])
def test_ece_bins_are_closed_on_the_right(edge, bins):
    def ece_with(other):
        return value(scorer_for("binary", [1, 0], [edge, other]), f"ece@{bins}")

    below, above = edge - 0.01, np.nextafter(edge, 1)
    assert ece_with(below) == pytest.approx(abs(edge + below - 1) / 2, abs=1e-15)
    assert ece_with(above) == pytest.approx((1 - edge + above) / 2, abs=1e-15)


def test_ece_keeps_zero_and_one_in_the_outer_bins():
    assert value(scorer_for("binary", [1, 0, 0, 1], [0, 0.25, 1, 0.75]), "ece@2") == 0.375


def test_multiclass_brier_sums_over_classes():
    assert value(scorer_for("multiclass", [0], [[0, 1, 0]]), "brier") == 2


def test_auc_ovo_is_hand_and_tills():
    rng = np.random.default_rng(0)
    truth, scores = rng.integers(3, size=30), rng.multinomial(8, [1 / 3] * 3, 30) / 8
    expected = pytest.approx(roc_auc_score(truth, scores, multi_class="ovo"), abs=1e-12)
    assert value(scorer_for("multiclass", truth, scores), "auc_ovo") == expected


def test_qwk_keeps_the_distance_across_grades_that_never_occur():
    # Grades 1, 2, 9 are decided 1, 9, 9: squared gaps of 49 in 3 rows, and 291 in all 9 pairs.
    scorer = scorer_for("ordinal_values", [0, 1, 3], [1, 9, 9])
    assert value(scorer, "qwk") == pytest.approx(1 - (49 / 3) / (291 / 9), abs=1e-15)


def test_map_divides_by_at_most_k_and_map_trec_by_all_relevant_items():
    scorer = scorer_for("ranking", [dict.fromkeys("abcd", 1)], [["a", "b"]])
    assert (value(scorer, "map@2"), value(scorer, "map_trec@2")) == (1, 0.5)


def test_ndcg_gain_is_the_relevance_itself():
    scorer = scorer_for("ranking", [{"a": 3, "b": 1}], [["b", "a"]])
    discount = math.log2(3)
    assert value(scorer, "ndcg") == pytest.approx((1 + 3 / discount) / (3 + 1 / discount))


def test_a_judged_query_with_an_empty_run_scores_zero():
    assert value(scorer_for("ranking", [{"a": 1}, {"a": 1}], [["a"], []]), "map@5") == 0.5


def test_cost_is_the_mean_price_of_a_row():
    scorer = scorer_for("binary", [0, 0, 1, 1], [0, 1, 0, 1], weights=[4, 3, 2, 1])
    assert scorer.value(cost_metric({"fp": 1, "fn": 5, "tp": -2})) == (3 + 10 - 2) / 10
