"""A user's function as the metric of models.yaml, and of early stopping."""

import numpy as np
import pandas as pd
import pytest

from evalkit import InputError

SOURCE = """
from pathlib import Path
from sklearn.linear_model import Ridge

Path(__file__).with_name("ran").touch()

def plain_error(y_true, y_pred):
    return abs(y_true - y_pred).mean()

def priced_error(y_true, y_pred, price):
    return (price * abs(y_true - y_pred)).mean()

def broken_error(y_true, y_pred):
    return {}["key"]

def level(y_true, y_pred):
    return y_pred.mean()

class Model(Ridge):
    pass
"""
BOOSTER = "name: m, class: LGBMRegressor, params: {min_child_samples: 3, learning_rate: 0.4}"


def stopping_on(metric=None):
    named = f"metric: '{metric}', " if metric else ""
    return f"{BOOSTER}, early_stopping: {{{named}rounds: 3}}"


def plain_error(y_true, y_pred):
    return abs(y_true - y_pred).mean()


@pytest.fixture(autouse=True)
def own(write):
    return write("mine.py", SOURCE)


@pytest.mark.parametrize(
    ("member", "options"),
    [
        (stopping_on("mine.py:plain_error"), {"allow_import": "mine.py"}),
        (stopping_on("mine.py:plain_error"), {"allow_import": "mine"}),
        (stopping_on("mine:plain_error"), {"allow_import": "mine.py"}),
        (stopping_on("sklearn.metrics:mean_absolute_error"), {"allow_import": "sklearn"}),
        (stopping_on(), {"head": "metric: mine.py:plain_error\n", "allow_import": "mine.py"}),
        (stopping_on(), {"metrics": plain_error}),
    ],
)
def test_it_stops_where_its_built_in_twin_does(train, amounts, member, options):
    twin = train(amounts, stopping_on("mae"))
    pd.testing.assert_frame_equal(train(amounts, member, **options).oof(), twin.oof())


@pytest.mark.parametrize(
    ("member", "head"),
    [
        (stopping_on("mine.py:plain_error"), ""),
        (stopping_on("mine:plain_error"), ""),
        (BOOSTER, "metric: mine.py:plain_error\n"),
        (BOOSTER, "metric: mae,mine:plain_error\n"),
        ("class: 'mine.py:Model'", ""),
    ],
)
def test_the_file_alone_runs_no_code(train, amounts, write, tmp_path, member, head):
    with pytest.raises(InputError, match=r"pass allow_import=\S*mine"):
        train(amounts, member, head=head, allow_import=str(write("other.py", "")))
    assert not (tmp_path / "ran").exists()


def test_a_gate_knows_the_files_function_by_name(train, amounts):
    options = {"head": "metric: mine.py:plain_error\n", "allow_import": "mine.py"}
    result = train(amounts, "class: Ridge", require=["plain_error>0", "plain_error<0"], **options)
    assert [gate.passed for gate in result.gates] == [True, False]


@pytest.mark.parametrize("path", ["mine.py:Model", "mine.Model"])
def test_an_allowed_file_gives_classes_too(train, amounts, path):
    members = f"name: own, class: '{path}'", "name: twin, class: Ridge"
    oof = train(amounts, *members, allow_import="mine.py").oof()
    np.testing.assert_array_equal(oof["own"], oof["twin"])


@pytest.mark.parametrize(
    ("name", "message"),
    [("broken_error", r"mine.py, line 14\): KeyError"), ("level", "level has no direction")],
)
def test_a_fault_names_its_cause(train, amounts, name, message):
    with pytest.raises(InputError, match=message):
        train(amounts, stopping_on(f"mine.py:{name}"), allow_import="mine.py")


def test_the_cache_follows_the_code_and_its_columns(train, amounts, write, tmp_path, fits):
    def refits(price):
        fits.clear()
        options = {"head": "drop: [price]\n", "allow_import": "mine.py", "cache": tmp_path / "c"}
        train(amounts.assign(price=price), stopping_on("mine.py:priced_error"), **options)
        return len(fits)

    assert [refits(2.0), refits(2.0), refits(3.0)] == [2, 0, 2]
    write("mine.py", SOURCE.replace("price *", "price ** 2 *"))
    assert refits(3.0) == 2


def test_a_function_from_python_is_never_taken_from_the_cache(train, amounts, tmp_path, fits):
    for _ in range(2):
        train(amounts, stopping_on(), metrics=plain_error, cache=tmp_path / "c")
    assert len(fits) == 4
