"""Time whole processes. Importers stay light: a child's peak memory starts from its parent's."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
SCRATCH = ROOT / ".bench"
EVALKIT = str(Path(sys.executable).with_name("evalkit"))


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def timed(*command):
    """Run a command in the data folder, with compiled bytecode allowed as after any install."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=SCRATCH, env=env, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        return Run(
            seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), output.read()
        )


def data(kind, rows, width=1, suffix="csv"):
    """The name of a generated file in the data folder. It is made once, by another process."""
    SCRATCH.mkdir(exist_ok=True)
    name = f"{kind}_{rows}_{width}.{suffix}"
    if not (SCRATCH / name).exists():
        timed(
            sys.executable,
            Path(__file__).with_name("generate.py"),
            kind,
            str(rows),
            str(width),
            name,
        )
    return name


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*names):
    print_row(*names)
    print_row(*["---"] * len(names))
