"""The interval of the gain that a fitting command reports."""

from math import sqrt

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import evalkit
from evalkit.stats.methods import skewed_margins


def scores(generator, rows, slope=1, shift=0):
    logits = 2 * generator.normal(size=rows)
    truth = (generator.random(rows) < expit(logits)).astype(int)
    return {"y_true": truth, "y_pred": expit(slope * logits + shift)}


def test_a_gains_interval_counts_the_rows_and_the_refitting():
    generator = np.random.default_rng(0)
    truth, noise = generator.normal(size=(2, 60))
    # The members are all but equally good, and the rival is the best on all rows.
    members = pd.DataFrame({name: truth + generator.permutation(noise) for name in "abcdef"})
    members["a"] = truth + 0.99 * noise
    frame = members.assign(y_true=truth, fold=np.arange(60) % 5)
    result = evalkit.tune(frame, "mae")

    losses = members.sub(truth, axis=0).abs()
    theirs = losses[losses.mean().idxmin()]
    ours = (result.predictions().y_pred - truth).abs()
    refitted = (evalkit.apply(result.recipe, members).to_frame().y_pred - truth).abs()
    rows, refitting = stats.sem(ours - theirs), stats.sem(ours - refitted)
    gain = result.against_best_single
    assert min(rows, refitting) > 0
    error = rows + sqrt(5 - 1) * refitting
    assert gain.high - gain.difference == pytest.approx(stats.t.ppf(0.975, 59) * error)
    # The hopeful end allows for six members, and the losses' skew lengthens it a little more.
    reach, _ = skewed_margins(stats.t.ppf(1 - 0.025 / 6, 59), stats.skew(ours - theirs) / sqrt(60))
    assert gain.difference - gain.low == pytest.approx(reach * error, rel=0.01)


def test_the_interval_holds_the_gain_of_a_blend_of_equal_members():
    generator, covered = np.random.default_rng(0), []
    for _ in range(300):
        truth = generator.normal(size=100)
        members = {name: truth + generator.normal(size=100) for name in "abc"}
        result = evalkit.prune(y_true=truth, y_pred=members, metrics="mse")
        # The mean of k members with independent errors of variance 1 has an MSE of 1 / k.
        mse = 1 / len(result.steps[0]["weights"])
        gain = result.against_best_single
        covered.append(gain.low <= mse - 1 <= gain.high)
    assert np.mean(covered) >= 0.93


@pytest.mark.parametrize("folds", [2, 5, 50])
def test_a_clear_gain_is_called_real(folds):
    generator = np.random.default_rng(0)
    cut = evalkit.threshold(**scores(generator, 400, shift=-2), metrics="f1", folds=folds)
    platt = evalkit.calibrate(**scores(generator, 400, slope=3), method="platt", folds=folds)
    assert [fit.comparisons[0].verdict for fit in (cut, platt)] == ["better", "better"]


@pytest.mark.parametrize("positives", [1, 4])
def test_a_binary_class_of_a_few_rows_gives_no_gain(positives):
    said = np.random.default_rng(0).uniform(0.2, 0.8, 300)
    truth = (np.arange(300) < positives).astype(int)
    (gain,) = evalkit.calibrate(y_true=truth, y_pred=said, method="platt").comparisons
    assert (gain.verdict, gain.low, gain.high) == ("inconclusive", None, None)
    assert f"only {positives} held-out row" in gain.undefined


def test_no_gain_is_claimed_over_a_cut_of_raw_scores_at_one_half():
    given = scores(np.random.default_rng(0), 400)
    raw = 26 * given["y_pred"] - 4
    (gain,) = evalkit.threshold(y_true=given["y_true"], y_pred=raw, metrics="f1").comparisons
    assert (gain.verdict, gain.low) == ("inconclusive", None)
    assert "no natural cut" in gain.undefined
