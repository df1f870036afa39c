import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, norm

from evalkit import InputError
from evalkit.metrics import Scorer, parse_metric
from evalkit.options import Uncertainty
from evalkit.stats import methods
from evalkit.stats.gates import parse_rules
from evalkit.stats.paired import difference, differences, holm
from tests import builders

FRAME = builders.binary(500, ("a", "b"))


def pair(frame=FRAME, **fields):
    data = builders.predictions("binary", frame.y_true, dict(frame[["a", "b"]]), **fields)
    return [Scorer(data, output) for output in data.models.values()]


def paired(name, scorers, **settings):
    return differences(*scorers, [parse_metric(name)], Uncertainty(**settings))[name]


def test_auc_is_compared_by_delong():
    frame = FRAME.round(2)
    positive = frame.y_true.to_numpy() == 1
    first, second = (
        np.sign(s[positive, None] - s[~positive]) / 2 for s in frame[["a", "b"]].to_numpy().T
    )
    gaps = first - second
    error = np.sqrt(sum(gaps.mean(axis).var(ddof=1) / gaps.shape[1 - axis] for axis in (0, 1)))
    found = paired("auc", pair(frame))
    assert (found.value, found.error) == pytest.approx((gaps.mean(), error))
    assert found.p == pytest.approx(2 * norm.sf(abs(gaps.mean()) / error))


def test_accuracy_is_compared_by_exact_mcnemar():
    first, second = ((FRAME[name] >= 0.5) == FRAME.y_true for name in "ab")
    expected = binomtest(int((first & ~second).sum()), int((first != second).sum())).pvalue
    found = paired("accuracy", pair())
    assert (found.p, found.method) == (pytest.approx(expected), "mcnemar")


@pytest.mark.parametrize("name", ["logloss", "rmse"])
@pytest.mark.parametrize(
    "fields", [{}, {"weights": np.arange(500) % 4 + 1.0}, {"groups": np.arange(500) // 5}]
)
def test_the_linearised_error_is_the_bootstraps(name, fields):
    quick = difference(*pair(**fields), parse_metric(name), Uncertainty())
    assert quick.method == "delta"
    assert quick.error == pytest.approx(
        paired(name, pair(**fields), resamples=4000).error, rel=0.05
    )


def test_a_mean_over_many_rows_is_compared_by_the_paired_t_test():
    frame = builders.binary(2000, ("a", "b"))
    gaps = (frame.a - frame.y_true) ** 2 - (frame.b - frame.y_true) ** 2
    found = paired("brier", pair(frame))
    assert (found.method, found.error) == ("delta", pytest.approx(gaps.sem()))
    assert paired("brier", pair(frame, groups=np.arange(2000) // 5)).method == "group_bootstrap"


@pytest.mark.parametrize("name", ["auc", "average_precision", "r2"])
def test_many_weighted_rows_get_the_bootstraps_error_in_one_pass(name, monkeypatch):
    scorers = pair(builders.binary(2000, ("a", "b")), weights=np.arange(2000) % 4 + 1.0)
    quick = paired(name, scorers)
    monkeypatch.setattr(methods, "FEWEST_PAIRED_UNITS", np.inf)
    resampled = paired(name, scorers)
    assert (quick.method, resampled.method) == ("delta", "bootstrap")
    assert quick.error == pytest.approx(resampled.error, rel=0.07)


def test_one_wild_row_among_many_proves_no_difference():
    truth, first, second = np.random.default_rng(0).normal(size=(3, 2000))
    first[0] = 1e4
    data = builders.predictions("regression", truth, {"a": first, "b": second})
    assert paired("rmse", [Scorer(data, output) for output in data.models.values()]).p > 0.05


@pytest.mark.parametrize("name", ["f1", "logloss", "average_precision", "auc", "accuracy"])
def test_a_model_does_not_differ_from_itself(name):
    found = paired(name, pair(FRAME.assign(b=FRAME.a)))
    assert (found.value, found.error, found.p) == (0, 0, 1)


def test_p_can_fall_below_one_over_the_resamples():
    assert paired("logloss", pair(FRAME.assign(b=1 - FRAME.a)), resamples=50).p < 1e-6


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


@pytest.mark.parametrize(
    ("rule", "value", "holds"),
    [
        ("auc>=0.8", 0.1 + 0.7, True),
        ("auc>0.8", 0.8, False),
        (" logloss <= 1e-1", 0.1, True),
        ("auc>=0.8", 0.7999999, False),
        ("auc<1", np.nan, False),
    ],
)
def test_rules(rule, value, holds):
    assert parse_rules(rule, "--require")[0].holds(value) == holds


@pytest.mark.parametrize("rule", ["auc", "auc=0.9", "auc>=nan", "auc>=90%", "auc=>0.9", ">=1"])
def test_a_malformed_rule_is_refused(rule):
    with pytest.raises(InputError, match="--require takes"):
        parse_rules(rule, "--require")


def test_recall_is_compared_by_mcnemar_on_the_positives():
    frame = pd.DataFrame({"y_true": [1] * 5 + [0] * 50, "a": 0.1, "b": [0.9] * 3 + [0.1] * 52})
    found = paired("recall", pair(frame))
    assert (found.value, found.p) == (-0.6, 0.25)


@pytest.mark.parametrize("name", ["accuracy", "f1", "auc"])
def test_agreement_on_few_rows_does_not_prove_two_models_equal(name):
    frame = FRAME[:40].assign(a=lambda f: 0.1 + 0.8 * f.y_true, b=lambda f: 0.2 + 0.6 * f.y_true)
    found = paired(name, pair(frame))
    assert (found.value, found.p) == (0, 1)
    assert found.interval(0.95)[0] < -0.05
