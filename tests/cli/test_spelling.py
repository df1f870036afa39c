from dataclasses import dataclass
from typing import Annotated

import pytest
import typer
from typer.testing import CliRunner

from evalkit.cli.spelling import read_plain_line, with_way_out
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


@pytest.mark.parametrize(
    ("typed", "way_out", "offered"),
    [
        ("p.csv --threshold 30 -m f1", "--threshold 0.3", "p.csv -m f1 --threshold 0.3"),
        ("--threshold=30 p.csv", "--threshold 0.3", "p.csv --threshold 0.3"),
        ("--id a p.csv --id b", "--id a,b,c", "p.csv --id a,b,c"),
        ("--time a p.csv", "--time b --drop-missing", "p.csv --time b --drop-missing"),
        ("p.csv --accept a", "--accept b", "p.csv --accept a --accept b"),
        ("p.csv --where a=1", "--where b=2", "p.csv --where a=1 --where b=2"),
    ],
)
def test_a_way_out_replaces_a_flag_unless_its_values_add_up(typed, way_out, offered):
    assert with_way_out(typed.split(), way_out.split()) == offered.split()


def test_the_command_that_a_doubt_offers_has_each_flag_once(cli, write):
    write("p.csv", "y_true,y_pred\n1,0.4\n0,0.2\n")
    refusal = cli("score", "p.csv", "--threshold", "30", "-m", "f1", code=2)
    assert "  evalkit score p.csv -m f1 --threshold 0.3\n" in refusal.stderr
