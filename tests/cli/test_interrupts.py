"""Ctrl-C ends a fit with exit code 130, no message and no output, whatever the fit is doing."""

import os
import signal
import subprocess
import sys
import threading

import pytest

from evalkit import parallel

# A mutex that is locked twice stands for a long fit in compiled code, which no signal interrupts.
STUCK = """
import ctypes, os
def stuck():
    lock, mutex = ctypes.CDLL(None).pthread_mutex_lock, ctypes.create_string_buffer(64)
    lock(mutex)
    os.write(2, b"fitting\\n")
    lock(mutex)
"""
ESTIMATORS = f"""{STUCK}
import time
from sklearn.dummy import DummyClassifier

class Compiled(DummyClassifier):
    def fit(self, X, y):
        stuck()

class Stubborn(DummyClassifier):
    def fit(self, X, y):
        try:
            os.write(2, b"fitting\\n")
            time.sleep(600)
        except KeyboardInterrupt:
            return super().fit(X, y)
"""


def interrupted(arguments, folder):
    """Send Ctrl-C to the process and its workers once it is fitting, as a terminal does."""
    # A suite that runs in the background ignores Ctrl-C, and its children would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, process_group=0, **pipes)
    signal.signal(signal.SIGINT, before)
    with process:
        try:
            assert process.stderr.readline() == "fitting\n"
            os.killpg(process.pid, signal.SIGINT)
            # The pipes close only when the workers have ended too.
            output, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    return process.returncode, output, errors.replace("fitting\n", "")


@pytest.mark.parametrize(("estimator", "jobs"), [("Compiled", 1), ("Compiled", 2), ("Stubborn", 1)])
def test_training_ends(estimator, jobs, tmp_path):
    (tmp_path / "own.py").write_text(ESTIMATORS)
    (tmp_path / "m.yaml").write_text(f"target: y\nmodels: [{{name: a, class: own.{estimator}}}]")
    (tmp_path / "d.csv").write_text("x,y\n" + "".join(f"{n % 7},{n % 2}\n" for n in range(50)))
    line = f"-m evalkit prune m.yaml d.csv --allow-import own.py --jobs {jobs} --save r.json"
    assert interrupted(line.split(), tmp_path) == (130, "", "")
    assert not (tmp_path / "r.json").exists()


@pytest.mark.parametrize("work", ["stuck()", "list(thread_map(lambda _: stuck(), 'ab', 10**6))"])
def test_a_busy_thread_neither_holds_the_process_nor_leaves_a_file(work, tmp_path):
    script = f"""{STUCK}
import pathlib
from evalkit.cli.process import tidy_on_signals
from evalkit.files import writing
from evalkit.parallel import thread_map
with tidy_on_signals(), writing(pathlib.Path("out.csv")):
    {work}
"""
    assert interrupted(["-c", script], tmp_path) == (130, "", "")
    assert not list(tmp_path.iterdir())


def test_threads_stop_once_their_caller_has_gone(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    started, gone, done, threads = threading.Event(), threading.Event(), [], []

    def step(number):
        threads.append(threading.current_thread())
        started.set()
        gone.wait()
        done.append(number)

    def fold(name):
        if name == "failing":
            started.wait()
            raise KeyboardInterrupt
        list(parallel.thread_map(step, range(5), 10**6))

    with pytest.raises(KeyboardInterrupt):
        list(parallel.thread_map(fold, ["failing", "busy"], 10**6))
    gone.set()
    threads[0].join()
    assert done == [0]
