"""A DataFrame and its Parquet file give what its CSV file gives."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evalkit.options import FileFormat
from evalkit.tables.opening import open_file, open_table
from evalkit.tables.source import Content, Source


def opened(saved):
    if isinstance(saved, pd.DataFrame):
        return open_table(Source(saved), FileFormat(), ())
    if isinstance(saved, pa.Table):
        pq.write_table(saved, file := io.BytesIO())
        saved = file.getvalue()
    return open_file(
        Content("p", saved.encode() if isinstance(saved, str) else saved), FileFormat(), ()
    )


def cells(table, form):
    columns = table.read(dict.fromkeys(range(len(table.header)), form))
    return [column.to_pylist() for column in columns.values()]


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_narrow_floats_are_the_numbers_of_their_csv(dtype):
    values = np.frombuffer(np.random.default_rng(0).bytes(8000), dtype)
    frame = pd.DataFrame({"a": 1, "b": [*values[np.isfinite(values)], dtype("nan")]})
    assert frame.b.dtype == dtype
    expected = cells(opened(frame.to_csv(index=False)), "number")
    assert cells(opened(frame), "number") == expected
    assert cells(opened(frame.to_parquet()), "number") == expected


@pytest.mark.parametrize("form", ["coded", "text"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "Float32", "category", "Sparse[float32]"])
def test_narrow_floats_are_spelt_as_in_their_csv(dtype, form):
    table = opened(pd.DataFrame({"a": np.float32([0.7, 0.1, 0.7])}).astype(dtype))
    assert cells(table, form) == [["0.7", "0.1", "0.7"]]
    assert table.first_cells(0) == ["0.7", "0.1", "0.7"]


@pytest.mark.parametrize("index", [pd.RangeIndex(3), pd.RangeIndex(9, 3, -2), pd.Index([5, 1, 2])])
@pytest.mark.parametrize("form", ["number", "coded", "text"])
def test_a_named_index_is_the_first_column(index, form):
    frame = pd.DataFrame({"z": [4, 5, 6], "a": [7, 8, 9]}, index.rename("id"))
    parquet, text = opened(frame.to_parquet()), opened(frame.to_csv())
    assert parquet.header == text.header == ["id", "z", "a"]
    assert parquet.first_cells(0) == text.first_cells(0)
    assert cells(parquet, form) == cells(text, form)
    assert len(parquet.read({0: form})[0]) == 3


def test_a_range_index_that_no_longer_fits_the_rows_is_no_column():
    table = pa.Table.from_pandas(pd.DataFrame({"a": [4, 5, 6]}).rename_axis("id"))
    assert opened(table.slice(1)).header == ["a"]


def test_repeated_names_are_read_by_position():
    names, columns = ["note", "b", "note"], [["x"], ["y"], ["z"]]
    for saved in (pa.table(columns, names), pd.DataFrame([["x", "y", "z"]], columns=names)):
        table = opened(saved)
        assert cells(table, "text") == list(map(table.first_cells, range(3))) == columns
        assert table.read({2: "text"})[2].to_pylist() == ["z"]
