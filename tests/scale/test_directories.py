"""A directory of shards is one table, for every command."""

import pytest

import evalkit
from evalkit import InputError
from tests.scale.tables import assert_same, changed, clicks, write_shards

HEADER = "y_true,y_pred\n"
both_routes = pytest.mark.parametrize("metric", ["mae", "medae"], ids=["streamed", "whole"])


def test_fitting_and_applying_take_the_rows_in_natural_order(tmp_path):
    frame = clicks()
    shards = write_shards(tmp_path / "s", frame, range(60, 700, 60), ["csv", "parquet"])
    fitted = evalkit.threshold(shards)
    assert_same(fitted, evalkit.threshold(frame))
    applied = evalkit.apply(fitted.recipe, shards).to_frame()
    assert list(map(int, applied["id"])) == list(frame.id)


def test_directories_join_on_the_id(tmp_path):
    frame = clicks()
    truth = write_shards(tmp_path / "truth", frame[["id", "y_true"]], [200])
    scores = write_shards(tmp_path / "scores", frame[["id", "y_pred"]][::-1], [450])
    whole = frame[["id", "y_true", "y_pred"]]
    assert_same(evalkit.score(scores, "f1", truth=truth), evalkit.score(whole, "f1"))


@both_routes
def test_markers_hidden_files_and_empty_shards_are_passed_over(tmp_path, write, metric):
    for name in ("_SUCCESS", "_metadata", ".part-1.csv.crc", "_logs/0/part-9.csv"):
        write(f"s/{name}", "not a table")
    write("s/part-0.csv", "")
    write("s/part-1.csv", HEADER)
    write("s/part-2.csv", HEADER + "1.5,2.5\n")
    write("s/part-3", "Y Pred;extra;y-true\n5;x;2\n")
    result = evalkit.score(tmp_path / "s", metric)
    assert (result.rows, result.results[0].value) == (2, 2.0)


@both_routes
def test_key_value_folders_are_columns(tmp_path, write, metric):
    write("s/day=10/city=S%C3%A3o Paulo/a.csv", HEADER + "1.5,2.5\n")
    write("s/day=9/city=__HIVE_DEFAULT_PARTITION__/a.csv", HEADER + "1.5,4.5\n")
    rows = evalkit.score(tmp_path / "s", metric, by="day,city").results
    assert [(row.slice, row.value) for row in rows] == [
        (None, 2.0),
        ({"day": "9", "city": ""}, 3.0),
        ({"day": "10", "city": "São Paulo"}, 1.0),
    ]


@both_routes
def test_one_decimal_mark_serves_every_shard(tmp_path, write, metric):
    write("s/a.csv", "y_true;y_pred\n" + "0,5;1,5\n" * 300)
    write("s/b.csv", "y_true;y_pred\n1.000;1.001\n")
    assert evalkit.score(tmp_path / "s", metric, decimal=",").results[0].value == 1.0
    with pytest.raises(InputError, match=r"b.csv, line 2|a.csv, line 2"):
        write("s/b.csv", "y_true;y_pred\n0.5;1.5\n")
        evalkit.score(tmp_path / "s", metric)


@both_routes
@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"_SUCCESS": ""}, "s is empty: it holds no shards"),
        ({"a.csv": HEADER}, "s is empty: no shard has a row"),
        ({"a.csv": HEADER + "1,2\n", "old/a.csv": HEADER}, "old is a folder among the shards"),
        ({"a.csv": HEADER + "1,2\n", "b.csv": "y_true,p\n1,2\n"}, "b.csv has no column 'y_pred'"),
        ({"a.csv": HEADER + "1,2\n", "b.csv": HEADER + "1,2\n3,4,5\n"}, "b.csv, line 3: 3 fields"),
    ],
)
def test_what_is_no_table_is_refused(tmp_path, write, metric, files, problem):
    for name, content in files.items():
        write(f"s/{name}", content)
    with pytest.raises(InputError, match=problem):
        evalkit.score(tmp_path / "s", metric)


def test_a_bad_cell_is_named_by_the_path_as_typed(tmp_path, cli):
    write_shards(tmp_path / "s", changed(clicks(), "y_pred", [650], "oops"), [100, 100, 600])
    error = cli("score", "s", "-m", "auc", code=2).stderr
    assert " s/part-3.csv, line 52, column 'y_pred': 'oops' is not a number" in error


@both_routes
@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("part-1.parquet", "", "has no bytes, so it was never finished"),
        ("part-1.csv", "3.5,9.5\n", "'3.5,9.5' is not the header of the other shards"),
    ],
)
def test_a_shard_that_only_seems_empty_is_refused(name, content, words, tmp_path, write, metric):
    write("s/part-0.csv", HEADER + "1.5,2.5\n" * 300)
    write(f"s/{name}", content)
    with pytest.raises(InputError, match=words):
        evalkit.score(tmp_path / "s", metric)


@both_routes
def test_a_folders_key_is_no_model(tmp_path, write, metric):
    write("s/year=2025/a.csv", "y_true,lr\n1.5,2.5\n")
    write("s/year=2026/a.csv", "y_true,lr\n1.5,4.5\n")
    assert [row.model for row in evalkit.score(tmp_path / "s", metric).results] == ["lr"]
