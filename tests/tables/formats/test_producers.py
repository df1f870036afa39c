"""What real programs write is read rightly, wherever in the file it stands."""

import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evalkit
from evalkit import InputError
from evalkit.options import FileFormat
from evalkit.tables.arrow import text_column
from evalkit.tables.formats.json_records import JsonLinesTable, JsonTable
from evalkit.tables.lists import split_items
from evalkit.tables.opening import open_file
from evalkit.tables.source import Content

pytestmark = pytest.mark.usefixtures("in_own_folder")


def value(given, metric, **options):
    return evalkit.score(given, metric, **options).results[0].value


def dense(*values):
    return {"type": 1, "values": [*values]}


def sparse(size, at, cell):
    return {"type": 0, "size": size, "indices": [at], "values": [cell]}


@pytest.mark.parametrize("given", ["p.parquet", "p.json", "parts"])
def test_sparks_vectors_are_probabilities(given, write):
    shares = [sparse(2, 1, 1.0), dense(0.8, 0.2), dense(0.3, 0.7), dense(0.6, 0.4)]
    records = [
        {
            "features": sparse(262144, 7, 2.0),
            "label": label,
            "rawPrediction": dense(-1.5 * guess, 1.5 * guess),
            "probability": vector,
            "prediction": guess,
        }
        for label, guess, vector in zip([1.0, 0.0, 1.0, 1.0], [1.0, 0.0] * 2, shares, strict=True)
    ]
    table = pa.Table.from_pylist(records)
    pq.write_table(table, "p.parquet")
    write("p.json", "\n".join(map(json.dumps, records)))
    write("parts/_SUCCESS", "")
    pq.write_table(table[:1], "parts/part-0.parquet")
    pq.write_table(table[1:], "parts/part-1.parquet")
    assert value(given, "logloss") == pytest.approx(-np.log([1, 0.8, 0.7, 0.4]).mean())


def test_polars_types_that_arrow_lacks():
    frame = pl.DataFrame(
        {
            "id": pl.Series([2**100, 2**100 + 1], dtype=pl.Int128),
            "y_true": pl.Series([0, 1], dtype=pl.Int128),
            "proba": pl.Series([[0.9, 0.1], [0.3, 0.7]], dtype=pl.Array(pl.Float32, 2)),
            "unused": pl.Series([[1], [2]], dtype=pl.List(pl.Int128)),
        }
    )
    brier = pytest.approx(0.05, abs=1e-15)
    assert value(frame, "brier") == brier
    assert (
        evalkit.score(y_true=frame["y_true"], y_pred=frame["proba"], metrics="brier").value("brier")
        == brier
    )


@pytest.mark.parametrize("metric", ["mae", None])
def test_durations_are_not_scored_as_counts_of_different_units(metric):
    seconds = pa.array(range(60, 6060, 60), pa.duration("s"))
    late = pa.array(range(61_000, 6_061_000, 60_000), pa.duration("ms"))
    with pytest.raises(InputError, match="is a duration" if metric else None):
        value(pa.table({"y_true": seconds, "y_pred": late}), metric)


def test_a_merged_cell_holds_on_each_of_its_rows():
    frame = pd.DataFrame({"part": [*"nnss"], "i": range(4), "y_true": 0.5, "y_pred": [1, 2, 4, 5]})
    frame.set_index(["part", "i"]).to_excel("p.xlsx", startrow=2, engine="openpyxl")
    book = openpyxl.load_workbook("p.xlsx")
    book.active["A1"] = "Results"
    book.active.merge_cells("A1:D2")
    book.save("p.xlsx")
    found = evalkit.score("p.xlsx", "mae", y_pred="y_pred", by="part").results[1:]
    assert [(row.slice, row.value) for row in found] == [({"part": "n"}, 1), ({"part": "s"}, 4)]


@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_xlsxwriters_zero_is_no_result_even_beside_a_column_of_results(mode):
    import xlsxwriter

    with xlsxwriter.Workbook("p.xlsx") as book:
        book.set_calc_mode(mode)
        page = book.add_worksheet()
        page.write_row(0, 0, ["y_true", "y_pred"])
        for row in (1, 2, 3):
            page.write_formula(row, 0, f"={row}-1", value=row - 1)
            page.write_formula(row, 1, f"=A{row + 1}+1")
    with pytest.raises(InputError, match="row 2, column 'y_pred': the formula has no stored"):
        value("p.xlsx", "mae")


@pytest.mark.parametrize(
    ("cells", "items"),
    [
        (["a,b", "c", "a, b c"], [["a", "b"], ["c"], ["a", "b", "c"]]),
        (["a,b c", "a,b"], [["a,b", "c"], ["a,b"]]),
        (["['a', 'b']", "a b", "[UNK] [SEP]"], [["a", "b"], ["a", "b"], ["[UNK]", "[SEP]"]]),
    ],
)
def test_commas_part_a_list_if_no_space_does(cells, items):
    rows, found = split_items(text_column(cells).chunk(0), [])
    found = np.array(found.to_pylist())
    assert [found[rows == row].tolist() for row in range(len(cells))] == items


@pytest.mark.parametrize("rows", [["1.5,1.4", "2.5,NA", "3.5,3.9"], ["a,b", "a,a", "b,a"]])
def test_a_cell_that_reads_id_is_not_the_header(rows):
    lines = ["state,seen,guess", *map(",".join, zip(["CA", "ID", "NY"], rows, strict=True))]
    table = open_file(Content("p", "\n".join(lines).encode()), FileFormat(), {"id"})
    assert (table.header, len(table)) == (["state", "seen", "guess"], 3)


@pytest.mark.parametrize("place", [0, 500])
@pytest.mark.parametrize("bad", [b"caf\xe9", b"a\0"])
def test_an_encoding_fault_is_refused_on_any_line_and_in_any_column(place, bad, write):
    lines = [b"1.5,2.5,x"] * 500
    lines.insert(place, b"1.5,2.5," + bad)
    with pytest.raises(InputError, match=f"line {place + 2}: this is not UTF-8"):
        value(write("p.csv", b"\n".join([b"y_true,y_pred,note", *lines])), "mae")


@pytest.mark.parametrize("place", [0, 500])
@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize("sep", [";", ","])
def test_any_row_may_settle_the_decimal_mark(place, split, sep, write):
    lines = [f'"1,250"{sep}2'] * 500
    lines.insert(place, f'"1,250"{sep}"0,5"')
    for at, part in enumerate([lines[:300], lines[300:]] if split else [lines]):
        path = write(f"p/{at}.csv", "\n".join([f"y_true{sep}y_pred", *part]))
    assert value("p" if split else path, "mae") == 0.75


@pytest.mark.parametrize(
    ("last", "by_arrow"),
    [
        ('{"id": 9007199254740993, "day": "2024-01-05T00:00:00", "p": 2, "ok": null}', True),
        ('{"p": 1e-300, "day": "caf\\u00e9"}', True),
        ('{"id": 123456789012345678901234567890}', False),
        ('{"p": 9007199254740993}', False),
        ('{"p": NaN}', False),
        ('{"day": 7}', False),
        ('{"id": "007"}', False),
        ('{"new": [1, 2]}', False),
    ],
)
def test_json_lines_are_the_same_through_either_parser(last, by_arrow):
    text = '{"id": 1, "day": "2024-01-05", "p": 0.1, "ok": true}\n' * 300 + "\n" + last
    content = Content("p", text.encode())
    table, slow = open_file(content, FileFormat(), ()), JsonTable(content, FileFormat())
    assert isinstance(table, JsonLinesTable) == by_arrow
    forms = dict.fromkeys(range(len(slow.header)), "text")
    assert table.read(forms) == slow.read(forms)
    assert table.locate(300) == "p, line 302"


@pytest.mark.parametrize(
    ("last", "problem"),
    [
        (b"null", "not a record"),
        (b'{"a": "x", "a": "y"}', "comes twice"),
        (b'{"a": "caf\xe9"}', "not UTF-8"),
        (b'{"a": "x', "not valid JSON"),
    ],
)
def test_a_late_fault_in_json_lines_is_refused(last, problem):
    with pytest.raises(InputError, match=f"line 301: .*{problem}"):
        open_file(Content("p", b'{"a": "x"}\n' * 300 + last), FileFormat(), ())


@pytest.mark.parametrize("place", [0, 500])
def test_any_row_of_a_frame_may_settle_the_decimal_mark(place):
    guesses = ["2"] * 500
    guesses.insert(place, "0,5")
    assert value(pd.DataFrame({"y_true": "1,250", "y_pred": guesses}), "mae") == 0.75


def test_a_key_that_a_json_shard_lacks_is_missing_there(write):
    write("p/0.json", '{"y_true": 1.5, "y_pred": 2.5, "city": "Oslo"}\n')
    write("p/1.json", '{"y_true": 1.5, "y_pred": 4.5}\n')
    found = evalkit.score("p", "mae", by="city").results[1:]
    assert [(row.slice["city"], row.value) for row in found] == [("Oslo", 1), ("", 3)]


@pytest.mark.parametrize(
    ("hit", "other", "positive"),
    [
        ("1:yes", "2:no", None),
        ("2:1", "1:0", None),
        ("2:'red ash'", "1:oak", "red ash"),
        ("2:'red ash'", "1:oak", "2:'red ash'"),
    ],
)
def test_wekas_classes_go_by_their_names(hit, other, positive, write):
    pairs = [(hit, hit), (hit, other), (other, other), (other, other)]
    lines = [f"{at},{a},{b},{'+' * (a != b)},0.9" for at, (a, b) in enumerate(pairs, 1)]
    path = write("p.csv", "\n".join(["inst#,actual,predicted,error,prediction", *lines]))
    assert value(path, "recall", positive=positive) == 0.5


def test_dasks_index_is_no_model():
    frame = pd.DataFrame({"y_true": [0.5, 2.5, 3.5], "lr": [1.0, 2.25, 3.0]}, [0.25, 2.75, 3.25])
    frame.rename_axis("__null_dask_index__").to_parquet("p.parquet")
    assert [row.model for row in evalkit.score("p.parquet", "mae").results] == ["lr"]
