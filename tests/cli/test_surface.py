"""The commands and the functions offer the same things, under the same names."""

import inspect
from dataclasses import fields

import pytest
from typer.main import get_command

import evalkit
from evalkit.cli import app, fitting
from evalkit.options import Columns, FileFormat, ReadOptions
from evalkit.steps import calibration

COMMANDS = get_command(app).commands
# Where results go is the command line's business: the functions return them.
WRITING = {"format", "json", "report", "plot", "save", "output", "oof", "test_output"}


def test_the_apis_keywords_are_the_option_groups():
    declared = {
        field.name: field.type for group in (Columns, FileFormat) for field in fields(group)
    }
    assert ReadOptions.__annotations__ == declared


@pytest.mark.parametrize("name", COMMANDS)
def test_each_option_is_a_keyword_with_the_same_default(name):
    parameters = inspect.signature(
        getattr(evalkit, name.replace("metrics", "list_metrics"))
    ).parameters
    for option in COMMANDS[name].params:
        keyword = {"files": "predictions", "metric": "metrics"}.get(option.name, option.name)
        if keyword in parameters and not option.required:
            assert parameters[keyword].default == option.default, keyword
        elif keyword not in WRITING:
            assert keyword in parameters or keyword in ReadOptions.__annotations__


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_with_an_example(name):
    assert f"evalkit {name} " in COMMANDS[name].help
    assert all(option.help for option in COMMANDS[name].params)


def test_the_help_names_every_calibrator():
    assert all(name in fitting.CALIBRATORS for name in calibration.CHOICES)


def test_every_public_name_loads():
    assert all(getattr(evalkit, name).__doc__ for name in evalkit.__all__)
