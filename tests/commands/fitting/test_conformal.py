"""Intervals and sets: their exact bounds, their honesty, and what `apply` writes."""

import json

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit import InputError, Recipe
from tests import builders
from tests.builders import codes, honest


def missing_by(misses, **more):
    """Rows whose predictions miss the truth by exactly these amounts."""
    predicted = np.arange(len(misses)) + 0.5
    return pd.DataFrame({"y_true": predicted + misses, "y_pred": predicted, **more})


def bound(frame, coverage, **options):
    (step,) = evalkit.calibrate(frame, coverage=coverage, folds=0, one_bound=True, **options).steps
    return step["bounds"][0]


# In floats, 0.07 * 100 and 0.55 * 100 lie just above a whole number.
@pytest.mark.parametrize(
    ("rows", "coverage", "k"),
    [
        (19, 0.9, 18),
        (20, 0.9, 19),
        (9, np.float32(0.9), 9),
        (99, 0.07, 7),
        (99, 0.55, 55),
        (99, 0.99, 99),
    ],
)
def test_the_bound_is_the_kth_smallest_miss(rows, coverage, k):
    frame = missing_by(np.arange(rows, 0, -1))
    assert bound(frame, coverage) == k
    assert bound(frame.assign(w=0.1), coverage, weight="w") == k


def test_the_next_row_or_group_weighs_as_much_as_the_heaviest():
    frame = missing_by(np.arange(1, 21), w=[3] + [1] * 18 + [0], g=np.arange(20) // 4)
    assert bound(frame, 0.5, weight="w") == 10  # Half of 21 + 3 is reached at the tenth row.
    assert bound(frame, 0.5, group="g") == 12


def test_rows_tied_at_the_bound_are_covered_despite_rounding():
    frame = pd.DataFrame({"y_true": [0.9, 0.25] * 10, "y_pred": [0.2, 0.3] * 10})
    assert 0.2 + abs(0.9 - 0.2) < 0.9
    assert evalkit.calibrate(frame, "mae", coverage=0.9).value("coverage") == 1


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (missing_by(np.ones(98)), {"coverage": 0.99}, "at least 99 rows, and there are 98"),
        (missing_by(np.ones(40), g=np.arange(40) % 8), {"group": "g"}, "9 groups, and there are 8"),
        (missing_by(np.ones(20), w=[50] + [1] * 19), {"weight": "w"}, "so unequal"),
        (builders.multiclass(60), {"per_class": True}, r"each class, and there are \d of 'cat'"),
        (builders.regression(), {"per_class": True}, "predicted numbers"),
        (builders.regression(), {"coverage": 90}, "between 0 and 1"),
        (builders.regression(), {"require": "set_size<2"}, "have a width, and no set_size"),
        (builders.regression(models="ab"), {}, "one model, and there are 2"),
        (builders.binary(), {"coverage": None, "per_class": True}, "needs coverage="),
        (builders.binary(), {"coverage": None, "require": "coverage>0.9"}, "needs coverage="),
        (builders.binary(), {"prior": 0.1}, "another base rate"),
        (builders.binary().eval("y_pred = y_pred * 9 - 4"), {}, "needs probabilities"),
        (builders.multilabel(), {"y_true": builders.LABELS}, "several labels"),
    ],
)
def test_what_cannot_be_promised_is_refused(frame, options, message):
    method = "auto" if "b" in frame else "none"
    with pytest.raises(InputError, match=message):
        evalkit.calibrate(frame, method=method, **{"coverage": 0.9} | options)


def test_after_a_blend_the_bound_comes_from_held_out_outputs():
    frame = builders.regression(59, "abcdef")
    written = evalkit.tune(frame, blend="linear").predictions()
    result = evalkit.tune(frame, blend="linear", coverage=0.9)
    misses = np.sort((written.y_true - written.y_pred).abs())
    assert result.steps[-1]["bounds"] == [pytest.approx(misses[53], rel=1e-12)]


def test_without_folds_the_bound_still_comes_from_held_out_outputs():
    frame = builders.regression(59, "abcdef").drop(columns="fold")
    fits = (evalkit.tune(frame, blend="linear", coverage=0.9, folds=folds) for folds in (0, 5))
    assert next(fits).steps == next(fits).steps


def test_the_reported_values_and_gates_are_those_of_the_written_sets():
    rules = ["coverage>=0.8", "set_size<1"]
    result = evalkit.calibrate(builders.multiclass(), method="none", coverage=0.9, require=rules)
    written = result.predictions()
    sets = written["set"].str.split()
    covered = pd.Series([y in members for y, members in zip(written.y_true, sets, strict=True)])
    assert honest(result, "coverage") == pytest.approx(covered.mean())
    assert honest(result, "set_size") == pytest.approx(sets.map(len).mean())
    by_class = {
        entry["label"]: entry["coverage"] for entry in result.to_dict()["coverage_by_class"]
    }
    assert by_class == pytest.approx(covered.groupby(written.y_true).mean().to_dict())
    assert [gate.passed for gate in result.gates] == [True, False]
    assert "coverage_on_average" in codes(result)
    assert "Coverage by class" in str(result)


def test_per_class_covers_the_class_that_the_average_neglects():
    def worst(**options):
        result = evalkit.calibrate(
            builders.multiclass(1500), method="none", coverage=0.9, **options
        )
        return min(entry["coverage"] for entry in result.to_dict()["coverage_by_class"])

    assert worst(one_bound=True) < 0.7
    assert worst() == worst(per_class=True) > 0.88


def sure_of(positives, negatives=400):
    """Every positive scores below every negative's chance of its own class."""
    scores = np.r_[np.linspace(0.02, 0.2, positives), np.linspace(0.01, 0.1, negatives)]
    return pd.DataFrame({"y_true": [1] * positives + [0] * negatives, "y_pred": scores})


@pytest.mark.parametrize(
    ("frame", "bounds", "told"),
    [
        (sure_of(9), 2, {"coverage_per_class"}),
        (sure_of(8), 1, {"coverage_class_short"}),
        (pd.DataFrame({"y_true": [0, 1] * 50, "y_pred": [0.2, 0.8] * 50}), 1, set()),
    ],
)
def test_a_bound_is_per_class_only_where_needed_and_possible(frame, bounds, told):
    result = evalkit.calibrate(frame, method="none", coverage=0.9, folds=0)
    assert len(result.steps[-1]["bounds"]) == bounds
    assert {"coverage_per_class", "coverage_class_short"} & set(codes(result)) == told


def test_each_fold_chooses_for_itself_whether_to_go_by_class():
    # All rows have the 9 positives that a bound needs, and no fold's training rows do.
    result = evalkit.calibrate(sure_of(9), method="none", coverage=0.9)
    assert len(result.steps[-1]["bounds"]) == 2
    assert result.to_dict()["coverage_by_class"][1]["coverage"] == 0


def test_sets_tell_tiny_probabilities_apart_and_a_recipe_without_floors_does_not(write):
    chances = np.tile([1.0, 1e-20, 1e-40], (30, 1))
    frame = pd.DataFrame(chances, columns=["proba_a", "proba_b", "proba_c"])
    frame["y_true"] = ["a"] * 20 + ["b"] * 9 + ["c"]
    document = evalkit.calibrate(frame, method="none", coverage=0.9, folds=0).recipe.to_dict()

    def sets():
        recipe = Recipe.load(write("recipe.json", json.dumps(document)))
        return set(evalkit.apply(recipe, frame).to_frame()["set"])

    assert sets() == {"a b"}
    del document["scales"], document["steps"][0]["floors"]
    document["version"] = 2
    assert sets() == {"a b c"}


def test_folds_too_small_for_a_bound_say_so():
    result = evalkit.calibrate(missing_by(np.arange(9)), coverage=0.9, require="width<100")
    assert "coverage_unbounded" in codes(result)
    assert honest(result, "width") is None
    assert not result.passed


def test_in_time_each_bound_comes_from_earlier_rows():
    frame = missing_by(np.arange(120), day=np.arange(120))
    result = evalkit.calibrate(frame, coverage=0.9, time="day", one_bound=True)
    assert honest(result, "coverage") == 0
    assert "coverage_over_time" in codes(result)


def test_each_target_has_its_own_interval():
    frame = missing_by(np.arange(19)).set_axis(["a", "pred_a"], axis=1)
    frame = frame.assign(b=frame.pred_a + 0.25, pred_b=frame.pred_a)
    result = evalkit.calibrate(frame, y_true="a,b", coverage=0.9, one_bound=True)
    applied = evalkit.apply(result.recipe, frame).to_frame()
    assert set(applied.high_a - applied.low_a) == {34}
    assert set(applied.high_b - applied.low_b) == {0.5}
    assert [entry["label"] for entry in result.to_dict()["coverage_by_target"]] == ["a", "b"]


@pytest.mark.parametrize(("task", "added"), [("binary", ["set"]), ("ordinal", ["low", "high"])])
def test_a_decision_is_the_same_with_a_region_beside_it(task, added):
    frame, metric = getattr(builders, task)(), {"binary": "f1", "ordinal": "qwk"}[task]
    plain, covering = (
        evalkit.tune(frame, metric, threshold="exact", folds=0, coverage=p).recipe
        for p in (None, 0.9)
    )
    before, after = (evalkit.apply(r, frame, scores=True).to_frame() for r in (plain, covering))
    assert list(after) == [*before, *added]
    assert after[list(before)].equals(before)
    assert np.array_equal(covering.predict(frame), plain.predict(frame))


def test_a_sample_gets_the_ends_that_it_has_columns_for():
    recipe = evalkit.calibrate(missing_by(np.ones(20)), coverage=0.9).recipe
    new = pd.DataFrame({"id": [1, 2], "y_pred": [5.0, 7.0]})
    sample = pd.DataFrame({"id": [2, 1], "high": 0, "price": 0, "low": 0})
    filled = evalkit.apply(recipe, new, like=sample).to_frame()
    assert filled.to_numpy().tolist() == [[2, 8, 7, 6], [1, 6, 5, 4]]
    assert list(evalkit.apply(recipe, new, like=sample.drop(columns="price")).columns)[1] == "high"
    assert "coverage_left_out" in codes(evalkit.apply(recipe, new, like=sample[["id", "price"]]))


def test_classes_with_spaces_are_listed_as_json():
    frame = builders.binary().replace({"y_true": {0: "no claim", 1: "claim"}})
    fit = evalkit.calibrate(frame, positive="claim", method="none", coverage=0.95)
    sets = {tuple(json.loads(text)) for text in fit.predictions()["set"]}
    assert sets == {("claim",), ("no claim",), ("no claim", "claim")}


@pytest.mark.parametrize(
    "damage",
    [
        lambda steps: steps.reverse(),
        lambda steps: steps[1].update(kind="interval"),
        lambda steps: steps[1].update(bounds=[0.1, 0.2, 0.3]),
        lambda steps: steps[1].update(bounds=[]),
        lambda steps: steps[1].update(floors=[2.0]),
    ],
)
def test_a_damaged_conformal_step_is_refused(damage, write):
    document = evalkit.calibrate(builders.binary(), method="platt", coverage=0.9).recipe.to_dict()
    damage(document["steps"])
    with pytest.raises(InputError, match="damaged"):
        Recipe.load(write("recipe.json", json.dumps(document)))
