"""New rows are read as the fit's were, in whatever form they come, or they are refused."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit import InputError
from tests.builders import codes
from tests.commands.layouts import (
    CLASSES,
    HARD,
    KINDS,
    LAYOUTS,
    LIKELIEST,
    ROWS,
    SHARES,
    P,
    Q,
    Y,
    by_class,
    fitted_on,
)


def assert_alike(found, wanted):
    np.testing.assert_allclose(np.asarray(found, float), wanted, rtol=1e-12)


def doubt_of(job, *arguments, **options):
    with pytest.raises(InputError) as refusal:
        job(*arguments, **options)
    return refusal.value.doubt


@pytest.mark.parametrize("size", [3, 40])
@pytest.mark.parametrize("further", [{}, {"note": "late", "age": 41}], ids=["alone", "further"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_a_dict_is_read_as_a_frame_is(name, further, size):
    recipe, whole = fitted_on(name)
    frame, wanted = whole.head(size).assign(**further), recipe.predict_proba(whole)[:size]
    arrays = {column: frame[column].to_numpy() for column in frame}
    for given in (frame, arrays, frame.to_dict("list"), frame.to_dict("series")):
        assert_alike(recipe.predict_proba(given), wanted)
        assert_alike(recipe.predict_proba(given, accept="renamed_input"), wanted)
    for given in (arrays, frame.to_dict("series")):
        applied = evalkit.apply(recipe, given).to_frame()
        pd.testing.assert_frame_equal(applied, evalkit.apply(recipe, frame).to_frame())
    rows = frame.head(3).to_dict("records")
    assert_alike([recipe.predict_proba(row) for row in rows], wanted[:3])
    assert_alike([recipe.predict_proba(row, accept="renamed_input") for row in rows], wanted[:3])


def test_the_score_is_read_and_not_the_label():
    recipe = evalkit.threshold(fitted_on("label")[1].assign(y_true=Y)).recipe
    assert recipe.predict_proba({"y_pred": 0, "y_prob": 0.45}) == 0.45
    assert recipe.predict_proba({"y_pred": 0, "y_proba": 0.45}) == 0.45
    assert recipe.predict_proba({"y_pred": 0.45}) == 0.45
    assert recipe.predict_proba(0.0) == 0


def test_a_row_of_any_layout_loads_no_arrow(tmp_path):
    rows = {}
    for name in LAYOUTS:
        recipe, frame = fitted_on(name)
        recipe.save(tmp_path / name)
        rows[str(tmp_path / name)] = frame.to_dict("records")[0]
    code = """
import json, sys, evalkit
for path, row in json.load(sys.stdin).items():
    evalkit.Recipe.load(path).predict(row)
    assert "pyarrow" not in sys.modules, path
"""
    subprocess.run([sys.executable, "-c", code], input=json.dumps(rows), text=True, check=True)


@pytest.mark.parametrize("name", ["no", "not"])
def test_a_bare_score_is_refused_if_the_fit_scored_the_negative_class(name):
    with pytest.raises(InputError, match="which class"):
        fitted_on(name)[0].predict(0.3)


@pytest.mark.parametrize("name", ["plain", "label", "confidence", "label and pair"])
def test_the_score_behind_a_label_may_have_another_name(name):
    recipe, frame = fitted_on(name)
    new = pd.DataFrame({frame.columns[0]: HARD, "y_proba": P})
    assert_alike(recipe.predict_proba(new), recipe.predict_proba(frame))
    assert "renamed_input" in codes(evalkit.apply(recipe, new))


@pytest.mark.parametrize("name", ["plain", "label", "prediction", "label and pair"])
def test_decisions_for_scores_are_a_doubt(name):
    recipe, frame = fitted_on(name)
    new = pd.DataFrame({frame.columns[0]: HARD})
    for given in (new, new.to_dict("list"), HARD):
        assert doubt_of(recipe.predict, given) == "changed_scale"
    assert doubt_of(evalkit.monitor, recipe, new) == "changed_scale"
    if name != "plain":
        assert doubt_of(recipe.predict, {frame.columns[0]: 0}) == "changed_scale"
    accepted = recipe.predict_proba(new, accept="changed_scale")
    assert_alike(accepted, [recipe.predict_proba(float(label)) for label in HARD])


@pytest.mark.parametrize("scores", [HARD, np.where(P > 0.9, P, 0.0)], ids=["labels", "zeros"])
def test_whole_scores_are_no_doubt_if_the_fit_had_such(scores):
    recipe = evalkit.threshold(y_true=Y, y_pred=scores).recipe
    assert recipe.predict_proba(np.zeros(40)).tolist() == [0] * 40


def test_each_file_of_a_blend_gives_its_own_scores():
    def file(scores, column):
        return pd.DataFrame({"id": range(ROWS), "y_pred": (scores > 0.5) * 1, column: scores})

    old = {"lr": file(P, "y_prob").assign(y_true=Y), "rf": file(Q, "y_prob").assign(y_true=Y)}
    recipe = evalkit.calibrate(old, method="stack-logistic").recipe
    new = {"lr": file(P, "y_prob"), "rf": file(Q, "y_proba")}
    assert_alike(recipe.predict(new), recipe.predict({"lr": P, "rf": Q}))
    new["rf"] = new["rf"].drop(columns="y_proba")
    assert doubt_of(recipe.predict, new) == "changed_scale"


@pytest.mark.parametrize("job", [evalkit.apply, evalkit.monitor])
@pytest.mark.parametrize(
    "text", ["0.31\n0.7\n", "1.0e+00\n0.7\n", "0\n0.7\n0\n", "1\n0.7\n", "a,0.3\nb,0.7\n"]
)
def test_a_first_row_is_not_taken_for_a_header(job, text, tmp_path):
    (tmp_path / "new.csv").write_text(text)
    with pytest.raises(InputError, match="add a header"):
        job(fitted_on("plain")[0], tmp_path / "new.csv")


def test_the_column_that_pandas_did_not_name_is_a_header(tmp_path):
    recipe = evalkit.calibrate(y_true=P + Q, y_pred=P, coverage=0.8).recipe
    pd.DataFrame(P).to_csv(tmp_path / "new.csv", index=False)
    assert len(evalkit.apply(recipe, tmp_path / "new.csv").to_frame()) == ROWS


def test_a_lone_column_0_of_two_classes_is_a_doubt():
    recipe, new = fitted_on("plain")[0], pd.DataFrame({"0": P[:5]})
    assert doubt_of(evalkit.apply, recipe, new) == "column_named_0"
    for option, scores in (("y_pred", P[:5]), ("proba", 1 - P[:5])):
        found = evalkit.apply(recipe, new, **{option: "0"}).to_frame().y_pred
        assert_alike(found, recipe.predict(scores))


def test_an_array_is_refused_if_the_fitted_order_is_not_the_sorted_one():
    recipe, frame = fitted_on("classes")
    for given in (SHARES, SHARES[0].tolist(), {"y_pred": SHARES}):
        with pytest.raises(InputError, match="as in the fit") as refusal:
            recipe.predict(given)
    orders = [["--labels", "low,medium,high"], ["--labels", "high,low,medium"]]
    assert refusal.value._ways_out == orders
    wanted = recipe.predict_proba(frame)
    assert_alike(recipe.predict_proba(SHARES, labels=CLASSES.tolist()), wanted)
    assert_alike(recipe.predict_proba(SHARES[:, [2, 0, 1]], labels=sorted(CLASSES)), wanted)
    with pytest.raises(InputError, match="as in the fit"):
        fitted_on("backwards")[0].predict(np.c_[P, 1 - P])


def test_an_array_is_taken_if_the_orders_agree():
    frame = fitted_on("classes")[1][sorted(CLASSES)]
    recipe = evalkit.calibrate(frame.assign(y_true=KINDS)).recipe
    assert_alike(recipe.predict(frame.to_numpy()), recipe.predict(frame))


def test_the_order_of_an_array_of_targets_can_be_stated():
    frame = pd.DataFrame({"b": P + Q, "a": Q - P, "y_pred_a": Q, "y_pred_b": P})
    recipe = evalkit.tune(frame, "rmse", y_true=["b", "a"], folds=0).recipe
    with pytest.raises(InputError, match="as in the fit"):
        recipe.predict(np.c_[Q, P])
    assert_alike(recipe.predict(np.c_[Q, P], labels=["a", "b"]), recipe.predict(frame))


@pytest.mark.parametrize("name", ["numbered", "numbers"])
def test_a_label_shows_a_new_order_of_numbered_columns(name):
    recipe, frame = fitted_on(name)
    new = frame.assign(**by_class("prob_", range(3), SHARES[:, [2, 0, 1]]))
    for given in (new, {column: new[column].to_numpy() for column in new}):
        assert_alike(recipe.predict_proba(given), recipe.predict_proba(frame))
    assert "inferred_columns" in codes(evalkit.apply(recipe, new))


def test_a_label_that_only_suggests_another_order_is_refused():
    recipe, frame = fitted_on("numbered")
    new = frame.assign(**by_class("prob_", range(3), SHARES[:, [2, 0, 1]]))
    new["pred"] = np.where(np.arange(ROWS) % 10, LIKELIEST, "low")
    with pytest.raises(InputError, match="another order"):
        recipe.predict(new)
    assert_alike(recipe.predict_proba(new, labels=sorted(CLASSES)), recipe.predict_proba(frame))


@pytest.mark.parametrize("size", [2, 5, ROWS])
def test_a_tuned_label_leaves_the_order_as_it_was(size):
    recipe, frame = fitted_on("numbered")
    new = frame.assign(pred=CLASSES[(SHARES * [1, 3, 0.5]).argmax(axis=1)]).head(size)
    assert_alike(recipe.predict_proba(new), recipe.predict_proba(frame)[:size])


@pytest.mark.parametrize("spelling", ["test_{}", "{}_test", "pred_{}", "{}"])
def test_a_column_may_be_named_after_another_split(spelling):
    old = pd.DataFrame({"y_true": Y, "oof_lgb": P, "oof_xgb": Q})
    recipe = evalkit.calibrate(old, method="stack-logistic").recipe
    new = pd.DataFrame({spelling.format("xgb"): Q, spelling.format("lgb"): P})
    assert_alike(recipe.predict(new), recipe.predict(old))
    assert "renamed_input" in codes(evalkit.apply(recipe, new))
    with pytest.raises(InputError, match="needs the model 'oof_lgb'"):
        recipe.predict(new.assign(train_lgb=Q))


IDS = np.arange(ROWS) + 1000
FILES = np.array([f"img{number}.jpg" for number in IDS])
SHUFFLED = np.random.default_rng(1).permutation(ROWS)


def filled(name, keys, ids, **options):
    new = pd.DataFrame({name: keys[SHUFFLED], "y_pred": P[SHUFFLED]})
    sample = pd.DataFrame({"id": ids, "target": 0})
    return evalkit.apply(fitted_on("plain")[0], new, like=sample, **options).to_frame().target


@pytest.mark.parametrize(
    ("keys", "ids"),
    [(FILES, FILES), (IDS, IDS), (FILES, np.char.replace(FILES, ".jpg", ""))],
)
def test_a_sample_is_joined_on_a_key_of_another_name(keys, ids):
    assert_alike(filled("image", keys, ids), fitted_on("plain")[0].predict(P))


def test_a_key_that_may_be_a_rank_or_lacks_some_ids_is_refused():
    counts, wanted = np.arange(ROWS) + 1, fitted_on("plain")[0].predict(P)
    for keys, ids in ((counts, counts), (IDS + 1, IDS)):
        with pytest.raises(InputError, match="in other rows"):
            filled("place", keys, ids)
    assert_alike(filled("place", counts, counts, id="place"), wanted)
    assert_alike(filled("place", counts, counts, ignore="place"), wanted[SHUFFLED])
    assert_alike(filled("amount", IDS * 7, IDS), wanted[SHUFFLED])
