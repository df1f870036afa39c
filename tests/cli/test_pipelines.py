"""The command line as a process: streams, exit codes and files."""

import json
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest

import evalkit
from tests import running

ROWS = "id,y_true,y_pred\n007,1,0.9\n2,0,0.2\n3,1,0.4\n4,0,0.6\n"


def test_a_value_from_stdin_is_a_bare_number(cli):
    run = cli("score", "-", "-m", "auc", "--require", "f1>=0.5", "--format", "value", stdin=ROWS)
    assert (run.stdout, run.stderr) == ("0.75\n", "")


def test_a_failed_gate_exits_1_and_still_writes_its_report(cli, write, tmp_path):
    run = cli(
        "score",
        write("p.csv", ROWS),
        "--require",
        "auc>0.9",
        "--report",
        "r.json",
        "--json",
        code=1,
    )
    assert run.report == json.loads((tmp_path / "r.json").read_text())
    assert run.report["gates"][0]["passed"] is False


def test_bad_input_exits_2_with_one_line(cli, write):
    run = cli("score", write("p.csv", ROWS + "5,1,oops\n"), code=2)
    assert run.stdout == ""
    assert "line 6" in run.stderr
    assert run.stderr.count("\n") == 1


@pytest.mark.parametrize(("command", "flag"), [("score", "--require"), ("compare", "--max-drop")])
def test_an_unset_variable_does_not_switch_a_gate_off(command, flag, samples):
    files = [str(samples / "preds.csv"), str(samples / "preds_lean.csv")]
    run = running.invoke([command, *files, flag, ""])
    assert run.exit_code == 2
    assert f"{flag} is empty" in run.stderr


def test_a_fault_exits_3(monkeypatch, samples):
    monkeypatch.setattr(evalkit, "score", lambda *_, **__: 1 / 0, raising=False)
    run = running.invoke(["score", str(samples / "preds.csv")])
    assert run.exit_code == 3
    assert "fault in evalkit" in run.stderr


def test_the_same_run_gives_the_same_bytes(cli, samples):
    files = sorted(samples.glob("eights/oof_*.csv"))[:3]
    first, second = (
        cli("tune", *files, "-m", "f1", "--json", env={"PYTHONHASHSEED": seed}).stdout
        for seed in "12"
    )
    assert first == second


@pytest.mark.parametrize(
    "outputs",
    [
        ["-o", "p.csv"],
        ["--save", "link.json"],
        ["-o", "same.json", "--save", "same.json"],
        ["--report", "absent/r.json"],
        ["--report", "r.docx"],
    ],
)
def test_unsafe_outputs_are_refused_before_any_is_written(outputs, write, tmp_path, monkeypatch):
    (tmp_path / "link.json").symlink_to(write("p.csv", ROWS))
    monkeypatch.chdir(tmp_path)
    assert running.invoke(["threshold", "p.csv", "--folds", "2", *outputs]).exit_code == 2
    assert (tmp_path / "p.csv").read_text() == ROWS
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link.json", "p.csv"]


def test_a_failed_write_leaves_the_old_file(write, tmp_path, monkeypatch):
    def fill_the_disk(_, stream, **__):
        stream.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pd.DataFrame, "to_csv", fill_the_disk)
    old = write("out.csv", "keep me")
    run = running.invoke(["threshold", str(write("p.csv", ROWS)), "--folds", "0", "-o", str(old)])
    assert (run.exit_code, old.read_text()) == (2, "keep me")
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.parquet"])
def test_written_predictions_keep_their_ids_and_read_back(name, write, tmp_path):
    path = tmp_path / name
    arguments = ["calibrate", str(write("p.csv", ROWS)), "--method", "none", "--folds", "2"]
    assert running.invoke([*arguments, "-o", str(path)]).exit_code == 0
    again = evalkit.calibrate(path, method="none").predictions()
    assert again.id.tolist() == ["007", "2", "3", "4"]
    assert again.y_pred.tolist() == [0.9, 0.2, 0.4, 0.6]


def start(*arguments, **streams):
    buffered = {name: x for name, x in os.environ.items() if name != "PYTHONUNBUFFERED"}
    command = [sys.executable, "-m", "evalkit", *map(str, arguments)]
    return subprocess.Popen(command, env=buffered, stderr=subprocess.PIPE, **streams)


def test_a_closed_pipe_ends_quietly(samples):
    with start("score", samples / "preds.csv", stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_closed_streams_keep_the_exit_code(samples):
    script = '"$0" -m evalkit score "$1" --require "auc>=1" >&- 2>&-'
    run = subprocess.run(["sh", "-c", script, sys.executable, samples / "preds.csv"], check=False)
    assert run.returncode == 1


def test_ctrl_c_ends_quietly(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    # A suite that runs in the background ignores Ctrl-C, and its children would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = start("score", tmp_path / "pipe")
    signal.signal(signal.SIGINT, before)
    # Opening the pipe waits for its reader, so the command is surely running.
    with process, (tmp_path / "pipe").open("w"):
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["--help"], {"numpy", "pyarrow"}),
        (["score", "--help"], {"numpy", "pyarrow"}),
        (["score", "preds.csv"], {"pandas", "sklearn", "scipy", "matplotlib", "dask"}),
    ],
)
def test_start_up_loads_only_what_it_needs(arguments, absent, samples):
    command = [sys.executable, "-X", "importtime", "-m", "evalkit", *arguments]
    run = subprocess.run(command, cwd=samples, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "evalkit.cli" in loaded
    assert not loaded & absent


def test_version_and_shell_completion(cli):
    assert cli("--version").stdout == f"evalkit {evalkit.__version__}\n"
    typed = {"_EVALKIT_COMPLETE": "complete_bash", "COMP_WORDS": "evalkit thr", "COMP_CWORD": "1"}
    assert cli(env=typed).stdout.split() == ["threshold"]
