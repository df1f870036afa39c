"""Outputs are what their names say, lose nothing, and fail with the right exit code."""

import os
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import evalkit
from evalkit.errors import InputError
from evalkit.files import check_outputs, write_atomically
from evalkit.report.prediction_files import frame_writer
from tests import running

FRAME = pd.DataFrame(
    {
        "id": ["007", "=1+1", "#REF!", "é"],
        "y_true": [1, 0, 1, 0],
        "y_pred": [0.9, 0.1 + 0.2, 0.4, 0.6],
    }
)


@pytest.fixture
def run(write, tmp_path, monkeypatch):
    write("p.csv", FRAME.to_csv(index=False))
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: running.invoke(arguments)


@pytest.mark.parametrize(
    ("name", "start"),
    {
        "x.TSV": b"id\t",
        "tmp.a8Xk2": b"id,",
        "x.pq": b"PAR1",
        "x.feather": b"ARROW1",
        "x.jsonl": b'{"id"',
        "x.json": b"[",
        "x.npy": b"\x93NUMPY",
        "x.xlsx": b"PK",
        "x.csv.gz": b"\x1f\x8b\x08\0\0\0\0\0",
        "x.jsonl.bz2": b"BZh",
        "x.parquet.xz": b"\xfd7zXZ",
        "x.csv.zip": b"PK",
        "x.csv.zst": b"\x28\xb5\x2f\xfd",
        "x.lz4": b"\x04\x22\x4d\x18",
    }.items(),
)
def test_a_suffix_is_honoured_with_the_same_bytes_at_any_time(name, start, tmp_path, monkeypatch):
    if name.endswith(".xlsx"):
        pytest.importorskip("openpyxl")
    frame_writer(path := tmp_path / name)(FRAME)
    first = path.read_bytes()
    assert first.startswith(start)
    again = evalkit.calibrate(path, method="none", folds=0).predictions()
    assert (list(again.id), list(again.y_pred)) == (list(FRAME.id), list(FRAME.y_pred))
    monkeypatch.setattr(time, "time", lambda: 1e9)
    frame_writer(path)(FRAME)
    assert path.read_bytes() == first


@pytest.mark.parametrize(("end", "mode"), [(".tar", "r:"), (".tar.gz", "r:gz")])
def test_a_tar_archive_holds_the_table_undated(end, mode, tmp_path):
    frame_writer(path := tmp_path / f"x.tsv{end}")(FRAME)
    with tarfile.open(path, mode) as archive:
        assert [(member.name, member.mtime) for member in archive] == [("x.tsv", 0)]
        assert archive.extractfile("x.tsv").read().decode() == FRAME.to_csv(sep="\t", index=False)


@pytest.mark.parametrize(
    "output",
    ["-o x.pkl", "-o x.XLS", "-o x.pkl.gz", "-o x.gz.gz", "--save r.json.gz", "-o " + "x" * 300],
)
def test_a_name_that_cannot_be_honoured_is_refused(output, run, tmp_path):
    assert run("threshold", "p.csv", "--folds", "0", *output.split()).exit_code == 2
    assert [path.name for path in tmp_path.iterdir()] == ["p.csv"]


def test_an_open_stream_keeps_what_it_holds(write, tmp_path):
    log = write("log", "earlier\n")
    with log.open("a") as stream:
        (link := tmp_path / "link").symlink_to(path := Path(f"/dev/fd/{stream.fileno()}"))
        check_outputs([path, link])
        write_atomically(path, "one\n")
        write_atomically(link, "two\n")
        with pytest.raises(InputError, match="is an input"):
            check_outputs([path], [log])
    assert log.read_text() == "earlier\none\ntwo\n"


def test_a_reader_that_stops_early_fails_no_output():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb"):
        write_atomically(Path(f"/dev/fd/{writer}"), "unread")
        with pytest.raises(BrokenPipeError):
            os.write(writer, b"unread")


def test_junit_without_gates_says_so(run):
    assert "no gate" in run("score", "p.csv", "--report", "r.xml").stderr
    assert ElementTree.parse("r.xml").find(".//testcase/skipped") is not None


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
@pytest.mark.parametrize(
    ("rest", "code"),
    [
        ("--help > /dev/full", 2),
        ("score --nonsense 2> /dev/full", 2),
        ("score p.csv --report r.xml 2> /dev/full", 2),
        ("score p.csv --report r.md >> r.md", 2),
    ],
)
def test_exit_code_when_a_stream_fails(rest, code, run):
    command = ["sh", "-c", f'"$0" -m evalkit {rest}', sys.executable]
    assert subprocess.run(command, check=False).returncode == code


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_partial_file(number, tmp_path):
    script = f"""
import pathlib, signal
from evalkit.cli.process import tidy_on_signals
from evalkit.files import writing
signal.signal({number:d}, signal.SIG_DFL)
with tidy_on_signals(), writing(pathlib.Path("out.csv")):
    signal.raise_signal({number:d})
"""
    ended = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False)
    assert (ended.returncode, os.listdir(tmp_path)) == (-number, [])  # noqa: PTH208


def test_usage_shows_arguments_plainly(run):
    usage = run("apply", "--help").stdout.replace("{", "").replace("}", "")
    assert "apply [OPTIONS] RECIPE FILES" in usage
    assert "...." not in usage


def test_a_folder_that_cannot_be_written_is_refused_before_the_work(tmp_path, monkeypatch):
    # Permissions would not stop a test that runs as root.
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(InputError, match="not writable"):
        check_outputs([tmp_path / "out.csv"])


def test_digits_set_the_decimals_of_what_people_read(cli, write, tmp_path):
    write("p.csv", "y_true,y_pred\n0,1\n0,0\n0,0\n")
    score = ("score", "p.csv", "-m", "mae", "--digits")
    shown = cli(*score, 7, "--report", "r.md", "--report", "r.json").stdout
    for text in (shown, (tmp_path / "r.md").read_text(encoding="utf-8")):
        assert "0.3333333" in text
        assert "0.33333333" not in text
    assert repr(1 / 3) in (tmp_path / "r.json").read_text()
    assert "from 0 to 17" in cli(*score, 18, code=2).stderr


OWN = "import beside_own\ndef error(y_true, y_pred):\n    return abs(y_true - y_pred).mean()\n"


@pytest.mark.parametrize(
    "name", ["own.py", "beside_own.py", "link.json", "config.json", "shards/r.json"]
)
def test_no_file_that_was_read_is_replaced(name, run, write, tmp_path):
    (tmp_path / "shards").mkdir()
    (tmp_path / "link.json").symlink_to(write("own.py", OWN))
    write("beside_own.py", "")
    write("config.json", "folds = 0")
    write("shards/p.csv", FRAME.to_csv(index=False))
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    command = "calibrate shards --config config.json -m own.py:error --method platt"
    ended = run(*command.split(), "--save", name)
    sys.modules.pop("beside_own", None)
    assert (ended.exit_code, "input" in ended.stderr) == (2, True)
    assert {path: path.read_bytes() for path in before} == before


def test_a_read_only_file_is_not_replaced(run, write):
    (kept := write("kept.json", "kept")).chmod(0o444)
    assert "is read-only" in run("score", "p.csv", "--report", "kept.json").stderr
    with pytest.raises(InputError, match="is read-only"):
        evalkit.score("p.csv").save(kept)
    assert kept.read_text() == "kept"


def test_python_saves_over_no_metric_and_no_recipe(run, write):
    write("mine.py", OWN.partition("\n")[2])
    fit = evalkit.calibrate("p.csv", metrics="logloss,mine.py:error", method="none", folds=0)
    fit.recipe.save("r.json")
    loaded = evalkit.Recipe.load("r.json")
    applied = evalkit.apply(loaded, "p.csv")
    for saved, name in ((fit.recipe, "mine.py"), (loaded, "r.json"), (applied, "r.json")):
        with pytest.raises(InputError, match="is an input"):
            saved.save(name)
