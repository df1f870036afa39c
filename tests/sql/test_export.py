"""A query gives what `apply` gives. EVALKIT_POSTGRES and EVALKIT_SPARK add those engines."""

import os
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.steps.base import STEP_KINDS, step_class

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
    gaps = [rows[:1].assign(**{name: rows[name][:1].where([False])}) for name in read]
    found = ENGINES[dialect](query, pd.concat([rows, *gaps]), "live")
    assert_same(found[: len(rows)], wanted)
    assert found[len(rows) :].drop(columns=keys, errors="ignore").isna().all(axis=None)
    assert len(found) > len(rows)


def test_every_kind_is_held_to_apply_or_refused():
    step_class("load every kind")
    steps = [step for path in STORED for step in evalkit.Recipe.load(path)._steps]
    ours = {kind for kind, step in STEP_KINDS.items() if step.__module__.startswith("evalkit.")}
    assert ours - {step.kind for step in steps} == REFUSED
