"""What holds for every step and method: bounded output, and no harm from the scale of weights."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

import evalkit
from evalkit import Recipe
from evalkit.steps.base import apply_steps
from evalkit.steps.blends import sample
from tests import builders
from tests.commands.jobs import JOBS, SEVERAL

# Another test demands a stored recipe of every kind of step, so a new kind comes here by itself.
STORED = sorted(Path(__file__).parents[1].glob("commands/recipes_v*/*.json"))
ODD_NUMBERS = [0, 1, -1, 0.5, 1e-300, -1e-300, 1e6, -1e6, 1e30, -1e30, 1e300, -1e300]
ODD_CHANCES = [0, 1, 0.5, 1e-300, 1e-17, 1 - 1e-16]


def odd_rows(expects):
    """Rows where all members give one odd value, and rows where each gives its own."""
    generator, models = np.random.default_rng(0), {}
    shape = (200, len(expects.headings)) if expects.class_columns else (200,)
    for name in expects.inputs:
        chances = name not in expects.raw
        values = ODD_CHANCES if chances else ODD_NUMBERS
        scores = generator.choice(values, shape)
        scores.T[..., : len(values)] = values
        if chances and expects.class_columns and expects.task != "multilabel":
            scores[scores.sum(axis=1) == 0, 0] = 1
            scores /= scores.sum(axis=1, keepdims=True)
        models[name] = output = expects.output_of(name, scores)
        # Quantiles and bounds are odd too, and cross.
        for spread in (output.quantiles and output.quantiles.values, output.region):
            if spread is not None:
                spread[len(values) :] = generator.choice(values, spread[len(values) :].shape)
    prices = {name: generator.choice(ODD_NUMBERS, 200) for name in expects.prices}
    return expects.predictions(models, prices)


def check_on_odd_rows(recipe):
    data = odd_rows(recipe._expects)
    for count in range(1, len(recipe._steps) + 1):
        output = apply_steps(recipe._steps[:count], data)
        assert np.isfinite(output.scores).all()
        if output.probabilities:
            assert 0 <= output.scores.min() <= output.scores.max() <= 1
            if output.scores.ndim == 2 and data.task != "multilabel":
                assert output.scores.sum(axis=1) == pytest.approx(1)
        if output.decisions is not None:
            assert set(np.unique(output.decisions)) <= set(range(len(data.labels)))
    if output.region is not None and output.region.dtype != bool:
        assert np.isfinite(output.region).all()
        assert (np.diff(output.region) >= 0).all()
    elif output.quantiles is not None:
        assert np.isfinite(output.quantiles.values).all()
        assert (np.diff(output.quantiles.values) >= 0).all()


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_every_kind_of_step_is_sound_on_inputs_unlike_the_fitted_ones(path):
    check_on_odd_rows(Recipe.load(path))


def test_a_fresh_process_loads_every_stored_recipe():
    assert STORED
    code = "import sys, evalkit; [evalkit.Recipe.load(path) for path in sys.argv[1:]]"
    subprocess.run([sys.executable, "-c", code, *STORED], check=True)


def numbers_in(form):
    if isinstance(form, dict | list):
        parts = form.values() if isinstance(form, dict) else form
        return [number for part in parts for number in numbers_in(part)]
    return [form] if isinstance(form, int | float) else []


@pytest.mark.parametrize("job", JOBS, ids=str)
def test_every_method_fits_a_sound_recipe_whatever_the_scale_of_the_weights(job):
    frame = job.frame()
    if "confidence" in (job.options or {}) or "coverage" in (job.options or {}):
        check_on_odd_rows(job.run(frame, folds=0).recipe)  # These take no weights.
        return
    weights = np.random.default_rng(0).uniform(0.5, 2, len(frame))
    # Powers of two scale exactly, so that no tie is broken another way.
    small, large = (
        job.run(frame.assign(w=weights * scale), weight="w", folds=0) for scale in (2**-14, 2**14)
    )
    assert numbers_in(list(small.steps)) == pytest.approx(numbers_in(list(large.steps)), rel=1e-6)
    check_on_odd_rows(large.recipe)


SIGNED_BLENDS = {
    "default": evalkit.tune,
    "tune linear": partial(evalkit.tune, blend="linear"),
    "prune linear": partial(evalkit.prune, method="linear"),
}


@pytest.mark.parametrize("fit", SIGNED_BLENDS.values(), ids=SIGNED_BLENDS)
@pytest.mark.parametrize("task", ["regression", "ordinal"])
def test_a_signed_blend_of_numbers_is_not_carried_off_by_one_wild_member(task, fit):
    frame = getattr(builders, task)(models=SEVERAL)
    recipe = fit(frame, metrics="mae", folds=0).recipe
    usual, reach = frame.y_true.mean(), np.ptp(frame.y_true)
    said = recipe.predict({"a": [1e9, -1e9], "b": [usual] * 2, "c": [usual] * 2})
    assert np.abs(said - usual).max() < 10 * reach


@pytest.mark.parametrize("fit", SIGNED_BLENDS.values(), ids=SIGNED_BLENDS)
@pytest.mark.parametrize("metric", ["rmse", "mae", "rmsle"])
def test_a_signed_blend_stays_inside_what_the_truth_can_be(metric, fit):
    generator = np.random.default_rng(0)
    truth = generator.normal(5, 5, 300).clip(0, 10)
    members = {name: 0.6 * truth + 2 + generator.uniform(-1, 1, 300) for name in SEVERAL}
    recipe = fit(y_true=truth, y_pred=members, metrics=metric, folds=0).recipe
    for scores in (members, {name: generator.choice(ODD_NUMBERS, 300) for name in SEVERAL}):
        said = recipe.predict(scores)
        assert 0 <= said.min() <= said.max() <= 10


@pytest.mark.parametrize(("usual", "later"), [(5, 9.7), (0.3, 1), (0.3, 0)])
def test_a_member_that_hardly_varied_cannot_take_over_a_pool(usual, later):
    frame = builders.binary(1000, SEVERAL)
    flat = usual + 3e-8 * (np.random.default_rng(1).normal(size=1000) + 0.2 * frame.y_true)
    members = {name: frame[name].to_numpy() for name in SEVERAL}
    fit = evalkit.tune(y_true=frame.y_true, y_pred=members | {"flat": flat}, metrics="auc", folds=0)
    before, after = (
        fit.recipe.predict(members | {"flat": np.full(1000, value)}) for value in (usual, later)
    )
    assert np.abs(after - before).mean() < 0.06


@pytest.mark.parametrize("blend", [None, "linear"])
def test_a_sample_of_the_rows_keeps_a_rare_base_rate(blend, monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 8000)
    generator = np.random.default_rng(0)
    truth = generator.random(100_000) < 0.003
    members = {name: expit(2 * truth + generator.normal(size=len(truth)) - 4) for name in "ab"}
    recipe = evalkit.tune(y_true=truth, y_pred=members, blend=blend, folds=0).recipe
    assert recipe.predict(members).mean() == pytest.approx(truth.mean(), rel=0.07)


def test_members_that_were_trained_in_balance_are_brought_to_the_base_rate():
    generator = np.random.default_rng(0)
    truth = generator.random(1000) < 0.03
    members = {name: expit(truth + generator.normal(size=1000) - 0.5) for name in "abc"}
    recipe = evalkit.tune(y_true=truth, y_pred=members, folds=0).recipe
    assert recipe.predict(members).mean() == pytest.approx(truth.mean(), rel=0.1)


def test_a_blend_for_the_order_within_groups_is_not_carried_off_by_one_wild_member():
    frame = builders.regression(models=SEVERAL)
    frame["shop"] = np.arange(len(frame)) % 8
    recipe = evalkit.tune(frame, per="shop", metrics="pearson", folds=0).recipe
    usual, reach = frame.y_true.mean(), np.ptp(frame.y_true)
    said = recipe.predict({"a": [1e9, -1e9], "b": [usual] * 2, "c": [usual] * 2})
    assert np.abs(said - usual).max() < 10 * reach
