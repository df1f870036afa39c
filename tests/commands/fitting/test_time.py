"""With --time, nothing is learnt from the future."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import evalkit
from evalkit import InputError
from evalkit.predictions import REGRESSION, Predictions
from evalkit.training.fit.boosters import early_stopping_rows

DAYS, CHANGED_FROM = 24, 8


def table(rows_a_day=10):
    random = np.random.default_rng(0)
    day = random.permutation(np.repeat(np.arange(DAYS), rows_a_day))
    signal = random.random(len(day))
    a, b = (np.clip(signal + random.normal(0, 0.2, len(day)), 0.01, 0.99) for _ in "ab")
    truth = (random.random(len(day)) < signal**2).astype(int)
    return pd.DataFrame({"id": range(len(day)), "day": day, "y_true": truth, "a": a, "b": b})


def with_later_labels_changed(frame):
    truths = frame.filter(like="y_true")
    return frame.assign(**truths.where(frame.day < CHANGED_FROM, 1 - truths, axis=0))


def assert_only_later_rows_differ(before, after):
    """The first changed day begins a block, so that block's outputs stand too."""
    before, after = (
        frame.drop(columns="y_true", errors="ignore").set_index("id") for frame in (before, after)
    )
    early = before.day < CHANGED_FROM + 4
    assert early.sum() == 80
    pd.testing.assert_frame_equal(before[early], after[early], check_exact=True)
    assert not before.equals(after)


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (evalkit.calibrate, {"y_pred": "a"}),
        (evalkit.calibrate, {"method": "stack-logistic"}),
        (evalkit.threshold, {"y_pred": "a", "metrics": "f1", "weight": "b"}),
        (evalkit.threshold, {"y_pred": "a", "metrics": "recall", "subject_to": "fp<=30"}),
        (evalkit.prune, {"metrics": "logloss", "method": "caruana"}),
        (evalkit.tune, {"metrics": "f1"}),
        (evalkit.tune, {"metrics": "rmse", "task": "regression", "per": "day"}),
    ],
)
def test_later_labels_change_no_earlier_output(command, options):
    frames = table(), with_later_labels_changed(table())
    results = [command(frame, time="day", **options) for frame in frames]
    assert_only_later_rows_differ(*(result.predictions() for result in results))
    assert {row.n for row in results[0].results if row.basis != "in_sample"} == {200}


def test_later_labels_change_no_earlier_output_of_several_targets():
    frame = table()
    frame = frame[["id", "day"]].assign(
        y_true_0=frame.a + frame.y_true,
        y_true_1=frame.b - frame.y_true,
        **{f"{model}_{at}": frame[model] * (at + 1) for model in "ab" for at in (0, 1)},
    )
    options = {"time": "day", "y_true": "y_true_0,y_true_1", "metrics": "rmse"}
    frames = frame, with_later_labels_changed(frame)
    assert_only_later_rows_differ(*(evalkit.tune(f, **options).predictions() for f in frames))


def test_the_baseline_is_scored_without_the_first_block():
    frame = table()
    result = evalkit.calibrate(frame, "brier", y_pred="a", time="day", method="platt")
    (row, *_) = (r for r in result.results if (r.role, r.basis) == ("baseline", "cross_fitted"))
    later = frame[frame.day >= 4]
    assert row.value == pytest.approx(((later.a - later.y_true) ** 2).mean())
    written = result.predictions()
    assert written.index.equals(later.index)
    assert (written.fold == written.day // 4).all()


def test_a_class_that_the_first_block_lacks_is_named():
    frame = table().assign(y_true=lambda f: f.y_true * (f.day >= 4))
    result = evalkit.calibrate(frame, y_pred="a", time="day", method="platt")
    assert ["no row of '1'" in n.message for n in result.notices if n.code == "late_class"] == [
        True
    ]


def test_the_time_is_no_model():
    frame = table().assign(day=lambda f: f.day / DAYS)
    assert list(evalkit.prune(frame, time="day").read.models) == ["a", "b"]
    assert list(evalkit.score(frame, time="day").read.models) == ["a", "b"]


def blocks(frame, **options):
    result = evalkit.calibrate(frame, y_pred="a", time="day", method="platt", **options)
    return result.predictions().fold


def test_groups_stay_whole_where_time_allows():
    frame = table().assign(era=lambda f: f.day // 3, shop=lambda f: f.id % 2)
    for role in ("per", "group"):
        assert (blocks(frame, **{role: "era"}).groupby(frame.era).nunique() <= 1).all()
    assert blocks(frame, per="shop").equals(blocks(frame))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"fold": "shop"}, "takes no fold="),
        ({"group": "shop"}, "overlap in time"),
        ({"folds": DAYS}, "need 25 periods"),
    ],
)
def test_what_cannot_follow_time_is_refused(options, reason):
    with pytest.raises(InputError, match=reason):
        blocks(table().assign(shop=lambda f: f.id % 2), **options)


def assert_in_order_of_days(given, frame):
    assert blocks(given).tolist() == [day // 4 for day in frame.day if day >= 4]


def dated(frame):
    return pd.Timestamp("2024-11-20") + pd.to_timedelta(frame.day * 5, "D")


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y-%m-%dT%H:%M:%S+02:00", "%d/%m/%Y", "%m/%d/%Y"),
        *("%d.%m.%Y", "%d.%m.%y", "%m/%d/%y", "%d-%m-%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d-%b-%y"),
        *("%d %B %Y", "%b %d, %Y", "%a %d/%m/%Y"),
    ],
)
def test_dates_as_people_spell_them(spelling, tmp_path):
    frame = table(3)
    frame.assign(day=dated(frame).dt.strftime(spelling)).to_csv(tmp_path / "p.csv", index=False)
    assert_in_order_of_days(tmp_path / "p.csv", frame)


@pytest.mark.parametrize("spelling", ["era{}", "Week {}", "t_{:03}", "round-{}", "{:04}"])
def test_eras_go_by_their_numbers(spelling, tmp_path):
    frame = table(3)
    frame.assign(day=frame.day.map(spelling.format)).to_csv(tmp_path / "p.csv", index=False)
    assert_in_order_of_days(tmp_path / "p.csv", frame)


def test_typed_dates(tmp_path):
    frame = table(3)
    typed = frame.assign(day=dated(frame))
    typed.to_parquet(tmp_path / "p.parquet")
    for given in (typed, typed.assign(day=typed.day.dt.date), tmp_path / "p.parquet"):
        assert_in_order_of_days(given, frame)


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (["03/04/2025", "05/04/2025"], "the day or the month first"),
        (["25/03/04", "25/03/05"], "the day or the year first"),
        (["13/04/2025", "04/14/2025"], "day first, and others the month"),
        (["2025-03-04", "2025-02-30"], "'2025-02-30' is not a date"),
        (["March 4", "March 5"], "not a date with a year"),
        (["2025-03-04", "today"], "'today' is not a date"),
        (["2025-03-04", ""], "missing"),
        (["era1", "era2", "eraX"], "'eraX' is not numbered as 'era1' is"),
        (["train1", "test1"], "'test1' is not numbered as 'train1' is"),
        (["Dec-99", "Dec-00"], "not a date with a year"),
        (["1", "2", "soon"], "'soon' is not a number"),
    ],
)
def test_unclear_times_are_refused(cells, reason):
    with pytest.raises(InputError, match=reason):
        blocks(table(3).assign(day=np.resize(cells, 72)))


def test_training_learns_from_earlier_rows_whatever_the_cache_holds(tmp_path):
    models = tmp_path / "models.yaml"
    models.write_text("models: [{name: line, class: LinearRegression}]")
    frame = table().assign(y_true=lambda f: f.y_true + f.a)
    options = {"cache": tmp_path / "cache", "jobs": 1}
    blocked = frame.assign(fold=frame.day // 4).drop(columns="day")
    evalkit.prune(models, data=blocked, **options)
    found = evalkit.prune(models, data=frame, time="day", **options).oof()
    assert found.id.tolist() == frame.id[frame.day >= 4].tolist()
    past, block = frame[frame.day < 8], frame[frame.day // 4 == 2]
    expected = LinearRegression().fit(past[["a", "b"]], past.y_true).predict(block[["a", "b"]])
    assert found.line[block.index].to_numpy() == pytest.approx(expected)


def test_later_labels_change_no_earlier_member_output(tmp_path):
    models = tmp_path / "models.yaml"
    models.write_text(
        "models:\n"
        "  - class: LinearSVC\n"
        "  - class: HistGradientBoostingClassifier\n"
        "    params: {max_iter: 4, min_samples_leaf: 3}\n"
        "    early_stopping: {rounds: 2}\n"
    )
    frames = table(), with_later_labels_changed(table())
    results = (evalkit.prune(models, data=frame, time="day", jobs=1) for frame in frames)
    assert_only_later_rows_differ(*(result.oof() for result in results))


def test_early_stopping_watches_the_latest_rows():
    times = table().day.to_numpy()
    data = Predictions(REGRESSION, np.zeros(len(times)), {}, times=times)
    assert (early_stopping_rows(data, 0) == (times >= 20)).all()
