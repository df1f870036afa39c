"""The README and docs/ show only what works: their commands run, and references are current."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import evalkit
from evalkit.steps.base import STEP_KINDS
from tests import builders

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def blocks(page):
    """(language, file name, text). A `console` block is for reading only."""
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def runs(page):
    return any(language in ("sh", "python") for language, _, _ in blocks(page))


@pytest.mark.parametrize("page", list(filter(runs, PAGES)), ids=lambda page: page.name)
def test_a_pages_commands_run_and_print_what_it_shows(page, tmp_path):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    (tmp_path / "docs" / "images").mkdir(parents=True)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shells = {"sh": ["bash", "-e", "-o", "pipefail", "-c"], "python": [sys.executable, "-c"]}
    printed = ""
    for language, name, text in blocks(page):
        if name:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        elif language in shells:
            env = os.environ | {"PATH": path, "COLUMNS": "80"}
            run = subprocess.run(
                [*shells[language], text], cwd=tmp_path, env=env, capture_output=True, text=True
            )
            assert run.returncode == 0, f"{text}\n{run.stderr}"
            printed = run.stdout
        elif language == "output":
            assert text in printed


def test_the_reference_pages_are_current():
    for name, make in runpy.run_path(ROOT / "docs" / "make_reference.py")["PAGES"].items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == make(), "Run `make docs`."


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in [*PAGES, ROOT / "sample_data" / "README.md"]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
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
