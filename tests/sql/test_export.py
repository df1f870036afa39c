"""A query gives what `apply` gives. EVALKIT_POSTGRES and EVALKIT_SPARK add those engines."""

import os
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.steps.base import STEP_KINDS, step_class
from evalkit.steps.decisions.multipliers import Multipliers
from tests.commands.layouts import LAYOUTS, fitted_on

sqlglot = pytest.importorskip("sqlglot")

STORED = sorted((Path(__file__).parents[1] / "commands").glob("recipes_v*/*.json"))
REFUSED = set()
"""The kinds of step that have no expression."""


def on_sqlite(query, rows, table):
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql(table, database, index=False)
        return pd.read_sql(query, database)


_duckdb = cache(lambda: duckdb.connect(config={"threads": 1}))


def on_duckdb(query, rows, table):
    with _duckdb().cursor() as database:
        return database.register(table, rows.astype(_text_as_objects(rows))).execute(query).df()


def _text_as_objects(rows):
    return {name: object for name in rows if pd.api.types.is_string_dtype(rows[name])}


def _cells(rows):
    return rows.astype(object).where(rows.notna(), None).to_numpy().tolist()


def on_postgres(query, rows, table):
    import psycopg
    from psycopg.sql import SQL, Identifier

    types = {"f": "float8", "i": "bigint", "b": "boolean"}
    columns = (Identifier(n) + SQL(" " + types.get(rows[n].dtype.kind, "text")) for n in rows)
    with psycopg.connect(os.environ["EVALKIT_POSTGRES"]) as database:
        name, cursor = Identifier(table), database.cursor()
        cursor.execute(SQL("CREATE TEMP TABLE {} ({})").format(name, SQL(",").join(columns)))
        with cursor.copy(SQL("COPY {} FROM STDIN").format(name)) as copy:
            for row in _cells(rows):
                copy.write_row(row)
        return pd.DataFrame(cursor.execute(query), columns=[c.name for c in cursor.description])


def on_spark(query, rows, table):
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    spark = spark.config("spark.driver.host", "127.0.0.1").getOrCreate()
    spark.createDataFrame(_cells(rows), list(rows)).createOrReplaceTempView(f"`{table}`")
    found = spark.sql(query)
    return pd.DataFrame(map(tuple, found.collect()), columns=found.columns)


ENGINES = {"sqlite": on_sqlite, "duckdb": on_duckdb}
ENGINES |= {"postgres": on_postgres} if "EVALKIT_POSTGRES" in os.environ else {}
ENGINES |= {"spark": on_spark} if "EVALKIT_SPARK" in os.environ else {}
on_each_engine = pytest.mark.parametrize("dialect", ENGINES)


def run(dialect, recipe, rows, table="live", **options):
    query = evalkit.export(recipe, dialect=dialect, table=table, **options)
    return ENGINES[dialect](query, rows, table)


def assert_same(found, wanted):
    assert list(found) == list(wanted)
    for name in wanted:
        if wanted[name].dtype.kind == "f":
            assert found[name].dtype == float
            np.testing.assert_allclose(found[name], wanted[name], rtol=1e-9, atol=1e-13)
        else:
            assert found[name].tolist() == wanted[name].tolist()


def assert_as_apply(dialect, recipe, rows, **options):
    wanted = evalkit.apply(recipe, rows, **options).to_frame()
    assert_same(run(dialect, recipe, rows, **options), wanted)


@cache
def stored(name):
    path = next(path for path in STORED if path.stem == name) if isinstance(name, str) else name
    rows = pd.read_csv(path.with_suffix(".csv"), dtype={"id": str})
    wanted = rows.filter(regex="^(id$|expected )").rename(columns=lambda n: n.split(" ", 1)[-1])
    return evalkit.Recipe.load(path), rows.filter(regex="^(?!expected )"), wanted


@on_each_engine
@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_recipe_gives_its_values_and_null_for_a_missing_input(path, dialect):
    recipe, rows, wanted = stored(path)
    keys = ["id", *filter(None, [recipe._expects.series])]
    query = evalkit.export(recipe, dialect=dialect, table="live")
    read = [name for name in rows if name != "id" and name in query.replace("`", '"').split('"')]
    gaps = rows.iloc[[0] * len(read)].mask(np.array(read)[:, None] == np.array(list(rows)))
    found = ENGINES[dialect](query, pd.concat([rows, gaps]), "live")
    assert_same(found[: len(rows)], wanted)
    assert found[len(rows) :].drop(columns=keys, errors="ignore").isna().all(axis=None)
    assert len(found) > len(rows)


def test_every_kind_is_held_to_apply_or_refused():
    step_class("load every kind")
    steps = [step for path in STORED for step in evalkit.Recipe.load(path)._steps]
    ours = {kind for kind, step in STEP_KINDS.items() if step.__module__.startswith("evalkit.")}
    assert ours - {step.kind for step in steps} == REFUSED


def test_a_kind_without_an_expression_is_refused_by_name(monkeypatch):
    monkeypatch.delattr(step_class("threshold"), "expression")
    with pytest.raises(evalkit.InputError, match="kind 'threshold' cannot be written as SQL"):
        evalkit.export(stored("chain")[0], dialect="sqlite", table="live")


@on_each_engine
@pytest.mark.parametrize("name", ["anchored-pool", "beta", "power", "temperature", "logit"])
def test_the_ends_of_the_range_raise_no_error(name, dialect):
    recipe, rows, _ = stored(name)
    ends = [-1e6, -740, 0, 800] if name == "logit" else [0, 5e-324, 1e-200, 1 - 1e-16, 1]
    rows = rows[: len(ends)].assign(**{c: np.roll(ends, at) for at, c in enumerate(rows) if at})
    assert_as_apply(dialect, recipe, rows)


@on_each_engine
def test_a_row_that_apply_would_refuse_gets_null(dialect):
    recipe, rows, _ = stored("multipliers")
    cells = [[0.2, 0.2, 0.2], [0, 0, 0], [1.5, -0.5, 0], [np.inf, 0, 0], [0.33, 0.33, 0.33]]
    rows = pd.DataFrame(cells, columns=rows.columns[1:]).assign(id=range(5))
    assert run(dialect, recipe, rows).y_pred.notna().tolist() == [False] * 4 + [True]
    recipe, rows, _ = stored("vote")
    assert run(dialect, recipe, rows[:2].assign(a=["emu", "ant"])).ant.notna().tolist() == [0, 1]


def test_sqlite_takes_no_word_for_a_number():
    rows = pd.DataFrame({"id": [1, 2, 3], "y_pred": ["", "NA", "0.90"]})
    assert run("sqlite", stored("threshold")[0], rows).y_pred.fillna(-1).tolist() == [-1, -1, 1]


@on_each_engine
def test_ties_and_whole_numbers(dialect):
    recipe = stored("cuts")[0]
    assert_as_apply(
        dialect, recipe, pd.DataFrame({"id": range(4), "y_pred": recipe._steps[0].cuts})
    )
    recipe = stored("blend")[0]
    mean = replace(recipe, _steps=(replace(recipe._steps[0], weights={"a": 0.5, "b": 0.5}),))
    assert_as_apply(dialect, mean, pd.DataFrame({"id": [1, 2], "a": [0, 7], "b": [1, 10]}))
    recipe, rows, _ = stored("multipliers")
    level = Multipliers(dict.fromkeys(recipe._expects.labels, 1.0))
    rows = rows[:1].assign(proba_ant=0.2, proba_bee=0.4, proba_cat=0.4)
    assert_as_apply(dialect, replace(recipe, _steps=(level,)), rows, scores=True)


@cache
def with_odd_names():
    labels = ["it's; --", 'a "b" `c`', "d\\e.f", "two\nlines", "v1"]
    truth = np.arange(100) % 5
    chances = np.random.default_rng(0).dirichlet([1] * 5, 100) * 0.7 + 0.3 * np.eye(5)[truth]
    rows = pd.DataFrame(chances, columns=labels).assign(v2=range(100))
    known = rows.assign(y_true=np.array(labels)[truth])
    options = {"proba": labels, "labels": labels, "id": "v2", "method": "none", "coverage": 0.8}
    recipe = evalkit.calibrate(known, **options).recipe
    top_class = Multipliers(dict.fromkeys(labels, 1.0))
    return replace(recipe, _steps=(top_class, *recipe._steps)), rows


@on_each_engine
def test_names_and_labels_stay_text(dialect):
    recipe, rows = with_odd_names()
    assert_same(run(dialect, recipe, rows, "stage_1"), evalkit.apply(recipe, rows).to_frame())


@pytest.mark.parametrize("dialect", ["postgres", "bigquery", "snowflake", "spark"])
def test_other_dialects_parse_and_keep_their_labels(dialect):
    recipe = with_odd_names()[0]
    tree = sqlglot.parse_one(evalkit.export(recipe, dialect=dialect, table="ml.live"), dialect)
    texts = {text.this for text in tree.find_all(sqlglot.exp.Literal)}
    assert texts >= set(recipe._expects.labels)
    assert tree.named_selects == ["v2", "y_pred", "set"]


@on_each_engine
def test_a_forecast_keeps_its_series_and_time(dialect):
    days = [f"2024-01-{day:02}" for day in range(1, 21)]
    rows = pd.DataFrame({"unique_id": ["a"] * 20 + ["b"] * 20, "ds": days * 2, "m": range(40)})
    fit = evalkit.calibrate(rows.assign(y=rows.m + np.sin(rows.m)), coverage=0.5)
    assert_as_apply(dialect, fit.recipe, rows)


@on_each_engine
@pytest.mark.parametrize(
    ("fitted", "held"),
    [
        *(([0, 20, -3], kind) for kind in (float, "float32", str)),
        ([12_000_000, 10**15, 25 * 10**15], float),
        ([1.5, 2.0, 3.0], float),
        ([True, False], bool),
        (["2024-01-01", "2024-02-01"], "datetime64[us]"),
        (["v1", "v1.0", "007", "7"], str),
    ],
    ids=str,
)
def test_a_series_is_known_in_any_type_of_column(dialect, fitted, held):
    random, codes = np.random.default_rng(0), np.arange(400) % len(fitted)
    rows = pd.DataFrame({"store": np.array(fitted)[codes], "y_pred": random.normal(100, 1, 400)})
    rows["y_true"] = rows.y_pred + random.normal(size=400) * 4.0**codes
    recipe = evalkit.calibrate(rows, coverage=0.8, series="store").recipe
    live = pd.DataFrame({"store": fitted, "y_pred": 100.0})
    wanted = recipe.predict_interval(live)[:, 1]
    assert len({*wanted}) == len(fitted)
    found = run(dialect, recipe, live.astype({"store": held}))
    np.testing.assert_allclose(found.high, wanted, rtol=1e-9)
    as_text = [{"store": str(cell), "y_pred": 100.0} for cell in live.store.astype(held)]
    np.testing.assert_allclose([recipe.predict_interval(row)[1] for row in as_text], wanted)


@on_each_engine
@pytest.mark.parametrize("name", LAYOUTS)
def test_a_query_reads_the_columns_that_apply_does(dialect, name):
    assert_as_apply(dialect, *fitted_on(name))


def test_models_from_a_dict_have_a_column_each():
    rows = stored("chain")[1][["a", "b"]]
    fit = evalkit.calibrate(
        y_true=(rows.a + rows.b > 1) * 1, y_pred=rows.to_dict("series"), method="stack-logistic"
    )
    assert_as_apply("sqlite", fit.recipe, rows)


def test_models_from_a_file_each_have_a_column_each(tmp_path):
    rows = stored("chain")[1]
    for name in "ab":
        known = rows[["id"]].assign(y_true=(rows.a + rows.b > 1) * 1, y_pred=rows[name])
        known.to_csv(tmp_path / f"{name}.csv", index=False)
    recipe = evalkit.calibrate([*tmp_path.iterdir()], method="stack-logistic").recipe
    found = run("sqlite", recipe, rows.rename(columns={"b": "new b"}), column={"b": "new b"})
    assert_same(found, evalkit.apply(recipe, rows).to_frame())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dialect": "oracle"}, "Choose from: duckdb"),
        ({"table": None}, "the table of predictions"),
        ({"table": "a..b"}, "takes TABLE"),
        ({"column": "c=d"}, "It reads 'id', 'a'"),
        ({"column": "a"}, "NAME=COLUMN"),
        ({"column": "a=B"}, "would be one column"),
        ({"id": "y_pred"}, "second column 'y_pred'"),
        ({"dialect": "spark", "column": "a=${x}"}, "cannot hold"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(evalkit.InputError, match=message):
        evalkit.export(stored("chain")[0], **{"dialect": "duckdb", "table": "live"} | options)


def test_the_command_takes_a_config_file_and_spares_its_inputs(cli, write):
    recipe = write("r.json", STORED[0].read_text())
    config = write("c.toml", '[export]\ndialect = "snowflake"\ntable = \'ml."Live.1"\'\n')
    done = cli("export", recipe, "--config", config, "-o", "q.sql")
    assert 'FROM "ML"."Live.1"' in recipe.with_name("q.sql").read_text()
    assert "'Y_PRED'" in done.stderr
    cli("export", recipe, "--config", config, "-o", recipe, code=2)


def test_without_sqlglot_only_export_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    recipe, rows, wanted = stored("chain")
    assert_same(evalkit.apply(recipe, rows).to_frame(), wanted)
    with pytest.raises(evalkit.InputError, match="needs the extra 'sql'"):
        evalkit.export(recipe, dialect="sqlite", table="live")
