"""Against a real `dask scheduler` and two `dask worker` processes, all on 127.0.0.1."""

import importlib
import os
import shutil
import sys
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

import evalkit
from evalkit import InputError
from evalkit.progress import listening
from evalkit.scale import cluster as workers
from evalkit.scale import connection, ranges, survey
from evalkit.scale.connection import run_on_cluster
from tests.scale import tables
from tests.scale.cluster import Cluster
from tests.scale.tables import assert_same, changed, clicks, write_shards

RANKED = "auc,gini,average_precision,pauc@0.2"
BINARY_RANKED = f"{RANKED},ks,gain@0.1,lift@0.3"
CUTS = [90, 90, 300, 520]


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.stop()


@pytest.fixture
def running(processes):
    """Whatever an earlier test ended is started again."""
    processes.start()
    return processes


@pytest.fixture
def cluster(running, monkeypatch):
    # Several ranges of scores, and no second look at a small table.
    monkeypatch.setattr(ranges, "SCORES_PER_TASK", 200)
    monkeypatch.setattr(survey, "SMALL_ROWS", 0)
    running.staff(2)
    return running


@pytest.fixture
def address(running):
    """Of a cluster with one worker at least."""
    running.staff(1)
    return running.address


def test_a_scheduler_with_no_workers_is_an_error(running, tmp_path, monkeypatch):
    for pid in running.client.run(os.getpid).values():
        running.kill(pid)
    monkeypatch.setattr(workers, "SECONDS_WITHOUT_WORKERS", 0)
    with pytest.raises(InputError, match=r"has no workers\. Start some with: dask worker tcp"):
        evalkit.score(write_shards(tmp_path / "s", clicks(), []), scheduler=running.address)


CASES = {
    "the usual set": (clicks(), {"by": "region", "require": "auc>=0.99"}),
    "weights": (
        clicks().sort_values("y_pred"),
        {"metrics": BINARY_RANKED, "weight": "w", "by": "plan"},
    ),
    "heavy ties": (
        changed(clicks().round(1), "y_pred", slice(0, None, 2), 0),
        {"metrics": BINARY_RANKED, "by": "y_true"},
    ),
    "one class a shard, and one never true": (
        tables.animals().query("y_true != 'emu'"),
        {"metrics": f"{RANKED},logloss", "weight": "w", "confusion": True},
    ),
    "labels": (tables.tags(), {"y_true": "a,b,c"}),
    "dropped rows": (
        changed(clicks(), "y_pred", slice(290, 530), np.nan),
        {"metrics": "auc,f1", "drop_missing": True},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_result_is_that_of_one_table(cluster, tmp_path, case):
    frame, options = CASES[case]
    shards = write_shards(tmp_path / "s", frame, CUTS, ["csv", "parquet"])
    found = evalkit.score(shards, scheduler=cluster.address, **options)
    assert_same(found, evalkit.score(frame, **options))


def test_relative_paths_reach_the_workers_and_come_back_in_errors(cluster, tmp_path, monkeypatch):
    write_shards(tmp_path / "s", changed(clicks(), "y_pred", [600], "oops"), CUTS)
    monkeypatch.chdir(tmp_path)
    assert evalkit.score("s/part-0.csv", "auc", scheduler=cluster.address).rows == 90
    with pytest.raises(InputError, match=r"^s/part-4.csv, line 82, column 'y_pred': 'oops'"):
        evalkit.score("s", "auc", scheduler=cluster.address)


def test_the_client_reads_no_shard(cluster, tmp_path, monkeypatch):
    monkeypatch.delattr("evalkit.tables.directory.ShardRows.read")
    shards = write_shards(tmp_path / "s", clicks().sort_values("y_true"), CUTS)
    assert evalkit.score(shards, "auc,f1", scheduler=cluster.address).rows == tables.ROWS


def test_killing_a_worker_that_holds_scores_changes_nothing(cluster, tmp_path):
    shards = write_shards(tmp_path / "s", clicks(), CUTS)
    expected = evalkit.score(shards, f"{RANKED},logloss", scheduler=cluster.address)
    lost = []

    @contextmanager
    def kill_between_stages(label, _):
        yield lambda: None
        if label == "Scoring shards":
            held = cluster.client.run(lambda dask_worker: (os.getpid(), _runs_in(dask_worker)))
            pid, runs = max(held.values(), key=lambda worker: worker[1])
            cluster.kill(pid)
            lost.append(runs)

    with listening(kill_between_stages):
        found = evalkit.score(shards, f"{RANKED},logloss", scheduler=cluster.address)
    assert len(lost) == 1 and lost[0] > 0
    assert found == expected
    assert_same(found, evalkit.score(clicks(), f"{RANKED},logloss"))


def _runs_in(worker):
    values = (value[1] if isinstance(value, tuple) else value for value in worker.data.values())
    return sum(len(value) for value in values if isinstance(value, ranges.Scores))


def _scaled_unless_first_to_try(shared, task):
    numbers, marker = shared
    if task == 3 and not marker.exists():
        marker.touch()
        os._exit(1)
    return numbers.sum() * task


def test_tasks_and_their_shared_data_survive_a_lost_worker(cluster, tmp_path):
    shared = (np.ones(2_000_000), tmp_path / "died")
    before = cluster.client.run(os.getpid)
    outcomes = dict(run_on_cluster(cluster.address, _scaled_unless_first_to_try, shared, range(8)))
    assert outcomes == {task: 2e6 * task for task in range(8)}
    (lost,) = before.keys() - cluster.client.run(os.getpid).keys()
    cluster.kill(before[lost])


MODELS = """
target: y_true
models:
  - {name: lr, class: LogisticRegression}
  - {name: tree, class: ExtraTreeClassifier, params: {max_depth: 3}}
  - {name: knn, class: KNeighborsClassifier, params: {n_neighbors: %d}}
"""


def test_prune_selects_the_ensemble_of_a_local_run(address, write):
    given = {"predictions": write("models.yaml", MODELS % 9), "data": clicks(), "folds": 3}
    found, expected = evalkit.prune(**given, scheduler=address), evalkit.prune(**given)
    assert found.to_dict() == expected.to_dict()
    assert found.oof().equals(expected.oof())


def test_workers_that_ran_before_an_edit_are_refused(address, write):
    source = "from sklearn.naive_bayes import GaussianNB\nclass Model(GaussianNB): pass\n"
    models = write("models.yaml", "target: y_true\nmodels: [{class: edited.Model}]")
    write("edited.py", source)
    evalkit.prune(models, clicks(), allow_import="edited", scheduler=address)
    write("edited.py", source + "# edited\n")
    del sys.modules["edited"]
    with pytest.raises(InputError, match="a worker has other code in 'edited'"):
        evalkit.prune(models, clicks(), allow_import="edited", scheduler=address)


def test_a_member_that_fails_on_a_worker_is_named(address, write):
    with pytest.raises(InputError, match="The member 'knn' failed on fold"):
        evalkit.prune(write("models.yaml", MODELS % 9999), clicks(), scheduler=address)


def _limit_memory(size, dask_worker):
    """Returns the former limit. The worker pauses or resumes at its own next look."""
    former, dask_worker.memory_manager.memory_limit = dask_worker.memory_manager.memory_limit, size
    return former


def test_workers_paused_for_memory_are_an_error(running, address, tmp_path, monkeypatch):
    def wait_until(status):
        deadline, info = time.monotonic() + 60, running.client.scheduler_info
        while any(worker["status"] != status for worker in info()["workers"].values()):
            assert time.monotonic() < deadline
            time.sleep(0.02)

    monkeypatch.setattr(workers, "SECONDS_WITHOUT_WORKERS", 0)
    monkeypatch.setattr(workers, "SECONDS_BETWEEN_LOOKS", 0.05)
    shards = write_shards(tmp_path / "s", clicks(), CUTS)
    limit = max(running.client.run(_limit_memory, 1_000_000).values())
    try:
        wait_until("paused")
        with pytest.raises(InputError, match=r"worker at tcp\S+ is paused for lack of memory"):
            evalkit.score(shards, scheduler=address)
    finally:
        running.client.run(_limit_memory, limit)
        wait_until("running")


@contextmanager
def installed_on(cluster, package):
    """The cluster's processes look for packages in their working directory first."""

    def forget():
        from distributed.versions import _version_cached

        importlib.invalidate_caches()
        _version_cached.cache_clear()

    record = cluster.folder / f"{package}-0.0.1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Name: {package}\nVersion: 0.0.1\n")
    cluster.client.run(forget)
    try:
        yield
    finally:
        shutil.rmtree(record)
        cluster.client.run(forget)
        cluster.client.run_on_scheduler(forget)


@pytest.mark.parametrize("package", ["evalkit", "distributed"])
def test_a_version_that_must_match_is_refused_by_name(running, address, package):
    named = rf"^Mismatched versions: the worker at \S+ has {package} 0.0.1, and this machine has"
    with installed_on(running, package), pytest.raises(InputError, match=named):
        list(run_on_cluster(address, pow, 2, [3]))


def test_a_version_that_differs_by_the_end_is_refused(running, address):
    fits = run_on_cluster(address, pow, 2, [3])
    assert next(fits) == (3, 8)
    with installed_on(running, "evalkit"), pytest.raises(InputError, match="Mismatched versions"):
        next(fits)


def test_other_versions_are_named_once_the_work_fails(running, address):
    with installed_on(running, "numpy"):
        assert list(run_on_cluster(address, pow, 2, [3])) == [(3, 8)]
        with pytest.raises(InputError, match=r"TypeError.*Mismatched versions.*numpy 0\.0\.1"):
            list(run_on_cluster(address, pow, 2, ["three"]))
    with pytest.raises(TypeError):
        list(run_on_cluster(address, pow, 2, ["three"]))


def test_local_listens_on_loopback_only_and_leaves_nothing(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(connection, "cores", lambda: 1)
    me, listening_on = psutil.Process(), []
    others = me.children()

    @contextmanager
    def look(*_):
        yield lambda: None
        for process in {me, *me.children()}.difference(others):
            sockets = process.net_connections()
            listening_on.extend(found.laddr.ip for found in sockets if found.status == "LISTEN")

    with listening(look):
        found = evalkit.score(write_shards(tmp_path / "s", clicks(), CUTS), scheduler="local")
    assert_same(found, evalkit.score(clicks()))
    assert set(listening_on) == {"127.0.0.1"}
    assert me.children() == others
    assert capfd.readouterr() == ("", "")


def test_a_scheduler_that_goes_away_is_an_error(running, address, tmp_path):
    @contextmanager
    def kill_between_stages(*_):
        yield lambda: None
        running.stop()

    shards = write_shards(tmp_path / "s", clicks(), CUTS)
    with listening(kill_between_stages), pytest.raises(InputError, match="went away"):
        evalkit.score(shards, "auc", scheduler=address)
