"""Which columns are a model's quantiles or bounds, and which only look so."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.errors import InputError
from evalkit.reading.infer.quantile_names import quantile_name

RNG = np.random.default_rng(0)
Y = RNG.normal(50, 10, 120).round(2)
P = (Y + RNG.normal(0, 3, 120)).round(2)
RIVAL, FEATURE = Y + RNG.normal(0, 5, 120), RNG.normal(20, 5, 120)
LOW, HIGH = P - 3, P + 4
INSIDE = np.mean((LOW <= Y) & (Y <= HIGH))
COLUMNS = {"y": Y, "p": P, "l": LOW, "h": HIGH, "r": RIVAL, "f": FEATURE}


def table(layout):
    """`ETS=p` is a column ETS that holds the point prediction."""
    pairs = (entry.rsplit("=", 1) for entry in layout.split())
    return pd.DataFrame({name: COLUMNS[kind] for name, kind in pairs})


def values(result):
    return {(row.model, row.metric): row.value for row in result.results}


@pytest.mark.parametrize(
    ("header", "model", "level"),
    [
        ("ETS-lo-80", "ETS", 0.1),
        ("ETS-hi-99.5", "ETS", 0.9975),
        ("NHITS-median", "NHITS", 0.5),
        ("Lo 95", "", 0.025),
        ("upper_0.9", "", 0.95),
        ("yhat_80_lower", "yhat", 0.1),
        ("q05", "", 0.05),
        ("Q2.5", "", 0.025),
        ("q025", "", 0.025),
        ("p975", "", 0.975),
        ("lgb2_q0.1", "lgb2", 0.1),
        ("quantile_0.9_gbm", "gbm", 0.9),
        ("0.25", "", 0.25),
        ("97.5%", "", 0.975),
        ("yhatLower", "yhat", None),
    ],
)
def test_a_name_gives_its_model_and_level(header, model, level):
    assert quantile_name(header)[:2] == (model, level)


LAYOUTS = {
    "y=y Naive=r ETS=p ETS-lo-80=l ETS-hi-80=h": ["Naive", "ETS"],
    "y=y NHITS-median=p NHITS-lo-80=l NHITS-hi-80=h": ["NHITS"],
    "y=y temp=f q90=h q10=l q50=p": ["y_pred"],
    "demand=y p10=l p50=p p90=h": ["y_pred"],
    "target=y mean=p 0.1=l 0.5=r 0.9=h": ["mean"],
    "y_true=y q0.1=l q0.5=p q0.9=h naive=r": ["y_pred", "naive"],
    "y=y q10_a=l q50_a=r q90_a=h b_q10=l b_mean=p b_q90=h": ["a", "b"],
    "actual=y forecast=p lower_80=l upper_80=h": ["forecast"],
    "y=y ARIMA=p q10=l q90=h": ["ARIMA"],
}


@pytest.mark.parametrize(("layout", "models"), LAYOUTS.items())
def test_a_layout_is_read_and_its_flags_give_the_same(layout, models):
    frame, metrics = table(layout), "coverage@0.8,mae"
    found = values(evalkit.score(frame, metrics))
    assert [*dict.fromkeys(model for model, _ in found)] == models
    own = models[0] if models[-1] == "naive" else models[-1]
    assert found[own, "coverage@0.8"] == pytest.approx(INSIDE)
    assert found[own, "mae"] == pytest.approx(np.abs(Y - P).mean())
    words = evalkit.inspect(frame).flags
    flags = {k[2:].replace("-", "_"): v for k, v in zip(words[::2], words[1::2], strict=True)}
    assert values(evalkit.score(frame, metrics, **flags)) == found


@pytest.mark.parametrize(
    ("layout", "model"),
    [
        ("y=y trend=r trend_lower=r trend_upper=r yhat_lower=l yhat_upper=h yhat=p", "yhat"),
        ("y_true=y y_pred=p low=l high=h", "y_pred"),
    ],
)
def test_bounds_of_no_stated_level_give_no_number_that_needs_one(layout, model):
    found = values(evalkit.score(table(layout)))
    assert [*found] == [(model, name) for name in ("rmse", "mae", "r2", "coverage", "width")]
    assert found[model, "coverage"] == pytest.approx(INSIDE)
    for metric in ("coverage@0.8", "interval_score", "wis"):
        with pytest.raises(InputError, match="no stated level"):
            evalkit.score(table(layout), metric)


@pytest.mark.parametrize(
    ("layout", "options", "models"),
    [
        ("y_true=y q1=p q2=r", {}, ["q1", "q2"]),
        ("y_true=y q10=l q90=h", {"y_pred": "q10,q90"}, ["q10", "q90"]),
        ("y_true=y y_pred=p income_p25=l income_p75=h", {}, ["y_pred"]),
        ("y_true=y y_pred=p temp_low=l temp_high=h", {}, ["y_pred"]),
        ("y_true=y y_pred=p Open=r Low=l High=h", {}, ["y_pred"]),
    ],
)
def test_other_columns_are_no_quantiles(layout, options, models):
    found = values(evalkit.score(table(layout), **options))
    assert [*found] == [(model, name) for model in models for name in ("rmse", "mae", "r2")]


def test_class_probabilities_are_no_quantiles():
    shares = np.sort(RNG.dirichlet([1, 1, 1], 120))
    frame = pd.DataFrame(shares, columns=["p10", "p50", "p90"]).assign(y_true=[10, 50, 90] * 40)
    assert evalkit.score(frame).task == "multiclass"


def test_small_counts_with_quantiles_are_amounts():
    assert evalkit.score(table("y=y q10=l q50=p q90=h").floordiv(15)).task == "regression"


@pytest.mark.parametrize(
    "given",
    [
        {"y_true": Y, "quantiles": {0.1: LOW, 0.9: HIGH}},
        {"y_true": Y, "y_pred": P, "quantiles": {0.9: HIGH, 0.1: LOW}},
        {"y_true": Y, "y_pred": np.c_[LOW, P, HIGH], "quantiles": [0.1, 0.5, 0.9]},
        {"y_true": Y, "quantiles": pd.DataFrame({0.1: LOW, 0.9: HIGH})},
        {"y_true": Y, "y_pred": table("q10=l q90=h")},
        {"y_true": Y, "y_pred": {"y_pred": table("q10=l mean=p q90=h")}},
        {"predictions": table("y=y a=l b=h"), "quantiles": {0.1: "a", 0.9: "b"}},
        {"predictions": table("y=y a=l b=h"), "quantiles": "10%=a, 90%=b"},
        {"predictions": table("y_true=y y_pred=p"), "quantiles": {0.1: LOW, 0.9: HIGH}},
    ],
)
def test_quantiles_come_as_arrays_or_by_name(given):
    found = values(evalkit.score(metrics="coverage@0.8", **given))
    assert found == {("y_pred", "coverage@0.8"): pytest.approx(INSIDE)}


@pytest.mark.parametrize(
    ("stated", "message"),
    [("10=a", "between 0 and 1"), ("0.1=a,0.1=b", "level 0.1 twice"), ("0.1=c", "no column 'c'")],
)
def test_bad_levels_and_names_are_refused(stated, message):
    with pytest.raises(InputError, match=message):
        evalkit.score(table("y_true=y a=l b=h"), quantiles=stated)


def test_a_missing_level_is_refused_with_those_there():
    for metric in ("coverage@0.9", "pinball@0.05"):
        with pytest.raises(InputError, match=r"no quantile at 0\.05.*are 0\.1, 0\.5"):
            evalkit.score(table("y=y q10=l q50=p q90=h"), metric)
    with pytest.raises(InputError, match="no point prediction and no median"):
        evalkit.score(table("y=y q10=l q90=h"), "mae")


def test_crossed_quantiles_are_scored_as_given_with_a_notice():
    result = evalkit.score(table("y=y q10=h q50=p q90=l"), "width,mae")
    assert [*values(result).values()] == pytest.approx([-7, np.abs(Y - P).mean()])
    assert "cross in 120 rows" in {n.code: n.message for n in result.notices}["crossed_quantiles"]


def test_the_headline_holds_the_promise_against_the_coverage():
    shown = str(evalkit.score(table("y=y ETS=p ETS-lo-80=l ETS-hi-80=h")))
    assert f"promised 80% and covered {INSIDE:.1%}" in shown
    assert "interval_score@0.8" in shown


@pytest.mark.parametrize("rows", [12, 120])
@pytest.mark.parametrize("metric", ["wis", "wql", "interval_score@0.8", "coverage@0.8"])
def test_a_gate_sees_worse_bounds_around_the_same_point(metric, rows):
    old = table("y=y q10=l q50=p q90=h")[:rows]
    files = {"old": old, "new": old.assign(q10=old.q10 + 30, q90=old.q90 + 30)}
    assert not evalkit.compare(files, max_drop={metric: 0}, resamples=100).passed


def test_a_metric_of_the_point_never_reads_the_bounds():
    frame = table("y=y ETS=p ETS-lo-80=l ETS-hi-80=h")
    frame.loc[3, "ETS-lo-80"] = np.nan
    (row,) = evalkit.score(frame, "mae", drop_missing=True).results
    assert row.n == 120
    with pytest.raises(InputError, match="ETS-lo-80"):
        evalkit.score(frame, "coverage")


def test_models_with_other_levels_are_ranked_on_what_they_share():
    result = evalkit.score(
        {"a": table("y=y q10=l q50=p q90=h"), "b": table("y=y q5=l q50=r q95=h")}
    )
    assert result.results[0].metric == "rmse"
    assert values(result)["b", "coverage@0.8"] is None
    assert values(result)["b", "coverage@0.9"] == pytest.approx(INSIDE)


def test_stated_quantiles_of_classes_are_refused():
    frame = table("y_true=y a=l b=h").floordiv(15)
    with pytest.raises(InputError, match="for one truth of numbers"):
        evalkit.score(frame, "qwk", quantiles="0.1=a,0.9=b")


@pytest.mark.parametrize("metric", ["wis", "wql", "interval_score@0.8", "width@0.8", "pinball@0.9"])
def test_a_wild_quantile_rescues_no_model(metric):
    old = table("y=y q10=l q90=h")
    new = old.assign(q10=LOW - 9, q90=np.where(np.arange(120) == 5, 1e9, HIGH + 9))
    assert not evalkit.compare({"old": old, "new": new}, max_drop={metric: 0}, resamples=100).passed
