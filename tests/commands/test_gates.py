"""A gate or an interval claims no more than the rows show."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.report.layouts import document_of
from tests import builders
from tests.builders import codes, value

RUN = {"query": "query", "item": "doc"}


def shuffled_under_the_cut():
    frame = builders.binary(600)
    return pd.DataFrame({"y_true": frame.y_true, "old": frame.y_pred * 0.45}).assign(
        new=lambda f: np.random.default_rng(0).permutation(f.old)
    )


def named_by_relevance(**models):
    """Names rise with relevance, so ties broken by name fall in the best order."""
    one = pd.DataFrame({"doc": [*"abcdef"], "y_true": [0, 0, 0, 1, 2, 3], **models})
    return pd.concat([one.assign(query=f"q{n}") for n in range(30)], ignore_index=True)


def calibrated(seed, rows=500):
    generator = np.random.default_rng(seed)
    chance = generator.uniform(0.02, 0.98, rows)
    return pd.DataFrame({"y_true": (generator.random(rows) < chance).astype(int), "y_pred": chance})


def test_slices_do_not_rescue_a_model_that_fails_on_all_rows():
    store, at = np.divmod(np.arange(2000), 40)
    truth = at % 2
    old, new = truth ^ np.isin(at, (3, 4)), truth ^ (at < 3)
    frame = pd.DataFrame({"store": store, "y_true": truth, "old": old, "new": new})
    alone, sliced = (
        evalkit.compare(frame, "accuracy", y_pred="old,new", max_drop="accuracy=0", by=by)
        for by in (None, "store")
    )
    assert not alone.passed
    assert sliced.gates == alone.gates
    assert sliced.comparisons[0] == alone.comparisons[0]


@pytest.mark.parametrize("metric", ["f1", "recall", "accuracy", "balanced_accuracy"])
@pytest.mark.parametrize("strict", [False, True])
def test_a_gate_on_decisions_fails_when_no_score_reaches_the_cut(metric, strict):
    frame = shuffled_under_the_cut()
    (gate,) = evalkit.compare(frame, metric, max_drop={metric: 0.02}, strict=strict).gates
    assert "reaches the cut 0.5; set threshold=" in gate.failures[0]


def test_a_model_passes_a_strict_gate_against_its_own_copy():
    frame = builders.binary(600, ["old"]).assign(new=lambda f: f.old)
    result = evalkit.compare(frame, "f1", max_drop="f1=0.01", strict=True)
    assert result.passed
    assert (result.comparisons[0].low, result.comparisons[0].high) == (None, None)
    assert "no_interval" in codes(result)


def test_a_margin_that_would_admit_a_shuffled_model_gets_a_notice():
    frame = builders.binary(600, ["old", "new"])
    assert "loose_gate" in codes(evalkit.compare(frame, "auc", max_drop="auc=0.5"))
    assert "loose_gate" not in codes(evalkit.compare(frame, "auc", max_drop="auc=0.05"))


def test_a_constant_ranker_scores_what_a_random_order_would():
    discounts = 1 / np.log2(np.arange(2, 8))
    result = evalkit.score(named_by_relevance(y_pred=0.5), "ndcg", **RUN)
    assert value(result, "ndcg") == pytest.approx(discounts.sum() / (discounts[:3] @ [3, 2, 1]))


def test_no_gate_is_passed_by_the_names_of_tied_items():
    tied = [0.1] + [0.5] * 5
    result = evalkit.score(named_by_relevance(y_pred=tied), "ndcg", require="ndcg>=0.95", **RUN)
    assert not result.passed
    assert "tied_scores" in codes(result)
    frame = named_by_relevance(old=np.arange(6) / 7, new=tied)
    assert not evalkit.compare(frame, "ndcg", y_pred="old,new", max_drop="ndcg=0.01", **RUN).passed


def test_map_trec_counts_a_query_with_no_relevant_item_as_zero():
    frame = pd.DataFrame(
        {"query": [*"xxyyzz"], "doc": [*"ababab"], "y_true": [1, 0, 0, 1, 0, 0]}
    ).assign(y_pred=[0.9, 0.1] * 3)
    assert value(evalkit.score(frame, "map_trec", **RUN), "map_trec") == (1 + 1 / 2 + 0) / 3


def test_the_interval_of_ece_reaches_zero_only_for_a_calibrated_model():
    def low(frame):
        return evalkit.score(frame, "ece", interval=True).results[0].low

    assert np.mean([low(calibrated(seed)) == 0 for seed in range(40)]) >= 0.9
    assert low(calibrated(0).assign(y_pred=lambda f: f.y_pred**4)) > 0.1


@pytest.mark.parametrize(
    ("metric", "frame", "reason"),
    [
        ("miscalibration", calibrated(0), "noise inflates"),
        ("mae", builders.regression().assign(y_pred=lambda f: f.y_true + 1), "no spread"),
    ],
)
def test_an_interval_that_would_mislead_is_withheld_with_its_reason(metric, frame, reason):
    result = evalkit.score(frame, metric, interval=True, resamples=200)
    assert result.results[0].low is None
    assert any(reason in notice.message for notice in result.notices)


def test_the_headline_passes_over_a_tiny_slice():
    sites = ["tiny"] * 2 + ["good"] * 50 + ["poor"] * 50
    frame = pd.DataFrame({"site": sites, "y_true": 0.5, "y_pred": [9.5] * 2 + [1] * 50 + [2] * 50})
    document = document_of(evalkit.score(frame, "mae", by="site", task="regression"))
    assert "worst slice with 30 rows or more is site=poor" in repr(document)


def test_slices_are_not_blamed_for_a_metric_that_has_no_test():
    frame = builders.binary(600, ["old", "new"])
    found = codes(evalkit.compare(frame, "auc,miscalibration", by="fold", resamples=200))
    assert "not_compared" in found
    assert "unjudged_slices" not in found


def test_a_drop_that_noise_lets_through_gets_a_notice():
    frame = builders.regression().assign(old=lambda f: f.y_pred, new=lambda f: f.y_pred)
    options = {"y_pred": "old,new", "max_drop": "mae=0.01", "resamples": 200}
    assert "excused_drop" not in codes(evalkit.compare(frame, **options))
    frame.loc[0, "new"] += 12
    result = evalkit.compare(frame, **options)
    assert result.passed
    assert "excused_drop" in codes(result)
    assert "excused_drop" not in codes(evalkit.compare(frame, strict=True, **options))


def test_the_interval_of_a_difference_stays_within_what_the_metric_allows():
    frame = pd.DataFrame({"y_true": [0, 1] * 10, "old": [0, 1] * 10, "new": [1, 0] * 10})
    (comparison,) = evalkit.compare(frame, "accuracy").comparisons
    assert -1 == comparison.low < comparison.high
