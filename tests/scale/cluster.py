"""A Dask scheduler and its workers, as processes on this machine that a test can end."""

import json
import os
import subprocess
import sys
import time

from distributed import Client

from tests.conftest import ROOT

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """Its processes have a working directory of their own."""

    def __init__(self, folder):
        self.folder, self.processes, self.client = folder, [], None

    def start(self):
        if self.processes:
            return
        file = self.folder / "scheduler.json"
        file.unlink(missing_ok=True)
        self.scheduler = self.run("scheduler", "--port", "0", "--scheduler-file", file)
        while not (file.exists() and file.read_text().rstrip().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def staff(self, count):
        """Bring the workers up to this many. Each takes seconds to start."""
        for _ in range(1 + count - sum(process.poll() is None for process in self.processes)):
            self.run("worker", self.address, "--nthreads", "1", "--no-nanny")
        self.client.wait_for_workers(count, timeout=120)

    def run(self, *arguments):
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK],
            cwd=self.folder,
            env=os.environ
            | {"PYTHONPATH": str(ROOT), "DASK_TEMPORARY_DIRECTORY": str(self.folder)},
            stderr=subprocess.DEVNULL,
        )
        self.processes.append(process)
        return process

    def kill(self, pid):
        (process,) = (process for process in self.processes if process.pid == pid)
        process.kill()
        process.wait()

    def stop(self):
        if self.client:
            self.client.close()
        for process in self.processes:
            self.kill(process.pid)
        self.processes = []
