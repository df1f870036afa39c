"""Several files under one name: their mean and spread, and the gates and fits that use them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import evalkit
from evalkit import InputError

ROWS = 300
RANDOM = np.random.default_rng(0)
AMOUNT = RANDOM.normal(50, 10, ROWS)
LABEL = np.arange(ROWS) % 2
NOISE = RANDOM.normal(size=(12, ROWS))


def frame(truth, predicted):
    return pd.DataFrame({"id": range(ROWS), "y_true": truth, "y_pred": predicted, "half": LABEL})


def amounts(*sizes, start=0):
    return [frame(AMOUNT, AMOUNT + size * NOISE[at]) for at, size in enumerate(sizes, start)]


def scores(*sizes, start=0):
    logits = (2 * LABEL - 1 + size * NOISE[at] for at, size in enumerate(sizes, start))
    return [frame(LABEL, 1 / (1 + np.exp(-each))) for each in logits]


def saved(folder, name, frames):
    for at, each in enumerate(frames):
        each.to_csv(folder / f"{name}_{at}.csv", index=False)
    return f"{name}={folder}/{name}_*.csv"


def test_the_interval_has_the_variance_of_rows_and_runs_with_welchs_freedom():
    runs = amounts(3, 3.2, 3.4, 3.6, 3.8)
    errors = np.array([(run.y_true - run.y_pred).abs() for run in runs])
    of_rows, of_runs = errors.mean(0).var(ddof=1) / ROWS, errors.mean(1).var(ddof=1) / 5
    freedom = (of_rows + of_runs) ** 2 / (of_rows**2 / (ROWS - 1) + of_runs**2 / 4)
    (row,) = evalkit.score({"a": runs}, "mae", interval=True).to_dict()["results"]
    assert row["value"] == pytest.approx(errors.mean())
    assert row["runs"] == {"count": 5, "sd": pytest.approx(errors.mean(1).std(ddof=1))}
    width = 2 * stats.t.ppf(0.975, freedom) * np.sqrt(of_rows + of_runs)
    assert row["high"] - row["low"] == pytest.approx(width, rel=0.03)


def test_a_glob_a_list_of_files_and_frames_agree_in_slices_too(tmp_path):
    runs = scores(1, 2, 3)
    glob, files = saved(tmp_path, "a", runs), [f"{tmp_path}/a_{at}.csv" for at in range(3)]
    wanted = np.mean([roc_auc_score(LABEL, run.y_pred) for run in runs])
    for given in (glob, {"a": glob[2:]}, {"a": files}, {"a": runs}):
        result = evalkit.score(given, "auc,accuracy", by="half", threshold={"a": 0.4})
        assert result.value("auc") == pytest.approx(wanted)
        hits = np.mean([run.y_pred[LABEL == 1] >= 0.4 for run in runs])
        assert result.value("accuracy", slice={"half": 1}) == pytest.approx(hits)
        assert {row.runs.count for row in result.results} == {3}


def test_the_confusion_matrix_is_the_mean_over_runs():
    runs = scores(1, 3)
    found = evalkit.score({"a": runs}, confusion=True).to_dict()["confusion"]["counts"]
    assert found[1][1] == np.mean([(run.y_pred[LABEL == 1] >= 0.5).sum() for run in runs])


def test_a_difference_within_the_spread_gets_no_verdict_and_passes():
    models = {"old": amounts(2, 3, 4), "new": amounts(2.5, 3.5, 4.6, start=3)}
    result = evalkit.compare(models, max_drop={"mae": 0})
    assert (result.comparisons[0].verdict, result.passed) == ("inconclusive", True)


@pytest.mark.parametrize("metric", ["mae", "rmse", "r2", "auc", "accuracy"])
@pytest.mark.parametrize("old", [(1,), (1, 1.02, 1.04)])
def test_a_ruined_run_never_turns_a_fail_into_a_pass(metric, old):
    make = scores if metric in ("auc", "accuracy") else amounts
    for worst in (2.2, 5, 1e9 if make is amounts else 100):
        models = {"old": make(*old), "new": make(2, 2.1, worst, start=3)}
        result = evalkit.compare(models, max_drop={metric: 0.001}, resamples=100)
        assert (result.passed, result.comparisons[0].verdict) == (False, "worse")


def test_two_runs_are_enough_for_a_gate():
    models = {"old": scores(1), "new": scores(3, 4, start=1)}
    assert not evalkit.compare(models, max_drop={"auc": 0.01}).passed


def test_the_better_end_of_an_interval_over_runs_is_no_gate():
    with pytest.raises(InputError, match="one ruined run"):
        evalkit.score({"a": scores(1, 2)}, require="high(auc)>=0.9")


def test_runs_must_have_the_same_rows(tmp_path):
    first, second = amounts(1, 2)
    with pytest.raises(InputError, match=r"a_1\.csv, which lacks 1 id"):
        evalkit.score(saved(tmp_path, "a", [first, second[1:]]))
    mixed = saved(tmp_path, "b", [first[:150], first[150:], second])
    with pytest.raises(InputError, match="share no id"):
        evalkit.score(mixed, "mae")
    bare = [pd.DataFrame({"y_pred": half}) for half in np.split(AMOUNT, 2)]
    with pytest.raises(InputError, match="different rows"):
        evalkit.blend({"a": bare})


def test_a_glob_that_catches_another_models_files_is_pointed_out(tmp_path):
    globs = [saved(tmp_path, name, amounts(1, 2)) for name in ("a", "a_tuned")]
    assert "shared_runs" in [notice.code for notice in evalkit.score(globs, "mae").notices]


def test_fits_apply_and_blend_take_the_mean_of_a_members_files():
    *runs, other = scores(1, 1.5, 2)
    mean = runs[0].assign(y_pred=(runs[0].y_pred + runs[1].y_pred) / 2)
    apart, whole = {"a": runs, "b": other}, {"a": mean, "b": other}
    fit, wanted = (evalkit.calibrate(m, method="stack-logistic") for m in (apart, whole))
    assert fit.value("logloss") == pytest.approx(wanted.value("logloss"))
    folds = {"a": [run.assign(fold=at) for at, run in enumerate(runs)], "b": other}
    pd.testing.assert_frame_equal(
        *(evalkit.apply(fit.recipe, m).to_frame() for m in (folds, whole))
    )
    pd.testing.assert_frame_equal(
        *(evalkit.blend(m, space="rank").to_frame() for m in (apart, whole))
    )


def test_values_of_each_run_may_leave_the_range_of_the_first():
    runs = [pd.DataFrame({"id": range(ROWS), "score": LABEL * times}) for times in (1, 5)]
    assert evalkit.score({"a": runs}, value="score").value("score") == 1.5


def test_files_that_share_no_id_are_parts_of_one_table(tmp_path):
    first, second = amounts(1, 2)
    parts = saved(tmp_path, "a", [first[fold::3] for fold in range(3)])
    result = evalkit.score(parts, "mae")
    assert result.value("mae") == pytest.approx(evalkit.score(first, "mae").value("mae"))
    assert "stacked_parts" in [notice.code for notice in result.notices]
    halves = saved(tmp_path, "b", [second[150:], second[:150]])
    apart, whole = evalkit.blend([parts, halves]), evalkit.blend({"a": first, "b": second})
    apart = apart.to_frame().astype(float).sort_values("id")
    np.testing.assert_allclose(apart, whole.to_frame().astype(float))


def test_the_worst_slice_says_whose_it_is_after_a_line_about_others():
    marks = pd.DataFrame({"id": range(ROWS), "ok": LABEL, "half": np.arange(ROWS) % 2})
    result = evalkit.score(
        {"a": marks.assign(ok=marks.id > 0), "b": marks, "c": marks},
        value="ok",
        by="half",
        interval=True,
    )
    assert "The worst slice of a" in str(result)
