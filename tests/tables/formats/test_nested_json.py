import json

import pytest

import evalkit
from evalkit.errors import InputError
from evalkit.options import FileFormat
from evalkit.tables.formats.json_records import JsonTable, open_json
from evalkit.tables.formats.nested_json import NestedLinesTable
from evalkit.tables.source import Content


def lines(*records):
    return Content("a.jsonl", "".join(f"{json.dumps(record)}\n" for record in records).encode())


def column(table, name):
    return table.cells(table.find(name), "text").values.to_pylist()


def test_cells_are_those_of_the_general_reader():
    cells = [1, -2.5e-9, 10**30, "é", 'a "NaN"\n', "", True, None, float("nan"), float("-inf")]
    cells += [[], [1, 2.5], [0.5, float("nan")], ["a b", "c"], {"type": 1, "values": [0.5, 0.5]}]
    content = lines(*({"id": at, "x": cell} for at, cell in enumerate(cells * 70)), {"late": 1})
    table, general = open_json(content, FileFormat(), ()), JsonTable(content, FileFormat())
    assert isinstance(table, NestedLinesTable)
    assert table.header == general.header
    for at, name in enumerate(table.header):
        assert column(table, name) == column(general, name)
        assert table.first_cells(at) == general.first_cells(at)


def test_an_unused_field_may_hold_anything(tmp_path, monkeypatch):
    monkeypatch.setattr("evalkit.limits.CELL_CHARACTERS", 1000)
    docs = ['{"a": NaN, "a": -Infinity}', '[["\\ud83d"]]', "3", json.dumps({"text": "x" * 2000})]
    rows = (f'{{"doc": {doc}, "y_true": {n}, "y_pred": {n + 0.5}}}\n' for n, doc in enumerate(docs))
    (tmp_path / "a.jsonl").write_text("\n".join(rows))
    assert evalkit.score(tmp_path / "a.jsonl", metrics="mae").results[0].value == 0.5


def test_a_value_inside_an_object_is_a_column_once_it_is_named():
    content = lines({"scores": None}, {"scores": {"judge": {"Mark": 0.5}, "other": 1}})
    table = open_json(content, FileFormat(), ["scores.judge.mark"])
    assert table.header == ["scores", "scores.judge.Mark"]
    assert column(table, "scores.judge.mark") == ["", "0.5"]


def test_a_key_that_comes_twice_is_refused():
    content = Content("a.jsonl", b'{"a": [1], "b": 1}\n' * 2 + b'{"a": [1], "b": 1, "b": 2}\n')
    with pytest.raises(InputError, match=r"line 3: .*comes twice"):
        open_json(content, FileFormat(), ())
