import numpy as np
import pytest
from scipy.special import expit, logit

import evalkit
from evalkit import InputError
from tests import builders
from tests.builders import codes, value


def retrained(seed=0, rows=2000):
    """Two equally good models on ten slices."""
    frame = builders.binary(rows, seed=seed).assign(site=np.resize([*"abcdefghij"], rows))
    noise = np.random.default_rng(seed + 1000).normal(0, 0.5, (2, rows))
    old, new = expit(logit(frame.pop("y_pred").to_numpy()) + noise)
    return frame.assign(old=old, new=new)


def test_equal_models_rarely_fail_although_some_slice_is_always_lower():
    results = [
        evalkit.compare(retrained(seed, 1000), "auc", max_drop="auc=0", by="site")
        for seed in range(120)
    ]
    assert all(min(c.difference for c in result.comparisons) < 0 for result in results)
    assert np.mean([not result.passed for result in results]) <= 0.05


def test_harm_in_one_slice_fails_the_gate_and_is_named():
    frame = retrained()
    frame.loc[frame.site == "d", "new"] = 0.5
    result = evalkit.compare(frame, max_drop={"auc": 0.1}, by="site")
    (gate,) = result.gates
    assert [failure.split(":")[0] for failure in gate.failures] == ["new on site=d"]
    assert {c.slice["site"] for c in result.comparisons if c.slice and c.verdict == "worse"} == {
        "d"
    }


@pytest.mark.parametrize("metric", ["auc", "logloss"])
def test_the_verdict_follows_the_metrics_direction(metric):
    frame = retrained().assign(new=lambda f: f.new.sample(frac=1, random_state=0).to_numpy())
    result = evalkit.compare(frame, metric)
    (found,) = result.comparisons
    assert found.difference == value(result, metric, model="new") - value(
        result, metric, model="old"
    )
    assert found.verdict == "worse"
    assert evalkit.compare(frame, metric, baseline="new").comparisons[0].verdict == "better"


def test_strict_needs_proof_that_the_drop_is_small():
    frame = retrained()
    assert evalkit.compare(frame, max_drop="auc=0.001").passed
    assert not evalkit.compare(frame, max_drop="auc=0.001", strict=True).passed
    assert evalkit.compare(frame, max_drop="auc=0.05", strict=True).passed


def test_detectable_is_the_margin_and_2_8_standard_errors():
    (found,) = evalkit.compare(retrained(), max_drop="auc=0.005").comparisons
    error = (found.high - found.low) / 2 / 1.959964
    assert found.detectable == pytest.approx(0.005 + 2.801585 * error)


def test_slices_with_a_scarce_class_are_listed_and_fail_only_a_strict_gate():
    frame = retrained().assign(site=np.where(np.arange(2000) < 8, "tiny", "rest"))
    result = evalkit.compare(frame, max_drop="auc=0.05", by="site")
    (tiny,) = (c for c in result.comparisons if c.slice == {"site": "tiny"})
    assert tiny.p is None
    assert "3 rows" in tiny.undefined
    assert result.passed
    assert "unjudged_slices" in codes(result)
    assert not evalkit.compare(frame, max_drop="auc=0.05", by="site", strict=True).passed


def test_a_gate_that_cannot_be_judged_at_all_fails():
    assert not evalkit.compare(retrained().assign(y_true=1), max_drop="auc=0.01").passed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y_pred": "old"}, "only one model"),
        ({"baseline": "olde"}, "Did you mean 'old'"),
        ({"strict": True}, "strict=True needs"),
        ({"max_drop": "auc=-1"}, "0 or more"),
        ({"max_drop": "0.01"}, "NAME=NUMBER"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        evalkit.compare(retrained(rows=50), **options)
