"""Reach a Dask scheduler, or start one, and spread fits over it. Dask loads only on connecting."""

import asyncio
import logging
import os
import re
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from evalkit.errors import InputError, quoted, require_extra
from evalkit.flags import Flag
from evalkit.parallel import cores
from evalkit.scale.cluster import likely_mismatch, refuse_other_versions
from evalkit.scale.processes import ClusterError, Inputs, Outcome, Task

if TYPE_CHECKING:
    from evalkit.scale.cluster import Workers


LOCAL = "local"
SECONDS_TO_CONNECT = 3.0
_LOOPBACK = "127.0.0.1"
_ADDRESS = re.compile(r"((tcp|tls)://)?(\[[0-9a-fA-F:]+\]|[\w.\-]+):(?P<port>[0-9]{1,5})")
_SETTINGS = {
    # The inputs travel inside a task on purpose, so Dask need not warn of their size.
    "distributed.admin.large-graph-warning-threshold": "1 PB",
    # A local scheduler serves no pages.
    "distributed.scheduler.http.routes": [],
}


@contextmanager
def connect(scheduler: str) -> Iterator["Workers"]:
    """Connect to the scheduler at an address, or start one here for 'local'."""
    require_extra("cluster", str(Flag("--scheduler")), "distributed")
    match = _ADDRESS.fullmatch(scheduler)
    if scheduler != LOCAL and not (match and 0 < int(match["port"]) < 2**16):
        raise ClusterError(
            f"{Flag('--scheduler')} takes 'local', or an address such as tcp://10.0.0.5:8786; it "
            f"is {quoted(scheduler)}."
        )
    import dask

    from evalkit.scale.cluster import Workers

    with ExitStack() as stack:
        # Silence Dask's logs. What matters reaches the user as an error.
        for log in map(logging.getLogger, ("distributed", "distributed.client", "distributed.gc")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL + 1)
        stack.enter_context(dask.config.set(_SETTINGS))
        address = stack.enter_context(_local_cluster()) if scheduler == LOCAL else scheduler
        client = _client(address)
        stack.callback(client.close)
        stack.enter_context(_plain_errors(client, address))
        refuse_other_versions(client)
        yield Workers(client, address)
        # Workers may have joined while the job ran, so their versions are checked again.
        refuse_other_versions(client)


def _client(address: str) -> Any:
    from distributed import Client
    from distributed.versions import VersionMismatchWarning

    # On a thread, because a notebook already runs an event loop on this one.
    with ThreadPoolExecutor(1) as thread:
        answers = thread.submit(asyncio.run, _is_scheduler(address)).result()
    if not answers:
        tls = ", that Dask's configuration names your certificates," * address.startswith("tls")
        raise ClusterError(
            f"Cannot reach a Dask scheduler at {address}. Check the address{tls} and that `dask "
            f"scheduler` is running there, or pass {Flag('--scheduler', 'local')}."
        )
    with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
        return Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)


async def _is_scheduler(address: str) -> bool:
    """A Client would wait for ever on a port where another program listens."""
    from distributed import Security, rpc

    try:
        credentials = Security().get_connection_args("client")
        async with (
            asyncio.timeout(SECONDS_TO_CONNECT),
            rpc(address, connection_args=credentials) as peer,
        ):
            return (await peer.identity())["type"] == "Scheduler"
    except Exception:  # Another program's reply can fail in any way.
        return False


@contextmanager
def _plain_errors(client: Any, address: str) -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if client.status == "running" and (mismatch := likely_mismatch(client)):
            cause = f"{type(error).__name__}: {error}".splitlines()[0].rstrip(".")
            raise ClusterError(f"The work failed with {cause}. {mismatch}") from None
        if isinstance(error, KilledWorker):
            raise ClusterError(
                "One task ended every worker that tried it, most likely for lack of memory. Give "
                "the workers more, or each task less data."
            ) from None
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise ClusterError(
            f"The scheduler at {address} went away, or cancelled the work. Run it again."
        ) from None


@contextmanager
def _local_cluster() -> Iterator[str]:
    """A scheduler in this process, and a worker process for each core."""
    from distributed import LocalCluster

    no_dashboard = {"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
    with ExitStack() as stack:
        scratch = stack.enter_context(TemporaryDirectory(prefix="evalkit-"))
        cluster = stack.enter_context(
            LocalCluster(
                n_workers=0, host=_LOOPBACK, scheduler_kwargs=no_dashboard, silence_logs=False
            )
        )
        for _ in range(cores()):
            worker = stack.enter_context(_start_worker(cluster.scheduler_address, scratch))
            stack.callback(worker.kill)
        yield cluster.scheduler_address


def _start_worker(address: str, scratch: str) -> "subprocess.Popen[bytes]":
    """Start a Dask worker by its command line.

    LocalCluster's own workers would run the caller's script again, and alter its environment.
    """
    command = [sys.executable, "-P", "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
    command += ["--host", _LOOPBACK, "--no-dashboard", "--dashboard-address", f"{_LOOPBACK}:0"]
    command += ["--nthreads", "1", "--local-directory", scratch, "--death-timeout", "30"]
    settings = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    settings["PYTHONPATH"] = os.pathsep.join(sys.path)
    nothing = subprocess.DEVNULL
    return subprocess.Popen(
        command, stdin=nothing, stdout=nothing, stderr=nothing, env=os.environ | settings
    )


# A fit seeds NumPy and catches warnings for its whole process, so a worker's threads take turns.
_ONE_FIT = threading.Lock()


def run_on_cluster(
    scheduler: str, fit: Callable[[Inputs, Task], Outcome], inputs: Inputs, tasks: Sequence[Task]
) -> Generator[tuple[Task, Outcome], None, None]:
    """Yields each task with its outcome, as they finish. Closing it abandons the rest."""
    if not tasks:
        return
    with (
        connect(scheduler) as workers,
        closing(workers.as_finished(_fit, (fit, inputs), tasks)) as finished,
    ):
        for task, outcome in finished:
            if isinstance(outcome, InputError):
                raise outcome
            yield task, outcome


def _fit(fit_and_inputs: tuple[Callable[[Any, Any], Any], Any], task: Any) -> Any:
    fit, inputs = fit_and_inputs
    try:
        with _ONE_FIT:
            return fit(inputs, task)
    except InputError as error:
        # Its cause is dropped: an estimator's own exception may not survive pickling.
        return InputError(str(error))
