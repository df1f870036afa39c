from dataclasses import dataclass
from typing import Annotated

import pytest
import typer
from typer.testing import CliRunner

from evalkit.cli.spelling import read_plain_line
from evalkit.cli.typer_app import add_command
from evalkit.options import Names, Option, declared


@dataclass(frozen=True)
class Options:
    PANEL = None

    files: Annotated[Names | None, Option("Files.", "FILES...", argument=True)] = None
    by: Annotated[Names | None, Option("Slices.")] = None
    task: Annotated[str | None, Option("Task.")] = None
    seed: Annotated[int, Option("Seed.")] = 0


def received(words):
    seen = []

    def probe(options: Options):
        seen.append(options)

    app = typer.Typer()
    add_command(app, probe, {})
    assert CliRunner().invoke(app, words).exit_code == 0
    return seen


@pytest.mark.parametrize(
    "words",
    [
        ["a.csv"],
        ["--by", "x,y", "a.csv", "--by", "z", "b c.csv"],
        ["a.csv", "--task", "binary", "--task", "ranking"],
        ["", "--task", ""],
    ],
)
def test_a_plain_line_is_read_as_typer_reads_it(words):
    assert [Options(**read_plain_line(declared(Options), words))] == received(words)


@pytest.mark.parametrize(
    "line", ["", "--by x", "-", "a --by", "a --by=x", "a --by -x", "a --seed 1", "a -h", "a -- b"]
)
def test_any_other_line_is_left_to_typer(line):
    assert read_plain_line(declared(Options), line.split()) is None
