"""Logs of lm-evaluation-harness, in the shape that it writes them."""

import json
import math

import pytest

import evalkit
from evalkit import InputError

NAME = "samples_capitals_2026-05-01T10-00-00.123456.jsonl"


def write_log(folder, filters=("none",), hashed="h", listed=True, **metrics):
    folder.mkdir(parents=True, exist_ok=True)
    records = [
        {"doc_id": at, "doc": {"q": "?"}, "target": at % 2, "filtered_resps": [["-1.5", "False"]]}
        | {"filter": name, "doc_hash": f"{hashed}{at}"}
        | ({"metrics": [*metrics]} if listed else {})
        | dict(zip(metrics, cells, strict=True))
        for name in filters
        for at, cells in enumerate(zip(*metrics.values(), strict=True))
    ]
    (folder / NAME).write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder / NAME


@pytest.mark.parametrize("listed", [True, False])
def test_logs_need_no_flag_and_models_go_by_their_folders(listed, tmp_path):
    small = write_log(tmp_path / "org__small", listed=listed, exact_match=[1.0, 0.0, 0.0, 0.0])
    large = write_log(tmp_path / "org__large", listed=listed, exact_match=[1.0, 1.0, 1.0, 0.0])
    result = evalkit.compare([small, large], require="exact_match>=0.5")
    assert {row.model: row.value for row in result.results} == {"small": 0.25, "large": 0.75}
    assert not result.passed


def test_only_values_that_are_means_of_rows_are_scored(tmp_path):
    pairs = {"word_perplexity": [[-9.5, 4], [-3.5, 2]], "bleu": [["a", "b"], ["c", "d"]]}
    log = write_log(tmp_path, perplexity=[-1.0, -3.0], f1=[[1, 1], [0, 1]], **pairs)
    (row,) = evalkit.score(log).results
    assert (row.metric, row.value) == ("perplexity", pytest.approx(math.exp(2)))
    with pytest.raises(InputError, match="from all examples together"):
        evalkit.score(log, value="bleu")
    with pytest.raises(InputError, match="no value to average"):
        evalkit.score(write_log(tmp_path, **pairs))


def test_several_filters_are_a_doubt(tmp_path):
    log = write_log(tmp_path, filters=("strict", "loose"), acc=[1.0, 0.0])
    assert [doubt.code for doubt in evalkit.inspect(log).doubts] == ["several_filters"]
    assert evalkit.score(log, where="filter=loose").rows == 2
    assert len(evalkit.compare(log, model="filter").comparisons) == 1


def test_one_id_may_not_stand_for_two_documents(tmp_path):
    logs = [write_log(tmp_path / f"task={name}", hashed=name, acc=[1.0, 0.0]) for name in "ab"]
    for given in (logs, tmp_path):
        with pytest.raises(InputError, match=r"line 1, column 'doc_hash'.*two questions"):
            evalkit.score(given)
    assert evalkit.score(tmp_path, id="doc_hash").rows == 4


def test_a_logs_target_is_no_truth(tmp_path):
    log = write_log(tmp_path, acc=[1.0, 0.0])
    with pytest.raises(InputError, match="Leave out --y-true"):
        evalkit.score(log, y_true="target")
    with pytest.raises(InputError, match="no predictions to fit on"):
        evalkit.threshold(log)
