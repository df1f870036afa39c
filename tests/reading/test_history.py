"""mase and rmsse from a table of earlier values, against brute force."""

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.errors import InputError
from evalkit.metrics import Scorer, influence, parse_metric
from evalkit.options import Columns, FileFormat
from evalkit.reading import ReadRequirements, read
from evalkit.reading.history import _Past

DAYS = pd.date_range("2024-01-01", periods=40)


def tables(sizes=(1e-3, 1, 1e12), cutoffs=(30,)):
    """Every value of some series, and forecasts of the four days after each cutoff."""
    rng = np.random.default_rng(0)
    size = np.repeat(sizes, len(DAYS))
    whole = pd.DataFrame(
        {
            "unique_id": np.repeat([f"s{at}" for at in range(len(sizes))], len(DAYS)),
            "ds": np.tile(DAYS, len(sizes)),
            "y": size * (20 + rng.normal(size=len(size))),
        }
    )
    parts = []
    for cutoff in cutoffs:
        part = whole[whole.ds.between(DAYS[cutoff + 1], DAYS[cutoff + 4])]
        models = {name: part.y * rng.normal(1, 0.05, len(part)) for name in ("ETS", "Theta")}
        parts.append(part.assign(cutoff=DAYS[cutoff], **models))
    return whole, pd.concat(parts, ignore_index=True)


def one_forecast(**options):
    whole, forecasts = tables(**options)
    return whole[whole.ds <= DAYS[30]].copy(), forecasts.drop(columns="cutoff")


def by_hand(history, forecasts, power, season):
    values, weights = [], []
    forecasts = forecasts if "cutoff" in forecasts else forecasts.assign(cutoff=DAYS[30])
    for (name, cutoff), rows in forecasts.groupby(["unique_id", "cutoff"]):
        past = history[(history.unique_id == name) & (history.ds <= cutoff)].sort_values("ds").y
        scale, own = (past.diff(season).abs() ** power).mean(), rows.get("sample_weight")
        if scale > 0:
            error = np.average((rows.y - rows.ETS).abs() ** power, weights=own)
            values.append((error / scale) ** (1 / power))
            weights.append(1 if own is None else own.mean())
    return pytest.approx(np.average(values, weights=weights), rel=1e-12)


def mase(forecasts, history, **options):
    result = evalkit.score(forecasts, "mase@7", history=history, **options)
    return result.value("mase@7", model="ETS")


@pytest.mark.parametrize("weighted", [False, True])
def test_each_forecast_is_scaled_by_the_history_up_to_its_cutoff(weighted):
    whole, forecasts = tables(cutoffs=(12, 14, 30))
    whole.loc[[3, 50], "y"] = np.nan
    forecasts = forecasts.sample(frac=0.9, random_state=0)
    if weighted:
        forecasts["sample_weight"] = np.linspace(1, 5, len(forecasts))
    result = evalkit.score(forecasts, "mase,rmsse@7", history=whole.sample(frac=1, random_state=0))
    assert result.value("mase@1", model="ETS") == by_hand(whole, forecasts, 1, 1)
    assert result.value("rmsse@7", model="ETS") == by_hand(whole, forecasts, 2, 7)


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%b %d, %Y", "%Y-%m-%dT%H:%M:%SZ"])
def test_the_history_tells_the_day_from_the_month_of_the_forecasts(tmp_path, spelling):
    history, forecasts = one_forecast()
    for name, table in {"h.csv": history[::-1], "p.csv": forecasts}.items():
        table.assign(ds=table.ds.dt.strftime(spelling)).to_csv(tmp_path / name, index=False)
    assert mase(tmp_path / "p.csv", tmp_path / "h.csv") == by_hand(history, forecasts, 1, 7)


def test_other_names_and_a_lone_series_need_no_more_than_the_series_flag():
    history, forecasts = one_forecast()
    names = {"unique_id": "shop", "ds": "Date", "y": "y_true"}
    renamed = [table.rename(columns=names) for table in (forecasts, history)]
    assert mase(*renamed, series="shop") == by_hand(history, forecasts, 1, 7)
    history, forecasts = one_forecast(sizes=[1])
    bare = {"y_true": forecasts.y, "y_pred": forecasts.ETS}
    alone = evalkit.score(**bare, metrics="mase@7", history=history[["y"]])
    assert alone.value("mase@7") == by_hand(history, forecasts, 1, 7)


def test_a_flat_or_short_history_leaves_its_series_out_and_says_so():
    history, forecasts = one_forecast()
    history.loc[history.unique_id == "s0", "y"] = 5
    history = history[(history.unique_id != "s1") | (history.ds > DAYS[25])]
    result = evalkit.score(forecasts, "mase@7,mase@99", history=history, y_pred="ETS")
    assert result.value("mase@7") == by_hand(history, forecasts, 1, 7)
    assert any("mase@7 left out 2 series" in notice.message for notice in result.notices)
    assert "flat" in result.results[1].undefined


def test_a_history_alone_adds_mase_to_the_usual_set():
    history, forecasts = one_forecast()
    result = evalkit.score(forecasts, history=history)
    assert result.value("mase@1", model="ETS") == by_hand(history, forecasts, 1, 1)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda h: None, "mase@7 scales each series by its earlier values"),
        (lambda h: h[h.unique_id != "s1"], r"p.csv, line 6.*'s1' has no history in h.csv"),
        (lambda h: tables()[0], r"h.csv, line 33.*overlaps the forecast of 's0'.*p.csv, line 2"),
        (lambda h: pd.concat([h, h[2:3]]), r"h.csv, line 95.*repeated for 's0' from line 4"),
        (lambda h: h.assign(ds=range(len(h))), "Write both as dates, or both as numbers"),
        (lambda h: h.assign(ds=h.ds.where(h.index != 5)), "h.csv, line 7.*time is missing"),
        (lambda h: h.drop(columns="ds"), "h.csv has no column 'ds'"),
        (lambda h: h[:9].drop(columns="unique_id"), "has no column 'unique_id'"),
    ],
)
def test_a_history_that_cannot_serve_is_refused_with_its_place(in_own_folder, spoil, message):
    history, forecasts = one_forecast()
    forecasts.to_csv("p.csv", index=False)
    if (spoilt := spoil(history)) is not None:
        spoilt.to_csv("h.csv", index=False)
    with pytest.raises(InputError, match=message):
        mase("p.csv", None if spoilt is None else "h.csv")


def test_a_cutoff_before_all_of_the_history_is_refused():
    whole, forecasts = tables(cutoffs=(5, 30))
    with pytest.raises(InputError, match=r"up to the cutoff .* 's0' has no history"):
        mase(forecasts, whole[whole.ds > DAYS[10]])


@pytest.mark.parametrize("name", ["mase@2", "rmsse@2"])
def test_the_influence_of_a_row_is_the_derivative_in_its_weight(name):
    (whole, forecasts), metric = tables(cutoffs=(12, 30)), parse_metric(name)
    data = read(forecasts, Columns(history=whole), FileFormat(), ReadRequirements([metric])).data
    scorer = Scorer(data, data.models["ETS"])
    nudged = metric.of(scorer.summary(metric).totals(1 + 1e-6 * np.eye(len(data))))
    slopes = (nudged - scorer.value(metric)) / 1e-6
    assert influence.of_rows(scorer, metric) == pytest.approx(slopes, abs=1e-6)


def test_intervals_draw_whole_series_so_that_copied_rows_add_no_certainty():
    history, forecasts = one_forecast(sizes=[1] * 8)

    def interval(rows):
        row = evalkit.score(rows, "mase", history=history, interval=True).results[0]
        return row.low, row.high

    assert interval(pd.concat([forecasts] * 5)) == pytest.approx(interval(forecasts), rel=0.01)


def test_slices_gates_and_directories_take_scaled_errors(tmp_path):
    whole, forecasts = tables(cutoffs=(12, 30))
    (tmp_path / "parts").mkdir()
    for at in (0, 1):
        forecasts[at::2].to_parquet(tmp_path / "parts" / f"{at}.parquet", index=False)
    rule = "mase@7<0 where horizon=2"
    result = evalkit.score(tmp_path / "parts", "mase@7", history=whole, by="horizon", require=rule)
    second = forecasts[(forecasts.ds - forecasts.cutoff).dt.days == 2]
    found = result.value("mase@7", model="ETS", slice={"horizon": "2"})
    assert found == by_hand(whole, second, 1, 7)
    assert not result.passed


def test_a_blend_for_mase_serves_the_small_series_too():
    whole, forecasts = tables(sizes=[1] * 9 + [1e4], cutoffs=(10, 15, 20, 25, 30))
    large, noise = forecasts.unique_id == "s9", forecasts.ETS - forecasts.y
    forecasts["ETS"] = forecasts.y + noise * np.where(large, 1, 0.01)
    forecasts["Theta"] = forecasts.y + (forecasts.Theta - forecasts.y) * np.where(large, 0.01, 1)
    fit = evalkit.tune(forecasts, "mase", history=whole, folds=0)
    blended = evalkit.apply(fit.recipe, forecasts).to_frame()
    assert list(blended) == ["unique_id", "ds", "cutoff", "y_pred"]
    value = mase(forecasts.assign(ETS=blended.y_pred), whole)
    assert value < 1.05 * mase(forecasts, whole)


@pytest.mark.parametrize("name", ["mase@1", "rmsse@1"])
def test_a_wild_forecast_of_a_small_series_hides_no_drop(name):
    whole, forecasts = tables(sizes=np.geomspace(1, 1e5, 30), cutoffs=(12, 30))
    forecasts["Theta"] = forecasts.y + 2 * (forecasts.Theta - forecasts.y)
    forecasts.loc[0, "Theta"] = forecasts.y.max()
    options = {"y_pred": "ETS,Theta", "history": whole, "max_drop": {name: 0.01}}
    assert not evalkit.compare(forecasts, **options).passed


@pytest.mark.parametrize("run_rows", [1, 7, 1_000])
@pytest.mark.parametrize(("power", "season"), [(1, 1), (2, 3), (1, 500)])
def test_the_scales_do_not_depend_on_where_the_history_is_cut(run_rows, power, season, monkeypatch):
    monkeypatch.setattr("evalkit.reading.history._RUN_ROWS", run_rows)
    rng = np.random.default_rng(0)
    codes = np.sort(rng.integers(20, size=100))
    values = np.where(rng.random(100) < 0.1, np.nan, rng.normal(size=100))
    past = _Past(tuple(map(str, range(20))), codes, np.arange(100), values)
    homes = rng.integers(20, size=60)
    starts = past.bounds[homes]
    ends = rng.integers(starts, past.bounds[homes + 1], endpoint=True)
    found = past.mean_changes(starts, ends, power, season)
    for start, end, scale in zip(starts, ends, found, strict=True):
        changes = [abs(values[t] - values[t - season]) for t in range(start + season, end)]
        known = [change**power for change in changes if not np.isnan(change)]
        assert scale == pytest.approx(np.mean(known or 0))
