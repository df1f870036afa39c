"""The top classes of a submission, and the scores behind decisions."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit import InputError, Recipe

CLASSES = ["a", "b", "c", "d"]
NEW = pd.DataFrame([[0.1, 0.2, 0.3, 0.4], [0.3, 0.3, 0.1, 0.3]], columns=CLASSES).assign(id=[7, 8])
SAMPLE = pd.DataFrame({"id": [8, 7], "kind": "a b"})


def oof():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.dirichlet(np.ones(4), 60), columns=CLASSES)
    return frame.assign(y_true=[random.choice(CLASSES, p=row) for row in frame.to_numpy()])


def recipe_for(metric, frame=None):
    return evalkit.tune(oof() if frame is None else frame, metric, folds=0).recipe


@pytest.mark.parametrize(
    ("top", "lists"), [(1, ["d", "a"]), (3, ["d c b", "a b d"]), (9, ["d c b a", "a b d c"])]
)
def test_top_lists_the_likeliest_first(top, lists):
    found = evalkit.apply(recipe_for("map@2"), NEW, top=top).to_frame()
    assert found.to_dict("list") == {"id": [7, 8], "y_pred": lists}


def test_a_sample_with_one_column_gets_the_metrics_depth(tmp_path):
    recipe_for("map@2").save(tmp_path / "r.json")
    recipe = Recipe.load(tmp_path / "r.json")
    assert recipe.to_dict()["version"] == 3
    assert evalkit.apply(recipe, NEW, like=SAMPLE).to_frame().kind.tolist() == ["a b", "d c"]
    assert evalkit.apply(recipe, NEW, like=SAMPLE, top=1).to_frame().kind.tolist() == ["a", "d"]
    pd.testing.assert_frame_equal(evalkit.apply(recipe, NEW, like=NEW).to_frame(), NEW)


@pytest.mark.parametrize("factor", [0.5, 40])
def test_ranking_metrics_take_scores_on_any_scale(factor):
    def scaled(frame):
        return frame.assign(**frame[CLASSES] * factor)

    expected, found = (evalkit.score(f, "map@2").results[0].value for f in (oof(), scaled(oof())))
    assert found == expected
    applied = evalkit.apply(recipe_for("map@2", scaled(oof())), scaled(NEW), like=SAMPLE)
    assert applied.to_frame().kind.tolist() == ["a b", "d c"]
    assert not applied.notices
    with pytest.raises(InputError, match="probabilit"):
        evalkit.score(scaled(oof()), "map@2,logloss")


def test_scores_are_those_of_the_chosen_class():
    recipe = evalkit.threshold(oof(), "f1_macro", folds=0).recipe
    found = evalkit.apply(recipe, NEW, scores=True).to_frame()
    assert list(found) == ["id", "y_pred", "score"]
    assert found.score.tolist() == [NEW[label][at] for at, label in enumerate(found.y_pred)]


def test_scores_are_those_that_were_cut():
    frame = oof().pipe(lambda f: pd.DataFrame({"y_true": (f.y_true == "a") * 1, "y_pred": f.a}))
    tuned = evalkit.tune(frame, "f1", calibrate="platt", folds=0)
    calibrated = evalkit.apply(evalkit.calibrate(frame, method="platt", folds=0).recipe, frame)
    found = evalkit.apply(tuned.recipe, frame, scores=True).to_frame()
    assert found.score.tolist() == calibrated.to_frame().y_pred.tolist()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"top": 0}, "1 or more"),
        ({"top": 2, "like": NEW}, "fills one column"),
        ({"scores": True}, "makes no decisions"),
        ({"scores": True, "top": 2}, "once for each"),
    ],
)
def test_what_cannot_be_written_is_refused(options, reason):
    with pytest.raises(InputError, match=reason):
        evalkit.apply(recipe_for("map@2"), NEW, **options)


def test_a_class_with_a_space_cannot_be_listed():
    frame = oof().rename(columns={"a": "a x"}).replace({"y_true": {"a": "a x"}})
    with pytest.raises(InputError, match="'a x' has one"):
        evalkit.apply(recipe_for("map@2", frame), frame, top=2)
