import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

# The suite runs on every core already.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture
def samples():
    return ROOT / "sample_data"


@pytest.fixture
def in_own_folder(tmp_path, monkeypatch):
    """Work in the test's folder, so that messages name a file as a user would type it."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    """Write a file in the test's folder, and return its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


class Run(subprocess.CompletedProcess):
    @property
    def report(self):
        return json.loads(self.stdout)


@pytest.fixture
def cli(tmp_path):
    """Run evalkit as a process in the test's folder, and check its exit code."""

    def run(*arguments, code=0, stdin="", env=None):
        done = subprocess.run(
            [sys.executable, "-m", "evalkit", *map(str, arguments)],
            cwd=tmp_path,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=os.environ | (env or {}),
            check=False,
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return Run(done.args, done.returncode, done.stdout, done.stderr)

    return run
