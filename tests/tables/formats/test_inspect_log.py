"""Logs of Inspect, in the shapes that it writes them."""

import json
import zipfile
import zlib

import pyarrow as pa
import pytest

import evalkit
from evalkit import InputError

SAMPLES = [
    {"id": at, "epoch": epoch, "target": "A", "metadata": {"subject": "ab"[at % 2], "tags": []}}
    | {"scores": {"match": {"value": mark}, "judge": {"value": {"style": at}}}}
    for epoch, marks in enumerate(["CCIP", "CIIN"], 1)
    for at, mark in enumerate(marks)
]


def as_json(path, samples=SAMPLES, status="success"):
    log = {"version": 2, "status": status, "eval": {"task": "quiz"}, "samples": samples}
    path.write_text(json.dumps(log, indent=2))
    return path


def members():
    texts = {"_journal/start": {}, "header": {"status": "success"}, "summaries": SAMPLES}
    return {f"{name}.json": json.dumps(value).encode() for name, value in texts.items()}


def deflated(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members().items():
            archive.writestr(name, text)
    return path


def with_zstd(path):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members().items():
            archive.writestr(name, pa.compress(text, "zstd", asbytes=True))
            # The directory of the archive is written from these when it closes.
            member = archive.getinfo(name)
            member.compress_type, member.CRC, member.file_size = 93, zlib.crc32(text), len(text)
    return path


@pytest.mark.parametrize("write", [as_json, deflated, with_zstd])
def test_each_scorer_is_a_value_and_epochs_are_samples(write, tmp_path):
    log = write(tmp_path / "log")
    result = evalkit.score(log, value="match,judge.style", by="metadata.subject")
    found = {
        (row.metric, *(row.slice or {}).values()): (row.value, row.n) for row in result.results
    }
    assert found["match",] == (3.5 / 8, 4)
    assert found["match", "a"] == (0.5, 2)
    assert found["judge.style",] == (1.5, 4)


def test_a_faulty_log_is_refused(tmp_path):
    log = tmp_path / "log.json"
    with pytest.raises(InputError, match="status 'cancelled'"):
        evalkit.score(as_json(log, status="cancelled"), value="match")
    with pytest.raises(InputError, match=r"sample '9' of epoch '1'.*missing"):
        evalkit.score(as_json(log, [*SAMPLES, {"id": 9, "epoch": 1}]), value="match")
    log.write_text(log.read_text()[:-50])
    with pytest.raises(InputError, match="damaged"):
        evalkit.score(log, value="match")
