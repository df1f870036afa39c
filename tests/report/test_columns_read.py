"""Every report says which columns were the truth and the predictions."""

import pandas as pd
import pytest

import evalkit
from tests import running

FRAME = pd.DataFrame(
    {"id": range(8), "fold": [0, 1] * 4, "sick": [0, 0, 1, 1] * 2, "risk": [0.1, 0.6, 0.4, 0.9] * 2}
)


def test_the_json_of_a_fit_and_of_its_recipe():
    fit = evalkit.threshold(FRAME, y_true="sick")
    read = {"truth": ["sick"], "models": {"risk": ["risk"]}, "id": ["id"], "fold": "fold"}
    read |= {"group": None, "weight": None, "ignored": [], "rows_left_out": 0}
    assert fit.to_dict()["read"] == read
    applied = evalkit.apply(fit.recipe, FRAME).to_dict()["read"]
    assert applied == read | {"truth": [], "fold": None, "ignored": ["sick"]}


@pytest.mark.parametrize("suffix", ["md", "html"])
def test_one_short_line_however_many_models(tmp_path, suffix):
    path, report = tmp_path / "p.csv", tmp_path / f"report.{suffix}"
    FRAME.assign(**dict.fromkeys("abcdef", FRAME.risk)).to_csv(path, index=False)
    run = running.invoke(["score", str(path), "--y-true", "sick", "--report", str(report)])
    line = "truth: sick · predictions: risk, a, b, c and 3 more"
    assert line in run.stdout.splitlines()
    assert line in report.read_text(encoding="utf-8")
