"""Shortcuts through a column give what the long way gives."""

import numpy as np
import pytest

from evalkit.options import FileFormat
from evalkit.tables import numbers
from evalkit.tables.arrow import text_column
from evalkit.tables.formats.delimited import DelimitedTable
from evalkit.tables.source import Content


@pytest.mark.parametrize("last", ["e5", "inf", "NA", "", "1e5", " a1", "true", "é1", "1,5"])
@pytest.mark.parametrize("marks", [(None, None), (",", None), (None, ",")])
def test_numbered_names(last, marks, monkeypatch):
    text = text_column(["item_1", "n2", last]).chunk(0)
    quick = numbers.parse_numbers(text, [], *marks)
    monkeypatch.setattr(numbers, "all_numbered_names", lambda _: False)
    np.testing.assert_equal(vars(quick), vars(numbers.parse_numbers(text, [], *marks)))


@pytest.mark.parametrize(("last", "found"), [("Grand Total", True), ("totally", False)])
@pytest.mark.parametrize("forms", [{1: "number"}, {0: "coded", 1: "number"}, {0: "text"}])
def test_a_word_is_found_whichever_columns_are_fetched(last, found, forms):
    text = "shop,y\n" + "north,1.5\n" * 300 + f"{last},450\n"
    table = DelimitedTable(Content("p.csv", text.encode()), FileFormat(), ["y"])
    table.fetch(forms)
    assert table.may_mention(["total", "sum"]) == found
