"""Blends of quantile forecasts: their values, their honesty, and what `apply` writes."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit import InputError
from tests.builders import codes, honest

NORMAL = {10: -1.2816, 50: 0, 90: 1.2816}


def forecasts(rows=300, noise=(3, 3, 3), percents=(10, 50, 90)):
    """Each member knows the size of its own error, which is independent of the others'."""
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"y_true": generator.normal(50, 10, rows)})
    for name, size in zip("abc", noise, strict=False):
        centre = generator.normal(frame.y_true, size)
        for percent in percents:
            frame[f"{name}_q{percent}"] = centre + NORMAL[percent] * size
    return frame


@pytest.mark.parametrize("metric", ["wis", "wql", "pinball@0.9", "interval_score@0.8"])
def test_the_blend_beats_the_best_member_and_its_file_scores_the_same(metric):
    result = evalkit.tune(forecasts(), metric)
    assert result.against_best_single.verdict == "better"
    written = evalkit.score(result.predictions(), metric)
    assert written.value(metric) == pytest.approx(honest(result, metric))


def test_a_mean_that_is_too_wide_is_narrowed():
    frame = forecasts(1500)
    quantiles = evalkit.tune(frame, folds=0).recipe.predict_quantiles(frame)
    assert np.mean(quantiles[0.9] - quantiles[0.1]) == pytest.approx(2.563 * 3**0.5, rel=0.1)


def test_a_folds_blend_never_saw_its_truth():
    frame = forecasts(100).assign(fold=np.arange(100) % 2)
    changed = frame.assign(y_true=frame.y_true + 9 * (frame.fold == 0))
    one, other = (evalkit.tune(f).predictions().query("fold == 0") for f in (frame, changed))
    assert one.drop(columns="y_true").equals(other.drop(columns="y_true"))


def test_members_that_cross_give_quantiles_in_order():
    recipe = evalkit.tune(forecasts(noise=(3, 3)), blend="none", folds=0).recipe
    new = {"a_q10": 9, "a_q50": 5, "a_q90": 1, "b_q10": 3, "b_q50": 5, "b_q90": 1}
    applied = evalkit.apply(recipe, pd.DataFrame([new])).to_frame()
    assert applied.to_dict("records") == [{"y_pred": 5, "q10": 1, "q50": 5, "q90": 6}]


def test_prune_drops_the_weak_member_and_then_needs_none_of_its_columns():
    frame = forecasts(noise=(3, 3, 40), percents=(10, 90))
    result = evalkit.prune(frame)
    assert result.steps[0]["weights"] == {"a": 0.5, "b": 0.5}
    assert result.oof()[list(frame)].equals(frame)
    applied = evalkit.apply(result.recipe, frame.drop(columns=["c_q10", "c_q90"])).to_frame()
    assert list(applied) == ["q10", "q90"]
    assert applied.q10.to_numpy() == pytest.approx((frame.a_q10 + frame.b_q10) / 2)


def test_levels_that_some_member_lacks_are_left_out():
    result = evalkit.tune(forecasts().drop(columns="c_q50"), "wis", blend="none")
    assert result.steps[0]["levels"] == [0.1, 0.9]
    assert "levels_left_out" in codes(result)


def test_a_blend_of_the_points_reads_no_quantile():
    frame = forecasts()
    recipe = evalkit.tune(frame, "mae", blend="none").recipe
    assert list(evalkit.apply(recipe, frame.filter(like="q50")).to_frame()) == ["y_pred"]


def test_coverage_repairs_the_blends_bounds():
    result = evalkit.tune(forecasts(), "wis", blend="none", coverage=0.8)
    assert [step["kind"] for step in result.steps] == ["quantile-blend", "repaired-bounds"]
    assert honest(result, "coverage") == pytest.approx(0.8, abs=0.03)
    assert "Before: coverage 0.9" in str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "width@0.8"}, "narrowest"),
        ({"metrics": "coverage"}, "widest"),
        ({"blend": "linear"}, "no linear blend"),
        ({"calibrate": "platt"}, "only blended"),
        ({"metrics": "interval_score@0.5"}, r"0\.25"),
    ],
)
def test_what_cannot_be_blended_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        evalkit.tune(forecasts(), **options)


def test_a_recipe_that_is_the_best_member_is_not_called_a_loss():
    # The second member is the better one only in the first days, which mislead the early folds.
    early, late = forecasts(60, noise=(4, 1)), forecasts(300, noise=(1, 30))
    frame = pd.concat([early, late]).assign(day=np.arange(360) // 10)
    result = evalkit.tune(frame, "wis", time="day")
    assert result.against_best_single.verdict == "worse"
    shown = " ".join(str(result).split())
    assert "Choosing anew in each fold did worse" in shown
    assert "The recipe is just a, the best single member." in shown
    assert "real loss" not in shown
