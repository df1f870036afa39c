"""Arrays, Series and Arrow streams give what a frame of the same values gives."""

from functools import partial

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics

import evalkit
from evalkit import InputError
from evalkit.flags import Flag, with_python_names
from evalkit.options import FileFormat
from evalkit.tables.arrays import Arrays
from evalkit.tables.numbers import as_float64
from evalkit.tables.opening import open_table
from evalkit.tables.source import Source

random = np.random.default_rng(0)
Y, GRADE = random.integers(0, 2, 60), random.integers(0, 3, 60)
P, W = (0.3 * Y + 0.7 * random.random(60)).round(3), random.random(60)
BOTH = np.c_[1 - P, P]
SHARES = 0.7 * random.dirichlet([1, 1, 1], 60) + 0.3 * np.eye(3)[GRADE]
NAMES = ["low", "mid", "high"]
WORDS, PETS, REGION = np.array(NAMES)[GRADE], np.array(["cat", "dog"])[Y], np.tile([*"abc"], 20)
FRAME = pd.DataFrame({"y_true": Y, "y_pred": P, "region": REGION})
AUC = metrics.roc_auc_score(Y, P)


class Tensor:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


def value(truth, predictions, metric="auc", **options):
    result = evalkit.score(y_true=truth, y_pred=predictions, metrics=metric, **options)
    assert not result.notices
    return result.value(metric)


@pytest.mark.parametrize(
    ("truth", "scores"),
    [
        (Y.tolist(), tuple(P)),
        (Y[:, None], P[:, None]),
        (Y > 0, P.astype(np.float16)),
        (Y * 1.0, P.astype(np.float32)),
        (Y.astype(np.uint8), P.astype(">f8")),
        (Y * 2 - 1, BOTH),
        (PETS, BOTH.tolist()),
        (np.eye(2)[Y], BOTH),
        (Tensor(Y), Tensor(BOTH)),
        (np.ma.array(Y), np.ma.array(P)),
        (pd.Series(Y, dtype="boolean"), pd.Series(P, dtype="Float64")),
        (pd.Categorical(PETS), pd.DataFrame({"dog": P, "cat": 1 - P})),
        (pd.Series(Y), pd.Series(P)[::-1]),
        (pl.Series(PETS).cast(pl.Categorical), {"m": pl.DataFrame({"dog": P, "cat": 1 - P})}),
        (pa.array(Y), pl.Series(P)),
    ],
)
def test_every_kind_of_array_gives_the_same_value(truth, scores):
    assert value(truth, scores) == pytest.approx(AUC)


@pytest.mark.parametrize(
    ("truth", "shares", "options"),
    [
        (GRADE, SHARES, {}),
        (GRADE * 5 + 5, pd.DataFrame(SHARES), {}),
        (WORDS, SHARES[:, [2, 0, 1]], {}),
        (WORDS, SHARES, {"labels": np.array(NAMES)}),
        (np.eye(3)[GRADE], SHARES, {}),
        (pd.get_dummies(WORDS)[NAMES], SHARES, {}),
    ],
)
def test_two_dimensions_are_class_columns(truth, shares, options):
    expected = metrics.log_loss(GRADE, SHARES)
    assert value(truth, shares, "logloss", **options) == pytest.approx(expected)


def test_a_truth_of_two_dimensions_is_labels_or_targets():
    marks = SHARES > 0.3
    expected = metrics.f1_score(marks, SHARES >= 0.5, average="macro")
    assert value(sparse.csr_array(marks), SHARES, "f1_macro") == pytest.approx(expected)
    targets = pd.DataFrame(SHARES, columns=NAMES)
    assert value(targets, targets[NAMES[::-1]] + 1, "mae") == pytest.approx(1)
    assert value(SHARES, SHARES + 1, "mae") == pytest.approx(1)


def test_rows_of_items_are_ranked_lists():
    assert value([[1, 2], [3]], [[1, 5, 2], [4, 3, 6]], "map@3") == pytest.approx(2 / 3)


def test_a_model_may_have_any_name():
    models = {"id": P, "fold": BOTH, "a,b": P, "y_true": P, 1: P, "LR": P, "lr": 1 - P}
    found = evalkit.score(y_true=Y, y_pred=models, metrics="auc").results
    assert [row.model for row in found] == [*map(str, models)]
    assert [row.value for row in found] == pytest.approx([AUC] * 6 + [1 - AUC])


@pytest.mark.parametrize("argument", ["weight", "group", "fold", "per", "time", "id"])
def test_an_array_plays_its_part_as_a_column_does(argument):
    values = {"weight": W, "time": np.arange(60), "id": np.arange(60)}.get(
        argument, np.arange(60) % 5
    )
    named = evalkit.threshold(FRAME.assign(x=values), "f1", **{argument: "x"})
    beside = evalkit.threshold(FRAME, "f1", **{argument: values})
    alone = evalkit.threshold(y_true=Y, y_pred=P, metrics="f1", **{argument: values.tolist()})
    assert named.value("f1") == beside.value("f1") == alone.value("f1")
    assert named.steps == beside.steps == alone.steps


def test_slices_and_queries():
    expected = metrics.roc_auc_score(Y[::3], P[::3])
    for by, key in (REGION, "by"), ({"zone": REGION}, "zone"), (FRAME.region, "region"):
        result = evalkit.score(FRAME, "auc", by=by)
        assert result.value("roc_auc", slice={key: "a"}) == pytest.approx(expected)
    assert evalkit.score(FRAME, "auc", by=FRAME.y_pred > 0.5).value("auc") == pytest.approx(AUC)
    ranked = evalkit.score(FRAME, "ndcg", query="region").value("ndcg")
    assert value(Y, P, "ndcg", query=REGION) == ranked


def test_a_frames_own_series_is_not_left_over_as_a_model():
    frame = pd.DataFrame({"target": Y, "lr": P, "w": W})
    result = evalkit.score(frame, "auc", y_true=frame.target, weight=frame.w)
    assert result.value("auc") == pytest.approx(metrics.roc_auc_score(Y, P, sample_weight=W))


@pytest.mark.parametrize(
    ("first", "options"),
    [
        (P, {"y_true": Y}),
        ({"y_true": Y, "y_pred": P}, {}),
        ({"lr": P}, {"y_true": Y}),
        (pd.Series(P), {"truth": pd.Series(Y)[::-1]}),
        (FRAME[::-1].assign(y_pred=0), {"y_pred": pd.Series(P)}),
        (pl.DataFrame(FRAME), {"weight": np.ones(60)}),
    ],
)
def test_arrays_in_or_beside_the_first_argument(first, options):
    assert evalkit.score(first, "auc", **options).value("auc") == pytest.approx(AUC)


def test_streams_give_what_a_frame_gives():
    table = pa.table(FRAME)
    query = "select y_true, y_pred::decimal(4, 3) y_pred, region::enum('a', 'b', 'c') region from t"
    expected = evalkit.score(FRAME, by="region").results
    with duckdb.connect() as database:
        relation = database.register("t", table).sql(query)
        for stream in pl.DataFrame(FRAME), relation, table.to_reader(max_chunksize=7):
            assert evalkit.score(stream, by="region").results == expected


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"y_pred": P[1:]}, "y_true has 60 rows and y_pred has 59"),
        ({"y_pred": {"a": np.r_[P[1:], np.nan]}}, r"y_pred\['a'\] at index 59.*drop_missing=True"),
        ({"y_true": np.ma.array(Y, mask=np.arange(60) == 7)}, "y_true at index 7.*missing"),
        ({"y_true": [*PETS[1:].tolist(), np.nan]}, "y_true at index 59.*missing"),
        ({"y_true": PETS}, "Name it with positive="),
        ({"y_pred": SHARES}, "y_pred has 3 columns.*labels="),
        ({"y_pred": np.ones((60, 2, 2))}, "shape"),
        ({"y_pred": "lr"}, "there is no table"),
        ({"y_true": [], "y_pred": []}, "empty"),
        ({"weight": BOTH}, "one value a row"),
        ({"y_true": pd.Series(Y, index=range(1, 61)), "y_pred": pd.Series(P)}, "cannot be aligned"),
        ({"y_true": pd.Series(Y), "y_pred": pd.Series(P)[::-1], "weight": W}, "has no index"),
        ({"predictions": FRAME, "weight": W.tolist()}, "a list for weight names columns"),
        ({"predictions": "any.csv"}, "Beside a file"),
    ],
)
def test_refusals_speak_of_arguments(options, words):
    with pytest.raises(InputError, match=words):
        evalkit.score(**{"y_true": Y, "y_pred": P, "metrics": "auc"} | options)


@pytest.mark.parametrize("arrays", [(Y, P), (Y.tolist(), P.tolist()), (PETS.tolist(),) * 2])
def test_arrays_by_position_are_refused(arrays):
    with pytest.raises(InputError, match="y_true=y, y_pred=p"):
        evalkit.score(*arrays, metrics="auc")


def test_floats_are_checked_in_place_and_cannot_be_written():
    source = Source(Arrays({"y_true": W, "y_pred": P}))
    values = open_table(source, FileFormat(), ()).numbers(0).values
    assert np.shares_memory(values, W)
    assert not values.flags.writeable


@pytest.mark.parametrize("kind", [np.asarray, partial(pd.Series, copy=False)])
def test_a_result_is_the_same_after_its_arrays_are_reused(kind):
    buffers = {"y_true": W + P, "y_pred": P.copy(), "weight": W.copy(), "id": np.arange(60)}
    given = {name: kind(values) for name, values in buffers.items()}
    scored, fit = evalkit.score(**given), evalkit.tune(**given, folds=0)
    curves, rows = repr(scored._curves()), fit.predictions().copy()
    for values in buffers.values():
        values[:] = 2 * values[::-1]
    assert repr(scored._curves()) == curves
    pd.testing.assert_frame_equal(fit.predictions(), rows)


@pytest.mark.parametrize(
    ("truth", "shares", "options"),
    [
        (WORDS, SHARES, {"labels": NAMES}),
        (PETS, BOTH, {"positive": "cat"}),
        (PETS, BOTH[:, ::-1], {"labels": ["dog", "cat"], "positive": "dog"}),
        (Y, BOTH[:, ::-1], {"labels": [1, 0]}),
    ],
)
def test_a_recipe_takes_class_columns_in_the_order_of_its_fit(truth, shares, options, tmp_path):
    fit = evalkit.threshold(y_true=truth, y_pred=shares, metrics="accuracy", folds=0, **options)
    fit.recipe.save(tmp_path / "recipe.json")
    predicted = evalkit.Recipe.load(tmp_path / "recipe.json").predict(shares)
    assert (predicted == truth).mean() == pytest.approx(fit.value("accuracy"))
    assert fit.value("accuracy") > 0.7


def test_a_recipe_finds_its_members_by_name():
    members = {"a": W + P, "b": W - P}
    recipe = evalkit.prune(y_true=W, y_pred=members).recipe
    assert recipe.predict(dict(reversed(members.items()))) == pytest.approx(W)
    assert recipe.predict(pl.DataFrame(members)) == pytest.approx(W)


def test_a_blend_of_arrays():
    assert evalkit.blend({"a": P, "b": W}).to_frame().y_pred.tolist() == pytest.approx((P + W) / 2)
    assert evalkit.blend([SHARES, SHARES]).to_frame().to_numpy() == pytest.approx(SHARES)
    with pytest.raises(InputError, match="same columns"):
        evalkit.blend([SHARES, BOTH])
    aligned = evalkit.blend([pd.Series(P), pd.Series(P)[::-1]])
    assert aligned.to_frame().iloc[:, 0].tolist() == pytest.approx(P)


def test_training_on_arrays(write):
    models = write("models.yaml", "models:\n  - {name: ridge, class: Ridge}\n")
    named = evalkit.prune(models, pd.DataFrame(SHARES).assign(y_true=W), jobs=1)
    given = evalkit.prune(models, SHARES, y_true=W, jobs=1)
    assert given.results == named.results


def test_value_gives_the_one_match_or_raises():
    result = evalkit.score(y_true=Y, y_pred={"a": P, "b": Y}, metrics="auc", by={"y": Y})
    assert result.value("auc", "b") == 1
    for arguments in ("auc",), ("f1", "a"), ("auc", "c"), ("auc", "a", "x"), ("auc", "a", {"y": 1}):
        with pytest.raises(InputError):
            result.value(*arguments)
    fit = evalkit.threshold(FRAME, "f1")
    (row,) = (
        r for r in fit.results if (r.role, r.basis, r.metric) == ("selected", "cross_fitted", "f1")
    )
    assert fit.value("f1") == row.value


def test_a_float32_is_the_decimal_that_it_prints_as():
    random = np.random.default_rng(0)
    any_bits = random.integers(0, 2**32, 50_000, np.uint32).view(np.float32)
    steps = np.r_[2.0 ** np.arange(-30, 30), 10.0 ** np.arange(-9, 9), 0].astype(np.float32)
    narrow = np.r_[any_bits, steps, np.nextafter(steps, np.float32(0)), np.float32(np.inf)]
    expected = pa.array(narrow).cast(pa.string()).cast(pa.float64())
    np.testing.assert_array_equal(as_float64(pa.chunked_array([narrow])), expected)


@pytest.mark.parametrize("kind", ["i1", "u8", "f4", "f8", ">f8"])
@pytest.mark.parametrize("metric", ["rmse", "accuracy"])
@pytest.mark.parametrize("odd", [3, 7, 99, 2.5, np.nan, np.inf])
def test_numpy_gives_what_arrow_gives(kind, metric, odd):
    def outcome(wrap):
        try:
            result = evalkit.score(y_true=wrap(truth), y_pred=wrap(predicted), metrics=metric)
        except InputError as error:
            return str(error)
        return result.task, result.labels, result.results, result.notices

    last = odd if "f" in kind or odd in (3, 7, 99) else 0
    truth, predicted = np.append(GRADE, last).astype(kind), np.append(Y, 2).astype(kind)
    in_arrow = outcome(lambda values: pa.array(values.astype(kind[-2:]), from_pandas=True))
    assert outcome(np.asarray) == in_arrow


def test_a_nameless_series_is_not_taken_for_the_class_0():
    recipe = evalkit.calibrate(y_true=Y, y_pred=P, method="platt").recipe
    assert recipe.predict(pd.Series(P)) == pytest.approx(recipe.predict(P))
    with pytest.raises(InputError, match="lone column called 0"):
        recipe.predict(pd.DataFrame(P))
    models = {"a": P, "b": W}
    recipe = evalkit.prune(y_true=Y, y_pred=models, metrics="brier", folds=0).recipe
    series = {"b": pd.Series(W), "a": pd.Series(P)[::-1]}
    assert recipe.predict(series) == pytest.approx(recipe.predict(models))


def test_aligned_series_get_no_notice_about_positions():
    aligned = evalkit.score(pd.Series(P)[::-1], "auc", truth=pd.Series(Y))
    assert (aligned.value("auc"), aligned.notices) == (pytest.approx(AUC), ())
    (notice,) = evalkit.score(P, "auc", truth=pd.Series(Y)).notices
    assert notice.code == "paired_by_position"


def test_a_series_is_never_paired_against_its_index():
    with pytest.raises(InputError, match="index of the Series '2' differs"):
        evalkit.score([FRAME, pd.Series(P)[::-1]], "auc")
    truth, scores = (pd.Series(values).rename_axis("day") for values in (Y, P))
    with pytest.raises(InputError, match="index of the Series differs"):
        evalkit.score(scores[::-1], "auc", truth=truth)


def test_class_columns_whose_order_is_in_doubt_are_refused():
    digits = ["1", "10", "2"]
    given = {"y_true": np.array(digits)[GRADE], "y_pred": SHARES, "metrics": "logloss"}
    with pytest.raises(InputError, match=r"numbers held as text.*labels="):
        evalkit.score(**given)
    with pytest.raises(InputError, match="numbers held as text"):
        evalkit.score(pd.DataFrame({"y_true": given["y_true"]}), "logloss", y_pred=SHARES)
    expected = metrics.log_loss(GRADE, SHARES)
    assert evalkit.score(**given, labels=digits).value("logloss") == pytest.approx(expected)

    from_predict_proba = SHARES[:, np.argsort(NAMES)]
    given = {"y_true": WORDS, "labels": NAMES, "metrics": "logloss"}
    with pytest.raises(InputError, match="far better with the truth as 'high', 'low', 'mid'"):
        evalkit.score(**given, y_pred=from_predict_proba)
    named = pd.DataFrame(from_predict_proba, columns=sorted(NAMES))
    assert evalkit.score(**given, y_pred=named).value("logloss") == pytest.approx(expected)


def test_messages_about_a_frame_name_keywords():
    assert "folds=0 " in evalkit.threshold(FRAME, folds=0).notices[-1].message
    flags = [Flag("--by", "region"), Flag("--coverage", 0.9), Flag("--decimal", "','")]
    flags += [Flag("--y-pred"), Flag("--strict"), Flag("--json")]
    as_typed = "--by region --coverage 0.9 --decimal ',' --y-pred --strict --json"
    assert " ".join(map(str, flags)) == as_typed
    with with_python_names(
        dict.fromkeys(["by", "coverage", "decimal", "y_pred"]) | {"strict": False}
    ):
        keywords = "by='region' coverage=0.9 decimal=',' y_pred= strict=True --json"
        assert " ".join(map(str, flags)) == keywords


def test_a_users_text_that_looks_like_a_flag_stays_as_it_is():
    with pytest.raises(InputError, match="no column 'a --per b' for by="):
        evalkit.score(FRAME, by="a --per b")


@pytest.mark.parametrize("name", ["recipe.md", "recipe.xml", "recipe.png", "recipe"])
def test_a_recipe_is_saved_as_itself_under_any_name(tmp_path, name):
    recipe = evalkit.threshold(FRAME, folds=0).recipe
    recipe.save(tmp_path / name)
    assert evalkit.Recipe.load(tmp_path / name) == recipe
