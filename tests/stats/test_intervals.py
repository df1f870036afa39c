"""Intervals against closed formulas and a plain bootstrap."""

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import binomtest, norm
from sklearn.metrics import average_precision_score, f1_score, log_loss

from evalkit import parallel
from evalkit.metrics import Scorer, parse_metric, parse_metrics
from evalkit.options import Uncertainty
from evalkit.stats.intervals import intervals
from evalkit.stats.resampling import resample
from tests import builders

FRAME = builders.binary(400).round(2)


def scorer(frame=FRAME, **fields):
    data = builders.predictions("binary", frame.y_true, frame.y_pred, **fields)
    return Scorer(data, data.output)


def interval(name, of=None, **settings):
    return intervals(of or scorer(), [parse_metric(name)], Uncertainty(**settings))[name]


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_a_proportion_gets_wilsons_interval(level):
    positives = FRAME[FRAME.y_true == 1]
    test = binomtest(int((positives.y_pred >= 0.5).sum()), len(positives))
    found = interval("recall", level=level)
    assert found[:2] == pytest.approx(tuple(test.proportion_ci(level, "wilson")))
    assert found.method == "wilson"


def test_auc_gets_delongs_variance_on_the_logit_scale():
    positives, negatives = (FRAME.y_pred[FRAME.y_true == side].to_numpy() for side in (1, 0))
    wins = (np.sign(positives[:, None] - negatives) + 1) / 2
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    auc = wins.mean()
    ends = expit(logit(auc) + norm.ppf([0.025, 0.975]) * np.sqrt(variance) / (auc * (1 - auc)))
    assert interval("auc")[:2] == pytest.approx(ends)
    assert interval("gini")[:2] == pytest.approx(2 * ends - 1)


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("f1", lambda y, p: f1_score(y, p >= 0.5)),
        ("average_precision", average_precision_score),
        ("logloss", log_loss),
    ],
)
def test_reweighting_spreads_like_drawing_rows(name, oracle):
    frame = builders.binary(400)
    truth, scores = frame.y_true.to_numpy(), frame.y_pred.to_numpy()
    draws = np.random.default_rng(1).integers(400, size=(300, 400))
    plain = [oracle(truth[rows], scores[rows]) for rows in draws]
    (found,) = resample([scorer(frame)], [parse_metric(name)], Uncertainty(resamples=3000))[name]
    assert found.std() == pytest.approx(np.std(plain), rel=0.12)
    assert found.mean() == pytest.approx(np.mean(plain), abs=found.std() / 5)


def test_counting_draws_in_cells_equals_weighting_the_rows():
    alone = resample([scorer()], parse_metrics("average_precision"), Uncertainty())
    shared = resample([scorer()], parse_metrics("average_precision,brier"), Uncertainty())
    assert alone["average_precision"] == pytest.approx(shared["average_precision"], abs=1e-12)


def test_copies_of_a_row_in_one_group_add_no_certainty():
    copies = FRAME.loc[FRAME.index.repeat(9)]
    once = interval("f1")
    grouped = interval("f1", scorer(copies, groups=copies.index.to_numpy()))
    assert grouped[:2] == pytest.approx(once[:2], abs=0.008)
    assert grouped.method == "group_bootstrap"
    assert np.ptp(interval("f1", scorer(copies))[:2]) < np.ptp(once[:2]) / 2


def test_the_scale_of_the_weights_changes_nothing():
    weights = np.arange(400) % 5 + 1.0
    small, large = (interval("accuracy", scorer(weights=weights * k)) for k in (0.01, 1000))
    assert small[:2] == pytest.approx(large[:2])
    assert small.method == "bootstrap"


def test_the_number_of_threads_changes_nothing(monkeypatch):
    found = []
    for cores in (1, 4):
        monkeypatch.setattr(parallel, "cores", lambda cores=cores: cores)
        found.append(
            intervals(scorer(), parse_metrics("f1,brier,average_precision"), Uncertainty())
        )
    assert found[0] == found[1]


@pytest.mark.parametrize("name", ["auc", "f1", "average_precision", "accuracy"])
def test_a_perfect_score_on_few_rows_is_not_certain(name):
    perfect = FRAME.groupby("y_true").head(6).assign(y_pred=lambda frame: 0.1 + 0.8 * frame.y_true)
    low, high, _ = interval(name, scorer(perfect))
    assert low < 0.8
    assert high == 1


def test_one_right_guess_proves_little_with_or_without_weights():
    frame = FRAME.assign(y_pred=np.where(FRAME.index == FRAME.y_true.idxmax(), 0.9, 0.1))
    weighted = interval("precision", scorer(frame, weights=np.ones(400)))
    assert weighted[:2] == pytest.approx(interval("precision", scorer(frame))[:2], abs=0.01)
