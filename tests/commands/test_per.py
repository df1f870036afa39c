"""`per` makes every command judge, and fit for, the mean over groups."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk

import evalkit
from evalkit import InputError


def binary(rows=240, groups=12, seed=0):
    """Groups of unlike sizes, which differ in how their scores are shifted."""
    rng = np.random.default_rng(seed)
    era = (groups * rng.random(rows) ** 2).astype(int)
    truth = rng.integers(2, size=rows)
    logits = 2 * truth - 1 + rng.normal(size=rows) + np.linspace(-1, 1, groups)[era]
    return pd.DataFrame(
        {"era": era, "y_true": truth, "y_pred": stats.logistic.cdf(logits).round(2)}
    )


def eras():
    """One member knows the eras' levels, and the other the order within each."""
    rng = np.random.default_rng(0)
    era = np.repeat(np.arange(20), 20)
    level, own, noise = 5 * rng.normal(size=20)[era], *rng.normal(size=(2, 400))
    members = {"within": own + 0.3 * noise, "between": level + rng.normal(size=400)}
    return pd.DataFrame({"era": era, "y_true": level + own, **members})


def mean_over(frame, metric):
    return np.nanmean([metric(group) for _, group in frame.groupby("era")])


def selected(result, basis):
    return next(row for row in result.results if (row.role, row.basis) == ("selected", basis))


def codes(result):
    return {notice.code for notice in result.notices}


def test_the_mean_its_spread_and_the_groups_left_out(cli, write):
    rows = "a,1,1 a,2,2 a,3,4 a,4,3 b,1,4 b,2,3 b,3,1 b,4,2 NA,5,1 NA,5,2"
    path = write("p.csv", "\n".join(["era,y_true,y_pred", *rows.split()]))
    result = evalkit.score(path, "spearman", per="era")
    (row,) = result.to_dict()["results"]
    assert row["value"] == pytest.approx(0)
    assert row["per"] == {
        "column": "era",
        "groups": 2,
        "undefined": 1,
        "sd": pytest.approx(1.28**0.5),
    }
    assert "groups_left_out" in codes(result)
    assert result.to_frame().per_groups.tolist() == [2]
    assert "(sd 1.1314)" in cli("score", path, "-m", "spearman", "--per", "era").stdout
    assert "per" not in evalkit.score(path, "spearman").to_dict()["results"][0]


def test_slices_and_gates_take_the_mean_within_the_slice():
    frame = binary().assign(half=np.arange(240) % 2)
    result = evalkit.score(frame, "brier", per="era", by="half", require="brier<=0")
    parts = [frame, *(part for _, part in frame.groupby("half"))]
    expected = [mean_over(part, lambda g: ((g.y_true - g.y_pred) ** 2).mean()) for part in parts]
    assert [row.value for row in result.results] == pytest.approx(expected)
    assert not result.passed


def test_intervals_and_comparisons_resample_the_groups():
    frame = eras()
    errors = frame[["within", "between"]].sub(frame.y_true, axis=0).abs().groupby(frame.era).mean()
    (row,) = evalkit.score(frame, "mae", y_pred="between", per="era", interval=True).results
    assert row.interval == "group_bootstrap"
    reach = stats.t.ppf(0.975, 19)
    assert (row.high - row.low) / 2 == pytest.approx(reach * errors.between.sem(), rel=0.1)
    (found,) = evalkit.compare(frame, "mae", per="era").comparisons
    gaps = errors.between - errors.within
    assert found.difference == pytest.approx(gaps.mean())
    assert (found.high - found.low) / 2 == pytest.approx(reach * gaps.sem(), rel=0.1)


def test_one_group_with_a_value_gives_no_interval_and_no_verdict():
    frame = eras()
    frame.loc[frame.era > 0, "y_true"] = 1.5
    assert evalkit.score(frame, "pearson", per="era", interval=True).results[0].low is None
    (found,) = evalkit.compare(frame, "pearson", per="era").comparisons
    assert (found.verdict, found.p) == ("inconclusive", None)


@pytest.mark.parametrize("name", ["f1", "mcc", "precision", "balanced_accuracy"])
@pytest.mark.parametrize("floor", [None, 0.9])
def test_the_threshold_is_the_best_for_the_mean_over_groups(name, floor):
    frame = binary(80, 6).assign(w=np.arange(80) % 3)
    frame["y_pred"] = frame.y_pred.round(1)
    options = {"per": "era", "weight": "w"}
    tried = [
        evalkit.score(
            frame, [name, "recall"], threshold=cut, accept="cut_out_of_range", **options
        ).results
        for cut in [*frame.y_pred.unique(), 2]
    ]
    best = max(own.value or 0 for own, recall in tried if recall.value >= (floor or 0))
    constraint = floor and f"recall>={floor}"
    fit = evalkit.threshold(frame, name, folds=0, subject_to=constraint, **options)
    assert selected(fit, "in_sample").value == pytest.approx(best)
    assert fit.exact


def test_folds_keep_groups_whole_and_the_held_out_value_is_their_mean():
    frame = binary()
    fit = evalkit.calibrate(frame, method="platt", per="era")
    held_out = fit.predictions().assign(era=frame.era)
    assert held_out.groupby("era").fold.nunique().max() == 1
    loss = mean_over(held_out, lambda g: sk.log_loss(g.y_true, g.y_pred, labels=[0, 1]))
    assert selected(fit, "cross_fitted").value == pytest.approx(loss)
    assert selected(fit, "cross_fitted").per.groups == 12


def test_a_calibrator_counts_every_group_alike():
    frame = binary()
    frame["w"] = 20 / frame.groupby("era").era.transform("size")
    (by_group,), (weighted,) = (
        evalkit.calibrate(frame, y_pred="y_pred", method="platt", folds=0, **how).steps
        for how in ({"per": "era"}, {"weight": "w"})
    )
    assert by_group["slope"] == pytest.approx(weighted["slope"])
    assert by_group["intercept"] == pytest.approx(weighted["intercept"])


@pytest.mark.parametrize("command", [evalkit.prune, evalkit.tune])
def test_a_blend_serves_the_mean_over_groups_and_not_the_pooled_value(command):
    frame = eras()
    alone = mean_over(frame, lambda g: stats.spearmanr(g.y_true, g.within).statistic)
    fit = command(frame, metrics="spearman", per="era")
    assert selected(fit, "cross_fitted").value == pytest.approx(alone, abs=0.005)


def test_a_linear_blend_for_a_correlation_ignores_the_groups_levels():
    (step,) = evalkit.tune(eras(), "pearson", per="era", blend="linear").steps
    assert abs(step["weights"]["between"]) < 0.05 * step["weights"]["within"]


def test_a_blend_for_auc_ignores_the_groups_levels():
    rng = np.random.default_rng(0)
    era = np.arange(3000) // 10
    level, (own, noise) = 2 * rng.normal(size=300)[era], rng.normal(size=(2, 3000))
    within, between, chance = stats.logistic.cdf([own, level + noise, level + 2 * own])
    truth = rng.random(3000) < chance
    frame = pd.DataFrame({"era": era, "y_true": truth, "within": within, "between": between})
    blend = evalkit.tune(frame, "auc", per="era", folds=0).steps[0]["weights"]
    assert abs(blend["between"]) < 0.1 * blend["within"]


@pytest.mark.parametrize("metric", ["spearman", "r2"])
def test_few_groups_are_no_reason_to_keep_one_member(metric):
    rng = np.random.default_rng(1)
    signal, noise, *errors = rng.normal(size=(5, 240))
    members = {f"m{at}": 0.3 * (signal + error) for at, error in enumerate(errors)}
    frame = pd.DataFrame({"era": np.arange(240) // 20, "y_true": signal + 2 * noise, **members})
    folds = evalkit.tune(frame, metric, per="era").to_dict()["folds"]
    assert all(len(fold["steps"][0]["weights"]) > 1 for fold in folds)


def test_a_fold_column_that_splits_a_few_groups_is_told_of():
    fit = evalkit.threshold(binary().assign(fold=np.arange(240) % 3), per="era")
    assert "groups_split" in codes(fit)


def test_a_fold_column_that_splits_many_groups_is_a_doubt():
    frame = binary().assign(era=np.arange(240) // 12, fold=np.arange(240) % 3)
    with pytest.raises(evalkit.InputError, match=r"splits 20 groups.*folds=5"):
        evalkit.threshold(frame, per="era")
    assert "groups_split" not in codes(evalkit.threshold(frame, per="era", folds=5))
    assert "groups_split" in codes(evalkit.threshold(frame, per="era", accept="groups_split"))


def test_the_larger_of_nested_groups_stay_whole_and_crossed_ones_are_refused():
    frame = binary().assign(year=lambda f: f.era // 2, day=np.arange(240) % 7)
    for per, group in (("era", "year"), ("year", "era")):
        folds = evalkit.threshold(frame, per=per, group=group).predictions().fold
        assert folds.groupby(frame.year).nunique().max() == 1
    with pytest.raises(InputError, match="cut across each other"):
        evalkit.score(frame, per="era", group="day")


def test_what_cannot_serve_a_mean_over_groups_is_refused():
    with pytest.raises(InputError, match="per= does not"):
        evalkit.threshold(binary(), method="expected", per="era")
    with pytest.raises(InputError, match="per="):
        evalkit.threshold(binary(), subject_to="recall>=0.5", confidence=0.9, per="era")


def test_a_directory_is_read_whole_and_a_cluster_refuses(tmp_path):
    frame = binary()
    for number in range(2):
        frame[number::2].to_csv(tmp_path / f"{number}.csv", index=False)
    (whole,), (sharded,) = (evalkit.score(x, "f1", per="era").results for x in (frame, tmp_path))
    assert sharded.value == pytest.approx(whole.value)
    with pytest.raises(InputError, match="at once for --per"):
        evalkit.score(tmp_path, "f1", per="era", scheduler="local")


def test_many_groups_get_the_interval_of_a_plain_mean():
    rng = np.random.default_rng(0)
    era = rng.integers(1500, size=4000)
    frame = pd.DataFrame({"era": era, "y_true": 0.5, "a": rng.normal(size=4000), "b": era / 900})
    errors = frame[["a", "b"]].sub(frame.y_true, axis=0).abs().groupby(era).mean()
    (found,) = evalkit.compare(frame, "mae", per="era", y_pred="a,b", task="regression").comparisons
    expected = stats.ttest_rel(errors.b, errors.a).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected, rel=1e-3)
    options = {"per": "era", "y_pred": "a", "task": "regression", "interval": True}
    (row,) = evalkit.score(frame, "mae", **options).results
    assert row.high - row.low == pytest.approx(2 * 1.96 * errors.a.sem(), rel=1e-2)
