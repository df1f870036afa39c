"""What --scheduler refuses before any cluster is reached."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest

import evalkit
from evalkit import InputError
from evalkit.scale import connection
from tests.scale.tables import clicks, write_shards


@pytest.fixture
def closed_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{listener.getsockname()[1]}"


def test_an_unreachable_scheduler_is_one_clear_error(tmp_path, closed_port):
    impatient = (
        "from evalkit.scale import connection; connection.SECONDS_TO_CONNECT = 0.3\n"
        "import runpy; runpy.run_module('evalkit', run_name='__main__')"
    )
    arguments = ["score", write_shards(tmp_path / "s", clicks(), []), "--scheduler", closed_port]
    done = subprocess.run(
        [sys.executable, "-c", impatient, *arguments], capture_output=True, text=True
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert f"Cannot reach a Dask scheduler at {closed_port}" in line


def test_a_port_where_another_program_listens_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "SECONDS_TO_CONNECT", 0.2)
    shards = write_shards(tmp_path / "s", clicks(), [])
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(InputError, match="Cannot reach a Dask scheduler"),
    ):
        evalkit.score(shards, scheduler=f"127.0.0.1:{silent.getsockname()[1]}")


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"metrics": "auc,medae,spearman"}, "needed at once for medae, spearman"),
        ({"require": "miscalibration<1"}, "needed at once for miscalibration"),
        ({"metrics": "auc_ovo"}, "needed at once for auc_ovo"),
        ({"interval": True}, "needed at once for --interval"),
        ({"truth": Path("s")}, "needed at once for --truth"),
        ({"query": "region", "item": "id"}, "needed at once for --query"),
        ({"predictions": ["s", "s"]}, "needed at once for joining several inputs"),
        ({"predictions": clicks()}, "not a DataFrame or a pipe"),
        ({"scheduler": "locale"}, "takes 'local', or an address such as"),
    ],
)
def test_what_cannot_be_spread_is_refused_by_name(
    tmp_path, monkeypatch, closed_port, options, problem
):
    write_shards(tmp_path / "s", clicks(), [])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=problem):
        evalkit.score(**{"predictions": "s", "scheduler": closed_port} | options)


def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"pip install '\.\[cluster\]'"):
        evalkit.score(write_shards(tmp_path / "s", clicks(), []), scheduler="local")
