"""A recipe reads new values on the scale that it was fitted on, and doubts any of another kind."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import evalkit
from evalkit import InputError
from tests import builders
from tests.builders import codes

RANDOM = np.random.default_rng(0)
LOGITS, NEW = RANDOM.normal(-1, 2, (2, 400))
TRUTH = (RANDOM.random(400) < expit(LOGITS)) * 1
FROM_LOGITS = {
    "probability": expit,
    "percent": lambda logits: 100 * expit(logits),
    "logit": np.asarray,
    "raw": np.asarray,
}


def fitted(scale, job=evalkit.calibrate, **options):
    options = {"method": "platt"} if job is evalkit.calibrate else options
    return job(y_true=TRUTH, y_pred=FROM_LOGITS[scale](LOGITS), scale=scale, **options).recipe


def doubt_of(job, *arguments, **options):
    with pytest.raises(InputError) as refusal:
        job(*arguments, **options)
    return refusal.value.doubt


@pytest.mark.parametrize("scale", FROM_LOGITS)
@pytest.mark.parametrize("job", [evalkit.calibrate, evalkit.threshold])
def test_a_recipe_keeps_its_scale(scale, job):
    recipe = fitted(scale, job)
    assert recipe.to_dict()["scales"] == {"y_pred": scale}
    found = recipe.predict(FROM_LOGITS[scale](LOGITS))
    np.testing.assert_allclose(found, fitted("probability", job).predict(expit(LOGITS)), atol=1e-3)


@pytest.mark.parametrize("old", ["probability", "percent", "logit"])
@pytest.mark.parametrize("new", ["probability", "percent", "logit"])
def test_another_scale_is_refused_until_it_is_named(old, new):
    recipe, values = fitted(old), FROM_LOGITS[new](NEW)
    expected = recipe.predict(FROM_LOGITS[old](NEW))
    np.testing.assert_allclose(recipe.predict(values, scale=new), expected)
    if new != old:
        with pytest.raises(InputError):
            recipe.predict(values)


@pytest.mark.parametrize("scale", ["percent", "logit", "raw"])
@pytest.mark.parametrize("job", [evalkit.calibrate, evalkit.threshold])
def test_probabilities_for_another_scale_are_a_doubt_from_30_rows(scale, job):
    recipe, values = fitted(scale, job), expit(NEW)
    assert doubt_of(recipe.predict, values[:30]) == "changed_scale"
    accepted = evalkit.apply(recipe, y_pred=values, accept="changed_scale")
    assert "changed_scale" in codes(accepted)
    assert accepted.to_frame().y_pred[:29].tolist() == recipe.predict(values[:29]).tolist()


@pytest.mark.parametrize("old", ["probability", "percent", "logit"])
@pytest.mark.parametrize("new", ["probability", "percent", "logit"])
def test_a_named_scale_spares_the_member_that_is_as_when_fitted(old, new):
    def members(logits, scale):
        return {"a": expit(logits / 2), "b": FROM_LOGITS[scale](logits)}

    fit = evalkit.tune(y_true=TRUTH, y_pred=members(LOGITS, old), scale=old, blend="none", folds=0)
    found = fit.recipe.predict(members(NEW, new), scale=new)
    np.testing.assert_allclose(found, fit.recipe.predict(members(NEW, old)))


def test_steps_that_take_raw_scores_are_not_given_probabilities_by_scale():
    assert doubt_of(fitted("raw").predict, [0.2], scale="probability") == "changed_scale"
    assert fitted("raw").predict([0.2], scale="logit") == fitted("raw").predict([0.2])
    with pytest.raises(InputError, match="needs probabilities"):
        fitted("probability").predict([0.2], scale="raw")


def test_raw_scores_that_seldom_left_the_unit_range_may_stay_in_it():
    recipe = evalkit.calibrate(y_true=TRUTH, y_pred=np.r_[1.2, expit(LOGITS[1:])]).recipe
    assert not codes(evalkit.apply(recipe, y_pred=expit(NEW)))


def test_raw_scores_that_only_moved_are_a_shift():
    assert {*codes(evalkit.apply(fitted("raw"), y_pred=NEW + 2))} == {"shifted_input"}


def test_class_probabilities_are_not_taken_for_logits():
    logits = np.random.default_rng(1).normal(0, 3, (200, 3))
    truth = (logits + np.random.default_rng(2).gumbel(size=(200, 3))).argmax(axis=1)
    recipe = evalkit.calibrate(y_true=truth, proba=logits, method="temperature").recipe
    assert doubt_of(recipe.predict, softmax(logits, axis=1)) == "changed_scale"


def test_a_model_of_another_name_is_a_doubt_only_if_its_values_are_unlike():
    frame = pd.DataFrame({"y_true": TRUTH, "gbm": expit(LOGITS)})
    recipe, discounts = evalkit.threshold(frame).recipe, np.tile([0, 0.05, 0.1], 50)
    assert {*codes(evalkit.apply(recipe, pd.DataFrame({"p": expit(NEW)})))} == {"renamed_input"}
    other = pd.DataFrame({"discount": discounts})
    assert doubt_of(evalkit.apply, recipe, other) == "renamed_input"
    assert doubt_of(recipe.predict, other) == "renamed_input"
    expected = recipe.predict(discounts).tolist()
    assert recipe.predict(other, accept="renamed_input").tolist() == expected
    assert evalkit.apply(recipe, other, y_pred="discount").to_frame().y_pred.tolist() == expected


@pytest.mark.parametrize(("scale", "cut"), [("percent", "50"), ("logit", "0")])
def test_a_tuned_cut_is_judged_against_the_middle_of_the_scale(scale, cut):
    def baseline(scale):
        result = evalkit.threshold(y_true=TRUTH, y_pred=FROM_LOGITS[scale](LOGITS), scale=scale)
        return next(row for row in result.results if row.role == "baseline")

    assert baseline(scale).value == baseline("probability").value
    assert baseline(scale).model == f"cut at {cut}"


def fitted_on_quality(build, metric, models):
    frame = build(models=models).rename(columns={"y_true": "quality"})
    recipe = evalkit.tune(frame, metric, y_true="quality", y_pred=list(models)).recipe
    return frame, recipe


@pytest.mark.parametrize(
    ("build", "metric", "models"),
    [
        (builders.regression, "rmse", ("lr", "rf")),
        (builders.ordinal, "qwk", ("lr", "rf")),
        (builders.ordinal, "qwk", ("lr",)),
        (builders.binary, "f1", ("lr",)),
    ],
)
def test_submissions_have_their_predictions_under_the_name_of_the_truth(
    build, metric, models, tmp_path
):
    frame, recipe = fitted_on_quality(build, metric, models)
    files = [tmp_path / f"test_{name}.csv" for name in models]
    for name, path in zip(models, files, strict=True):
        pd.DataFrame({"Id": frame.index, "quality": frame[name]}).to_csv(path)
    written = evalkit.apply(recipe, files).to_frame().y_pred.astype(float)
    assert written.tolist() == pytest.approx(recipe.predict(frame[list(models)]).tolist())


@pytest.mark.parametrize(
    ("build", "metric"), [(builders.regression, "rmse"), (builders.ordinal, "qwk")]
)
def test_a_file_of_the_truth_is_not_taken_for_predictions(build, metric):
    frame, recipe = fitted_on_quality(build, metric, ("lr",))
    with pytest.raises(InputError, match="'quality' held the truth") as refusal:
        evalkit.apply(recipe, pd.DataFrame({"Id": frame.index, "quality": frame.quality}))
    assert refusal.value._ways_out == [["--y-pred", "quality"]]
