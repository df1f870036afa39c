"""Serving a recipe: one row is answered as a table would be, with no library for tables."""

import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit import InputError, Recipe
from evalkit.steps.base import apply_steps
from evalkit.steps.decisions.binary import Threshold
from tests.steps.test_safety import odd_rows

# Another test demands a stored recipe of every kind of step, so a new kind comes here by itself.
STORED = {
    f"{path.parent.name[-2:]}/{path.stem}": path
    for path in sorted(Path(__file__).parent.glob("recipes_v*/*.json"))
}


def stored(name):
    """The recipe, some of its rows as a table, and those rows as dicts."""
    recipe, frame = Recipe.load(STORED[name]), pd.read_csv(STORED[name].with_suffix(".csv"))
    frame = frame[[column for column in frame if not column.startswith("expected ")]].head(6)
    return recipe, frame, frame.to_dict("records")


@pytest.mark.parametrize("name", STORED)
def test_one_row_gives_what_it_would_in_a_table(name):
    recipe, frame, rows = stored(name)
    asked = [recipe.predict, recipe.predict_proba]
    if "interval" in name or name.endswith("bounds"):
        asked.append(recipe.predict_interval)
    for ask in asked:
        together, alone = ask(frame), [ask(row) for row in rows]
        assert not any(isinstance(value, np.generic) for value in alone)
        if together.dtype == float:
            np.testing.assert_allclose(alone, together, rtol=1e-13, atol=0)
        else:
            np.testing.assert_array_equal(alone, together)


@pytest.mark.parametrize("name", STORED)
def test_the_steps_treat_a_lone_odd_row_as_they_do_many(name):
    recipe = Recipe.load(STORED[name])
    data = odd_rows(recipe._expects)
    together = apply_steps(recipe._steps, data).scores
    for at in range(0, 60, 3):
        alone = apply_steps(recipe._steps, data.take(slice(at, at + 1))).scores
        np.testing.assert_allclose(alone, together[at : at + 1], rtol=1e-12, atol=0)


def test_serving_loads_no_library_of_tables_or_fitting():
    code = """
import json, sys, evalkit
for path, row in json.load(sys.stdin).items():
    evalkit.Recipe.load(path).predict(row)
    if heavy := {"pandas", "scipy", "sklearn", "pyarrow"} & sys.modules.keys():
        sys.exit(f"{path} loads {heavy}")
evalkit.Recipe.load(sys.argv[1]).predict({"a": [0.1, 0.9], "b": [0.2, 0.7]})
assert "pyarrow" not in sys.modules
"""
    rows = json.dumps({str(path): stored(name)[2][0] for name, path in STORED.items()})
    subprocess.run(
        [sys.executable, "-c", code, STORED["v1/chain"]], input=rows, text=True, check=True
    )


def test_a_row_may_be_a_number_or_a_list_of_class_scores():
    assert type(Recipe.load(STORED["v1/platt"]).predict(0.3)) is float
    recipe, frame, _ = stored("v1/multipliers")
    scores, expected = frame.drop(columns="id").to_numpy(), recipe.predict(frame)
    assert [recipe.predict(row) for row in scores] == expected.tolist()
    assert recipe.predict(scores.astype(np.float32)).tolist() == expected.tolist()
    backwards = recipe.predict(scores[0, ::-1].tolist(), labels=["cat", "bee", "ant"])
    by_label = dict(zip(["ant", "bee", "cat"], scores[0], strict=True))
    assert backwards == recipe.predict(by_label) == expected[0]


def test_a_float32_reaches_the_cut_that_it_prints_as():
    recipe = replace(Recipe.load(STORED["v3/cut-on-logits"]), _steps=(Threshold(0.7),))
    assert float(np.float32(0.7)) < 0.7
    assert recipe.predict(np.float32(0.7)) == 1


def test_quantiles_of_one_row():
    recipe, frame, rows = stored("v3/quantile-blend")
    expected = {level: values[0] for level, values in recipe.predict_quantiles(frame).items()}
    assert recipe.predict_quantiles(rows[0]) == pytest.approx(expected, rel=1e-13)


def test_the_scores_are_those_that_were_cut():
    recipe, frame, _ = stored("v1/chain")
    expected = evalkit.apply(recipe, frame, scores=True).to_frame().score
    np.testing.assert_array_equal(recipe.predict_proba(frame), expected)


@pytest.mark.parametrize(
    ("name", "row"),
    [
        *(("v1/chain", {"a": 0.5, "b": b}) for b in (np.nan, np.inf, None, "high", 7, 7.0, -0.1)),
        ("v1/chain", {"a": 0.5}),
        ("v1/chain", {"a": "high", "b": 0.5}),
        ("v1/chain", 0.5),
        *(("v1/platt", value) for value in (np.nan, "high", 7.0)),
        ("v1/multipliers", [0.5, 0.2, 0.1]),
        ("v1/multipliers", [0.5, np.nan, 0.5]),
        ("v3/consensus", {"a": 1.0, "b": np.nan, "c": 1.0}),
        ("v3/percent", 101.0),
        ("v3/by-row", {"new": 0.5}),
        *(("v3/by-row", {"new": 0.5, "amount": amount}) for amount in (np.nan, "lots")),
    ],
    ids=str,
)
def test_a_bad_row_gets_the_error_of_a_batch(name, row):
    recipe = Recipe.load(STORED[name])
    with pytest.raises(InputError) as alone:
        recipe.predict(row)
    with pytest.raises(InputError) as batch:
        recipe.predict({k: [v] for k, v in row.items()} if isinstance(row, dict) else [row])
    assert str(alone.value) == str(batch.value)


@pytest.mark.parametrize("name", ["v3/anchored-pool", "v3/consensus"])
def test_threads_share_a_recipe_and_a_used_one_pickles(name):
    recipe, _, rows = stored(name)
    expected = [Recipe.load(STORED[name]).predict(row) for row in rows]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(recipe.predict, rows * 40)) == expected * 40
    finally:
        sys.setswitchinterval(interval)
    copy = pickle.loads(pickle.dumps(recipe))
    assert copy == recipe
    assert [copy.predict(row) for row in rows] == expected


def odd_inputs(recipe, generator):
    """Arrays for every input, of kinds that are right for some recipes and wrong for others."""
    expects = recipe._expects
    width = len(expects.headings)
    shapes = [(40, width)] if expects.class_columns else [(40,), (40, 2)]
    for shape in shapes:
        shares = generator.dirichlet(np.ones(shape[-1]), 40)
        shares = shares if len(shape) == 2 else generator.random(40)
        for values in (shares.astype(np.float32), 100 * shares, np.log(shares), shares > 0.5):
            yield dict.fromkeys((*expects.inputs, *expects.prices), values * 1)


@pytest.mark.parametrize("name", STORED)
def test_the_short_way_takes_only_what_the_reader_of_tables_reads_alike(name):
    recipe = Recipe.load(STORED[name])
    for given in odd_inputs(recipe, np.random.default_rng(0)):
        if (plain := recipe._plain.read(given, one_row=False)) is not None:
            table = recipe._read_as_table(given, None, None, None)
            for model, output in table.models.items():
                assert plain.models[model].probabilities == output.probabilities
                np.testing.assert_array_equal(plain.models[model].scores, output.scores)
