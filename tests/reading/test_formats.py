"""JSON, Arrow and TREC files give what their CSV files give, and their faults have a place."""

import gzip
import io
import json
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from evalkit import limits

FRAME = pd.DataFrame({"y_true": [1, 0, 1, 0], "y_pred": [0.9, 0.6, 0.5, 0.1]})
RECORDS = FRAME.to_dict("records")
RUN = "q1 Q0 a 1 0.9 mine\nq1\tQ0\tb\t2\t0.1\tmine\n\nq2  Q0 a 1 0.9 mine\nq2 Q0 b 2 0.1 mine\n"
QRELS = "q1 0 a 1\nq1 0 b 0\nq2 0 b 2\n"


def saved(method, frame=FRAME, **options):
    getattr(frame, method)(file := io.BytesIO(), **options)
    return file.getvalue()


def arrow_stream():
    table, file = pa.table(FRAME), io.BytesIO()
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write(table)
    return file.getvalue()


SAVED = {
    "jsonl": saved("to_json", orient="records", lines=True),
    "json": json.dumps(RECORDS, indent=2).encode("utf-8-sig"),
    "ndjson": "\r\n".join(json.dumps(record, indent=1) for record in RECORDS).encode(),
    "feather": saved("to_feather"),
    "arrow": arrow_stream(),
    "xlsx": saved("to_excel"),
}


@pytest.mark.parametrize("suffix", SAVED)
def test_a_format_is_read_packed_piped_and_in_shards(suffix, value, values, monkeypatch):
    Path("shards").mkdir()
    for name in (f"lr.{suffix}", f"shards/1.{suffix}", f"shards/2.{suffix}"):
        Path(name).write_bytes(SAVED[suffix])
    Path(f"rf.{suffix}.gz").write_bytes(gzip.compress(SAVED[suffix]))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED[suffix])))
    assert values([f"lr.{suffix}", f"rf.{suffix}.gz"], "auc") == {"lr": 0.75, "rf": 0.75}
    assert value(Path("-"), "auc") == value(Path("shards"), "auc") == 0.75


@pytest.mark.parametrize("suffix", SAVED)
def test_a_file_cut_short_is_refused(suffix, refusal):
    assert "p.csv" in refusal(SAVED[suffix][:-20], "auc")


def test_json_keys_may_move_change_type_and_nest(value):
    lines = (
        '{"id": "007", "y_true": 1, "y_pred": 0.5, "note": "1,5"}\n\n'
        '{"y_pred": "2.125", "note": {"a": [1, {}]}, "y_true": 2.0, "id": 7}\n'
    )
    assert value(lines, "mae") == 0.3125
    assert value(lines.encode("utf-16"), "mae", encoding="utf-16") == 0.3125


def test_json_lists_are_list_cells(value):
    lines = '{"y_true": ["a b"], "y_pred": ["a", "a b"]}\n{"y_true": [7], "y_pred": [7, 1]}\n'
    assert value(lines, "mrr") == 0.75


GOOD = '{"y_true": 1, "y_pred": 0.5}'


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (f'{GOOD}\n\n{{"y_true": 0, "y_pred": 1\n{GOOD}', "line 3: this record is not valid JSON"),
        (f'{GOOD}\n\n{{"y_true": 0}}', "line 3, column 'y_pred'"),
        (f'{GOOD}\n{{"y_true": 0, "y_pred": NaN}}', "line 2, column 'y_pred'"),
        (f'{GOOD}\n{{"y_true": 0, "y_pred": 1, "y_pred": 0}}', "'y_pred' comes twice"),
        (f"{GOOD}\n[1, 2]", "line 2: '[1, 2]' is not a record"),
        (f'[{GOOD}, {{"y_true": 0, "y_pred": "x"}}]', "record 2, column 'y_pred'"),
        (f"[{GOOD},\n{GOOD}", "cut short"),
        (f"[{GOOD}]\n[{GOOD}]", "text follows the array"),
        ('{"y_true": [1, 0], "y_pred": [1, 0]}', "one JSON object"),
        ('{"a": ' + "[" * 100_000, "line 1"),
        ("[]", "is empty"),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_in_json_has_its_place(text, told, refusal):
    assert told in refusal(text, "mae")


def test_json_has_the_limits_of_csv(refusal, monkeypatch):
    monkeypatch.setattr(limits, "CELL_CHARACTERS", 5)
    assert "line 2: a cell is over" in refusal(f'{GOOD}\n{{"y_true": "abcdef"}}\n{GOOD}')
    monkeypatch.setattr(limits, "COLUMNS", 1)
    assert "the limit is 1" in refusal(GOOD)


@pytest.mark.parametrize(
    "judgements", [QRELS, "query-id\tcorpus-id\tscore\nq1\ta\t1\nq1\tb\t0\nq2\tb\t2\n"]
)
def test_trec_and_beir_need_no_flags(judgements, value, write):
    truth = write("qrels", judgements)
    assert value(RUN, "mrr", truth=truth) == 0.75
    own = "qid,doc,y_pred\nq1,a,9\nq1,b,1\nq2,a,9\nq2,b,1\n"
    assert value(own, "mrr", truth=truth, query="qid", item="doc") == 0.75


def test_a_fault_in_a_run_has_its_line(refusal, write):
    truth = write("qrels", QRELS)
    assert "line 6: 3 fields where TREC has 6" in refusal(RUN + "q3 Q0 a", "mrr", truth=truth)
    assert "line 6" in refusal(RUN + "q2 Q0 c 3 high mine", "mrr", truth=truth)


def test_a_run_is_no_truth(refusal, write):
    assert "is a run" in refusal(QRELS, "mrr", truth=write("run", RUN))


def test_a_header_of_class_numbers_is_not_trec(value):
    assert value("y_true\t0\t1\t2\n0\t1\t0\t0\n1\t0\t1\t0\n2\t0\t1\t0\n", "accuracy") == 2 / 3
