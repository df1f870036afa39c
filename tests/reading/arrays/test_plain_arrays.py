"""Two plain arrays skip inference, and must be read just as it would read them."""

from dataclasses import fields, is_dataclass
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalkit
from evalkit.commands.options import ScoreOptions
from evalkit.commands.score_plan import ScorePlan
from evalkit.metrics import REGISTRY, parse_metric
from evalkit.reading import read, sources_of
from evalkit.reading.arrays import as_tables
from evalkit.reading.arrays.plain import read_plain_arrays

NAMES = [name for name, metric in REGISTRY.items() if not metric.parameter]
NAMES += ["ece@10", "pinball@0.3", "map@3", "coverage@0.8"]
ODD = [np.nan, np.inf, -1, -9, -99, -100, -999, 999.9, 9999, 255, 0, 0.5, 1, 2, 1.0000001, 2**60]


def both_readers(truth, predicted, metrics, **options):
    asked = ScoreOptions(y_true=truth, y_pred=predicted, metrics=metrics, **options)
    asked = ScoreOptions(**vars(asked) | as_tables(vars(asked)))
    plan = ScorePlan.of(asked)
    job = sources_of(asked.predictions), plan.columns, plan.layout, plan.needs
    return read_plain_arrays(*job), partial(read, *job)


def spelt_out(value):
    if is_dataclass(value):
        return {field.name: spelt_out(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: spelt_out(own) for key, own in value.items()}
    return (value.dtype, value.tolist()) if isinstance(value, np.ndarray) else value


def column(kind, rows, seed=0):
    random = np.random.default_rng(seed)
    return {
        "amounts": random.normal(50, 10, rows),
        "counts": random.poisson(2, rows),
        "classes": random.integers(0, 2, rows),
        "from one": random.integers(1, 3, rows),
        "probabilities": random.random(rows),
        "tenths": random.random(rows).round(1),
        "constant": np.ones(rows),
    }[kind]


@st.composite
def pairs(draw):
    rows = draw(st.sampled_from([1, 2, 3, 12, 40, 1200]))
    kinds = ["amounts", "counts", "classes", "from one", "probabilities", "tenths", "constant"]
    likely = [("amounts", "amounts"), ("classes", "classes"), ("classes", "probabilities")]
    chosen = draw(st.sampled_from(likely) | st.tuples(*[st.sampled_from(kinds)] * 2))
    last = draw(st.sampled_from([None, None, None, np.sum, np.mean]))
    arrays = []
    for kind in chosen:
        values = column(kind, rows, draw(st.integers(0, 99)))
        if draw(st.integers(0, 4)) == 0:
            values = np.append(values[1:], draw(st.sampled_from(ODD)))
        if last:
            values = np.append(values, last(values))
        arrays.append(values.astype(draw(st.sampled_from([values.dtype, np.float32, float]))))
    return arrays


@settings(max_examples=600, derandomize=True, database=None, deadline=None)
@given(pairs(), st.sampled_from(["rmse", "accuracy", "logloss"]) | st.sampled_from(NAMES))
def test_what_is_taken_as_plain_is_what_inference_gives(arrays, name):
    plain, infer = both_readers(*arrays, name)
    assert plain is None or spelt_out(plain) == spelt_out(infer())


@pytest.mark.parametrize(
    "kinds", [("amounts", "amounts"), ("classes", "classes"), ("classes", "probabilities")]
)
def test_every_metric_reads_ordinary_arrays_as_inference_does(kinds):
    arrays = [pd.Series(column(kind, 60, seed)) for seed, kind in enumerate(kinds)]
    readers = [
        both_readers(*arrays, name) for name in NAMES if not parse_metric(name).history_power
    ]
    taken = [(plain, infer) for plain, infer in readers if plain]
    assert len(taken) > 10
    assert all(spelt_out(plain) == spelt_out(infer()) for plain, infer in taken)


@pytest.mark.parametrize(
    "options",
    [
        {"positive": 0},
        {"threshold": 0.3},
        {"na": "1"},
        {"weight": np.arange(60)},
        {"labels": np.array([1, 0])},
    ],
)
def test_an_option_leaves_the_arrays_to_inference(options):
    assert both_readers(column("classes", 60), column("tenths", 60), "f1", **options)[0] is None


@pytest.mark.parametrize(
    ("spoil", "doubt"), [(np.sum, "possible_totals"), (lambda _: -999, "marked_truth")]
)
def test_arrays_keep_the_doubts_of_a_table(spoil, doubt):
    truth, predicted = column("amounts", 60), column("amounts", 60, 1)
    with pytest.raises(evalkit.InputError) as refusal:
        evalkit.score(
            y_true=np.append(truth, spoil(truth)),
            y_pred=np.append(predicted, predicted.sum()),
            metrics="rmse",
        )
    assert refusal.value.doubt == doubt


@pytest.mark.parametrize("mark", [0, -1, -999, 9999])
def test_arrays_keep_the_doubt_of_missing_predictions(mark):
    predicted = np.where(np.arange(60) < 12, mark, column("amounts", 60, 1))
    with pytest.raises(evalkit.InputError) as refusal:
        evalkit.score(y_true=column("amounts", 60), y_pred=predicted, metrics="rmse")
    assert refusal.value.doubt == "marked_predictions"


def test_zero_forecasts_of_sparse_demand_are_plain():
    truth, predicted = (column("counts", 200, seed) // 3 * 1.5 for seed in (0, 1))
    plain, infer = both_readers(truth, predicted, "rmse")
    assert spelt_out(plain) == spelt_out(infer())
