"""The README and docs/ show only what works: their commands run, and references are current."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

import evalkit
from evalkit.steps.base import STEP_KINDS
from tests import builders, running

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
PLAIN_COMMAND = re.compile(r"evalkit ('[^']*'|[^'|<>&;$\\])*")


def blocks(page):
    """(language, file name, text). A `console` block is for reading only."""
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def runs(page):
    return any(language in ("sh", "python") for language, _, _ in blocks(page))


def as_process(*command):
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, f"{command[-1]}\n{run.stderr}"
    return run.stdout


def in_this_process(line):
    """This spares a command its imports, which are most of its time."""
    words = as_process("bash", "-c", f"printf '%s\\n' {line}").splitlines()
    # A doubt prints the command line again, with each way out.
    with mock.patch.object(sys, "argv", words):
        run = running.invoke(words[1:])
    # A line that is meant to fail says so, in a comment such as "# exits 1".
    expected = int(line.partition("# exits ")[2] or 0)
    assert run.exit_code == expected, f"{line}\n{run.stderr}"
    return run.stdout + run.stderr


def run_block(language, text):
    if language == "python":
        return as_process(sys.executable, "-c", text)
    if all(map(PLAIN_COMMAND.fullmatch, text.splitlines())):
        return "".join(map(in_this_process, text.splitlines()))
    return as_process("bash", "-e", "-o", "pipefail", "-c", text)


def shorten_training_tables(samples, rows=150):
    for path in (samples / "data.csv", *samples.glob("training/*.csv")):
        path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[: rows + 1]))


@pytest.mark.parametrize("page", list(filter(runs, PAGES)), ids=lambda page: page.name)
def test_a_pages_commands_run_and_print_what_it_shows(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    if not any(language == "output" for language, _, _ in blocks(page)):
        # With no output to match, a few rows show as well that a command runs.
        shorten_training_tables(tmp_path / "sample_data")
    (tmp_path / "docs" / "images").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("COLUMNS", "80")
    # The suite runs on every core already, so training starts no workers.
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    printed = ""
    for language, name, text in blocks(page):
        if name:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        elif language in ("sh", "python"):
            printed = run_block(language, text)
        elif language == "output":
            # A line of three dots stands for lines that the page leaves out.
            for excerpt in re.split(r"^\.\.\.\n", text, flags=re.MULTILINE):
                assert excerpt in printed


def test_the_reference_pages_are_current():
    for name, make in runpy.run_path(ROOT / "docs" / "make_reference.py")["PAGES"].items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == make(), "Run `make docs`."


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in [*PAGES, ROOT / "sample_data" / "README.md"]:
        for link in re.findall(r"\]\((?!http)([^)]+)", page.read_text(encoding="utf-8")):
            name, _, anchor = link.partition("#")
            target = page.parent / (name or page.name)
            assert target.exists(), f"{page.name}: {link}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {link}"
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_every_field_and_step_is_documented():
    frame = builders.binary(100, ("a", "b"))
    one = {"y_pred": "a"}
    tuned = evalkit.tune(frame, "f1", blend="forward")
    reports = [
        evalkit.score(frame, "auc", confusion=True, interval=True),
        evalkit.compare(frame, max_drop="auc=0"),
        evalkit.threshold(frame, method="grid", **one),
        evalkit.calibrate(frame, method="platt", **one),
        tuned,
        tuned.recipe,
        evalkit.apply(tuned.recipe, frame),
    ]
    names = set(STEP_KINDS)
    for report in (json.loads(json.dumps(each.to_dict())) for each in reports):
        entries = (
            x[0] for x in report.values() if isinstance(x, list) and x and isinstance(x[0], dict)
        )
        names.update(report, *entries)
    documented = re.findall(
        r"`([\w-]+)`", (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")
    )
    assert names - set(documented) == set()
