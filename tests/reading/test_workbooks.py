"""A sheet reads as its CSV file does, and a fault has its sheet and row."""

import datetime
from pathlib import Path

import openpyxl
import pytest

from evalkit import limits

ROWS = [["id", "y_true", "y_pred"], ["007", 1, 1.5], ["7", 2, 2], ["8", 4, 3]]


def book(**sheets):
    made = openpyxl.Workbook()
    for title, rows in sheets.items():
        page = made.create_sheet(title)
        for row in rows:
            page.append(row)
    made.save("p.xlsx")
    return Path("p.xlsx")


def test_titles_empty_rows_and_text_ids(value, write):
    rows = [["Forecast\nfor May"], [], *([None, *row] for row in ROWS[:2]), [], [None, *ROWS[2]]]
    assert value(book(May=rows), "mae") == 0.25
    assert value(book(May=rows), "mae", decimal=",") == 0.25
    assert value(book(May=rows), "mae", truth=write("y.csv", "id,y_true\n7,2\n007,1\n")) == 0.25


def test_one_of_several_sheets_must_be_chosen(value, refusal):
    path = book(Notes=[["Read me"]], May=ROWS)
    assert "--sheet 'Notes'" in refusal(path, "mae")
    assert "Did you mean 'May'?" in refusal(path, "mae", sheet="Mayy")
    assert value(path, "mae", sheet="may") == 0.5


def test_dates_read_as_they_are_written(value, write):
    path = book(May=[["id", "y_pred"], [datetime.datetime(2024, 5, 1), 3]])
    assert value(path, "mae", truth=write("y.csv", "id,y_true\n2024-05-01,1\n")) == 2


@pytest.mark.parametrize(
    ("row", "told"),
    [
        (["9", 1, "#DIV/0!"], "the error '#DIV/0!'"),
        (["9", 1, "#N/A"], "missing"),
        (["9", 1, "=B2*2"], "the formula has no stored value"),
        (["9", 1, datetime.date(2024, 1, 5)], "'2024-01-05'"),
        (["Total", 7, 6.5], "Total"),
    ],
)
def test_a_fault_has_its_sheet_and_row(row, told, refusal):
    message = refusal(book(May=[["Title"], [], *ROWS, row]), "mae")
    assert "p.xlsx, sheet 'May', row 7" in message
    assert told in message


def test_an_error_is_no_class_but_is_harmless_where_unused(value, refusal):
    path = book(May=[["y_true", "y_pred", "note"], ["a", "a", "#REF!"], ["b", "#REF!", "=A1"]])
    assert "row 3, column 'y_pred'" in refusal(path, "accuracy")
    assert value(path, "accuracy", na="#REF!", drop_missing=True, labels="a,b") == 1


@pytest.mark.parametrize("limit", ["WORKBOOK_BYTES", "WORKBOOK_CELLS"])
def test_a_workbook_past_a_limit_is_refused(limit, refusal, monkeypatch):
    monkeypatch.setattr(limits, limit, 10)
    assert "limit" in refusal(book(May=ROWS), "mae")
