"""A row for each quantile means the same as a column for each."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_pinball_loss

import evalkit
from evalkit import InputError

pytestmark = pytest.mark.usefixtures("in_own_folder")

LEVELS = (0.1, 0.25, 0.5, 0.75, 0.9)


def forecasts(models="ab"):
    """Twelve weeks of two places, each forecast one and two weeks ahead."""
    random = np.random.default_rng(0)
    truth = random.normal(100, 10, (2, 12)).round(1)
    weeks = pd.date_range("2024-01-06", periods=12, freq="7D").strftime("%Y-%m-%d")
    rows = []
    for model in models:
        for place, week, ahead in np.ndindex(2, 12, 2):
            centre = truth[place, week] + random.normal(0, 4)
            task = (model, f"0{place}", weeks[week], ahead + 1, truth[place, week])
            rows += [(*task, q, round(centre + 12 * (q - 0.5), 2)) for q in LEVELS]
    names = ["model", "location", "target_end_date", "horizon", "observed"]
    return pd.DataFrame(rows, columns=[*names, "quantile_level", "predicted"])


def wis(long, model="a"):
    own = long[long.model == model].groupby("quantile_level")
    return 2 * np.mean([mean_pinball_loss(r.observed, r.predicted, alpha=q) for q, r in own])


def hubverse(long):
    names = {"model": "model_id", "quantile_level": "output_type_id", "predicted": "value"}
    return long.drop(columns="observed").rename(columns=names).assign(output_type="quantile")


def observations(long):
    rows = long[["location", "target_end_date", "observed"]].drop_duplicates()
    return rows.rename(columns={"observed": "observation"})


def saved(table, name="p.csv"):
    table.to_csv(name, index=False)
    return name


def score(table, **options):
    return evalkit.score(saved(table), metrics="wis", **options)


def codes(result):
    return {notice.code for notice in result.notices}


LAYOUTS = {
    "as it is": lambda t: t,
    "shuffled": lambda t: t.sample(frac=1, random_state=0),
    "tau": lambda t: t.rename(columns={"quantile_level": "Tau", "predicted": "y_pred"}),
    "percent": lambda t: t.assign(percentile=100 * t.pop("quantile_level")),
    "spelt": lambda t: t.assign(quantile=[f"q{100 * q:g}" for q in t.pop("quantile_level")]),
    "row numbers": lambda t: t.reset_index(names="id"),
    "level twice": lambda t: t.assign(label=t.quantile_level.map("level {}".format)),
    "a loss a row": lambda t: t.assign(miss=t.observed - t.predicted),
    "a team a model": lambda t: t.assign(team=t.model.str.upper()),
    "no names": lambda t: t[["model", "observed", "quantile_level", "predicted"]],
    "fractions name it": lambda t: t.assign(lat=t.pop("location").astype(int) + 0.5),
    "unforecast weeks": lambda t: pd.concat(
        [observations(t).set_axis(t.columns[[1, 2, 4]], axis=1), t]
    ),
    "hubverse": lambda t: hubverse(t).assign(oracle_value=t.observed, target="admissions"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_long_table_is_scored_by_forecast(layout):
    result = score(LAYOUTS[layout](forecasts()))
    assert {row.model: (row.value, row.n) for row in result.results} == {
        model: (pytest.approx(wis(forecasts(), model)), 48) for model in "ab"
    }


def test_frames_directories_and_a_file_a_model_are_read_alike(tmp_path):
    long = forecasts()
    (tmp_path / "parts").mkdir()
    for level, rows in long.groupby("quantile_level"):
        rows.to_parquet(f"parts/{level}.parquet", index=False)
    files = [
        saved(long[long.model == m].sample(frac=1, random_state=ord(m)), f"{m}.csv") for m in "ab"
    ]
    for given in (long, "parts", files):
        assert evalkit.score(given, metrics="wis").value("wis", model="b") == pytest.approx(
            wis(long, "b")
        )


def test_a_column_of_values_for_each_model():
    long = forecasts()
    table = long[long.model == "a"].drop(columns="model").rename(columns={"predicted": "ETS"})
    result = score(table.assign(ARIMA=long.predicted[long.model == "b"].to_numpy()))
    assert result.value("wis", model="ARIMA") == pytest.approx(wis(long, "b"))


@pytest.mark.parametrize("same_forecasts", [True, False])
def test_each_model_keeps_its_own_levels(same_forecasts):
    long = forecasts().query("model == 'a' or quantile_level in (0.1, 0.9)")
    long = long if same_forecasts else long.query("model == 'a' or horizon == 1")
    result = score(long)
    assert [row.value for row in result.results] == pytest.approx([wis(long), wis(long, "b")])
    assert "unlike_levels" in codes(result)
    rows = evalkit.score("p.csv", metrics="mae,coverage@0.5").results
    assert [row.model for row in rows if row.value is None] == ["b", "b"]


def test_other_output_types_are_left_out_or_chosen():
    long = forecasts()
    means = long[long.quantile_level == 0.75]
    points = hubverse(means).assign(output_type="mean", output_type_id="NA")
    draws = points.assign(output_type="sample", output_type_id="s1")
    table, truth = pd.concat([points, hubverse(long), draws]), saved(observations(long), "t.csv")
    result = score(table, truth=truth)
    assert result.value("wis", model="a") == pytest.approx(wis(long))
    assert "other_output_types" in codes(result)
    result = evalkit.score("p.csv", truth=truth, where="output_type=mean", metrics="mae")
    misses = (means.observed - means.predicted)[means.model == "a"]
    assert result.value("mae", model="a") == pytest.approx(misses.abs().mean())
    with pytest.raises(InputError, match="has 'sample', and evalkit scores quantiles"):
        score(draws, truth=truth)


def test_a_hubs_files_of_the_truth():
    long = forecasts()
    series = observations(long).rename(columns={"target_end_date": "date"})
    oracle = observations(long).rename(columns={"observation": "oracle_value"})
    oracle = pd.concat(
        [
            oracle.assign(output_type="pmf", output_type_id="high", oracle_value=1),
            oracle.assign(output_type="quantile"),
        ]
    )
    for truth in (series, oracle):
        result = score(hubverse(long), truth=saved(truth[::-1], "t.csv"))
        assert result.value("wis", model="a") == pytest.approx(wis(long))


def test_a_forecast_needs_exactly_one_observation():
    long = forecasts()
    truth = observations(long)
    with pytest.raises(InputError, match=r"p.csv, line 2: t.csv has no truth for location='00'"):
        score(hubverse(long), truth=saved(truth[1:], "t.csv"))
    assert score(hubverse(long), truth="t.csv", unmatched="drop").results[0].n == 46
    revised = pd.concat([truth, truth[:1].assign(observation=7)])
    with pytest.raises(InputError, match=r"t.csv, line 26, column 'observation'.* in line 2\."):
        score(hubverse(long), truth=saved(revised, "t.csv"))


def changed(column, value):
    long = forecasts().astype({column: object})
    long.loc[6, column] = value
    return long


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (changed("quantile_level", 0.1), r"line 8, column 'quantile_level'.* repeated from line 7"),
        (forecasts().drop(6), r"line 7: the forecast for model='a'.* no row with \w+ '0.25'"),
        (changed("quantile_level", 1.5), r"line 8, .*'1.5' is not a quantile's level"),
        (changed("observed", 3), r"line 8, column 'observed': the truth is '3'"),
        (changed("predicted", "oops"), r"line 8, column 'predicted': 'oops' is not a number"),
        (changed("predicted", None), r"line 8, column 'predicted'"),
    ],
)
def test_a_fault_is_refused_at_its_line(table, message):
    with pytest.raises(InputError, match=message):
        score(table)


def test_drop_missing_leaves_out_the_whole_forecast():
    result = score(forecasts("a").drop(6), drop_missing=True)
    assert result.results[0].n == 47
    assert result.value("wis") == pytest.approx(wis(forecasts("a").drop(range(5, 10))))


@pytest.mark.parametrize("name", ["quantile", "tau", "alpha"])
@pytest.mark.parametrize("others", [(), ("id",), ("region",)])
def test_a_band_of_the_score_is_no_level(name, others):
    random = np.random.default_rng(0)
    score_of_row = random.random(300)
    table = pd.DataFrame(
        {"y_true": 1 * (random.random(300) < score_of_row), "y_pred": score_of_row}
    )
    table[name] = (score_of_row * 5).astype(int) / 5 + 0.1
    described = {"id": range(300), "region": random.integers(0, 60, 300)}
    table = table.assign(**{column: described[column] for column in others})
    assert evalkit.score(table, metrics="auc").results[0].n == 300


def test_a_recipe_is_fitted_on_a_long_table_and_applied_to_one():
    long = forecasts()
    recipe = evalkit.tune(saved(long), metrics="wis").recipe
    new = long.drop(columns="observed")
    names = ["location", "target_end_date", "horizon"]
    first, second = (
        evalkit.apply(recipe, saved(rows, "new.csv")).to_frame().set_index(names).sort_index()
        for rows in (new, new[::-1])
    )
    assert len(first) == 48
    pd.testing.assert_frame_equal(first, second)
