import importlib.util
from pathlib import Path

import pytest

from evalkit.cli.output import OutputOptions
from evalkit.errors import InputError
from evalkit.report.render.page import to_page
from tests.report.cases import PAIR, result


@pytest.mark.parametrize(
    ("output", "advice"),
    [
        (OutputOptions(plot=Path("a.jpg")), ".png or .svg"),
        (OutputOptions(report=[Path("a.pdf")]), ".html"),
        (OutputOptions(plot=Path("no/such/folder/a.png")), "does not exist"),
    ],
)
def test_a_bad_path_is_refused_before_any_work(output, advice):
    with pytest.raises(InputError, match=advice), output.guarding():
        pytest.fail("the work began")


@pytest.mark.parametrize(
    "output", [OutputOptions(plot=Path("a.png")), OutputOptions(report=[Path("a.HTML")])]
)
def test_a_missing_extra_is_named_before_any_work(monkeypatch, output):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="needs the extra 'plot'"), output.guarding():
        pytest.fail("the work began")


def test_a_failed_gate_is_told_on_stderr_when_a_program_reads_stdout(capsys):
    assert not OutputOptions(format="value").emit(result("compare"))
    out, err = capsys.readouterr()
    assert len([float(line) for line in out.splitlines()]) == 4
    assert err.startswith("note: The gate max-drop auc=0.005 failed.")


def test_a_process_writes_the_same_page_and_says_only_its_notices(cli, tmp_path):
    gate = "--by", "size", "--max-drop", "auc=0.005"
    run = cli("compare", *PAIR, *gate, "--report", "r.html", "--plot", "p.png", code=1)
    notes = "".join(f"note: {notice.message}\n" for notice in result("compare").notices)
    assert (run.stdout[:4], run.stderr) == ("FAIL", notes)
    assert (tmp_path / "r.html").read_bytes() == to_page(result("compare")).encode()
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_plain_score_loads_no_drawing_library_and_suits_an_ascii_pipe(cli):
    env = {"PYTHONPROFILEIMPORTTIME": "1", "PYTHONIOENCODING": "ascii", "FORCE_COLOR": ""}
    run = cli("score", PAIR[0], env=env)
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "evalkit.report.render.terminal" in loaded
    assert not loaded & {"matplotlib", "jinja2", "rich.progress", "scipy.optimize"}
    assert "auc ^" in run.stdout
    assert "\x1b" not in run.stdout
