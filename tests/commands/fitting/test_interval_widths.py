"""Intervals whose widths follow the size of the prediction, the series, or a model's own bounds."""

import json

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit import InputError, Recipe
from tests.builders import codes, honest


def amounts(rows, seed=0):
    generator = np.random.default_rng(seed)
    size = generator.lognormal(3, 1, rows)
    return pd.DataFrame({"y_true": size * generator.lognormal(0, 0.6, rows), "y_pred": size})


def level(spreads, seed=0, **more):
    """Predictions near 100, with normal errors of these standard deviations."""
    generator = np.random.default_rng(seed)
    said = generator.normal(100, 5, len(spreads))
    return pd.DataFrame({"y_true": generator.normal(said, spreads), "y_pred": said, **more})


def recipe_of(frame, coverage=0.9, **options):
    return evalkit.calibrate(frame, coverage=coverage, folds=0, **options).recipe


def widths(recipe, rows):
    return np.diff(recipe.predict_interval(rows))[:, 0]


def covered(recipe, frame):
    return frame.y_true.between(*recipe.predict_interval(frame).T)


def test_small_and_large_amounts_are_covered_alike_and_one_bound_is_the_way_back():
    frame, new = amounts(3000), amounts(10_000, seed=1)
    fifths = pd.qcut(new.y_pred, 5, labels=False)
    scaled, plain = recipe_of(frame), recipe_of(frame, one_bound=True)
    assert covered(scaled, new).groupby(fifths).mean().between(0.86, 0.94).all()
    assert covered(plain, new)[fifths == 4].mean() < 0.7
    assert scaled.predict_interval(new).min() == 0 > plain.predict_interval(new).min()
    near, far = widths(scaled, [1e3, 1e5])
    assert far / near == pytest.approx(100, rel=0.1)


def test_errors_of_one_size_keep_one_width():
    assert np.ptp(widths(recipe_of(level(np.ones(1000))), [90, 100, 500])) < 1e-9


@pytest.mark.parametrize("top", [1, 100])
def test_intervals_of_shares_end_at_the_whole(top):
    generator = np.random.default_rng(0)
    said = generator.uniform(0.05, 0.95, 600)
    truth = generator.beta(8 * said, 8 * (1 - said))
    recipe = recipe_of(pd.DataFrame({"y_true": top * truth, "y_pred": top * said}))
    ends = recipe.predict_interval(top * np.array([-5, 0.01, 0.99, 5]))
    assert (ends.min(), ends.max()) == (0, top)


def test_a_truth_that_never_came_near_zero_may_cross_it():
    ((low, high),) = recipe_of(level(np.ones(100))).predict_interval([-20.0])
    assert low < -20 < high < 0


def shops(sizes, rows):
    names = np.repeat([f"{number:03}" for number in range(len(sizes))], rows)
    return level(np.repeat(sizes, rows), shop=names)


def test_each_series_has_its_own_width_and_a_new_one_the_widest(write):
    recipe = recipe_of(shops([1, 8], 800), 0.8, series="shop")
    new = write("new.csv", "shop,y_pred\n001,100\n000,100\n777,100\n")
    applied = evalkit.apply(recipe, new)
    wild, calm, unseen = applied.to_frame().eval("high - low")
    assert (calm, wild) == pytest.approx([2.56, 8 * 2.56], rel=0.1)
    assert unseen == wild
    assert "unseen_series" in codes(applied)
    assert recipe.predict([100.0]) == [100]
    with pytest.raises(InputError, match="no column 'shop'"):
        evalkit.apply(recipe, y_pred=[100.0])


def test_short_series_that_are_alike_get_like_widths():
    frame = shops(np.ones(100), 3)
    found = widths(recipe_of(frame, series="shop"), frame)
    assert found.max() < 1.5 * found.min()


@pytest.mark.parametrize("rows", [1, 2])
def test_series_of_a_row_or_two_are_still_covered(rows):
    frame = shops(sizes := np.geomspace(1, 8, 1000), rows)
    new = level(np.repeat(sizes, 4), seed=1, shop=np.repeat(frame.shop.unique(), 4))
    assert 0.88 < covered(recipe_of(frame, series="shop"), new).mean() < 0.95


def test_series_that_are_also_the_groups_still_get_their_coverage():
    frame = shops(np.geomspace(1, 9, 40), 25)
    assert 0.88 < covered(recipe_of(frame, series="shop", group="shop"), frame).mean() < 0.96


def test_a_series_that_one_width_leaves_short_is_pointed_out():
    frame = shops([1, 8], 200).rename(columns={"shop": "unique_id"}).assign(ds=[*range(200)] * 2)
    shared, own = (evalkit.calibrate(frame, coverage=0.8, series=s) for s in (None, "unique_id"))
    assert "coverage_series_short" in codes(shared)
    assert "coverage_series_short" not in codes(own)
    by_series = [part["coverage"] for part in own.to_dict()["coverage_by_series"]]
    assert by_series == pytest.approx([0.8, 0.8], abs=0.05)


def with_bounds(frame, half, names=("q05", "q95")):
    return frame.assign(**{names[0]: frame.y_pred - half, names[1]: frame.y_pred + half})


@pytest.mark.parametrize("names", [("q05", "q95"), ("low", "high")])
@pytest.mark.parametrize("half", [0.5, 9])
def test_the_margin_of_own_bounds_is_the_kth_smallest_miss(half, names):
    frame = with_bounds(level(np.ones(39)), half, names)
    misses = np.sort((frame.y_true - frame.y_pred).abs() - half)
    assert recipe_of(frame).to_dict()["steps"][0]["margin"] == pytest.approx(misses[35])


@pytest.mark.parametrize("command", [evalkit.calibrate, evalkit.tune])
def test_own_bounds_keep_their_shape_and_are_reported_before_and_after(command):
    spreads = np.tile([1.0, 10.0], 500)
    frame = with_bounds(level(spreads), spreads)
    result = command(frame, coverage=0.9, require=["coverage@0.9>0.87", "interval_score@0.9<99"])
    given = frame.y_true.between(frame.q05, frame.q95).mean()
    assert f"Before: coverage {given:.4f}, with a mean width of 11.0000" in str(result)
    assert result.passed
    assert widths(result.recipe, frame[:2]) == pytest.approx([3.29, 32.9], rel=0.1)
    written = evalkit.score(result.predictions(), "coverage,width")
    for metric in ("coverage", "width"):
        assert written.value(metric) == pytest.approx(honest(result, metric))
    with pytest.raises(InputError, match=r"needs the quantiles at 0\.05.*fitted on 'q05'"):
        evalkit.apply(result.recipe, frame[["y_pred"]])


def test_a_named_metric_of_intervals_judges_the_repaired_ones():
    frame, metric = with_bounds(level(np.ones(200)), 0.5), "interval_score@0.9"
    result = evalkit.calibrate(frame, metric, coverage=0.9)
    after = evalkit.score(result.predictions(), metric, quantiles="0.05=low,0.95=high")
    values = [f"{each.value(metric):.4f}" for each in (evalkit.score(frame, metric), after)]
    assert [metric, "↓", *values] in map(str.split, str(result).splitlines())


def test_a_headline_gives_the_recipes_width_where_folds_have_none():
    headline = str(evalkit.calibrate(level(np.ones(10)), coverage=0.9)).split("regression")[0]
    assert "undefined" not in headline
    assert "too few rows" in headline


@pytest.mark.parametrize(
    "damage",
    [
        lambda step: step["shapes"].clear(),
        lambda step: step["shapes"][0]["by_size"]["spreads"].pop(),
        lambda step: step["shapes"][0]["by_size"]["predictions"].reverse(),
        lambda step: step["shapes"][0].update(by_series={"factors": {"a": -1.0}, "unseen": 1.0}),
    ],
)
def test_a_damaged_shape_is_refused(damage, write):
    document = recipe_of(amounts(300)).to_dict()
    damage(document["steps"][0])
    with pytest.raises(InputError, match="damaged"):
        Recipe.load(write("recipe.json", json.dumps(document)))
