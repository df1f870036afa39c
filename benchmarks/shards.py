"""Score 100 million rows of shards in bounded memory: on one process, and on two Dask workers."""

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context

from benchmarks.timing import EVALKIT, SCRATCH, print_header, print_row, timed

FOLDER = SCRATCH / "shards"
PROCESS_MEGABYTES, WORKER_MEGABYTES = 600, 1500
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def generate(rows, shard_rows):
    """Write the shards, and return the answers, worked out without evalkit."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv

    random, positives, negatives = np.random.default_rng(0), [], []
    plain = pa.csv.WriteOptions(quoting_header="none")
    for number, start in enumerate(range(0, rows, shard_rows)):
        truth = random.random(min(shard_rows, rows - start)) < 0.2
        score = 1 / (1 + np.exp(1.5 - 1.5 * truth - random.normal(size=len(truth))))
        table = pa.table({"y_true": truth.astype(np.int8), "y_pred": score})
        pa.csv.write_csv(table, FOLDER / "data" / f"part-{number}.csv", plain)
        positives.append(score[truth])
        negatives.append(score[~truth])
    positive, negative = (np.sort(np.concatenate(parts)) for parts in (positives, negatives))
    found, false_alarms = int((positive >= 0.5).sum()), int((negative >= 0.5).sum())
    twice_wins = sum(int(negative.searchsorted(positive, side).sum()) for side in ("left", "right"))
    return {
        "logloss": -float(np.log(positive).sum() + np.log1p(-negative).sum()) / rows,
        "f1": 2 * found / (found + false_alarms + len(positive)),
        "auc": twice_wins / (2 * len(positive) * len(negative)),
    }


@contextmanager
def dask_process(peaks, *arguments):
    """On leaving, ends the process and adds its peak memory to `peaks`."""
    command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
    process = subprocess.Popen(command, cwd=FOLDER, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        if process.poll() is not None:
            raise SystemExit(f"dask {arguments[0]} ended early.")
        process.kill()
        _, process.returncode, usage = os.wait4(process.pid, 0)
        peaks.append(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def on_two_workers(metrics):
    """The run, and the peak memory of the workers and of the scheduler."""
    file, workers, scheduler = FOLDER / "scheduler.json", [], []
    with ExitStack() as stack:
        started = stack.enter_context(
            dask_process(scheduler, "scheduler", "--port", 0, "--scheduler-file", file)
        )
        while started.poll() is None and not (file.exists() and file.read_text().endswith("}")):
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        # With no nanny the worker is the process itself, so its peak is the one measured.
        limits = ["--nthreads", 1, "--memory-limit", f"{WORKER_MEGABYTES}MB", "--no-nanny"]
        for _ in range(2):
            stack.enter_context(
                dask_process(workers, "worker", address, *limits, "--local-directory", FOLDER)
            )
        run = score(metrics, "--scheduler", address)
    return run, workers, scheduler[0]


def score(metrics, *options):
    return timed(EVALKIT, "score", FOLDER / "data", "-m", metrics, "--json", *options)


def largest_error(run, answers):
    rows = json.loads(run.output)["results"]
    return max(math.fabs(row["value"] - answers[row["metric"]]) for row in rows)


def measure(answers):
    """Whether every answer is right and every process kept to its limit."""
    print_header("metrics", "where", "seconds", "peak MB", "largest error")
    alone = score("logloss,f1")
    errors = [largest_error(alone, answers)]
    print_row(
        "logloss, f1",
        "one process",
        f"{alone.seconds:.1f}",
        f"{alone.megabytes:,.0f}",
        f"{errors[0]:.0e}",
    )
    spread, workers, scheduler = on_two_workers("auc")
    errors.append(largest_error(spread, answers))
    peaks = f"workers {workers[0]:,.0f} and {workers[1]:,.0f}, scheduler {scheduler:,.0f}"
    peaks += f", client {spread.megabytes:,.0f}"
    print_row("auc", "two workers", f"{spread.seconds:.1f}", peaks, f"{errors[1]:.0e}")
    within = alone.megabytes < PROCESS_MEGABYTES and max(workers) < WORKER_MEGABYTES
    return within and max(errors) <= 1e-12


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--shard-rows", type=int, default=1_000_000)
    given = parser.parse_args()
    shutil.rmtree(FOLDER, ignore_errors=True)
    (FOLDER / "data").mkdir(parents=True)
    try:
        # In a process of its own, because a child's peak memory starts from its parent's.
        with get_context("spawn").Pool(1) as pool:
            answers = pool.apply(generate, (given.rows, given.shard_rows))
        if not measure(answers):
            raise SystemExit("An answer is wrong, or a process went over its memory limit.")
    finally:
        shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
