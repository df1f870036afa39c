"""`apply` tells when its inputs have moved since the fit, and only then."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax

import evalkit
from evalkit import Recipe
from evalkit.stats.shift import distributions, largest_movement
from tests import builders
from tests.builders import codes


@pytest.fixture(scope="module")
def recipe():
    frame = builders.binary(2000, "ab")
    return evalkit.tune(frame, "auc", blend="none", folds=0).recipe


def has_moved(old, new, headings=()):
    return largest_movement(distributions(old, headings), new, headings) is not None


@pytest.mark.parametrize("rows", [1, 5, 30, 200, 30_000])
def test_rows_drawn_alike_raise_nothing(recipe, rows):
    applied = evalkit.apply(recipe, builders.binary(rows, "ab", seed=1))
    assert "shifted_input" not in codes(applied)
    assert "shifts" not in applied.to_dict()


def test_the_member_that_moved_is_named_with_its_figures(recipe):
    new = builders.binary(500, "ab", seed=1).eval("b = b / 2")
    applied = evalkit.apply(recipe, new)
    (shift,) = applied.to_dict()["shifts"]
    assert "shifted_input" in codes(applied)
    assert shift["model"] == "b"
    assert shift["mean_now"] == pytest.approx(new.b.mean())
    assert shift["sd_before"] == pytest.approx(builders.binary(2000, "ab").b.std(ddof=0))


def test_another_base_rate_is_a_shift(recipe):
    assert "shifted_input" in codes(evalkit.apply(recipe, builders.binary(2000, "ab", 1, rate=0.6)))


@pytest.mark.parametrize("change", [lambda x: 1.5 * x, lambda x: x / 2, lambda x: x + 0.5, expit])
def test_another_scale_is_a_shift(change):
    old, new = np.random.default_rng(0).normal(size=(2, 2000))
    assert has_moved(old, change(new))
    assert has_moved(expit(old), logit(expit(new)))


@pytest.mark.parametrize("doubt", [0.5, 50])
def test_a_mean_over_fold_models_is_no_shift(doubt):
    generator = np.random.default_rng(0)
    votes = generator.random((6, 3000)) < generator.beta(doubt, doubt, 3000)
    assert not has_moved(votes[0] * 1.0, votes[1:].mean(axis=0))
    assert has_moved(votes[0] * 1.0, np.full(3000, 0.5))


def test_many_classes_keep_few_columns_and_still_show_a_new_temperature():
    logits = np.random.default_rng(0).normal(size=(2, 1000, 300))
    old, new = softmax(logits, axis=2)
    headings = tuple(map(str, range(300)))
    assert len(distributions(old, headings)) == 21
    assert not has_moved(old, new, headings)
    assert has_moved(old, softmax(1.3 * logits[1], axis=1), headings)


def test_a_recipe_of_version_1_raises_nothing(recipe, write):
    document = recipe.to_dict() | {"version": 1}
    del document["distributions"], document["sources"], document["scales"]
    old = Recipe.load(write("recipe.json", json.dumps(document)))
    assert not evalkit.apply(old, pd.DataFrame({"a": [0.999] * 500, "b": 0.001})).notices
