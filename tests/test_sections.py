"""Sections reach every report, and results survive a pickle."""

import pickle
from dataclasses import replace
from typing import NamedTuple

import pytest

from evalkit.findings import Section
from evalkit.report.formats import FORMATS
from evalkit.sections import Folds, Ladder
from tests.report.cases import CASES, result, terminal


class Gap(NamedTuple):
    model: str
    slice_count: int
    gap: float | None


class Gaps(Section[Gap]):
    name, title = "gaps", "Largest gaps"


def test_a_new_section_needs_only_a_name_and_a_title():
    shown = replace(result("binary"), sections=(Gaps([Gap("a", 1200, 0.25), Gap("b", 1, None)]),))
    assert shown.to_dict()["gaps"][0] == {"model": "a", "slice_count": 1200, "gap": 0.25}
    assert "| model | slice count | gap |" in FORMATS["markdown"](shown)
    rows = terminal(shown).partition("Largest gaps")[2].splitlines()[-2:]
    assert [row.split() for row in rows] == [["a", "1,200", "0.2500"], ["b", "1", "undefined"]]


def test_details_are_a_copy_of_the_sections():
    fitted = result("threshold")
    fitted.to_dict()["folds"][0]["steps"].clear()
    assert fitted.to_dict()["folds"][0]["steps"] == [fitted.entries(Folds)[0].steps[0].to_dict()]
    assert fitted.entries(Ladder) == ()


@pytest.mark.parametrize("name", CASES)
def test_results_pickle(name):
    original = result(name)
    copy = pickle.loads(pickle.dumps(original))
    assert copy.to_dict() == original.to_dict()
    assert terminal(copy) == terminal(original)
    if hasattr(original, "predictions"):
        assert copy.predictions().equals(original.predictions())
