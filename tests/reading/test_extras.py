"""The further columns that a metric asks for."""

from dataclasses import replace

import pytest

import evalkit
from evalkit.metrics import parse_metric
from evalkit.metrics.registry import Extra
from evalkit.options import Columns, FileFormat
from evalkit.reading import ReadRequirements, read

TABLE = "y_true,mine,price,shop\n1.5,2.5,10.5,a\n2.5,3.5,20.5,NA\n3.5,1.5,30.5,b\n"


def reading(paths, *extras, **layout):
    needs = ReadRequirements([replace(parse_metric("mae"), extras=extras)])
    return read(paths, Columns(), FileFormat(**layout), needs).data


def test_they_are_numbers_or_text_slice_with_the_rows_and_are_no_models(write):
    data = reading(write("p.csv", TABLE), Extra("price"), Extra("shop")).take(slice(1, None))
    assert list(data.models) == ["mine"]
    assert data.extras["price"].tolist() == [20.5, 30.5]
    assert data.extras["shop"].tolist() == ["NA", "b"]


def test_a_gap_costs_its_row(write):
    path = write("p.csv", TABLE.replace("20.5", ""))
    with pytest.raises(evalkit.InputError, match="price"):
        reading(path, Extra("price"))
    assert reading(path, Extra("price"), drop_missing=True).extras["price"].tolist() == [10.5, 30.5]


def test_text_is_refused_where_numbers_are_wanted(write):
    with pytest.raises(evalkit.InputError, match="'shop'"):
        reading(write("p.csv", TABLE), Extra("price"), Extra("shop", numeric=True))


def test_joined_files_must_agree(write):
    first = write("a.csv", "id,y_true,y_pred,price\n1,1.5,2.5,10\n2,2.5,3.5,20\n")
    second = write("b.csv", "id,y_pred,price\n2,2.5,21\n1,3.5,10\n")
    with pytest.raises(evalkit.InputError, match="disagree on 1 row"):
        reading([first, second], Extra("price"))
