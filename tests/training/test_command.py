"""Training from the command line, in workers, and on the samples."""

import multiprocessing
import re
import subprocess
import sys
import threading

import joblib
import pandas as pd
import pytest

import evalkit
from evalkit import InputError
from evalkit.report.layouts.ensemble import members
from evalkit.scale import processes
from evalkit.training import ensemble
from tests import running

MEMBERS = (
    "name: forest, class: RandomForestClassifier, params: {n_estimators: 5, n_jobs: -1}",
    "name: lr, class: LogisticRegression, params: {max_iter: 1}",
    "name: loud, class: loud_model.Loud",
)
LOUD = """
from sklearn.naive_bayes import GaussianNB

class Loud(GaussianNB):
    def fit(self, X, y):
        print("fitting")
        return super().fit(X, y)
"""


def test_workers_write_what_one_process_does(cli, models, table, write, tmp_path):
    path, data, new = models(*MEMBERS), tmp_path / "data.csv", tmp_path / "new.csv"
    write("loud_model.py", LOUD)
    table.to_csv(data, index_label="id")
    table[:4].drop(columns="y").to_csv(new, index_label="id")
    serial = evalkit.prune(path, data, test=new, allow_import="loud_model", jobs=1)
    evalkit.prune(
        write("m.yaml", f"models: [{{{MEMBERS[1]}}}]"), data, y_true="y", cache=tmp_path / "kept"
    )

    run = cli(
        *("prune", path, data, "--test", new, "--allow-import", "loud_model", "--jobs", 2),
        *("--json", "--cache", "kept", "--oof", "oof.csv", "--save", "recipe.json"),
    )
    assert run.report == serial.to_dict()
    assert "2 of 9 fits came from the cache" in run.stderr
    assert "new_predictions.csv" in run.stderr
    for name, frame in (("oof", serial.oof()), ("new_predictions", serial.test_predictions())):
        assert (tmp_path / f"{name}.csv").read_text() == frame.to_csv(index=False)
    applied = evalkit.apply(tmp_path / "recipe.json", tmp_path / "new_predictions.csv")
    assert applied.to_frame()["id"].tolist() == ["0", "1", "2", "3"]


def test_a_failure_in_a_worker_abandons_the_rest(train, table):
    far = "name: far, class: KNeighborsClassifier, params: {n_neighbors: 99}"
    rest = [f"name: nb{number}, class: GaussianNB" for number in range(8)]
    with pytest.raises(InputError, match=r"'far' failed on fold [01]: ValueError"):
        train(table, far, *rest, jobs=2)


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="with one core there are no workers")
def test_a_worker_that_dies_is_reported_with_its_fit(train, table, write):
    write("fatal.py", LOUD.replace('print("fitting")', "__import__('os')._exit(9)"))
    with pytest.raises(InputError, match=r"died while fitting 'Loud' on fold [01]"):
        train(table, "class: fatal.Loud", allow_import="fatal", jobs=2)
    assert not multiprocessing.active_children()


def test_by_default_a_short_job_is_shared_with_a_worker(train, table, fits, monkeypatch):
    """This process stalls in its first fit until the worker has taken the other."""
    monkeypatch.setattr(processes, "cpu_count", lambda: 2)
    taken, run_each, fit_here = threading.Event(), processes.Worker.run_each, ensemble.fit_member

    def fit_there(*arguments):
        for done in run_each(*arguments):
            taken.set()
            yield done

    monkeypatch.setattr(processes.Worker, "run_each", fit_there)
    monkeypatch.setattr(ensemble, "fit_member", lambda *task: taken.wait(60) and fit_here(*task))
    shared = train(table, "class: GaussianNB", jobs=None)
    assert taken.is_set()
    assert len(fits) < 2
    assert shared.to_dict() == train(table, "class: GaussianNB").to_dict()


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("data.csv --oof o.csv", "--oof is for training"),
    ],
)
def test_outputs_are_checked_before_training(write, monkeypatch, words, reason):
    monkeypatch.chdir(write("data.csv", "x,y\n1,0\n").parent)
    run = running.invoke(["prune", *words.split()])
    assert run.exit_code == 2
    assert reason in run.stderr


@pytest.mark.parametrize("option", ["jobs", "cache", "test", "allow_import"])
def test_training_options_need_a_yaml_file(table, option):
    with pytest.raises(InputError, match=f"{option}= is for training"):
        evalkit.prune(table, **{option: 2 if option == "jobs" else "x"})


@pytest.mark.parametrize("files", [["m.yaml"], ["m.yaml", "a.csv", "b.csv"], ["a.yml", "b.yaml"]])
def test_training_takes_one_file_of_each_kind(files):
    with pytest.raises(InputError, match="one YAML file and one data file"):
        evalkit.prune(files)


def test_the_inputs_may_come_in_one_list(models, table):
    path = models("class: GaussianNB")
    pd.testing.assert_frame_equal(
        evalkit.prune([table, path]).oof(), evalkit.prune(str(path), table).oof()
    )


def test_the_sample_beats_its_best_member_without_a_notice_and_shows_its_costs(samples):
    result = evalkit.prune(samples / "models.yaml", samples / "data.csv", jobs=1)
    shown = members(result)
    assert result.against_best_single.verdict == "better"
    assert not result.notices
    assert {"fit", "predict"} <= set(shown.header)
    assert "Pruning saves" in shown.notes[0]


def test_stored_predictions_load_no_estimator(samples):
    script = (
        "import sys, evalkit, evalkit.cli; evalkit.prune(sys.argv[1:]); "
        "print([name for name in ('sklearn', 'ruamel.yaml', 'joblib') if name in sys.modules])"
    )
    command = [sys.executable, "-c", script, *samples.glob("eights/oof_*.csv")]
    assert subprocess.check_output(command, text=True).strip() == "[]"


@pytest.mark.parametrize("name", ["data.csv", "new.csv"])
def test_an_output_over_an_input_is_refused_before_training(name, table, models, fits, tmp_path):
    data, new = tmp_path / "data.csv", tmp_path / "new.csv"
    for path in (data, new):
        table.to_csv(path, index=False)
    command = ["prune", models("class: GaussianNB"), data, "--test", new, "--jobs", 1]
    ended = running.invoke([*map(str, command), "--test-output", str(tmp_path / name)])
    assert "is an input" in ended.stderr
    assert not fits


def test_the_headline_counts_the_trained_members(train, table):
    result = train(table, "class: GaussianNB", "class: LogisticRegression")
    assert re.match(r"Keep [12] of 2: ", str(result))
